/* The tracker's steps, a launch for each; ops/track/track_job.h lists them.
 *
 * A warp aligns one track, with four samples of the patch in each lane, and sums across its
 * lanes: with one instruction from compute capability 8.0, and by shuffles before. A warp also
 * proposes a place for a new track, ranks a candidate or starts a track. A thread bins a match as a
 * motion hint or writes one result, and a block chooses among a part of the candidates. Results are
 * staged in shared memory, so that their writes are coalesced. The alignment is bound by its
 * arithmetic, as long as its usual path fits the instruction cache, and the rest by latency. */
#include "compact.cuh"
#include "team.cuh"
#include "track_shapes.h"

#include "ops/track/publish_math.h"

static_assert(CREW == CHOOSE_THREADS, "a block is a crew");

/* The slowest track ends the launch, so the living, which take far longer than the lost, start
 * first. No result depends on the order. */
LATCH_DEVICE void queue_slot(const TrackJob &job, int index) {
  if (index >= job.slot_count)
    return;
  const TrackState &track = job.slots[index].state;
  if (index < job.ready_slots && track.is_taken && track.frames_missed == 0)
    job.scratch.queue[atomicAdd(&job.scratch.queued[0], 1)] = index;
  else
    job.scratch.queue[job.slot_count - 1 - atomicAdd(&job.scratch.queued[1], 1)] = index;
}

/* The first blocks file the hints, the next queue the slots, then some probe the sharpness, and the
 * rest propose places. */
LATCH_KERNEL(prepare_tracks, TrackJob, TRACK_THREADS) {
  int queueing = int(blockIdx.x) - divide_up(track_hint_count(&job), TRACK_THREADS);
  int block = queueing - divide_up(job.slot_count, TRACK_THREADS);
  int team = block * TRACK_TEAMS + warp_index();
  if (queueing < 0)
    track_hint(&job, blockIdx.x * TRACK_THREADS + threadIdx.x);
  else if (block < 0)
    queue_slot(job, queueing * TRACK_THREADS + threadIdx.x);
  else if (team < SHARPNESS_PROBES)
    track_probe_sharpness(&job, team);
  else if (team - SHARPNESS_PROBES < track_proposal_count(&job))
    track_propose(&job, team - SHARPNESS_PROBES);
}

/* This launch bound limits registers to 80 a thread. With more, too few warps fit on a
 * multiprocessor to hide the alignment's latency, and no room is left for other streams' kernels.
 */
constexpr int RESIDENT_FOLLOW_THREADS = 24 * WARP;

/* Some tracks take many times as long as others. A block is one warp, so that the next can take its
 * place as soon as it ends. */
LATCH_KERNEL(follow_tracks, TrackJob, RESIDENT_FOLLOW_THREADS) {
  track_follow(&job, job.scratch.queue[blockIdx.x]);
}

LATCH_KERNEL(rank_candidates, TrackJob, TRACK_THREADS) {
  int number = blockIdx.x * TRACK_TEAMS + warp_index();
  if (number < track_candidate_count(&job))
    track_rank(&job, number);
}

LATCH_KERNEL(choose_tracks, TrackJob, CHOOSE_THREADS) {
  track_choose(&job, Crew(), blockIdx.x);
}

LATCH_KERNEL(list_tracks, TrackJob, CHOOSE_THREADS) {
  track_list(&job, blockIdx.x);
}

LATCH_DEVICE void publish_places(const TrackJob &job, TrackCounts counts) {
  __shared__ LatchKeypoint keypoints[TRACK_THREADS];
  __shared__ LatchTrack tracks[TRACK_THREADS];
  __shared__ LatchMatch matches[TRACK_THREADS];
  int first = blockIdx.x * TRACK_THREADS, own = threadIdx.x;
  if (first + own < counts.all)
    track_publish(&job, first + own, &keypoints[own], &tracks[own], &matches[own]);
  int count = min(counts.all - first, int(TRACK_THREADS));
  publish(keypoints, count, job.points.keypoints + first, job.points.mirror_keypoints + first);
  publish(tracks, count, job.result.tracks + first, job.result.mirror_tracks + first);
  publish(matches, min(counts.continued - first, count), job.result.list + first,
          job.result.mirror_list + first);
}

/* The first blocks write the results, the next free slots and list lost tracks, and the rest
 * start new tracks. */
LATCH_KERNEL(publish_tracks, TrackJob, TRACK_THREADS) {
  TrackCounts counts = *job.scratch.counts;
  int tidying = int(blockIdx.x) - divide_up(job.budget, TRACK_THREADS);
  int starting = tidying - divide_up(job.slot_count, TRACK_THREADS);
  if (tidying < 0) {
    publish_places(job, counts);
  } else if (starting < 0) {
    if (tidying * TRACK_THREADS + int(threadIdx.x) < job.slot_count)
      track_tidy(&job, tidying * TRACK_THREADS + threadIdx.x);
  } else if (starting * TRACK_TEAMS + warp_index() < counts.all - counts.old) {
    track_start(&job, starting * TRACK_TEAMS + warp_index());
  }
}
