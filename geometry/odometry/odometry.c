/* LatchOdometry: checks each frame, and takes it through the steps of odometry_private.h. */
#include "core/common/fail.h"
#include "core/common/input.h"
#include "location.h"

#include <stdlib.h>

enum {
  /* Frames with tracks but no pose, after which the map is given up for a new segment. */
  PATIENCE = 10,
  MOST_THREADS = PARTS / 2,
};

static LatchStatus read_settings(const LatchOdometrySettings *given,
                                 LatchOdometrySettings *settings) {
  *settings = (LatchOdometrySettings)LATCH_ODOMETRY_SETTINGS_INIT;
  LATCH_TRY(latch_settings_read(settings, sizeof *settings, given));
  LATCH_REQUIRE(!settings->rig != !settings->camera,
                "odometry needs the calibration of a rig or that of a camera, and has %s",
                settings->rig ? "both" : "neither");
  LATCH_REQUIRE(isfinite(settings->pixel_aspect) && settings->pixel_aspect > 0,
                "a pixel aspect ratio must be positive, not %g", settings->pixel_aspect);
  return LATCH_OK;
}

static void adopt_settings(LatchOdometry *odometry, LatchOdometrySettings settings) {
  if (settings.rig)
    latch_rig_ref(settings.rig);
  if (settings.camera)
    latch_camera_ref(settings.camera);
  latch_rig_unref(odometry->settings.rig);
  latch_camera_unref(odometry->settings.camera);
  odometry->settings = settings;
  odometry->optics = (Optics){0};
  latch_odometry_reset(odometry);
}

LatchStatus latch_odometry_new(const LatchOdometrySettings *given, LatchOdometry **odometry) {
  LatchOdometrySettings settings;
  LATCH_CLEAR_RESULT(odometry);
  LATCH_TRY(read_settings(given, &settings));
  LatchDeviceInfo host = {sizeof host};
  LATCH_TRY(latch_device_query(LATCH_DEVICE_CPU, 0, &host));
  LatchOdometry *made = calloc(1, sizeof *made);
  int threads = host.multiprocessors < MOST_THREADS ? host.multiprocessors : MOST_THREADS;
  if (!made || !(made->threads = latch_threads_new(threads))) {
    free(made);
    return LATCH_FAIL_HOST_MEMORY();
  }
  made->segment = -1;
  adopt_settings(made, settings);
  *odometry = made;
  return LATCH_OK;
}

LatchStatus latch_odometry_configure(LatchOdometry *odometry, const LatchOdometrySettings *given) {
  LatchOdometrySettings settings;
  LATCH_REQUIRE(odometry, "the odometry is NULL");
  LATCH_TRY(read_settings(given, &settings));
  adopt_settings(odometry, settings);
  return LATCH_OK;
}

void latch_odometry_free(LatchOdometry *odometry) {
  if (!odometry)
    return;
  adopt_settings(odometry, (LatchOdometrySettings){0});
  latch_map_free(&odometry->map);
  latch_threads_free(odometry->threads);
  free(odometry);
}

void latch_odometry_reset(LatchOdometry *odometry) {
  latch_map_clear(&odometry->map);
  latch_snapshot_unref(odometry->snapshot);
  odometry->snapshot = NULL;
  odometry->has_started = false;
  odometry->frames_lost = 0;
}

static LatchStatus adopt_size(LatchOdometry *odometry, int width, int height) {
  const LatchIntrinsics *k = &odometry->optics.cameras[0].intrinsics;
  if (k->width && k->width == width && k->height == height)
    return LATCH_OK;
  LATCH_TRY(latch_optics_make(&odometry->settings, width, height, &odometry->optics));
  for (int side = 0; side < (odometry_is_stereo(odometry) ? 2 : 1); side++)
    latch_lens_table_fill(&odometry->lens_tables[side], &odometry->optics.cameras[side]);
  latch_odometry_reset(odometry);
  return LATCH_OK;
}

/* Thins too many points by their ids, so that the same tracks are kept from frame to frame. */
static void list_sightings(LatchOdometry *odometry, const LatchTrackedPoints *points) {
  const uint32_t scatter = 0x9E3779B1U; /* 2^32 over the golden ratio */
  double share = (double)MAX_POINTS / (points->count + 1);
  int count = 0;
  for (int i = 0; i < points->count && count < MAX_POINTS; i++) {
    int64_t track = points->tracks[i].id;
    LatchPoint pixel = {points->keypoints[i].x, points->keypoints[i].y};
    if (track >= 0 && isfinite(pixel.x + pixel.y) && (uint32_t)track * scatter < share * UINT32_MAX)
      odometry->sightings[count++] =
          (Sighting){i, track_index_find(&odometry->map.tracks, track), track, {pixel}};
  }
  odometry->sighting_count = count;
}

