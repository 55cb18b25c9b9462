/* Features and tracks for frames that come without any. They are made on a small copy of the luma:
 * the motion of the whole picture is known to a small part of a pixel even so. */
#pragma once

#include "meter.h"

#include <latch/describe.h>
#include <latch/image.h>
#include <latch/track.h>

typedef struct {
  LatchDescriber *describer;
  LatchMatcher *matcher;
  LatchTracker *tracker;
  LatchImage small;
  int64_t frame;

  /* Of the latest frame. */
  Raster raster;
  LatchFeatures *features;
  LatchMatches *tracked;
} OwnTracks;

/* They start as zeros, and may be used again after this. */
void latch_own_tracks_clear(OwnTracks *own);

/* Sets the raster and the features. `full` is the frame's own raster. */
LatchStatus latch_own_tracks_describe(LatchStream *stream, OwnTracks *own, const LatchImage *frame,
                                      Raster full);

/* Follows the tracks into the frame just described, and sets `tracked`. */
LatchStatus latch_own_tracks_follow(LatchStream *stream, OwnTracks *own);

/* Waits for such tracks, and sets all of `points` but the raster. */
LatchStatus latch_own_tracks_read(LatchMatches *tracked, TrackedPoints *points);
