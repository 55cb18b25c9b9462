/* Selects the best-ranked candidates that were seen, and the best lost tracks, up to a budget of
 * each. The histograms of ranks give the cut-off, and a stable stream compaction lists those kept;
 * among equals the lowest numbers win. A crew takes one part of the candidates: a block on a GPU,
 * one thread on the CPU. Each of its threads takes a run of them. */
#pragma once

#include "ops/describe/describe_job.h"
#include "rank_math.h"

typedef struct {
  int first, end;
} Run;

LATCH_TEAMWORK Run own_run(int first, int end) {
  int length = divide_up(end - first, CREW), start = min_int(first + crew_member() * length, end);
  Run run = {start, min_int(start + length, end)};
  return run;
}

LATCH_TEAMWORK Run own_candidates(const TrackJob *job, int part) {
  int size = track_part_size(job);
  return own_run(part * size, min_int((part + 1) * size, track_candidate_count(job)));
}

/* Adds up one column of a table, over its first `parts` rows. */
LATCH_INLINE int sum_of_parts(LATCH_GLOBAL const int32_t *column, int row_length, int parts) {
  int sum = 0;
  LATCH_UNROLL
  for (int part = 0; part < MOST_PARTS; part++)
    sum += part < parts ? column[part * row_length] : 0;
  return sum;
}

enum {
  RANKS_EACH = (RANKS + CREW - 1) / CREW /* member of a crew, at most */
};

/* Ranks above `rank` are kept, and so are the next `room` candidates of that rank. */
typedef struct {
  int rank, room;
} Quota;

/* Of the ranks from `lowest` to `highest`, as it stands at the start of a part. */
LATCH_TEAMWORK Quota find_quota(const TrackJob *job, Crew crew, int part, int lowest, int highest) {
  LATCH_GLOBAL const int32_t *histograms = job->scratch.histograms;
  Run run = own_run(0, highest - lowest + 1); /* from the highest down */
  int counts[RANKS_EACH] = {0}, own = 0, total, packed = 0;
  for (int i = 0; i < RANKS_EACH && run.first + i < run.end; i++)
    own += counts[i] =
        sum_of_parts(histograms + highest - run.first - i, RANKS, track_part_count(job));
  int above = crew_sum_before(crew, own, &total);
  for (int i = 0; i < RANKS_EACH; above += counts[i++])
    if (above <= job->budget && job->budget < above + counts[i])
      packed = (job->budget - above) * RANKS + highest - run.first - i;
  crew_sum_before(crew, packed, &packed); /* at most one member has found it */
  Quota quota = {packed % RANKS, packed / RANKS};
  quota.room -= sum_of_parts(histograms + quota.rank, RANKS, part);
  return quota;
}

LATCH_INLINE bool quota_admits(Quota *quota, int rank) {
  return rank > quota->rank || (rank == quota->rank && quota->room-- > 0);
}

typedef struct {
  Quota seen, lost;
} Quotas;

LATCH_INLINE Fate decide_fate(const TrackJob *job, int number, Quotas *quotas) {
  int flagged_rank = job->scratch.ranks[number], rank = flagged_rank % RANK_RETURNED;
  bool is_slot = number < job->slot_count;
  if (rank < RANK_CLASSES ? !quota_admits(&quotas->lost, rank) : !quota_admits(&quotas->seen, rank))
    return is_slot ? FATE_FREED : FATE_UNUSED;
  if (rank < 2 * RANK_CLASSES)
    return is_slot                                              ? FATE_LOST
           : number < job->slot_count + job->keypoints.capacity ? FATE_BORN_AT_KEYPOINT
                                                                : FATE_BORN_AT_CORNER;
  return flagged_rank & RANK_RETURNED ? FATE_RETURNED : FATE_CONTINUED;
}

/* The quotas as they stand at the start of this member's run. */
LATCH_TEAMWORK Quotas share_quotas(const TrackJob *job, Crew crew, int part, Run run) {
  LATCH_GLOBAL const uint16_t *ranks = job->scratch.ranks;
  Quotas quotas = {find_quota(job, crew, part, RANK_CLASSES, RANKS - 1),
                   find_quota(job, crew, part, RANK_NONE + 1, RANK_CLASSES - 1)};
  int seen_ties = 0, lost_ties = 0, total;
  if (quotas.seen.room <= 0 && quotas.lost.room <= 0)
    return quotas;
  for (int number = run.first; number < run.end; number++) {
    seen_ties += ranks[number] % RANK_RETURNED == quotas.seen.rank;
    lost_ties += ranks[number] == quotas.lost.rank;
  }
  quotas.seen.room -= crew_sum_before(crew, seen_ties, &total);
  quotas.lost.room -= crew_sum_before(crew, lost_ties, &total);
  return quotas;
}

