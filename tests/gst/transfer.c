/* latchupload, latchdownload, and the memory between them. */
#include "devices.h"
#include "needs.h"
#include "pipelines.h"

static const char *test_video(const char *format, int width, int height) {
  return text("videotestsrc num-buffers=3 pattern=smpte horizontal-speed=5 ! "
              "video/x-raw,format=%s,width=%d,height=%d",
              format, width, height);
}

/* Through videoconvert, so that padding plays no part. */
static void check_round_trip(const char *video, const char *elements) {
  const char *end = "videoconvert ! video/x-raw,format=ARGB64 ! fakesink";
  g_autoptr(Run) plain = play("%s ! %s", video, end);
  g_autoptr(Run) run = play("%s ! %s ! %s", video, elements, end);
  CHECK_EQUAL(run_count(run, NULL), 3);
  for (int i = 0; i < 3; i++) {
    CHECK_THAT(g_bytes_equal(run_arrival(run, NULL, i)->bytes, run_arrival(plain, NULL, i)->bytes),
               "%s changes in %s", video, elements);
    CHECK_EQUAL(run_arrival(run, NULL, i)->pts, run_arrival(plain, NULL, i)->pts);
  }
}

TEST(every_kind_of_format_comes_back_unchanged) {
  static const char *const formats[] = {"GRAY8", "NV12", "I420", "YUY2",      "UYVY", "RGB",
                                        "BGRx",  "ARGB", "Y42B", "I420_10LE", "v210", "A420"};
  for (int i = 0; i < COUNT_OF(formats); i++)
    check_round_trip(test_video(formats[i], 67, 35),
                     "latchupload ! video/x-raw(memory:LatchMemory) ! latchdownload");
}

/* videoconvert leaves some frames of one row unwritten, so these are compared as they are. */
TEST(a_single_pixel_comes_back_unchanged) {
  const char *video = test_video("NV12", 1, 1);
  g_autoptr(Run) plain = play("%s ! fakesink", video);
  g_autoptr(Run) run = play("%s ! latchupload ! latchdownload ! fakesink", video);
  GstVideoInfo info;
  CHECK(gst_video_info_from_caps(&info, run_arrival(run, NULL, 0)->caps));
  for (int i = 0; i < 3; i++) {
    const guint8 *actual = g_bytes_get_data(run_arrival(run, NULL, i)->bytes, NULL);
    const guint8 *expected = g_bytes_get_data(run_arrival(plain, NULL, i)->bytes, NULL);
    CHECK_EQUAL(actual[0], expected[0]);
    CHECK_BYTES(actual + info.offset[1], expected + info.offset[1], 2);
  }
}

TEST(repeated_uploads_and_downloads_change_nothing) {
  check_round_trip(test_video("I420", 67, 35),
                   "latchdownload ! latchupload ! queue ! latchupload ! "
                   "latchdownload ! latchdownload");
}

TEST(videocrop_cuts_device_memory_as_it_does_system_memory) {
  skip_without_element("videocrop", 20); /* older ones take only system memory */
  static const char *const formats[] = {"GRAY8", "NV12", "RGB"};
  for (int i = 0; i < COUNT_OF(formats); i++) {
    const char *video = test_video(formats[i], 80, 40), *crop = "videocrop left=10 top=6 right=2";
    g_autoptr(Run) plain = play("%s ! %s ! fakesink", video, crop);
    g_autoptr(Run) run = play("%s ! latchupload ! video/x-raw(memory:LatchMemory) ! %s ! "
                              "latchdescribe levels=1 ! latchdownload ! fakesink",
                              video, crop);
    CHECK(g_bytes_equal(run_arrival(run, NULL, 2)->bytes, run_arrival(plain, NULL, 2)->bytes));
    CHECK_EQUAL(gst_latch_results_get_width(run_arrival(run, NULL, 2)->results), 68);
  }
}

/* Device memory has padded rows, which a file or an application would take for pixels. */
TEST(a_sink_behind_an_element_that_passes_any_memory_gets_system_memory) {
  static const char *const writers[] = {"latchconvert", "latchdescribe ! latchoverlay",
                                        "latchstereo side-by-side=true disparities=16"};
  for (int i = 0; i < COUNT_OF(writers); i++) {
    const char *video = test_video("RGB", 80, 35);
    g_autoptr(Run) direct = play("%s ! %s ! fakesink", video, writers[i]);
    g_autoptr(Run) run = play("%s ! %s ! videoconvert ! videorate ! fakesink", video, writers[i]);
    GBytes *bytes = run_arrival(run, NULL, 0)->bytes;
    CHECK_THAT(bytes && g_bytes_equal(bytes, run_arrival(direct, NULL, 0)->bytes), "%s",
               writers[i]);
  }
}

TEST(the_prefix_and_the_padding_are_zeroed_on_request) {
  enum {
    SIZE = 100,
    MARGIN = 64
  };
  start_gstreamer();
  g_autoptr(GstAllocator) allocator = gst_latch_allocator_new(test_device(), LATCH_MEMORY_PINNED);
  GstAllocationParams parameters = {GST_MEMORY_FLAG_ZERO_PREFIXED | GST_MEMORY_FLAG_ZERO_PADDED,
                                    .prefix = MARGIN, .padding = MARGIN};
  const guint8 zeros[MARGIN] = {0};
  for (int use = 0; use < 2; use++) { /* the second gets the first one's storage */
    g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(allocator, SIZE, &parameters);
    GstMemory *memory = gst_buffer_peek_memory(buffer, 0);
    CHECK(GST_MEMORY_IS_ZERO_PREFIXED(memory) && GST_MEMORY_IS_ZERO_PADDED(memory));
    gst_buffer_resize(buffer, -MARGIN, MARGIN + SIZE + MARGIN);
    CHECK(gst_buffer_memcmp(buffer, 0, zeros, MARGIN) == 0);
    CHECK(gst_buffer_memcmp(buffer, MARGIN + SIZE, zeros, MARGIN) == 0);
    gst_buffer_memset(buffer, 0, 1, MARGIN + SIZE + MARGIN);
  }
}

