/* Loads, stores and atomics. Threads change only at barriers and warp operations, so plain
 * accesses are atomic and ordered. */
#pragma once

inline void __threadfence() {
}
#define __threadfence_block __threadfence
#define __threadfence_system __threadfence

template <class T> T __ldg(const T *address) {
  return *address;
}
#define __ldca __ldg
#define __ldcg __ldg
#define __ldcs __ldg
#define __ldcv __ldg
#define __ldlu __ldg

template <class T, class Value> void __stwb(T *address, Value value) {
  *address = value;
}
#define __stcg __stwb
#define __stcs __stwb
#define __stwt __stwb

#define ATOMIC(name, updated)                                       \
  template <class T, class Value> T name(T *address, Value given) { \
    T old = *address, value = T(given);                             \
    *address = (updated);                                           \
    return old;                                                     \
  }

ATOMIC(atomicAdd, old + value)
ATOMIC(atomicSub, old - value)
ATOMIC(atomicExch, value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)
ATOMIC(atomicAnd, (old & value))
ATOMIC(atomicOr, old | value)
ATOMIC(atomicXor, old ^ value)
ATOMIC(atomicInc, old >= value ? 0 : old + 1)
ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

#undef ATOMIC

template <class T, class Expected, class Value>
T atomicCAS(T *address, Expected expected, Value value) {
  return atomicExch(address, *address == T(expected) ? T(value) : *address);
}
