/* Calibration files as programs write them and as people edit them. */
#include "check.h"

#include <latch/camera.h>

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

#define SIZE "image_width: 640\nimage_height: 480\n"
#define MATRIX "camera_matrix: [500, 0, 320.5, 0, 510, 240, 0, 0, 1]\n"
#define TERMS "distortion_coefficients: [-0.25, 0.125, 0.001, 0, 0]\n"
#define OPENCV_BODY                                                                          \
  "calibration_time: \"Mon 01 Jan 2024 10:00:00\"\n" SIZE                                    \
  "camera_matrix: !!opencv-matrix\n   rows: 3\n   cols: 3\n   dt: d\n"                       \
  "   data: [ 5.0000000000000000e+02, 0., 3.205e+02, 0.,\n       510., 240., 0., 0., 1. ]\n" \
  "distortion_coefficients: !!opencv-matrix\n   rows: 5\n   cols: 1\n   dt: d\n"             \
  "   data: [ -2.5e-01, 1.25E-1, 1e-3, 0., 0. ]\n"

static LatchIntrinsics load(const char *text) {
  LatchCamera *camera;
  CHECK_OK(latch_camera_load(check_text_file(text), &camera));
  LatchIntrinsics intrinsics = *latch_camera_intrinsics(camera);
  latch_camera_unref(camera);
  return intrinsics;
}

static void expect_usual_camera(const char *text) {
  LatchIntrinsics k = load(text);
  const double terms[8] = {-0.25, 0.125, 0.001};
  CHECK_THAT(k.width == 640 && k.height == 480 && k.fx == 500 && k.fy == 510 && k.cx == 320.5 &&
                 k.cy == 240 && k.lens == LATCH_LENS_RADIAL_TANGENTIAL,
             "misread: %s", text);
  CHECK_BYTES(k.distortion, terms, sizeof terms);
}

static void expect_refusal(const char *text, LatchStatus status, const char *cause) {
  const char *path = check_text_file(text);
  LatchCamera *camera;
  CHECK_FAILS(latch_camera_load(path, &camera), status, cause);
  CHECK(!camera && strstr(latch_last_error()->message, path));
}

TEST(opencv_headers) {
  expect_usual_camera("%YAML:1.0\n" OPENCV_BODY);
  expect_usual_camera("%YAML:1.0\n---\n" OPENCV_BODY);
  expect_usual_camera("%YAML 1.2\n---\n" OPENCV_BODY);
  expect_usual_camera("\xef\xbb\xbf%YAML:1.0\n---\n" OPENCV_BODY);
  expect_usual_camera("# front door\n\n%YAML:1.0\n---\n" OPENCV_BODY "# the end");
}

TEST(windows_line_ends) {
  const char *from = "%YAML:1.0\n---\n" OPENCV_BODY;
  char *text = check_allocate(2 * strlen(from)), *to = text;
  for (; *from; *to++ = *from++)
    if (*from == '\n')
      *to++ = '\r';
  expect_usual_camera(text);
}

TEST(ros_files_and_topic_dumps) {
  expect_usual_camera(SIZE "camera_name: front\ncamera_matrix:\n  rows: 3\n  cols: 3\n"
                           "  data: [500, 0, 320.5, 0, 510, 240, 0, 0, 1] # integers\n"
                           "distortion_model: plumb_bob\n" TERMS);
  expect_usual_camera("header:\n  frame_id: a\nheight: 480\nwidth: 640\nd:\n- -0.25\n- 0.125\n"
                      "- 0.001\n- 0.0\nk: [500, 0, 320.5, 0, 510, 240, 0, 0, 1]\n"
                      "roi:\n  height: 0\n  width: 0\n---\n");
}

TEST(other_spellings) {
  expect_usual_camera("cameraResolution: [640, 480]\n"
                      "cameraMatrix:\n- [500, 0, 320.5]\n- [0, 510, 240]\n- [0, 0, 1]\n"
                      "dist_coeffs: [[-.25, +.125, '0.001', 0]]\n");
  expect_usual_camera(SIZE MATRIX "D: [-0.25, 0.125, 0.001, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]\n");
}

