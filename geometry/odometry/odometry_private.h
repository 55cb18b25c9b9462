/* The odometry's state, and the steps of one frame:
 *
 *   locate.c     finds the pose from the landmarks that the tracks follow, or from descriptors
 *   keyframe.c   adds the frame to the map, if it has become too unlike the last keyframe
 *   start.c      makes a segment's first map
 *   location.c   hands out the result */
#pragma once

#include "lens_table.h"
#include "map.h"
#include "optics.h"
#include "pnp.h"

#include "core/common/hash.h"

enum {
  MAX_POINTS = 4096,        /* of a frame that are used; more are thinned evenly */
  MIN_INLIERS = 15,         /* of a pose */
  MIN_START_LANDMARKS = 40, /* with a depth, in a first map */
  MAX_VOTERS = 512,         /* of each standing, in the fit of one frame's pose */
};

/* A tracked point of the current frame. */
typedef struct {
  int index;    /* in the caller's arrays */
  int landmark; /* or NO_LANDMARK */
  int64_t track;
  Observation seen; /* only its pixel, until the frame becomes a keyframe */
} Sighting;

typedef struct {
  LatchTrackedPoints points;
  /* All NULL for the caller's own points. */
  LatchStream *stream;
  LatchFeatures *features;
  const LatchMatrix *left, *right;
} Frame;

typedef struct MapSnapshot MapSnapshot;

struct LatchOdometry {
  LatchOdometrySettings settings;
  Optics optics;            /* for the latest frame's size; all 0 before the first */
  LensTable lens_tables[2]; /* of its cameras */
  LatchThreads *threads;
  Map map;
  MapSnapshot *snapshot;                           /* of the map, since it last changed */
  char arrangement_id[LATCH_ARRANGEMENT_ID_BYTES]; /* of the landmarks' descriptors */

  bool has_started; /* whether the map has given a pose */
  bool was_posed;   /* whether the last frame had one */
  int segment;      /* the latest that had a pose, or -1 */
  int64_t clock;    /* counts frames with a pose */
  int64_t updated;  /* the clock when the map last changed */
  int frames_lost;  /* in a row, not counting those with too few tracks to try */
  PoseFit fit;      /* the latest */
  Pose before;      /* the pose a frame before that, or the same if there was none */
  int support;      /* landmarks that the frame could be located by, when the map last changed */

  /* Working memory for one frame. */
  int sighting_count;
  Sighting sightings[MAX_POINTS];
  Correspondence correspondences[MAX_POINTS];
  LatchEpipolarCurve curves[MAX_POINTS];
  LatchPoint places[MAX_POINTS];
  float values[MAX_POINTS];
};

static inline bool odometry_is_stereo(const LatchOdometry *odometry) {
  return odometry->settings.rig != NULL;
}

static inline Observation odometry_observe(const LatchOdometry *odometry, LatchPoint pixel) {
  return latch_optics_observe(
      &odometry->optics, pixel,
      latch_lens_table_unproject(&odometry->lens_tables[LATCH_SIDE_LEFT], pixel));
}

/* Whether a landmark may have a say in a frame's pose. */
static inline bool landmark_votes(const Landmark *landmark) {
  return landmark->has_depth && landmark->standing != STANDING_SUSPECT;
}

/* Both set `fit` if they find a pose. `support` gets about how many landmarks agree with it, or 0.
 * The second also gives the landmarks that it recognises to their new tracks. */
void latch_odometry_locate(LatchOdometry *odometry, int *support);
LatchStatus latch_odometry_relocalise(LatchOdometry *odometry, const Frame *frame, int *support);

/* Each of the next two works from the pose in `fit`. */
bool latch_odometry_needs_keyframe(const LatchOdometry *odometry, int support);

/* Brings the map up to date with the frame, and refines the pose. A camera at rest only gains
 * landmarks; otherwise the frame becomes a keyframe. */
LatchStatus latch_odometry_update_map(LatchOdometry *odometry, const Frame *frame);

/* Gives LATCH_ODOMETRY_POSED, and sets `fit`, once there is a map. */
LatchStatus latch_odometry_start(LatchOdometry *odometry, const Frame *frame,
                                 LatchOdometryState *state);
