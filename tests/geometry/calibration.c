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

static const char *joined(const char *first, const char *second) {
  size_t size = strlen(first) + strlen(second) + 1;
  char *text = check_allocate(size);
  snprintf(text, size, "%s%s", first, second);
  return text;
}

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

TEST(every_opencv_header_is_read) {
  expect_usual_camera("%YAML:1.0\n" OPENCV_BODY);
  expect_usual_camera("%YAML:1.0\n---\n" OPENCV_BODY);
  expect_usual_camera("%YAML 1.2\n---\n" OPENCV_BODY);
  expect_usual_camera("\xef\xbb\xbf%YAML:1.0\n---\n" OPENCV_BODY);
  expect_usual_camera("# front door\n\n%YAML:1.0\n---\n" OPENCV_BODY "# the end");
}

TEST(windows_line_ends_change_nothing) {
  const char *from = "%YAML:1.0\n---\n" OPENCV_BODY;
  char *text = check_allocate(2 * strlen(from)), *to = text;
  for (; *from; *to++ = *from++)
    if (*from == '\n')
      *to++ = '\r';
  expect_usual_camera(text);
}

TEST(ros_files_and_topic_dumps_are_read) {
  expect_usual_camera(SIZE "camera_name: front\ncamera_matrix:\n  rows: 3\n  cols: 3\n"
                           "  data: [500, 0, 320.5, 0, 510, 240, 0, 0, 1] # integers\n"
                           "distortion_model: plumb_bob\n" TERMS);
  expect_usual_camera("header:\n  frame_id: a\nheight: 480\nwidth: 640\nd:\n- -0.25\n- 0.125\n"
                      "- 0.001\n- 0.0\nk: [500, 0, 320.5, 0, 510, 240, 0, 0, 1]\n"
                      "roi:\n  height: 0\n  width: 0\n---\n");
}

TEST(other_spellings_of_keys_and_numbers_are_read) {
  expect_usual_camera("cameraResolution: [640, 480]\n"
                      "cameraMatrix:\n- [500, 0, 320.5]\n- [0, 510, 240]\n- [0, 0, 1]\n"
                      "dist_coeffs: [[-.25, +.125, '0.001', 0]]\n");
  expect_usual_camera(SIZE MATRIX "D: [-0.25, 0.125, 0.001, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]\n");
}

TEST(terms_may_be_named) {
  expect_usual_camera(SIZE MATRIX "D: {k1: -0.25, k2: 0.125, p1: 0.001, p2: 0}");
  expect_usual_camera(SIZE MATRIX "k1: -0.25\nk2: 0.125\np1: 0.001\n");
  expect_usual_camera("image_size: {width: 640, height: 480}\n" TERMS
                      "camera_matrix: {fx: 500, fy: 510, cx: 320.5, cy: 240}");
  expect_usual_camera("resolution: [640, 480]\n" MATRIX TERMS);
}

TEST(json_xml_and_aliases_are_read) {
  expect_usual_camera(
      "{\n\t\"image_size\": [640, 480], \"K\": [500, 0, 320.5, 0, 510, 240, 0, 0, 1],"
      "\n\t\"D\": {\"type_id\": \"opencv-matrix\", \"rows\": 1, \"cols\": 4, "
      "\"data\": [-0.25, 0.125, 0.001, 0]}}");
  expect_usual_camera("<?xml version=\"1.0\"?>\n<opencv_storage><!-- front -->\n"
                      "<imageSize>\n 640 480</imageSize><fisheye_model>0</fisheye_model>"
                      "<distortion_model>\"plumb_bob\"</distortion_model>"
                      "<K type_id=\"opencv-matrix\"><rows>3</rows><cols>3</cols><dt>d</dt>"
                      "<data>5.0e+02 0. 320.5\n 0. 510. 240. 0. 0. 1.</data></K>"
                      "<D><_>-0.25</_><_>0.125</_><_>0.001</_><_>0</_></D></opencv_storage>");
  expect_usual_camera("other: &id001 [640, 480]\nresolution: *id001\n" MATRIX TERMS);
}

