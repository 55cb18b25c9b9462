/* Frames in flight: recycled memory, branches, many pipelines at once, and what elements keep from
 * one frame to the next. */
#include "holdings.h"

#define DESCRIBE "latchdescribe max-keypoints=40 levels=2"

enum {
  WIDTH = 128,
  HEIGHT = 96
};

static void check_same_arrivals(const Run *run, const char *sink, const Run *solo) {
  CHECK_EQUAL(run_count(run, sink), run_count(solo, NULL));
  for (int i = 0; i < run_count(solo, NULL); i++) {
    const Arrival *actual = run_arrival(run, sink, i);
    const Arrival *expected = run_arrival(solo, NULL, i);
    CHECK(!actual->results == !expected->results && !actual->bytes == !expected->bytes);
    CHECK(!expected->results || same_results(actual->results, expected->results));
    CHECK(!expected->bytes || g_bytes_equal(actual->bytes, expected->bytes));
  }
}

static GstBufferPool *pool_of_two(GstHarness *harness) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->srcpad);
  g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
  GstBufferPool *pool = NULL;
  if (gst_pad_peer_query(harness->srcpad, query) && gst_query_get_n_allocation_pools(query) > 0)
    gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
  if (!pool)
    pool = gst_video_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, caps, WIDTH * HEIGHT, 2, 2);
  CHECK(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE));
  return pool;
}

/* Nothing is read until the end, so on lazy streams every frame is overwritten while its work is
 * still queued. */
static void check_refilled_pool(const char *launch) {
  enum {
    FRAMES = 9,
    SCENES = 3
  };
  g_autoptr(Run) solo = play("%s ! " DESCRIBE " ! fakesink", scene_source("123", 0, WIDTH, HEIGHT));
  g_autoptr(GstHarness) harness = harness_new(launch, grey_caps(WIDTH, HEIGHT));
  g_autoptr(GstBufferPool) pool = pool_of_two(harness);
  g_autoptr(GPtrArray) results =
      g_ptr_array_new_with_free_func((GDestroyNotify)gst_latch_results_unref);
  for (int i = 0; i < FRAMES; i++) {
    GstBuffer *frame = NULL;
    CHECK_EQUAL(gst_buffer_pool_acquire_buffer(pool, &frame, NULL), GST_FLOW_OK);
    gst_buffer_fill(frame, 0, scene_pixels(1 + i % SCENES, 0, 0, WIDTH, HEIGHT),
                    (gsize)WIDTH * HEIGHT);
    g_ptr_array_add(results, harness_results(harness, frame));
  }
  gst_buffer_pool_set_active(pool, FALSE);
  for (int i = 0; i < FRAMES; i++)
    CHECK(same_features(results->pdata[i], run_arrival(solo, NULL, i % SCENES)->results));
}

TEST(each_frame_from_a_pool_of_two_has_its_own_results) {
  check_refilled_pool(DESCRIBE " ! cudamatch");
  check_refilled_pool("latchupload ! " DESCRIBE " ! cudamatch");
  check_refilled_pool("latchupload ! queue ! " DESCRIBE " ! queue ! cudamatch ! latchdownload");
}

TEST(each_branch_of_a_tee_equals_its_solo_run) {
  static const char *const branches[] = {
      "cudamatch", "latchdescribe max-keypoints=15 threshold=20 levels=1 ! cudamatch",
      "cudamatch ! latchoverlay ! video/x-raw", "latchdownload"};
  const char *start = text("%s ! latchupload ! " DESCRIBE, scene_source("11221", 2, WIDTH, HEIGHT));
  const char *launch = text("%s ! tee name=t", start);
  for (int i = 0; i < COUNT_OF(branches); i++)
    launch = text("%s t. ! queue ! %s ! fakesink name=sink%d", launch, branches[i], i);
  g_autoptr(Run) together = play("%s", launch);
  for (int i = 0; i < COUNT_OF(branches); i++) {
    g_autoptr(Run) solo = play("%s ! %s ! fakesink", start, branches[i]);
    check_same_arrivals(together, text("sink%d", i), solo);
  }
}

