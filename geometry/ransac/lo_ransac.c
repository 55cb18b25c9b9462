/* RANSAC (Fischler and Bolles, "Random sample consensus", 1981) with local optimisation
 * (LO-RANSAC: Chum, Matas and Kittler, "Locally optimized RANSAC", 2003), and the final
 * refinement.
 *
 * Each iteration solves a minimal sample for hypotheses. A bail-out test on the first few pairs
 * discards most of them. The rest are scored on all pairs as in MSAC, but with Tukey's biweight
 * for the loss. Promising ones are optimised by iteratively reweighted least squares (IRLS)
 * under a shrinking threshold. The search ends once an all-inlier sample has almost surely been
 * drawn. */
#include "core/common/fail.h"
#include "fit.h"

enum {
  MAX_SEARCH_PAIRS = 4096, /* RANSAC sees only this many best pairs; refinement sees all */
  BAIL_OUT_PAIRS = 128,
  WARM_UP_ITERATIONS = 12,
  LO_INITIAL_BUDGET = 6,
  ITERATIONS_PER_LO = 32,
  LO_INLIERS = 256, /* local optimisation uses a subset with about this many inliers */
  MAX_LO_ROUNDS = 8,
  NARROW_CUTOFF = 4, /* where local optimisation starts, in inlier thresholds */
  WIDE_CUTOFF = 32,
  MAX_REFINEMENT_STEPS = 12,
  STEPS_PER_MEDIAN = 3,
  MEDIAN_BINS = 1024,
};

/* The accepted chance of stopping before any all-inlier sample has been drawn. */
static const double FAILURE_PROBABILITY = 1e-3;

typedef struct {
  double support; /* the sum over inliers of 1 minus Tukey's biweight loss; more is better */
  int inliers;
} Score;

static Score score_errors(const float *errors, int count, double threshold) {
  Lanes scale = lanes_of(1 / square(threshold)), support = {0};
  LaneMask inliers = {0};
  for (int i = 0; i < count; i += LANES) {
    Lanes margin = 1 - lanes_at(errors, i) * scale;
    LaneMask inside = (margin > 0) & lanes_before(i, count);
    support += lanes_select(inside, margin * margin * margin, lanes_of(0));
    inliers -= inside;
  }
  return (Score){lanes_sum(support), inliers[0] + inliers[1] + inliers[2] + inliers[3]};
}

static Score score(const Problem *problem, const Fit *fit) {
  fit->estimator->compute_errors(&fit->model, &problem->pairs, problem->errors);
  return score_errors(problem->errors, problem->pairs.count, fit->threshold);
}

int latch_fit_count_inliers(const Problem *problem, const Fit *fit) {
  return score(problem, fit).inliers;
}

/* One IRLS step from the squared errors in problem->errors. A pair's weight is Tukey's, which is
 * 0 from an error of `cutoff`, times Cauchy's, which is a half at a squared error of
 * `cauchy_scale`. */
static bool irls_step(const Problem *problem, Fit *fit, double cutoff, double cauchy_scale) {
  Lanes inverse_cutoff = lanes_of(1 / square(cutoff)),
        inverse_cauchy_scale = lanes_of(1 / cauchy_scale);
  for (int i = 0; i < problem->pairs.count; i += LANES) {
    Lanes error = lanes_at(problem->errors, i), margin = 1 - error * inverse_cutoff;
    *(StoredLanes *)&problem->weights[i] =
        lanes_select((margin > 0) & lanes_before(i, problem->pairs.count),
                     margin * margin / (1 + error * inverse_cauchy_scale), lanes_of(0));
  }
  return fit->estimator->refine_step(&fit->model, &problem->pairs, problem->weights);
}

/* IRLS steps whose cutoff halves from `widest` inlier thresholds down to one. If there are many
 * inliers, only the leading pairs are used, to save time. */
static void irls_with_shrinking_cutoff(const Problem *problem, Fit *fit, int inliers, int widest) {
  Problem part = *problem;
  if (inliers > LO_INLIERS)
    part.pairs.count = part.pairs.count * LO_INLIERS / inliers;
  for (int cutoff = widest; cutoff >= 1; cutoff /= 2) {
    fit->estimator->compute_errors(&fit->model, &part.pairs, part.errors);
    irls_step(&part, fit, cutoff * fit->threshold, square(fit->threshold * fmax(cutoff / 4.0, 1)));
  }
}

/* Local optimisation. A model from a minimal sample is accurate only near the sample's points,
 * so each round refits it with a wider cutoff to take in more inliers. If it stops improving
 * while most pairs are outliers, one round with a far wider cutoff is tried. Returns the new
 * score. */
