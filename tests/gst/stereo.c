/* latchstereo: its outputs, its calibration and its refusals. */
#include "devices.h"
#include "stereo_cameras.h"

#define IDENTITY "[1, 0, 0, 0, 1, 0, 0, 0, 1]\n"
/* The right camera's picture sits two rows high, so nothing matches until it is rectified. */
#define LEFT_MATRIX "[300, 0, 48, 0, 300, 12, 0, 0, 1]\n"
#define RIGHT_MATRIX "[300, 0, 48, 0, 300, 10, 0, 0, 1]\n"
#define PROJECTION(shift) "[300, 0, 48, " shift ", 0, 300, 12, 0, 0, 0, 1, 0]\n"
#define ROS_FILE(matrix, shift)                                                                 \
  "image_width: 96\nimage_height: 24\ncamera_matrix: " matrix "rectification_matrix: " IDENTITY \
  "projection_matrix: " PROJECTION(shift)
#define OPENCV_FILE                                                                          \
  "M1: " LEFT_MATRIX "M2: " RIGHT_MATRIX "D1: [0, 0, 0, 0]\nD2: [0, 0, 0, 0]\nR1: " IDENTITY \
  "R2: " IDENTITY "P1: " PROJECTION("0") "P2: " PROJECTION("-36")

enum {
  RIGHT_RISE = 2,
  DEPTH = 300 * 120 / SHIFT, /* millimetres, with the files' baseline of 0.12 m */
};

static const char *source_of(const guint8 *pixels, int width) {
  return text("filesrc location=%s ! rawvideoparse format=gray8 width=%d height=%d",
              check_temporary_file(pixels, (size_t)width * HEIGHT), width, HEIGHT);
}

static guint8 *dots(int x, int y) {
  guint8 *pixels = check_allocate((size_t)WIDTH * HEIGHT);
  draw_dots(pixels, WIDTH, 1, x, y);
  return pixels;
}

/* `rest` has the element's properties, and may go on with more of the pipeline. */
static const char *launch_line(int right_rise, const char *rest) {
  return text("%s ! s.left  %s ! s.right  latchstereo name=s %s ! fakesink",
              source_of(dots(0, 0), WIDTH), source_of(dots(SHIFT, right_rise), WIDTH), rest);
}

static const void *only_picture(const Run *run, const char *format) {
  CHECK_EQUAL(run_count(run, NULL), 1);
  const Arrival *arrival = run_arrival(run, NULL, 0);
  GstVideoInfo info;
  CHECK(gst_video_info_from_caps(&info, arrival->caps));
  CHECK(g_str_equal(GST_VIDEO_INFO_NAME(&info), format));
  CHECK(info.width == WIDTH && info.height == HEIGHT);
  return g_bytes_get_data(arrival->bytes, NULL);
}

static void check_equals_the_library(const char *properties, const LatchStereoSettings *settings) {
  /* Rows apart, the views match by chance, and every setting changes the result. */
  g_autoptr(Run) run = play("%s", launch_line(1, properties));
  LatchShape view = grey_shape(WIDTH, HEIGHT), map = {WIDTH, HEIGHT, LATCH_U16, 1};
  LatchMatrix *matrices[] = {awkward_matrix(cpu_stream(), view, dots(0, 0)),
                             awkward_matrix(cpu_stream(), view, dots(SHIFT, 1)),
                             awkward_matrix(cpu_stream(), map, check_allocate(shape_bytes(map)))};
  CHECK_OK(latch_stereo_match(NULL, settings, matrices[0], matrices[1], matrices[2]));
  CHECK_BYTES(only_picture(run, "GRAY16_LE"), matrix_pixels(matrices[2]), shape_bytes(map));
  for (int i = 0; i < COUNT_OF(matrices); i++)
    latch_matrix_unref(matrices[i]);
}

TEST(the_properties_are_the_library_settings) {
  check_equals_the_library("", NULL);
  LatchStereoSettings settings = {sizeof settings, LATCH_STEREO_SGM, 21, 5, 2, 190, true};
  const char *unfiltered = "method=sgm disparities=21 window-size=5 uniqueness=2 prefilter=true "
                           "texture-threshold=190 left-right-check=false subpixel=false "
                           "min-confidence=0 speckle-size=0";
  check_equals_the_library(unfiltered, &settings);
  settings.min_confidence = 0.1;
  settings.speckle_size = 12;
  settings.speckle_range = 3;
  check_equals_the_library(
      text("%s min-confidence=0.1 speckle-size=12 speckle-range=3", unfiltered), &settings);
}

TEST(device_memory_goes_in_and_out) {
  g_autoptr(Run) run = play("%s ! latchupload ! s.left  %s ! latchupload ! s.right  "
                            "latchstereo name=s ! latchdownload ! fakesink",
                            source_of(dots(0, 0), WIDTH), source_of(dots(SHIFT, 0), WIDTH));
  CHECK(middle_row_is(only_picture(run, "GRAY16_LE"), SHIFT * LATCH_DISPARITY_SCALE));
}

