/* One frame of tracking. Its steps, in order:
 *
 *   smooth   makes the frame's pyramid                                  pyramid_math.h
 *   hint     files descriptor matches by place, as hints of motion      hints_math.h
 *   propose  rates each keypoint, and finds the tracker's own corners   corner_math.h
 *   probe    measures how sharp this frame and the last are             blur_math.h
 *   follow   aligns each track, living or lost                          follow_math.h
 *   rank     drops candidates that crowd a better one, ranks the rest   rank_math.h
 *   choose   decides which candidates fill the budget                   choose_math.h
 *   list     numbers those that were chosen                             choose_math.h
 *   describe gives the chosen corners descriptors                       ops/describe/
 *   publish  writes the results, and starts the new tracks              publish_math.h
 *
 * Each step is written once, for a team that shares an item's work: a warp in CUDA, one thread on
 * the CPU and in OpenCL. The back end defines the team before it includes these files. Sums over a
 * team are of integers, so their order does not matter. */
#pragma once

#include "ops/describe/mask_math.h"
#include "ops/match/match_job.h"

enum {
  TRACK_LEVELS = 4,     /* each half the size of the one before */
  TRACK_PIXEL_BITS = 3, /* fractional bits of a smoothed pixel */
  PATCH_SAMPLES = 128,
  CORNER_TILE_SIDE = 8, /* in pixels of the tiles' level */
  AFFINE_TERMS = 6,     /* a shift in x and y, then xx, xy, yx and yy */
  HINT_GRIDS = 3,
  SHARPNESS_GRID = 16,
  SHARPNESS_PROBES = SHARPNESS_GRID * SHARPNESS_GRID,
  RANK_CLASSES = 256, /* of each of: lost tracks, new ones, tracks seen in this frame */
  RANKS = 3 * RANK_CLASSES,
  /* The candidates are divided into parts, to be chosen from side by side. */
  MOST_PARTS = 16, /* enough that an index in a part fits 16 bits */
  LEAST_PART_SIZE = 1024,
};

/* Every level has room for whole tiles of the finest. */
enum {
  PYRAMID_TILE_WIDTH = 128,
  PYRAMID_TILE_HEIGHT = 32,
};

/* The levels lie one after another. Each halves the pitch and the size, rounding down. */
typedef struct {
  LATCH_GLOBAL uint16_t *levels[TRACK_LEVELS];
  int pitch; /* in pixels */
  int width, height;
} TrackPyramid;

/* Where a patch lies: its centre, and how its axes are stretched and turned. */
typedef struct {
  float x, y;
  float xx, xy, yx, yy;
} Affine;

/* The picture around a track at its birth, and what aligning to it needs. */
typedef struct {
  int16_t values[PATCH_SAMPLES];
  int8_t gradients_x[PATCH_SAMPLES], gradients_y[PATCH_SAMPLES];
  float gradient_unit; /* the difference across two pixels that a gradient of 1 stands for */
  int sum;
  float variation; /* the sum of squares about the mean */
  /* For each affine term, the part of its effect that a change of light could mimic. */
  float like_offset[AFFINE_TERMS], like_gain[AFFINE_TERMS];
  float solver[AFFINE_TERMS][AFFINE_TERMS]; /* the inverse of the damped Hessian */
} Patch;

/* What a track did from one frame to the next. */
typedef struct {
  float x, y, zoom;
} Motion;

/* What became of a track in one frame. Those after the first three lose it or end it. */
typedef enum {
  OUTCOME_FOLLOWED,
  OUTCOME_STARTED,
  OUTCOME_RETURNED,
  OUTCOME_LEFT_FRAME,
  OUTCOME_MASKED,
  OUTCOME_NOT_FOUND,
  OUTCOME_LOW_CORRELATION,
  OUTCOME_UNRELIABLE,
  OUTCOME_MERGED,
  OUTCOME_OVER_BUDGET,
  OUTCOMES,
} Outcome;

#define NO_CORRELATION_YET 0.0f

typedef struct {
  bool is_taken;
  int frames_missed; /* 0 while it is seen */
  int place;         /* in the results of the frame that last saw it */
  int64_t id, birth_push;
  LatchKeypoint birth;
  Affine affine;
  Motion motion;
  float correlation, mean_correlation; /* the latest, and a running mean */
  int frames_coasted;                  /* since its patch last fitted */
} TrackState;

/* A track keeps its slot for life. There are enough for a budget of living and one of lost. */
typedef struct {
  TrackState state;
  Descriptor descriptor;
  Patch patch;
} TrackSlot;

/* The lost tracks as a set to search for; each keypoint is where its track was last seen. */
typedef struct {
  FeatureArrays features;
  LATCH_GLOBAL int32_t *slots;
} LostTracks;

/* A descriptor match, as evidence of how the picture around `from` has moved. */
typedef struct {
  float from_x, from_y, to_x, to_y;
  float cosine, sine; /* of its turn */
  int frames_missed;
} Hint;

/* Grids of rising cell size. A cell names the best hint that starts in it. */
typedef struct {
  LATCH_GLOBAL Hint *hints;
  LATCH_GLOBAL uint32_t *cells;
} HintMap;

/* Every slot, then every keypoint, and then every tile's corner is a candidate for a place in the
 * results. Those seen in this frame are chained by the cell that they lie in. */
typedef struct __attribute__((aligned(16))) {
  float x, y;
  uint32_t priority; /* 0 if not seen */
  int32_t next;      /* a candidate's number plus one; 0 ends the chain */
} Candidate;

