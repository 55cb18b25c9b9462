#include "core/common/thread_pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* The tasks of one call of latch_threads_run(). Threads claim them one at a time. */
typedef struct Batch {
  struct Batch *next;
  LatchTask task;
  const void *context;
  int count;
  atomic_int claimed;
  int helpers; /* how many of the pool's threads are running its tasks */
} Batch;

struct LatchThreads {
  pthread_mutex_t lock;
  pthread_cond_t batch_added, helper_left;
  Batch *batches;
  bool is_stopping;
  int thread_count;
  atomic_int last_number; /* the threads number themselves from 1; a caller is worker 0 */
  pthread_t threads[LATCH_MAX_WORKERS];
};

static void work_on(Batch *batch, int worker) {
  for (int index; (index = batch->claimed++) < batch->count;)
    batch->task(batch->context, index, worker);
}

static void *help(void *argument) {
  LatchThreads *pool = argument;
  int number = ++pool->last_number;
  pthread_setname_np(pthread_self(), "latch-worker");
  pthread_mutex_lock(&pool->lock);
  while (!pool->is_stopping) {
    Batch *batch = pool->batches;
    while (batch && batch->claimed >= batch->count)
      batch = batch->next;
    if (!batch) {
      pthread_cond_wait(&pool->batch_added, &pool->lock);
      continue;
    }
    batch->helpers++;
    pthread_mutex_unlock(&pool->lock);
    work_on(batch, number);
    pthread_mutex_lock(&pool->lock);
    if (--batch->helpers == 0)
      pthread_cond_broadcast(&pool->helper_left);
  }
  pthread_mutex_unlock(&pool->lock);
  return NULL;
}

LatchThreads *latch_threads_new(int count) {
  LatchThreads *pool = malloc(sizeof *pool);
  if (!pool)
    return NULL;
  *pool =
      (LatchThreads){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
  /* A thread that cannot be started is no error: the others do its share. */
  while (pool->thread_count < count - 1 &&
         pthread_create(&pool->threads[pool->thread_count], NULL, help, pool) == 0)
    pool->thread_count++;
  return pool;
}

void latch_threads_free(LatchThreads *pool) {
  pthread_mutex_lock(&pool->lock);
  pool->is_stopping = true;
  pthread_cond_broadcast(&pool->batch_added);
  pthread_mutex_unlock(&pool->lock);
  for (int i = 0; i < pool->thread_count; i++)
    pthread_join(pool->threads[i], NULL);
  free(pool);
}

void latch_threads_run(LatchThreads *pool, int count, LatchTask task, const void *context) {
  Batch batch = {.task = task, .context = context, .count = count};
  if (count <= 1 || pool->thread_count == 0) {
    work_on(&batch, 0);
    return;
  }
  pthread_mutex_lock(&pool->lock);
  batch.next = pool->batches;
  pool->batches = &batch;
  pthread_mutex_unlock(&pool->lock);
  if (count > pool->thread_count)
    pthread_cond_broadcast(&pool->batch_added);
  else
    for (int i = 1; i < count; i++)
      pthread_cond_signal(&pool->batch_added);

  work_on(&batch, 0);

  pthread_mutex_lock(&pool->lock);
  Batch **link = &pool->batches;
  while (*link != &batch)
    link = &(*link)->next;
  *link = batch.next;
  while (batch.helpers > 0)
    pthread_cond_wait(&pool->helper_left, &pool->lock);
  pthread_mutex_unlock(&pool->lock);
}
