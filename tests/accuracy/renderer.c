/* Other tests take the renderer's depth and poses as true, so its pictures must agree. */
#include "renderer.h"
#include "check.h"

#include <latch/camera.h>

#include <math.h>

enum {
  WIDTH = 322, /* not a whole number of tiles */
  HEIGHT = 241,
  AREA = WIDTH * HEIGHT,
};

static RenderScene scene;

static RenderFrame shoot(RenderCamera camera, double time) {
  Renderer *renderer = renderer_new(&scene, &camera);
  RenderFrame frame = renderer_shoot(renderer, time);
  frame = (RenderFrame){check_copy(frame.pixels, AREA), check_copy(frame.depth, AREA * 4),
                        check_copy(frame.box, AREA * 2)};
  renderer_free(renderer);
  return frame;
}

static double grey_at(RenderFrame frame, double x, double y) {
  const uint8_t *at = frame.pixels + (int)y * WIDTH + (int)x;
  double right = x - (int)x, down = y - (int)y;
  return (at[0] * (1 - right) + at[1] * right) * (1 - down) +
         (at[WIDTH] * (1 - right) + at[WIDTH + 1] * right) * down;
}

/* Carries pixels from one frame to another by depth and pose, and compares their greys. The
 * difference must be small, and smaller than a tenth of a pixel away in any direction. */
static void check_truth(RenderCamera first, double then, RenderCamera second, double now) {
  static const double nudges[5][2] = {{0, 0}, {0.1, 0}, {-0.1, 0}, {0, 0.1}, {0, -0.1}};
  RenderFrame a = shoot(first, then), b = shoot(second, now);
  Renderer *from = renderer_new(&scene, &first), *to = renderer_new(&scene, &second);
  double sums[5] = {0}, moved = 0;
  int count = 0;
  for (int at = 0; at < AREA; at += 5) {
    if (a.box[at] == RENDER_SKY)
      continue;
    int x = at % WIDTH, y = at / WIDTH;
    const RenderBox *box = &scene.boxes[a.box[at]];
    double point[3], pixel[2];
    renderer_unproject(from, then, (double[]){x, y}, a.depth[at], point);
    for (int axis = 0; axis < 3; axis++)
      point[axis] += box->swing[axis] * (sin(box->pace * now) - sin(box->pace * then));
    renderer_project(to, now, point, pixel);
    if (!(pixel[0] > 1 && pixel[0] < WIDTH - 2 && pixel[1] > 1 && pixel[1] < HEIGHT - 2) ||
        b.box[lround(pixel[1]) * WIDTH + lround(pixel[0])] != a.box[at])
      continue;
    for (int i = 0; i < 5; i++)
      sums[i] += fabs(grey_at(b, pixel[0] + nudges[i][0], pixel[1] + nudges[i][1]) - a.pixels[at]);
    moved += hypot(pixel[0] - x, pixel[1] - y);
    count++;
  }
  renderer_free(from);
  renderer_free(to);
  CHECK_THAT(count > AREA / 10 && moved > count, "%d points moved %g px", count, moved / count);
  CHECK_THAT(sums[0] < 3 * count, "greys differ by %g", sums[0] / count);
  for (int i = 1; i < 5; i++)
    CHECK_THAT(sums[0] < sums[i], "nudge %d fits better: %g < %g", i, sums[i], sums[0]);
}

static RenderCamera wide_angle(void) {
  RenderCamera camera = render_camera(WIDTH, HEIGHT);
  memcpy(camera.distortion, (double[]){-0.28, 0.07, 0.002, -0.001, 0.01}, sizeof camera.distortion);
  return camera;
}

TEST(a_point_carried_by_depth_and_pose_lands_on_the_same_texture) {
  const char *names[] = {"drive", "walk", "loop", "shake"};
  RenderCamera camera = render_camera(WIDTH, HEIGHT);
  for (int i = 0; i < COUNT_OF(names); i++) {
    CHECK(render_scene(&scene, names[i], 1, 0));
    check_truth(camera, 7, camera, 7.1);
  }
}

TEST(depth_and_pose_hold_in_the_right_view_through_a_lens_and_a_rolling_shutter) {
  CHECK(render_scene(&scene, "shake", 2, 0));
  RenderCamera right = wide_angle();
  right.offset = 0.2;
  right.readout = 0.1;
  check_truth(render_camera(WIDTH, HEIGHT), 1, right, 1);
  check_truth(right, 1, wide_angle(), 1.3);
}

TEST(a_moving_object_takes_its_texture_along) {
  CHECK(render_scene(&scene, "still", 3, 4));
  RenderCamera camera = render_camera(WIDTH, HEIGHT);
  check_truth(camera, 0, camera, 0.2);
}

