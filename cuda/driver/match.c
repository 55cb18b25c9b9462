/* Plans and launches the search for nearest neighbours, and the jobs that use its results. */
#include "cuda/kernels/match_shapes.h"
#include "cuda/kernels/search_shapes.h"
#include "ops/match/match_math.h"

#include "cuda/kernels/match_kernels.h"
#include "cuda/kernels/search_kernels.h"

enum {
  FIRST_CAPABILITY_WITH_AND_MMA = 80,
  FIRST_CAPABILITY_WITHOUT_BIT_MMA = 100,
  MIN_PART = 256, /* candidates; twice as many if both directions have parts to merge */
  MAX_PARTS = 128,
  /* While multiprocessors would stand idle, parts may be this small. */
  TINY_PART = 64,
  MAX_TINY_PARTS = 2 * PARTS_AT_ONCE,
};

/* A block searches one part of the candidates. There are as many parts as will fill the GPU. */
static int choose_part_count(const LatchDeviceInfo *info, int row_blocks, int candidates,
                             int least_part) {
  int parts = SEARCH_RESIDENT_BLOCKS * info->multiprocessors / max_int(row_blocks, 1);
  int tiny_parts = min_int(min_int(parts / SEARCH_RESIDENT_BLOCKS, MAX_TINY_PARTS),
                           divide_up(candidates, TINY_PART));
  parts = max_int(min_int(min_int(parts, MAX_PARTS), candidates / least_part), tiny_parts);
  return max_int(parts, divide_up(max_int(candidates, 1), 1 << SEARCH_PART_INDEX_BITS));
}

void latch_cuda_plan_search(const LatchDeviceInfo *info, SearchJob *job, LatchScratch *scratch) {
  int rows = job->here.capacity, columns = job->there.capacity;
  int row_blocks = divide_up(rows, SEARCH_BLOCK_ROWS) +
                   (job->is_both_ways ? divide_up(columns, SEARCH_BLOCK_ROWS) : 0);
  int least_part = job->is_both_ways ? 2 * MIN_PART : MIN_PART;
  job->forward.part_count = choose_part_count(info, row_blocks, columns, least_part);
  job->backward.part_count =
      job->is_both_ways ? choose_part_count(info, row_blocks, rows, least_part) : 0;
  LATCH_RESERVE(scratch, job->forward.parts, neighbour_table_bytes(job->forward));
  LATCH_RESERVE(scratch, job->backward.parts, neighbour_table_bytes(job->backward));
}

LatchStatus latch_cuda_search(LatchQueue *queue, const SearchJob *job) {
  LatchGrid grid = {search_block_count(job->forward) + search_block_count(job->backward), 1,
                    SEARCH_BLOCK_ROWS};
  int capability = latch_cuda_info(queue)->capability;
  bool is_gated = job->radius_squared > 0;
  if (capability < FIRST_CAPABILITY_WITH_AND_MMA)
    return (is_gated ? launch_search_nearby_by_xor : launch_search_by_xor)(queue, job, grid);
  if (capability < FIRST_CAPABILITY_WITHOUT_BIT_MMA)
    return (is_gated ? launch_search_nearby_by_and : launch_search_by_and)(queue, job, grid);
  return (is_gated ? launch_search_nearby_by_byte : launch_search_by_byte)(queue, job, grid);
}

/* Even without keypoints, one block writes the count. */
static int blocks_for(int keypoints) {
  return divide_up(max_int(keypoints, 1), MATCH_BLOCK);
}

void latch_cuda_plan_match(const LatchDeviceInfo *info, MatchJob *job, LatchScratch *scratch) {
  LATCH_RESERVE(scratch, job->verdicts, job->here.capacity * sizeof(LatchMatch));
  LATCH_RESERVE(scratch, job->block_counts, blocks_for(job->here.capacity) * sizeof(int32_t));
}

LatchStatus latch_cuda_match(LatchQueue *queue, const MatchJob *job) {
  int blocks = blocks_for(job->here.capacity);
  LATCH_TRY(launch_judge_matches(queue, job, (LatchGrid){blocks, 1, MATCH_BLOCK}));
  return launch_place_matches(queue, job, (LatchGrid){blocks, 1, MATCH_BLOCK});
}

void latch_cuda_plan_remember(const LatchDeviceInfo *info, RememberJob *job,
                              LatchScratch *scratch) {
  LATCH_RESERVE(scratch, job->block_counts,
                blocks_for(remember_candidate_count(job)) * sizeof(int32_t));
}

LatchStatus latch_cuda_remember(LatchQueue *queue, const RememberJob *job) {
  int blocks = blocks_for(remember_candidate_count(job));
  LATCH_TRY(launch_count_missed(queue, job, (LatchGrid){blocks, 1, MATCH_BLOCK}));
  return launch_place_missed(queue, job, (LatchGrid){blocks, 1, MATCH_BLOCK});
}
