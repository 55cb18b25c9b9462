/* Launches the tracker's steps: see track_job.h. */
#include "opencl/kernels/track_shapes.h"

#include "opencl/kernels/smooth_kernels.h"
#include "opencl/kernels/track_kernels.h"

LatchStatus latch_opencl_smooth(LatchQueue *queue, const SmoothJob *job) {
  LatchGrid strips = {divide_up(job->grey.width, SMOOTH_COLUMNS),
                      divide_up(job->grey.height, SMOOTH_ROWS)};
  return launch_smooth_pyramid(queue, job, strips);
}

static LatchGrid grid_of(int items) {
  return (LatchGrid){divide_up(items, TRACK_GROUP)};
}

LatchStatus latch_opencl_track(LatchQueue *queue, const TrackJob *job) {
  int preparations = track_hint_count(job) + SHARPNESS_PROBES + track_proposal_count(job);
  LATCH_TRY(launch_prepare_tracks(queue, job, grid_of(preparations)));
  LATCH_TRY(launch_follow_tracks(queue, job, grid_of(job->slot_count)));
  LATCH_TRY(launch_rank_candidates(queue, job, grid_of(track_candidate_count(job))));
  LATCH_TRY(launch_choose_tracks(queue, job, (LatchGrid){track_part_count(job)}));
  return launch_list_tracks(queue, job, (LatchGrid){track_part_count(job)});
}

LatchStatus latch_opencl_publish_tracks(LatchQueue *queue, const TrackJob *job) {
  return launch_publish_tracks(queue, job, grid_of(job->slot_count));
}