static Score optimise_locally(const Problem *problem, Fit *fit, Score best) {
  static const double min_growth = 1.02;
  int cutoff = NARROW_CUTOFF;
  for (int round = 0; round < MAX_LO_ROUNDS; round++) {
    Fit trial = *fit;
    irls_with_shrinking_cutoff(problem, &trial, best.inliers, cutoff);
    Score result = score(problem, &trial);
    bool grew = result.support > min_growth * best.support;
    if (result.support > best.support) {
      best = result;
      *fit = trial;
    }
    bool has_majority = 2 * best.inliers > problem->pairs.count;
    if (grew ? has_majority && !fit->estimator->has_flat_minimum
             : has_majority || cutoff == WIDE_CUTOFF)
      break;
    cutoff = grew ? NARROW_CUTOFF : WIDE_CUTOFF;
  }
  return best;
}

int latch_fit_from_guess(const Problem *problem, Fit *fit) {
  irls_with_shrinking_cutoff(problem, fit, 0, WIDE_CUTOFF);
  return score(problem, fit).inliers;
}

typedef struct {
  Problem problem;
  int iteration, optimisations;
  double best_sample_support; /* before optimisation */
  Score best_score;
  Fit best;
} Ransac;

/* RANSAC's usual stopping rule, from the inlier ratio of the best model so far. */
static double iterations_needed(const Ransac *ransac) {
  const Estimator *estimator = ransac->best.estimator;
  double inlier_ratio = (double)ransac->best_score.inliers / ransac->problem.pairs.count;
  double samples = log(FAILURE_PROBABILITY) / log1p(-pow(inlier_ratio, estimator->sample_size));
  return fmax(latch_sampler_iterations_for(samples), estimator->min_iterations);
}

/* The bail-out test. Scores a hypothesis on the first BAIL_OUT_PAIRS pairs, and rejects it if
 * its support there is well below what the best sample so far would be expected to have. Where
 * that expectation is too small to be reliable, only the estimator's minimum inlier ratio
 * applies. */
static bool passes_bail_out_test(const Ransac *ransac, const Fit *trial) {
  static const double leniency = 0.7, min_testable_support = 8;
  Problem first = ransac->problem;
  if (first.pairs.count < 2 * BAIL_OUT_PAIRS)
    return true;
  double needed = leniency * ransac->best_sample_support * BAIL_OUT_PAIRS / first.pairs.count;
  first.pairs.count = BAIL_OUT_PAIRS;
  Score partial = score(&first, trial);
  return partial.inliers >= trial->estimator->min_inlier_ratio * BAIL_OUT_PAIRS &&
         (partial.support >= needed || needed < min_testable_support);
}

/* Whether to run local optimisation, whose budget grows with the iterations. A sample that beats
 * all earlier ones qualifies. So does one that comes close, if the best model has few inliers or
 * may be a local optimum. */
static bool should_optimise(const Ransac *ransac, Score result) {
  static const double close = 0.7;
  int extra_budget = ransac->iteration / ITERATIONS_PER_LO;
  if (result.support > ransac->best_sample_support)
    return ransac->optimisations < 4 * LO_INITIAL_BUDGET + extra_budget;
  const Estimator *estimator = ransac->best.estimator;
  bool may_improve =
      estimator->has_flat_minimum || 4 * ransac->best_score.inliers < ransac->problem.pairs.count;
  return may_improve && result.support > close * ransac->best_sample_support &&
         result.inliers > estimator->sample_size &&
         ransac->optimisations < LO_INITIAL_BUDGET + extra_budget;
}

/* Tests, scores and perhaps optimises a hypothesis. True if it becomes the best so far. */
static bool try_hypothesis(Ransac *ransac, Model model) {
  Fit trial = {ransac->best.estimator, ransac->best.threshold, model};
  if (!passes_bail_out_test(ransac, &trial))
    return false;
  Score result = score(&ransac->problem, &trial);
  /* Weak hypotheses are skipped at first, to save optimising them: an easy problem soon gives a
   * strong one, and a hard problem has many iterations left. */
  if (ransac->iteration < WARM_UP_ITERATIONS && 2 * result.inliers < ransac->problem.pairs.count &&
      ransac->problem.pairs.count >= 2 * BAIL_OUT_PAIRS)
    return false;
  bool is_promising = should_optimise(ransac, result);
  ransac->best_sample_support = fmax(ransac->best_sample_support, result.support);
  if (is_promising) {
    ransac->optimisations++;
    result = optimise_locally(&ransac->problem, &trial, result);
  }
  if (result.support <= ransac->best_score.support)
    return false;
  ransac->best_score = result;
  ransac->best = trial;
  return true;
}

