/* The threads that share the CPU device's operations. Several streams may use them at once. */
#include "workers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct Batch {
  struct Batch *next;
  LatchTask task;
  const void *context;
  int count;
  atomic_int claimed;
  int helpers; /* threads of the pool that are inside it */
} Batch;

struct LatchWorkers {
  pthread_mutex_t lock;
  pthread_cond_t batch_added, helper_left;
  Batch *batches;
  bool is_stopping;
  int thread_count;
  atomic_int last_number;
  pthread_t threads[LATCH_MAX_WORKERS];
};

static void work_on(Batch *batch, int worker) {
  for (int index; (index = batch->claimed++) < batch->count;)
    batch->task(batch->context, index, worker);
}

static void *help(void *argument) {
  LatchWorkers *workers = argument;
  int number = ++workers->last_number;
  pthread_setname_np(pthread_self(), "latch-worker");
  pthread_mutex_lock(&workers->lock);
  while (!workers->is_stopping) {
    Batch *batch = workers->batches;
    while (batch && batch->claimed >= batch->count)
      batch = batch->next;
    if (!batch) {
      pthread_cond_wait(&workers->batch_added, &workers->lock);
      continue;
    }
    batch->helpers++;
    pthread_mutex_unlock(&workers->lock);
    work_on(batch, number);
    pthread_mutex_lock(&workers->lock);
    if (--batch->helpers == 0)
      pthread_cond_broadcast(&workers->helper_left);
  }
  pthread_mutex_unlock(&workers->lock);
  return NULL;
}

LatchWorkers *latch_workers_new(int count) {
  LatchWorkers *workers = malloc(sizeof *workers);
  if (!workers)
    return NULL;
  *workers =
      (LatchWorkers){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};
  /* With fewer threads than asked for, the work is only slower. */
  while (workers->thread_count < count - 1 &&
         pthread_create(&workers->threads[workers->thread_count], NULL, help, workers) == 0)
    workers->thread_count++;
  return workers;
}

void latch_workers_free(LatchWorkers *workers) {
  pthread_mutex_lock(&workers->lock);
  workers->is_stopping = true;
  pthread_cond_broadcast(&workers->batch_added);
  pthread_mutex_unlock(&workers->lock);
  for (int i = 0; i < workers->thread_count; i++)
    pthread_join(workers->threads[i], NULL);
  free(workers);
}

void latch_workers_run(LatchWorkers *workers, int count, LatchTask task, const void *context) {
  Batch batch = {.task = task, .context = context, .count = count};
  if (count <= 1 || workers->thread_count == 0) {
    work_on(&batch, 0);
    return;
  }
  pthread_mutex_lock(&workers->lock);
  batch.next = workers->batches;
  workers->batches = &batch;
  pthread_mutex_unlock(&workers->lock);
  if (count > workers->thread_count)
    pthread_cond_broadcast(&workers->batch_added);
  else
    for (int i = 1; i < count; i++)
      pthread_cond_signal(&workers->batch_added);

  work_on(&batch, 0);

  pthread_mutex_lock(&workers->lock);
  Batch **link = &workers->batches;
  while (*link != &batch)
    link = &(*link)->next;
  *link = batch.next;
  while (batch.helpers > 0)
    pthread_cond_wait(&workers->helper_left, &workers->lock);
  pthread_mutex_unlock(&workers->lock);
}
