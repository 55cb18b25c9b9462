/* Similarities and homographies. */
#include "scene.h"

static const double TILTED[9] = {0.7, -0.15, 180, 0.1, 0.8, 20, 1.5e-4, -1e-4, 1};
static const double TURNED[9] = {-0.4, -0.3, 950, 0.3, -0.4, 300, 0, 0, 1};
static const LatchPoint CORNERS[4] = {
    {-0.5F, -0.5F}, {WIDTH - 0.5F, -0.5F}, {WIDTH - 0.5F, HEIGHT - 0.5F}, {-0.5F, HEIGHT - 0.5F}};

/* The worst corner's error; infinite if nothing is found. */
static double corner_error(const Scene *scene, const double truth[9]) {
  LatchGeometry *geometry = scene_fit(scene);
  const double *h = latch_geometry_homography(geometry);
  double worst = h ? 0 : INFINITY;
  for (int i = 0; h && i < COUNT_OF(CORNERS); i++) {
    CHECK_NEAR(distance(latch_geometry_corners(geometry)[i], mapped(h, CORNERS[i])), 0, 0.01);
    worst = fmax(worst, distance(mapped(h, CORNERS[i]), mapped(truth, CORNERS[i])));
  }
  latch_geometry_unref(geometry);
  return worst;
}

static Scene mixed_scene(LatchModel model, const double h[9], int right, int wrong, double noise) {
  Scene scene = scene_new(model, right + wrong);
  scene_add_wrong(&scene, wrong);
  scene_add_mapped(&scene, h, right, noise);
  return scene;
}

TEST(exact_matches_give_the_exact_model) {
  Scene scene = mixed_scene(LATCH_MODEL_HOMOGRAPHY, TILTED, 12, 0, 0);
  CHECK_NEAR(corner_error(&scene, TILTED), 0, 0.01);
  scene = mixed_scene(LATCH_MODEL_SIMILARITY, TURNED, 12, 0, 0);
  CHECK_NEAR(corner_error(&scene, TURNED), 0, 0.01);
}

TEST(noise_is_averaged_away_whatever_the_share_of_wrong_matches) {
  for (int wrong = 0; wrong <= 1600; wrong += 200) {
    Scene scene = mixed_scene(LATCH_MODEL_HOMOGRAPHY, TILTED, 400, wrong, 0.5);
    CHECK_NEAR(corner_error(&scene, TILTED), 0, 0.6);
    scene = mixed_scene(LATCH_MODEL_SIMILARITY, TURNED, 400, wrong, 0.5);
    CHECK_NEAR(corner_error(&scene, TURNED), 0, 0.25);
  }
}

TEST(the_inliers_are_the_matches_within_the_threshold) {
  Scene scene = mixed_scene(LATCH_MODEL_HOMOGRAPHY, TILTED, 301, 100, 1);
  scene.settings.threshold = 1.5F;
  scene.here[200].flags = LATCH_KEYPOINT_INVALID;
  scene.there[201].x = NAN;
  scene.here[202].y = INFINITY;
  LatchGeometry *geometry = scene_fit(&scene);
  int count = 0, next = 0;
  const int32_t *inliers = latch_geometry_inliers(geometry, &count);
  for (int i = 0; i < scene.count; i++) {
    LatchPoint there = {scene.there[i].x, scene.there[i].y},
               here = {scene.here[i].x, scene.here[i].y};
    double error = distance(mapped(latch_geometry_homography(geometry), there), here);
    bool listed = next < count && inliers[next] == i;
    next += listed;
    CHECK(listed ? error < 1.501 && i != 200 : !(error < 1.499) || i == 200);
  }
  CHECK(next == count && count > 150);
  latch_geometry_unref(geometry);
}

TEST(a_small_object_with_few_matches_is_found_among_many_wrong_ones) {
  static const double small[9] = {0.06, -0.03, 700, 0.03, 0.06, 200, 0, 0, 1}; /* a fifteenth */
  int found = 0;
  for (int trial = 0; trial < 200; trial++) {
    Scene scene = mixed_scene(LATCH_MODEL_HOMOGRAPHY, small, 16, 200, 0.3);
    found += corner_error(&scene, small) < 5;
  }
  CHECK_THAT(found >= 192, "found in %d of 200", found);
}

TEST(the_largest_problem_is_solved) {
  Scene scene = mixed_scene(LATCH_MODEL_HOMOGRAPHY, TILTED, LATCH_MAX_KEYPOINTS / 2,
                            LATCH_MAX_KEYPOINTS / 2, 0.5);
  for (int i = 0; i < scene.count; i++)
    scene.matches[i].distance = 0;
  CHECK_NEAR(corner_error(&scene, TILTED), 0, 0.1);
}