TEST(lens_models) {
  CHECK(load(MATRIX "distortion_model: equidistant\nD: [1, 2, 3, 4]").lens == LATCH_LENS_FISHEYE);
  CHECK(load(MATRIX "fisheye_model: 1\nD: [1, 2, 3, 4]").lens == LATCH_LENS_FISHEYE);
  CHECK(load(MATRIX "fisheye_model: 0\nD: [1, 2, 3, 4]").lens == LATCH_LENS_RADIAL_TANGENTIAL);
  CHECK(load(MATRIX "D: [1, 2, 3, 4, 5, 6, 7, 8]").distortion[7] == 8);
  CHECK(load(MATRIX).width == 0);
}

TEST(a_decimal_comma_locale_changes_nothing) {
  if (!setlocale(LC_NUMERIC, "de_DE.UTF-8"))
    check_skip("the locale de_DE.UTF-8 is not installed");
  CHECK(!strcmp(localeconv()->decimal_point, ","));
  expect_usual_camera(OPENCV_BODY);
  setlocale(LC_NUMERIC, "C");
}

TEST(errors_name_the_file_and_the_cause) {
  static const char *const cases[][2] = {
      {"", "no camera matrix"},
      {SIZE TERMS, "no camera matrix"},
      {"K: [500, 0, .Nan, 0, 510, 240, 0, 0, 1]", "\".Nan\" where a finite number"},
      {MATRIX "D: [nan, 0, 0, 0]", "D at line 2, \"nan\""},
      {MATRIX "D: [1e999, 0, 0, 0]", "\"1e999\""},
      {"K: [0, 0, 320, 0, 510, 240, 0, 0, 1]", "focal length of 0"},
      {"K: [0, 0, 0, 0, 0, 0, 0, 0, 0]", "focal length of 0"},
      {"K: [500, 0, 0, 0, 510, 0, 320, 240, 1]", "transposed"},
      {"K: [500,5, 0, 320, 0, 510, 240, 0, 0, 1]", "10 numbers where there should be 9"},
      {MATRIX "D: {rows: 1, cols: 4, data: [0,25, 0, 0, 0]}", "5 numbers for a matrix of 1 by 4"},
      {MATRIX "D: [1, 2, 3]", "3 distortion terms"},
      {MATRIX "D: [0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]", "thin-prism"},
      {MATRIX "lens_distortion: [1, 2, 3, 4]", "lens_distortion, which is not a known key"},
      {MATRIX "k1: -0.25", "k1, which is not a known key"},
      {MATRIX "distortion_model: double_sphere", "\"double_sphere\""},
      {MATRIX "xi: 1.2", "omnidirectional"},
      {MATRIX "image_width: 640", "no image_height"},
      {MATRIX "image_size: [640.5, 480]", "no size in pixels"},
      {MATRIX "K: [1, 0, 1, 0, 1, 1, 0, 0, 1]", "a different K at line 2"},
      {"M1: [500, 0, 320, 0, 510, 240, 0, 0, 1]", "stereo pair"},
      {"K:\n\trows: 3", "it holds tabs"},
      {"K:\xc2\xa0[1]", "it holds no-break spaces"},
      {SIZE "K: [500, 0,", "not valid YAML at line"},
      {"<?xml version=\"1.0\"?>\n<opencv_storage></opencv_storage>", "no YAML keys"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    expect_refusal(cases[i][0], LATCH_ERROR_FILE, cases[i][1]);
  LatchCamera *camera;
  CHECK_FAILS(latch_camera_load("/no/such.yaml", &camera), LATCH_ERROR_FILE, "/no/such.yaml");
}

static char *nested(int depth) {
  size_t lists = depth - 1, start = strlen(SIZE MATRIX TERMS "other: ");
  char *text = check_allocate(start + 2 * lists + 1);
  snprintf(text, start + 1, SIZE MATRIX TERMS "other: ");
  memset(text + start, '[', lists);
  memset(text + start + lists, ']', lists);
  return text;
}

TEST(limits) {
  expect_usual_camera(nested(32));
  expect_refusal(nested(33), LATCH_ERROR_LIMIT, "32 levels");
  expect_refusal(nested(1000000), LATCH_ERROR_LIMIT, "32 levels");
  expect_refusal(MATRIX "image_size: [16385, 480]", LATCH_ERROR_LIMIT, "16384");

  char *text = check_allocate(LATCH_MAX_FILE_BYTES + 2);
  int start = snprintf(text, LATCH_MAX_FILE_BYTES, SIZE MATRIX TERMS);
  memset(text + start, '#', LATCH_MAX_FILE_BYTES - start);
  expect_usual_camera(text);
  text[LATCH_MAX_FILE_BYTES] = '#';
  expect_refusal(text, LATCH_ERROR_LIMIT, "16 MiB");
}
