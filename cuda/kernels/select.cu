/* From corners to keypoints. Atomics only count; places come from prefix sums, so the order is the
 * same on every run. Both kernels are short, and bound by the latency of their reads.
 *
 * latch_rate_corners: a block for each tile, and a thread for each of its corners.
 *
 * latch_select_keypoints: a block for each level. With a thread for each rating it finds the
 * cut-off in the level's histogram. Then each thread takes a run of the level's corners, counts
 * those that it keeps, learns its place, and writes them. */
#include "describe_shapes.h"
#include "detect_math.h"
#include "kernel.cuh"

namespace {

constexpr int GROUP = 8; /* ratings in one load */

struct __align__(16) RatingGroup {
  uint16_t at[GROUP];
};

LATCH_DEVICE Cutoff find_cutoff(int tied, int rating, int quota) {
  __shared__ Cutoff cutoff;
  int total, above = block_sum_before(tied, total);
  if (above < quota && quota <= above + tied)
    cutoff = {rating, tied, quota - above};
  __syncthreads();
  return cutoff;
}

/* Leaves each kept corner's slot in the flags of its keypoint. A thread may keep many, so fetching
 * the corners is left for all threads to share. */
LATCH_DEVICE void place_slots(const DescribeJob &job, const Level &level, Cutoff cutoff,
                              LatchKeypoint *keypoints) {
  int first_slot = level.first_tile * TILE_CORNERS;
  const auto *groups = reinterpret_cast<const RatingGroup *>(job.ratings + first_slot);
  int group_count = level.tile_columns * level.tile_rows * (TILE_CORNERS / GROUP);
  int run = divide_up(group_count, SELECT_THREADS);
  int first = threadIdx.x * run, end = min(first + run, group_count);

  int above = 0, tied = 0, total;
#pragma unroll 4
  for (int index = first; index < end; index++) {
    RatingGroup group = groups[index];
    LATCH_UNROLL
    for (int i = 0; i < GROUP; i++) {
      above += group.at[i] > cutoff.rating;
      tied += group.at[i] == cutoff.rating;
    }
  }
  int left = above + tied;
  int tied_before = block_sum_before(tied, total);
  int place = block_sum_before(above, total) + kept_among_tied(cutoff, tied_before);

  for (int index = first; left > 0; index++) {
    RatingGroup group = groups[index];
    uint32_t contenders = 0, certain = 0;
    LATCH_UNROLL
    for (int i = 0; i < GROUP; i++) {
      contenders |= uint32_t(group.at[i] >= cutoff.rating) << i;
      certain |= uint32_t(group.at[i] > cutoff.rating) << i;
    }
    for (; contenders; contenders &= contenders - 1, left--) {
      int i = __ffs(contenders) - 1;
      if (certain >> i & 1 || is_kept(cutoff, cutoff.rating, &tied_before))
        keypoints[place++].flags = first_slot + index * GROUP + i;
    }
  }
}

} // namespace

LATCH_KERNEL(latch_rate_corners, DescribeJob, TILE_CORNERS) {
  int level = tile_at(&job, blockIdx.x).level;
  int rating = rate_corner(&job, level, blockIdx.x, threadIdx.x);
  job.ratings[size_t(blockIdx.x) * TILE_CORNERS + threadIdx.x] = rating;
  if (rating > 0)
    atomicAdd(&job.tallies[level].histogram[rating], 1);
  int rated = __syncthreads_count(rating > 0);
  if (threadIdx.x == 0 && rated > 0)
    atomicAdd(&job.tallies[level].rated, rated);
}

LATCH_KERNEL(latch_select_keypoints, DescribeJob, SELECT_THREADS) {
  __shared__ int rated[LATCH_MAX_LEVELS], quotas[LATCH_MAX_LEVELS];
  int level = blockIdx.x, rating = RATINGS - 1 - threadIdx.x;
  int tied = job.tallies[level].histogram[rating];
  if (int(threadIdx.x) < job.level_count)
    rated[threadIdx.x] = job.tallies[threadIdx.x].rated;
  __syncthreads();
  if (threadIdx.x == 0)
    divide_budget(&job, rated, quotas);
  __syncthreads();

  int first = warp_sum(lane_index() < level ? quotas[lane_index()] : 0);
  if (level == job.level_count - 1 && threadIdx.x == 0)
    *job.features.count = first + quotas[level];
  if (quotas[level] == 0)
    return;
  LatchKeypoint *keypoints = job.features.keypoints + first;
  place_slots(job, job.levels[level], find_cutoff(tied, rating, quotas[level]), keypoints);
  __syncthreads();
  for (int i = threadIdx.x; i < quotas[level]; i += SELECT_THREADS)
    keypoints[i] = keypoint_of(&job.levels[level], job.corners[keypoints[i].flags]);
}
