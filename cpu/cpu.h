/* The CPU back end's operations, and the call with which they spread their work over threads. */
#pragma once

#include "core/common/thread_pool.h"

#include <stdbool.h>

typedef struct LatchVectors LatchVectors;
typedef struct LatchWorkers LatchWorkers;

/* Calls task(context, i, worker) for every i from 0 up to `count`, in any order and on several
 * threads, and returns when all are done. `worker` is below the device's multiprocessors and is
 * unique among the calls that run at once, so it can pick scratch memory.
 *
 * Once the job is abandoned, this skips the remaining tasks and returns false, as do all later
 * calls. Code outside a task must then not use what the tasks would have written. */
bool latch_workers_run(LatchWorkers *workers, int count, LatchTask task, const void *context);

/* The device's table of vector routines. See vectors.h. */
const LatchVectors *latch_workers_vectors(const LatchWorkers *workers);

/* An operation cannot fail: the core has allocated all its memory. */
#define LATCH_OPERATION(name, Job) \
  struct Job;                      \
  void latch_cpu_##name(LatchWorkers *workers, const struct Job *job);
#include "ops/operations.def"
#undef LATCH_OPERATION
