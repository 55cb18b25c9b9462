/* Builds the detector's pyramid and finds the corners of each level; detect_math.h explains the
 * method.
 *
 * latch_halve: a block takes 64x64 pixels through every octave. A thread takes 4x4 of them
 * through the first two, and the rest are reduced in shared memory. It reads the frame once, and
 * is too short for memory bandwidth to matter.
 *
 * latch_scan_tiles: a block takes one tile, and all levels go in one launch. Every stage works
 * in shared memory: resampling, the vertical and horizontal passes of the Gaussian, the Hessian
 * response, non-maximum suppression, FAST, and sorting the corners. Threads work on several
 * pixels at once, two to a register where they fit. Integer arithmetic bounds its speed. */
#include "describe_shapes.h"
#include "kernel.cuh"
#include "ops/describe/detect_math.h"

namespace {

constexpr int RAW_LEFT = 8; /* the blur's radius, in whole words */
constexpr int RAW_COLUMNS = TILE_SIDE + 2 * RAW_LEFT, RAW_WORDS = RAW_COLUMNS / 4;
constexpr int RAW_ROWS = TILE_SIDE + 2 * BLUR_RADIUS;
/* Groups of threads load a row each, a word to a thread. */
constexpr int RAW_GROUPS = SCAN_THREADS / RAW_WORDS, RAW_ROUNDS = (RAW_ROWS - 1) / RAW_GROUPS + 1;
constexpr int PATCH = 4; /* from the blur across onwards, a thread owns a square of this side */
constexpr int PATCHES_ACROSS = TILE_SIDE / PATCH;

struct TileMemory {
  union {
    struct {
      uint32_t raw[RAW_ROWS][RAW_WORDS];
      uint2 blurred_down[TILE_SIDE][RAW_WORDS];
    };
    int32_t responses[TILE_SIDE * TILE_SIDE];
  };
  uint16_t smooth[TILE_SIDE * TILE_SIDE];
  uint64_t corner_keys[TILE_SQUARES];
  uint16_t peaks[TILE_SQUARES];
  int peak_count, corner_count;
};

LATCH_DEVICE uint32_t low_pair(uint32_t word) {
  return __byte_perm(word, 0, 0x4140);
}

LATCH_DEVICE uint32_t high_pair(uint32_t word) {
  return __byte_perm(word, 0, 0x4342);
}

LATCH_DEVICE void store_octave(const DescribeJob &job, int index, int x, int y, int value) {
  if (index < job.octave_count && x < job.octaves[index].width && y < job.octaves[index].height)
    plane_row(job.octaves[index], y)[x] = value;
}

LATCH_DEVICE void clear_tallies(const DescribeJob &job) {
  int32_t *words = &job.tallies->rated;
  int count = job.level_count * int(sizeof(LevelTally) / sizeof *words);
  int first = (blockIdx.y * gridDim.x + blockIdx.x) * HALVE_THREADS + threadIdx.x;
  for (int i = first; i < count; i += gridDim.x * gridDim.y * HALVE_THREADS)
    words[i] = 0;
}

/* Stores 2x2 pixels of the first octave, and returns their mean. */
LATCH_DEVICE int halve_twice(const DescribeJob &job, int x, int y) {
  int means[4];
  for (int row = 0; row < 2; row++) {
    uint32_t above = load_word(job.octaves[0], 4 * x, 4 * y + 2 * row);
    uint32_t below = load_word(job.octaves[0], 4 * x, 4 * y + 2 * row + 1);
    for (int i = 0; i < 2; i++, above >>= 16, below >>= 16)
      means[2 * row + i] =
          mean_of_four(above & 255, above >> 8 & 255, below & 255, below >> 8 & 255);
  }
  for (int i = 0; i < 4; i++)
    store_octave(job, 1, 2 * x + i % 2, 2 * y + i / 2, means[i]);
  return mean_of_four(means[0], means[1], means[2], means[3]);
}

/* The first level of an octave is the octave itself. */
LATCH_DEVICE void copy_raw(Plane octave, Tile tile, TileMemory &memory) {
  int word = threadIdx.x % RAW_WORDS, group = threadIdx.x / RAW_WORDS;
  LATCH_UNROLL
  for (int i = 0; i < RAW_ROUNDS; i++) {
    int y = group + i * RAW_GROUPS;
    if (group < RAW_GROUPS && y < RAW_ROWS)
      memory.raw[y][word] =
          load_word(octave, tile.x - RAW_LEFT + 4 * word, tile.y - BLUR_RADIUS + y);
  }
}

/* Where four pixels of a level lie along a row of their octave. With a step under two, all that
 * they lie between is within eight bytes. */
struct WordTaps {
  int first;             /* of those bytes */
  uint32_t selectors[2]; /* each picks from them the two neighbours of two pixels */
  uint32_t weights[4];   /* of a pixel's neighbours, in the halves of a word */
};

LATCH_DEVICE WordTaps word_taps_at(const Level &level, int x) {
  WordTaps taps = {lerp_taps_at(x, level.smooth.width, level.step).first};
  LATCH_UNROLL
  for (int i = 0; i < 4; i++) {
    LerpTaps own = lerp_taps_at(x + i, level.smooth.width, level.step);
    taps.selectors[i / 2] |= ((own.first - taps.first) * 0x11 + 0x10) << 8 * (i % 2);
    taps.weights[i] = (FRACTION_ONE - own.weight) | own.weight << 16;
  }
  return taps;
}

/* Pixels x to x + 7 of a row. IS_WHOLE says that three aligned words of the row hold them. */
template <bool IS_WHOLE> LATCH_DEVICE uint2 load_eight(Plane octave, int x, int y) {
  const uint8_t *row = plane_row(octave, y);
  if (IS_WHOLE) {
    const uint32_t *words = reinterpret_cast<const uint32_t *>(row + (x & ~3));
    return make_uint2(__funnelshift_r(__ldg(words), __ldg(words + 1), 8 * x),
                      __funnelshift_r(__ldg(words + 1), __ldg(words + 2), 8 * x));
  }
  uint64_t bytes = 0;
#pragma unroll 4
  for (int i = 7; i >= 0; i--)
    bytes = bytes << 8 | __ldg(row + min(x + i, octave.width - 1));
  return make_uint2(uint32_t(bytes), uint32_t(bytes >> 32));
}

LATCH_DEVICE void lerp_across(uint2 bytes, const WordTaps &taps, int (&values)[4]) {
  LATCH_UNROLL
  for (int i = 0; i < 4; i += 2) {
    uint32_t neighbours = __byte_perm(bytes.x, bytes.y, taps.selectors[i / 2]);
    values[i] = __dp2a_lo(taps.weights[i], neighbours, 0u);
    values[i + 1] = __dp2a_hi(taps.weights[i + 1], neighbours, 0u);
  }
}

template <bool IS_WHOLE>
LATCH_DEVICE uint32_t resample_word(Plane octave, const Level &level, const WordTaps &taps, int y) {
  LerpTaps row = lerp_taps_at(y, level.smooth.height, level.step);
  int above[4], below[4];
  lerp_across(load_eight<IS_WHOLE>(octave, taps.first, row.first), taps, above);
  /* With a step above one, a row always has a next one in the octave. */
  lerp_across(load_eight<IS_WHOLE>(octave, taps.first, row.first + 1), taps, below);
  uint32_t sums[4]; /* lerp_to_grey() in two multiplications, with its result in the third byte */
  LATCH_UNROLL
  for (int i = 0; i < 4; i++)
    sums[i] = above[i] * (FRACTION_ONE - row.weight) +
              (below[i] * row.weight + FRACTION_ONE * FRACTION_ONE / 2);
  return __byte_perm(__byte_perm(sums[0], sums[1], 0x62), __byte_perm(sums[2], sums[3], 0x62),
                     0x5410);
}

/* Bilinear resampling. A thread stays in one column of words, so that it finds their taps once. */
LATCH_DEVICE void resample_raw(Plane octave, const Level &level, Tile tile, TileMemory &memory) {
  int word = threadIdx.x % RAW_WORDS, group = threadIdx.x / RAW_WORDS;
  if (group >= RAW_GROUPS)
    return;
  WordTaps taps = word_taps_at(level, tile.x - RAW_LEFT + 4 * word);
  bool is_whole = (reinterpret_cast<uintptr_t>(octave.data) | octave.pitch) % 4 == 0 &&
                  (taps.first & ~3) + 12 <= octave.width;
  if (is_whole) {
#pragma unroll 3
    for (int y = group; y < RAW_ROWS; y += RAW_GROUPS)
      memory.raw[y][word] = resample_word<true>(octave, level, taps, tile.y - BLUR_RADIUS + y);
  } else {
    for (int y = group; y < RAW_ROWS; y += RAW_GROUPS)
      memory.raw[y][word] = resample_word<false>(octave, level, taps, tile.y - BLUR_RADIUS + y);
  }
}

/* A thread takes four columns of eight rows. Sums fit in 16 bits, so a register holds two. */
LATCH_DEVICE void blur_down(TileMemory &memory) {
  constexpr int ROWS = 8;
  int word = threadIdx.x % RAW_WORDS, top = threadIdx.x / RAW_WORDS * ROWS;
  if (top >= TILE_SIDE)
    return;
  uint2 pairs[ROWS + 2 * BLUR_RADIUS];
  LATCH_UNROLL
  for (int y = 0; y < ROWS + 2 * BLUR_RADIUS; y++)
    pairs[y] =
        make_uint2(low_pair(memory.raw[top + y][word]), high_pair(memory.raw[top + y][word]));
  LATCH_UNROLL
  for (int y = 0; y < ROWS; y++) {
    const uint2 *middle = pairs + y + BLUR_RADIUS;
    uint2 sum =
        make_uint2(blur_weight(BLUR_RADIUS) * middle->x, blur_weight(BLUR_RADIUS) * middle->y);
    LATCH_UNROLL
    for (int away = 1; away <= BLUR_RADIUS; away++) {
      sum.x += blur_weight(BLUR_RADIUS + away) * (middle[-away].x + middle[away].x);
      sum.y += blur_weight(BLUR_RADIUS + away) * (middle[-away].y + middle[away].y);
    }
    memory.blurred_down[top + y][word] = sum;
  }
}

/* One smoothed pixel from the 20 blurred columns that start RAW_LEFT before its patch. */
LATCH_DEVICE uint32_t blur_pixel(const uint2 (&quads)[5], int offset) {
  uint32_t sum = 0;
  LATCH_UNROLL
  for (int pair = 0; pair < 10; pair++) {
    int tap = 2 * pair - (RAW_LEFT - BLUR_RADIUS) - offset;
    uint32_t weights = blur_weight(tap) | blur_weight(tap + 1) << 8;
    if (weights)
      sum = __dp2a_lo(pair % 2 ? quads[pair / 2].y : quads[pair / 2].x, weights, sum);
  }
  return drop_eight_bits(sum);
}

LATCH_DEVICE void blur_across(Plane level, Tile tile, int x, int top, TileMemory &memory) {
  LATCH_UNROLL
  for (int y = top; y < top + PATCH; y++) {
    uint2 quads[5];
    LATCH_UNROLL
    for (int i = 0; i < 5; i++)
      quads[i] = memory.blurred_down[y][x / 4 + i];
    uint2 pairs = make_uint2(blur_pixel(quads, 0) | blur_pixel(quads, 1) << 16,
                             blur_pixel(quads, 2) | blur_pixel(quads, 3) << 16);
    *reinterpret_cast<uint2 *>(memory.smooth + y * TILE_SIDE + x) = pairs;
    constexpr uint32_t HALVES = 0x00800080;
    if (x < TILE_WIDTH && y < TILE_HEIGHT)
      *reinterpret_cast<uint32_t *>(plane_row(level, tile.y + y) + tile.x + x) =
          __byte_perm(pairs.x + HALVES, pairs.y + HALVES, 0x7531);
  }
}

/* A row of a patch with one more value on each side, which the neighbouring lanes hold. Values from
 * beyond the tile are wrong, and reach only the halo. */
struct WideRow {
  int at[PATCH + 2];
};

LATCH_DEVICE WideRow with_neighbours(int4 own) {
  return {{__shfl_up_sync(ALL_LANES, own.w, 1), own.x, own.y, own.z, own.w,
           __shfl_down_sync(ALL_LANES, own.x, 1)}};
}

LATCH_DEVICE int place_of(int x, int y) {
  return clamp_int(y, 0, TILE_SIDE - 1) * TILE_SIDE + x;
}

LATCH_DEVICE void compute_responses(int x, int top, TileMemory &memory) {
  WideRow rows[PATCH + 2];
  LATCH_UNROLL
  for (int i = 0; i < PATCH + 2; i++) {
    uint2 pairs = *reinterpret_cast<const uint2 *>(memory.smooth + place_of(x, top + i - 1));
    rows[i] = with_neighbours(
        make_int4(pairs.x & 0xffff, pairs.x >> 16, pairs.y & 0xffff, pairs.y >> 16));
  }
  LATCH_UNROLL
  for (int y = 0; y < PATCH; y++) {
    const int *above = rows[y].at + 1, *row = rows[y + 1].at + 1, *below = rows[y + 2].at + 1;
    int found[PATCH];
    LATCH_UNROLL
    for (int i = 0; i < PATCH; i++)
      found[i] =
          hessian_response(row[i - 1] + row[i + 1] - 2 * row[i], above[i] + below[i] - 2 * row[i],
                           (above[i - 1] - above[i + 1]) - (below[i - 1] - below[i + 1]));
    *reinterpret_cast<int4 *>(memory.responses + (top + y) * TILE_SIDE + x) =
        make_int4(found[0], found[1], found[2], found[3]);
  }
}

LATCH_DEVICE int max_of_three(const int *middle) {
  return max(max(middle[-1], middle[0]), middle[1]);
}

/* Lists the 3x3 local maxima. Atomics leave them in any order, which the later sort removes. */
LATCH_DEVICE void list_peaks(int x, int top, TileMemory &memory) {
  WideRow rows[PATCH + 2];
  LATCH_UNROLL
  for (int i = 0; i < PATCH + 2; i++)
    rows[i] = with_neighbours(
        *reinterpret_cast<const int4 *>(memory.responses + place_of(x, top + i - 1)));
  uint32_t found = 0;
  LATCH_UNROLL
  for (int i = 0; i < PATCH * PATCH; i++) {
    int y = i / PATCH + 1, column = i % PATCH + 1;
    const int *own = rows[y].at + column;
    if (is_peak(*own, max(max_of_three(rows[y - 1].at + column), own[-1]),
                max(max_of_three(rows[y + 1].at + column), own[1])))
      found |= 1u << i;
  }
  for (; found; found &= found - 1) {
    int i = __ffs(found) - 1, column = x + i % PATCH, y = top + i / PATCH;
    if (unsigned(column - TILE_HALO) < TILE_WIDTH && unsigned(y - TILE_HALO) < TILE_HEIGHT)
      memory.peaks[atomicAdd(&memory.peak_count, 1)] = y * TILE_SIDE + column;
  }
}

LATCH_DEVICE void list_corners(const DescribeJob &job, Tile tile, TileMemory &memory) {
  static_assert(TILE_SQUARES % 4 == 0 && TILE_SQUARES / 4 <= SCAN_THREADS);
  if (threadIdx.x < TILE_SQUARES / 4)
    reinterpret_cast<uint32_t *>(job.squares + blockIdx.x * TILE_SQUARES)[threadIdx.x] = 0;
  for (int i = threadIdx.x; i < memory.peak_count; i += SCAN_THREADS) {
    int place = memory.peaks[i];
    if (is_corner(&job, tile, place, memory.smooth, memory.responses))
      memory.corner_keys[atomicAdd(&memory.corner_count, 1)] =
          corner_key(memory.responses[place], place);
  }
}

/* A rank sort: each corner counts the stronger ones, which gives its index in the tile's list. */
LATCH_DEVICE void store_corners(const DescribeJob &job, Tile tile, const TileMemory &memory) {
  int count = memory.corner_count;
  for (int i = threadIdx.x; i < count; i += SCAN_THREADS) {
    uint64_t key = memory.corner_keys[i];
    int rank = 0;
#pragma unroll 8
    for (int other = 0; other < count; other++)
      rank += memory.corner_keys[other] > key;
    if (rank >= TILE_CORNERS)
      continue;
    Corner corner = corner_at(&job, tile, place_of_key(key), memory.responses);
    job.corners[blockIdx.x * TILE_CORNERS + rank] = corner;
    job.squares[blockIdx.x * TILE_SQUARES + square_of_place(place_of_key(key))] = rank + 1;
    if (rank == 0)
      atomicMax(&job.tallies[tile.level].cell_best[spread_cell(&job, corner)], corner.response);
  }
  if (threadIdx.x == 0)
    job.corner_counts[blockIdx.x] = min(count, int(TILE_CORNERS));
}

} // namespace

