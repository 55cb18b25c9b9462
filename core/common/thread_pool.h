/* A pool of threads that share out numbered tasks, and sleep when there are none. */
#pragma once

enum {
  LATCH_MAX_WORKERS = 16
};

typedef struct LatchThreads LatchThreads;
typedef void (*LatchTask)(const void *context, int index, int worker);

/* `count` includes the thread that calls latch_threads_run(), and is at most LATCH_MAX_WORKERS.
 * NULL if memory is short. */
LatchThreads *latch_threads_new(int count);
void latch_threads_free(LatchThreads *pool);

/* Calls task(context, i, worker) for every i from 0 up to `count`, in any order and on several
 * threads, and returns when all are done. `worker` is below the pool's count and is unique among
 * this call's tasks that run at once. Several threads may call this at once. */
void latch_threads_run(LatchThreads *pool, int count, LatchTask task, const void *context);
