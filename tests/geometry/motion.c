/* The motion estimator, on made-up tracks. A match's index is its track's id. */
#include "scene.h"

#include <latch/motion.h>

enum {
  TRACKS = 1200,
  BACKGROUND_TRACKS = 300, /* the first ones */
};

static const LatchModel PLANAR_MODELS[] = {LATCH_MODEL_SIMILARITY, LATCH_MODEL_HOMOGRAPHY};
static const LatchPoint SHAKE = {3, -2};

typedef struct {
  double left, top, right, bottom; /* as shares of the frame */
} Box;

static const Box MIDDLE = {0.11, 0.11, 0.89, 0.89}, LEFT = {0, 0, 0.6, 1}; /* 60% each */

static LatchPoint somewhere(Box box, bool is_inside) {
  for (;;) {
    LatchPoint p = anywhere();
    double x = p.x / WIDTH, y = p.y / HEIGHT;
    if (is_inside == (x >= box.left && x < box.right && y >= box.top && y < box.bottom))
      return p;
  }
}

/* The object has three quarters of the tracks, and moves `speed` px further than the background. */
static Scene scene_with(LatchModel model, Box object, double speed, double noise) {
  Scene scene = scene_new(model, TRACKS);
  for (int i = 0; i < TRACKS; i++) {
    bool is_object = i >= BACKGROUND_TRACKS;
    LatchPoint there = somewhere(object, is_object);
    scene_add(&scene, there,
              shaken(point_at(there.x + SHAKE.x + is_object * speed, there.y + SHAKE.y), noise));
  }
  return scene;
}

static LatchMotionEstimator *estimator_new(void) {
  LatchMotionEstimator *estimator;
  CHECK_OK(latch_motion_estimator_new(NULL, &estimator));
  return estimator;
}

static LatchGeometry *push(LatchMotionEstimator *estimator, const Scene *scene, int match_count) {
  LatchTrack *tracks = check_allocate(TRACKS * sizeof *tracks);
  for (int i = 0; i < TRACKS; i++)
    tracks[i].id = ((int64_t)1 << 32) * i;
  LatchGeometryFrame here = {scene->here, scene->count, WIDTH, HEIGHT, scene->camera}, there = here;
  there.keypoints = scene->there;
  LatchGeometry *geometry;
  CHECK_OK(latch_motion_estimator_configure(estimator, &scene->settings));
  CHECK_OK(latch_motion_estimator_push_arrays(estimator, &here, &there, scene->matches, match_count,
                                              tracks, &geometry));
  return geometry;
}

/* How much further than the background the fit moves the middle. Releases the geometry. */
static double speed_of(LatchGeometry *geometry) {
  CHECK(latch_geometry_found(geometry));
  LatchPoint middle = point_at(WIDTH / 2.0, HEIGHT / 2.0);
  double speed = mapped(latch_geometry_homography(geometry), middle).x - middle.x - SHAKE.x;
  latch_geometry_unref(geometry);
  return speed;
}

static double speed_after(LatchMotionEstimator *estimator, Scene scene, int frames) {
  double speed = NAN;
  for (int i = 0; i < frames; i++)
    speed = speed_of(push(estimator, &scene, scene.count));
  return speed;
}

TEST(at_the_start_the_widest_motion_wins_and_not_the_largest) {
  for (int i = 0; i < COUNT_OF(PLANAR_MODELS); i++) {
    LatchMotionEstimator *estimator = estimator_new();
    Scene scene = scene_with(PLANAR_MODELS[i], MIDDLE, 2, 0.1);
    LatchGeometry *geometry = push(estimator, &scene, TRACKS);
    int count = 0, wrong = 0;
    const float *background = latch_geometry_background(geometry, &count);
    CHECK_EQUAL(count, TRACKS);
    for (int match = 0; match < count; match++)
      wrong += (background[match] > 0.5) != (match < BACKGROUND_TRACKS);
    CHECK(wrong <= 2);
    CHECK(latch_geometry_confidence(geometry) > 0.25 && latch_geometry_confidence(geometry) < 0.5);
    CHECK_NEAR(speed_of(geometry), 0, 0.05);
    CHECK(speed_of(scene_fit(&scene)) > 1);
    latch_motion_estimator_free(estimator);
  }
}

