/* Aligns a track's birth patch to the frame by an affine warp, with the inverse compositional
 * algorithm (Baker and Matthews, 2004). Gain and offset are projected out, and the result is
 * scored by zero-mean normalised cross-correlation (ZNCC). Samples count for less the further
 * they are from the middle, in every sum. */
#pragma once

#include "sample_math.h"

enum {
  MAX_GRADIENT = 127,
  ALIGN_STEPS = 5,
  PATCH_WEIGHT = 1938, /* of all samples; under 2048, so weighted sums of squares fit 32 bits */
  NOISE_VARIANCE = 64, /* of a smoothed pixel; a residual this large counts as noise */
  CORE_RADIUS = 8,     /* in half steps: the middle of a patch, which must also correlate */
};

/* Damping of the warp's four linear terms, so that those that a patch hardly determines, such as
 * the rotation of a round spot, change slowly. It is a fraction of the mean squared gradient,
 * plus a constant that steadies faint patches. */
#define STRETCH_DAMPING 0.15f
#define NOISE_DAMPING 96.0f
/* A step that moves the patch less than this many pixels is the last. */
#define ALIGN_CONVERGED 0.1f
/* An alignment that moves more than this many pixels has found something else. */
#define MAX_ALIGN_SHIFT 3.0f
/* From the second step on, an alignment that correlates no better than this is given up. */
#define BAIL_OUT_CORRELATION 0.6f
#define MAX_ZOOM 2.0f
/* (a - b) / (a + b), for the stretches a and b along a patch's principal axes: 1.5 to 1. A patch
 * that straddles two depths shears as it slides off its point. */
#define MAX_ANISOTROPY 0.2f
/* The weighted mean square of a sample's offset along one axis, in half steps. */
#define MEAN_SQUARE_OFFSET 50.0f

LATCH_TEAMWORK int sample_squared_radius(int k) {
  int across = sample_across(k, WINDOW_PATCH), down = sample_down(k, WINDOW_PATCH);
  return across * across + down * down;
}

/* A bell, from 31 in the middle to 0 in the corners. */
LATCH_TEAMWORK Narrow sample_weight(int k) {
  int falloff = max_int(512 - sample_squared_radius(k), 0);
  return (Narrow)(falloff * falloff >> 13);
}

/* The steepest-descent images at sample k: its derivative with respect to each affine term. */
LATCH_TEAMWORK void steepest_descent(int gradient_x, int gradient_y, int k,
                                     Narrow effects[AFFINE_TERMS]) {
  Narrow across = sample_across(k, WINDOW_PATCH), down = sample_down(k, WINDOW_PATCH);
  effects[0] = gradient_x;
  effects[1] = gradient_y;
  effects[2] = gradient_x * across;
  effects[3] = gradient_x * down;
  effects[4] = gradient_y * across;
  effects[5] = gradient_y * down;
}

/* In place. The matrix is symmetric and positive definite, so it needs no pivoting. */
LATCH_INLINE void invert_hessian(float hessian[AFFINE_TERMS][AFFINE_TERMS]) {
  LATCH_UNROLL
  for (int pivot = 0; pivot < AFFINE_TERMS; pivot++) {
    float scale = exact_divide(1, hessian[pivot][pivot] > 1 ? hessian[pivot][pivot] : 1);
    hessian[pivot][pivot] = 1;
    LATCH_UNROLL
    for (int column = 0; column < AFFINE_TERMS; column++)
      hessian[pivot][column] *= scale;
    LATCH_UNROLL
    for (int row = 0; row < AFFINE_TERMS; row++) {
      if (row == pivot)
        continue;
      float factor = hessian[row][pivot];
      hessian[row][pivot] = 0;
      LATCH_UNROLL
      for (int column = 0; column < AFFINE_TERMS; column++)
        hessian[row][column] -= factor * hessian[pivot][column];
    }
  }
}

typedef Narrow PatchShare[SHARE_OF(PATCH_SAMPLES)];

LATCH_TEAMWORK void patch_weigh(const PatchShare share, Narrow *__restrict weighted) {
  FOR_SHARE (k, SHARE_OF(PATCH_SAMPLES)) {
    weighted[k] = share[k] * sample_weight(k);
  }
}

