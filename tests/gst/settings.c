/* latchdescribe's properties, and the files that they name. */
#include "pictures.h"
#include "pipelines.h"

#define DESCRIBE "latchdescribe max-keypoints=60 levels=2"

enum {
  WIDTH = 200,
  HEIGHT = 120
};

static Run *describe_with(const char *properties) {
  return try_to_play("%s ! " DESCRIBE " %s ! fakesink", scene_source("11", 0, WIDTH, HEIGHT),
                     properties);
}

static void check_all_between(const Run *run, float left, float right) {
  guint count = 0;
  const LatchKeypoint *keypoints =
      gst_latch_results_get_keypoints(run_arrival(run, NULL, 0)->results, &count);
  CHECK(count > 10);
  for (guint i = 0; i < count; i++)
    CHECK(keypoints[i].x >= left - 0.5F && keypoints[i].x <= right - 0.5F);
}

TEST(a_mask_of_any_size_excludes_what_is_dark_or_transparent) {
  const guint8 grey[] = {127, 128};
  const guint8 color[] = {0, 255, 0, 0, 0, 255};
  const guint8 alpha[] = {255, 255, 255, 127, 255, 255, 255, 128};
  g_autoptr(Run) by_grey = describe_with(text("mask-location=%s", png_file(grey, 2, 1, 1)));
  g_autoptr(Run) by_color = describe_with(text("mask-location=%s", png_file(color, 2, 1, 3)));
  g_autoptr(Run) by_alpha = describe_with(text("mask-location=%s", png_file(alpha, 2, 1, 4)));
  check_all_between(by_grey, WIDTH / 2.0F, WIDTH);
  check_all_between(by_color, 0, WIDTH / 2.0F);
  check_all_between(by_alpha, WIDTH / 2.0F, WIDTH);
}

TEST(a_mask_is_turned_as_its_exif_data_says) {
  guint8 bright_top[32 * 32] = {0};
  memset(bright_top, 255, sizeof bright_top / 2);
  StoredPicture top_on_the_right = {bright_top, 32, 32, 1, .orientation = 6};
  g_autoptr(Run) run =
      describe_with(text("mask-location=%s", file_of(encode_jpeg(top_on_the_right))));
  check_all_between(run, WIDTH / 2.0F, WIDTH);
}

TEST(a_mask_may_have_sixteen_bits) {
  const guint8 pixels[] = {0x10, 0xff, 0xf0, 0x00};
  StoredPicture deep = {pixels, 2, 1, 1, .sixteen_bits = TRUE};
  g_autoptr(Run) run = describe_with(text("mask-location=%s", file_of(encode_png(deep))));
  check_all_between(run, WIDTH / 2.0F, WIDTH);
}

TEST(a_region_holds_every_keypoint) {
  g_autoptr(Run) run = describe_with("region-x=60 region-width=70");
  check_all_between(run, 60, 130);
}

TEST(a_mask_that_hides_everything_gives_empty_results_and_one_warning) {
  const guint8 black[] = {0};
  g_autoptr(Run) run = describe_with(text("mask-location=%s", png_file(black, 1, 1, 1)));
  CHECK_ONE_WARNING(run, "hide the whole");
  CHECK_EQUAL(keypoint_count(run_arrival(run, NULL, 1)->results), 0);
}

TEST(an_unreadable_file_is_one_error_that_names_it) {
  static const char *const properties[] = {"mask-location", "arrangement-location"};
  const char *paths[] = {"/no/such/file", check_temporary_file("words", 5),
                         check_temporary_file("", 0), g_get_tmp_dir()};
  for (int i = 0; i < COUNT_OF(properties) * COUNT_OF(paths); i++) {
    const char *path = paths[i % COUNT_OF(paths)];
    g_autoptr(Run) run = describe_with(text("%s=%s", properties[i / COUNT_OF(paths)], path));
    CHECK_ONE_ERROR(run, path);
  }
}

TEST(an_image_that_is_cut_short_is_an_error) {
  GBytes *(*const encoders[])(StoredPicture) = {encode_png, encode_jpeg};
  StoredPicture picture = {scene_pixels(1, 0, 0, WIDTH, HEIGHT), WIDTH, HEIGHT, 1};
  for (int i = 0; i < COUNT_OF(encoders); i++) {
    g_autoptr(GBytes) file = encoders[i](picture);
    const char *half =
        check_temporary_file(g_bytes_get_data(file, NULL), g_bytes_get_size(file) / 2);
    g_autoptr(Run) run = describe_with(text("mask-location=%s", half));
    CHECK_ONE_ERROR(run, half);
  }
}

TEST(an_image_past_the_limit_is_refused_by_its_header) {
  g_autofree char *png = NULL;
  gsize size = 0;
  CHECK(g_file_get_contents(png_file(check_allocate(16385), 16385, 1, 1), &png, &size, NULL));
  const char *header = check_temporary_file(png, size - 30); /* its pixels are cut short */
  g_autoptr(Run) run = describe_with(text("mask-location=%s", header));
  CHECK_ONE_ERROR(run, "limit of 16384");
}

TEST(weights_change_the_descriptors_and_must_be_a_square) {
  g_autoptr(Run) plain = describe_with("");
  g_autoptr(Run) weighted = describe_with("weights=\"<1,2,1,2,4,2,1,2,1>\"");
  g_autoptr(Run) oblong = describe_with("weights=\"<1,2,1>\"");
  GstLatchResults *a = run_arrival(plain, NULL, 0)->results;
  GstLatchResults *b = run_arrival(weighted, NULL, 0)->results;
  CHECK(keypoint_count(a) == keypoint_count(b) && !same_features(a, b));
  CHECK(strcmp(gst_latch_results_get_arrangement_id(a), gst_latch_results_get_arrangement_id(b)));
  CHECK_ONE_ERROR(oblong, "weights has 3 numbers");
}

TEST(properties_apply_from_the_next_frame) {
  g_autoptr(GstHarness) harness = harness_new(DESCRIBE, grey_caps(WIDTH, HEIGHT));
  g_autoptr(GstLatchResults) first = harness_results(harness, scene_frame(1, 0, 0, WIDTH, HEIGHT));
  gst_harness_set(harness, "latchdescribe", "max-keypoints", 7, "label", "porch", NULL);
  g_autoptr(GstLatchResults) second = harness_results(harness, scene_frame(1, 0, 0, WIDTH, HEIGHT));
  gst_harness_set(harness, "latchdescribe", "threshold", 254, NULL);
  g_autoptr(GstLatchResults) third = harness_results(harness, scene_frame(1, 0, 0, WIDTH, HEIGHT));
  CHECK(keypoint_count(first) > 7 && !gst_latch_results_get_label(first));
  CHECK(keypoint_count(second) == 7 && g_str_equal(gst_latch_results_get_label(second), "porch"));
  CHECK_EQUAL(keypoint_count(third), 0);
}