bool latch_fit_ransac(const Problem *problem, Fit *fit) {
  const Estimator *estimator = fit->estimator;
  if (problem->pairs.count <= estimator->sample_size)
    return false;
  Ransac ransac = {.problem = *problem, .best = *fit};
  if (problem->pairs.count > MAX_SEARCH_PAIRS)
    ransac.problem.pairs.count = MAX_SEARCH_PAIRS;

  Sampler sampler = {&ransac.problem, problem->seed};
  for (double limit = problem->max_iterations; ransac.iteration < limit; ransac.iteration++) {
    Pair sample[MAX_SAMPLE_SIZE];
    Model models[MAX_SOLUTIONS];
    latch_sampler_draw(&sampler, ransac.iteration, estimator->sample_size, sample);
    int count = estimator->solve(sample, models);
    for (int i = 0; i < count; i++)
      if (try_hypothesis(&ransac, models[i]))
        limit = fmin(iterations_needed(&ransac), problem->max_iterations);
  }
  *fit = ransac.best;
  return ransac.best_score.support > 0;
}

/* Takes the median from a histogram with logarithmic bins, 16 to an octave. The bin comes from
 * the float's exponent and leading mantissa bits, which approximate its logarithm. */
Noise latch_fit_measure_noise(const Problem *problem, const Fit *fit) {
  enum {
    DROPPED_BITS = 19
  };
  typedef union {
    float value;
    int32_t bits;
  } Float;
  Float limit = {(float)square(fit->threshold)};
  int inliers = latch_fit_count_inliers(problem, fit);
  int counts[MEDIAN_BINS] = {0}, left = (inliers + 1) / 2;
  for (int i = 0; i < problem->pairs.count; i++) {
    Float error = {problem->errors[i]};
    if (error.value < limit.value) {
      int bin = (limit.bits - error.bits) >> DROPPED_BITS;
      counts[bin < MEDIAN_BINS ? bin : MEDIAN_BINS - 1]++;
    }
  }
  int bin = 0;
  while (bin < MEDIAN_BINS - 1 && (left -= counts[bin]) > 0)
    bin++;
  int32_t bits = limit.bits - (bin << DROPPED_BITS);
  return (Noise){inliers, (Float){.bits = bits > 0 ? bits : 0}.value};
}

/* Roughly how far a change of model moves the picture, as a test of convergence. */
static double model_distance(const Model *a, const Model *b) {
  /* Tilting the direction of travel moves the picture far less than turning the camera does. */
  static const double tilt_weight = 0.01;
  return matrix_norm(matrix_add(a->matrix, -1, b->matrix)) +
         tilt_weight * vector_length(vector_add(a->translation, -1, b->translation));
}

/* The scale of the Cauchy weights: the squared error at which a weight is halved. It follows the
 * inliers' median error. A model overfits a few inliers, whose errors then understate the noise,
 * so a term from the threshold is added, which fades as their number grows. */
static double estimate_cauchy_scale(const Problem *problem, const Fit *fit) {
  static const double scale_per_median = 6; /* loses little efficiency on Gaussian noise */
  Noise noise = latch_fit_measure_noise(problem, fit);
  return scale_per_median * noise.median_error +
         square(fit->threshold * 3 * fit->estimator->sample_size / (noise.inliers + 1));
}

void latch_fit_refine_within(const Problem *problem, Fit *fit, double cutoff) {
  static const double converged = 0.05; /* pixels */
  double cauchy_scale = 0;
  for (int i = 0; i < MAX_REFINEMENT_STEPS; i++) {
    if (i % STEPS_PER_MEDIAN == 0)
      cauchy_scale = estimate_cauchy_scale(problem, fit);
    else
      fit->estimator->compute_errors(&fit->model, &problem->pairs, problem->errors);
    Model before = fit->model;
    if (!irls_step(problem, fit, cutoff * fit->threshold, cauchy_scale) ||
        model_distance(&before, &fit->model) < converged * problem->here.pixel)
      break;
  }
}

void latch_fit_refine(const Problem *problem, Fit *fit) {
  /* A cutoff at the threshold itself would keep RANSAC's inlier set, and so bias the result
   * towards the model that RANSAC happened to end on. */
  static const double cutoff = 3;
  latch_fit_refine_within(problem, fit, cutoff);
}
