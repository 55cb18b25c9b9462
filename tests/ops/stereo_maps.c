/* Rectification, depth, points and colour. */
#include "devices.h"

#include <latch/stereo.h>

#include <math.h>

enum {
  WIDTH = 141,
  HEIGHT = 23,
  PIXELS = WIDTH * HEIGHT
};

static LatchMatrix *matrix_of(LatchStream *stream, LatchDepth depth, int channels,
                              const void *pixels) {
  LatchShape shape = {WIDTH, HEIGHT, depth, channels};
  return awkward_matrix(stream, shape, pixels ? pixels : check_noise(shape_bytes(shape)));
}

/* Releases both matrices. */
static void *take_result(LatchMatrix *source, LatchMatrix *result) {
  void *pixels = matrix_pixels(result);
  latch_matrix_unref(source);
  latch_matrix_unref(result);
  return pixels;
}

static uint8_t *rectify_on(LatchStream *stream, const uint8_t *pixels, const LatchPoint *points) {
  LatchMatrix *view = matrix_of(stream, LATCH_U8, 1, pixels);
  LatchMatrix *map = matrix_of(stream, LATCH_F32, 2, points);
  LatchMatrix *rectified = matrix_of(stream, LATCH_U8, 1, NULL);
  CHECK_OK(latch_stereo_rectify(stream, view, map, rectified));
  latch_matrix_unref(map);
  return take_result(view, rectified);
}

static double naive_sample(const uint8_t *pixels, LatchPoint point) {
  if (!(fabs(point.x - (WIDTH - 1) / 2.0) <= WIDTH / 2.0 &&
        fabs(point.y - (HEIGHT - 1) / 2.0) <= HEIGHT / 2.0))
    return 0;
  double x = fmin(fmax(point.x, 0), WIDTH - 1), y = fmin(fmax(point.y, 0), HEIGHT - 1), sum = 0;
  for (int row = (int)floor(y); row <= (int)ceil(y); row++)
    for (int column = (int)floor(x); column <= (int)ceil(x); column++)
      sum += pixels[row * WIDTH + column] * (1 - fabs(x - column)) * (1 - fabs(y - row));
  return sum;
}

TEST(rectification_samples_bilinearly_and_leaves_the_unseen_black) {
  uint8_t pixels[PIXELS];
  check_random_fill(pixels, sizeof pixels);
  LatchPoint points[PIXELS] = {{NAN, NAN},     {INFINITY, 3},           {3, -1e30F},
                               {-0.5F, -0.5F}, {WIDTH - 1, HEIGHT - 1}, {7, 9}};
  for (int i = 6; i < PIXELS; i++)
    points[i] = (LatchPoint){(float)(check_random_unit() * (WIDTH + 4) - 2),
                             (float)(check_random_unit() * (HEIGHT + 4) - 2)};
  uint8_t *result = rectify_on(test_stream(), pixels, points);
  /* Half a level each from rounding x, y and the result. */
  for (int i = 0; i < PIXELS; i++)
    CHECK_NEAR(result[i], naive_sample(pixels, points[i]), 1.5);
  CHECK_EQUAL(result[5], pixels[9 * WIDTH + 7]);
  CHECK_BYTES(result, rectify_on(reference_begin(), pixels, points), PIXELS);
  reference_end();
}

/* Every sixteenth from 0 up, and one unknown at the end. */
static LatchMatrix *disparity_ramp(LatchStream *stream) {
  uint16_t values[PIXELS];
  for (int i = 0; i < PIXELS; i++)
    values[i] = i < PIXELS - 1 ? i : LATCH_DISPARITY_UNKNOWN;
  return matrix_of(stream, LATCH_U16, 1, values);
}

static uint16_t *depth_on(LatchStream *stream, const LatchRectification *rectification) {
  LatchMatrix *disparity = disparity_ramp(stream), *depth = matrix_of(stream, LATCH_U16, 1, NULL);
  CHECK_OK(latch_stereo_to_depth(stream, rectification, disparity, depth));
  return take_result(disparity, depth);
}

