/* Lets the CPU compile ops/track and ops/epipolar, which are written for a GPU's warp (a team) or
 * block (a crew). Here either is a single thread that does all the work, so reductions return their
 * argument and barriers do nothing. CUDA's team.cuh and OpenCL's team.h have the same names. */
#pragma once

#include "core/common/portable.h"

enum {
  TEAM = 1,
  CREW = 1,
};

/* Before a loop that unrolling would keep from being vectorised, or make too large. */
#define LATCH_KEEP_LOOP _Pragma("GCC unroll 1")
#define LATCH_TEAMWORK LATCH_INLINE
// NOLINTNEXTLINE(bugprone-macro-parentheses): k is a name being declared
#define FOR_SHARE(k, count) for (int k = 0; (k) < (count); (k)++)
/* The same for a square whose rows are contiguous in memory, so that each row is one vector. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names being declared
#define FOR_SQUARE_SHARE(k, column, row, side) \
  for (int row = 0; row < (side); row++)       \
  LATCH_KEEP_LOOP for (int column = 0, k = row * (side); column < (side); column++, k++)
// NOLINTEND(bugprone-macro-parentheses)

/* A number of a share that fits 16 bits. So a vector holds twice as many. */
typedef int16_t Narrow;

/* Item `number` of a list that is divided among the team, for every member. */
#define team_item(share, number) ((share)[number])

LATCH_INLINE int team_member(void) {
  return 0;
}

LATCH_INLINE void team_wait(void) {
}

LATCH_INLINE int team_sum(int value) {
  return value;
}

LATCH_INLINE uint32_t team_min(uint32_t value) {
  return value;
}

LATCH_INLINE uint32_t team_max(uint32_t value) {
  return value;
}

/* The memory that a crew shares. Only OpenCL needs it passed along. */
typedef void *Crew;

LATCH_INLINE int crew_member(void) {
  return 0;
}

LATCH_INLINE int crew_sum_before(Crew crew, int value, int *total) {
  *total = value;
  return 0;
}

/* Atomics, for memory that several threads change at once. */
LATCH_INLINE int32_t atomic_swap(int32_t *target, int32_t value) {
  return __atomic_exchange_n(target, value, __ATOMIC_RELAXED);
}

LATCH_INLINE void shared_add(int32_t *target, int32_t value) {
  __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
}

LATCH_INLINE void atomic_max(uint32_t *target, uint32_t value) {
  uint32_t old = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (old < value && !__atomic_compare_exchange_n(target, &old, value, true, __ATOMIC_RELAXED,
                                                     __ATOMIC_RELAXED)) {
  }
}
