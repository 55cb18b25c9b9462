/* CUDA's side of the cooperative primitives that ops/track and ops/epipolar are written in, so that
 * one source serves every back end. A team is the threads that share one item's work: here, a warp.
 * A crew is the threads that share a whole list: here, a block. On the CPU each is one thread. */
#pragma once

#include "kernel.cuh"

#include <string.h>

constexpr int TEAM = WARP;
constexpr int CREW = 1024;

#define LATCH_KEEP_LOOP _Pragma("unroll 1")
#define LATCH_TEAMWORK LATCH_DEVICE
#define FOR_SHARE(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)
#define FOR_SQUARE_SHARE(k, column, row, side)                                                   \
  _Pragma("unroll") for (int k = 0, column = lane_index() % (side), row = lane_index() / (side); \
                         k < (side) * (side) / TEAM; k++, row += TEAM / (side))

typedef int Narrow; /* a register is this wide, and cutting it down would cost an instruction */

template <class Item> LATCH_DEVICE Item team_item(const Item (&share)[1], int number) {
  uint32_t words[sizeof(Item) / sizeof(uint32_t)];
  Item item;
  memcpy(words, share, sizeof item);
  for (uint32_t &word : words)
    word = __shfl_sync(ALL_LANES, word, number);
  memcpy(&item, words, sizeof item);
  return item;
}

LATCH_DEVICE int team_member() {
  return lane_index();
}

LATCH_DEVICE void team_wait() {
  __syncwarp();
}

LATCH_DEVICE int team_sum(int value) {
  return warp_sum(value);
}

LATCH_DEVICE uint32_t team_min(uint32_t value) {
  return warp_min(value);
}

LATCH_DEVICE uint32_t team_max(uint32_t value) {
  return warp_max(value);
}

struct Crew {}; /* block_sum_before() has its own shared memory */

LATCH_DEVICE int crew_member() {
  return threadIdx.x;
}

LATCH_DEVICE int crew_sum_before(Crew, int value, int *total) {
  return block_sum_before(value, *total);
}

LATCH_DEVICE int32_t atomic_swap(int32_t *target, int32_t value) {
  return atomicExch(target, value);
}

LATCH_DEVICE void shared_add(int32_t *target, int32_t value) {
  atomicAdd(target, value);
}

LATCH_DEVICE void atomic_max(uint32_t *target, uint32_t value) {
  atomicMax(target, value);
}
