/* latchdescribe exclude-boxes. ops/boxes.c tests what a box does, and this that it arrives. */
#include "boxes.h"
#include "renderer.h"

#include <latch/describe.h>

TEST(boxes_count_only_in_their_own_frame_and_while_the_property_is_set) {
  g_autoptr(GstLatchResults) plain = describe(PLAIN, plain_frame());
  g_autoptr(GstHarness) harness = harness_new(PLAIN, grey_caps(WIDTH, HEIGHT));
  g_autoptr(GstLatchResults) ignored = harness_results(harness, add_region(plain_frame(), PERSON));
  gst_harness_set(harness, "latchdescribe", "exclude-boxes", TRUE, NULL);
  g_autoptr(GstLatchResults) hidden = harness_results(harness, add_region(plain_frame(), PERSON));
  g_autoptr(GstLatchResults) after = harness_results(harness, plain_frame());
  g_autoptr(GstLatchResults) again = harness_results(harness, add_region(plain_frame(), PERSON));
  gst_harness_set(harness, "latchdescribe", "exclude-boxes", FALSE, NULL);
  g_autoptr(GstLatchResults) off = harness_results(harness, add_region(plain_frame(), PERSON));
  CHECK(count_inside(plain, PERSON) > 2 && keypoint_count(hidden) > 10);
  CHECK_EQUAL(count_inside(hidden, PERSON), 0);
  CHECK(same_features(again, hidden));
  CHECK(same_features(ignored, plain) && same_features(after, plain) && same_features(off, plain));
}

TEST(the_last_of_a_thousand_regions_counts_and_a_corner_may_be_negative) {
  GstBuffer *crowded = plain_frame();
  for (int i = 0; i < 998; i++)
    add_region(crowded, (LatchRectangle){i % 40, 0, i % 3, 30});
  add_region(add_region(crowded, (LatchRectangle){-10, -10, 52, 40}), PERSON);
  g_autoptr(GstLatchResults) actual = describe(EXCLUDING, crowded);
  g_autoptr(GstLatchResults) expected = describe(
      EXCLUDING, add_region(add_region(plain_frame(), PERSON), (LatchRectangle){0, 0, 42, 30}));
  CHECK(keypoint_count(actual) > 10 && same_features(actual, expected));
}

TEST(a_box_over_everything_gives_empty_results_and_matching_recovers) {
  g_autoptr(GstHarness) harness = harness_new(EXCLUDING " ! cudamatch", grey_caps(WIDTH, HEIGHT));
  for (int i = 0; i < 4; i++) {
    /* -1 is the greatest width that the meta can hold. */
    GstBuffer *frame =
        i == 1 ? add_region(plain_frame(), (LatchRectangle){0, 0, -1, -1}) : plain_frame();
    g_autoptr(GstLatchResults) results = harness_results(harness, frame);
    CHECK_EQUAL(keypoint_count(results) == 0, i == 1);
    CHECK_EQUAL(match_count(results) > 20, i == 3);
  }
}

TEST(boxes_follow_a_scaling) {
  const char *scalers[] = {"videoscale", "latchconvert"};
  for (int i = 0; i < COUNT_OF(scalers); i++)
    check_follows_scaling(scalers[i],
                          add_region(scene_frame(1, 0, 0, 2 * WIDTH, 2 * HEIGHT),
                                     (LatchRectangle){200, 40, 100, 160}),
                          (LatchRectangle){100, 20, 50, 80});
}

/* A larger frame, whose crop meta leaves a picture with PERSON in its usual place. */
static GstBuffer *cropped_frame(void) {
  GstBuffer *whole = scene_frame(1, 0, 0, WIDTH + 40, HEIGHT + 30);
  gst_buffer_add_video_meta(whole, 0, GST_VIDEO_FORMAT_GRAY8, WIDTH + 40, HEIGHT + 30);
  GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(whole);
  *crop = (GstVideoCropMeta){crop->meta, 40, 30, WIDTH, HEIGHT};
  return add_region(whole,
                    (LatchRectangle){PERSON.x + 40, PERSON.y + 30, PERSON.width, PERSON.height});
}

TEST(boxes_follow_a_crop_meta) {
  g_autoptr(GstLatchResults) actual = describe(EXCLUDING, cropped_frame());
  g_autoptr(GstLatchResults) expected =
      describe(EXCLUDING, add_region(scene_frame(1, 40, 30, WIDTH, HEIGHT), PERSON));
  CHECK(keypoint_count(actual) > 10 && same_features(actual, expected));
}

TEST(an_element_that_carries_out_a_crop_moves_and_clips_the_regions) {
  const struct {
    const char *element;
    int zoom;
  } cases[] = {
      {"latchdownload", 1},
      {"latchwarp homography=1,0,0,0,1,0,0,0,1", 1},
      {text("latchconvert ! capsfilter caps=%s", grey_caps(2 * WIDTH, 2 * HEIGHT)), 2},
  };
  const LatchRectangle outside = {0, 0, 40, 60}, across_the_corner = {-10, 20, 60, 30};
  const LatchRectangle expected[] = {PERSON, {0, 0, 10, 20}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    g_autoptr(GstHarness) harness = harness_new(cases[i].element, grey_caps(WIDTH, HEIGHT));
    g_autoptr(GstBuffer) picture = gst_harness_push_and_pull(
        harness, add_region(add_region(cropped_frame(), outside), across_the_corner));
    GType api = GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE;
    CHECK_EQUAL(gst_buffer_get_n_meta(picture, api), COUNT_OF(expected));
    gpointer state = NULL;
    int zoom = cases[i].zoom;
    for (const LatchRectangle *box = expected; box < expected + COUNT_OF(expected); box++) {
      const GstVideoRegionOfInterestMeta *region =
          (GstVideoRegionOfInterestMeta *)gst_buffer_iterate_meta_filtered(picture, &state, api);
      CHECK((int)region->x == zoom * box->x && (int)region->y == zoom * box->y);
      CHECK((int)region->w == zoom * box->width && (int)region->h == zoom * box->height);
    }
  }
}

