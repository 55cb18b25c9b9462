/* The arithmetic of the LATCH descriptor (Levi and Hassner, "LATCH: Learned arrangements of
 * three patch codes", 2016), shared by the back ends. For each keypoint:
 * - An upright window around it is sampled, for its gradients.
 * - Their structure tensor gives an affine shape, which undoes part of any slant in the view.
 * - The peak of a histogram of their directions gives the keypoint's angle.
 * - The window is sampled again, through that shape and angle.
 * - Each bit says whether a patch of it is nearer to a second patch than to a third, by the sum
 *   of squared differences (SSD).
 *
 * Sums are of integers, so their order does not matter. */
#pragma once

#include "detect_math.h"

#include <float.h>
#include <math.h>

enum {
  /* The upright window has as many samples as the final one. The keypoint is at this column and
   * row of it. */
  UPRIGHT_CENTRE = 11,
  UPRIGHT_FIRST = LATCH_WINDOW_SIDE + 1, /* the run of samples whose gradients have any weight */
  UPRIGHT_COUNT = 512,
  /* Gradients count within these squared distances of the keypoint, in samples. */
  SHAPE_SQUARED_RADIUS = UPRIGHT_CENTRE * UPRIGHT_CENTRE,
  ANGLE_SQUARED_RADIUS = 100,
  /* The index of the last patch's top left sample. */
  LAST_PATCH = (LATCH_WINDOW_SIDE - LATCH_PATCH_SIDE) * (LATCH_WINDOW_SIDE + 1),
  DIRECTIONS = 32,
  DIRECTION_SMOOTHINGS = 8,
};

/* Cleans a keypoint that the caller supplied: zeroes what is not finite, fills in the default
 * size and sets the flags. Returns whether it can be described. */
LATCH_INLINE bool sanitise_keypoint(LATCH_LOCAL const DescribeJob *job, LatchKeypoint *keypoint) {
  const float most = FLT_MAX;
  bool has_x = fabsf(keypoint->x) <= most, has_y = fabsf(keypoint->y) <= most;
  bool has_size = fabsf(keypoint->size) <= most, has_angle = fabsf(keypoint->angle) <= most;
  keypoint->x = has_x ? keypoint->x : 0;
  keypoint->y = has_y ? keypoint->y : 0;
  keypoint->size = has_size ? keypoint->size : 0;
  keypoint->angle = has_angle ? keypoint->angle : 0;
  keypoint->response = fabsf(keypoint->response) <= most ? keypoint->response : 0;

  float x = keypoint->x + 0.5f, y = keypoint->y + 0.5f;
  bool is_valid = has_x && has_y && has_size && has_angle && keypoint->size >= 0 && x >= 0 &&
                  y >= 0 && x < (float)job->octaves[0].width && y < (float)job->octaves[0].height &&
                  mask_allows(job->mask, (int)x, (int)y, 0);
  keypoint->flags = is_valid ? 0 : LATCH_KEYPOINT_INVALID;
  if (is_valid && keypoint->size == 0)
    keypoint->size = WINDOW_PIXELS;
  if (keypoint->angle >= 360)
    keypoint->angle = fmodf(keypoint->angle, 360);
  return is_valid;
}

/* A keypoint in the coordinates of the pyramid level whose scale is nearest to its own. */
typedef struct {
  Plane level;
  float x, y;
  float spacing; /* of the window's samples */
} LevelPoint;

LATCH_INLINE LevelPoint level_point_of(LATCH_LOCAL const DescribeJob *job, LatchKeypoint keypoint) {
  const float half_a_level = 1.1225f;
  float wanted = exact_divide(keypoint.size, WINDOW_PIXELS);
  int index = 0;
  while (index + 1 < job->level_count && wanted > half_a_level * job->levels[index].scale)
    index++;
  float scale = job->levels[index].scale;
  LevelPoint point = {job->levels[index].smooth, exact_divide(keypoint.x + 0.5f, scale) - 0.5f,
                      exact_divide(keypoint.y + 0.5f, scale) - 0.5f,
                      2 * clamp_float(exact_divide(wanted, scale), 0.125f, 16)};
  return point;
}

LATCH_INLINE int upright_column(LevelPoint point, int column) {
  return clamp_int((int)(point.x + 0.5f) + 2 * (column - UPRIGHT_CENTRE), 0, point.level.width - 1);
}