LATCH_KERNEL(latch_halve, DescribeJob, HALVE_THREADS) {
  constexpr int SIDE = HALVE_SIDE / 4;
  __shared__ int means[SIDE][SIDE];
  clear_tallies(job);
  int column = threadIdx.x % SIDE, row = threadIdx.x / SIDE;
  int x = blockIdx.x * SIDE + column, y = blockIdx.y * SIDE + row;
  int mean = means[row][column] = halve_twice(job, x, y);
  store_octave(job, 2, x, y, mean);

  /* Each further octave leaves its pixels in the top left of the four that they replace. */
  for (int octave = 3, apart = 1; octave < job.octave_count; octave++, apart *= 2) {
    __syncthreads();
    if ((column | row) % (2 * apart) == 0) {
      mean = means[row][column] =
          mean_of_four(mean, means[row][column + apart], means[row + apart][column],
                       means[row + apart][column + apart]);
      store_octave(job, octave, x / (2 * apart), y / (2 * apart), mean);
    }
  }
}

LATCH_KERNEL(latch_scan_tiles, DescribeJob, SCAN_THREADS) {
  __shared__ __align__(16) TileMemory memory;
  Tile tile = tile_at(&job, blockIdx.x);
  const Level &level = job.levels[tile.level];
  int x = threadIdx.x % PATCHES_ACROSS * PATCH, top = threadIdx.x / PATCHES_ACROSS * PATCH;
  if (threadIdx.x == 0)
    memory.peak_count = memory.corner_count = 0;

  if (level.step == STEP_ONE)
    copy_raw(job.octaves[level.octave], tile, memory);
  else
    resample_raw(job.octaves[level.octave], level, tile, memory);
  __syncthreads();
  blur_down(memory);
  __syncthreads();
  blur_across(level.smooth, tile, x, top, memory);
  if (!job.detects)
    return;
  __syncthreads();
  compute_responses(x, top, memory);
  __syncthreads();
  list_peaks(x, top, memory);
  __syncthreads();
  list_corners(job, tile, memory);
  __syncthreads();
  store_corners(job, tile, memory);
}
