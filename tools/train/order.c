/* On a GPU, 32 consecutive triplets read shared memory together, and different patches in one of
 * its 32 banks take turns. Swapping triplets between those groups about halves the turns. */
#include "train.h"

enum {
  GROUP = 32,
  BANKS = 32,
  ATTEMPTS = 400000
};

/* With the other members of the group that holds `index`. */
static int count_conflicts(const LatchTriplet *triplets, int index) {
  const LatchTriplet *group = triplets + (index - index % GROUP);
  int conflicts = 0;
  for (int patch = 0; patch < 3; patch++)
    for (int i = 0; i < GROUP; i++) {
      int apart = patch_index(group[i], patch) - patch_index(triplets[index], patch);
      conflicts += apart != 0 && apart % BANKS == 0;
    }
  return conflicts;
}

static void swap(LatchTriplet *a, LatchTriplet *b) {
  LatchTriplet kept = *a;
  *a = *b;
  *b = kept;
}

void order_for_speed(LatchTriplet *triplets, GRand *random) {
  for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
    int a = g_rand_int_range(random, 0, LATCH_TRIPLET_COUNT);
    int b = g_rand_int_range(random, 0, LATCH_TRIPLET_COUNT);
    int before = count_conflicts(triplets, a) + count_conflicts(triplets, b);
    swap(&triplets[a], &triplets[b]);
    if (count_conflicts(triplets, a) + count_conflicts(triplets, b) > before)
      swap(&triplets[a], &triplets[b]);
  }
}
