/* Sequential RANSAC: one motion is fitted, then another to the pairs that it leaves, and so on.
 * The first is sought among the tracks that were the background before. The winner is the motion
 * whose inliers spread widest, with a bonus for having been the background; the number of inliers
 * plays no part, since an object may have far more texture than what lies behind it.
 *
 * Two motions that differ by less than the threshold would be fitted as one, halfway between
 * them. So the search uses a narrow threshold, which then moves to suit the inliers' noise. */
#include "background.h"

#include "core/common/fail.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_MOTIONS = 3,
  PAIRS_PER_CELL = 4,  /* the most that RANSAC sees, for a similarity or a homography */
  MIN_REMEMBERED = 24, /* fewer background tracks than this are not searched by themselves */
  SEARCH_ITERATIONS = 256,
  BRIEF_ITERATIONS = 32,
  RESPITE = 3,
  MAX_THRESHOLD_ROUNDS = 8,
};

/* As shares of the widest threshold. */
static const double SEARCH_THRESHOLD = 1.0 / 8, MIN_THRESHOLD = 1.0 / 16;
/* A motion that was the background wins against one that was not, up to this ratio of spreads. */
static const double MEMORY_BONUS = 3;
/* A motion with less of the picture counts for less, or logos in the corners would win. */
static const double AMPLE_AREA = 1.0 / 3;

typedef struct {
  const Workspace *workspace;
  double threshold; /* the caller's */
  History history;
  /* For each pair: whether the step in hand may use it, and whether a motion has claimed it. */
  bool *is_pooled, *is_claimed;
  Problem pool; /* a copy of the pooled pairs */
} Search;

typedef struct {
  Fit fit;
  double widest_threshold;
  double area;   /* its inliers' share of the cells that have pairs */
  double belief; /* their mean */
  double score;
  bool is_remembered; /* it was found among the tracks that were the background */
} Motion;

static int pair_count(const Search *search) {
  return search->workspace->problem.pairs.count;
}

static void gather_pool(Search *search, int pairs_per_cell) {
  const Pairs *all = &search->workspace->problem.pairs;
  Pairs *pool = &search->pool.pairs;
  int taken[GRID_CELLS] = {0};
  int count = 0;
  /* Each pair is written, and kept by counting it: a branch here would often be mispredicted. */
  for (int i = 0; i < all->count; i++) {
    pool->there_x[count] = all->there_x[i];
    pool->there_y[count] = all->there_y[i];
    pool->here_x[count] = all->here_x[i];
    pool->here_y[count] = all->here_y[i];
    int *in_cell = &taken[search->workspace->cells[i]];
    *in_cell += search->is_pooled[i];
    count += search->is_pooled[i] & (*in_cell <= pairs_per_cell);
  }
  pool->count = count;
}

/* Pools the pairs that are believed in at least this much, and returns their number. */
static int pool_believed(Search *search, float least) {
  int count = 0;
  for (int i = 0; i < pair_count(search); i++)
    count += search->is_pooled[i] = search->history.beliefs[i] >= least;
  return count;
}

/* Refines the motion on the pool, and sets its threshold to a multiple of its inliers' median
 * error, until that settles. A threshold that cuts into the noise grows in each round. One that
 * has reached the gap around the motion's own pairs stays. */
static void refine_motion(const Search *search, Motion *motion) {
  static const double cutoff = 1.5, settled = 0.1, few_inliers = 12;
  Fit *fit = &motion->fit;
  if (search->threshold) {
    latch_fit_refine_within(&search->pool, fit, cutoff);
    return;
  }
  /* Over 4 standard deviations of Gaussian noise, because that of tracks has longer tails. */
  double medians = fit->estimator->constraints == 2 ? 4 : 7;
  for (int round = 0; round < MAX_THRESHOLD_ROUNDS; round++) {
    latch_fit_refine_within(&search->pool, fit, cutoff);
    Noise noise = latch_fit_measure_noise(&search->pool, fit);
    double before = fit->threshold, wanted = medians * sqrt(noise.median_error);
    /* A model overfits a few inliers, whose errors then understate the noise. */
    double least = fmax(MIN_THRESHOLD, few_inliers / (noise.inliers + 1));
    fit->threshold = fmin(fmax(wanted, least * motion->widest_threshold), motion->widest_threshold);
    if (fabs(fit->threshold - before) < settled * before)
      break;
  }
}

/* Few inliers get a wide threshold, within which short steps can agree by chance. That must not
 * rule out a motion whose pairs agree closely, so the search's narrow threshold is tried too. */
