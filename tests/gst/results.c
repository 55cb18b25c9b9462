/* Results on their way through other elements, and after it. */
#include "pipelines.h"

#define MATCH "latchdescribe max-keypoints=60 levels=2 ! cudamatch"

enum {
  WIDTH = 160,
  HEIGHT = 120
};

static Run *play_through(const char *elements) {
  return play("%s ! " MATCH " ! %s ! fakesink", scene_source("11", 4, WIDTH, HEIGHT), elements);
}

TEST(results_survive_elements_that_move_no_pixel) {
  static const char *const elements[] = {"queue",
                                         "tee",
                                         "videoconvert ! video/x-raw,format=RGB",
                                         "latchupload ! latchdownload",
                                         "latchconvert ! video/x-raw,format=NV12",
                                         "videoscale"};
  g_autoptr(Run) plain = play_through("identity");
  CHECK(match_count(run_arrival(plain, NULL, 1)->results) > 10);
  for (int i = 0; i < COUNT_OF(elements); i++) {
    g_autoptr(Run) run = play_through(elements[i]);
    GstLatchResults *results = run_arrival(run, NULL, 1)->results;
    CHECK_THAT(results && same_results(results, run_arrival(plain, NULL, 1)->results), "%s",
               elements[i]);
  }
}

static void check_scaled(GstLatchResults *scaled, GstLatchResults *plain, double x, double y) {
  guint count = 0;
  CHECK_EQUAL(keypoint_count(scaled), keypoint_count(plain));
  CHECK_EQUAL(gst_latch_results_get_width(scaled), WIDTH * x);
  CHECK_EQUAL(gst_latch_results_get_height(scaled), HEIGHT * y);
  const LatchKeypoint *from = gst_latch_results_get_keypoints(plain, &count);
  const LatchKeypoint *to = gst_latch_results_get_keypoints(scaled, &count);
  for (guint i = 0; i < count; i++) {
    CHECK_NEAR(to[i].x + 0.5, (from[i].x + 0.5) * x, 1e-3);
    CHECK_NEAR(to[i].y + 0.5, (from[i].y + 0.5) * y, 1e-3);
  }
}

TEST(scalers_scale_the_coordinates_of_both_frames) {
  static const char *const scalers[] = {"videoscale", "latchconvert"};
  g_autoptr(Run) plain = play_through("identity");
  GstLatchResults *original = run_arrival(plain, NULL, 1)->results;
  for (int i = 0; i < COUNT_OF(scalers); i++) {
    g_autoptr(Run) run = play_through(text("%s ! video/x-raw,width=80,height=180", scalers[i]));
    GstLatchResults *scaled = run_arrival(run, NULL, 1)->results;
    check_scaled(scaled, original, 0.5, 1.5);
    check_scaled(gst_latch_results_get_other(scaled), gst_latch_results_get_other(original), 0.5,
                 1.5);
  }
}

TEST(a_homography_and_its_corners_follow_a_scaling) {
  g_autoptr(Run) run =
      play_through("latchgeometry ! videoscale ! video/x-raw,width=480,height=240");
  GstLatchResults *results = run_arrival(run, NULL, 1)->results;
  const double *h = gst_latch_results_get_homography(results);
  CHECK(h);
  double weight = h[6] * 240 + h[7] * 120 + h[8];
  CHECK_NEAR((h[0] * 240 + h[1] * 120 + h[2]) / weight, 240 - 4 * 3, 1);
  CHECK_NEAR((h[3] * 240 + h[4] * 120 + h[5]) / weight, 120, 1);
  CHECK_NEAR(gst_latch_results_get_corners(results)[2].x, 480 - 4 * 3, 15);
}

TEST(results_are_never_stale_after_a_crop_a_flip_or_borders) {
  static const char *const elements[] = {
      "videocrop left=8",
      "latchupload ! videocrop left=8 ! latchdownload",
      "videoscale ! video/x-raw,width=160,height=120,pixel-aspect-ratio=2/1",
      "videoflip video-direction=horiz",
      "videoflip video-direction=180",
      "videoflip video-direction=90r",
      "videoscale ! video/x-raw,width=160,height=160,pixel-aspect-ratio=1/1",
      "videocrop left=8 ! videoscale ! video/x-raw,width=160,height=120"};
  for (int i = 0; i < COUNT_OF(elements); i++) {
    g_autoptr(Run) run = play_through(elements[i]);
    CHECK_THAT(!run_arrival(run, NULL, 0)->results && !run_arrival(run, NULL, 1)->results, "%s",
               elements[i]);
  }
}

TEST(a_crop_meta_hides_the_results_of_the_whole_frame) {
  g_autoptr(GstHarness) harness = harness_new(MATCH, grey_caps(WIDTH, HEIGHT));
  g_autoptr(GstBuffer) buffer =
      gst_harness_push_and_pull(harness, scene_frame(1, 0, 0, WIDTH, HEIGHT));
  CHECK(gst_latch_buffer_get_results(buffer));
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(buffer);
  *crop = (GstVideoCropMeta){crop->meta, 8, 0, WIDTH - 8, HEIGHT};
  CHECK(!gst_latch_buffer_get_results(buffer));
}

/* Some decoders add one that is smaller than their caps. The whole frame is described. */
TEST(a_crop_meta_that_came_before_the_results_does_not_hide_them) {
  g_autoptr(GstHarness) harness = harness_new(MATCH, grey_caps(WIDTH, HEIGHT));
  GstBuffer *frame = scene_frame(1, 0, 0, WIDTH, HEIGHT);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(frame);
  *crop = (GstVideoCropMeta){crop->meta, 8, 0, WIDTH - 8, HEIGHT};
  g_autoptr(GstLatchResults) results = harness_results(harness, frame);
  CHECK_EQUAL(gst_latch_results_get_width(results), WIDTH);
}

TEST(results_outlive_the_pipeline_and_keep_no_buffer) {
  g_autoptr(Run) plain = play_through("identity");
  GstHarness *harness = harness_new(MATCH, grey_caps(WIDTH, HEIGHT));
  g_autoptr(GstBuffer) frame = scene_frame(1, 0, 0, WIDTH, HEIGHT);
  g_autoptr(GstLatchResults) results = harness_results(harness, gst_buffer_ref(frame));
  CHECK(gst_buffer_is_writable(frame) && gst_buffer_is_all_memory_writable(frame));
  gst_harness_teardown(harness);
  CHECK(same_results(results, run_arrival(plain, NULL, 0)->results));
}
