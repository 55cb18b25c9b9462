#include "copy_job.h"
#include "cpu.h"

#include <string.h>

/* One core copies at a fraction of what a GPU's bus carries, so several share a large picture. */
enum {
  LEAST_BAND_BYTES = 256 << 10, /* under this, waking a thread takes longer than the copy */
  MOST_BANDS = 4,
};

static int count_bands(Plane plane) {
  size_t bands = (size_t)plane.width * plane.height / LEAST_BAND_BYTES;
  return bands < MOST_BANDS ? max_int((int)bands, 1) : MOST_BANDS;
}

static void copy_band(const void *context, int band, int worker) {
  const CopyJob *job = context;
  int64_t height = job->source.height, bands = count_bands(job->source);
  for (int y = (int)(height * band / bands); y < height * (band + 1) / bands; y++)
    memcpy(plane_row(job->target, y), plane_row(job->source, y), job->source.width);
}

void latch_cpu_copy(LatchWorkers *workers, const CopyJob *job) {
  latch_workers_run(workers, count_bands(job->source), copy_band, job);
}
