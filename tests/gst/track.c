/* latchtrack in pipelines. */
#include "pipelines.h"

enum {
  WIDTH = 160,
  HEIGHT = 120,
  STEP = 5,
  PLENTY = 25,
};

#define CHAIN "latchdescribe max-keypoints=60 ! cudamatch ! latchtrack"

static int count_of_age(GstLatchResults *results, int age) {
  guint count;
  const LatchTrack *tracks = gst_latch_results_get_tracks(results, &count);
  int found = 0;
  for (guint i = 0; i < count; i++)
    found += tracks[i].age == age;
  return found;
}

static int push_and_count(GstHarness *harness, int scene, int age) {
  g_autoptr(GstLatchResults) results =
      harness_results(harness, scene_frame(scene, 0, 0, WIDTH, HEIGHT));
  return count_of_age(results, age);
}

TEST(the_results_are_the_tracked_points) {
  g_autoptr(Run) run =
      play("%s ! " CHAIN " ! fakesink", scene_source("11101", STEP, WIDTH, HEIGHT));
  CHECK_EQUAL(run_count(run, NULL), 5);
  GstLatchResults *third = run_arrival(run, NULL, 2)->results;
  GstLatchResults *other = gst_latch_results_get_other(third);
  CHECK(same_features(other, run_arrival(run, NULL, 1)->results));
  guint count, ignored;
  const LatchMatch *matches = gst_latch_results_get_matches(third, &count);
  const LatchKeypoint *here = gst_latch_results_get_keypoints(third, &ignored);
  const LatchKeypoint *there = gst_latch_results_get_keypoints(other, &ignored);
  CHECK(count > PLENTY && count_of_age(third, 2) > PLENTY);
  for (guint i = 0; i < count; i++)
    CHECK_NEAR(there[matches[i].there].x - here[matches[i].here].x, STEP, 0.2);
  CHECK_EQUAL(keypoint_count(run_arrival(run, NULL, 3)->results), 0);
  CHECK(count_of_age(run_arrival(run, NULL, 4)->results, 4) > PLENTY);
}

TEST(matches_to_a_keyframe_get_one_warning) {
  const char *source = scene_source("11111", STEP, WIDTH, HEIGHT);
  g_autoptr(Run) usual = play("%s ! " CHAIN " ! fakesink", source);
  CHECK_EQUAL(usual->warnings->len, 0);
  g_autoptr(Run) fixed =
      play("%s ! latchdescribe max-keypoints=60 ! cudamatch mode=keyframe ! latchtrack ! fakesink",
           source);
  CHECK_ONE_WARNING(fixed, "mode=previous");
}

TEST(repeated_frames_get_no_warning) {
  g_autoptr(Run) run = play("%s ! latchdescribe max-keypoints=20 levels=1 ! videorate ! "
                            "video/x-raw,framerate=60/1 ! cudamatch ! latchtrack ! fakesink",
                            scene_source("11111", 1, 96, 80));
  CHECK(run_count(run, NULL) > 6 && run->warnings->len == 0);
}

TEST(memory_can_be_changed_while_playing) {
  g_autoptr(GstHarness) harness = harness_new(CHAIN, grey_caps(WIDTH, HEIGHT));
  push_and_count(harness, 1, 0);
  gst_harness_set(harness, "latchtrack", "memory", 0, NULL);
  CHECK(push_and_count(harness, 1, 1) > PLENTY);
  push_and_count(harness, 0, 0);
  CHECK_EQUAL(push_and_count(harness, 1, 3), 0);
}

TEST(the_stats_count_tracks_by_what_became_of_them) {
  g_autoptr(GstHarness) harness = harness_new(CHAIN, grey_caps(WIDTH, HEIGHT));
  int born = push_and_count(harness, 1, 0);
  push_and_count(harness, 0, 0);
  g_autoptr(GstStructure) stats = NULL;
  gst_harness_get(harness, "latchtrack", "stats", &stats, NULL);
  guint64 frames, started, not_found;
  CHECK(gst_structure_get(stats, "frames", G_TYPE_UINT64, &frames, "tracks-started", G_TYPE_UINT64,
                          &started, "lost-not-found", G_TYPE_UINT64, &not_found, NULL));
  CHECK(frames == 2 && born > PLENTY);
  CHECK_EQUAL(started, born);
  CHECK_EQUAL(not_found, born);
}

TEST(a_flush_ends_the_tracks_and_the_same_caps_do_not) {
  g_autoptr(GstHarness) harness = harness_new(CHAIN, grey_caps(WIDTH, HEIGHT));
  int born = push_and_count(harness, 1, 0);
  gst_harness_set_src_caps_str(harness, grey_caps(WIDTH, HEIGHT));
  CHECK(push_and_count(harness, 1, 1) > PLENTY);
  harness_flush(harness);
  CHECK_EQUAL(push_and_count(harness, 1, 0), born);
}

TEST(it_may_run_on_another_device_than_the_matcher) {
  const char *source = scene_source("111", STEP, WIDTH, HEIGHT);
  g_autoptr(Run) together = play("%s ! " CHAIN " ! fakesink", source);
  g_autoptr(Run) apart = play("%s ! " CHAIN " device=cpu ! fakesink", source);
  CHECK(
      same_results(run_arrival(together, NULL, 2)->results, run_arrival(apart, NULL, 2)->results));
}

TEST(mistakes_get_one_error) {
  static const char *const cases[][2] = {
      {"latchtrack", "put latchdescribe before it"},
      {"latchdescribe ! latchtrack", "put cudamatch before it"},
      {"latchdescribe ! cudamatch ! videoscale ! video/x-raw,width=32 ! latchtrack",
       "before scaling"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    g_autoptr(Run) run =
        try_to_play("%s ! %s ! fakesink", scene_source("11", 0, 64, 64), cases[i][0]);
    CHECK_ONE_ERROR(run, cases[i][1]);
  }
}
