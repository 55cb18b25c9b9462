/* Intrinsics on words that hold two or four values: the SIMD, DPX and dot-product families. */
#pragma once

#include "scalar.h"

template <class Part> int64_t part_of(unsigned word, int index) {
  return Part(word >> 8 * sizeof(Part) * index);
}

template <class Part> int64_t clamped_to(int64_t value) {
  constexpr int64_t range = int64_t(1) << 8 * sizeof(Part);
  constexpr int64_t lowest = Part(-1) < Part(1) ? -range / 2 : 0;
  return min(max(value, lowest), lowest + range - 1);
}

/* Defines name(a), name(a, b) or name(a, b, c) as `result` on each part of the words. */
#define PACKED(name, Word, PartType, result)                                              \
  inline Word name(unsigned first, unsigned second = 0, unsigned third = 0) {             \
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

#define SIMD_UNSIGNED(name, result)           \
  PACKED(name##2, unsigned, uint16_t, result) \
  PACKED(name##4, unsigned, uint8_t, result)
#define SIMD_SIGNED(name, result)            \
  PACKED(name##2, unsigned, int16_t, result) \
  PACKED(name##4, unsigned, int8_t, result)
#define SIMD(name, result)       \
  SIMD_UNSIGNED(name##u, result) \
  SIMD_SIGNED(name##s, result)
#define SIMD_COMPARISON(name, holds) \
  SIMD(__vcmp##name, -int(holds))    \
  SIMD(__vset##name, holds)

SIMD_UNSIGNED(__vadd, a + b)
SIMD_UNSIGNED(__vsub, a - b)
SIMD_UNSIGNED(__vneg, -a)
SIMD_UNSIGNED(__vaddus, clamped_to<Part>(a + b))
SIMD_UNSIGNED(__vsubus, clamped_to<Part>(a - b))
SIMD_UNSIGNED(__vavgu, (a + b + 1) / 2)
SIMD_UNSIGNED(__vhaddu, (a + b) / 2)
SIMD_UNSIGNED(__vcmpeq, -int(a == b))
SIMD_UNSIGNED(__vcmpne, -int(a != b))
SIMD_UNSIGNED(__vseteq, a == b)
SIMD_UNSIGNED(__vsetne, a != b)
SIMD_SIGNED(__vabs, llabs(a))
SIMD_SIGNED(__vabsss, clamped_to<Part>(llabs(a)))
SIMD_SIGNED(__vnegss, clamped_to<Part>(-a))
SIMD_SIGNED(__vaddss, clamped_to<Part>(a + b))
SIMD_SIGNED(__vsubss, clamped_to<Part>(a - b))
SIMD(__vmin, min(a, b))
SIMD(__vmax, max(a, b))
SIMD(__vabsdiff, llabs(a - b))
SIMD_COMPARISON(lt, a < b)
SIMD_COMPARISON(le, a <= b)
SIMD_COMPARISON(gt, a > b)
SIMD_COMPARISON(ge, a >= b)

#define DPX_RELU(name, result)                          \
  PACKED(name##_s32_relu, int, int32_t, max(result, 0)) \
  PACKED(name##_s16x2_relu, unsigned, int16_t, max(result, 0))
#define DPX(name, result)                          \
  PACKED(name##_s32, int, int32_t, result)         \
  PACKED(name##_u32, unsigned, uint32_t, result)   \
  PACKED(name##_s16x2, unsigned, int16_t, result)  \
  PACKED(name##_u16x2, unsigned, uint16_t, result) \
  DPX_RELU(name, result)

DPX_RELU(__vimin, min(a, b))
DPX_RELU(__vimax, max(a, b))
DPX(__vimin3, min(min(a, b), c))
DPX(__vimax3, max(max(a, b), c))
DPX(__viaddmin, min(Part(a + b), c))
DPX(__viaddmax, max(Part(a + b), c))

/* These also say whether the first argument won. */
#define DPX_CHOICE(name, Word, Part, first_wins)                                          \
  inline Word name##32(Word a, Word b, bool *first) {                                     \
    *first = a first_wins b;                                                              \
    return *first ? a : b;                                                                \
  }                                                                                       \
  inline unsigned name##16x2(unsigned a, unsigned b, bool *first_high, bool *first_low) { \
    unsigned high = name##32(Part(a >> 16), Part(b >> 16), first_high);                   \
    return high << 16 | uint16_t(name##32(Part(a), Part(b), first_low));                  \
  }

DPX_CHOICE(__vibmin_s, int, int16_t, <=)
DPX_CHOICE(__vibmax_s, int, int16_t, >=)
DPX_CHOICE(__vibmin_u, unsigned, uint16_t, <=)
DPX_CHOICE(__vibmax_u, unsigned, uint16_t, >=)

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

#define SUM_OF_DIFFERENCES(name, Part, differences)                       \
  inline unsigned name(unsigned a, unsigned b) {                          \
    return dot_parts<Part, uint8_t>(differences(a, b), 0x01010101, 0, 0); \
  }

SUM_OF_DIFFERENCES(__vsadu2, uint16_t, __vabsdiffu2)
SUM_OF_DIFFERENCES(__vsads2, uint16_t, __vabsdiffs2)
SUM_OF_DIFFERENCES(__vsadu4, uint8_t, __vabsdiffu4)
SUM_OF_DIFFERENCES(__vsads4, uint8_t, __vabsdiffs4)

#undef PACKED
#undef SIMD_UNSIGNED
#undef SIMD_SIGNED
#undef SIMD
#undef SIMD_COMPARISON
#undef DPX_RELU
#undef DPX
#undef DPX_CHOICE
#undef DOT
#undef SUM_OF_DIFFERENCES
