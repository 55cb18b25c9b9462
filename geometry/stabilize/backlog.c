#include "backlog.h"

#include "core/common/fail.h"
#include "own_tracks.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  STAGE_COUNT = 4,
  MESSAGE_BYTES = 512,
};

/* One frame on its way through the stages. */
typedef struct {
  Framing framing;
  LatchMatches *tracked;
  void *copied_points;
  Thumbnails thumbnails;
  Measurement measurement;
  LatchStatus status;
  char
      message[MESSAGE_BYTES]; /* of a failure, which latch_last_error() gives only its own thread */
  Point grid[VIEW_POINTS];
} Entry;

/* How many frames have got past some point. */
typedef struct {
  int64_t count;
  pthread_cond_t changed;
} Progress;

struct Backlog {
  Meter *meter;
  Planner *planner;
  int depth;
  Framing framing; /* of the planner's latest step */
  int64_t retired; /* how many frames the caller has waited for */
  int thread_count;
  pthread_t threads[STAGE_COUNT];

  pthread_mutex_t lock; /* for the next three */
  int claimed_stages;
  bool is_stopping;
  Progress reached[STAGE_COUNT + 1]; /* each stage, and then the end */

  Entry entries[];
};

static bool has_failed(const Entry *entry) {
  return entry->status != LATCH_OK;
}

static void note(Entry *entry, LatchStatus status) {
  entry->status = status;
  if (status != LATCH_OK)
    snprintf(entry->message, sizeof entry->message, "%s", latch_last_error()->message);
}

static void find_background(Backlog *backlog, Entry *entry) {
  if (entry->tracked)
    note(entry, latch_own_tracks_read(entry->tracked, &entry->measurement.points));
  if (!has_failed(entry))
    note(entry, latch_meter_find_background(backlog->meter, &entry->measurement));
  if (has_failed(entry))
    latch_meter_forget_tracks(backlog->meter);
}

static void fit_motion(Backlog *backlog, Entry *entry) {
  if (!has_failed(entry))
    note(entry, latch_meter_fit_motion(backlog->meter, entry->framing.corner, &entry->measurement));
}

static void complete_step(Backlog *backlog, Entry *entry) {
  Step *step = &entry->measurement.step;
  if (has_failed(entry))
    *step = (Step){.begins_shot = true, .motion = SIMILARITY_IDENTITY};
  else if (step->is_measured)
    latch_measurement_fit_wobble(&entry->measurement);
  else
    note(entry, latch_thumbnails_bridge(NULL, &entry->thumbnails, step));
}

static void plan(Backlog *backlog, Entry *entry) {
  if (backlog->planner->count == backlog->planner->capacity)
    latch_planner_take(backlog->planner, backlog->framing, entry->grid);
  latch_planner_add(backlog->planner, &entry->measurement.step);
  backlog->framing = entry->framing;
}

static void (*const STAGES[STAGE_COUNT])(Backlog *, Entry *) = {find_background, fit_motion,
                                                                complete_step, plan};

static void advance(Backlog *backlog, Progress *progress) {
  pthread_mutex_lock(&backlog->lock);
  progress->count++;
  pthread_mutex_unlock(&backlog->lock);
  pthread_cond_signal(&progress->changed);
}

/* False if the backlog is being freed. */
static bool await(Backlog *backlog, Progress *progress, int64_t count) {
  pthread_mutex_lock(&backlog->lock);
  while (progress->count < count && !backlog->is_stopping)
    pthread_cond_wait(&progress->changed, &backlog->lock);
  bool goes_on = !backlog->is_stopping;
  pthread_mutex_unlock(&backlog->lock);
  return goes_on;
}

static void *run_stage(void *argument) {
  Backlog *backlog = argument;
  pthread_setname_np(pthread_self(), "latch-stabilize");
  pthread_mutex_lock(&backlog->lock);
  int stage = backlog->claimed_stages++;
  pthread_mutex_unlock(&backlog->lock);
  for (int64_t frame = 0; await(backlog, &backlog->reached[stage], frame + 1); frame++) {
    STAGES[stage](backlog, &backlog->entries[frame % backlog->depth]);
    advance(backlog, &backlog->reached[stage + 1]);
  }
  return NULL;
}