/* Locates the frame in the map. `has_changed` tells whether the map then took it in. */
static LatchStatus follow(LatchOdometry *odometry, const Frame *frame, LatchOdometryState *state,
                          bool *has_changed) {
  Pose last = odometry->fit.pose;
  int support;
  latch_odometry_locate(odometry, &support);
  bool is_recognised = !support && odometry->sighting_count >= MIN_START_LANDMARKS;
  if (is_recognised) {
    LATCH_TRY(latch_odometry_relocalise(odometry, frame, &support));
    odometry->frames_lost++;
  }
  *state = support ? LATCH_ODOMETRY_POSED : LATCH_ODOMETRY_LOST;
  *has_changed = support && (is_recognised || latch_odometry_needs_keyframe(odometry, support));
  if (*has_changed)
    LATCH_TRY(latch_odometry_update_map(odometry, frame));
  odometry->before = odometry->was_posed ? last : odometry->fit.pose;
  return LATCH_OK;
}

static LatchStatus locate_frame(LatchOdometry *odometry, const Frame *frame,
                                LatchLocation **location) {
  if (odometry->frames_lost >= PATIENCE)
    latch_odometry_reset(odometry);
  list_sightings(odometry, &frame->points);
  int64_t keyframes = odometry->has_started ? odometry->map.keyframe_count : 0;
  LatchOdometryState state;
  bool has_changed;
  if (odometry->has_started) {
    LATCH_TRY(follow(odometry, frame, &state, &has_changed));
  } else {
    LATCH_TRY(latch_odometry_start(odometry, frame, &state));
    odometry->has_started = has_changed = state == LATCH_ODOMETRY_POSED;
    odometry->segment += odometry->has_started;
    odometry->before = odometry->fit.pose;
  }
  odometry->was_posed = state == LATCH_ODOMETRY_POSED;
  if (odometry->was_posed) {
    odometry->frames_lost = 0;
    odometry->clock++;
  }
  if (has_changed)
    LATCH_TRY(latch_snapshot_renew(odometry));
  return latch_location_new(odometry, state, odometry->map.keyframe_count > keyframes, location);
}

static LatchStatus push_frame(LatchOdometry *odometry, const Frame *frame,
                              LatchLocation **location) {
  LATCH_TRY(adopt_size(odometry, frame->points.width, frame->points.height));
  LatchStatus status = locate_frame(odometry, frame, location);
  if (status != LATCH_OK)
    latch_odometry_reset(odometry);
  return status;
}

static LatchStatus check_view(const LatchMatrix *view, const char *side, LatchFrameInfo tracked) {
  LATCH_REQUIRE(view, "the odometry of a rig needs both views, and the %s is NULL", side);
  LatchShape shape = latch_matrix_shape(view);
  LATCH_REQUIRE(shape.width == tracked.width && shape.height == tracked.height,
                "the %s view is %dx%d, but the tracks were followed at %dx%d: scale both views "
                "before tracking, or neither",
                side, shape.width, shape.height, tracked.width, tracked.height);
  LATCH_REQUIRE(shape.depth == LATCH_U8 && shape.channels == 1,
                "the %s view must have one unsigned 8-bit channel", side);
  return LATCH_OK;
}

LatchStatus latch_odometry_push(LatchStream *stream, LatchOdometry *odometry, LatchMatches *tracked,
                                const LatchMatrix *left, const LatchMatrix *right,
                                LatchLocation **location) {
  LATCH_CLEAR_RESULT(location);
  LATCH_REQUIRE(stream && odometry && tracked,
                "locating a frame needs a stream, an odometry and tracks, and one is NULL");
  Frame frame = {LATCH_TRACKED_POINTS_INIT, stream, latch_matches_here(tracked)};
  LatchFrameInfo info = latch_features_info(frame.features);
  if (odometry_is_stereo(odometry)) {
    LATCH_TRY(check_view(left, "left", info));
    LATCH_TRY(check_view(right, "right", info));
    frame.left = left;
    frame.right = right;
  }
  LatchTrackedPoints *points = &frame.points;
  points->width = info.width;
  points->height = info.height;
  LATCH_TRY(latch_features_get_keypoints(frame.features, &points->keypoints, &points->count));
  LATCH_TRY(latch_matches_get_tracks(tracked, &points->tracks, &points->count));
  return push_frame(odometry, &frame, location);
}

LatchStatus latch_odometry_push_points(LatchOdometry *odometry, const LatchTrackedPoints *given,
                                       LatchLocation **location) {
  LATCH_CLEAR_RESULT(location);
  LATCH_REQUIRE(odometry && given, "locating a frame needs an odometry and points: one is NULL");
  Frame frame = {LATCH_TRACKED_POINTS_INIT};
  const LatchTrackedPoints *points = &frame.points;
  LATCH_TRY(latch_settings_read(&frame.points, sizeof frame.points, given));
  LATCH_REQUIRE(points->count == 0 || (points->count > 0 && points->keypoints && points->tracks),
                "the keypoints or the tracks are NULL, or fewer than none");
  LATCH_REQUIRE(points->count == 0 || points->right || !odometry_is_stereo(odometry),
                "the odometry of a rig needs the points of the right view, and they are NULL");
  return push_frame(odometry, &frame, location);
}
