/* latchdescribe, and cudamatch behind it, on pictures of every kind. */
#include "devices.h"
#include "needs.h"
#include "pipelines.h"

#include <math.h>

#define DESCRIBE "latchdescribe name=describe max-keypoints=100 levels=3"

enum {
  WIDTH = 161,
  HEIGHT = 121
};

static GstLatchResults *describe_alone(const char *caps, GstBuffer *frame) {
  return results_of_one_frame(DESCRIBE " ! cudamatch", caps, frame);
}

static GstLatchResults *describe_scene(int scene, int width, int height) {
  return describe_alone(grey_caps(width, height), scene_frame(scene, 0, 0, width, height));
}

TEST(a_frame_with_tied_scores_always_gives_the_same_keypoints) {
  /* Lazy streams run in a fixed order, so repeating would show nothing there. */
  int repeats = on_standin() || g_getenv("LATCH_LAZY_STREAMS") ? 6 : 1000;
  guint8 *dots = check_allocate((gsize)160 * 120);
  for (int i = 0; i < 160 * 120; i++)
    dots[i] = i % 160 % 9 < 3 && i / 160 % 9 < 3 ? 220 : 30;
  g_autoptr(Run) run =
      play("filesrc location=%s ! rawvideoparse format=gray8 width=160 height=120 ! "
           "imagefreeze num-buffers=%d ! tee name=t ! queue ! latchdescribe "
           "max-keypoints=20 levels=2 ! cudamatch ! fakesink name=a "
           "t. ! queue ! latchdescribe levels=1 ! fakesink name=busy",
           check_temporary_file(dots, (gsize)160 * 120), repeats);
  CHECK_EQUAL(keypoint_count(run_arrival(run, "a", 0)->results), 20);
  for (int i = 2; i < repeats; i++)
    CHECK(same_results(run_arrival(run, "a", i)->results, run_arrival(run, "a", 1)->results));
}

TEST(a_full_budget_is_spread_over_the_frame) {
  g_autoptr(Run) run =
      play("videotestsrc num-buffers=1 pattern=snow ! %s ! " DESCRIBE " ! cudamatch ! fakesink",
           grey_caps(320, 240));
  guint count = 0;
  const LatchKeypoint *keypoints =
      gst_latch_results_get_keypoints(run_arrival(run, NULL, 0)->results, &count);
  int quarters[4] = {0};
  CHECK_EQUAL(count, 100);
  for (guint i = 0; i < count; i++)
    quarters[(keypoints[i].x > 160) + 2 * (keypoints[i].y > 120)]++;
  for (int i = 0; i < 4; i++)
    CHECK(quarters[i] >= 10);
}

TEST(a_black_frame_gives_empty_results_and_matching_recovers) {
  g_autoptr(Run) run =
      play("%s ! " DESCRIBE " ! cudamatch ! fakesink", scene_source("11011", 0, WIDTH, HEIGHT));
  CHECK(match_count(run_arrival(run, NULL, 1)->results) > 30);
  CHECK_EQUAL(keypoint_count(run_arrival(run, NULL, 2)->results), 0);
  CHECK_EQUAL(match_count(run_arrival(run, NULL, 2)->results), 0);
  CHECK_EQUAL(match_count(run_arrival(run, NULL, 3)->results), 0);
  CHECK(same_results(run_arrival(run, NULL, 4)->results, run_arrival(run, NULL, 1)->results));
}

TEST(frames_smaller_than_the_border_are_no_error) {
  static const int sizes[][2] = {{1, 1}, {47, 47}, {64, 64}, {4096, 8}, {8, 4096}};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    g_autoptr(Run) run =
        play("%s ! latchupload ! latchdescribe ! cudamatch ! latchjsonenc ! fakesink",
             scene_source("11", 1, sizes[i][0], sizes[i][1]));
    CHECK_EQUAL(run_count(run, NULL), 2);
  }
}

