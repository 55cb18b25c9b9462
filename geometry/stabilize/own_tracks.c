#include "own_tracks.h"

#include "core/common/fail.h"

enum {
  MOST_PIXELS = 960 * 540,
  KEYPOINTS = 1000,
  LEVELS = 5,
  SPACING = 6,
};

void latch_own_tracks_clear(OwnTracks *own) {
  latch_describer_unref(own->describer);
  latch_matcher_free(own->matcher);
  latch_tracker_free(own->tracker);
  latch_image_release(&own->small);
  latch_features_unref(own->features);
  latch_matches_unref(own->tracked);
  *own = (OwnTracks){0};
}

static Raster shrink(Raster full) {
  int factor = 1;
  while (full.width / factor * (full.height / factor) > MOST_PIXELS)
    factor++;
  return raster_resize(full, (full.width + factor - 1) / factor,
                       (full.height + factor - 1) / factor);
}

static LatchStatus prepare(LatchDevice *device, OwnTracks *own) {
  LatchDescriberSettings describing = LATCH_DESCRIBER_SETTINGS_INIT;
  describing.max_keypoints = KEYPOINTS;
  describing.levels = LEVELS;
  LatchTrackerSettings tracking = LATCH_TRACKER_SETTINGS_INIT;
  tracking.spacing = SPACING;
  tracking.memory = 0; /* Only the steps between neighbouring frames count. */
  if (!own->describer)
    LATCH_TRY(latch_describer_new(&describing, &own->describer));
  if (!own->matcher)
    LATCH_TRY(latch_matcher_new(NULL, &own->matcher));
  if (!own->tracker)
    LATCH_TRY(latch_tracker_new(&tracking, &own->tracker));
  own->small = (LatchImage){LATCH_FORMAT_GRAY8, own->raster.width, own->raster.height};
  return latch_image_allocate(device, LATCH_MEMORY_DEVICE, &own->small);
}

LatchStatus latch_own_tracks_describe(LatchStream *stream, OwnTracks *own, const LatchImage *frame,
                                      Raster full) {
  own->raster = shrink(full);
  if (!own->small.planes[0])
    LATCH_TRY(prepare(latch_matrix_device(frame->planes[0]), own));
  own->small.color_matrix = frame->color_matrix;
  own->small.range = frame->range;
  LATCH_TRY(latch_image_convert(stream, frame, &own->small, NULL));
  latch_features_unref(own->features);
  return latch_describe(stream, own->describer, own->small.planes[0], own->frame++, &own->features);
}

LatchStatus latch_own_tracks_follow(LatchStream *stream, OwnTracks *own) {
  LatchMatches *matches = NULL;
  LATCH_TRY(latch_matcher_push(stream, own->matcher, own->features, &matches));
  latch_matches_unref(own->tracked);
  LatchStatus status =
      latch_tracker_push(stream, own->tracker, own->small.planes[0], matches, &own->tracked);
  latch_matches_unref(matches);
  return status;
}

LatchStatus latch_own_tracks_read(LatchMatches *tracked, TrackedPoints *points) {
  LATCH_TRY(latch_matches_get_tracks(tracked, &points->tracks, &points->count));
  return latch_features_get_keypoints(latch_matches_here(tracked), &points->keypoints,
                                      &points->count);
}
