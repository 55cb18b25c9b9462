/* The relative pose of a calibrated camera. */
#include "scene.h"

#include <latch/motion.h>

enum {
  TRIALS = 20
};

typedef struct {
  double step;    /* the scene is 4 to 20 away */
  double turn;    /* the spread of each of two angles, in radians */
  double noise;   /* pixels */
  double barrel;  /* the lens's -k1 */
  double distant; /* the share of points at infinity */
  bool is_flat;
  int right, wrong;
  int burnt_in; /* matches on a caption, which stay in place and have the least distances */
} Trial;

typedef struct {
  double rotation, direction; /* the worst errors, in degrees */
  int pure_rotations, unfound;
} Outcome;

static LatchPose random_pose(double turn) {
  double pan = gaussian(turn), roll = gaussian(turn);
  double a = cos(pan), b = sin(pan), c = cos(roll), d = sin(roll);
  LatchPose pose = {{c * a, -d, c * b, d * a, c, d * b, -b, 0, a}};
  double *t = pose.translation;
  for (int i = 0; i < 3; i++)
    t[i] = gaussian(1);
  double length = hypot(hypot(t[0], t[1]), t[2]);
  for (int i = 0; i < 3; i++)
    t[i] /= length;
  return pose;
}

static void add_point(Scene *scene, const Trial *trial, const LatchPose *pose) {
  LatchPoint seen[2] = {anywhere()};
  double nearness = check_random_unit() < trial->distant ? 0 : 1 / (4 + 16 * check_random_unit());
  double ray[] = {(seen[0].x - 640) / 800, (seen[0].y - 360) / 800, 1}, moved[3];
  if (trial->is_flat)
    nearness = (1 + 0.4 * ray[0] - 0.3 * ray[1]) / 8;
  for (int row = 0; row < 3; row++) {
    moved[row] = nearness * trial->step * pose->translation[row];
    for (int column = 0; column < 3; column++)
      moved[row] += pose->rotation[3 * row + column] * ray[column];
  }
  seen[1] = point_at(640 + 800 * moved[0] / moved[2], 360 + 800 * moved[1] / moved[2]);
  latch_camera_distort(scene->camera, seen, seen, 2);
  seen[0] = shaken(seen[0], trial->noise);
  scene_add(scene, seen[0], shaken(seen[1], trial->noise));
}

static void add_caption_point(Scene *scene) {
  LatchPoint point = anywhere();
  point.y = HEIGHT - point.y / 10;
  scene_add(scene, point, point);
  scene->matches[scene->count - 1].distance = 0;
}

/* For unit vectors the chord is 2 sin(angle / 2); for rotations, root 2 times that. */
static double angle_between(const double *a, const double *b, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++)
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  return 2 * asin(fmin(sqrt(sum / (count == 9 ? 8 : 4)), 1)) * 180 / M_PI;
}

static Outcome run(Trial trial) {
  Outcome worst = {0};
  LatchCamera *camera = camera_new(trial.barrel);
  for (int i = 0; i < TRIALS; i++) {
    Scene scene = scene_new(LATCH_MODEL_POSE, trial.right + trial.wrong + trial.burnt_in);
    scene.camera = camera;
    LatchPose truth = random_pose(trial.turn);
    scene_add_wrong(&scene, trial.wrong);
    for (int k = 0; k < trial.right; k++)
      add_point(&scene, &trial, &truth);
    for (int k = 0; k < trial.burnt_in; k++)
      add_caption_point(&scene);

    LatchGeometry *geometry = scene_fit(&scene);
    const LatchPose *pose = latch_geometry_pose(geometry);
    CHECK(!latch_geometry_homography(geometry));
    if (pose) {
      worst.rotation = fmax(worst.rotation, angle_between(pose->rotation, truth.rotation, 9));
      worst.direction =
          fmax(worst.direction, angle_between(pose->translation, truth.translation, 3));
    }
    worst.unfound += !pose;
    worst.pure_rotations += latch_geometry_is_pure_rotation(geometry);
    latch_geometry_unref(geometry);
  }
  latch_camera_unref(camera);
  return worst;
}

static void expect_travel(Trial trial, double rotation, double direction) {
  Outcome worst = run(trial);
  CHECK_EQUAL(worst.pure_rotations + worst.unfound, 0);
  CHECK_NEAR(worst.rotation, 0, rotation);
  CHECK_NEAR(worst.direction, 0, direction);
}

static void expect_turn_alone(Trial trial, double rotation) {
  Outcome worst = run(trial);
  CHECK_EQUAL(worst.pure_rotations, TRIALS);
  CHECK_NEAR(worst.rotation, 0, rotation);
}

TEST(exact_matches_give_the_exact_pose) {
  expect_travel((Trial){.step = 1, .turn = 0.15, .right = 20}, 0.001, 0.01);
}

TEST(travel_is_found_among_noise_and_wrong_matches) {
  expect_travel((Trial){.step = 0.5, .turn = 0.1, .noise = 0.3, .right = 400, .wrong = 400}, 0.1,
                1.5);
}

