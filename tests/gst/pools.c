/* Our elements' pools, and what they do to those of the elements before them. */
#include "devices.h"
#include "pipelines.h"

enum {
  WIDTH = 96,
  HEIGHT = 64,
  FRAMES = 24,
};

/* While a tee holds the buffer, latchdescribe must add its results to a copy. */
TEST(a_buffer_that_a_tee_holds_goes_back_to_its_pool) {
  g_autoptr(Run) run =
      run_new(text("videotestsrc num-buffers=%d ! %s ! tee name=t ! fakesink async=false t. ! "
                   "latchdescribe levels=1 max-keypoints=20 ! cudamatch ! fakesink async=false",
                   FRAMES, grey_caps(WIDTH, HEIGHT)));
  const int *allocations = run_count_allocations(run, "t");
  run_start(run);
  run_finish(run);
  CHECK_EQUAL(run->errors->len, 0);
  CHECK_THAT(*allocations <= 3, "%d allocations for %d frames", *allocations, FRAMES);
}

static GstPadProbeReturn answer_as_v4l2src(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  if (GST_QUERY_TYPE(info->data) != GST_QUERY_URI)
    return GST_PAD_PROBE_OK;
  gst_query_set_uri(info->data, "v4l2:///dev/video0");
  return GST_PAD_PROBE_HANDLED;
}

/* v4l2src stops copying frames when it runs low if the query comes back with any pool. */
TEST(a_v4l2_camera_is_offered_pinned_memory_but_no_pool) {
  static const char *const lines[] = {"latchupload", "identity ! latchdescribe ! cudamatch",
                                      "latchstereo side-by-side=true"};
  for (int i = 0; i < COUNT_OF(lines); i++) {
    g_autoptr(GstHarness) harness = harness_new(lines[i], grey_caps(WIDTH, HEIGHT));
    gst_pad_add_probe(harness->srcpad, GST_PAD_PROBE_TYPE_QUERY_UPSTREAM, answer_as_v4l2src, NULL,
                      NULL);
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->srcpad);
    g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
    CHECK(gst_pad_peer_query(harness->srcpad, query));
    CHECK_EQUAL(gst_query_get_n_allocation_pools(query), 0);
    if (!latch_device_context(test_device()))
      continue;
    g_autoptr(GstAllocator) allocator = NULL;
    gst_query_parse_nth_allocation_param(query, 0, &allocator, NULL);
    g_autoptr(GstMemory) memory = gst_allocator_alloc(allocator, 1, NULL);
    LatchMatrix *matrix = gst_latch_memory_peek_matrix(memory);
    CHECK(matrix && latch_matrix_memory_kind(matrix) == LATCH_MEMORY_PINNED);
  }
}

TEST(a_new_size_frees_the_old_pool) {
  g_autoptr(GstHarness) harness = harness_new("latchupload", grey_caps(64, 48));
  GstBuffer *first = gst_harness_push_and_pull(harness, scene_frame(1, 0, 0, 64, 48));
  gpointer pool = first->pool;
  g_object_add_weak_pointer(pool, &pool);
  gst_buffer_unref(first);
  CHECK(pool);
  gst_harness_set_src_caps_str(harness, grey_caps(32, 32));
  gst_buffer_unref(gst_harness_push_and_pull(harness, scene_frame(1, 0, 0, 32, 32)));
  CHECK(!pool);
}