LATCH_INLINE int upright_row(LevelPoint point, int row) {
  return clamp_int((int)(point.y + 0.5f) + 2 * (row - UPRIGHT_CENTRE), 0, point.level.height - 1);
}

typedef struct {
  int x, y;
  int squared_radius; /* of where it was taken, in samples from the centre */
} Gradient;

LATCH_INLINE Gradient gradient_at(LATCH_LOCAL const uint8_t *upright, int index) {
  int column = index % LATCH_WINDOW_SIDE - UPRIGHT_CENTRE;
  int row = index / LATCH_WINDOW_SIDE - UPRIGHT_CENTRE;
  Gradient gradient = {upright[index + 1] - upright[index - 1],
                       upright[index + LATCH_WINDOW_SIDE] - upright[index - LATCH_WINDOW_SIDE],
                       column * column + row * row};
  return gradient;
}

/* The weighted second moments of the gradients. */
typedef struct {
  int xx, xy, yy;
} StructureTensor;

LATCH_INLINE void add_to_tensor(StructureTensor *tensor, Gradient gradient) {
  int weight = max_int(SHAPE_SQUARED_RADIUS - gradient.squared_radius, 0);
  tensor->xx += weight * gradient.x * gradient.x;
  tensor->xy += weight * gradient.x * gradient.y;
  tensor->yy += weight * gradient.y * gradient.y;
}

/* A symmetric 2x2 transform of determinant 1, applied to the window's axes. */
typedef struct {
  float xx, xy, yy;
} AffineShape;

/* One damped step of affine shape adaptation: stretches the window along the edges in it. Making
 * the gradients fully isotropic would amplify noise. */
LATCH_INLINE AffineShape affine_shape_of(StructureTensor tensor) {
  const float strength = 0.25f;
  float share = exact_divide(strength, (float)tensor.xx + (float)tensor.yy + 1);
  float straight = ((float)tensor.xx - (float)tensor.yy) * share;
  float slanted = 2 * (float)tensor.xy * share;
  float norm = exact_divide(1, sqrtf(1 - straight * straight - slanted * slanted));
  AffineShape shape = {(1 - straight) * norm, -slanted * norm, (1 + straight) * norm};
  return shape;
}

/* One gradient's contribution to the orientation histogram. */
typedef struct {
  int direction; /* the nearest of DIRECTIONS */
  int weight;
} Vote;

LATCH_INLINE Vote vote_of(Gradient gradient, AffineShape shape) {
  enum {
    QUARTER = DIRECTIONS / 4
  };
  float x = shape.xx * (float)gradient.x + shape.xy * (float)gradient.y;
  float y = shape.xy * (float)gradient.x + shape.yy * (float)gradient.y;
  bool is_steep = fabsf(y) > fabsf(x);
  float along = is_steep ? fabsf(y) : fabsf(x), across = is_steep ? fabsf(x) : fabsf(y);
  /* The tangents of the bounds between directions, within an eighth of a turn. */
  int direction = (across > 0.09849f * along) + (across > 0.30335f * along) +
                  (across > 0.53451f * along) + (across > 0.82068f * along);
  direction = is_steep ? QUARTER - direction : direction;
  direction = x < 0 ? 2 * QUARTER - direction : direction;
  direction = y < 0 ? -direction : direction;

  const float tiny = 1e-12f; /* keeps a GPU's square root off its slow path for zero */
  int falloff = max_int(ANGLE_SQUARED_RADIUS - gradient.squared_radius, 0);
  Vote vote = {direction & (DIRECTIONS - 1),
               (int)(sqrtf(x * x + y * y + tiny) * (float)(falloff * falloff))};
  return vote;
}

LATCH_INLINE uint32_t smooth_votes(uint32_t before, uint32_t own, uint32_t after) {
  return (before + 2 * own + after) >> 2;
}

/* Interpolates the histogram's peak, by a parabola through its bin and the two beside it. */
LATCH_INLINE float angle_of(int direction, uint32_t before, uint32_t own, uint32_t after) {
  float rise = (float)(own - before), fall = (float)(own - after);
  float offset = rise + fall > 0 ? exact_divide(0.5f * (rise - fall), rise + fall) : 0;
  float angle = ((float)direction + offset) * (360.0f / DIRECTIONS);
  angle = angle < 0 ? angle + 360 : angle;
  return angle < 360 ? angle : 0;
}

