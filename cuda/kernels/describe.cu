/* Computes LATCH descriptors; describe_math.h explains the method. A warp takes one keypoint and
 * needs 3 KB of shared memory, so the cost follows the number of keypoints and the kernel fits
 * any GPU.
 *
 * The warp samples the upright window, and builds the orientation histogram with a lane for each
 * bin. It samples the final window in blocks of 8x4, which touch few cache lines at any angle.
 * It then stores that window again as a word at every byte offset, so that the SSD of a patch's
 * row is one load, one vabsdiff4 and one dp4a. A lane compares one triplet, and a ballot makes
 * 32 bits. Gathers from the pyramid level and bank conflicts in shared memory bound the speed. */
#include "describe_shapes.h"
#include "kernel.cuh"
#include "ops/describe/describe_math.h"

namespace {

constexpr int SIDE = LATCH_WINDOW_SIDE;
constexpr int DESCRIPTOR_WORDS = LATCH_DESCRIPTOR_BYTES / 4;
constexpr int KEYPOINT_WORDS = sizeof(LatchKeypoint) / 4;
static_assert(DIRECTIONS == WARP, "a lane holds the votes for one direction");

struct __align__(16) WarpMemory {
  uint32_t rows[WINDOW_SAMPLES]; /* the four samples from each sample on */
  union {
    uint8_t samples[WINDOW_SAMPLES]; /* the upright window, and then the window */
    uint32_t words[WINDOW_SAMPLES / 4 + 1];
  };
  uint32_t votes[DIRECTIONS];
};

LATCH_DEVICE void sample_upright(LevelPoint point, WarpMemory &memory) {
  int lane = lane_index();
  if (lane < SIDE) {
    Plane column = point.level;
    column.data += upright_column(point, lane);
    LATCH_UNROLL
    for (int row = 0; row < SIDE; row++)
      memory.samples[row * SIDE + lane] = __ldg(plane_row(column, upright_row(point, row)));
  }
  memory.votes[lane] = 0;
  __syncwarp();
}

/* The upright window's samples that have any weight, which are little over half of it. Those that
 * count for the angle come first. The last round is filled up with samples of no weight. */
constexpr int ANGLE_ROUNDS = 10, SHAPE_ROUNDS = 12;

struct Disc {
  struct __align__(4) Sample {
    uint16_t index = UPRIGHT_FIRST, squared_radius = SHAPE_SQUARED_RADIUS;
  }
  samples[SHAPE_ROUNDS * WARP];
  int count = 0, angle_count = 0;

  constexpr void add_ring(int inner, int outer) {
    for (int index = 0; index < WINDOW_SAMPLES; index++) {
      int x = index % SIDE - UPRIGHT_CENTRE, y = index / SIDE - UPRIGHT_CENTRE;
      if (inner <= x * x + y * y && x * x + y * y < outer)
        samples[count++] = {uint16_t(index), uint16_t(x * x + y * y)};
    }
  }