/* The differences between the samples one pixel after and before, in the direction (dx, dy). */
LATCH_TEAMWORK void sample_gradients(const TrackPyramid *pyramid, Affine affine, float dx, float dy,
                                     Narrow *__restrict gradients) {
  PatchShare before;
  sample_window(pyramid, 0, affine_at(affine.x + dx, affine.y + dy), WINDOW_PATCH, gradients);
  sample_window(pyramid, 0, affine_at(affine.x - dx, affine.y - dy), WINDOW_PATCH, before);
  FOR_SHARE (k, SHARE_OF(PATCH_SAMPLES)) {
    gradients[k] -= before[k];
  }
}

/* Stores the values, and the gradients scaled to fit a byte, and gives each term's effects. Returns
 * the gradient unit. */
LATCH_TEAMWORK float patch_take_samples(const TrackPyramid *pyramid, Affine affine,
                                        LATCH_GLOBAL Patch *patch, PatchShare values,
                                        PatchShare effects[AFFINE_TERMS]) {
  PatchShare gradients_x, gradients_y;
  sample_window(pyramid, 0, affine, WINDOW_PATCH, values);
  sample_gradients(pyramid, affine, 1, 0, gradients_x);
  sample_gradients(pyramid, affine, 0, 1, gradients_y);
  int steepest = MAX_GRADIENT;
  FOR_SHARE (k, SHARE_OF(PATCH_SAMPLES)) {
    steepest = max_int(steepest, max_int(abs(gradients_x[k]), abs(gradients_y[k])));
  }
  steepest = (int)team_max(steepest);
  int scale = (MAX_GRADIENT << PLACE_BITS) / steepest, rounding = 1 << (PLACE_BITS - 1);
  FOR_SHARE (k, SHARE_OF(PATCH_SAMPLES)) {
    Narrow own[AFFINE_TERMS];
    steepest_descent((gradients_x[k] * scale + rounding) >> PLACE_BITS,
                     (gradients_y[k] * scale + rounding) >> PLACE_BITS, k, own);
    patch->values[sample_number(k)] = values[k];
    patch->gradients_x[sample_number(k)] = (int8_t)own[0];
    patch->gradients_y[sample_number(k)] = (int8_t)own[1];
    LATCH_UNROLL
    for (int term = 0; term < AFFINE_TERMS; term++)
      effects[term][k] = own[term];
  }
  return exact_divide((float)steepest, MAX_GRADIENT);
}

LATCH_TEAMWORK void patch_make(const TrackPyramid *pyramid, Affine affine,
                               LATCH_GLOBAL Patch *patch) {
  PatchShare values, effects[AFFINE_TERMS];
  float gradient_unit = patch_take_samples(pyramid, affine, patch, values, effects);
  PatchShare weighted;
  patch_weigh(values, weighted);
  int sum = window_sum(weighted, PATCH_SAMPLES), sums[AFFINE_TERMS];
  float variation =
      centred_product(window_dot(weighted, values, PATCH_SAMPLES), sum, sum, PATCH_WEIGHT) + 1;
  float with_values[AFFINE_TERMS], normal[AFFINE_TERMS][AFFINE_TERMS];
  LATCH_UNROLL
  for (int i = 0; i < AFFINE_TERMS; i++) {
    patch_weigh(effects[i], weighted);
    sums[i] = window_sum(weighted, PATCH_SAMPLES);
    with_values[i] =
        centred_product(window_dot(weighted, values, PATCH_SAMPLES), sums[i], sum, PATCH_WEIGHT);
    LATCH_UNROLL
    for (int j = 0; j <= i; j++)
      normal[i][j] = normal[j][i] = centred_product(window_dot(weighted, effects[j], PATCH_SAMPLES),
                                                    sums[i], sums[j], PATCH_WEIGHT) -
                                    exact_divide(with_values[i] * with_values[j], variation);
  }
  float damping = MEAN_SQUARE_OFFSET *
                  (STRETCH_DAMPING * (normal[0][0] + normal[1][1]) / 2 +
                   exact_divide(NOISE_DAMPING * PATCH_WEIGHT, gradient_unit * gradient_unit));
  LATCH_UNROLL
  for (int i = 2; i < AFFINE_TERMS; i++)
    normal[i][i] += damping;
  invert_hessian(normal);
  if (team_member() != 0)
    return;
  patch->gradient_unit = gradient_unit;
  patch->sum = sum;
  patch->variation = variation;
  LATCH_UNROLL
  for (int i = 0; i < AFFINE_TERMS; i++) {
    patch->like_offset[i] = exact_divide((float)sums[i], PATCH_WEIGHT);
    patch->like_gain[i] = exact_divide(with_values[i], variation);
    LATCH_UNROLL
    for (int j = 0; j < AFFINE_TERMS; j++)
      patch->solver[i][j] = normal[i][j];
  }
}

