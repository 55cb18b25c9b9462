/* What a back end is given to run: a job, and the memory behind each of the job's pointers. */
#pragma once

#include "core/common/portable.h"
#include "guard.h"

#include <latch/matrix.h>

enum {
  LATCH_MEMORY_ALIGNMENT = 256, /* of every allocation, and of each array that is laid out in one */
  LATCH_MAX_BINDINGS = 80,      /* pointers in one job */
};

typedef struct {
  int number; /* its place in ops/operations.def */
  const char *name;
} LatchOperation;

/* One pointer of a job, which already holds `memory + offset`. A back end whose memory has handles
 * and no addresses passes `memory` and `offset` to its kernels instead. */
typedef struct {
  uint32_t field; /* the pointer's offset in the job */
  LatchAccess access;
  void *memory; /* as the back end's `allocate` gave it, or as it was imported */
  size_t offset;
  bool is_mappable; /* the host can reach it. Only a copy gets such memory of another device. */
} LatchBinding;

/* All of it is valid only during the call to `run`. */
typedef struct {
  LatchOperation operation;
  const void *job;
  size_t job_size;
  const LatchBinding *bindings; /* one for each of the job's pointers to memory that is not NULL */
  int binding_count;
  const LatchGuard *guard; /* NULL unless the back end has LATCH_CAN_ABANDON */
} LatchWork;

/* The temporary arrays that a job asks for. The core lays them out in one block of device memory,
 * whose contents are undefined, and binds each to its pointer. */
typedef struct {
  size_t size;
  int count;
  struct {
    void *field;
    size_t offset;
  } arrays[LATCH_MAX_BINDINGS];
} LatchScratch;

/* Lays arrays out one after another: adds `size` bytes to `*total`, and returns their offset. */
static inline size_t latch_layout_add(size_t *total, size_t size) {
  size_t offset = *total;
  *total += align_up(size, LATCH_MEMORY_ALIGNMENT);
  return offset;
}

/* The address of a job's field. It does not compile unless the field is a pointer. */
#define LATCH_POINTER_FIELD(field) ((void)sizeof *(field), (void *)&(field))

/* Asks for `size` bytes of scratch for the pointer `field`. Too many arrays fail the submission. */
#define LATCH_RESERVE(scratch, field, size) \
  latch_scratch_reserve(scratch, LATCH_POINTER_FIELD(field), size)

static inline void latch_scratch_reserve(LatchScratch *scratch, void *field, size_t size) {
  int index = scratch->count++;
  if (index < LATCH_MAX_BINDINGS) {
    scratch->arrays[index].field = field;
    scratch->arrays[index].offset = latch_layout_add(&scratch->size, size);
  }
}