TEST(keys_about_other_things_are_ignored) {
  static const char *const others[] = {
      "board_width: 90\nboard_height: 60\nsquare_size: 50\nboard: {width: 300, height: 200}",
      "cameraMatrix_std_dev: [1, 1, 1, 1]\ndist_coeffs_std_dev: [1, 1, 1, 1, 1]",
      "flags: 2\nfix_aspect_ratio: 1\nnr_of_frames: 640\navg_reprojection_error: 0.3",
      "new_camera_matrix: [1, 0, 1, 0, 1, 1, 0, 0, 1]\nroi: [40, 50, 600, 400]",
      "camera_name: fisheye\nfocal_length: 3.6\nsensor_width: 36\ncamera_height: 1.65",
      "fx: 500.01\nk1: -0.25\nimg_shape: [480, 640, 3]\ns1: 0",
      "M1: [1, 0, 1, 0, 1, 1, 0, 0, 1]\nD1: [1, 2, 3, 4]\nmin_dist: 30",
      "projection_model: pinhole\ndistortion_type: radtan\ncx2: 300",
      "views:\n- {width: 100, model: a}\n- {width: 200, model: b}",
  };
  for (int i = 0; i < COUNT_OF(others); i++)
    expect_usual_camera(joined(SIZE MATRIX TERMS, others[i]));
}

