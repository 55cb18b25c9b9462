/* Device and pinned memory. Both are the host's, so the address sanitizer guards them. */
#include "driver.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
  ALIGNMENT = 256,
};

typedef struct {
  char *start;
  size_t size;
  bool pinned;
  CUcontext context;
} Allocation;

static void *allocations; /* a search tree */

static int compare_ranges(const void *first, const void *second) {
  const Allocation *a = first, *b = second;
  if ((uintptr_t)a->start + a->size <= (uintptr_t)b->start)
    return -1;
  return (uintptr_t)b->start + b->size <= (uintptr_t)a->start;
}

static Allocation *find_allocation(const void *address) {
  Allocation byte = {.start = (char *)address, .size = 1};
  Allocation **found = tfind(&byte, &allocations, compare_ranges);
  return found ? *found : NULL;
}

RangeKind range_kind(const void *start, size_t size) {
  const Allocation *allocation = find_allocation(start);
  if (!allocation)
    return RANGE_PAGEABLE;
  if (size > (size_t)(allocation->start + allocation->size - (const char *)start))
    return RANGE_OVERRUN;
  return allocation->pinned ? RANGE_PINNED : RANGE_DEVICE;
}

static size_t total_bytes(void) {
  return (size_t)settings[STANDIN_MEMORY_MIB] << 20;
}

static size_t free_bytes(void) {
  size_t used = counters[current_context()->gpu][STANDIN_DEVICE_BYTES];
  return used < total_bytes() ? total_bytes() - used : 0;
}

static CUresult allocate(void **start, size_t size, bool pinned) {
  EXPECT(size > 0, CUDA_ERROR_INVALID_VALUE, "the size is 0");
  if (countdown_strikes(STANDIN_FAIL_ALLOCATION) || (!pinned && size > free_bytes()) ||
      posix_memalign(start, ALIGNMENT, size) != 0)
    return CUDA_ERROR_OUT_OF_MEMORY;
  memset(*start, GRID_POISON, size);
  Allocation *allocation = allocate_zeroed(sizeof *allocation);
  *allocation = (Allocation){*start, size, pinned, current_context()};
  tsearch(allocation, &allocations, compare_ranges);
  tally(STANDIN_ALLOCATIONS, 1);
  tally(pinned ? STANDIN_PINNED_BYTES : STANDIN_DEVICE_BYTES, (long)size);
  return CUDA_SUCCESS;
}

/* Like a real driver, this waits for all of the context's work. */
static CUresult release(void *start, bool pinned) {
  Allocation *allocation = find_allocation(start);
  EXPECT(allocation && allocation->start == start && allocation->pinned == pinned,
         CUDA_ERROR_INVALID_VALUE, "no such allocation starts there");
  EXPECT(allocation->context == current_context(), CUDA_ERROR_INVALID_CONTEXT,
         "the memory is not of the current context");
  context_finish(allocation->context);
  tally(pinned ? STANDIN_PINNED_BYTES : STANDIN_DEVICE_BYTES, -(long)allocation->size);
  tdelete(allocation, &allocations, compare_ranges);
  free(allocation->start);
  free(allocation);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
  ENTER(NEEDS_CONTEXT);
  void *start = NULL;
  TRY(allocate(&start, size, false));
  *address = (CUdeviceptr)start;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  ENTER_RELEASE(NEEDS_CONTEXT);
  TRY(release((void *)address, false));
  return call.outcome;
}

CUresult cuMemHostAlloc(void **start, size_t size, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  return allocate(start, size, true);
}

CUresult cuMemFreeHost(void *start) {
  ENTER_RELEASE(NEEDS_CONTEXT);
  TRY(release(start, true));
  return call.outcome;
}