/* What becomes of a candidate. */
typedef enum {
  FATE_CONTINUED,
  FATE_RETURNED,
  FATE_BORN_AT_KEYPOINT,
  FATE_BORN_AT_CORNER,
  FATE_LOST,
  FATE_FREED,
  FATE_UNUSED, /* a keypoint or a corner */
} Fate;

enum {
  COUNTED_FATES = FATE_UNUSED
};

typedef struct {
  uint16_t fate;
  uint16_t index; /* among those of its part that have this fate */
} Verdict;

/* The results hold first the tracks continued from the last frame, then those that came back, then
 * the new ones: from keypoints, and last from corners. */
typedef struct {
  int32_t continued, old, before_corners, all, lost;
} TrackCounts;

/* Blur lowers the gradients' energy along its direction more than it lowers the variation. */
typedef struct {
  int32_t energy_x, energy_y, variation;
} Sharpness;

typedef struct {
  LATCH_GLOBAL Sharpness *sharpness; /* of the frame before, and of this one */
  HintMap motion, returns; /* from the matcher's matches, and from recognised lost tracks */
  LATCH_GLOBAL Candidate *candidates;
  LATCH_GLOBAL int32_t *chains;
  LATCH_GLOBAL int32_t *histograms;  /* of ranks, for each part */
  LATCH_GLOBAL int32_t *fate_counts; /* likewise */
  LATCH_GLOBAL int32_t *outcomes;    /* how often each has occurred */
  LATCH_GLOBAL uint16_t *ranks;
  LATCH_GLOBAL Verdict *verdicts;
  LATCH_GLOBAL int32_t *nearest;    /* for a new candidate, the slot of the nearest track, or -1 */
  LATCH_GLOBAL Motion *motions;     /* for each slot that was seen */
  LATCH_GLOBAL bool *ends;          /* for each slot, whether it is now empty */
  LATCH_GLOBAL int32_t *chosen;     /* the candidate at each place of the results */
  LATCH_GLOBAL int32_t *free_slots; /* for the new tracks, in order */
  LATCH_GLOBAL TrackCounts *counts;
  /* CUDA follows the slots in the order of this list, which it fills from both ends. */
  LATCH_GLOBAL int32_t *queue;
  LATCH_GLOBAL int32_t *queued; /* at the front, and at the back */
} TrackScratch;

/* The tiles that each offer a corner. There are none if the caller chose the keypoints. After the
 * first frame, the odd and the even tiles take turns, which halves their cost. */
typedef struct {
  int level, columns, rows;
  int first, step, count; /* of those whose turn it is */
} CornerTiles;

typedef struct SmoothJob {
  Plane grey;
  TrackPyramid pyramid;
  LATCH_GLOBAL uint32_t *zeroed; /* the scratch that must start as zero, cleared on the way */
  int zeroed_count;
} SmoothJob;

typedef struct TrackJob {
  TrackPyramid now, before;
  MaskGrid mask;
  FeatureArrays keypoints;
  CornerTiles tiles;
  /* The matches with the frame before. `match_count` is NULL without any. */
  LATCH_GLOBAL const int32_t *match_count;
  LATCH_GLOBAL const LatchMatch *matches;
  LATCH_GLOBAL const LatchKeypoint *keypoints_before;
  SearchJob recognition; /* of the lost tracks among the keypoints; all zero without any */
  LATCH_GLOBAL const int32_t *lost_slots;

  LATCH_GLOBAL TrackSlot *slots;
  int slot_count, ready_slots; /* those past the ready ones hold rubbish */
  int64_t push, first_id;
  int budget, memory, spacing;
  float min_correlation;
  int cell_side, cell_columns, cell_rows; /* of the chains */

  TrackScratch scratch;
  FeatureArrays corners; /* those chosen */
  FeatureArrays points;
  MatchArrays result;
  LostTracks lost;
  /* The outcomes of all frames. There are none before the first. */
  LATCH_GLOBAL const int32_t *count_before; /* of the tracks of the frame before */
  LATCH_GLOBAL const uint64_t *totals_before;
  LATCH_GLOBAL uint64_t *totals, *mirror_totals;
} TrackJob;

LATCH_INLINE Motion motion_none(void) {
  Motion none = {0, 0, 1};
  return none;
}

/* The pixels of a level that lie outside the tiles, on each side. */
LATCH_INLINE int corner_margin(int level) {
  return max_int(8 >> level, 2);
}

LATCH_INLINE int track_proposal_count(const TrackJob *job) {
  return job->keypoints.capacity + job->tiles.count;
}

LATCH_INLINE int track_candidate_count(const TrackJob *job) {
  return job->slot_count + track_proposal_count(job);
}

LATCH_INLINE int track_part_size(const TrackJob *job) {
  return max_int(divide_up(track_candidate_count(job), MOST_PARTS), LEAST_PART_SIZE);
}

LATCH_INLINE int track_part_count(const TrackJob *job) {
  return divide_up(track_candidate_count(job), track_part_size(job));
}

LATCH_INLINE int hint_cell_bits(int grid) {
  return 4 + 2 * grid;
}

/* The cells of the grids before this one. */
LATCH_INLINE int hint_cells_before(int width, int height, int grid) {
  int cells = 0;
  LATCH_UNROLL
  for (int finer = 0; finer < HINT_GRIDS; finer++)
    if (finer < grid)
      cells += ((width >> hint_cell_bits(finer)) + 1) * ((height >> hint_cell_bits(finer)) + 1);
  return cells;
}

LATCH_INLINE int track_hint_count(const TrackJob *job) {
  return job->keypoints.capacity + job->recognition.here.capacity;
}