TEST(what_may_change_the_lens_is_refused_by_name) {
  static const char *const cases[][2] = {
      {"lens_distortion: [1, 2, 3, 4]", "lens_distortion at line 2"},
      {"lens: [1, 2, 3, 4]", "lens at line 2"},
      {"undistort_coeffs: [1, 2, 3, 4]", "undistort_coeffs"},
      {"optics: {distortion: [1, 2, 3, 4]}", "optics.distortion"},
      {"lens: {k1: 0.1}", "lens.k1"},
      {"camera: {dist: [1, 2, 3, 4]}", "camera.dist"},
      {"RadialDistortion: [0.1, 0.2]", "RadialDistortion"},
      {"D: {k1: 0.1, s1: 0.2}", "D.s1"},
      {"D: {first: 0.1}", "D.first"},
      {"D: {data: [1, 2, 3, 4], model: fisheye}", "D.model"},
      {"D1: [1, 2, 3, 4]", "D1"},
      {"D:\ndata: [1, 2, 3, 4]", "in D at line 2"},
      {TERMS "k1: -0.3", "a different k1"},
      {TERMS "tau_x: 0.1", "tau_x"},
      {"k1: 0.1\nk2: 0.1\nk3: 0.1\nk4: 0.1", "k4 with no k5"},
      {"model: fisheye\nk1: 0.1\np1: 0.1", "p1"},
      {"camera_model: omni", "camera_model at line 2, \"omni\""},
      {"camera_model: fisheye\ndistortion_model: plumb_bob", "a different camera_model"},
      {"distortion_model: none\n" TERMS, "says that there is none"},
      {"projection_model: wide", "projection_model"},
      {"type: fisheye", "type at line 2"},
      {"lens_profile: KannalaBrandt", "lens_profile"},
      {"img_shape: [480, 640]", "img_shape"},
      {"frame_width: 640", "frame_width"},
      {"image: {w: 640, h: 480}", "image.w"},
      {"resolution: 640x480", "\"640x480\""},
      {SIZE "resolution: [1280, 720]", "resolution at line 4"},
      {"binning: 2", "binning"},
      {SIZE "roi: {x: 10, y: 10}", "roi.x"},
      {SIZE "roi: {x_offset: 400, width: 320, height: 240}", "do not fit in 640"},
      {"base: &base {fisheye: true}\n<<: *base", "<<"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++)
    expect_refusal(joined(MATRIX, cases[i][0]), LATCH_ERROR_FILE, cases[i][1]);
}

TEST(a_ros_region_is_cropped_and_then_binned) {
  LatchIntrinsics k = load(SIZE MATRIX "binning_x: 0\nbinning_y: 0\nroi:\n  x_offset: 100\n"
                                       "  y_offset: 40\n  height: 240\n  width: 320\n"
                                       "  do_rectify: True\n");
  CHECK(k.width == 320 && k.height == 240 && k.fx == 500 && k.cx == 220.5 && k.cy == 200);
  k = load(SIZE MATRIX "binning_x: 2\nbinning_y: 4\n"
                       "roi: {x_offset: 100, y_offset: 40, height: 240, width: 320}");
  CHECK(k.width == 160 && k.height == 60 && k.fx == 250 && k.fy == 127.5);
  CHECK(k.cx == 110 && k.cy == 49.625);
}

TEST(the_lens_model_is_read_under_each_of_its_names) {
  CHECK(load(MATRIX "camera_model: fisheye\nD: [1, 2, 3, 4]").lens == LATCH_LENS_FISHEYE);
  CHECK(load(MATRIX "fisheye_model: true\nD: [1, 2, 3, 4]").lens == LATCH_LENS_FISHEYE);
  CHECK(load(MATRIX "fisheye_model: false\nD: [1, 2, 3, 4]").lens == LATCH_LENS_RADIAL_TANGENTIAL);
  CHECK(load(MATRIX "fisheye: yes\nD: {k1: 1, k2: 2, k3: 3, k4: 4}").distortion[2] == 3);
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
      {MATRIX "distortion_model: double_sphere", "\"double_sphere\""},
      {MATRIX "xi: 1.2", "omnidirectional"},
      {MATRIX "image_width: 640", "no height (image_height)"},
      {MATRIX "image_size: [640.5, 480]", "no size in pixels"},
      {MATRIX "K: [1, 0, 1, 0, 1, 1, 0, 0, 1]", "a different K at line 2"},
      {"K:\n\trows: 3", "it holds tabs"},
      {"K:\xc2\xa0[1]", "it holds no-break spaces"},
      {SIZE "K: [500, 0,", "not valid YAML at line"},
      {"<?xml version=\"1.0\"?>\n<opencv_storage></opencv_storage>", "no camera matrix"},
      {"<opencv_storage>\n<K>1</D>", "not valid XML at line 2"},
      {"some words", "has no keys"},
      {"1 OPENCV 640 480 500 510 320 240", "4 numbers where there should be 8"},
      {"# cameras\n1 PINHOLE 640", "no HEIGHT in the COLMAP camera at line 2"},
      {"fx: 500\nfy: 500\ncx: 320", "no cy"},
      {"focal_length: 3.6\ncentre: [320, 240]", "give it in pixels"},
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

TEST(a_file_past_a_limit_is_refused_by_that_limit) {
  expect_usual_camera(nested(32));
  expect_refusal(nested(33), LATCH_ERROR_LIMIT, "32 levels");
  expect_refusal(nested(1000000), LATCH_ERROR_LIMIT, "32 levels");
  char *elements = check_allocate(3000 + 1);
  for (int i = 0; i < 3000; i++)
    elements[i] = "<a>"[i % 3];
  expect_refusal(elements, LATCH_ERROR_LIMIT, "32 levels");
  expect_refusal(MATRIX "image_size: [16385, 480]", LATCH_ERROR_LIMIT, "16384");

  char *text = check_allocate(LATCH_MAX_FILE_BYTES + 2), *end = text;
  for (int key = 0; key <= 65536; key++)
    end += snprintf(end, 16, "a%d: 0\n", key);
  expect_refusal(text, LATCH_ERROR_LIMIT, "65536 keys");
  int start = snprintf(text, LATCH_MAX_FILE_BYTES, SIZE MATRIX TERMS);
  memset(text + start, '#', LATCH_MAX_FILE_BYTES - start);
  expect_usual_camera(text);
  text[LATCH_MAX_FILE_BYTES] = '#';
  expect_refusal(text, LATCH_ERROR_LIMIT, "16 MiB");
}