TEST(the_background_is_found_behind_an_object_among_as_many_wrong_matches) {
  for (int i = 0; i < COUNT_OF(PLANAR_MODELS); i++) {
    LatchMotionEstimator *estimator = estimator_new();
    Scene scene = scene_with(PLANAR_MODELS[i], MIDDLE, 2, 0.1);
    for (int track = 0; track < BACKGROUND_TRACKS; track += 2)
      scene.there[track] = scene.there[TRACKS - 1 - track];
    CHECK_NEAR(speed_after(estimator, scene, 1), 0, 0.05);
    latch_motion_estimator_free(estimator);
  }
}

TEST(the_background_is_remembered_through_a_blackout_until_a_reset) {
  LatchMotionEstimator *estimator = estimator_new();
  Scene scene = scene_with(LATCH_MODEL_SIMILARITY, LEFT, 8, 0.1), blank = scene;
  CHECK_NEAR(speed_after(estimator, scene_with(LATCH_MODEL_SIMILARITY, MIDDLE, 8, 0.1), 5), 0,
             0.05);
  blank.count = 0;
  latch_geometry_unref(push(estimator, &blank, 0));
  CHECK_NEAR(speed_after(estimator, scene, 5), 0, 0.05);
  /* So slow an object is within the threshold, and only the memory keeps it out. */
  CHECK_NEAR(speed_after(estimator, scene_with(LATCH_MODEL_SIMILARITY, LEFT, 0.25, 0.1), 1), 0,
             0.05);
  latch_motion_estimator_reset(estimator);
  CHECK_NEAR(speed_after(estimator, scene, 1), 8, 0.05);
  latch_motion_estimator_free(estimator);
}

TEST(a_parked_object_that_drives_off_is_left_behind) {
  LatchMotionEstimator *estimator = estimator_new();
  speed_after(estimator, scene_with(LATCH_MODEL_HOMOGRAPHY, MIDDLE, 0, 0.1), 10);
  CHECK_NEAR(speed_after(estimator, scene_with(LATCH_MODEL_HOMOGRAPHY, MIDDLE, 2, 0.1), 1), 0,
             0.05);
  latch_motion_estimator_free(estimator);
}

TEST(an_object_that_was_taken_for_the_background_is_given_up_as_it_leaves) {
  LatchMotionEstimator *estimator = estimator_new();
  CHECK_NEAR(speed_after(estimator, scene_with(LATCH_MODEL_SIMILARITY, LEFT, 8, 0.1), 10), 8, 0.05);
  Box leaving = {0, 0, 0.12, 1};
  CHECK_NEAR(speed_after(estimator, scene_with(LATCH_MODEL_SIMILARITY, leaving, 8, 0.1), 1), 0,
             0.05);
  latch_motion_estimator_free(estimator);
}

/* The object keeps its ground, and at first the rest of the picture has only wrong matches. */
TEST(a_small_object_that_was_taken_for_the_background_is_given_up_within_four_frames) {
  LatchMotionEstimator *estimator = estimator_new();
  Box strip = {0, 0, 0.12, 1};
  Scene blurred = scene_with(LATCH_MODEL_SIMILARITY, strip, 8, 0.1);
  for (int track = 0; track < BACKGROUND_TRACKS; track++)
    blurred.there[track] = blurred.there[TRACKS - 1 - track];
  CHECK_NEAR(speed_after(estimator, blurred, 2), 8, 0.05);
  CHECK_NEAR(speed_after(estimator, scene_with(LATCH_MODEL_SIMILARITY, strip, 8, 0.1), 4), 0, 0.05);
  latch_motion_estimator_free(estimator);
}

/* Steps so short, and so few, are hard to tell from a matcher's wrong guesses. */
TEST(a_still_background_with_few_tracks_is_told_from_a_slow_object) {
  Box band = {0.3, 0, 0.7, 1};
  LatchMotionEstimator *estimator = estimator_new();
  for (int frame = 0; frame < 5; frame++) {
    Scene scene = scene_new(LATCH_MODEL_SIMILARITY, TRACKS);
    for (int i = 0; i < 70; i++) {
      bool is_object = i >= 28;
      LatchPoint there = somewhere(band, is_object);
      scene_add(&scene, there, shaken(point_at(there.x + is_object * 3, there.y), 0.05));
    }
    CHECK_NEAR(speed_after(estimator, scene, 1), -SHAKE.x, 0.1);
  }
  latch_motion_estimator_free(estimator);
}