static bool is_valid(const Search *search, const Problem *problem, const Motion *motion) {
  if (latch_fit_is_valid(problem, &motion->fit))
    return true;
  Fit narrow = motion->fit;
  narrow.threshold = SEARCH_THRESHOLD * motion->widest_threshold;
  return !search->threshold && narrow.threshold < motion->fit.threshold &&
         latch_fit_is_valid(problem, &narrow);
}

/* Fits one motion to the pooled pairs. */
static bool find_motion(Search *search, Motion *motion) {
  LatchModel model = search->workspace->model;
  if (model == LATCH_MODEL_POSE) {
    /* Telling travel from a pure rotation takes all the pairs, and the whole threshold. */
    gather_pool(search, pair_count(search));
    if (!latch_fit(&search->pool, model, search->threshold, &motion->fit))
      return false;
    motion->widest_threshold = motion->fit.threshold;
  } else {
    gather_pool(search, PAIRS_PER_CELL);
    motion->fit = latch_fit_start(&search->pool, model, search->threshold);
    motion->widest_threshold = motion->fit.threshold;
    motion->fit.threshold *= search->threshold ? 1 : SEARCH_THRESHOLD;
    Problem brief = search->pool;
    if (brief.max_iterations > SEARCH_ITERATIONS)
      brief.max_iterations = SEARCH_ITERATIONS;
    if (!latch_fit_ransac(&brief, &motion->fit))
      return false;
  }
  refine_motion(search, motion);
  return is_valid(search, &search->pool, motion);
}

/* A travelling camera's pose is seldom far from its last one, which then saves the search. */
static bool follow_travel(Search *search, Motion *motion) {
  if (!search->history.last_travel)
    return false;
  gather_pool(search, PAIRS_PER_CELL);
  motion->fit = latch_fit_start(&search->pool, LATCH_MODEL_POSE, search->threshold);
  motion->fit.model = *search->history.last_travel;
  motion->widest_threshold = motion->fit.threshold;
  if (!latch_fit_pose_near(&search->pool, &motion->fit))
    return false;
  refine_motion(search, motion);
  return true;
}

/* The variance of the positions of the marked cells, which is 1 for the whole grid and more for
 * its rim. */
static double spread_of(const bool is_marked[GRID_CELLS]) {
  static const double whole_grid = (GRID_CELLS - 1) / 6.0;
  double count = 0, x = 0, y = 0, squares = 0;
  for (int row = 0; row < GRID_SIDE; row++)
    for (int column = 0; column < GRID_SIDE; column++)
      if (is_marked[row * GRID_SIDE + column]) {
        count++;
        x += column;
        y += row;
        squares += column * column + row * row;
      }
  if (!count)
    return 0;
  double variance = squares / count - square(x / count) - square(y / count);
  return variance / whole_grid;
}

/* Scores the pooled pairs as the background. A stray pair or two do not win a cell. */
static void score_pool(const Search *search, Motion *motion) {
  static const int cell_share = 4; /* a quarter of its pairs */
  int pairs[GRID_CELLS] = {0}, pooled[GRID_CELLS] = {0};
  double count = 0, belief = 0;
  for (int i = 0; i < pair_count(search); i++) {
    pairs[search->workspace->cells[i]]++;
    if (search->is_pooled[i]) {
      pooled[search->workspace->cells[i]]++;
      belief += search->history.beliefs[i];
      count++;
    }
  }
  bool is_marked[GRID_CELLS];
  int marked = 0, occupied = 0;
  for (int cell = 0; cell < GRID_CELLS; cell++) {
    is_marked[cell] = pooled[cell] && cell_share * pooled[cell] >= pairs[cell];
    marked += is_marked[cell];
    occupied += pairs[cell] > 0;
  }
  motion->area = (double)marked / occupied;
  motion->belief = count ? belief / count : 0;
  motion->score =
      spread_of(is_marked) * fmin(motion->area / AMPLE_AREA, 1) * pow(MEMORY_BONUS, motion->belief);
}

/* Gives the motion those of its inliers that no earlier one has claimed, and scores them. */
static void claim_inliers(Search *search, Motion *motion) {
  const Problem *all = &search->workspace->problem;
  latch_fit_count_inliers(all, &motion->fit);
  for (int i = 0; i < all->pairs.count; i++) {
    search->is_pooled[i] = !search->is_claimed[i] && all->errors[i] < square(motion->fit.threshold);
    search->is_claimed[i] |= search->is_pooled[i];
  }
  score_pool(search, motion);
}

/* Pools the unclaimed pairs. False if a motion among them could hardly beat the best one, which
 * saves a second search in most frames. */
