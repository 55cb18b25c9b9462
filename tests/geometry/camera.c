/* Lens models, and scaling a camera to another frame size. */
#include "check.h"

#include <latch/camera.h>

#include <math.h>

enum {
  WIDTH = 1280,
  HEIGHT = 720,
  GRID = 33,
};

static LatchIntrinsics plain_intrinsics(void) {
  LatchIntrinsics intrinsics = LATCH_INTRINSICS_INIT;
  intrinsics.width = WIDTH;
  intrinsics.height = HEIGHT;
  intrinsics.fx = 600;
  intrinsics.fy = 610;
  intrinsics.cx = 630;
  intrinsics.cy = 365;
  return intrinsics;
}

static LatchCamera *camera_with(LatchLens lens, const double distortion[8]) {
  LatchIntrinsics intrinsics = plain_intrinsics();
  intrinsics.lens = lens;
  memcpy(intrinsics.distortion, distortion, sizeof intrinsics.distortion);
  LatchCamera *camera;
  CHECK_OK(latch_camera_new(&intrinsics, &camera));
  return camera;
}

/* Takes a grid that includes the frame's corners there and back. Returns how many were flagged. */
static int round_trip(LatchLens lens, const double distortion[8]) {
  LatchCamera *camera = camera_with(lens, distortion);
  LatchPoint start[GRID * GRID], moved[GRID * GRID];
  for (int row = 0; row < GRID; row++)
    for (int column = 0; column < GRID; column++)
      start[row * GRID + column] = (LatchPoint){(float)column * (WIDTH - 1) / (GRID - 1),
                                                (float)row * (HEIGHT - 1) / (GRID - 1)};
  int flagged = latch_camera_undistort(camera, start, moved, COUNT_OF(start));
  CHECK_EQUAL(latch_camera_distort(camera, moved, moved, COUNT_OF(moved)), flagged);
  latch_camera_unref(camera);
  int missing = 0;
  for (int i = 0; i < COUNT_OF(start); i++)
    if (isnan(moved[i].x) && isnan(moved[i].y))
      missing++;
    else
      CHECK_NEAR(hypotf(moved[i].x - start[i].x, moved[i].y - start[i].y), 0, 0.01);
  CHECK_EQUAL(missing, flagged);
  return flagged;
}

TEST(corners_come_back_under_strong_distortion) {
  CHECK_EQUAL(round_trip(LATCH_LENS_RADIAL_TANGENTIAL, (double[8]){-0.4, 0.15, 2e-3, -1e-3}), 0);
  CHECK_EQUAL(round_trip(LATCH_LENS_RADIAL_TANGENTIAL, (double[8]){0.8, 0.5, 0.01, 0.01, 0.3}), 0);
  CHECK_EQUAL(round_trip(LATCH_LENS_RADIAL_TANGENTIAL,
                         (double[8]){0.6, 0.05, 1e-3, 1e-3, 0.001, 0.95, 0.15, 0.002}),
              0);
  CHECK_EQUAL(round_trip(LATCH_LENS_FISHEYE, (double[8]){-0.04, 0.01, -0.003, 0.0004}), 0);
}

static void try_random_lenses(void) {
  int flagged = 0, lenses = 200;
  for (int i = 0; i < lenses; i++) {
    LatchLens lens = i % 4 ? LATCH_LENS_RADIAL_TANGENTIAL : LATCH_LENS_FISHEYE;
    double distortion[8] = {0};
    for (int term = 0; term < (i % 2 ? 8 : 4); term++)
      distortion[term] = (check_random_unit() - 0.5) * (term == 2 || term == 3 ? 0.02 : 1);
    flagged += round_trip(lens, distortion);
  }
  CHECK(flagged > 0 && flagged < lenses * GRID * GRID / 2);
}

TEST(any_lens_comes_back_or_flags) {
  try_random_lenses();
}

/* One of this seed's lenses has a pole that magnifies a float's rounding to over 0.01 px. */
TEST(points_next_to_a_pole_are_flagged) {
  check_random_restart(1161830751);
  try_random_lenses();
}

