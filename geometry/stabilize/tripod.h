/* Locks a mounted camera to one view. Summed steps are smooth but drift, so every few frames they
 * are corrected by matching descriptors with a keyframe. When the light or the scene changes, more
 * keyframes are taken; the oldest that still matches is used, so an error does not outlast the
 * conditions in which it was made. */
#pragma once

#include "meter.h"

enum {
  MOST_KEYFRAMES = 12
};

typedef struct {
  LatchFeatures *features;
  Similarity pose;
  int most_inliers;         /* that it has had */
  int64_t taken, last_used; /* frames' numbers */
} Keyframe;

typedef enum {
  GLIDE_NOWHERE,
  GLIDE_TO_CENTRE,
  GLIDE_TO_FIRST_VIEW,
} Glide;

typedef struct {
  Keyframe keyframes[MOST_KEYFRAMES]; /* the oldest first */
  int keyframe_count;
  int64_t frame, last_check;
  Similarity pose;       /* from the first frame to the latest */
  Similarity correction; /* what has yet to be applied to the pose */
  Similarity surprise;   /* from the expected pose to the one that the last check found */
  int64_t surprised_by;  /* when the keyframe that gave it was taken */
  bool is_lost;          /* a step was not measured, and no keyframe has matched since */

  Similarity aim; /* from the locked view to the first frame */
  Glide glide;    /* where the aim is going */
  int frames_out_of_reach, frames_near_first_view;
} Tripod;

/* Also frees the keyframes. A tripod starts as zeros, and is then reset. */
void latch_tripod_reset(Tripod *tripod);

/* Whether the frame of this step should come with features. */
bool latch_tripod_wants_features(const Tripod *tripod, const Step *step);

/* Sets the step's lock. `features` may be NULL, and otherwise belong to `raster`. */
LatchStatus latch_tripod_lock(LatchStream *stream, Tripod *tripod, Framing framing, Raster raster,
                              LatchFeatures *features, Step *step);
