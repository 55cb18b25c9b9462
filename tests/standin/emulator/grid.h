/* Runs a kernel's grid on the calling thread, one launch at a time in the whole process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)

enum {
  GRID_WARP = 32,
  GRID_MAX_THREADS = 1024,
  GRID_POISON = 0xcd, /* fills whatever a GPU would leave undefined */
};

typedef struct {
  unsigned x, y, z;
} GridIndex;

typedef struct GridKernel {
  const char *name;
  void (*run)(const void *job);
  size_t job_bytes;
  unsigned max_threads;
  uint64_t launches;
  struct GridKernel *next;
} GridKernel;

typedef struct {
  GridKernel *kernel;
  GridIndex blocks, threads;
  size_t shared_bytes;
  void *job;
  int capability; /* 90 for 9.0 */
} GridLaunch;

/* For the driver. */
GridKernel *grid_find_kernel(const char *name);
/* Returns NULL, or what the kernel did that stopped it. */
const char *grid_run(const GridLaunch *launch);

/* For kernels. */
extern GridIndex threadIdx, blockIdx, blockDim, gridDim;
extern uint8_t *grid_shared_memory;
extern int grid_capability;

void grid_add_kernel(GridKernel *kernel);
__attribute__((noreturn)) void grid_fault(const char *cause);

/* Waits for the block's other threads, and returns how many of them all voted true. */
int grid_meet_block(bool vote);

/* Waits for the lanes in `mask` that have not exited. `combine` then runs once, with each one's
 * `note` to read and write. */
typedef void GridCombine(void *const notes[GRID_WARP], uint32_t lanes);
void grid_meet_warp(uint32_t mask, void *note, GridCombine *combine);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
