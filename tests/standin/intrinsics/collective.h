/* Operations in which the threads of a block or a warp meet. */
#pragma once

#include "scalar.h"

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

/* kernel.cuh says which lane holds what. */
struct BitProduct {
  int *sums;
  uint64_t rows[2], column;

  static void combine(BitProduct *const *notes, uint32_t lanes) {
    if (lanes != ~0U)
      grid_fault("used the tensor cores with part of a warp");
    EACH_LANE(lane, lanes) {
      for (int i = 0; i < 4; i++) {
        BitProduct *const *row = notes + lane / 4 * 4;
        BitProduct *const *column = notes + (lane % 4 * 2 + i % 2) * 4;
        for (int t = 0; t < 4; t++)
          notes[lane]->sums[i] += __popcll(row[t]->rows[i / 2] & column[t]->column);
      }
    }
  }
};

inline void mma_and_popcount(int (&sums)[4], const uint32_t (&a)[4], const uint32_t (&b)[2]) {
  constexpr int first_capable = 80;
  if (grid_capability < first_capable)
    __trap();
  auto join = [](uint32_t low, uint32_t high) { return uint64_t(high) << 32 | low; };
  meet_warp(~0U, BitProduct{sums, {join(a[0], a[2]), join(a[1], a[3])}, join(b[0], b[1])});
}

#undef EACH_LANE