TEST(side_by_side_equals_two_streams) {
  guint8 both[2 * WIDTH * HEIGHT];
  draw_dots(both, 2 * WIDTH, 1, 0, 0);
  draw_dots(both + WIDTH, 2 * WIDTH, 1, SHIFT, 0);
  g_autoptr(Run) apart = play("%s", launch_line(0, ""));
  g_autoptr(Run) joined =
      play("%s ! latchstereo side-by-side=true ! fakesink", source_of(both, 2 * WIDTH));
  CHECK(middle_row_is(only_picture(joined, "GRAY16_LE"), SHIFT * LATCH_DISPARITY_SCALE));
  CHECK_BYTES(only_picture(joined, "GRAY16_LE"), only_picture(apart, "GRAY16_LE"),
              sizeof(guint16) * WIDTH * HEIGHT);
}

TEST(the_colour_scale_follows_the_disparities) {
  g_autoptr(Run) run = play("%s", launch_line(0, "output=color disparities=12"));
  const guint8 *picture = only_picture(run, "RGBA");
  const guint8 green[] = {0, 255, 0, 255}, black[] = {0, 0, 0, 255};
  CHECK_BYTES(picture + 4 * MIDDLE, green, sizeof green);
  CHECK_BYTES(picture, black, sizeof black);
}

TEST(a_calibration_may_be_of_the_shape_that_is_shown) {
  const char *file = check_text_file(
      text("image_size: [%d, %d]\nfocal_length: 600\ncentre: [96, 12]\nbaseline_mm: 120", 2 * WIDTH,
           HEIGHT));
  g_autoptr(Run) run =
      play("%s pixel-aspect-ratio=2/1 ! s.left  %s pixel-aspect-ratio=2/1 ! s.right  latchstereo "
           "name=s output=depth calibration-location=%s ! fakesink",
           source_of(dots(0, 0), WIDTH), source_of(dots(SHIFT, 0), WIDTH), file);
  const guint16 *depth = g_bytes_get_data(run_arrival(run, NULL, 0)->bytes, NULL);
  int middle = HEIGHT / 2 * WIDTH + WIDTH / 2;
  CHECK_NEAR(depth[middle], DEPTH, DEPTH / 50.0);
}

TEST(a_calibration_rectifies_and_gives_millimetres) {
  const char *opencv = text("calibration-location=%s", check_text_file(OPENCV_FILE));
  const struct {
    const char *properties;
    int value;
  } cases[] = {
      {opencv, SHIFT * LATCH_DISPARITY_SCALE},
      {text("%s output=depth calibration-unit=1000", opencv), DEPTH},
      {text("output=depth calibration-location=%s second-calibration-location=%s",
            check_text_file(ROS_FILE(LEFT_MATRIX, "0")),
            check_text_file(ROS_FILE(RIGHT_MATRIX, "-36"))),
       DEPTH},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    g_autoptr(Run) run = play("%s", launch_line(RIGHT_RISE, cases[i].properties));
    CHECK(middle_row_is(only_picture(run, "GRAY16_LE"), cases[i].value));
  }
  g_autoptr(Run) unrectified = play("%s", launch_line(RIGHT_RISE, ""));
  CHECK(!middle_row_is(only_picture(unrectified, "GRAY16_LE"), SHIFT * LATCH_DISPARITY_SCALE));
}

static bool keeps_results(const char *launch) {
  g_autoptr(Run) run =
      play("%s ! latchdescribe ! %s ! fakesink", source_of(dots(0, 0), WIDTH), launch);
  return run_arrival(run, NULL, 0)->results != NULL;
}

TEST(results_go_on_only_while_their_coordinates_hold) {
  const char *two =
      text("s.left  %s ! s.right  latchstereo name=s", source_of(dots(SHIFT, 0), WIDTH));
  CHECK(keeps_results(two));
  CHECK(keeps_results(text("%s calibration-location=%s", two, check_text_file(OPENCV_FILE))));
  CHECK(!keeps_results("latchstereo side-by-side=true"));
}

TEST(the_maps_follow_a_change_of_size) {
  g_autoptr(Run) run =
      play("concat name=c ! latchstereo side-by-side=true output=color calibration-location=%s ! "
           "fakesink  videotestsrc num-buffers=1 ! video/x-raw,width=192,height=24 ! c.  "
           "videotestsrc num-buffers=1 ! video/x-raw,format=YUY2,width=96,height=12 ! c.",
           check_text_file(OPENCV_FILE));
  CHECK_EQUAL(g_bytes_get_size(run_arrival(run, NULL, 0)->bytes), 96 * 24 * 4);
  CHECK_EQUAL(g_bytes_get_size(run_arrival(run, NULL, 1)->bytes), 48 * 12 * 4);
}

