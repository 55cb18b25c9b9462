/* Intrinsics on single values. */
#pragma once

template <class A, class B> constexpr auto min(A a, B b) -> decltype(a + b) {
  using T = decltype(a + b);
  return b != b || T(a) < T(b) ? T(a) : T(b); /* a NaN loses */
}

template <class A, class B> constexpr auto max(A a, B b) -> decltype(a + b) {
  using T = decltype(a + b);
  return b != b || T(a) > T(b) ? T(a) : T(b);
}

inline unsigned __brev(unsigned word) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; bit++)
    reversed |= (word >> bit & 1) << (31 - bit);
  return reversed;
}

/* Bytes 0 to 3 are those of `low`. Each of the selector's four nibbles picks one of the eight. */
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  uint64_t bytes = uint64_t(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++)
    result |= unsigned(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

/* clang-format off */
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
/* clang-format on */

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) << shift % 32 >> 32;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) >> shift % 32;
}

inline float __saturatef(float value) {
  return min(max(value, 0.F), 1.F);
}

/* A GPU's conversion saturates, and turns NaN into 0. */
inline int __float2int_rn(double value) {
  return value != value ? 0 : int(min(max(rint(value), INT32_MIN), INT32_MAX));
}

inline float __uint_as_float(unsigned bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}