TEST(frames_move_between_the_cpu_and_the_device) {
  const char *device = latch_device_label(test_device());
  check_round_trip(
      test_video("NV12", 67, 35),
      text("latchupload device=cpu ! latchupload device=%s ! latchdownload device=cpu", device));
}

TEST(device_memory_can_be_mapped_shared_and_copied) {
  start_gstreamer();
  g_autoptr(GstAllocator) allocator = gst_latch_allocator_new(test_device(), LATCH_MEMORY_DEVICE);
  GstAllocationParams parameters = {.align = 1023, .prefix = 3};
  guint8 bytes[5000];
  check_random_fill(bytes, sizeof bytes);
  g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(allocator, sizeof bytes, &parameters);
  CHECK_EQUAL(gst_buffer_fill(buffer, 0, bytes, sizeof bytes), sizeof bytes);
  g_autoptr(GstBuffer) part = gst_buffer_copy_region(buffer, GST_BUFFER_COPY_MEMORY, 100, 4500);
  g_autoptr(GstBuffer) copy = gst_buffer_copy_deep(buffer);
  CHECK(gst_buffer_memcmp(part, 0, bytes + 100, 4500) == 0);
  gst_buffer_memset(buffer, 0, 0, sizeof bytes);
  CHECK(gst_buffer_memcmp(copy, 0, bytes, sizeof bytes) == 0);
  CHECK(gst_buffer_memcmp(part, 0, bytes + 100, 4500) == 0);
  CHECK(gst_latch_memory_peek_matrix(gst_buffer_peek_memory(copy, 0)));
}

TEST(every_plane_written_to_a_mapped_frame_reaches_the_device) {
  start_gstreamer();
  GstVideoInfo info;
  gst_video_info_set_format(&info, GST_VIDEO_FORMAT_I420, 64, 32);
  g_autoptr(GstAllocator) allocator = gst_latch_allocator_new(test_device(), LATCH_MEMORY_DEVICE);
  g_autoptr(GstBuffer) buffer = gst_buffer_new_allocate(allocator, info.size, NULL);
  gst_buffer_add_video_meta(buffer, 0, GST_VIDEO_FORMAT_I420, info.width, info.height);
  guint8 bytes[64 * 32 * 3 / 2];
  check_random_fill(bytes, sizeof bytes);
  GstVideoFrame frame;
  CHECK(gst_video_frame_map(&frame, &info, buffer, GST_MAP_WRITE));
  for (int plane = 0; plane < 3; plane++)
    memcpy(frame.data[plane], bytes + info.offset[plane], plane ? 32 * 16 : 64 * 32);
  gst_video_frame_unmap(&frame);
  CHECK(gst_buffer_memcmp(buffer, 0, bytes, sizeof bytes) == 0);
}

TEST(a_gpu_offers_upstream_pinned_memory) {
  static const char *const elements[] = {"latchupload", "latchdescribe"};
  for (int i = 0; i < COUNT_OF(elements); i++) {
    g_autoptr(GstHarness) harness = harness_new(elements[i], grey_caps(64, 48));
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(harness->srcpad);
    g_autoptr(GstQuery) query = gst_query_new_allocation(caps, TRUE);
    CHECK(gst_pad_peer_query(harness->srcpad, query));
    CHECK_EQUAL(gst_query_get_n_allocation_pools(query), !testing_the_cpu());
    if (testing_the_cpu())
      continue;
    g_autoptr(GstBufferPool) pool = NULL;
    g_autoptr(GstBuffer) buffer = NULL;
    gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
    CHECK(gst_buffer_pool_set_active(pool, TRUE));
    CHECK_EQUAL(gst_buffer_pool_acquire_buffer(pool, &buffer, NULL), GST_FLOW_OK);
    gst_buffer_pool_set_active(pool, FALSE);
    LatchMatrix *matrix = gst_latch_memory_peek_matrix(gst_buffer_peek_memory(buffer, 0));
    CHECK(matrix && latch_matrix_memory_kind(matrix) == LATCH_MEMORY_PINNED);
  }
}

TEST(other_metas_and_missing_timestamps_pass) {
  g_autoptr(GstHarness) harness =
      harness_new("latchupload ! latchdescribe ! cudamatch ! latchdownload", grey_caps(64, 48));
  g_autoptr(GstCaps) clock = gst_caps_new_empty_simple("timestamp/x-ntp");
  const GstClockTime times[] = {GST_CLOCK_TIME_NONE, 5, 5, 2};
  for (int i = 0; i < COUNT_OF(times); i++) {
    GstBuffer *frame = scene_frame(1, 0, 0, 64, 48);
    GST_BUFFER_PTS(frame) = times[i];
    gst_buffer_add_reference_timestamp_meta(frame, clock, i, GST_CLOCK_TIME_NONE);
    gst_buffer_add_video_region_of_interest_meta(frame, "door", 1, 2, 3, 4);
    g_autoptr(GstBuffer) out = gst_harness_push_and_pull(harness, frame);
    CHECK_EQUAL(GST_BUFFER_PTS(out), times[i]);
    CHECK_EQUAL(gst_buffer_get_reference_timestamp_meta(out, clock)->timestamp, i);
    CHECK(gst_buffer_get_meta(out, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE));
    CHECK_EQUAL(gst_latch_results_get_frame(gst_latch_buffer_get_results(out)), i);
  }
}