TEST(impossible_settings_get_one_error_that_names_them) {
  const char *const cases[][2] = {
      {"window-size=8", "window size of 8"},
      {"output=depth", "output=depth needs calibration-location"},
      {"second-calibration-location=right.yaml", "needs calibration-location"},
      {"calibration-location=absent.yaml", "absent.yaml"},
      {text("output=depth calibration-location=%s", check_text_file(OPENCV_FILE)),
       "calibration-unit"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    g_autoptr(Run) run = try_to_play("%s", launch_line(0, cases[i][0]));
    CHECK_ONE_ERROR(run, cases[i][1]);
  }
}

static void check_range(GstElement *element, const char *name, int least, int most) {
  const GParamSpecInt *spec =
      G_PARAM_SPEC_INT(g_object_class_find_property(G_OBJECT_GET_CLASS(element), name));
  CHECK_EQUAL(spec->minimum, least);
  CHECK_EQUAL(spec->maximum, most);
}

/* GObject refuses what is out of range, so that it never reaches a running stream. */
TEST(the_ranges_are_what_the_matcher_takes) {
  g_autoptr(Run) run = run_new(launch_line(0, ""));
  check_range(run_element(run, "s"), "disparities", LATCH_MIN_DISPARITIES, LATCH_MAX_DISPARITIES);
  check_range(run_element(run, "s"), "window-size", LATCH_MIN_STEREO_WINDOW,
              LATCH_MAX_STEREO_WINDOW);
}

TEST(an_even_window_does_not_end_a_running_stream) {
  g_autoptr(Run) run = new_cameras("window-size=7");
  run_start(run);
  g_object_set(run_element(run, "s"), "window-size", 8, NULL);
  feed(run, LATCH_SIDE_LEFT, "xx", 0, START);
  feed(run, LATCH_SIDE_RIGHT, "xx", 0, START);
  check_pairs(run, "xx", "xx", 0);
  CHECK_ONE_WARNING(run, "window size of 8, and keeps 7");
}

static Run *play_views(const guint8 *left, const guint8 *right, const char *properties) {
  return play("%s ! s.left  %s ! s.right  latchstereo name=s %s ! fakesink", source_of(left, WIDTH),
              source_of(right, WIDTH), properties);
}

TEST(swapped_views_get_a_warning) {
  const char *rig = text("calibration-location=%s", check_text_file(OPENCV_FILE));
  const char *method = testing_opencl() ? "method=block" : "method=sgm"; /* sgm would warn too */
  g_autoptr(Run) plain = play_views(dots(SHIFT, 0), dots(0, 0), method);
  g_autoptr(Run) calibrated = play_views(dots(SHIFT, RIGHT_RISE), dots(0, 0), rig);
  guint8 both[2 * WIDTH * HEIGHT];
  draw_dots(both, 2 * WIDTH, 1, SHIFT, 0);
  draw_dots(both + WIDTH, 2 * WIDTH, 1, 0, 0);
  g_autoptr(Run) joined =
      play("%s ! latchstereo side-by-side=true ! fakesink", source_of(both, 2 * WIDTH));
  CHECK_ONE_WARNING(plain, "swapped");
  CHECK_ONE_WARNING(calibrated, "swapped");
  CHECK_ONE_WARNING(joined, "swapped");
}

TEST(views_in_order_equal_or_unrelated_get_no_warning) {
  const guint8 *rights[] = {dots(SHIFT, 0), dots(0, 0), dots(0, HEIGHT)};
  for (int i = 0; i < COUNT_OF(rights); i++) {
    g_autoptr(Run) run = play_views(dots(0, 0), rights[i], "");
    CHECK_EQUAL(run->warnings->len, 0);
  }
}

TEST(a_swap_is_noticed_once_after_a_dark_start) {
  g_autoptr(Run) run = new_cameras("");
  run_start(run);
  for (LatchSide side = LATCH_SIDE_LEFT; side <= LATCH_SIDE_RIGHT; side++) {
    for (int i = 0; i < 20; i++) {
      GstBuffer *frame = dots_frame(!side, i, i * PERIOD);
      if (i < 6)
        gst_buffer_memset(frame, 0, 0, gst_buffer_get_size(frame));
      run_push(run, pads[side], frame);
    }
    run_push_end(run, pads[side]);
  }
  run_finish(run);
  CHECK_ONE_WARNING(run, "swapped");
}

TEST(a_mended_setting_works_at_the_next_start) {
  g_autoptr(Run) run = try_to_play("%s", launch_line(0, "window-size=4"));
  CHECK_ONE_ERROR(run, "window size of 4");
  run_stop(run);
  g_object_set(run_element(run, "s"), "window-size", 5, NULL);
  run_start(run);
  run_finish(run);
  CHECK(middle_row_is(only_picture(run, "GRAY16_LE"), SHIFT * LATCH_DISPARITY_SCALE));
}

TEST(views_that_do_not_fit_are_named) {
  const char *source = "videotestsrc num-buffers=3 ! video/x-raw,format=GRAY8,height=24";
  g_autoptr(Run) unequal = try_to_play(
      "%s,width=96 ! s.left  %s,width=64 ! s.right  latchstereo name=s ! fakesink", source, source);
  CHECK_ONE_ERROR(unequal, "the left view is 96x24 but the right view is 64x24");
  g_autoptr(Run) odd =
      try_to_play("%s,width=97 ! latchstereo side-by-side=true ! fakesink", source);
  CHECK_ONE_ERROR(odd, "97 pixels wide");
}
