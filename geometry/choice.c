/* Fitting each kind of model, and choosing between a pose and a rotation alone. */
#include "fit.h"

static const double PLANAR_THRESHOLD = 3, POSE_THRESHOLD = 1; /* pixels */

static bool fit_model(const Problem *problem, Fit *fit) {
  if (!latch_fit_search(problem, fit))
    return false;
  latch_fit_refine(problem, fit);
  return latch_fit_is_trustworthy(problem, fit);
}

/* A pose always fits as well as a rotation, because any direction of travel suits points at
 * infinity. It must explain clearly more pairs, or explain them clearly better. */
static bool shows_travel(const Problem *problem, const Fit *pose, const Fit *rotation) {
  /* Noise alone makes the ratio of the medians up to 6: a rotation's error has two components, and
   * is not shared between the pictures. With few pairs a pose fits much of the noise too. */
  static const double noise_ratio = 10, overfit_pairs = 80;
  static const double least_parallax = 0.05; /* pixels */
  static const double least_share_explained = 0.75;

  int pose_inliers = latch_fit_measure(problem, pose);
  if (latch_fit_measure(problem, rotation) < least_share_explained * pose_inliers)
    return true;
  double parallax = latch_fit_median_error(problem, rotation);
  double noise = latch_fit_median_error(problem, pose);
  return parallax > square(least_parallax * problem->here.pixel) &&
         parallax > noise_ratio * (1 + square(overfit_pairs / pose_inliers)) * noise;
}

static bool fit_pose(const Problem *problem, double threshold, Fit *fit) {
  static const int rotation_iterations = 100; /* it matters only if most of the inliers agree */
  static const double rotation_leeway = 2;    /* for its two components, not shared */
  Fit pose = {&latch_pose_estimator, threshold};
  bool has_pose = fit_model(problem, &pose);

  Fit rotation = {&latch_rotation_estimator, rotation_leeway * threshold};
  Problem brief = *problem;
  if (has_pose && brief.max_iterations > rotation_iterations)
    brief.max_iterations = rotation_iterations;
  bool has_rotation = fit_model(&brief, &rotation);
  *fit = has_rotation && !(has_pose && shows_travel(problem, &pose, &rotation)) ? rotation : pose;
  return has_pose || has_rotation;
}

bool latch_fit(const Problem *problem, LatchModel model, double threshold, Fit *fit) {
  if (threshold == 0)
    threshold = model == LATCH_MODEL_POSE ? POSE_THRESHOLD : PLANAR_THRESHOLD;
  threshold *= problem->here.pixel;
  if (model == LATCH_MODEL_POSE)
    return fit_pose(problem, threshold, fit);
  *fit = (Fit){model == LATCH_MODEL_SIMILARITY ? &latch_similarity_estimator
                                               : &latch_homography_estimator,
               threshold};
  return fit_model(problem, fit);
}
