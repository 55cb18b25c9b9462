/* Runs the stages of a fit for each kind of model, and checks a pose against the two cases in
 * which the essential matrix is degenerate:
 * - Pure rotation: without parallax, the direction of travel is arbitrary. A rotation is fitted
 *   too, and is the answer unless the pose is clearly better.
 * - A planar scene: two poses explain the matches. A homography is fitted to find the second,
 *   and a pose is reported only if one of the two is clearly better. */
#include "fit.h"

static const double PLANAR_THRESHOLD = 3, POSE_THRESHOLD = 1, MIN_PARALLAX = 0.05; /* pixels */

/* A rotation or a homography shows a degeneracy only if it has this share of the pose's inliers,
 * and a short RANSAC run finds so common a model. Its threshold is wider than the pose's,
 * because the transfer error has two components and lies all in one picture, whereas the Sampson
 * error has one and is split between the two. */
static const double DEGENERATE_INLIER_RATIO = 0.75, TRANSFER_THRESHOLD_FACTOR = 2;
static const int DEGENERACY_ITERATIONS = 64;

static bool fit_model(const Problem *problem, Fit *fit) {
  if (!latch_fit_ransac(problem, fit))
    return false;
  latch_fit_refine(problem, fit);
  return latch_fit_is_valid(problem, fit);
}

static bool explains_most_inliers(const Problem *problem, const Fit *simpler, const Fit *pose) {
  return latch_fit_count_inliers(problem, simpler) >=
         DEGENERATE_INLIER_RATIO * latch_fit_count_inliers(problem, pose);
}

/* Whether the camera's translation is measurable. A pose always fits at least as well as a
 * rotation, because any direction of travel suits points at infinity, so its median error must
 * be clearly lower. */
static bool has_parallax(const Problem *problem, const Fit *pose, const Fit *rotation) {
  /* Under pure rotation, noise alone makes the ratio of the median squared errors up to 6. With
   * few inliers the pose also overfits, so the ratio required grows. */
  static const double noise_ratio = 10, overfit_pairs = 80;

  double parallax = latch_fit_measure_noise(problem, rotation).median_error;
  Noise noise = latch_fit_measure_noise(problem, pose);
  return parallax > square(MIN_PARALLAX * problem->here.pixel) &&
         parallax > noise_ratio * (1 + square(overfit_pairs / noise.inliers)) * noise.median_error;
}

/* A paired test on the truncated Cauchy losses of two models: by how many standard errors `a` is
 * better than `b`. Negative if `b` is better. */
static double paired_z_score(const Problem *problem, const Fit *a, const Fit *b) {
  double limit = square(a->threshold), sum = 0, sum_of_squares = 0;
  double cauchy_scale = fmax(latch_fit_measure_noise(problem, a).median_error,
                             square(MIN_PARALLAX * problem->here.pixel));
  b->estimator->compute_errors(&b->model, &problem->pairs, problem->weights);
  for (int i = 0; i < problem->pairs.count; i++) {
    double difference = log((cauchy_scale + fmin(problem->weights[i], limit)) /
                            (cauchy_scale + fmin(problem->errors[i], limit)));
    sum += difference;
    sum_of_squares += square(difference);
  }
  return sum / sqrt(sum_of_squares + 1);
}

/* If `plane` shows the scene to be planar, finds the second pose that it allows, and leaves the
 * better of the two in `pose`. False if they differ and the pairs cannot tell which is right. */
static bool resolve_planar_ambiguity(const Problem *problem, Fit plane, Fit *pose) {
  static const double same_direction = 0.985; /* the cosine of 10 degrees */
  /* Noise alone favours the wrong pose by 3 standard errors about once in 2,000 fits, which in
   * video is once a minute. */
  static const double decisive_z_score = 4;
  if (!explains_most_inliers(problem, &plane, pose))
    return true;
  latch_fit_refine(problem, &plane);

  Fit other = {pose->estimator, pose->threshold,
               latch_other_planar_pose(&pose->model, plane.model.matrix)};
  Fit reversed = other;
  reversed.model.translation = vector_scale(other.model.translation, -1);
  if (latch_fit_count_inliers(problem, &reversed) > latch_fit_count_inliers(problem, &other))
    other = reversed;
  latch_fit_refine(problem, &other);
  if (vector_dot(other.model.translation, pose->model.translation) > same_direction)
    return true;
  double z_score = paired_z_score(problem, pose, &other);
  if (z_score < 0)
    *pose = other;
  return fabs(z_score) > decisive_z_score;
}

/* Gives a full pose if it is well determined, and otherwise a pure rotation if one fits. */
static bool fit_pose(const Problem *problem, double threshold, Fit *fit) {
  Fit pose = {&latch_pose_estimator, threshold};
  bool has_pose = fit_model(problem, &pose);

  Problem short_search = *problem;
  if (has_pose && short_search.max_iterations > DEGENERACY_ITERATIONS)
    short_search.max_iterations = DEGENERACY_ITERATIONS;
  *fit = (Fit){&latch_rotation_estimator, TRANSFER_THRESHOLD_FACTOR * threshold};
  bool has_rotation =
      fit_model(&short_search, fit) && (!has_pose || explains_most_inliers(problem, fit, &pose));
  Fit plane = {&latch_homography_estimator, fit->threshold};
  if (has_pose && (!has_rotation || has_parallax(problem, &pose, fit)) &&
      (!latch_fit_ransac(&short_search, &plane) ||
       resolve_planar_ambiguity(problem, plane, &pose))) {
    *fit = pose;
    return true;
  }
  return has_rotation;
}

bool latch_fit_pose_near(const Problem *problem, Fit *fit) {
  static const double min_inlier_ratio = 0.8;
  if (latch_fit_from_guess(problem, fit) < min_inlier_ratio * problem->pairs.count)
    return false;
  Fit rotation = {
      &latch_rotation_estimator, TRANSFER_THRESHOLD_FACTOR * fit->threshold, {fit->model.matrix}};
  Fit plane = {&latch_homography_estimator, rotation.threshold, rotation.model};
  latch_fit_from_guess(problem, &rotation);
  if (explains_most_inliers(problem, &rotation, fit) && !has_parallax(problem, fit, &rotation))
    return false;
  latch_fit_from_guess(problem, &plane);
  return resolve_planar_ambiguity(problem, plane, fit);
}

Fit latch_fit_start(const Problem *problem, LatchModel model, double threshold) {
  static const Estimator *const estimators[] = {
      [LATCH_MODEL_SIMILARITY] = &latch_similarity_estimator,
      [LATCH_MODEL_HOMOGRAPHY] = &latch_homography_estimator,
      [LATCH_MODEL_POSE] = &latch_pose_estimator,
  };
  if (threshold == 0)
    threshold = model == LATCH_MODEL_POSE ? POSE_THRESHOLD : PLANAR_THRESHOLD;
  return (Fit){estimators[model], threshold * problem->here.pixel};
}

bool latch_fit(const Problem *problem, LatchModel model, double threshold, Fit *fit) {
  *fit = latch_fit_start(problem, model, threshold);
  return model == LATCH_MODEL_POSE ? fit_pose(problem, fit->threshold, fit)
                                   : fit_model(problem, fit);
}