TEST(logos_in_the_corners_do_not_hold_the_camera_still) {
  Scene scene = scene_new(LATCH_MODEL_SIMILARITY, TRACKS);
  for (int i = 0; i < TRACKS / 3; i++) {
    double left = i % 2 * 0.92, top = i % 4 < 2 ? 0 : 0.92;
    LatchPoint logo = somewhere((Box){left, top, left + 0.08, top + 0.08}, true);
    scene_add(&scene, logo, logo);
  }
  scene_add_mapped(&scene, (double[]){1, 0, SHAKE.x, 0, 1, SHAKE.y, 0, 0, 1}, TRACKS / 3, 0.1);
  LatchMotionEstimator *estimator = estimator_new();
  CHECK_NEAR(speed_after(estimator, scene, 1), 0, 0.05);
  latch_motion_estimator_free(estimator);
}

TEST(a_pose_follows_the_background_too) {
  LatchCamera *camera = camera_new(0);
  LatchMotionEstimator *estimator = estimator_new();
  Scene scene = scene_new(LATCH_MODEL_POSE, TRACKS);
  scene.camera = camera;
  const double roll[] = {0.9998,  -0.02, 7.328, 0.02, 0.9998,
                         -12.728, 0,     0,     1}; /* about the centre */
  for (int i = 0; i < TRACKS; i++) {
    LatchPoint there = somewhere(MIDDLE, i >= BACKGROUND_TRACKS);
    scene_add(&scene, there, shaken(i < BACKGROUND_TRACKS ? there : mapped(roll, there), 0.1));
  }
  LatchGeometry *geometry = push(estimator, &scene, TRACKS);
  CHECK(latch_geometry_is_pure_rotation(geometry));
  CHECK_NEAR(latch_geometry_pose(geometry)->rotation[3], 0, 1e-3);
  latch_geometry_unref(geometry);
  latch_motion_estimator_free(estimator);
  latch_camera_unref(camera);
}

static double threshold_for(double noise, float given) {
  LatchMotionEstimator *estimator = estimator_new();
  Scene scene = scene_with(LATCH_MODEL_HOMOGRAPHY, MIDDLE, 0, noise);
  scene.settings.threshold = given;
  LatchGeometry *geometry = push(estimator, &scene, TRACKS);
  double threshold = latch_geometry_threshold(geometry);
  latch_geometry_unref(geometry);
  latch_motion_estimator_free(estimator);
  return threshold;
}

TEST(the_threshold_follows_the_noise_unless_it_is_given) {
  CHECK_NEAR(threshold_for(0, 0), 3.0 / 16, 1e-6);
  CHECK_NEAR(threshold_for(0.1, 0), 0.47, 0.05);
  CHECK_NEAR(threshold_for(0.4, 0), 1.9, 0.2);
  CHECK_NEAR(threshold_for(1.5, 0), 3, 1e-6);
  CHECK_NEAR(threshold_for(0.1, 5), 5, 1e-6);
}

TEST(only_the_first_of_several_unrelated_frames_is_a_cut) {
  LatchMotionEstimator *estimator = estimator_new();
  Scene steady = scene_with(LATCH_MODEL_HOMOGRAPHY, MIDDLE, 0, 0.1);
  Scene unrelated = scene_new(LATCH_MODEL_HOMOGRAPHY, TRACKS);
  scene_add_wrong(&unrelated, TRACKS);
  for (int frame = 0; frame < 6; frame++) {
    LatchGeometry *geometry =
        frame % 3 ? push(estimator, &unrelated, 20) : push(estimator, &steady, TRACKS);
    CHECK_EQUAL(latch_geometry_is_cut(geometry), frame % 3 == 1);
    CHECK_EQUAL(latch_geometry_background(geometry, NULL) != NULL, frame % 3 == 0);
    latch_geometry_unref(geometry);
  }
  latch_motion_estimator_free(estimator);
}

TEST(mistakes_are_named) {
  LatchMotionEstimator *estimator = NULL;
  Scene scene = scene_with(LATCH_MODEL_POSE, MIDDLE, 0, 0);
  scene.settings.max_iterations = 0;
  CHECK_FAILS(latch_motion_estimator_new(&scene.settings, &estimator), LATCH_ERROR_ARGUMENT,
              "max_iterations");
  estimator = estimator_new();
  LatchGeometryFrame frame = {scene.here, scene.count, WIDTH, HEIGHT};
  LatchGeometry *geometry;
  CHECK_FAILS(latch_motion_estimator_push_arrays(estimator, &frame, &frame, scene.matches, TRACKS,
                                                 NULL, &geometry),
              LATCH_ERROR_ARGUMENT, "tracks");
  CHECK_FAILS(latch_motion_estimator_push(estimator, NULL, NULL, &geometry), LATCH_ERROR_ARGUMENT,
              "matches");
  latch_motion_estimator_free(estimator);
}
