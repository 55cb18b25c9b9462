/* Robust fitting of a motion model to matched points. A fit has three stages: LO-RANSAC finds a
 * model (lo_ransac.c, with samples from sampler.c), iteratively reweighted least squares (IRLS)
 * refines it (lo_ransac.c), and validation rejects it if it is degenerate or could be chance
 * (validation.c). model_selection.c runs them. None allocates: the caller supplies the scratch
 * space. */
#pragma once

#include "estimator.h"

#include <latch/geometry.h>

/* The size of one pixel and of the whole frame, in normalised image coordinates. */
typedef struct {
  double pixel, width, height;
} Extent;

/* The input of a fit, and its scratch space. Every array has one element for each pair, and
 * LANES more. */
typedef struct {
  Pairs pairs; /* sorted by descriptor distance, lowest first */
  Extent here, there;
  int min_inliers, max_iterations;
  uint32_t seed;
  float *errors, *weights;   /* scratch */
  int32_t *keys, *orders[2]; /* scratch */
} Problem;

/* A model, with its kind and its inlier threshold. */
typedef struct {
  const Estimator *estimator;
  double threshold; /* in normalised image coordinates */
  Model model;
} Fit;

/* The estimator and the threshold for a kind of model, as latch_fit() takes them. */
Fit latch_fit_start(const Problem *problem, LatchModel model, double threshold);

/* Runs all the stages. `threshold` is in pixels, or 0 for the model's default. False if no model
 * passes validation. */
bool latch_fit(const Problem *problem, LatchModel model, double threshold, Fit *fit);

/* A shortcut for a pose when nearly all pairs are inliers, and `fit` holds a good guess such as the
 * last frame's pose. False unless the result is plainly right and has a direction of travel. */
bool latch_fit_pose_near(const Problem *problem, Fit *fit);

/* Sets fit->model to the best model that LO-RANSAC finds. False if no sample gave one. */
bool latch_fit_ransac(const Problem *problem, Fit *fit);

/* Improves a rough model by IRLS, without drawing samples, and returns its number of inliers. */
int latch_fit_from_guess(const Problem *problem, Fit *fit);

/* Refines the model by IRLS on all pairs, with weights scaled to the inliers' noise. */
void latch_fit_refine(const Problem *problem, Fit *fit);

/* The same, giving no weight to errors over `cutoff` inlier thresholds. */
void latch_fit_refine_within(const Problem *problem, Fit *fit, double cutoff);

/* Leaves the squared errors in problem->errors, and returns the number of inliers. */
int latch_fit_count_inliers(const Problem *problem, const Fit *fit);

typedef struct {
  int inliers;
  double median_error; /* theirs, squared, to within a few percent */
} Noise;

/* This too leaves the squared errors in problem->errors. */
Noise latch_fit_measure_noise(const Problem *problem, const Fit *fit);

/* Whether the model has enough distinct inliers, is not degenerate, and is too good for chance. */
bool latch_fit_is_valid(const Problem *problem, const Fit *fit);

/* Draws RANSAC's minimal samples: as few pairs as determine a model. */
typedef struct {
  const Problem *problem;
  uint64_t state;
  bool has_orders;
} Sampler;

/* The number of iterations that include this many uniform samples. It is larger, because guided
 * samples take turns with them. */
double latch_sampler_iterations_for(double uniform_samples);

void latch_sampler_draw(Sampler *sampler, int iteration, int size, Pair *sample);

enum {
  SORT_KEY_BITS = 12,
  SORT_KEYS = 1 << SORT_KEY_BITS,
};

/* Stable counting sort: lists the indices 0 to count - 1 by their keys, which are under
 * SORT_KEYS. */
void latch_sort_by_key(const int32_t *keys, int count, int32_t *order);

/* Lists the indices 0 to count - 1 in random order (a Fisher-Yates shuffle). */
void latch_shuffle(uint64_t seed, int count, int32_t *order);