/* terms = solver * errors, with the rows divided among the team. */
LATCH_TEAMWORK void patch_solve(LATCH_GLOBAL const Patch *patch, const float errors[AFFINE_TERMS],
                                float terms[AFFINE_TERMS]) {
  float share[SHARE_OF(AFFINE_TERMS)];
  FOR_SHARE (k, SHARE_OF(AFFINE_TERMS)) {
    int row = min_int(sample_number(k), AFFINE_TERMS - 1);
    share[k] = 0;
    LATCH_UNROLL
    for (int column = 0; column < AFFINE_TERMS; column++)
      share[k] += patch->solver[row][column] * errors[column];
  }
  LATCH_UNROLL
  for (int i = 0; i < AFFINE_TERMS; i++)
    terms[i] = team_item(share, i);
}

/* Returns the correlation of the samples with the patch. If it is positive, `change` gets the warp
 * that takes the patch to the samples. */
LATCH_TEAMWORK float patch_compare(LATCH_GLOBAL const Patch *patch, const PatchShare samples,
                                   Affine *change) {
  PatchShare weighted;
  patch_weigh(samples, weighted);
  int with_patch = 0, with_effects[AFFINE_TERMS] = {0};
  FOR_SHARE (k, SHARE_OF(PATCH_SAMPLES)) {
    Narrow effects[AFFINE_TERMS];
    steepest_descent(patch->gradients_x[sample_number(k)], patch->gradients_y[sample_number(k)], k,
                     effects);
    with_patch += patch->values[sample_number(k)] * weighted[k];
    LATCH_UNROLL
    for (int term = 0; term < AFFINE_TERMS; term++)
      with_effects[term] += effects[term] * weighted[k];
  }
  int sum = window_sum(weighted, PATCH_SAMPLES);
  float variation =
      centred_product(window_dot(weighted, samples, PATCH_SAMPLES), sum, sum, PATCH_WEIGHT) + 1;
  float common = centred_product(team_sum(with_patch), patch->sum, sum, PATCH_WEIGHT);
  float errors[AFFINE_TERMS], terms[AFFINE_TERMS];
  LATCH_UNROLL
  for (int i = 0; i < AFFINE_TERMS; i++)
    errors[i] = (float)team_sum(with_effects[i]) - patch->like_offset[i] * (float)sum -
                patch->like_gain[i] * common;
  patch_solve(patch, errors, terms);
  /* A gradient spans two pixels, and a sample's offset counts half steps. */
  float gain = sqrtf(exact_divide(variation, patch->variation));
  float shift = exact_divide(2, gain * patch->gradient_unit), stretch = shift * (2 / PATCH_STEP);
  Affine found = {shift * terms[0],   shift * terms[1],   1 + stretch * terms[2],
                  stretch * terms[3], stretch * terms[4], 1 + stretch * terms[5]};
  *change = found;
  return exact_divide(common, gain * patch->variation);
}

/* The correlation of the middle alone. It falls if the alignment follows only the patch's rim,
 * as it does when something passes in front. */
LATCH_TEAMWORK float patch_core_correlation(LATCH_GLOBAL const Patch *patch,
                                            const PatchShare samples) {
  PatchShare old, now;
  int count = 0;
  FOR_SHARE (k, SHARE_OF(PATCH_SAMPLES)) {
    int in_core = sample_squared_radius(k) < CORE_RADIUS * CORE_RADIUS;
    old[k] = patch->values[sample_number(k)] * in_core;
    now[k] = samples[k] * in_core;
    count += in_core;
  }
  count = team_sum(count);
  int sum_old = window_sum(old, PATCH_SAMPLES), sum_now = window_sum(now, PATCH_SAMPLES);
  float noise = (float)(NOISE_VARIANCE * count); /* so that a flat middle does not fail */
  float common = centred_product(window_dot(old, now, PATCH_SAMPLES), sum_old, sum_now, count);
  common += noise;
  float of_old = centred_product(window_dot(old, old, PATCH_SAMPLES), sum_old, sum_old, count);
  float of_now = centred_product(window_dot(now, now, PATCH_SAMPLES), sum_now, sum_now, count);
  return exact_divide(common, sqrtf(of_old * of_now + 1) + noise);
}