TEST(a_region_with_a_negative_corner_is_clipped_before_it_is_scaled_or_warped) {
  const struct {
    const char *element;
    LatchRectangle given, expected;
  } cases[] = {
      {text("latchconvert ! capsfilter caps=%s", grey_caps(WIDTH / 2, HEIGHT / 2)),
       {-10, -20, 60, 50},
       {0, 0, 25, 15}},
      {"latchwarp homography=1,0,5,0,1,0,0,0,1", {-10, -20, 60, 50}, {5, 0, 50, 30}},
      {"latchwarp homography=1,0,5,0,1,0,0,0,1", {-1, -1, -1, -1}, {5, 0, WIDTH - 5, HEIGHT}},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    g_autoptr(GstHarness) harness = harness_new(cases[i].element, grey_caps(WIDTH, HEIGHT));
    g_autoptr(GstBuffer) picture =
        gst_harness_push_and_pull(harness, add_region(plain_frame(), cases[i].given));
    const GstVideoRegionOfInterestMeta *region =
        gst_buffer_get_video_region_of_interest_meta(picture);
    LatchRectangle box = cases[i].expected;
    CHECK(region && (int)region->x == box.x && (int)region->y == box.y);
    CHECK((int)region->w == box.width && (int)region->h == box.height);
  }
}

static gboolean copy_positions(GstBuffer *target, GstCustomMeta *meta, GstBuffer *source,
                               GQuark type, gpointer data, gpointer user_data) {
  return gst_buffer_add_custom_meta(target, "Positions") != NULL;
}

TEST(a_crop_that_moves_the_picture_keeps_results_and_drops_positions_that_cannot_follow) {
  start_gstreamer();
  const gchar *tags[] = {GST_META_TAG_VIDEO_STR, GST_META_TAG_VIDEO_ORIENTATION_STR, NULL};
  CHECK(gst_meta_register_custom("Positions", tags, copy_positions, NULL, NULL));
  for (guint left = 0; left < 2; left++) {
    GstBuffer *frame = cropped_frame();
    gst_buffer_get_video_crop_meta(frame)->x = left;
    gst_buffer_get_video_crop_meta(frame)->y = 0;
    gst_buffer_add_custom_meta(frame, "Positions");
    g_autoptr(GstHarness) harness = harness_new(PLAIN " ! latchdownload", grey_caps(WIDTH, HEIGHT));
    g_autoptr(GstBuffer) picture = gst_harness_push_and_pull(harness, frame);
    CHECK(!gst_buffer_get_video_crop_meta(picture));
    CHECK_EQUAL(gst_buffer_get_custom_meta(picture, "Positions") == NULL, left > 0);
    GstLatchResults *results = gst_latch_buffer_get_results(picture);
    CHECK(results && keypoint_count(results) > 10);
  }
}

/* What a perfect detector would report. */
static LatchRectangle outline(RenderFrame shot, int box) {
  int left = WIDTH, top = HEIGHT, right = 0, bottom = 0;
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++)
      if (shot.box[y * WIDTH + x] == box) {
        left = MIN(left, x);
        top = MIN(top, y);
        right = MAX(right, x + 1);
        bottom = y + 1;
      }
  return (LatchRectangle){left, top, right - left, bottom - top};
}

TEST(no_track_lies_on_someone_who_walks_past_and_the_others_go_on) {
  static RenderScene scene;
  CHECK(render_scene(&scene, "shake", 1, 1));
  RenderCamera camera = render_camera(WIDTH, HEIGHT);
  Renderer *renderer = renderer_new(&scene, &camera);
  g_autoptr(GstHarness) harness =
      harness_new(EXCLUDING " ! cudamatch ! latchtrack", grey_caps(WIDTH, HEIGHT));
  for (int i = 0; i < 5; i++) {
    RenderFrame shot = renderer_shoot(renderer, i / 30.0);
    LatchRectangle person = outline(shot, scene.box_count - 1);
    GstBuffer *frame = gst_buffer_new_memdup(shot.pixels, (gsize)WIDTH * HEIGHT);
    /* The detector is late, so there are tracks to end. */
    g_autoptr(GstLatchResults) results =
        harness_results(harness, i < 2 ? frame : add_region(frame, person));
    CHECK_EQUAL(count_inside(results, person) > 0, i < 2);
    CHECK(i == 0 || match_count(results) > 15);
  }
  renderer_free(renderer);
}

TEST(too_many_boxes_are_one_error) {
  g_autoptr(Run) run = run_new(
      text("appsrc name=source caps=%s ! " EXCLUDING " ! fakesink", grey_caps(WIDTH, HEIGHT)));
  GstBuffer *frame = plain_frame();
  for (int i = 0; i <= LATCH_MAX_BOXES; i++)
    add_region(frame, PERSON);
  run_start(run);
  run_push(run, "source", frame);
  run_push_end(run, "source");
  run_finish(run);
  CHECK_ONE_ERROR(run, "32769 boxes are over the limit");
}
