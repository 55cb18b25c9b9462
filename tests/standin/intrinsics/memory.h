/* Loads and atomics. Threads change only at barriers and warp operations, so plain
 * accesses are atomic and ordered. */
#pragma once

template <class T> T __ldg(const T *address) {
  return *address;
}

#define ATOMIC(name, updated)                                       \
  template <class T, class Value> T name(T *address, Value given) { \
    T old = *address, value = T(given);                             \
    *address = (updated);                                           \
    return old;                                                     \
  }

ATOMIC(atomicAdd, old + value)
ATOMIC(atomicExch, value)
ATOMIC(atomicMin, value < old ? value : old)
ATOMIC(atomicMax, value > old ? value : old)

#undef ATOMIC
