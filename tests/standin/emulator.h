/* What nvcc gives a kernel, for a C++ compiler. */
#pragma once

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/grid.h"

/* Define it as 750 to run the code that older GPUs get. */
#ifndef __CUDA_ARCH__
#define __CUDA_ARCH__ 900
#endif

#define __host__
#define __device__
#define __constant__
#define __shared__ static /* one block runs at a time */
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

#define LATCH_KERNEL(name, Job, threads) EMULATED_KERNEL(name, Job, threads)
#define EMULATED_KERNEL(name, Job, threads)                                    \
  static void name(const Job &job);                                            \
  __attribute__((constructor)) static void add_##name() {                      \
    auto run = [](const void *job) { name(*static_cast<const Job *>(job)); };  \
    static GridKernel kernel = {#name, run, sizeof(Job), threads, 0, nullptr}; \
    grid_add_kernel(&kernel);                                                  \
  }                                                                            \
  static void name(const Job &job)

constexpr int warpSize = GRID_WARP;

inline uint8_t *dynamic_shared_memory() {
  return grid_shared_memory;
}

[[noreturn]] inline void __trap() {
  grid_fault("trapped");
}

#include "intrinsics/collective.h"
#include "intrinsics/memory.h"
#include "intrinsics/packed.h"
#include "intrinsics/scalar.h"
#include "intrinsics/vector.h"
