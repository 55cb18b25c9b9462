/* Made-up matches between two frames. */
#pragma once

#include "check.h"

#include <latch/geometry.h>

#include <math.h>

enum {
  WIDTH = 1280,
  HEIGHT = 720,
};

typedef struct {
  LatchKeypoint *here, *there;
  LatchMatch *matches;
  int count;
  const LatchCamera *camera;
  LatchGeometrySettings settings;
} Scene;

static inline Scene scene_new(LatchModel model, int capacity) {
  Scene scene = {check_allocate(capacity * sizeof(LatchKeypoint)),
                 check_allocate(capacity * sizeof(LatchKeypoint)),
                 check_allocate(capacity * sizeof(LatchMatch)),
                 .settings = LATCH_GEOMETRY_SETTINGS_INIT};
  scene.settings.model = model;
  return scene;
}

static inline LatchCamera *camera_new(double barrel) {
  LatchIntrinsics intrinsics = {sizeof intrinsics, WIDTH,     HEIGHT,    .fx = 800,
                                .fy = 800,         .cx = 640, .cy = 360, .distortion = {-barrel}};
  LatchCamera *camera;
  CHECK_OK(latch_camera_new(&intrinsics, &camera));
  return camera;
}

static inline double gaussian(double sigma) {
  double radius = sigma * sqrt(-2 * log(1 - check_random_unit()));
  return radius * cos(2 * M_PI * check_random_unit());
}

static inline LatchPoint point_at(double x, double y) {
  return (LatchPoint){(float)x, (float)y};
}

static inline LatchPoint anywhere(void) {
  double x = check_random_unit() * WIDTH;
  return point_at(x, check_random_unit() * HEIGHT);
}

static inline LatchPoint shaken(LatchPoint point, double sigma) {
  double x = point.x + gaussian(sigma);
  return point_at(x, point.y + gaussian(sigma));
}

static inline LatchPoint mapped(const double h[9], LatchPoint p) {
  double depth = h[6] * p.x + h[7] * p.y + h[8];
  return point_at((h[0] * p.x + h[1] * p.y + h[2]) / depth,
                  (h[3] * p.x + h[4] * p.y + h[5]) / depth);
}

static inline double distance(LatchPoint a, LatchPoint b) {
  return hypotf(a.x - b.x, a.y - b.y);
}

/* The descriptor distance gives no hint of which matches are right. */
static inline void scene_add(Scene *scene, LatchPoint there, LatchPoint here) {
  int i = scene->count++;
  scene->there[i] = (LatchKeypoint){there.x, there.y};
  scene->here[i] = (LatchKeypoint){here.x, here.y};
  scene->matches[i] = (LatchMatch){i, i, check_random_between(0, 100)};
}

static inline void scene_add_mapped(Scene *scene, const double h[9], int count, double noise) {
  for (int i = 0; i < count; i++) {
    LatchPoint there = anywhere();
    scene_add(scene, there, shaken(mapped(h, there), noise));
  }
}

static inline void scene_add_wrong(Scene *scene, int count) {
  for (int i = 0; i < count; i++) {
    LatchPoint there = anywhere();
    scene_add(scene, there, anywhere());
  }
}

static inline LatchStatus scene_try(const Scene *scene, LatchGeometry **geometry) {
  LatchGeometryFrame here = {scene->here, scene->count, WIDTH, HEIGHT, scene->camera}, there = here;
  there.keypoints = scene->there;
  return latch_geometry_fit(&here, &there, scene->matches, scene->count, &scene->settings,
                            geometry);
}

static inline LatchGeometry *scene_fit(const Scene *scene) {
  LatchGeometry *geometry;
  CHECK_OK(scene_try(scene, &geometry));
  return geometry;
}

/* Also checks that a failure offers nothing that could be taken for a motion. */
static inline bool scene_is_found(const Scene *scene) {
  LatchGeometry *geometry = scene_fit(scene);
  bool found = latch_geometry_found(geometry);
  int inliers = 0;
  latch_geometry_inliers(geometry, &inliers);
  CHECK(found ||
        !(inliers || latch_geometry_homography(geometry) || latch_geometry_pose(geometry) ||
          latch_geometry_corners(geometry) || latch_geometry_is_pure_rotation(geometry)));
  latch_geometry_unref(geometry);
  return found;
}