TEST(sixteen_pipelines_each_equal_their_solo_run) {
  enum {
    PIPELINES = 16
  };
  const char *launches[PIPELINES];
  Run *runs[PIPELINES];
  for (int i = 0; i < PIPELINES; i++) {
    launches[i] = text("%s ! latchupload ! latchdescribe max-keypoints=%d levels=%d ! cudamatch ! "
                       "fakesink",
                       scene_source(text("%d%d", 1 + i % 9, 1 + i % 9), i, WIDTH + i, HEIGHT),
                       10 + i, 1 + i % 2);
    runs[i] = run_new(launches[i]);
  }
  for (int i = 0; i < PIPELINES; i++)
    run_start(runs[i]);
  for (int i = 0; i < PIPELINES; i++) {
    g_autoptr(Run) run = runs[i];
    g_autoptr(Run) solo = play("%s", launches[i]);
    run_finish(run);
    check_same_arrivals(run, NULL, solo);
  }
}

/* Returns how many streams the stand-in driver then has, or 0 without it. */
static long check_steady_allocations(gboolean is_live) {
  g_autoptr(GstHarness) harness =
      harness_new("latchupload ! tee name=t ! " DESCRIBE " ! cudamatch ! latchtrack ! latchjsonenc "
                  "t. ! fakesink async=false",
                  grey_caps(WIDTH, HEIGHT));
  g_autoptr(GstElement) describe = gst_harness_find_element(harness, "latchdescribe");
  gst_harness_set_live(harness, is_live);
  guint64 allocations = 0;
  for (int i = 0; i < 30; i++) {
    if (i == 15)
      allocations = element_stat(describe, "allocations");
    gst_buffer_unref(gst_harness_push_and_pull(harness, scene_frame(1, i, 0, WIDTH, HEIGHT)));
  }
  CHECK(allocations > 0);
  CHECK_EQUAL(element_stat(describe, "allocations"), allocations);
  CHECK_EQUAL(element_stat(describe, "frames"), 30);
  CHECK_EQUAL(element_stat(describe, "drops"), 0);
  CHECK(element_stat(describe, "max-latency") >= element_stat(describe, "average-latency"));
  return holdings_with_cache().streams;
}

TEST(nothing_is_allocated_once_frames_flow_and_only_a_file_gets_a_second_stream) {
  long for_camera = check_steady_allocations(TRUE), for_file = check_steady_allocations(FALSE);
  CHECK_EQUAL(for_file - for_camera, standin_find() && latch_device_context(test_device()));
}

static GstPadProbeReturn paint_black(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  gst_buffer_memset(info->data, 0, 0, G_MAXSIZE);
  return GST_PAD_PROBE_OK;
}

/* If latchtrack read the picture again, it would find it black. */
TEST(latchtrack_reuses_the_luma_that_latchdescribe_uploaded) {
  const char *launch = text("%s ! videoconvert ! video/x-raw,format=RGB ! " DESCRIBE
                            " ! cudamatch ! latchtrack name=track ! fakesink",
                            scene_source("111", 1, WIDTH, HEIGHT));
  g_autoptr(Run) plain = play("%s", launch);
  g_autoptr(Run) run = run_new(launch);
  gst_pad_add_probe(run_element(run, "track")->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER,
                    paint_black, NULL, NULL);
  run_start(run);
  run_finish(run);
  CHECK(!g_bytes_equal(run_arrival(run, NULL, 2)->bytes, run_arrival(plain, NULL, 2)->bytes));
  CHECK(match_count(run_arrival(run, NULL, 2)->results) > 5);
  CHECK(same_results(run_arrival(run, NULL, 2)->results, run_arrival(plain, NULL, 2)->results));
}

static int matches_after(GstHarness *harness) {
  g_autoptr(GstLatchResults) results =
      harness_results(harness, scene_frame(1, 0, 0, WIDTH, HEIGHT));
  return match_count(results);
}

TEST(history_ends_with_a_flush_or_a_new_stream_and_nothing_else) {
  g_autoptr(GstHarness) harness = harness_new(DESCRIBE " ! cudamatch", grey_caps(WIDTH, HEIGHT));
  CHECK_EQUAL(matches_after(harness), 0);
  gst_harness_set_src_caps_str(harness, grey_caps(WIDTH, HEIGHT));
  gst_harness_set_src_caps_str(harness,
                               text("%s,pixel-aspect-ratio=2/1", grey_caps(WIDTH, HEIGHT)));
  CHECK(gst_harness_push_event(harness, gst_event_new_gap(0, GST_SECOND)));
  CHECK(matches_after(harness) > 10);

  harness_flush(harness);
  CHECK_EQUAL(matches_after(harness), 0);
  CHECK(matches_after(harness) > 10);
  CHECK(gst_harness_push_event(harness, gst_event_new_stream_start("another")));
  CHECK_EQUAL(matches_after(harness), 0);
}