TEST(a_seed_gives_one_result) {
  Scene scene = mixed_scene(LATCH_MODEL_HOMOGRAPHY, TILTED, 60, 140, 1.5);
  LatchGeometry *first = scene_fit(&scene), *again = scene_fit(&scene);
  scene.settings.seed = 1;
  LatchGeometry *other = scene_fit(&scene);
  CHECK_BYTES(latch_geometry_homography(again), latch_geometry_homography(first), sizeof TILTED);
  CHECK(latch_geometry_homography(other)[0] != latch_geometry_homography(first)[0]);
  latch_geometry_unref(first);
  latch_geometry_unref(again);
  latch_geometry_unref(other);
}

TEST(a_lens_is_undone_before_fitting_and_redone_for_the_corners) {
  static const double half[9] = {0.5, 0, 500, 0, 0.5, 300, 0, 0, 1};
  Scene scene = scene_new(LATCH_MODEL_HOMOGRAPHY, 100);
  LatchCamera *camera = camera_new(0.2);
  for (int i = 0; i < 100; i++) {
    LatchPoint there = anywhere(), here = mapped(half, there);
    CHECK_EQUAL(latch_camera_distort(camera, &here, &here, 1), 0);
    scene_add(&scene, there, here);
  }
  LatchGeometryFrame here = {scene.here, 100, WIDTH, HEIGHT, camera};
  LatchGeometryFrame there = {scene.there, 100, WIDTH, HEIGHT};
  LatchGeometry *geometry;
  CHECK_OK(latch_geometry_fit(&here, &there, scene.matches, 100, NULL, &geometry));
  LatchPoint corner = mapped(half, CORNERS[2]);
  CHECK_NEAR(distance(mapped(latch_geometry_homography(geometry), CORNERS[2]), corner), 0, 0.01);
  latch_camera_distort(camera, &corner, &corner, 1);
  CHECK_NEAR(distance(latch_geometry_corners(geometry)[2], corner), 0, 0.01);
  latch_geometry_unref(geometry);
  latch_camera_unref(camera);
}

TEST(bad_arguments_are_named) {
  Scene good = mixed_scene(LATCH_MODEL_HOMOGRAPHY, TILTED, 20, 0, 0), scene = good;
  LatchGeometry *geometry;
  scene.settings.threshold = NAN;
  CHECK_FAILS(scene_try(&scene, &geometry), LATCH_ERROR_ARGUMENT, "threshold");
  scene = good;
  scene.settings.model = LATCH_MODEL_POSE;
  CHECK_FAILS(scene_try(&scene, &geometry), LATCH_ERROR_ARGUMENT, "calibration");
  scene = good;
  scene.count = LATCH_MAX_KEYPOINTS + 1;
  CHECK_FAILS(scene_try(&scene, &geometry), LATCH_ERROR_LIMIT, "65536");
  good.matches[7].there = 20;
  CHECK_FAILS(scene_try(&good, &geometry), LATCH_ERROR_ARGUMENT, "match 7");
  CHECK(!geometry);
}

TEST(a_similarity_is_one_of_the_pictures_as_they_are_shown) {
  const double aspect = 64.0 / 45, cosine = cos(0.3), sine = sin(0.3);
  const double rolled[9] = {cosine, -sine / aspect, 100, sine * aspect, cosine, -200, 0, 0, 1};
  Scene scene = mixed_scene(LATCH_MODEL_SIMILARITY, rolled, 100, 0, 0);
  CHECK(corner_error(&scene, rolled) > 10);
  scene.settings.here_pixel_aspect = scene.settings.there_pixel_aspect = aspect;
  CHECK_NEAR(corner_error(&scene, rolled), 0, 0.01);
  scene.settings.there_pixel_aspect = -1;
  CHECK_FAILS(scene_try(&scene, &(LatchGeometry *){0}), LATCH_ERROR_ARGUMENT, "aspect");
}

TEST(a_result_that_is_not_wanted_may_be_null) {
  Scene scene = mixed_scene(LATCH_MODEL_SIMILARITY, TURNED, 12, 0, 0);
  LatchGeometry *geometry = scene_fit(&scene);
  CHECK_EQUAL(latch_geometry_inliers(geometry, NULL)[11], 11);
  latch_geometry_unref(geometry);
  LatchCamera *camera = camera_new(0.3);
  const LatchPoint points[] = {{640, 360}, {1e6F, 0}};
  CHECK_EQUAL(latch_camera_undistort(camera, points, NULL, 2), 1);
  latch_camera_unref(camera);
  CHECK_FAILS(scene_try(&scene, NULL), LATCH_ERROR_ARGUMENT, "nowhere");
}