/* I420 with noise in the padding and each plane in its own memory. The scene starts at (x, y). */
static GstBuffer *padded_frame(LatchRectangle part, int stride) {
  gsize x = part.x, y = part.y, width = part.width, height = part.height;
  GstBuffer *frame = gst_buffer_new();
  const guint8 *scene = scene_pixels(1, 0, 0, part.width, part.height);
  gsize size = stride * (y + height);
  gsize offsets[GST_VIDEO_MAX_PLANES] = {0, size, 2 * size};
  gint strides[GST_VIDEO_MAX_PLANES] = {stride, stride, stride};
  for (int plane = 0; plane < 3; plane++) {
    guint8 *bytes = g_malloc(size);
    check_random_fill(bytes, size);
    for (gsize row = 0; plane == 0 && row < height; row++)
      memcpy(bytes + (y + row) * stride + x, scene + row * width, width);
    gst_buffer_append_memory(frame, gst_memory_new_wrapped(0, bytes, size, 0, size, bytes, g_free));
  }
  gst_buffer_add_video_meta_full(frame, 0, GST_VIDEO_FORMAT_I420, x + width, y + height, 3, offsets,
                                 strides);
  return frame;
}

static const char *caps_of(const char *format) {
  return text("video/x-raw,format=%s,width=%d,height=%d,framerate=30/1", format, WIDTH, HEIGHT);
}

TEST(strides_and_separate_planes_change_nothing) {
  static const int strides[] = {641, 644, 768};
  const LatchRectangle whole = {0, 0, 641, on_standin() ? 81 : 481};
  const char *caps = text("video/x-raw,format=I420,width=641,height=%d", whole.height);
  g_autoptr(GstLatchResults) expected = describe_scene(1, whole.width, whole.height);
  g_autoptr(GstHarness) uploaded = harness_new("latchupload ! " DESCRIBE, caps);
  CHECK(keypoint_count(expected) > 30);
  for (int i = 0; i < COUNT_OF(strides); i++) {
    g_autoptr(GstLatchResults) direct = describe_alone(caps, padded_frame(whole, strides[i]));
    g_autoptr(GstLatchResults) moved = harness_results(uploaded, padded_frame(whole, strides[i]));
    CHECK(same_features(direct, expected) && same_features(moved, expected));
  }
}

TEST(a_crop_meta_is_obeyed) {
  g_autoptr(GstLatchResults) expected = describe_scene(1, WIDTH, HEIGHT);
  GstBuffer *frame = padded_frame((LatchRectangle){14, 6, WIDTH, HEIGHT}, 200);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(frame);
  *crop = (GstVideoCropMeta){crop->meta, 14, 6, WIDTH, HEIGHT};
  g_autoptr(GstLatchResults) results = describe_alone(caps_of("I420"), frame);
  CHECK(same_features(results, expected));
}

/* The scene as luma, or as grey RGB, with the low bits of deeper samples set. */
static GstBuffer *frame_in_format(const char *format) {
  GstVideoInfo info;
  gst_video_info_set_format(&info, gst_video_format_from_string(format), WIDTH, HEIGHT);
  GstBuffer *buffer = gst_buffer_new_allocate(NULL, info.size, NULL);
  GstVideoFrame frame;
  CHECK(gst_video_frame_map(&frame, &info, buffer, GST_MAP_WRITE));
  bool deep = gst_video_format_get_info(info.finfo->unpack_format)->bits > 8;
  const guint8 *scene = scene_pixels(1, 0, 0, WIDTH, HEIGHT);
  guint16 row[4 * (WIDTH + 16)] = {0};
  for (int y = 0; y < HEIGHT; y++) {
    for (int i = 0; i < 4 * WIDTH; i++) {
      guint8 value = i % 4 == 1 || GST_VIDEO_INFO_IS_RGB(&info) ? scene[y * WIDTH + i / 4] : 99;
      if (deep)
        row[i] = value << 8 | 0xff;
      else
        ((guint8 *)row)[i] = value;
    }
    info.finfo->pack_func(info.finfo, 0, row, 0, frame.data, frame.info.stride, 0, y, WIDTH);
  }
  gst_video_frame_unmap(&frame);
  return buffer;
}

