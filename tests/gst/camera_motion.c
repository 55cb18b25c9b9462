/* latchgeometry behind the tracker, with default settings: its motion is the background's. */
#include "pipelines.h"

#include <math.h>

enum {
  WIDTH = 400,
  HEIGHT = 300,
  MARGIN = 8, /* around the view, for the shake */
  SCENE_WIDTH = WIDTH + 2 * MARGIN,
};

#define TRACKED "latchdescribe ! cudamatch ! latchtrack ! latchgeometry"

/* Where the view is in the scene, in thirds of a pixel so that the tracks have noise. */
static LatchPoint shake_at(int frame) {
  return (LatchPoint){(float)(MARGIN + round(15 * sin(frame * 0.9)) / 3),
                      (float)(MARGIN + round(12 * sin(frame * 1.7)) / 3)};
}

/* A shaking view of a faint background, with a vivid object at `object` in the scene. */
static GstBuffer *frame_with(const guint8 *background, const guint8 *texture, LatchRectangle object,
                             LatchPoint shake) {
  guint8 *pixels = g_malloc((gsize)WIDTH * HEIGHT);
  double right = shake.x - floorf(shake.x), below = shake.y - floorf(shake.y);
  for (int i = 0; i < WIDTH * HEIGHT; i++) {
    double value = check_random_between(0, 4);
    for (int tap = 0; tap < 4; tap++) {
      int x = i % WIDTH + (int)shake.x + tap % 2, y = i / WIDTH + (int)shake.y + tap / 2;
      int u = x - object.x, v = y - object.y;
      bool is_object = u >= 0 && u < object.width && v >= 0 && v < object.height;
      value +=
          (tap % 2 ? right : 1 - right) * (tap / 2 ? below : 1 - below) *
          (is_object ? texture[v * object.width + u] : 64 + background[y * SCENE_WIDTH + x] / 2);
    }
    pixels[i] = (guint8)fmin(value, 255);
  }
  return gst_buffer_new_wrapped(pixels, (gsize)WIDTH * HEIGHT);
}

/* Chains the motions of all frames, and compares where that takes the corners with the truth. */
static void expect_background(const char *model, LatchRectangle object, int speed, int frames) {
  g_autoptr(GstHarness) harness =
      harness_new(text(TRACKED " model=%s", model), grey_caps(WIDTH, HEIGHT));
  const guint8 *background = scene_pixels(1, 0, 0, SCENE_WIDTH, HEIGHT + 2 * MARGIN);
  const guint8 *texture = scene_pixels(2, 0, 0, object.width, object.height);
  const double start[][2] = {{0, 0}, {WIDTH, 0}, {WIDTH, HEIGHT}, {0, HEIGHT}};
  double corners[4][2];
  memcpy(corners, start, sizeof corners);
  frames = on_standin() ? 3 : frames;
  for (int frame = 0; frame < frames; frame++, object.x += speed) {
    g_autoptr(GstLatchResults) results =
        harness_results(harness, frame_with(background, texture, object, shake_at(frame)));
    const double *h = gst_latch_results_get_homography(results);
    CHECK_EQUAL(h != NULL, frame > 0);
    for (int i = 0; h && i < COUNT_OF(corners); i++) {
      double x = corners[i][0], y = corners[i][1], depth = h[6] * x + h[7] * y + h[8];
      corners[i][0] = (h[0] * x + h[1] * y + h[2]) / depth;
      corners[i][1] = (h[3] * x + h[4] * y + h[5]) / depth;
    }
  }
  LatchPoint first = shake_at(0), last = shake_at(frames - 1);
  for (int i = 0; i < COUNT_OF(corners); i++) {
    double error = hypot(corners[i][0] - (start[i][0] + first.x - last.x),
                         corners[i][1] - (start[i][1] + first.y - last.y));
    CHECK_THAT(error < 2, "the %s is %.2f px off at corner %d", model, error, i);
  }
}

TEST(a_slow_object_over_30_percent_of_the_view_is_not_followed) {
  expect_background("similarity", (LatchRectangle){40, 60, 200, 180}, 2, 60);
  expect_background("homography", (LatchRectangle){40, 60, 200, 180}, 2, 30);
}

TEST(an_object_over_60_percent_of_the_view_from_the_start_is_not_followed) {
  expect_background("similarity", (LatchRectangle){10, 72, 288, 250}, 2, 60);
}

TEST(an_object_that_slides_in_until_it_covers_60_percent_is_not_followed) {
  expect_background("similarity", (LatchRectangle){MARGIN - WIDTH, 0, WIDTH, HEIGHT + 2 * MARGIN},
                    8, 31);
}

/* A letter for each frame's message: f if a motion was found, c for a cut, and - for neither. */
static const char *verdicts_on(const char *scenes) {
  g_autoptr(GstHarness) harness = harness_new(TRACKED, grey_caps(WIDTH / 2, HEIGHT / 2));
  g_autoptr(GstBus) bus = gst_bus_new();
  gst_element_set_bus(harness->element, bus);
  for (int i = 0; scenes[i]; i++)
    gst_latch_results_unref(
        harness_results(harness, scene_frame(scenes[i] - '0', 3 * i, 0, WIDTH / 2, HEIGHT / 2)));
  const char *verdicts = "";
  for (GstMessage *message; (message = gst_bus_pop(bus)); gst_message_unref(message)) {
    if (!gst_message_has_name(message, "latch-geometry"))
      continue;
    gboolean found = FALSE, is_cut = FALSE;
    double confidence = NAN;
    CHECK(gst_structure_get(gst_message_get_structure(message), "found", G_TYPE_BOOLEAN, &found,
                            "cut", G_TYPE_BOOLEAN, &is_cut, "confidence", G_TYPE_DOUBLE,
                            &confidence, NULL));
    CHECK(found ? confidence > 0.5 && confidence < 1 && !is_cut : confidence == 0);
    verdicts = text("%s%c", verdicts, found ? 'f' : is_cut ? 'c' : '-');
  }
  gst_element_set_bus(harness->element, NULL);
  return verdicts;
}

TEST(a_cut_is_marked_and_a_blank_frame_is_not_one) {
  const char *verdicts = verdicts_on("1122022");
  CHECK_THAT(!strcmp(verdicts, "-fcf--f"), "got %s", verdicts);
}
