/* Initial guesses for tracks, from descriptor matches, which work however far the picture has
 * moved. A hint is one match, used as the local translation and rotation. Hints are binned in
 * grids. A track looks up the nearest few, and uses those that another hint confirms. */
#pragma once

#include "ops/describe/describe_math.h"
#include "sample_math.h"

enum {
  HINT_INDEX_BITS = 20,
  HINT_MAX_DISTANCE = (1 << (32 - HINT_INDEX_BITS)) - 2,
  HINT_CELLS = 9 * HINT_GRIDS, /* that a track looks in: the 3x3 around it, in each grid */
  NEAREST_HINTS = 5,

  PIXELS_PER_FRAME_APART = 16, /* how much further a hint seems that starts in another frame */
  RECOGNITION_MAX_DISTANCE = 128,
};

#define RECOGNITION_RATIO 0.8f
#define SMALLEST_TURN 20.0f    /* degrees; keypoints' angles are too rough to tell less from none */
#define INDEPENDENT_HINTS 8.0f /* pixels apart; nearer corners look alike, and so err together */
/* Two hints agree within this many pixels, and this share of their distances from the track. */
#define AGREEMENT_PIXELS 2.0f
#define AGREEMENT_SHARE 0.12f

/* NULL outside the grid. */
LATCH_INLINE LATCH_GLOBAL uint32_t *hint_cell(const TrackPyramid *frame, HintMap map, int grid,
                                              int column, int row) {
  int columns = (frame->width >> hint_cell_bits(grid)) + 1;
  if (column < 0 || column >= columns || row < 0 || row > frame->height >> hint_cell_bits(grid))
    return NULL;
  return map.cells + hint_cells_before(frame->width, frame->height, grid) + row * columns + column;
}

/* Stores a hint and bins it. A cell keeps the hint of least descriptor distance. Its key is
 * inverted, so that an atomic maximum selects it and 0 means empty. */
LATCH_TEAMWORK void hint_insert(const TrackPyramid *frame, HintMap map, int index, int distance,
                                LatchKeypoint from, LatchKeypoint to, int frames_missed) {
  if (!is_inside(frame, from.x, from.y, 0) || !is_inside(frame, to.x, to.y, 0))
    return;
  float turn = to.angle - from.angle;
  turn = turn < 0 ? turn + 360 : turn;
  Hint hint = {from.x, from.y, to.x, to.y, 1, 0, frames_missed};
  if (turn > SMALLEST_TURN && turn < 360 - SMALLEST_TURN) {
    hint.cosine = sine_of_degrees(turn + 90);
    hint.sine = sine_of_degrees(turn);
  }
  map.hints[index] = hint;
  for (int grid = 0; grid < HINT_GRIDS; grid++)
    atomic_max(hint_cell(frame, map, grid, (int)from.x >> hint_cell_bits(grid),
                         (int)from.y >> hint_cell_bits(grid)),
               ~((uint32_t)distance << HINT_INDEX_BITS | index));
}

/* The step for one thread. The matches are numbered first, then the lost tracks. */
LATCH_TEAMWORK void track_hint(const TrackJob *job, int number) {
  LATCH_GLOBAL const LatchKeypoint *keypoints = job->keypoints.keypoints;
  const FeatureArrays *lost = &job->recognition.here;
  int index = number - job->keypoints.capacity;
  if (index < 0 && job->match_count && number < *job->match_count) {
    LatchMatch match = job->matches[number];
    hint_insert(&job->now, job->scratch.motion, number, match.distance,
                job->keypoints_before[match.there], keypoints[match.here], 0);
  } else if (index >= 0 && index < lost->capacity && index < *lost->count) {
    const SearchFilter filter = {RECOGNITION_RATIO, 0, RECOGNITION_MAX_DISTANCE};
    Neighbours found = neighbours_of(job->recognition.forward, index);
    if (search_accepts(filter, found, keypoints))
      hint_insert(&job->now, job->scratch.returns, index, found.best.distance,
                  lost->keypoints[index], keypoints[found.best.index],
                  job->slots[job->lost_slots[index]].state.frames_missed);
  }
}

/* Where the track would be if it had moved as the hint has; the axes hold only the turn. */
LATCH_INLINE Affine hint_predict(Hint hint, Affine affine) {
  float x = affine.x - hint.from_x, y = affine.y - hint.from_y;
  Affine moved = {hint.to_x + (hint.cosine * x - hint.sine * y),
                  hint.to_y + (hint.sine * x + hint.cosine * y),
                  hint.cosine,
                  -hint.sine,
                  hint.sine,
                  hint.cosine};
  return moved;
}

