/* Runs the CPU device's tasks on its threads. Several streams may use them at once. */
#include "workers.h"

#include <stdlib.h>

struct LatchPool {
  LatchThreads *threads;
  LatchVectors vectors;
};

LatchPool *latch_pool_new(int count, int vector_level) {
  LatchPool *pool = calloc(1, sizeof *pool);
  if (!pool || !(pool->threads = latch_threads_new(count))) {
    free(pool);
    return NULL;
  }
  latch_vectors_init(&pool->vectors, vector_level);
  return pool;
}

void latch_pool_free(LatchPool *pool) {
  latch_threads_free(pool->threads);
  free(pool);
}

LatchVectors *latch_pool_vectors(LatchPool *pool) {
  return &pool->vectors;
}

const LatchVectors *latch_workers_vectors(const LatchWorkers *workers) {
  return latch_pool_vectors(workers->pool);
}

static bool is_abandoned(const LatchWorkers *workers) {
  return workers->guard && latch_guard_is_abandoned(workers->guard);
}

typedef struct {
  const LatchWorkers *workers;
  LatchTask task;
  const void *context;
} GuardedTask;

static void run_unless_abandoned(const void *context, int index, int worker) {
  const GuardedTask *guarded = context;
  if (!is_abandoned(guarded->workers))
    guarded->task(guarded->context, index, worker);
}

bool latch_workers_run(LatchWorkers *workers, int count, LatchTask task, const void *context) {
  latch_threads_run(workers->pool->threads, count, run_unless_abandoned,
                    &(GuardedTask){workers, task, context});
  return !is_abandoned(workers);
}