TEST(depth_is_in_millimetres_and_zero_where_it_cannot_be_told) {
  LatchRectification rig = {.focal_length = 701.3, .baseline = 120.4, .disparity_offset = 2.5};
  uint16_t *depth = depth_on(test_stream(), &rig);
  for (int i = 0; i < PIXELS - 1; i++) {
    double exact = rig.focal_length * rig.baseline / (i / 16.0 - rig.disparity_offset);
    CHECK_NEAR(depth[i], exact > 0 && exact < 65535.5 ? exact : 0, 0.51);
  }
  CHECK_EQUAL(depth[PIXELS - 1], 0);
  CHECK_BYTES(depth, depth_on(reference_begin(), &rig), PIXELS * sizeof *depth);
  reference_end();
}

TEST(depth_needs_a_baseline) {
  LatchRectification rig = {.focal_length = 700};
  CHECK_FAILS(latch_stereo_to_depth(test_stream(), &rig, NULL, NULL), LATCH_ERROR_ARGUMENT,
              "unit of length");
}

static float *points_on(LatchStream *stream, const LatchRectification *rectification) {
  LatchMatrix *disparity = disparity_ramp(stream), *points = matrix_of(stream, LATCH_F32, 3, NULL);
  CHECK_OK(latch_stereo_to_points(stream, rectification, disparity, points));
  return take_result(disparity, points);
}

TEST(each_point_projects_to_its_pixel_in_both_views) {
  const double fx = 701.3, fy = 650, cx = 60.25, cy = 9.5, baseline = 120.4, offset = 2.5;
  LatchRectification rig = {.projection = {{fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0}},
                            .focal_length = fx,
                            .baseline = baseline,
                            .disparity_offset = offset};
  float *points = points_on(test_stream(), &rig);
  for (int i = 0; i < PIXELS; i++) {
    const float *p = &points[3 * i];
    if (i / 16.0 <= offset || i == PIXELS - 1) {
      CHECK(isnan(p[0]) && isnan(p[1]) && isnan(p[2]));
      continue;
    }
    int x = i % WIDTH, y = i / WIDTH;
    CHECK_NEAR(fx * p[0] / p[2] + cx, x, 1e-3);
    CHECK_NEAR(fy * p[1] / p[2] + cy, y, 1e-3);
    CHECK_NEAR(fx * (p[0] - baseline) / p[2] + cx - offset, x - i / 16.0, 1e-3);
  }
  CHECK_BYTES(points, points_on(reference_begin(), &rig), sizeof *points * 3 * PIXELS);
  reference_end();
}

TEST(points_need_a_baseline_and_a_projection) {
  LatchRectification rig = {.focal_length = 700};
  CHECK_FAILS(latch_stereo_to_points(test_stream(), &rig, NULL, NULL), LATCH_ERROR_ARGUMENT,
              "unit of length");
  rig.baseline = 100;
  CHECK_FAILS(latch_stereo_to_points(test_stream(), &rig, NULL, NULL), LATCH_ERROR_ARGUMENT,
              "latch_rig_rectify");
}

static uint8_t *color_on(LatchStream *stream) {
  LatchMatrix *disparity = disparity_ramp(stream), *picture = matrix_of(stream, LATCH_U8, 4, NULL);
  CHECK_OK(latch_stereo_to_color(stream, 64, disparity, picture));
  return take_result(disparity, picture);
}

TEST(colors_follow_a_fixed_scale) {
  static const struct {
    int index;
    uint8_t color[4];
  } stops[] = {{0, {0, 0, 255, 255}},        {16 * 16, {0, 255, 255, 255}},
               {32 * 16, {0, 255, 0, 255}},  {48 * 16, {255, 255, 0, 255}},
               {64 * 16, {255, 0, 0, 255}},  {100 * 16, {255, 0, 0, 255}},
               {8 * 16, {0, 127, 255, 255}}, {PIXELS - 1, {0, 0, 0, 255}}};
  uint8_t *picture = color_on(test_stream());
  for (int i = 0; i < COUNT_OF(stops); i++)
    CHECK_BYTES(picture + 4 * stops[i].index, stops[i].color, 4);
  CHECK_BYTES(picture, color_on(reference_begin()), 4 * PIXELS);
  reference_end();
}
