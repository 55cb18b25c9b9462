/* Operations in which the threads of a block or a warp meet. */
#pragma once

#include "scalar.h"
#include "vector.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define EACH_LANE(lane, lanes)                 \
  for (int lane = 0; lane < GRID_WARP; lane++) \
    if ((lanes) >> lane & 1)

/* Each lane brings a Note. Note::combine() fills in all their results. */
template <class Note> Note meet_warp(unsigned mask, Note note) {
  grid_meet_warp(mask, &note, [](void *const *notes, uint32_t lanes) {
    Note::combine(reinterpret_cast<Note *const *>(notes), lanes);
  });
  return note;
}

inline void __syncthreads() {
  grid_meet_block(false);
}

inline int __syncthreads_count(int vote) {
  return grid_meet_block(vote);
}

inline int __syncthreads_or(int vote) {
  return grid_meet_block(vote) > 0;
}

inline void __syncwarp(unsigned mask = ~0U) {
  grid_meet_warp(mask, nullptr, [](void *const *, uint32_t) {});
}

inline int own_lane() {
  return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % GRID_WARP;
}

template <class T> struct Shuffle {
  T value;
  int source;
  T result;

  static void combine(Shuffle *const *notes, uint32_t lanes) {
    EACH_LANE(lane, lanes) {
      Shuffle &note = *notes[lane];
      if (lanes >> note.source & 1)
        note.result = notes[note.source]->value;
      else
        memset(&note.result, GRID_POISON, sizeof(T));
    }
  }
};

template <class T> auto shuffle_from(unsigned mask, T value, int source) {
  return meet_warp(mask, Shuffle<decltype(+value)>{value, source, 0}).result;
}

template <class T> auto __shfl_sync(unsigned mask, T value, int source, int width = GRID_WARP) {
  return shuffle_from(mask, value, (own_lane() & -width) | (source & (width - 1)));
}

template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = GRID_WARP) {
  int lane = own_lane(), source = lane - int(delta % GRID_WARP);
  return shuffle_from(mask, value, source >= (lane & -width) ? source : lane);
}

template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = GRID_WARP) {
  int lane = own_lane(), source = lane + int(delta % GRID_WARP);
  return shuffle_from(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

template <class T> auto __shfl_xor_sync(unsigned mask, T value, int bits, int width = GRID_WARP) {
  int lane = own_lane(), source = lane ^ (bits & (GRID_WARP - 1));
  return shuffle_from(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

#define REDUCTION(name, T, both)                                     \
  inline T name(unsigned mask, T value) {                            \
    struct Reduction {                                               \
      T value;                                                       \
      static void combine(Reduction *const *notes, uint32_t lanes) { \
        T a = notes[__builtin_ctz(lanes)]->value;                    \
        EACH_LANE(lane, lanes &(lanes - 1)) {                        \
          T b = notes[lane]->value;                                  \
          a = (both);                                                \
        }                                                            \
        EACH_LANE(lane, lanes) {                                     \
          notes[lane]->value = a;                                    \
        }                                                            \
      }                                                              \
    };                                                               \
    return meet_warp(mask, Reduction{value}).value;                  \
  }

REDUCTION(__reduce_add_sync, int, unsigned(a) + unsigned(b))
REDUCTION(__reduce_add_sync, unsigned, a + b)
REDUCTION(__reduce_min_sync, int, min(a, b))
REDUCTION(__reduce_min_sync, unsigned, min(a, b))
REDUCTION(gather_votes, unsigned, a | b)

#undef REDUCTION

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return gather_votes(mask, unsigned(vote != 0) << own_lane());
}

template <class T> struct Likeness {
  T value;
  unsigned alike;

  static void combine(Likeness *const *notes, uint32_t lanes) {
    EACH_LANE(lane, lanes) {
      EACH_LANE(other, lanes) {
        if (memcmp(&notes[lane]->value, &notes[other]->value, sizeof(T)) == 0)
          notes[lane]->alike |= 1U << other;
      }
    }
  }
};

template <class T> unsigned __match_any_sync(unsigned mask, T value) {
  return meet_warp(mask, Likeness<T>{value, 0}).alike;
}

/* A multiplication on the tensor cores; kernel.cuh says which lane holds what. `dot` multiplies the
 * part of a row that one lane holds with the same part of a column. */
template <int ROWS, class Part, int (*dot)(Part, Part)> struct TensorProduct {
  int *sums[2 * ROWS];
  Part rows[ROWS], column;

  static void combine(TensorProduct *const *notes, uint32_t lanes) {
    if (lanes != ~0U)
      grid_fault("used the tensor cores with part of a warp");
    for (int group = 0; group < GRID_WARP / 4; group++) {
      TensorProduct *const *row = notes + group * 4;
      for (int half = 0; half < ROWS; half++) {
        Part a = row[0]->rows[half], b = row[1]->rows[half];
        Part c = row[2]->rows[half], d = row[3]->rows[half];
        for (int i = 0; i < 8; i++) {
          TensorProduct *const *column = notes + i * 4;
          *row[i / 2]->sums[2 * half + i % 2] +=
              dot(a, column[0]->column) + dot(b, column[1]->column) + dot(c, column[2]->column) +
              dot(d, column[3]->column);
        }
      }
    }
  }
};

inline int dot_of_bits(uint64_t a, uint64_t b) {
  return __popcll(a & b);
}

inline int dot_of_bytes(uint64_t a, uint64_t b) {
#ifdef __SSE2__ /* the plain loop takes most of the time of a search */
  auto widen = [](uint64_t bytes) {
    return _mm_unpacklo_epi8(_mm_cvtsi64_si128(bytes), _mm_setzero_si128());
  };
  __v4si sums = __v4si(_mm_madd_epi16(widen(a), widen(b)));
  return sums[0] + sums[1] + sums[2] + sums[3];
#else
  int sum = 0;
  for (int shift = 0; shift < 64; shift += 8)
    sum += uint8_t(a >> shift) * uint8_t(b >> shift);
  return sum;
#endif
}

inline int differing_bits(uint4 a, uint4 b) {
  return __popc(a.x ^ b.x) + __popc(a.y ^ b.y) + __popc(a.z ^ b.z) + __popc(a.w ^ b.w);
}

template <int (*dot)(uint64_t, uint64_t)>
void mma_of_16_rows(int (&sums)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  constexpr int first_capable = 80;
  if (grid_capability < first_capable)
    __trap();
  auto join = [](uint32_t low, uint32_t high) { return uint64_t(high) << 32 | low; };
  meet_warp(~0U, TensorProduct<2, uint64_t, dot>{{sums, sums + 1, sums + 2, sums + 3},
                                                 {join(a[0], a[2]), join(a[1], a[3])},
                                                 join(b[0], b[1])});
}

inline void mma_and_popcount(int (&sums)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  mma_of_16_rows<dot_of_bits>(sums, a, b);
}

inline void mma_bytes(int (&sums)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  mma_of_16_rows<dot_of_bytes>(sums, a, b);
}

inline void mma_xor_popcount(int &even, int &odd, uint4 a, uint4 b) {
  meet_warp(~0U, TensorProduct<1, uint4, differing_bits>{{&even, &odd}, {a}, b});
}

#undef EACH_LANE