TEST(travel_is_found_through_a_distorting_lens) {
  expect_travel((Trial){.step = 0.5, .turn = 0.03, .barrel = 0.15, .right = 100}, 0.001, 0.01);
}

TEST(a_small_step_keeps_its_sign) {
  expect_travel((Trial){.step = 0.05, .turn = 0.02, .noise = 0.1, .right = 500, .wrong = 50}, 0.05,
                6);
}

TEST(a_distant_background_does_not_hide_travel) {
  expect_travel((Trial){.step = 0.5, .turn = 0.05, .noise = 0.2, .distant = 0.6, .right = 400},
                0.05, 1.5);
}

static void expect_the_right_pose_of_a_plane_or_none(void) {
  Outcome worst =
      run((Trial){.step = 0.5, .turn = 0.05, .noise = 0.2, .is_flat = true, .right = 400});
  CHECK(worst.unfound > 0 && worst.unfound < TRIALS);
  CHECK_NEAR(worst.direction, 0, 12);
}

TEST(a_flat_scene_gives_the_right_pose_or_none) {
  expect_the_right_pose_of_a_plane_or_none();
}

/* With each seed, noise favours a plane's wrong pose by over 3 standard errors in one scene. */
TEST(noise_does_not_decide_between_a_planes_two_poses) {
  static const uint32_t seeds[] = {138, 169, 231, 249};
  for (int i = 0; i < COUNT_OF(seeds); i++) {
    check_random_restart(seeds[i]);
    expect_the_right_pose_of_a_plane_or_none();
  }
}

TEST(a_turn_on_the_spot_has_no_direction) {
  expect_turn_alone((Trial){.turn = 0.1, .noise = 0.3, .right = 400, .wrong = 100}, 0.02);
  expect_turn_alone((Trial){.turn = 0.1, .noise = 0.3, .right = 30}, 0.1);
  expect_turn_alone((Trial){.turn = 0.1, .right = 100}, 0.001);
}

TEST(a_caption_does_not_make_a_turn_into_travel) {
  expect_turn_alone((Trial){.turn = 0.1, .noise = 0.3, .right = 2700, .burnt_in = 300}, 0.02);
}

TEST(a_caption_does_not_hide_travel) {
  expect_travel(
      (Trial){.step = 0.5, .turn = 0.1, .noise = 0.3, .right = 700, .wrong = 300, .burnt_in = 150},
      0.3, 3);
}

TEST(a_still_camera_is_found_to_be_still) {
  expect_turn_alone((Trial){.right = 100}, 0.001);
  expect_turn_alone((Trial){.noise = 0.3, .right = 400, .wrong = 20}, 0.02);
}

/* Gives a motion estimator a new scene, whose points have the same track ids in every frame. */
static LatchPose follow(LatchMotionEstimator *estimator, const Trial *trial,
                        const LatchPose *truth) {
  LatchCamera *camera = camera_new(0);
  Scene scene = scene_new(LATCH_MODEL_POSE, trial->right);
  scene.camera = camera;
  LatchTrack *tracks = check_allocate(trial->right * sizeof *tracks);
  for (int i = 0; i < trial->right; i++) {
    add_point(&scene, trial, truth);
    tracks[i].id = i;
  }
  LatchGeometryFrame here = {scene.here, scene.count, WIDTH, HEIGHT, camera}, there = here;
  there.keypoints = scene.there;
  LatchGeometry *geometry;
  CHECK_OK(latch_motion_estimator_configure(estimator, &scene.settings));
  CHECK_OK(latch_motion_estimator_push_arrays(estimator, &here, &there, scene.matches, scene.count,
                                              tracks, &geometry));
  CHECK(latch_geometry_pose(geometry));
  LatchPose pose = *latch_geometry_pose(geometry);
  latch_geometry_unref(geometry);
  latch_camera_unref(camera);
  return pose;
}

TEST(the_last_frames_pose_does_not_hide_a_swerve_a_reversal_or_a_stop) {
  LatchMotionEstimator *estimator;
  CHECK_OK(latch_motion_estimator_new(NULL, &estimator));
  for (int i = 0; i < TRIALS; i++) {
    Trial trial = {.step = i % 2 ? 0.5 : 0.1, .noise = 0.2, .right = 1000};
    LatchPose truth = random_pose(0.01);
    for (int frame = 0; frame < 4; frame++) {
      if (frame == 2)
        for (int axis = 0; axis < 3; axis++)
          truth.translation[axis] *= -1;
      LatchPose pose = follow(estimator, &trial, &truth);
      CHECK_NEAR(angle_between(pose.rotation, truth.rotation, 9), 0, 0.05);
      CHECK_NEAR(angle_between(pose.translation, truth.translation, 3), 0, 4);
    }
    if (i % 3)
      continue;
    trial.step = 0;
    LatchPose turn = follow(estimator, &trial, &truth);
    CHECK(!turn.translation[0] && !turn.translation[1] && !turn.translation[2]);
  }
  latch_motion_estimator_free(estimator);
}