TEST(every_depth_lies_on_the_surface_of_its_box) {
  CHECK(render_scene(&scene, "loop", 4, 0));
  RenderCamera camera = wide_angle();
  camera.readout = camera.exposure = 0.02;
  RenderFrame frame = shoot(camera, 31);
  Renderer *renderer = renderer_new(&scene, &camera);
  for (int at = 0; at < AREA; at += 3) {
    CHECK_EQUAL(isinf(frame.depth[at]) != 0, frame.box[at] == RENDER_SKY);
    if (frame.box[at] == RENDER_SKY)
      continue;
    const RenderBox *box = &scene.boxes[frame.box[at]];
    int y = at / WIDTH;
    double point[3], outside = -INFINITY;
    renderer_unproject(renderer, 31, (double[]){at % WIDTH, y}, frame.depth[at], point);
    for (int axis = 0; axis < 3; axis++)
      outside = fmax(outside, fmax(box->low[axis] - point[axis], point[axis] - box->high[axis]));
    CHECK_NEAR(outside, 0, 1e-4);
  }
  renderer_free(renderer);
}

TEST(the_lens_is_the_one_that_a_calibration_means) {
  CHECK(render_scene(&scene, "still", 1, 0));
  RenderCamera camera = wide_angle();
  LatchIntrinsics intrinsics = {sizeof intrinsics, 0,         0,        camera.fx,
                                camera.fy,         camera.cx, camera.cy};
  memcpy(intrinsics.distortion, camera.distortion, sizeof camera.distortion);
  LatchCamera *calibrated;
  CHECK_OK(latch_camera_new(&intrinsics, &calibrated));
  LatchPoint expected = {camera.cx + 0.6 * camera.fx, camera.cy - 0.4 * camera.fy};
  latch_camera_distort(calibrated, &expected, &expected, 1);
  latch_camera_unref(calibrated);
  double pixel[2];
  Renderer *renderer = renderer_new(&scene, &camera);
  CHECK_NEAR(renderer_project(renderer, 0, (double[]){3, -2, 5}, pixel), 5, 1e-12);
  renderer_free(renderer);
  CHECK_NEAR(pixel[0], expected.x, 1e-3);
  CHECK_NEAR(pixel[1], expected.y, 1e-3);
  CHECK(render_lens_fits(&camera));
  camera.distortion[1] = camera.distortion[4] = 0;
  CHECK(!render_lens_fits(&camera));
}

static double rms_difference(const uint8_t *a, const uint8_t *b) {
  double sum = 0;
  for (int i = 0; i < AREA; i++)
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sqrt(sum / AREA);
}

TEST(blur_is_the_mean_over_the_exposure) {
  enum {
    INSTANTS = 16
  };
  CHECK(render_scene(&scene, "shake", 1, 0));
  RenderCamera camera = render_camera(WIDTH, HEIGHT);
  Renderer *renderer = renderer_new(&scene, &camera);
  int *sums = check_allocate(AREA * sizeof *sums);
  uint8_t *mean = check_allocate(AREA), *sharp = shoot(camera, 1).pixels;
  camera.exposure = 0.1;
  for (int i = 0; i < INSTANTS; i++) {
    RenderFrame frame =
        renderer_shoot(renderer, 1 + camera.exposure * ((i + 0.5) / INSTANTS - 0.5));
    for (int at = 0; at < AREA; at++)
      mean[at] = ((sums[at] += frame.pixels[at]) + INSTANTS / 2) / INSTANTS;
  }
  renderer_free(renderer);
  CHECK(rms_difference(sharp, mean) > 3);
  CHECK_NEAR(rms_difference(shoot(camera, 1).pixels, mean), 0, 1);
}

TEST(noise_has_its_sigma_and_is_new_in_each_frame_and_view_but_repeatable) {
  CHECK(render_scene(&scene, "still", 1, 0));
  RenderCamera camera = render_camera(WIDTH, HEIGHT);
  uint8_t *clean = shoot(camera, 0).pixels;
  camera.noise = 4;
  uint8_t *noisy = shoot(camera, 0).pixels;
  CHECK_NEAR(rms_difference(noisy, clean), 4, 0.1);
  Renderer *renderer = renderer_new(&scene, &camera);
  CHECK_NEAR(rms_difference(renderer_shoot(renderer, 0.1).pixels, noisy), 4 * M_SQRT2, 0.1);
  CHECK_BYTES(renderer_shoot(renderer, 0).pixels, noisy, AREA);
  renderer_free(renderer);
  camera.offset = 1e-5;
  CHECK_NEAR(rms_difference(shoot(camera, 0).pixels, noisy), 4 * M_SQRT2, 0.1);
}

TEST(the_loop_closes_and_no_path_runs_into_a_box) {
  const char *names[] = {"drive", "loop"};
  const int seconds[] = {40, 100};
  for (int run = 0; run < 20; run++) {
    CHECK(render_scene(&scene, names[run % 2], run, 0));
    for (int step = 0; step < 10 * seconds[run % 2]; step++) {
      RenderPose pose = scene.path(step / 10.0);
      const double *at = pose.position;
      for (const RenderBox *box = scene.boxes + 1; box < scene.boxes + scene.box_count; box++)
        CHECK(fmax(fmax(box->low[0] - at[0], at[0] - box->high[0]),
                   fmax(box->low[2] - at[2], at[2] - box->high[2])) > 1);
    }
  }
  RenderPose lap = render_pose_relative(scene.path(0), scene.path(100));
  for (int axis = 0; axis < 3; axis++) {
    CHECK_NEAR(lap.position[axis], 0, 1e-9);
    CHECK_NEAR(lap.rotation[axis][axis], 1, 1e-9);
  }
  CHECK(!render_scene(&scene, "fly", 1, 0));
}