  constexpr Disc() {
    add_ring(0, ANGLE_SQUARED_RADIUS);
    angle_count = count;
    add_ring(ANGLE_SQUARED_RADIUS, SHAPE_SQUARED_RADIUS);
  }
};
static_assert(Disc().angle_count <= ANGLE_ROUNDS * WARP);
__device__ const Disc disc;

LATCH_DEVICE Gradient lane_gradient(const WarpMemory &memory, int round) {
  Disc::Sample sample = disc.samples[round * WARP + lane_index()];
  Gradient gradient = gradient_at(memory.samples, sample.index);
  return {gradient.x, gradient.y, sample.squared_radius};
}

LATCH_DEVICE AffineShape measure_affine_shape(const WarpMemory &memory) {
  StructureTensor tensor = {};
  LATCH_UNROLL
  for (int round = 0; round < SHAPE_ROUNDS; round++)
    add_to_tensor(&tensor, lane_gradient(memory, round));
  return affine_shape_of({warp_sum(tensor.xx), warp_sum(tensor.xy), warp_sum(tensor.yy)});
}

LATCH_DEVICE uint32_t votes_for(uint32_t votes, int direction) {
  return __shfl_sync(ALL_LANES, votes, direction & (DIRECTIONS - 1));
}

LATCH_DEVICE float measure_angle(AffineShape shape, WarpMemory &memory) {
  /* Unrolled further, this would keep the gradients in registers, and fewer warps would fit. */
#pragma unroll 5
  for (int round = 0; round < ANGLE_ROUNDS; round++) {
    Vote vote = vote_of(lane_gradient(memory, round), shape);
    if (vote.weight > 0)
      atomicAdd(&memory.votes[vote.direction], uint32_t(vote.weight));
  }
  __syncwarp();
  int lane = lane_index();
  uint32_t votes = memory.votes[lane];
  for (int pass = 0; pass < DIRECTION_SMOOTHINGS; pass++)
    votes = smooth_votes(votes_for(votes, lane - 1), votes, votes_for(votes, lane + 1));
  uint32_t most = warp_max(votes);
  int best = __ffs(__ballot_sync(ALL_LANES, votes == most)) - 1;
  return angle_of(best, votes_for(votes, best - 1), most, votes_for(votes, best + 1));
}

LATCH_DEVICE void sample_window(Plane level, SampleGrid grid, WarpMemory &memory) {
  constexpr int BLOCK_COLUMNS = 8, BLOCK_ROWS = WARP / BLOCK_COLUMNS;
  constexpr int ACROSS = SIDE / BLOCK_COLUMNS, BLOCKS = WINDOW_SAMPLES / WARP;
  int left = lane_index() % BLOCK_COLUMNS, top = lane_index() / BLOCK_COLUMNS;
  uint8_t samples[BLOCKS]; /* all are loaded before any is stored, so that the loads overlap */
  LATCH_UNROLL
  for (int i = 0; i < BLOCKS; i++)
    samples[i] = window_sample(level, grid, left + i % ACROSS * BLOCK_COLUMNS,
                               top + i / ACROSS * BLOCK_ROWS);
  __syncwarp();
  LATCH_UNROLL
  for (int i = 0; i < BLOCKS; i++)
    memory.samples[(top + i / ACROSS * BLOCK_ROWS) * SIDE + left + i % ACROSS * BLOCK_COLUMNS] =
        samples[i];
  __syncwarp();
}

LATCH_DEVICE void store_word_per_sample(WarpMemory &memory) {
  for (int i = lane_index(); i < WINDOW_SAMPLES / 4; i += WARP) {
    uint32_t own = memory.words[i], next = memory.words[i + 1];
    reinterpret_cast<uint4 *>(memory.rows)[i] =
        make_uint4(own, __funnelshift_r(own, next, 8), __funnelshift_r(own, next, 16),
                   __funnelshift_r(own, next, 24));
  }
  __syncwarp();
}

LATCH_DEVICE uint32_t add_squared_differences(uint32_t a, uint32_t b, uint32_t sum) {
  uint32_t differences = __vabsdiffu4(a, b);
  return __dp4a(differences, differences, sum);
}

LATCH_DEVICE bool plain_bit(const uint32_t *rows, PackedTriplet triplet) {
  uint32_t to_second = 0, to_third = 0;
  LATCH_UNROLL
  for (int row = 0; row < LATCH_PATCH_SIDE; row++, rows += SIDE) {
    uint32_t anchor = rows[triplet.patches[0]];
    to_second = add_squared_differences(anchor, rows[triplet.patches[1]], to_second);
    to_third = add_squared_differences(anchor, rows[triplet.patches[2]], to_third);
  }
  return to_second < to_third;
}

LATCH_DEVICE PackedTriplet load_triplet(const DescribeJob &job, int word) {
  uint2 packed =
      __ldg(reinterpret_cast<const uint2 *>(job.pattern->triplets) + word * WARP + lane_index());
  return {{uint16_t(packed.x), uint16_t(packed.x >> 16), uint16_t(packed.y)}};
}

/* Lane i gets word i of the descriptor. */
LATCH_DEVICE uint32_t compare_plain(const DescribeJob &job, WarpMemory &memory) {
  store_word_per_sample(memory);
  uint32_t own = 0;
#pragma unroll 4
  for (int word = 0; word < DESCRIPTOR_WORDS; word++) {
    uint32_t bits = __ballot_sync(ALL_LANES, plain_bit(memory.rows, load_triplet(job, word)));
    own = word == lane_index() ? bits : own;
  }
  return own;
}

LATCH_DEVICE uint32_t compare_weighted(const DescribeJob &job, const WarpMemory &memory) {
  uint32_t own = 0;
#pragma unroll 1
  for (int word = 0; word < DESCRIPTOR_WORDS; word++) {
    bool bit = weighted_bit(memory.samples, load_triplet(job, word), job.weighted_side,
                            job.pattern->weights);
    uint32_t bits = __ballot_sync(ALL_LANES, bit);
    own = word == lane_index() ? bits : own;
  }
  return own;
}

/* Completes the keypoint, and gives each lane its word of the descriptor. */
LATCH_DEVICE uint32_t describe(const DescribeJob &job, int index, LatchKeypoint &keypoint,
                               WarpMemory &memory) {
  if (!job.detects && !sanitise_keypoint(&job, &keypoint))
    return 0;
  LevelPoint point = level_point_of(&job, keypoint);
  sample_upright(point, memory);
  AffineShape shape = measure_affine_shape(memory);
  if (keypoint.angle < 0)
    keypoint.angle = measure_angle(shape, memory);

  sample_window(point.level, sample_grid_of(point, shape, keypoint.angle), memory);
  if (job.windows.data)
    for (int i = lane_index(); i < WINDOW_SAMPLES; i += WARP)
      plane_row(job.windows, index)[i] = memory.samples[i];
  return job.weighted_side > 0 ? compare_weighted(job, memory) : compare_plain(job, memory);
}

} // namespace

LATCH_KERNEL(latch_make_descriptors, DescribeJob, DESCRIBE_THREADS) {
  __shared__ WarpMemory memory[DESCRIBE_WARPS];
  __shared__ LatchKeypoint finished[DESCRIBE_WARPS];
  const FeatureArrays &features = job.features;
  int count = *features.count, first = blockIdx.x * DESCRIBE_WARPS, index = first + warp_index();
  if (first == 0 && threadIdx.x == 0)
    *features.mirror_count = count;

  if (index < count) {
    LatchKeypoint keypoint = features.keypoints[index];
    uint32_t word = describe(job, index, keypoint, memory[warp_index()]);
    if (lane_index() < DESCRIPTOR_WORDS)
      reinterpret_cast<uint32_t *>(features.descriptors)[index * DESCRIPTOR_WORDS + lane_index()] =
          word;
    if (lane_index() == 0)
      finished[warp_index()] = keypoint;
  }

  /* The block's keypoints go to their mirror in host memory as one coalesced write. */
  __syncthreads();
  if (int(threadIdx.x) < min(count - first, int(DESCRIBE_WARPS)) * KEYPOINT_WORDS) {
    uint32_t word = reinterpret_cast<const uint32_t *>(finished)[threadIdx.x];
    reinterpret_cast<uint32_t *>(features.keypoints + first)[threadIdx.x] = word;
    reinterpret_cast<uint32_t *>(features.mirror_keypoints + first)[threadIdx.x] = word;
  }
}
