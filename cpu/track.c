/* The tracker on the CPU: its image pyramid, and then its stages in order. The arithmetic is in
 * ops/track/, shared with the GPU; this file only divides the work among threads. */
#include "team.h"
#include "vectors.h"

#include "ops/track/publish_math.h"
#include "ops/track/pyramid_math.h"

#include <string.h>

enum {
  STRIP_ROWS = 1 << (TRACK_LEVELS - 1), /* of a task; they halve to one at the coarsest level */
  ITEMS_PER_TASK = 32,
};

/* Makes a row of the finest level with a separable filter of five taps. */
LATCH_INLINE void smooth_row(const SmoothJob *job, int y) {
  const uint8_t *rows[2 * SMOOTH_RADIUS + 1];
  for (int i = 0; i <= 2 * SMOOTH_RADIUS; i++)
    rows[i] = plane_row(job->grey, clamp_int(y + i - SMOOTH_RADIUS, 0, job->grey.height - 1));
  int width = max_int(job->grey.width, 1); /* tells the compiler that columns[0] is written */
  uint16_t padded[LATCH_MAX_IMAGE_SIDE + 2 * SMOOTH_RADIUS], *columns = padded + SMOOTH_RADIUS;
  for (int x = 0; x < width; x++)
    columns[x] = smooth_five(rows[0][x], rows[1][x], rows[2][x], rows[3][x], rows[4][x]);
  for (int i = 1; i <= SMOOTH_RADIUS; i++) {
    columns[-i] = columns[0];
    columns[width - 1 + i] = columns[width - 1];
  }
  uint16_t *restrict smooth = pyramid_row(&job->pyramid, 0, y);
  for (int x = 0; x < width; x++)
    smooth[x] = smooth_round(
        smooth_five(padded[x], padded[x + 1], padded[x + 2], padded[x + 3], padded[x + 4]));
}

LATCH_INLINE void smooth_strip(const SmoothJob *job, int strip) {
  const TrackPyramid *pyramid = &job->pyramid;
  int first = strip * STRIP_ROWS, end = min_int(first + STRIP_ROWS, pyramid->height);
  for (int y = first; y < end; y++)
    smooth_row(job, y);
  for (int level = 1; level < TRACK_LEVELS; level++)
    for (int y = first >> level; y < end >> level; y++) {
      const uint16_t *upper = pyramid_row(pyramid, level - 1, 2 * y);
      const uint16_t *lower = pyramid_row(pyramid, level - 1, 2 * y + 1);
      uint16_t *restrict row = pyramid_row(pyramid, level, y);
      for (int x = 0, width = pyramid->width >> level; x < width; x++)
        row[x] = halved_pixel(upper, lower, x);
    }
}
LATCH_CPU_TASK(smooth_strip)

void latch_cpu_smooth(LatchWorkers *workers, const SmoothJob *job) {
  memset(job->zeroed, 0, job->zeroed_count * sizeof *job->zeroed);
  latch_workers_run(workers, divide_up(job->grey.height, STRIP_ROWS),
                    latch_workers_vectors(workers)->smooth_strip, job);
}

static int task_count(int items) {
  return divide_up(items, ITEMS_PER_TASK);
}

static int end_of_task(int task, int count) {
  return min_int((task + 1) * ITEMS_PER_TASK, count);
}

static int new_track_count(const TrackJob *job) {
  return job->scratch.counts->all - job->scratch.counts->old;
}

LATCH_INLINE void follow_tracks(const TrackJob *job, int task) {
  for (int i = task * ITEMS_PER_TASK; i < end_of_task(task, job->slot_count); i++)
    track_follow(job, i);
}
LATCH_CPU_TASK(follow_tracks)

LATCH_INLINE void propose_tracks(const TrackJob *job, int task) {
  for (int i = task * ITEMS_PER_TASK; i < end_of_task(task, track_proposal_count(job)); i++)
    track_propose(job, i);
}
LATCH_CPU_TASK(propose_tracks)

static void rank_task(const void *context, int task, int worker) {
  const TrackJob *job = context;
  for (int i = task * ITEMS_PER_TASK; i < end_of_task(task, track_candidate_count(job)); i++)
    track_rank(job, i);
}

LATCH_INLINE void start_tracks(const TrackJob *job, int task) {
  for (int i = task * ITEMS_PER_TASK; i < end_of_task(task, new_track_count(job)); i++)
    track_start(job, i);
}
LATCH_CPU_TASK(start_tracks)

void latch_cpu_track(LatchWorkers *workers, const TrackJob *job) {
  for (int i = 0; i < track_hint_count(job); i++)
    track_hint(job, i);
  for (int i = 0; i < SHARPNESS_PROBES; i++)
    track_probe_sharpness(job, i);
  const LatchVectors *vectors = latch_workers_vectors(workers);
  latch_workers_run(workers, task_count(track_proposal_count(job)), vectors->propose_tracks, job);
  latch_workers_run(workers, task_count(job->slot_count), vectors->follow_tracks, job);
  if (!latch_workers_run(workers, task_count(track_candidate_count(job)), rank_task, job))
    return;
  for (int part = 0; part < track_part_count(job); part++)
    track_choose(job, NULL, part);
  for (int part = 0; part < track_part_count(job); part++)
    track_list(job, part);
}

void latch_cpu_publish_tracks(LatchWorkers *workers, const TrackJob *job) {
  for (int i = 0; i < job->scratch.counts->all; i++)
    track_publish(job, i, &job->points.keypoints[i], &job->result.tracks[i], &job->result.list[i]);
  for (int i = 0; i < job->slot_count; i++)
    track_tidy(job, i);
  latch_workers_run(workers, task_count(new_track_count(job)),
                    latch_workers_vectors(workers)->start_tracks, job);
}
