/* Launches the tracker's steps: see track_job.h. */
#include "cuda/kernels/track_shapes.h"

#include "cuda/kernels/smooth_kernels.h"
#include "cuda/kernels/track_kernels.h"

LatchStatus latch_cuda_smooth(LatchQueue *queue, const SmoothJob *job) {
  return launch_smooth_pyramid(queue, job,
                               (LatchGrid){divide_up(job->grey.width, PYRAMID_TILE_WIDTH),
                                           divide_up(job->grey.height, PYRAMID_TILE_HEIGHT),
                                           SMOOTH_THREADS});
}

LatchStatus latch_cuda_track(LatchQueue *queue, const TrackJob *job) {
  int preparing_blocks = divide_up(track_hint_count(job), TRACK_THREADS) +
                         divide_up(job->slot_count, TRACK_THREADS) +
                         divide_up(SHARPNESS_PROBES + track_proposal_count(job), TRACK_TEAMS);
  int ranking_blocks = divide_up(track_candidate_count(job), TRACK_TEAMS);
  LATCH_TRY(launch_prepare_tracks(queue, job, (LatchGrid){preparing_blocks, 1, TRACK_THREADS}));
  LATCH_TRY(launch_follow_tracks(queue, job, (LatchGrid){job->slot_count, 1, WARP_THREADS}));
  LATCH_TRY(launch_rank_candidates(queue, job, (LatchGrid){ranking_blocks, 1, TRACK_THREADS}));
  LatchGrid parts = {track_part_count(job), 1, CHOOSE_THREADS};
  LATCH_TRY(launch_choose_tracks(queue, job, parts));
  return launch_list_tracks(queue, job, parts);
}

LatchStatus latch_cuda_publish_tracks(LatchQueue *queue, const TrackJob *job) {
  int blocks = divide_up(job->budget, TRACK_THREADS) + divide_up(job->slot_count, TRACK_THREADS) +
               divide_up(job->budget, TRACK_TEAMS);
  return launch_publish_tracks(queue, job, (LatchGrid){blocks, 1, TRACK_THREADS});
}