/* Returns the fate's count so far, and adds one. Fixed indices keep the counts in registers. */
LATCH_INLINE int count_fate(int counts[COUNTED_FATES], int fate) {
  int before = 0;
  LATCH_UNROLL
  for (int counted = 0; counted < COUNTED_FATES; counted++) {
    before = fate == counted ? counts[counted] : before;
    counts[counted] += fate == counted;
  }
  return before;
}

/* The step for one crew and one part. */
LATCH_TEAMWORK void track_choose(const TrackJob *job, Crew crew, int part) {
  Run run = own_candidates(job, part);
  Quotas quotas = share_quotas(job, crew, part, run), rehearsed = quotas;
  int counts[COUNTED_FATES] = {0}, total;
  for (int number = run.first; number < run.end; number++)
    count_fate(counts, decide_fate(job, number, &rehearsed));
  LATCH_UNROLL
  for (int fate = 0; fate < COUNTED_FATES; fate++) {
    counts[fate] = crew_sum_before(crew, counts[fate], &total);
    if (crew_member() == 0)
      job->scratch.fate_counts[part * COUNTED_FATES + fate] = total;
  }
  for (int number = run.first; number < run.end; number++) {
    Fate fate = decide_fate(job, number, &quotas);
    Verdict verdict = {(uint16_t)fate, (uint16_t)count_fate(counts, fate)};
    job->scratch.verdicts[number] = verdict;
  }
}

/* Among the first `parts` parts. */
LATCH_INLINE int count_with_fate(const TrackJob *job, int fate, int parts) {
  return sum_of_parts(job->scratch.fate_counts + fate, COUNTED_FATES, parts);
}

LATCH_INLINE TrackCounts count_results(const TrackJob *job) {
  int parts = track_part_count(job);
  TrackCounts counts;
  counts.continued = count_with_fate(job, FATE_CONTINUED, parts);
  counts.old = counts.continued + count_with_fate(job, FATE_RETURNED, parts);
  counts.before_corners = counts.old + count_with_fate(job, FATE_BORN_AT_KEYPOINT, parts);
  counts.all = counts.before_corners + count_with_fate(job, FATE_BORN_AT_CORNER, parts);
  counts.lost = count_with_fate(job, FATE_LOST, parts);
  return counts;
}

/* Lists a corner for the describer, which measures its angle. */
LATCH_INLINE void list_corner(const TrackJob *job, int number, TrackCounts counts, int index) {
  Candidate corner = job->scratch.candidates[number];
  LatchKeypoint keypoint = {corner.x, corner.y, WINDOW_PIXELS, -1, 0, 0};
  job->corners.keypoints[index] = keypoint;
  job->scratch.chosen[counts.before_corners + index] = number;
}

/* `index` is the candidate's among all that have its fate. */
LATCH_INLINE void list_candidate(const TrackJob *job, TrackCounts counts, int number, int fate,
                                 int index) {
  const TrackScratch *scratch = &job->scratch;
  bool is_reused = fate == FATE_FREED && index < counts.all - counts.old;
  if (number < job->slot_count)
    scratch->ends[number] = fate == FATE_FREED && !is_reused;
  if (fate == FATE_CONTINUED)
    scratch->chosen[index] = number;
  else if (fate == FATE_RETURNED)
    scratch->chosen[counts.continued + index] = number;
  else if (fate == FATE_BORN_AT_KEYPOINT)
    scratch->chosen[counts.old + index] = number;
  else if (fate == FATE_BORN_AT_CORNER)
    list_corner(job, number, counts, index);
  else if (fate == FATE_LOST)
    job->lost.slots[index] = number;
  else if (is_reused)
    scratch->free_slots[index] = number;
}

/* The step for one crew and one part. */
LATCH_TEAMWORK void track_list(const TrackJob *job, int part) {
  Run run = own_candidates(job, part);
  TrackCounts counts = count_results(job);
  for (int number = run.first; number < run.end; number++) {
    Verdict verdict = job->scratch.verdicts[number];
    if (verdict.fate != FATE_UNUSED)
      list_candidate(job, counts, number, verdict.fate,
                     count_with_fate(job, verdict.fate, part) + verdict.index);
  }
  if (part != 0 || crew_member() != 0)
    return;
  *job->scratch.counts = counts;
  if (job->corners.count)
    *job->corners.count = counts.all - counts.before_corners;
}