TEST(luma_is_read_as_stored_from_any_format) {
  static const char *const formats[] = {"YUY2",      "UYVY",      "NV12",      "Y42B", "Y41B",
                                        "P010_10LE", "I420_10LE", "GRAY16_BE", "v210", "AYUV",
                                        "RGB",       "BGRx",      "RGBA64_BE"};
  g_autoptr(GstLatchResults) expected = describe_scene(1, WIDTH, HEIGHT);
  g_autoptr(GstHarness) direct = harness_new(DESCRIBE, caps_of("GRAY8"));
  g_autoptr(GstHarness) uploaded = harness_new("latchupload ! " DESCRIBE, caps_of("GRAY8"));
  for (int i = 0; i < COUNT_OF(formats); i++) {
    gst_harness_set_src_caps_str(direct, caps_of(formats[i]));
    gst_harness_set_src_caps_str(uploaded, caps_of(formats[i]));
    g_autoptr(GstLatchResults) a = harness_results(direct, frame_in_format(formats[i]));
    g_autoptr(GstLatchResults) b = harness_results(uploaded, frame_in_format(formats[i]));
    CHECK_THAT(same_features(a, expected) && same_features(b, expected), "%s", formats[i]);
  }
}

TEST(a_motion_jpeg_camera_links_without_a_converter) {
  skip_without_element("jpegenc", 0);
  static const char *const formats[] = {"I420", "Y42B"};
  for (int i = 0; i < COUNT_OF(formats); i++) {
    g_autoptr(Run) run = play("%s ! videoconvert ! video/x-raw,format=%s ! jpegenc ! jpegdec ! "
                              "latchupload ! " DESCRIBE " ! cudamatch ! fakesink",
                              scene_source("11", 2, 160, 120), formats[i]);
    CHECK(match_count(run_arrival(run, NULL, 1)->results) > 20);
  }
}

TEST(each_size_in_a_stream_gives_the_features_of_a_fresh_run) {
  int shrink = on_standin() ? 4 : 1;
  const int sizes[][2] = {
      {640 / shrink, 480 / shrink}, {1280 / shrink, 720 / shrink}, {321 / shrink, 241 / shrink}};
  const char *sources = "";
  for (int i = 0; i < COUNT_OF(sizes); i++)
    sources = text("%s %s ! c.", sources, scene_source("11", 0, sizes[i][0], sizes[i][1]));
  g_autoptr(Run) run =
      play("concat name=c ! latchupload ! " DESCRIBE " ! cudamatch ! fakesink %s", sources);
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    g_autoptr(GstLatchResults) fresh = describe_scene(1, sizes[i][0], sizes[i][1]);
    CHECK(same_results(run_arrival(run, NULL, 2 * i)->results, fresh));
    CHECK(match_count(run_arrival(run, NULL, 2 * i + 1)->results) > 0);
    CHECK_EQUAL(gst_latch_results_get_frame(run_arrival(run, NULL, 2 * i)->results), 2 * i);
  }
}

TEST(supplied_keypoints_keep_their_indices_and_bad_ones_are_flagged) {
  const LatchKeypoint supplied[] = {{80, 60, 0, -1}, {0, 0, 0, 0},    {-5, 500, 0, 0},
                                    {NAN, 60, 0, 0}, {70, 50, 0, 90}, {INFINITY, 1e30F, NAN, NAN}};
  g_autoptr(GstHarness) harness =
      harness_new("latchupload ! " DESCRIBE " ! cudamatch", grey_caps(WIDTH, HEIGHT));
  for (int i = 0; i < 2; i++) {
    GstBuffer *frame = scene_frame(1, 0, 0, WIDTH, HEIGHT);
    gst_latch_buffer_set_keypoints(frame, supplied, COUNT_OF(supplied));
    g_autoptr(GstLatchResults) results = harness_results(harness, frame);
    guint count = 0;
    const LatchKeypoint *keypoints = gst_latch_results_get_keypoints(results, &count);
    CHECK_EQUAL(count, COUNT_OF(supplied));
    CHECK(keypoints[0].x == 80 && keypoints[4].angle == 90);
    CHECK(!keypoints[0].flags && !keypoints[4].flags);
    CHECK(keypoints[2].flags & keypoints[3].flags & keypoints[5].flags & LATCH_KEYPOINT_INVALID);
    const LatchMatch *matches = gst_latch_results_get_matches(results, &count);
    CHECK(i == 0 || count >= 2);
    for (guint m = 0; m < count; m++)
      CHECK(matches[m].here == matches[m].there && !keypoints[matches[m].here].flags);
  }
  GstBuffer *frame = scene_frame(1, 0, 0, WIDTH, HEIGHT);
  gst_latch_buffer_set_keypoints(frame, NULL, 0);
  g_autoptr(GstLatchResults) none = harness_results(harness, frame);
  CHECK_EQUAL(keypoint_count(none), 0);
}
