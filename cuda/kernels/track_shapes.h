/* How the kernels of the tracker divide their work, which their launches must agree with. */
#pragma once

#include "ops/track/track_job.h"

enum {
  SMOOTH_THREADS = 256,
  TRACK_THREADS = 128,
  TRACK_TEAMS = TRACK_THREADS / WARP_THREADS,
  CHOOSE_THREADS = 1024,
};
