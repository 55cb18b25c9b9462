/* The local map: a window of the latest keyframes, and the landmarks that they saw. */
#pragma once

#include "geometry/track_index.h"
#include "parts.h"
#include "triangulate.h"

#include <latch/keypoint.h>

enum {
  WINDOW = 10, /* keyframes; number n lies in slot n % WINDOW */
  MAX_LANDMARKS = 32768,
  NO_LANDMARK = -1,
};

/* How far a landmark is trusted to stand still. */
typedef enum {
  STANDING_SUSPECT, /* its track has disagreed with the camera's motion before */
  STANDING_NEW,
  STANDING_PROVEN, /* it has agreed with that motion for a while */
  STANDING_COUNT,
} Standing;

typedef struct {
  int64_t track;  /* -1 once the track has left it */
  uint32_t slots; /* a bit for each keyframe that has an observation */
  Standing standing;
  bool has_depth; /* from the right view or from a second keyframe */
  ScenePoint point;
  double deviation;                /* of the inverse distance, for errors of one pixel */
  int64_t serial, born, last_seen; /* the last two count frames that had a pose */
  Observation observations[WINDOW];
  uint8_t descriptor[LATCH_DESCRIPTOR_BYTES];
} Landmark;

typedef struct {
  Pose poses[WINDOW];
  int64_t keyframe_count; /* in this segment, including those that have left the window */
  PointPrior prior;

  Landmark *landmarks;
  int count, capacity;
  int64_t next_serial;
  TrackIndex tracks; /* gives a track's landmark as of the last latch_map_tidy(), or NO_LANDMARK */
} Map;

static inline int map_window_size(const Map *map) {
  return map->keyframe_count < WINDOW ? (int)map->keyframe_count : WINDOW;
}

/* The slot of the keyframe that is `age` before the latest. */
static inline int map_slot(const Map *map, int age) {
  return (int)((map->keyframe_count - 1 - age) % WINDOW);
}

static inline int landmark_view_count(const Landmark *landmark) {
  return __builtin_popcount(landmark->slots);
}

/* A map is larger than the processor's nearer caches, and is read out of order. A loop over
 * landmarks asks for the one that it will need this many turns later. */
enum {
  PREFETCH_AHEAD = 4
};

static inline void landmark_prefetch(const Landmark *landmark) {
  const size_t cache_line = 64;
  for (size_t offset = 0; offset < sizeof *landmark; offset += cache_line)
    __builtin_prefetch((const char *)landmark + offset);
}

/* Keeps the memory. */
void latch_map_clear(Map *map);
void latch_map_free(Map *map);

/* Makes room for this many more landmarks, or up to MAX_LANDMARKS. */
LatchStatus latch_map_reserve(Map *map, int more);

/* The oldest keyframe leaves a full window. */
void latch_map_add_keyframe(Map *map, Pose pose);

/* Removes the landmarks without observations, renumbers the rest, and indexes their tracks. */
void latch_map_tidy(Map *map);

/* In the order of the slots. Returns how many there are. */
int latch_map_views(const Map *map, const Landmark *landmark, View views[WINDOW]);

void latch_map_refine_landmark(const Map *map, Landmark *landmark, int steps);

/* Bundle adjustment of the window's later keyframes, and of the landmarks that it chooses for that.
 * It adjusts the correction too, and applies the change to the map. One camera's map keeps its
 * scale. Fails only for lack of memory. */
LatchStatus latch_map_adjust(LatchThreads *threads, Map *map, bool is_rig, Correction *correction,
                             int steps);

/* Reorders the values. `count` is at least 1. */
float latch_median(float *values, int count);
