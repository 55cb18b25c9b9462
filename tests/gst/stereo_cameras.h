/* Two cameras for the elements with two inputs, whose frames a test gives one by one. */
#pragma once

#include "stereo_views.h"

#define PERIOD (GST_SECOND / 30)
#define START GST_SECOND /* leaves room for jitter before the first frame */

static const char *const pads[] = {"left", "right"};

/* `instants` has a character for each: 'x' for a frame, and '.' for one that the camera lost. */
static inline void feed(const Run *run, LatchSide side, const char *instants, int jitter_ms,
                        GstClockTime start) {
  for (int i = 0; instants[i]; i++) {
    if (instants[i] == '.')
      continue;
    GstClockTimeDiff jitter = check_random_between(-jitter_ms, jitter_ms) * GST_MSECOND;
    run_push(run, pads[side], dots_frame(side, i, start + i * PERIOD + jitter));
  }
  run_push_end(run, pads[side]);
}

static inline Run *new_cameras(const char *properties) {
  const char *caps = grey_caps(WIDTH, HEIGHT);
  return run_new(text("appsrc name=left format=time caps=\"%s\" ! s.left  "
                      "appsrc name=right format=time caps=\"%s\" ! s.right  "
                      "latchstereo name=s %s ! fakesink",
                      caps, caps, properties));
}

/* Exactly the instants that both cameras have must come out, each from its own two frames. */
static inline void check_pairs(Run *run, const char *left, const char *right, int jitter_ms) {
  run_finish(run);
  CHECK_EQUAL(run->errors->len, 0);
  int pairs = 0;
  for (int i = 0; left[i] && right[i]; i++) {
    if (left[i] == '.' || right[i] == '.')
      continue;
    const Arrival *arrival = run_arrival(run, NULL, pairs++);
    CHECK(ABS(GST_CLOCK_DIFF(START + i * PERIOD, arrival->pts)) <= jitter_ms * GST_MSECOND);
    CHECK_THAT(middle_row_is(g_bytes_get_data(arrival->bytes, NULL), SHIFT * LATCH_DISPARITY_SCALE),
               "instant %d met the wrong frame", i);
  }
  CHECK_EQUAL(run_count(run, NULL), pairs);
}

/* The two cameras of an element. They are live, and their clock moves only when it is cranked. */
typedef struct {
  GstHarness *first, *second;
} Cameras;

static inline Cameras live_cameras(const char *element, const char *first_pad,
                                   const char *second_pad) {
  start_gstreamer();
  GstHarness *first = gst_harness_new_with_padnames(element, first_pad, "src");
  Cameras cameras = {first, gst_harness_new_with_element(first->element, second_pad, NULL)};
  gst_harness_use_testclock(first);
  gst_harness_set_src_caps_str(cameras.first, grey_caps(WIDTH, HEIGHT));
  gst_harness_set_src_caps_str(cameras.second, grey_caps(WIDTH, HEIGHT));
  return cameras;
}

static inline void free_cameras(Cameras *cameras) {
  gst_harness_teardown(cameras->second);
  gst_harness_teardown(cameras->first);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cameras, free_cameras)
