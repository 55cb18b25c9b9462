/* Integer and floating-point intrinsics on single values. */
#pragma once

template <class A, class B> constexpr auto min(A a, B b) -> decltype(a + b) {
  using T = decltype(a + b);
  return b != b || T(a) < T(b) ? T(a) : T(b); /* a NaN loses */
}

template <class A, class B> constexpr auto max(A a, B b) -> decltype(a + b) {
  using T = decltype(a + b);
  return b != b || T(a) > T(b) ? T(a) : T(b);
}

/* Bytes 0 to 3 are those of `low`. Each of the selector's four nibbles picks one of the eight. */
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  uint64_t bytes = uint64_t(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++)
    result |= unsigned(bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned __brev(unsigned bits) {
  unsigned result = 0;
  for (int i = 0; i < 32; i++)
    result |= (bits >> i & 1) << (31 - i);
  return result;
}

template <class To, class From> To same_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

/* A GPU's conversions saturate, and turn NaN into 0. */
template <class T> T saturated(double whole, T lowest, T highest) {
  return whole != whole             ? 0
         : whole <= double(lowest)  ? lowest
         : whole >= double(highest) ? highest
                                    : T(whole);
}

/* clang-format off */
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline uint64_t __brevll(uint64_t bits) { return uint64_t(__brev(bits)) << 32 | __brev(bits >> 32); }

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) << min(shift, 32U) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) >> min(shift, 32U);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

inline int __mulhi(int a, int b) { return int64_t(a) * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return __uint128_t(a) * b >> 64; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + llabs(int64_t(a) - b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + llabs(int64_t(a) - b); }

inline int __float_as_int(float value) { return same_bits<int>(value); }
inline unsigned __float_as_uint(float value) { return same_bits<unsigned>(value); }
inline float __int_as_float(int bits) { return same_bits<float>(bits); }
inline float __uint_as_float(unsigned bits) { return same_bits<float>(bits); }
inline long long __double_as_longlong(double value) { return same_bits<long long>(value); }
inline double __longlong_as_double(long long bits) { return same_bits<double>(bits); }

inline float __int2float_rn(int value) { return value; }
inline float __uint2float_rn(unsigned value) { return value; }
inline float __ll2float_rn(long long value) { return value; }
inline float __double2float_rn(double value) { return value; }

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline float __frcp_rn(float value) { return 1 / value; }
inline float __fsqrt_rn(float value) { return sqrtf(value); }
inline float __saturatef(float value) { return min(max(value, 0.F), 1.F); }

#define ROUNDINGS(name, T, lowest, highest)                                                \
  inline T name##_rn(double value) { return saturated<T>(rint(value), lowest, highest); }  \
  inline T name##_rz(double value) { return saturated<T>(trunc(value), lowest, highest); } \
  inline T name##_rd(double value) { return saturated<T>(floor(value), lowest, highest); } \
  inline T name##_ru(double value) { return saturated<T>(ceil(value), lowest, highest); }
/* clang-format on */

ROUNDINGS(__float2int, int, INT32_MIN, INT32_MAX)
ROUNDINGS(__float2uint, unsigned, 0, UINT32_MAX)
ROUNDINGS(__double2int, int, INT32_MIN, INT32_MAX)

#undef ROUNDINGS