static bool pool_rivals(Search *search, const Motion *best) {
  static const double margin = 1.5; /* some of the pairs can spread wider than all of them */
  for (int i = 0; i < pair_count(search); i++)
    search->is_pooled[i] = !search->is_claimed[i];
  Motion rest;
  score_pool(search, &rest);
  return margin * rest.score > best->score;
}

/* Among blurred, sparse tracks the narrow search may settle on one small patch that happens to
 * agree closely. The plain fit then gets its turn. */
static void try_plain_fit(Search *search, Motion *best) {
  const Problem *all = &search->workspace->problem;
  Motion plain = {0};
  if (!latch_fit(all, search->workspace->model, search->threshold, &plain.fit))
    return;
  plain.widest_threshold = plain.fit.threshold;
  memset(search->is_claimed, 0, all->pairs.count * sizeof *search->is_claimed);
  claim_inliers(search, &plain);
  if (plain.score > best->score)
    *best = plain;
}

/* The search for rivals takes most of a frame's time. It can wait a few frames, unless the
 * background has lost ground, as when a parked object drives off. */
static bool is_unchallenged(Contest *contest, const Motion *best) {
  static const double ground_kept = 0.9;
  return best->is_remembered && best->area >= ground_kept * contest->area && contest->respite-- > 0;
}

/* Shortens the search to suit a motion that has most of the pooled pairs. Where noise, parallax or
 * wrong matches leave no such motion, RANSAC would otherwise run to its limit. */
static void expect_majority(Search *search) {
  /* A homography's sample of four is seldom clean, and unlike a pose's it is quick to solve. */
  bool is_homography = search->workspace->model == LATCH_MODEL_HOMOGRAPHY;
  int most = is_homography ? SEARCH_ITERATIONS : BRIEF_ITERATIONS;
  if (search->pool.max_iterations > most)
    search->pool.max_iterations = most;
}

/* Seeks the motion of the pooled pairs, which were the background. */
static bool find_remembered(Search *search, Motion *motion) {
  if (search->workspace->model == LATCH_MODEL_POSE)
    return follow_travel(search, motion) || find_motion(search, motion);
  Problem whole = search->pool;
  expect_majority(search);
  bool is_found = find_motion(search, motion);
  search->pool = whole;
  return is_found;
}

static bool choose_motion(Search *search, Motion *best) {
  bool has_memory = pool_believed(search, nextafterf(NEUTRAL_BELIEF, 1)) >= MIN_REMEMBERED;
  best->is_remembered = has_memory && find_remembered(search, best);
  if (!best->is_remembered) {
    pool_believed(search, 0);
    if (!find_motion(search, best))
      return false;
  }
  claim_inliers(search, best);
  if (is_unchallenged(search->history.contest, best))
    return true;
  /* A rival that can win has most of the pairs that are left. */
  expect_majority(search);
  Motion rival = {0};
  for (int i = 1; i < MAX_MOTIONS && pool_rivals(search, best) && find_motion(search, &rival);
       i++) {
    claim_inliers(search, &rival);
    if (rival.score > best->score)
      *best = rival;
  }
  if (best->area < AMPLE_AREA)
    try_plain_fit(search, best);
  *search->history.contest = (Contest){best->area, best->is_remembered ? RESPITE : 0};
  return true;
}

static bool fit_background(Search *search, Fit *fit) {
  Motion best = {0};
  if (!choose_motion(search, &best))
    return false;
  /* If what was taken for an object has won, the memory was wrong. */
  if (!best.is_remembered && best.belief < NEUTRAL_BELIEF)
    for (int i = 0; i < pair_count(search); i++)
      search->history.beliefs[i] = NEUTRAL_BELIEF;
  /* Known objects stay out, even while they move almost as the background does. */
  pool_believed(search, NEUTRAL_BELIEF);
  gather_pool(search, pair_count(search));
  refine_motion(search, &best);
  *fit = best.fit;
  return is_valid(search, &search->workspace->problem, &best);
}

LatchStatus latch_background_fit(const Workspace *workspace, double threshold, History history,
                                 Fit *fit, bool *found) {
  const Problem *all = &workspace->problem;
  size_t room = all->pairs.count + LANES;
  float *memory = calloc(room, 4 * sizeof(float) + 2 * sizeof(bool));
  if (!memory)
    return LATCH_FAIL_HOST_MEMORY();
  bool *flags = (bool *)(memory + 4 * room);
  Search search = {workspace, threshold, history, flags, flags + room, *all};
  search.pool.pairs = (Pairs){0, memory, memory + room, memory + 2 * room, memory + 3 * room};

  /* The plain fit searches longer and wider, and so may succeed with a few poor matches. */
  *found = fit_background(&search, fit) || latch_fit(all, workspace->model, threshold, fit);
  free(memory);
  return LATCH_OK;
}
