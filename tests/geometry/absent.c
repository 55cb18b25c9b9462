/* Matches that hold no model, or too little of one, must not be reported as found. */
#include "scene.h"

static const double SHIFT[9] = {1, 0, 20, 0, 1, -10, 0, 0, 1};

/* Fills and fits `frames` scenes, taking the models in turn. */
static void expect_nothing(int frames, int capacity, void (*fill)(Scene *scene)) {
  LatchCamera *camera = camera_new(0);
  for (int frame = 0; frame < frames; frame++) {
    /* A fruitless search for a pose is the slowest, so it has fewer turns. */
    Scene scene = scene_new(frame % 25 == 2 ? LATCH_MODEL_POSE : (LatchModel)(frame % 2), capacity);
    scene.camera = camera;
    fill(&scene);
    CHECK_THAT(!scene_is_found(&scene), "model %d found in frame %d", scene.settings.model, frame);
  }
  latch_camera_unref(camera);
}

static void fill_unrelated(Scene *scene) {
  scene_add_wrong(scene, check_random_between(0, 300));
}

TEST(unrelated_pictures_give_no_model) {
  expect_nothing(1000, 300, fill_unrelated);
}

static void fill_clustered(Scene *scene) {
  LatchPoint centre = anywhere();
  double spread = check_random_between(2, 40);
  for (int count = check_random_between(10, 300); count > 0; count--) {
    LatchPoint there = count % 2 ? anywhere() : shaken((LatchPoint){600, 300}, 30);
    scene_add(scene, there, shaken(centre, spread));
  }
}

TEST(texture_in_one_small_patch_gives_no_model) {
  expect_nothing(200, 300, fill_clustered);
}

static void fill_repeated(Scene *scene) {
  for (int corner = check_random_between(4, 40); corner > 0; corner--) {
    LatchPoint there = anywhere(), here = anywhere();
    for (int scale = 0; scale < 5; scale++) {
      LatchPoint again = shaken(there, 0.5);
      scene_add(scene, again, shaken(here, 0.5));
    }
  }
}

TEST(wrong_matches_repeated_at_several_scales_give_no_model) {
  expect_nothing(200, 200, fill_repeated);
}

/* What a matcher with a search radius makes of unrelated frames. */
static void add_nearby(Scene *scene, int count, double radius) {
  while (count > 0) {
    double x = check_random_between(-1000, 1000) / 1000.0,
           y = check_random_between(-1000, 1000) / 1000.0;
    LatchPoint there = anywhere();
    if (hypot(x, y) > 1)
      continue;
    scene_add(scene, there, point_at(there.x + radius * x, there.y + radius * y));
    count--;
  }
}

static void fill_nearby(Scene *scene) {
  int radius = check_random_between(5, 30);
  add_nearby(scene, check_random_between(50, 600), radius);
}

TEST(wrong_matches_from_within_a_search_radius_give_no_model) {
  expect_nothing(50, 600, fill_nearby);
}

TEST(a_still_camera_stands_out_from_wrong_matches_nearby) {
  for (int wrong = 0; wrong <= 200; wrong += 20) {
    Scene scene = scene_new(LATCH_MODEL_HOMOGRAPHY, 300);
    add_nearby(&scene, 100, 1);
    add_nearby(&scene, wrong, 10);
    CHECK_THAT(scene_is_found(&scene), "not found among %d wrong matches", wrong);
  }
}

static LatchPoint chequerboard_corner(int side) {
  int column = check_random_between(1, 9), row = check_random_between(1, 6);
  return shaken(point_at(column * side, row * side), 0.3);
}

static void fill_chequerboard(Scene *scene) {
  for (int count = check_random_between(20, 600); count > 0; count--) {
    LatchPoint there = chequerboard_corner(100);
    scene_add(scene, there, chequerboard_corner(60));
  }
}

TEST(chequerboard_corners_that_all_look_alike_give_no_model) {
  expect_nothing(200, 600, fill_chequerboard);
}

static void fill_collinear(Scene *scene) {
  double slope = check_random_unit() - 0.5;
  for (int count = check_random_between(10, 200); count > 0; count--) {
    double x = anywhere().x;
    LatchPoint there = shaken(point_at(x, 360 + slope * (x - 640)), 0.5);
    scene_add(scene, there, shaken(mapped(SHIFT, there), 0.5));
  }
  scene_add_wrong(scene, check_random_between(0, 50));
}

TEST(collinear_points_give_no_model) {
  expect_nothing(200, 250, fill_collinear);
}

/* A line leaves a pose enough freedom to fit a few wrong matches, as if they lay off the line. In
 * these rare scenes it fits four or more. */
TEST(wrong_matches_do_not_complete_a_line) {
  static const uint32_t seeds[] = {503, 699, 1658, 2764};
  LatchCamera *camera = camera_new(0);
  for (int i = 0; i < COUNT_OF(seeds); i++) {
    check_random_restart(seeds[i]);
    Scene scene = scene_new(LATCH_MODEL_POSE, 250);
    scene.camera = camera;
    fill_collinear(&scene);
    CHECK_THAT(!scene_is_found(&scene), "a pose is found with seed %u", seeds[i]);
  }
  latch_camera_unref(camera);
}

static void fill_one_point(Scene *scene) {
  for (int i = 0; i < 50; i++)
    scene_add(scene, anywhere(), (LatchPoint){100, 100});
}

TEST(matches_to_one_point_give_no_model) {
  expect_nothing(3, 50, fill_one_point);
}

static void fill_clock(Scene *scene) {
  for (int i = 0; i < 60; i++) {
    LatchPoint spot = anywhere();
    spot = point_at(20 + spot.x / 8, 20 + spot.y / 30);
    scene_add(scene, spot, spot);
  }
}

TEST(a_burnt_in_clock_alone_gives_no_model) {
  expect_nothing(3, 60, fill_clock);
}

TEST(a_mirror_image_or_a_flattened_one_gives_no_model) {
  static const double impossible[][9] = {{-1, 0, WIDTH, 0, 1, 0, 0, 0, 1},
                                         {1, 0, 0, 0, 0.05, 300, 0, 0, 1}};
  for (int i = 0; i < COUNT_OF(impossible); i++) {
    Scene scene = scene_new(LATCH_MODEL_HOMOGRAPHY, 100);
    scene_add_mapped(&scene, impossible[i], 100, 0.3);
    CHECK(!scene_is_found(&scene));
  }
}

TEST(min_inliers_is_the_least_that_will_do) {
  Scene scene = scene_new(LATCH_MODEL_HOMOGRAPHY, 12);
  for (int i = 0; i < 12; i++) {
    LatchPoint there = point_at(640 + 300 * cos(i / 2.0), 360 + 300 * sin(i / 2.0));
    scene_add(&scene, there, mapped(SHIFT, there));
    CHECK_EQUAL(scene_is_found(&scene), scene.count >= 8);
  }
  scene.settings.min_inliers = 13;
  CHECK(!scene_is_found(&scene));
}