LatchStatus latch_backlog_new(int depth, Meter *meter, Planner *planner, Backlog **backlog) {
  Backlog *made = calloc(1, sizeof *made + depth * sizeof(Entry));
  if (!made)
    return LATCH_FAIL_HOST_MEMORY();
  *made = (Backlog){meter, planner, depth, .lock = PTHREAD_MUTEX_INITIALIZER};
  for (int i = 0; i <= STAGE_COUNT; i++)
    made->reached[i] = (Progress){0, PTHREAD_COND_INITIALIZER};
  for (; made->thread_count < STAGE_COUNT; made->thread_count++)
    if (pthread_create(&made->threads[made->thread_count], NULL, run_stage, made) != 0) {
      latch_backlog_free(made);
      return LATCH_FAIL(LATCH_ERROR_MEMORY, "the host cannot start a thread for the stabiliser");
    }
  *backlog = made;
  return LATCH_OK;
}

static void release_input(Entry *entry) {
  latch_matches_unref(entry->tracked);
  free(entry->copied_points);
  latch_thumbnails_clear(&entry->thumbnails);
  entry->tracked = entry->copied_points = NULL;
}

void latch_backlog_free(Backlog *backlog) {
  if (!backlog)
    return;
  pthread_mutex_lock(&backlog->lock);
  backlog->is_stopping = true;
  pthread_mutex_unlock(&backlog->lock);
  for (int i = 0; i < STAGE_COUNT; i++)
    pthread_cond_signal(&backlog->reached[i].changed);
  for (int i = 0; i < backlog->thread_count; i++)
    pthread_join(backlog->threads[i], NULL);
  for (int i = 0; i < backlog->depth; i++) {
    release_input(&backlog->entries[i]);
    latch_measurement_clear(&backlog->entries[i].measurement);
  }
  free(backlog);
}

/* Only the caller changes this, so it needs no lock. */
static int64_t added(const Backlog *backlog) {
  return backlog->reached[0].count;
}

LatchStatus latch_backlog_wait(Backlog *backlog, int pending) {
  LatchStatus status = LATCH_OK;
  while (backlog && backlog->retired < added(backlog) - pending) {
    Entry *entry = &backlog->entries[backlog->retired++ % backlog->depth];
    await(backlog, &backlog->reached[STAGE_COUNT], backlog->retired);
    release_input(entry);
    if (has_failed(entry) && status == LATCH_OK)
      status = LATCH_FAIL(entry->status, "%s", entry->message);
  }
  return status;
}

static LatchStatus copy_points(TrackedPoints *points, void **copy) {
  if (points->count == 0)
    return LATCH_OK;
  LatchTrack *tracks = *copy = malloc(points->count * (sizeof(LatchTrack) + sizeof(LatchKeypoint)));
  if (!tracks)
    return LATCH_FAIL_HOST_MEMORY();
  points->tracks = memcpy(tracks, points->tracks, points->count * sizeof(LatchTrack));
  points->keypoints =
      memcpy(tracks + points->count, points->keypoints, points->count * sizeof(LatchKeypoint));
  return LATCH_OK;
}

LatchStatus latch_backlog_add(Backlog *backlog, Framing framing, TrackedPoints points,
                              LatchMatches *tracked, const Thumbnails *thumbnails) {
  LATCH_TRY(latch_backlog_wait(backlog, backlog->depth - 1));
  Entry *entry = &backlog->entries[added(backlog) % backlog->depth];
  if (tracked)
    entry->tracked = latch_matches_ref(tracked);
  else
    LATCH_TRY(copy_points(&points, &entry->copied_points));
  entry->framing = framing;
  entry->thumbnails = latch_thumbnails_share(thumbnails);
  entry->measurement.points = points;
  entry->status = LATCH_OK;
  advance(backlog, &backlog->reached[0]);
  return LATCH_OK;
}

const Point *latch_backlog_grid(const Backlog *backlog, int later) {
  return backlog->entries[(added(backlog) - 1 - later) % backlog->depth].grid;
}