/* The hint in one of the cells around the track, as a key of distance and index. */
LATCH_TEAMWORK uint32_t hint_nearby(const TrackPyramid *frame, HintMap map,
                                    LATCH_GLOBAL const TrackState *track, int number) {
  if (number >= HINT_CELLS)
    return UINT32_MAX;
  int grid = number / 9, bits = hint_cell_bits(grid);
  LATCH_GLOBAL const uint32_t *cell =
      hint_cell(frame, map, grid, ((int)track->affine.x >> bits) + number % 3 - 1,
                ((int)track->affine.y >> bits) + number / 3 % 3 - 1);
  if (!cell || *cell == 0)
    return UINT32_MAX;
  uint32_t index = ~*cell % (1U << HINT_INDEX_BITS);
  LATCH_GLOBAL const Hint *hint = &map.hints[index];
  float x = hint->from_x - track->affine.x, y = hint->from_y - track->affine.y;
  int distance = (int)sqrtf(x * x + y * y) +
                 PIXELS_PER_FRAME_APART * abs(hint->frames_missed - track->frames_missed);
  return (uint32_t)min_int(distance, HINT_MAX_DISTANCE) << HINT_INDEX_BITS | index;
}

typedef struct {
  int first, second; /* hints; -1 for none */
} Guesses;

typedef struct {
  float x, y;                     /* where a hint puts the track */
  float from_x, from_y, distance; /* where it starts, and how far from the track */
  int hint;                       /* -1 for none */
} Prediction;

LATCH_INLINE bool predictions_agree(Prediction a, Prediction b) {
  return b.hint >= 0 && is_within(a.x - b.x, a.y - b.y,
                                  AGREEMENT_PIXELS + AGREEMENT_SHARE * (a.distance + b.distance));
}

/* `key` is from hint_nearby(). */
LATCH_INLINE Prediction prediction_of(HintMap map, LATCH_GLOBAL const TrackState *track,
                                      uint32_t key) {
  Prediction none = {0, 0, 0, 0, 0, -1};
  if (key == UINT32_MAX)
    return none;
  int index = (int)(key % (1U << HINT_INDEX_BITS));
  Hint hint = map.hints[index];
  Affine moved = hint_predict(hint, track->affine);
  Prediction prediction = {
      moved.x, moved.y, hint.from_x, hint.from_y, (float)(key >> HINT_INDEX_BITS), index};
  return prediction;
}

typedef Prediction PredictionShare[SHARE_OF(NEAREST_HINTS)];

LATCH_TEAMWORK void predict_from_nearest(const TrackPyramid *frame, HintMap map,
                                         LATCH_GLOBAL const TrackState *track,
                                         PredictionShare predictions) {
  uint32_t keys[SHARE_OF(HINT_CELLS)], kept[SHARE_OF(NEAREST_HINTS)] = {UINT32_MAX};
  FOR_SHARE (k, SHARE_OF(HINT_CELLS)) {
    keys[k] = hint_nearby(frame, map, track, sample_number(k));
  }
  LATCH_UNROLL
  for (int i = 0; i < NEAREST_HINTS; i++) {
    uint32_t nearest = UINT32_MAX;
    FOR_SHARE (k, SHARE_OF(HINT_CELLS)) {
      nearest = keys[k] < nearest ? keys[k] : nearest;
    }
    nearest = team_min(nearest);
    FOR_SHARE (k, SHARE_OF(HINT_CELLS)) {
      keys[k] = keys[k] == nearest ? UINT32_MAX : keys[k];
    }
    if (sample_number(i / TEAM) == i)
      kept[i / TEAM] = nearest;
  }
  FOR_SHARE (k, SHARE_OF(NEAREST_HINTS)) {
    predictions[k] = prediction_of(map, track, kept[k]);
  }
}

LATCH_TEAMWORK int count_confirmations(Prediction own, const PredictionShare others) {
  int count = 0;
  FOR_SHARE (k, SHARE_OF(NEAREST_HINTS)) {
    count +=
        predictions_agree(own, others[k]) &&
        !is_within(own.from_x - others[k].from_x, own.from_y - others[k].from_y, INDEPENDENT_HINTS);
  }
  return team_sum(count);
}

/* The nearest two hints that are confirmed by another and that differ from each other. A lost
 * track has no other evidence, so it needs two confirmations, or none if the hint says that it
 * has not moved. */
LATCH_TEAMWORK Guesses hints_guess(const TrackPyramid *frame, HintMap map,
                                   LATCH_GLOBAL const TrackState *track) {
  PredictionShare predictions;
  predict_from_nearest(frame, map, track, predictions);
  Prediction first = {0, 0, 0, 0, 0, -1};
  int second = -1;
  LATCH_KEEP_LOOP
  for (int i = 0; i < NEAREST_HINTS; i++) {
    Prediction own = team_item(predictions, i);
    if (own.hint < 0 || second >= 0)
      break;
    int wanted = track->frames_missed == 0 ? 1
                 : is_within(own.x - track->affine.x, own.y - track->affine.y, AGREEMENT_PIXELS)
                     ? 0
                     : 2;
    if (predictions_agree(own, first) || count_confirmations(own, predictions) < wanted)
      continue;
    if (first.hint < 0)
      first = own;
    else
      second = own.hint;
  }
  Guesses guesses = {first.hint, second};
  return guesses;
}
