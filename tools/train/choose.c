/* Choosing triplets greedily from random candidates.
 *
 * A bit is worth its gap: how much more often it differs between unrelated windows than within a
 * pair. Correlated bits widen the spread of distances between unrelated windows, and so let wrong
 * matches in. Each step adds the candidate that gives the highest total gap over a power of that
 * spread. */
#include "train.h"

#include <math.h>

#ifdef __x86_64__
#define FOR_EACH_PROCESSOR __attribute__((target_clones("avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#endif

enum {
  LAST_POSITION = LATCH_WINDOW_SIDE - LATCH_PATCH_SIDE,
  NEARBY = 4
};

/* Where a candidate's patches lie. Each kind is as common as the others. */
typedef enum {
  ANYWHERE,
  NEAR_THE_CENTRE,
  LAST_TWO_TOGETHER,
  LAYOUT_COUNT,
} Layout;

/* Of the variance. 0.5 would weigh the spread in full; less leans towards reliable bits. */
static const double spread_power = 0.25;

typedef struct {
  LatchTriplet triplet;
  guint64 *bits;    /* in the first view of each pair */
  int flips;        /* pairs whose views give different bits */
  double mean, gap; /* the mean counts bits as -1 and 1 */
  double overlap;   /* with the bits chosen so far */
  gboolean is_chosen;
} Candidate;

/* Windows side by side, so that one triplet is tried on all of them at once. */
typedef struct {
  guint8 samples[WINDOW_SAMPLES][PAIR_BATCH];
} Batch;

static guint8 random_position(GRand *random, gboolean favours_centre) {
  int first = g_rand_int_range(random, 0, LAST_POSITION + 1);
  int second = g_rand_int_range(random, 0, LAST_POSITION + 1);
  return favours_centre ? (first + second + g_rand_boolean(random)) / 2 : first;
}

static guint8 position_near(GRand *random, int position) {
  position += g_rand_int_range(random, -NEARBY, NEARBY + 1);
  return CLAMP(position, 0, LAST_POSITION);
}

static LatchTriplet random_triplet(GRand *random, Layout layout) {
  LatchTriplet triplet;
  for (int i = 0; i < 3; i++) {
    triplet.patches[i].x = random_position(random, layout == NEAR_THE_CENTRE);
    triplet.patches[i].y = random_position(random, layout == NEAR_THE_CENTRE);
  }
  if (layout == LAST_TWO_TOGETHER) {
    triplet.patches[2].x = position_near(random, triplet.patches[1].x);
    triplet.patches[2].y = position_near(random, triplet.patches[1].y);
  }
  return triplet;
}

/* Each window's bit. A lead is the sum of (a - c)^2 - (a - b)^2, which takes one product. */
FOR_EACH_PROCESSOR static guint64 try_triplet(const Batch *batch, LatchTriplet triplet) {
  int leads[PAIR_BATCH] = {0};
  for (int i = 0; i < LATCH_PATCH_SIDE * LATCH_PATCH_SIDE; i++) {
    int offset = i / LATCH_PATCH_SIDE * LATCH_WINDOW_SIDE + i % LATCH_PATCH_SIDE;
    const guint8 *a = batch->samples[patch_index(triplet, 0) + offset];
    const guint8 *b = batch->samples[patch_index(triplet, 1) + offset];
    const guint8 *c = batch->samples[patch_index(triplet, 2) + offset];
    for (int k = 0; k < PAIR_BATCH; k++)
      leads[k] += (gint16)(b[k] - c[k]) * (gint16)(2 * a[k] - b[k] - c[k]);
  }
  guint64 bits = 0;
  for (int k = 0; k < PAIR_BATCH; k++)
    bits |= (guint64)(leads[k] > 0) << k;
  return bits;
}

/* The mean product of two rows of bits, counted as -1 and 1. */
FOR_EACH_PROCESSOR static double agreement(const guint64 *a, const guint64 *b, int words) {
  int differing = 0;
  for (int i = 0; i < words; i++)
    differing += __builtin_popcountll(a[i] ^ b[i]);
  return 1 - 2.0 * differing / (words * PAIR_BATCH);
}

static void try_all(Candidate *candidates, int count, const WindowPair *pairs, int words) {
  g_autofree Batch *views = g_new(Batch, 2);
  for (int word = 0; word < words; word++, pairs += PAIR_BATCH) {
    for (int view = 0; view < 2; view++)
      for (int k = 0; k < PAIR_BATCH; k++)
        for (int i = 0; i < WINDOW_SAMPLES; i++)
          views[view].samples[i][k] = pairs[k].views[view][i];
    for (Candidate *candidate = candidates; candidate < candidates + count; candidate++) {
      guint64 bits = candidate->bits[word] = try_triplet(&views[0], candidate->triplet);
      candidate->flips += __builtin_popcountll(bits ^ try_triplet(&views[1], candidate->triplet));
    }
  }
  g_autofree guint64 *zeros = g_new0(guint64, words);
  for (Candidate *candidate = candidates; candidate < candidates + count; candidate++) {
    candidate->mean = -agreement(candidate->bits, zeros, words);
    candidate->gap = (1 - candidate->mean * candidate->mean) / 2 -
                     (double)candidate->flips / (words * PAIR_BATCH);
  }
}

/* What it adds to four times the variance of the distance between unrelated windows. */
static double added_variance(const Candidate *candidate) {
  double squared_mean = candidate->mean * candidate->mean;
  return 1 - squared_mean * squared_mean + 2 * candidate->overlap;
}

double choose_triplets(const WindowPair *pairs, int pair_count, int candidate_count, GRand *random,
                       LatchTriplet *triplets) {
  int words = pair_count / PAIR_BATCH;
  g_autofree Candidate *candidates = g_new0(Candidate, candidate_count);
  g_autofree guint64 *bits = g_new(guint64, (gsize)candidate_count * words);
  for (int i = 0; i < candidate_count; i++)
    candidates[i] = (Candidate){random_triplet(random, i % LAYOUT_COUNT), bits + (gsize)i * words};
  try_all(candidates, candidate_count, pairs, words);

  double gap = 0, flips = 0;
  double variance = 1; /* not 0, by which a constant bit would then divide */
  for (int bit = 0; bit < LATCH_TRIPLET_COUNT; bit++) {
    Candidate *best = candidates;
    double best_score = -INFINITY;
    for (Candidate *each = candidates; each < candidates + candidate_count; each++) {
      double score = (gap + each->gap) / pow(variance + added_variance(each), spread_power);
      if (!each->is_chosen && score > best_score) {
        best = each;
        best_score = score;
      }
    }
    best->is_chosen = TRUE;
    triplets[bit] = best->triplet;
    gap += best->gap;
    variance += added_variance(best);
    flips += best->flips;
    for (Candidate *each = candidates; each < candidates + candidate_count; each++) {
      double together = agreement(each->bits, best->bits, words), apart = each->mean * best->mean;
      each->overlap += together * together - apart * apart;
    }
  }
  return flips / pair_count / LATCH_TRIPLET_COUNT;
}
