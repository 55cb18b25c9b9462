/* Measures each step of a video from the tracked points of its frames. */
#pragma once

#include "geometry/track_index.h"
#include "step.h"

#include <latch/motion.h>

/* How the pixels of a picture, which may be a scaled copy of the frame, lie in the plane. */
typedef struct {
  int width, height;
  double pixel_width, pixel_height;
} Raster;

static inline Point raster_to_point(Raster raster, double x, double y) {
  return CMPLX((x - (raster.width - 1) / 2.0) * raster.pixel_width,
               (y - (raster.height - 1) / 2.0) * raster.pixel_height);
}

static inline LatchPoint raster_to_pixel(Raster raster, Point point) {
  return (LatchPoint){creal(point) / raster.pixel_width + (raster.width - 1) / 2.0,
                      cimag(point) / raster.pixel_height + (raster.height - 1) / 2.0};
}

static inline Raster raster_resize(Raster raster, int width, int height) {
  return (Raster){width, height, raster.pixel_width * raster.width / width,
                  raster.pixel_height * raster.height / height};
}

/* The settings for a similarity between two such pictures, and the result of a fit with them. */
LatchGeometrySettings latch_raster_settings(Raster raster);
Similarity latch_raster_similarity(Raster raster, const LatchGeometry *geometry);

typedef struct {
  Raster raster;
  const LatchKeypoint *keypoints;
  const LatchTrack *tracks;
  int count;
} TrackedPoints;

/* One frame's way from its points to its step. It starts as zeros, and may be used again. */
typedef struct {
  TrackedPoints points; /* set by the caller */

  int count, capacity; /* of the tracks that the frame before had too */
  LatchMatch *matches;
  Flow *flows;
  LatchGeometry *geometry;

  Step step;
} Measurement;

void latch_measurement_clear(Measurement *measurement);

typedef struct Sighting Sighting;

/* What the frames before have left. Each stage has its own part. */
typedef struct {
  /* For finding the background. Tracks are joined by id, so frames may be dropped or repeated. */
  LatchMotionEstimator *estimator;
  int keypoint_count;
  LatchKeypoint *keypoints;
  TrackIndex index;

  /* For fitting the motion. */
  bool has_begun;
  Course course;
  int sighting_count;
  Sighting *sightings; /* of the same points */
} Meter;

/* A meter starts as zeros. */
void latch_meter_clear(Meter *meter);

/* For when the next points are from another tracker, and when they also begin a shot. */
void latch_meter_forget_tracks(Meter *meter);
void latch_meter_reset(Meter *meter);

/* The three stages, in order. The last is only for a step that is measured. Each takes the frames
 * in their order, and may run beside the others. */
LatchStatus latch_meter_find_background(Meter *meter, Measurement *measurement);
LatchStatus latch_meter_fit_motion(Meter *meter, Point corner, Measurement *measurement);
void latch_measurement_fit_wobble(Measurement *measurement);

/* Runs them all. */
LatchStatus latch_meter_measure(Meter *meter, Point corner, Measurement *measurement);
