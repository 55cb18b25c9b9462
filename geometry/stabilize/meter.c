#include "meter.h"

#include "core/common/fail.h"

#include <stdlib.h>

/* Where nothing can be measured, the camera is taken to go on as usual, and slowly to stop. */
static const double USUAL_GAIN = 0.3;
static const double BLIND_PERSISTENCE = 0.97;

struct Sighting {
  Point place;
  bool has_residual;
  Point residual;
};

LatchGeometrySettings latch_raster_settings(Raster raster) {
  LatchGeometrySettings settings = LATCH_GEOMETRY_SETTINGS_INIT;
  settings.model = LATCH_MODEL_SIMILARITY;
  settings.here_pixel_aspect = settings.there_pixel_aspect =
      raster.pixel_width / raster.pixel_height;
  return settings;
}

Similarity latch_raster_similarity(Raster raster, const LatchGeometry *geometry) {
  const double *h = latch_geometry_homography(geometry);
  Point from = raster_to_point(raster, 0, 0),
        to = raster_to_point(raster, h[2] / h[8], h[5] / h[8]);
  Point turn = CMPLX(h[0], h[3] * raster.pixel_height / raster.pixel_width) / h[8];
  return (Similarity){turn, to - turn * from};
}

void latch_measurement_clear(Measurement *measurement) {
  free(measurement->matches);
  free(measurement->flows);
  latch_geometry_unref(measurement->geometry);
}

void latch_meter_clear(Meter *meter) {
  latch_motion_estimator_free(meter->estimator);
  free(meter->keypoints);
  free(meter->index.slots);
  free(meter->sightings);
}

void latch_meter_forget_tracks(Meter *meter) {
  meter->keypoint_count = 0;
  if (meter->estimator)
    latch_motion_estimator_reset(meter->estimator);
}

void latch_meter_reset(Meter *meter) {
  latch_meter_forget_tracks(meter);
  meter->has_begun = false;
}

static LatchStatus reserve(Measurement *measurement) {
  int count = measurement->points.count;
  if (count < measurement->capacity)
    return LATCH_OK;
  int capacity = count + count / 2 + 1;
  free(measurement->matches);
  free(measurement->flows);
  measurement->matches = malloc(capacity * sizeof(LatchMatch));
  measurement->flows = malloc(capacity * sizeof(Flow));
  measurement->capacity = measurement->matches && measurement->flows ? capacity : 0;
  return measurement->capacity ? LATCH_OK : LATCH_FAIL_HOST_MEMORY();
}

/* Negative for a point off the picture. */
static int64_t id_of(TrackedPoints points, int i) {
  const LatchKeypoint *point = &points.keypoints[i];
  bool is_on_picture = point->x >= -1 && point->x <= points.raster.width && point->y >= -1 &&
                       point->y <= points.raster.height;
  return is_on_picture ? points.tracks[i].id : -1;
}

static void join(const Meter *meter, Measurement *measurement) {
  measurement->count = 0;
  for (int i = 0; meter->keypoint_count > 0 && i < measurement->points.count; i++) {
    int there = track_index_find(&meter->index, id_of(measurement->points, i));
    if (there >= 0)
      measurement->matches[measurement->count++] = (LatchMatch){i, there};
  }
}

static LatchStatus remember_points(Meter *meter, TrackedPoints points) {
  LatchKeypoint *keypoints = realloc(meter->keypoints, (points.count + 1) * sizeof *keypoints);
  if (keypoints)
    meter->keypoints = keypoints;
  if (!keypoints || !track_index_empty(&meter->index, points.count))
    return LATCH_FAIL_HOST_MEMORY();
  meter->keypoint_count = points.count;
  for (int i = 0; i < points.count; i++) {
    keypoints[i] = points.keypoints[i];
    track_index_add(&meter->index, id_of(points, i), i);
  }
  return LATCH_OK;
}