TEST(points_past_the_fold_are_flagged) {
  /* r (1 - r^2 / 3) peaks at r = 1, where it is 2/3: 400 px from the centre. */
  LatchCamera *camera = camera_with(LATCH_LENS_RADIAL_TANGENTIAL, (double[8]){-1.0 / 3});
  LatchPoint seen[] = {{630 + 399, 365}, {630 + 401, 365}, {NAN, 0}, {INFINITY, 0}};
  CHECK_EQUAL(latch_camera_undistort(camera, seen, seen, COUNT_OF(seen)), 3);
  CHECK(seen[0].x > 630 + 550 && seen[0].x < 630 + 600);
  LatchPoint ideal[] = {{630 + 300, 365}, {630 + 700, 365}};
  CHECK_EQUAL(latch_camera_distort(camera, ideal, ideal, COUNT_OF(ideal)), 1);
  CHECK_NEAR(ideal[0].x, 630 + 275, 1e-3);
  latch_camera_unref(camera);
}

TEST(a_fisheye_spaces_angles_evenly) {
  LatchCamera *camera = camera_with(LATCH_LENS_FISHEYE, (double[8]){0});
  LatchPoint points[] = {{630 + 600, 365}, {630, 365}};
  CHECK_EQUAL(latch_camera_distort(camera, points, points, 2), 0);
  CHECK_NEAR(points[0].x, 630 + 600 * M_PI / 4, 1e-3);
  CHECK_NEAR(points[1].x, 630, 0);
  LatchPoint behind = {630 + 1000, 365};
  CHECK_EQUAL(latch_camera_undistort(camera, &behind, &behind, 1), 1);
  latch_camera_unref(camera);
}

TEST(scaling_keeps_the_edges_of_the_picture) {
  LatchCamera *camera = camera_with(LATCH_LENS_RADIAL_TANGENTIAL, (double[8]){-0.1}), *scaled;
  CHECK_OK(latch_camera_scale(camera, WIDTH / 2, HEIGHT / 2, &scaled));
  const LatchIntrinsics *half = latch_camera_intrinsics(scaled);
  CHECK(half->width == WIDTH / 2 && half->fx == 300 && half->fy == 305);
  CHECK(half->cx == 314.75 && half->cy == 182.25 && half->distortion[0] == -0.1);
  latch_camera_unref(scaled);

  CHECK_OK(latch_camera_scale(camera, 854, 480, &scaled));
  latch_camera_unref(scaled);
  CHECK_FAILS(latch_camera_scale(camera, 640, 480, &scaled), LATCH_ERROR_ARGUMENT,
              "1280x720, and these are 640x480");
  CHECK_FAILS(latch_camera_scale(camera, 1920, 1088, &scaled), LATCH_ERROR_ARGUMENT, "shape");
  CHECK_FAILS(latch_camera_scale(camera, 32000, 18000, &scaled), LATCH_ERROR_LIMIT, "16384");
  CHECK(!scaled);
  latch_camera_unref(camera);
}

TEST(a_camera_without_a_size_applies_as_it_is) {
  LatchIntrinsics intrinsics = plain_intrinsics();
  intrinsics.width = intrinsics.height = 0;
  LatchCamera *camera, *scaled;
  CHECK_OK(latch_camera_new(&intrinsics, &camera));
  CHECK_OK(latch_camera_scale(camera, 333, 999, &scaled));
  CHECK(latch_camera_intrinsics(scaled)->fx == 600 && latch_camera_intrinsics(scaled)->cy == 365);
  latch_camera_unref(scaled);
  latch_camera_unref(camera);
}

TEST(impossible_intrinsics_are_refused) {
  LatchCamera *camera;
  LatchIntrinsics intrinsics = plain_intrinsics();
  intrinsics.cx = NAN;
  CHECK_FAILS(latch_camera_new(&intrinsics, &camera), LATCH_ERROR_ARGUMENT, "finite");
  intrinsics = plain_intrinsics();
  intrinsics.lens = LATCH_LENS_FISHEYE;
  intrinsics.distortion[4] = 1;
  CHECK_FAILS(latch_camera_new(&intrinsics, &camera), LATCH_ERROR_ARGUMENT, "fisheye");
  CHECK_FAILS(latch_camera_new(NULL, &camera), LATCH_ERROR_ARGUMENT, "focal length of 0");
}
