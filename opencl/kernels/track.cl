/* The tracker's steps, a launch for each; ops/track/track_job.h lists them. One item does all the
 * work for a track or a candidate (team.h), and a group chooses among a part of the candidates. The
 * time that the slowest track takes bounds the speed. */
#include "kernel.h"

#include "team.h"
#include "track_shapes.h"

#include "ops/track/publish_math.h"

/* The first items file the hints, the next probe the sharpness, and the rest propose places. */
LATCH_KERNEL(prepare_tracks, TrackJob, TRACK_GROUP) {
  TrackJob own = *job;
  int probe = global_index() - track_hint_count(&own), proposal = probe - SHARPNESS_PROBES;
  if (probe < 0)
    track_hint(&own, global_index());
  else if (proposal < 0)
    track_probe_sharpness(&own, probe);
  else if (proposal < track_proposal_count(&own))
    track_propose(&own, proposal);
}

LATCH_KERNEL(follow_tracks, TrackJob, TRACK_GROUP) {
  TrackJob own = *job;
  if (global_index() < own.slot_count)
    track_follow(&own, global_index());
}

LATCH_KERNEL(rank_candidates, TrackJob, TRACK_GROUP) {
  TrackJob own = *job;
  if (global_index() < track_candidate_count(&own))
    track_rank(&own, global_index());
}

LATCH_KERNEL_SHARING(choose_tracks, TrackJob, CREW, GroupSums) {
  TrackJob own = *job;
  track_choose(&own, shared, group_index());
}

LATCH_KERNEL(list_tracks, TrackJob, CREW) {
  TrackJob own = *job;
  track_list(&own, group_index());
}

LATCH_INLINE void publish_place(const TrackJob *job, int place) {
  const MatchArrays *result = &job->result;
  track_publish(job, place, &job->points.keypoints[place], &result->tracks[place],
                &result->list[place]);
  job->points.mirror_keypoints[place] = job->points.keypoints[place];
  result->mirror_tracks[place] = result->tracks[place];
  if (place < job->scratch.counts->continued)
    result->mirror_list[place] = result->list[place];
}

/* There are at least as many slots as results. */
LATCH_KERNEL(publish_tracks, TrackJob, TRACK_GROUP) {
  TrackJob own = *job;
  TrackCounts counts = *own.scratch.counts;
  int index = global_index();
  if (index < counts.all)
    publish_place(&own, index);
  if (index < own.slot_count)
    track_tidy(&own, index);
  if (index < counts.all - counts.old)
    track_start(&own, index);
}