/* A Taylor series, because each maths library rounds sinf() in its own way and the back ends
 * must agree. For -90 up to 450 degrees. */
LATCH_INLINE float sine_of_degrees(float degrees) {
  degrees = degrees > 270 ? degrees - 360 : degrees > 90 ? 180 - degrees : degrees;
  float x = degrees * 0.017453293f, square = x * x;
  float series = 1.0f / 120 - square * (1.0f / 5040 - square * (1.0f / 362880));
  return x * (1 - square * (1.0f / 6 - square * series));
}

/* Where the window's samples lie in the level, in fixed point: STEP_ONE is a pixel. */
typedef struct {
  int x, y;               /* the first sample */
  int column_x, column_y; /* from one column to the next */
  int row_x, row_y;
} SampleGrid;

LATCH_INLINE SampleGrid sample_grid_of(LevelPoint point, AffineShape shape, float angle) {
  float step = point.spacing * STEP_ONE;
  float cosine = step * sine_of_degrees(angle + 90), sine = step * sine_of_degrees(angle);
  SampleGrid grid;
  grid.column_x = (int)(shape.xx * cosine + shape.xy * sine);
  grid.column_y = (int)(shape.xy * cosine + shape.yy * sine);
  grid.row_x = (int)(shape.xy * cosine - shape.xx * sine);
  grid.row_y = (int)(shape.yy * cosine - shape.xy * sine);
  grid.x = (int)(point.x * STEP_ONE) - (grid.column_x + grid.row_x) * (LATCH_WINDOW_SIDE - 1) / 2;
  grid.y = (int)(point.y * STEP_ONE) - (grid.column_y + grid.row_y) * (LATCH_WINDOW_SIDE - 1) / 2;
  return grid;
}

/* The greatest fixed-point coordinate at which bilinear interpolation reads only pixels of the
 * level (or, if that is one pixel wide, of its tile). Samples beyond it repeat the edge. */
LATCH_INLINE int last_position(int size) {
  return max_int((size - 1) * STEP_ONE - 1, 0);
}

LATCH_INLINE uint8_t window_sample(Plane level, SampleGrid grid, int column, int row) {
  int x =
      clamp_int(grid.x + column * grid.column_x + row * grid.row_x, 0, last_position(level.width));
  int y =
      clamp_int(grid.y + column * grid.column_y + row * grid.row_y, 0, last_position(level.height));
  uint32_t offset = (y >> 16) * (int)level.pitch + (x >> 16);
  LATCH_GLOBAL const uint8_t *above = level.data + offset, *below = plane_row(level, 1) + offset;
  return (uint8_t)lerp_to_grey(lerp_fixed(above[0], above[1], x >> 8 & 255),
                               lerp_fixed(below[0], below[1], x >> 8 & 255), y >> 8 & 255);
}

/* A sample of a weighted patch. Such a patch has the centre of the plain 4x4 one but may be
 * larger, so beyond the window it repeats the edge. */
LATCH_INLINE int weighted_sample(LATCH_LOCAL const uint8_t *window, int patch, int side, int column,
                                 int row) {
  int shift = LATCH_PATCH_SIDE / 2 - side / 2, last = LATCH_WINDOW_SIDE - 1;
  return window[clamp_int(patch / LATCH_WINDOW_SIDE + shift + row, 0, last) * LATCH_WINDOW_SIDE +
                clamp_int(patch % LATCH_WINDOW_SIDE + shift + column, 0, last)];
}

LATCH_INLINE bool weighted_bit(LATCH_LOCAL const uint8_t *window, PackedTriplet triplet, int side,
                               LATCH_GLOBAL const uint8_t *weights) {
  int ssd_difference = 0;
  for (int row = 0; row < side; row++)
    for (int column = 0; column < side; column++) {
      int anchor = weighted_sample(window, triplet.patches[0], side, column, row);
      int to_second = anchor - weighted_sample(window, triplet.patches[1], side, column, row);
      int to_third = anchor - weighted_sample(window, triplet.patches[2], side, column, row);
      ssd_difference +=
          weights[row * side + column] * (to_third * to_third - to_second * to_second);
    }
  return ssd_difference > 0;
}
