/* Pyramidal Lucas-Kanade (Lucas and Kanade, "An iterative image registration technique with an
 * application to stereo vision", 1981), for translation only, from one frame to another.
 * It runs on the coarse levels, and only has to bring a track near enough for patch_math.h to
 * align it. */
#pragma once

#include "ops/describe/detect_math.h"
#include "sample_math.h"

enum {
  FLOW_SIDE = 8,
  FLOW_SAMPLES = FLOW_SIDE * FLOW_SIDE,
  FLOW_STEPS = 4,
};

#define FLOW_CONVERGED 0.15f /* a step shorter than this, in the level's pixels, is the last */
#define FLOW_MAX_STEP 2.0f
#define FLOW_DAMPING 0.02f /* keeps a window that sees only an edge from running along it */

typedef Narrow FlowShare[SHARE_OF(FLOW_SAMPLES)];

/* A window of whole pixels on one level, so that it needs no interpolation. */
typedef struct {
  FlowShare values, gradients_x, gradients_y;
  float offset_x, offset_y; /* of its centre from the point that it is for, in the level's pixels */
} FlowWindow;

LATCH_INLINE float coordinate_on_level(float coordinate, int level) {
  return (coordinate + 0.5f) * exact_divide(1, (float)(1 << level)) - 0.5f;
}

LATCH_INLINE bool level_holds_window(const TrackPyramid *pyramid, int level) {
  return min_int(pyramid->width, pyramid->height) >> level >= FLOW_SIDE + 2;
}

/* Near the level's edge, the window moves inwards. */
LATCH_TEAMWORK void take_flow_window(const TrackPyramid *pyramid, int level, float x, float y,
                                     FlowWindow *window) {
  x = coordinate_on_level(x, level);
  y = coordinate_on_level(y, level);
  int pitch = pyramid->pitch >> level;
  int left = clamp_int((int)x + 1 - FLOW_SIDE / 2, 1, (pyramid->width >> level) - FLOW_SIDE - 1);
  int top = clamp_int((int)y + 1 - FLOW_SIDE / 2, 1, (pyramid->height >> level) - FLOW_SIDE - 1);
  window->offset_x = (float)left + (FLOW_SIDE - 1) / 2.0f - x;
  window->offset_y = (float)top + (FLOW_SIDE - 1) / 2.0f - y;
  LATCH_GLOBAL const uint16_t *first = pyramid->levels[level] + top * pitch + left;
  FOR_SQUARE_SHARE (k, column, row, FLOW_SIDE) {
    LATCH_GLOBAL const uint16_t *pixel = first + row * pitch + column;
    window->values[k] = *pixel - MID_GREY;
    window->gradients_x[k] = pixel[1] - pixel[-1];
    window->gradients_y[k] = pixel[pitch] - pixel[-pitch];
  }
}

typedef struct {
  Affine move;       /* where the point is now, and how the picture around it has changed shape */
  float correlation; /* of the last window compared */
} Flow;

/* Refines the position in `move`, on one level, so that `to` shows there what `from` shows at
 * (x, y). The axes of `move` are used for sampling, and are not changed. */
LATCH_TEAMWORK Flow lucas_kanade_on_level(const TrackPyramid *from, const TrackPyramid *to,
                                          int level, float x, float y, Affine move) {
  FlowWindow old;
  take_flow_window(from, level, x, y, &old);
  int sum_old = window_sum(old.values, FLOW_SAMPLES);
  int sum_x = window_sum(old.gradients_x, FLOW_SAMPLES);
  int sum_y = window_sum(old.gradients_y, FLOW_SAMPLES);
  float xx = window_covariation(old.gradients_x, sum_x, old.gradients_x, sum_x, FLOW_SAMPLES);
  float xy = window_covariation(old.gradients_x, sum_x, old.gradients_y, sum_y, FLOW_SAMPLES);
  float yy = window_covariation(old.gradients_y, sum_y, old.gradients_y, sum_y, FLOW_SAMPLES);
  float variation = window_covariation(old.values, sum_old, old.values, sum_old, FLOW_SAMPLES) + 1;
  float old_x = window_covariation(old.gradients_x, sum_x, old.values, sum_old, FLOW_SAMPLES);
  float old_y = window_covariation(old.gradients_y, sum_y, old.values, sum_old, FLOW_SAMPLES);
  float damping = FLOW_DAMPING * (xx + yy) + 1;
  xx += damping;
  yy += damping;
  float scale = exact_divide(2, xx * yy - xy * xy); /* a gradient spans two pixels */

  Flow flow = {move, 0};
  for (int step = 0; step < FLOW_STEPS; step++) {
    Affine window = flow.move;
    window.x =
        coordinate_on_level(window.x, level) + (move.xx * old.offset_x + move.xy * old.offset_y);
    window.y =
        coordinate_on_level(window.y, level) + (move.yx * old.offset_x + move.yy * old.offset_y);
    FlowShare now;
    sample_window(to, level, window, WINDOW_SQUARE, now);
    int sum_now = window_sum(now, FLOW_SAMPLES);
    float gain = sqrtf(
        exact_divide(variation, window_covariation(now, sum_now, now, sum_now, FLOW_SAMPLES) + 1));
    flow.correlation = exact_divide(
        gain * window_covariation(old.values, sum_old, now, sum_now, FLOW_SAMPLES), variation);
    float error_x =
        gain * window_covariation(old.gradients_x, sum_x, now, sum_now, FLOW_SAMPLES) - old_x;
    float error_y =
        gain * window_covariation(old.gradients_y, sum_y, now, sum_now, FLOW_SAMPLES) - old_y;
    float dx = clamp_float((yy * error_x - xy * error_y) * scale, -FLOW_MAX_STEP, FLOW_MAX_STEP);
    float dy = clamp_float((xx * error_y - xy * error_x) * scale, -FLOW_MAX_STEP, FLOW_MAX_STEP);
    flow.move.x -= (move.xx * dx + move.xy * dy) * (float)(1 << level);
    flow.move.y -= (move.yx * dx + move.yy * dy) * (float)(1 << level);
    if (dx * dx + dy * dy < FLOW_CONVERGED * FLOW_CONVERGED)
      break;
  }
  return flow;
}

/* From level `coarsest` down to `finest`. It stops if the point goes far outside the frame. */
LATCH_TEAMWORK Flow lucas_kanade(const TrackPyramid *from, const TrackPyramid *to, int coarsest,
                                 int finest, float x, float y, Affine move) {
  Flow flow = {move, 0};
  for (int level = coarsest;
       level >= finest && is_inside(to, flow.move.x, flow.move.y, -MAX_OUTSIDE); level--)
    if (level_holds_window(from, level))
      flow = lucas_kanade_on_level(from, to, level, x, y, flow.move);
  return flow;
}
