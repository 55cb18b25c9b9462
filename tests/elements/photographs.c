/* References as users make them, with a phone or an image editor. */
#include "devices.h"
#include "pipelines.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

#include <unistd.h>

enum {
  WIDTH = 320,
  HEIGHT = 240,
  OBJECT_SCENE = 2,
  BACKGROUND_SCENE = 1,
};

/* At 15 times this size, a photograph has 12 megapixels. */
static const LatchRectangle object = {30, 20, 268, 200};

static guint8 *object_pixels(void) {
  return scene_pixels(OBJECT_SCENE, 0, 0, object.width, object.height);
}

static GstBuffer *frame_with_object(void) {
  guint8 *frame = scene_pixels(BACKGROUND_SCENE, 0, 0, WIDTH, HEIGHT);
  const guint8 *pixels = object_pixels();
  for (gsize y = 0; y < (gsize)object.height; y++)
    memcpy(&frame[(object.y + y) * WIDTH + object.x], &pixels[y * object.width], object.width);
  return gst_buffer_new_memdup(frame, (gsize)WIDTH * HEIGHT);
}

static GstHarness *search_for(const char *photograph) {
  return harness_new(text("latchdescribe max-keypoints=500 ! cudamatch reference-location=%s ! "
                          "latchgeometry",
                          photograph),
                     grey_caps(WIDTH, HEIGHT));
}

/* The corners come in order, so a photograph that was not turned upright fails. */
static void expect_object(GstHarness *harness) {
  g_autoptr(GstLatchResults) results = harness_results(harness, frame_with_object());
  const LatchPoint *corners = gst_latch_results_get_corners(results);
  CHECK_THAT(corners, "not found, with %d matches", match_count(results));
  for (int i = 0; i < 4; i++) {
    CHECK_NEAR(corners[i].x, object.x - 0.5 + (i == 1 || i == 2) * object.width, 1);
    CHECK_NEAR(corners[i].y, object.y - 0.5 + (i >= 2) * object.height, 1);
  }
}

static void expect_nothing_in(GstHarness *harness, int scene) {
  g_autoptr(GstLatchResults) results =
      harness_results(harness, scene_frame(scene, 0, 0, WIDTH, HEIGHT));
  CHECK(!gst_latch_results_is_found(results));
}

/* Stored on its side, with a tag that says so, and with a grain that the video does not have. */
static const char *phone_photograph(int zoom) {
  /* A TIFF header and one directory, whose one entry (0x112, orientation) is 6: turn clockwise. */
  static const char exif[] = "\xff\xe1\0\x22"
                             "Exif\0\0II*\0\x08\0\0\0"
                             "\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
  int width = object.height * zoom, height = object.width * zoom;
  g_autoptr(GdkPixbuf) stored = gdk_pixbuf_new(GDK_COLORSPACE_RGB, FALSE, 8, width, height);
  const guint8 *upright = object_pixels();
  for (gsize y = 0; y < (gsize)height; y++) {
    guint8 *row = gdk_pixbuf_get_pixels(stored) + y * gdk_pixbuf_get_rowstride(stored);
    for (gsize x = 0; x < (gsize)width; x++) {
      int value = upright[x / zoom * object.width + (height - 1 - y) / zoom];
      memset(&row[3 * x], value * 7 / 8 + (int)(check_random() % 32), 3);
    }
  }
  g_autofree gchar *jpeg = NULL;
  gsize size = 0;
  CHECK(gdk_pixbuf_save_to_buffer(stored, &jpeg, &size, "jpeg", NULL, NULL));
  g_autoptr(GString) file = g_string_new_len(jpeg, (gssize)size);
  g_string_insert_len(file, 2, exif, sizeof exif - 1);
  return check_temporary_file(file->str, file->len);
}

TEST(a_phone_photograph_is_found_upright_and_much_smaller) {
  start_gstreamer();
  bool emulated = on_standin();
  g_autoptr(GstHarness) harness = search_for(phone_photograph(emulated ? 2 : 15));
  expect_object(harness);
  expect_nothing_in(harness, BACKGROUND_SCENE);
}

TEST(a_reference_outlasts_its_file_when_the_frames_change_size) {
  const char *path = png_file(object_pixels(), object.width, object.height, 1);
  g_autoptr(GstHarness) harness = search_for(path);
  unlink(path);
  gst_harness_set_src_caps_str(harness, grey_caps(64, 64));
  gst_latch_results_unref(harness_results(harness, scene_frame(BACKGROUND_SCENE, 0, 0, 64, 64)));
  gst_harness_set_src_caps_str(harness, grey_caps(WIDTH, HEIGHT));
  expect_object(harness);
}

TEST(a_photograph_that_is_cut_short_is_refused) {
  start_gstreamer();
  g_autofree gchar *jpeg = NULL;
  gsize size = 0;
  CHECK(g_file_get_contents(phone_photograph(1), &jpeg, &size, NULL));
  for (gsize tenths = 1; tenths < 10; tenths += 2) {
    g_autoptr(Run) run =
        try_to_play("%s ! latchdescribe levels=1 ! cudamatch reference-location=%s ! fakesink",
                    scene_source("0", 0, 64, 64), check_temporary_file(jpeg, size * tenths / 10));
    CHECK_ONE_ERROR(run, "cut short");
  }
}

TEST(a_reference_may_have_sixteen_bits) {
  gsize count = (gsize)object.width * object.height;
  const guint8 *pixels = object_pixels();
  guint8 *deep = check_noise(2 * count);
  for (gsize i = 0; i < count; i++)
    deep[2 * i] = pixels[i];
  g_autoptr(Run) run =
      play("filesrc location=%s ! rawvideoparse format=gray16-be width=%d height=%d ! pngenc ! "
           "fakesink",
           check_temporary_file(deep, 2 * count), object.width, object.height);
  GBytes *png = run_arrival(run, NULL, 0)->bytes;
  g_autoptr(GstHarness) harness =
      search_for(check_temporary_file(g_bytes_get_data(png, NULL), g_bytes_get_size(png)));
  expect_object(harness);
}

/* An editor keeps the old background's colours in the pixels that it makes transparent. */
static const char *cut_out(int background_alpha) {
  const guint8 *front = object_pixels();
  const guint8 *back = scene_pixels(BACKGROUND_SCENE, 0, 0, object.width, object.height);
  guint8 *rgba = check_allocate((gsize)4 * object.width * object.height);
  for (gsize i = 0; i < (gsize)object.width * object.height; i++) {
    bool kept = (int)(i % object.width) < object.width * 2 / 3;
    memset(&rgba[4 * i], kept ? front[i] : back[i], 3);
    rgba[4 * i + 3] = kept ? G_MAXUINT8 : background_alpha;
  }
  return png_file(rgba, object.width, object.height, 4);
}

TEST(the_transparent_part_of_a_reference_is_not_looked_for) {
  g_autoptr(GstHarness) harness = search_for(cut_out(0));
  expect_object(harness);
  expect_nothing_in(harness, BACKGROUND_SCENE);

  gst_harness_set(harness, "cudamatch", "reference-location", cut_out(G_MAXUINT8), NULL);
  g_autoptr(GstLatchResults) opaque =
      harness_results(harness, scene_frame(BACKGROUND_SCENE, 0, 0, WIDTH, HEIGHT));
  CHECK(gst_latch_results_is_found(opaque));
}
