/* What an operation of the CPU back end is written against. */
#pragma once

#include <stdbool.h>

typedef struct LatchWorkers LatchWorkers;

enum {
  LATCH_MAX_WORKERS = 16
};

/* Calls task(context, i, worker) for every i from 0 up to `count`, in any order and on several
 * threads, and returns when all are done. `worker` is below the device's multiprocessors and is
 * unique among the calls that run at once, so it can pick scratch memory. */
void latch_workers_run(LatchWorkers *workers, int count,
                       void (*task)(const void *context, int index, int worker),
                       const void *context);

/* Whether to use the code in x86/. LATCH_CPU_VECTORS=0 turns it off, so that tests reach both. */
bool latch_cpu_has_avx2(void);

/* Compiles a function for processors with AVX2, with the LATCH_INLINE code that it calls. Use it
 * under #ifdef __x86_64__. */
#define LATCH_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

/* An operation cannot fail: the core has allocated all its memory. */
#define LATCH_OPERATION(name, Job) \
  struct Job;                      \
  void latch_cpu_##name(LatchWorkers *workers, const struct Job *job);
#include "operations.def"
#undef LATCH_OPERATION
