/* Intrinsics on words that hold two or four values: the SIMD, DPX and dot-product families. */
#pragma once

#include "scalar.h"

template <class Part> [[gnu::always_inline]] inline int64_t part_of(unsigned word, int index) {
  return Part(word >> 8 * sizeof(Part) * index);
}

template <class Part> int64_t clamped_to(int64_t value) {
  constexpr int64_t range = int64_t(1) << 8 * sizeof(Part);
  constexpr int64_t lowest = Part(-1) < Part(1) ? -range / 2 : 0;
  return min(max(value, lowest), lowest + range - 1);
}

/* Defines name(a, b) or name(a, b, c) as `result` on each part of the words. */
#define PACKED(name, PartType, result)                                                    \
  inline unsigned name(unsigned first, unsigned second, unsigned third = 0) {             \
    using Part = PartType;                                                                \
    constexpr int bits = 8 * sizeof(Part);                                                \
    unsigned word = 0;                                                                    \
    _Pragma("GCC unroll 4") for (int i = 0; i < 32 / bits; i++) {                         \
      [[maybe_unused]] int64_t a = part_of<Part>(first, i), b = part_of<Part>(second, i), \
                               c = part_of<Part>(third, i);                               \
      word |= (unsigned(result) & ~0U >> (32 - bits)) << bits * i;                        \
    }                                                                                     \
    return word;                                                                          \
  }

PACKED(__vabsdiffu4, uint8_t, llabs(a - b))
PACKED(__vaddss2, int16_t, clamped_to<Part>(a + b))
PACKED(__vcmpgts4, int8_t, -int(a > b))
PACKED(__vcmpne4, uint8_t, -int(a != b))
PACKED(__viaddmin_u16x2, uint16_t, min(Part(a + b), c))
PACKED(__vminu2, uint16_t, min(a, b))
PACKED(__vminu4, uint8_t, min(a, b))

/* sum + the dot product of a's parts with as many of b's, from `first` on. */
template <class A, class B> unsigned dot_parts(unsigned a, unsigned b, int first, unsigned sum) {
#pragma GCC unroll 4
  for (int i = 0; i < int(4 / sizeof(A)); i++)
    sum += part_of<A>(a, i) * part_of<B>(b, first + i);
  return sum;
}

#define DOT(name, Word, A, B, first)           \
  inline Word name(Word a, Word b, Word sum) { \
    return dot_parts<A, B>(a, b, first, sum);  \
  }

DOT(__dp4a, int, int8_t, int8_t, 0)
DOT(__dp4a, unsigned, uint8_t, uint8_t, 0)
DOT(__dp2a_lo, int, int16_t, int8_t, 0)
DOT(__dp2a_lo, unsigned, uint16_t, uint8_t, 0)
DOT(__dp2a_hi, int, int16_t, int8_t, 2)
DOT(__dp2a_hi, unsigned, uint16_t, uint8_t, 2)

#undef PACKED
#undef DOT