LatchStatus latch_meter_find_background(Meter *meter, Measurement *measurement) {
  TrackedPoints points = measurement->points;
  LatchGeometrySettings settings = latch_raster_settings(points.raster);
  LATCH_TRY(meter->estimator ? latch_motion_estimator_configure(meter->estimator, &settings)
                             : latch_motion_estimator_new(&settings, &meter->estimator));
  LATCH_TRY(reserve(measurement));
  join(meter, measurement);
  int width = points.raster.width, height = points.raster.height;
  LatchGeometryFrame here = {points.keypoints, points.count, width, height};
  LatchGeometryFrame there = {meter->keypoints, meter->keypoint_count, width, height};
  latch_geometry_unref(measurement->geometry);
  LATCH_TRY(latch_motion_estimator_push_arrays(meter->estimator, &here, &there,
                                               measurement->matches, measurement->count,
                                               points.tracks, &measurement->geometry));
  return remember_points(meter, points);
}

static Point place_of(TrackedPoints points, int i) {
  return raster_to_point(points.raster, points.keypoints[i].x, points.keypoints[i].y);
}

static void fit_flows(Meter *meter, Point corner, Measurement *measurement) {
  const float *background = latch_geometry_background(measurement->geometry, NULL);
  for (int i = 0; i < measurement->count; i++) {
    const Sighting *last = &meter->sightings[measurement->matches[i].there];
    measurement->flows[i] =
        (Flow){.from = last->place,
               .to = place_of(measurement->points, measurement->matches[i].here),
               .background = background[i],
               .has_past = last->has_residual,
               .past_residual = last->residual};
  }
  Step *step = &measurement->step;
  step->is_measured = true;
  step->motion = latch_raster_similarity(measurement->points.raster, measurement->geometry);
  latch_step_fit_motion(corner, measurement->flows, measurement->count, &meter->course, step);
}

static LatchStatus remember_sightings(Meter *meter, const Measurement *measurement) {
  TrackedPoints points = measurement->points;
  Sighting *sightings = realloc(meter->sightings, (points.count + 1) * sizeof *sightings);
  meter->sighting_count = sightings ? points.count : 0;
  if (!sightings)
    return LATCH_FAIL_HOST_MEMORY();
  meter->sightings = sightings;
  for (int i = 0; i < points.count; i++)
    sightings[i] = (Sighting){place_of(points, i)};
  for (int i = 0; measurement->step.is_measured && i < measurement->count; i++) {
    Sighting *sighting = &sightings[measurement->matches[i].here];
    sighting->has_residual = true;
    sighting->residual = measurement->flows[i].residual;
  }
  return LATCH_OK;
}

LatchStatus latch_meter_fit_motion(Meter *meter, Point corner, Measurement *measurement) {
  Step *step = &measurement->step;
  *step = (Step){.begins_shot = !meter->has_begun || latch_geometry_is_cut(measurement->geometry)};
  Course *course = &meter->course;
  if (step->begins_shot)
    *course = (Course){SIMILARITY_IDENTITY};
  if (latch_geometry_found(measurement->geometry) && meter->sighting_count > 0) {
    fit_flows(meter, corner, measurement);
    course->usual_motion = similarity_blend(course->usual_motion, step->motion, USUAL_GAIN);
  } else {
    step->motion = course->usual_motion;
    course->usual_motion = similarity_blend(SIMILARITY_IDENTITY, step->motion, BLIND_PERSISTENCE);
  }
  meter->has_begun = true;
  return remember_sightings(meter, measurement);
}

void latch_measurement_fit_wobble(Measurement *measurement) {
  latch_step_fit_wobble(measurement->flows, measurement->count, &measurement->step);
}

LatchStatus latch_meter_measure(Meter *meter, Point corner, Measurement *measurement) {
  LATCH_TRY(latch_meter_find_background(meter, measurement));
  LATCH_TRY(latch_meter_fit_motion(meter, corner, measurement));
  if (measurement->step.is_measured)
    latch_measurement_fit_wobble(measurement);
  return LATCH_OK;
}