/* The squared distance by which whatever the patch does not explain, beyond noise, could have
 * shifted the alignment. This catches the aperture problem under occlusion: a strong edge keeps the
 * correlation high while the weak texture that fixes the position along it is covered. */
LATCH_INLINE float patch_shift_uncertainty(LATCH_GLOBAL const Patch *patch, float correlation) {
  float unexplained =
      patch->variation * (1 - correlation * correlation) - NOISE_VARIANCE * PATCH_WEIGHT;
  float shift = exact_divide(2, patch->gradient_unit);
  return unexplained > 0 ? unexplained * (patch->solver[0][0] + patch->solver[1][1]) * shift * shift
                         : 0;
}

/* The inverse compositional update: `affine` composed with the inverse of `change`. */
LATCH_INLINE Affine affine_compose_inverse(Affine affine, Affine change) {
  float scale = exact_divide(1, change.xx * change.yy - change.xy * change.yx);
  Affine undone;
  undone.xx = (affine.xx * change.yy - affine.xy * change.yx) * scale;
  undone.xy = (affine.xy * change.xx - affine.xx * change.xy) * scale;
  undone.yx = (affine.yx * change.yy - affine.yy * change.yx) * scale;
  undone.yy = (affine.yy * change.xx - affine.yx * change.xy) * scale;
  undone.x = affine.x - (undone.xx * change.x + undone.xy * change.y);
  undone.y = affine.y - (undone.yx * change.x + undone.yy * change.y);
  return undone;
}

/* The area that a pixel of the patch now covers. */
LATCH_INLINE float affine_area(Affine affine) {
  return affine.xx * affine.yy - affine.xy * affine.yx;
}

/* Whether the singular values are within MAX_ZOOM of 1, and near enough to each other. They are the
 * sum and the difference of the sizes of its conformal and anti-conformal parts. */
LATCH_INLINE bool affine_is_plausible(Affine affine) {
  float a = affine.xx + affine.yy, b = affine.yx - affine.xy, c = affine.xx - affine.yy,
        d = affine.yx + affine.xy;
  float conformal = sqrtf(a * a + b * b) / 2, anticonformal = sqrtf(c * c + d * d) / 2;
  return anticonformal <= MAX_ANISOTROPY * conformal && conformal + anticonformal <= MAX_ZOOM &&
         conformal - anticonformal >= 1 / MAX_ZOOM;
}

LATCH_INLINE bool affine_is_near(Affine a, Affine b, float reach) {
  return is_within(a.x - b.x, a.y - b.y, reach);
}

/* How far a change moves the patch's samples, squared and on average. */
LATCH_INLINE float change_size(Affine change) {
  const float mean_square_offset = MEAN_SQUARE_OFFSET * PATCH_STEP * PATCH_STEP / 4;
  float xx = change.xx - 1, yy = change.yy - 1;
  return change.x * change.x + change.y * change.y +
         mean_square_offset * (xx * xx + change.xy * change.xy + change.yx * change.yx + yy * yy);
}

typedef struct {
  Affine affine;
  float correlation, core_correlation; /* both 0 for a failure */
} Alignment;

/* `start` must be plausible, and within MAX_OUTSIDE of the frame. */
LATCH_TEAMWORK Alignment patch_align(const TrackPyramid *pyramid, LATCH_GLOBAL const Patch *patch,
                                     Affine start) {
  Alignment alignment = {start, 0, 0}, failure = alignment;
  PatchShare samples;
  for (int step = 0; step < ALIGN_STEPS; step++) {
    Affine change;
    sample_window(pyramid, 0, alignment.affine, WINDOW_PATCH, samples);
    alignment.correlation = patch_compare(patch, samples, &change);
    alignment.affine = affine_compose_inverse(alignment.affine, change);
    if (alignment.correlation <= (step == 0 ? 0 : BAIL_OUT_CORRELATION) ||
        !affine_is_near(alignment.affine, start, MAX_ALIGN_SHIFT) ||
        !affine_is_plausible(alignment.affine))
      return failure;
    if (change_size(change) < ALIGN_CONVERGED * ALIGN_CONVERGED)
      break;
  }
  alignment.core_correlation = patch_core_correlation(patch, samples);
  return alignment;
}
