/* Non-maximum suppression and ranking of the candidates, which are the tracks and the places for
 * new ones. Tracks rank first, older above younger. Next is the best place of each neighbourhood
 * that has no track, so that tracks cover the frame. The other places follow by strength, because
 * strong corners last longest. Lost tracks rank among themselves. A grid cell's linked list is
 * built by atomics, in any order, so only sums and minima are taken along it. */
#pragma once

#include "corner_math.h"
#include "follow_math.h"

enum {
  NEIGHBOURHOOD_SIDE = 5, /* in cells, each at least half the spacing */
  NEIGHBOURHOOD_CELLS = NEIGHBOURHOOD_SIDE * NEIGHBOURHOOD_SIDE,
  WEAKEST_STRENGTH = 6 * 8, /* that of MIN_TEXTURE; see rank_of_place() */
  CROWDED_OUT = 1 << 20,    /* more than any number of neighbours */
  SLOT_BITS = 18,
  RANK_NONE = 0,
  RANK_RETURNED = 1 << 15, /* a flag */
};

/* Two tracks within this many pixels are on one point, and the younger ends. If the spacing is
 * no greater than this, half the spacing is used. */
#define SAME_POINT 2.0f

/* The better candidates in one cell, or CROWDED_OUT if one of them is within `reach`.
 * `nearest` falls to the least key, of squared distance and slot, of a track among them. */
LATCH_INLINE int count_better(const TrackJob *job, int number, Candidate own, float reach, int cell,
                              uint32_t *nearest) {
  int count = 0;
  for (int link = job->scratch.chains[cell]; link != 0;) {
    Candidate other = job->scratch.candidates[link - 1];
    if (other.priority > own.priority || (other.priority == own.priority && link - 1 < number)) {
      float x = other.x - own.x, y = other.y - own.y;
      if (x * x + y * y < reach * reach)
        return CROWDED_OUT;
      count++;
      if (link - 1 < job->slot_count) {
        uint32_t key = (uint32_t)min_int((int)(x * x + y * y), (1 << (31 - SLOT_BITS)))
                           << SLOT_BITS |
                       (link - 1);
        *nearest = key < *nearest ? key : *nearest;
      }
    }
    link = other.next;
  }
  return count;
}

/* Whether a column or a row of cells has any point within `reach` of this coordinate. */
LATCH_INLINE bool reaches_cells(const TrackJob *job, float coordinate, float reach, int cells) {
  return (float)(cells * job->cell_side) - coordinate < reach &&
         coordinate - (float)((cells + 1) * job->cell_side) < reach;
}

/* count_better() over the neighbourhood's cells that are within `reach`, or over the others. */
LATCH_TEAMWORK int count_around(const TrackJob *job, int number, Candidate own, float reach,
                                bool within_reach, uint32_t *nearest) {
  int left = (int)own.x / job->cell_side - NEIGHBOURHOOD_SIDE / 2;
  int top = (int)own.y / job->cell_side - NEIGHBOURHOOD_SIDE / 2, count = 0;
  FOR_SHARE (k, SHARE_OF(NEIGHBOURHOOD_CELLS)) {
    int column = left + sample_number(k) % NEIGHBOURHOOD_SIDE;
    int row = top + sample_number(k) / NEIGHBOURHOOD_SIDE;
    if (sample_number(k) < NEIGHBOURHOOD_CELLS && column >= 0 && column < job->cell_columns &&
        row >= 0 && row < job->cell_rows &&
        within_reach ==
            (reaches_cells(job, own.x, reach, column) && reaches_cells(job, own.y, reach, row)))
      count += count_better(job, number, own, reach, row * job->cell_columns + column, nearest);
  }
  return team_sum(count);
}

LATCH_INLINE int age_class(int64_t age) {
  return age < RANK_CLASSES ? (int)age : RANK_CLASSES - 1;
}

/* By the logarithm of the Shi-Tomasi score, in eighths of an octave. */
LATCH_INLINE int rank_of_place(uint32_t priority, int neighbours) {
  uint32_t texture = priority % KEYPOINT_PRIORITY;
  int octave = 31 - leading_zeros(texture);
  int strength = octave * 8 + (int)(texture >> (octave - 3) & 7);
  return RANK_CLASSES + clamp_int(strength - WEAKEST_STRENGTH, 0, RANK_CLASSES / 2 - 1) +
         (neighbours == 0 ? RANK_CLASSES / 2 : 0);
}

/* By the frames for which it had been followed. */
LATCH_INLINE int rank_of_unseen(const TrackJob *job, int number) {
  if (number >= job->slot_count || !job->slots[number].state.is_taken)
    return RANK_NONE;
  LATCH_GLOBAL const TrackState *track = &job->slots[number].state;
  return age_class(job->push - track->birth_push - track->frames_missed + 1);
}

LATCH_TEAMWORK int rank_of_seen(const TrackJob *job, int number, Candidate own) {
  bool is_track = number < job->slot_count;
  float reach = (float)job->spacing;
  if (is_track)
    reach = reach > SAME_POINT ? SAME_POINT : reach / 2;
  uint32_t nearest = UINT32_MAX;
  int neighbours = count_around(job, number, own, reach, true, &nearest);
  if (neighbours >= CROWDED_OUT) {
    if (is_track && team_member() == 0 && job->slots[number].state.place >= 0)
      shared_add(&job->scratch.outcomes[OUTCOME_MERGED], 1);
    return RANK_NONE;
  }
  if (!is_track) {
    neighbours += count_around(job, number, own, reach, false, &nearest);
    nearest = team_min(nearest);
    if (team_member() == 0)
      job->scratch.nearest[number] =
          nearest == UINT32_MAX ? -1 : (int)(nearest % (1U << SLOT_BITS));
    return rank_of_place(own.priority, neighbours);
  }
  LATCH_GLOBAL const TrackState *track = &job->slots[number].state;
  return 2 * RANK_CLASSES + age_class(job->push - track->birth_push) +
         (track->place < 0 ? RANK_RETURNED : 0);
}

/* The step for one team and one candidate. */
LATCH_TEAMWORK void track_rank(const TrackJob *job, int number) {
  Candidate own = job->scratch.candidates[number];
  int rank = own.priority ? rank_of_seen(job, number, own) : rank_of_unseen(job, number);
  if (team_member() != 0)
    return;
  job->scratch.ranks[number] = rank;
  if (rank != RANK_NONE)
    shared_add(
        &job->scratch.histograms[number / track_part_size(job) * RANKS + rank % RANK_RETURNED], 1);
}
