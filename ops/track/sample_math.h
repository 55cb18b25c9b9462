/* Bilinear sampling of square windows from the pyramid, and sums over them. A window's samples
 * are divided among the threads of a team: a warp with CUDA, and otherwise one thread. */
#pragma once

#include "track_job.h"

#include <math.h>
#include <stdlib.h>

enum {
  PLACE_BITS = 16,
  BLEND_BITS = 7,
  MID_GREY = 128 << TRACK_PIXEL_BITS, /* samples are taken about it, so that their sums fit */
  MAX_OUTSIDE = 64, /* pixels beyond the frame at which a window may still be sampled */
};

/* Each thread holds its share of a window in an array of this length. Item k of it is sample
 * sample_number(k) of the window. */
#define SHARE_OF(samples) (((samples) + TEAM - 1) / TEAM)

LATCH_TEAMWORK int sample_number(int k) {
  return k * TEAM + team_member();
}

/* A window has rows of eight samples. Each shape's value is its number of samples. */
typedef enum {
  WINDOW_SQUARE = 64,          /* 8x8 */
  WINDOW_PATCH = PATCH_SAMPLES /* the black squares of a 16x16 chessboard */
} WindowShape;

/* A sample's offset from the window's centre, in half steps of its grid. */
LATCH_TEAMWORK int sample_across(int k, WindowShape shape) {
  int column = sample_number(k) & 7, row = sample_number(k) >> 3;
  return shape == WINDOW_SQUARE ? 2 * column - 7 : 4 * column + 2 * (row & 1) - 15;
}

LATCH_TEAMWORK int sample_down(int k, WindowShape shape) {
  return 2 * (sample_number(k) >> 3) - (shape == WINDOW_SQUARE ? 7 : 15);
}

/* The side of a square of the patch's chessboard, in pixels. */
#define PATCH_STEP 0.85f

LATCH_INLINE Affine affine_at(float x, float y) {
  Affine affine = {x, y, 1, 0, 0, 1};
  return affine;
}

/* Whether a point is at least `margin` inside the frame. It is false for what is not a number. */
LATCH_INLINE bool is_inside(const TrackPyramid *pyramid, float x, float y, float margin) {
  return x >= margin && y >= margin && x <= (float)(pyramid->width - 1) - margin &&
         y <= (float)(pyramid->height - 1) - margin;
}

LATCH_INLINE bool is_within(float dx, float dy, float reach) {
  return dx * dx + dy * dy <= reach * reach;
}

typedef struct {
  uint16_t left, right;
} PixelPair;

/* Bilinear samples. `affine` is in the level's pixels, and the level's edge repeats. */
LATCH_TEAMWORK void sample_window(const TrackPyramid *pyramid, int level, Affine affine,
                                  WindowShape shape, Narrow *__restrict share) {
  const float one = 1 << PLACE_BITS;
  const int blend_one = 1 << BLEND_BITS, count = SHARE_OF(shape);
  LATCH_GLOBAL const uint16_t *pixels = pyramid->levels[level];
  int pitch = pyramid->pitch >> level;
  int last_x = (((pyramid->width >> level) - 1) << PLACE_BITS) - 1;
  int last_y = (((pyramid->height >> level) - 1) << PLACE_BITS) - 1;
  int rounding = 1 << (PLACE_BITS - BLEND_BITS - 1); /* so that the blend's weights round */
  int centre_x = (int)(affine.x * one) + rounding, centre_y = (int)(affine.y * one) + rounding;
  const float half_step = one / 2 * (shape == WINDOW_PATCH ? PATCH_STEP : 1);
  int xx = (int)(affine.xx * half_step), xy = (int)(affine.xy * half_step);
  int yx = (int)(affine.yx * half_step), yy = (int)(affine.yy * half_step);

  /* Three loops, so that the first and the last can be vectorised. */
  int offsets[SHARE_OF(PATCH_SAMPLES)];
  Narrow rightward[SHARE_OF(PATCH_SAMPLES)], downward[SHARE_OF(PATCH_SAMPLES)];
  PixelPair upper[SHARE_OF(PATCH_SAMPLES)], lower[SHARE_OF(PATCH_SAMPLES)];
  FOR_SHARE (k, count) {
    int across = sample_across(k, shape), down = sample_down(k, shape);
    int x = clamp_int(centre_x + xx * across + xy * down, 0, last_x);
    int y = clamp_int(centre_y + yx * across + yy * down, 0, last_y);
    offsets[k] = (y >> PLACE_BITS) * pitch + (x >> PLACE_BITS);
    rightward[k] = (x >> (PLACE_BITS - BLEND_BITS)) & (blend_one - 1);
    downward[k] = (y >> (PLACE_BITS - BLEND_BITS)) & (blend_one - 1);
  }
  FOR_SHARE (k, count) {
    upper[k] = *(LATCH_GLOBAL const PixelPair *)(pixels + offsets[k]);
    lower[k] = *(LATCH_GLOBAL const PixelPair *)(pixels + pitch + offsets[k]);
  }
  FOR_SHARE (k, count) {
    int top = upper[k].left * blend_one + (upper[k].right - upper[k].left) * rightward[k];
    int bottom = lower[k].left * blend_one + (lower[k].right - lower[k].left) * rightward[k];
    int blend = top * blend_one + (bottom - top) * downward[k];
    share[k] = ((blend + blend_one * blend_one / 2) >> (2 * BLEND_BITS)) - MID_GREY;
  }
}

LATCH_TEAMWORK int window_sum(const Narrow *share, int count) {
  int sum = 0;
  FOR_SHARE (k, SHARE_OF(count)) {
    sum += share[k];
  }
  return team_sum(sum);
}

LATCH_TEAMWORK int window_dot(const Narrow *a, const Narrow *b, int count) {
  int sum = 0;
  FOR_SHARE (k, SHARE_OF(count)) {
    sum += a[k] * b[k];
  }
  return team_sum(sum);
}

/* The sum of products about the means, from the plain sums. It is exact until its last step. */
LATCH_INLINE float centred_product(int dot, int sum_a, int sum_b, int count) {
  return exact_divide((float)((int64_t)dot * count - (int64_t)sum_a * sum_b), (float)count);
}

LATCH_TEAMWORK float window_covariation(const Narrow *a, int sum_a, const Narrow *b, int sum_b,
                                        int count) {
  return centred_product(window_dot(a, b, count), sum_a, sum_b, count);
}
