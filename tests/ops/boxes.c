/* Boxes that are excluded from one frame. They must act as if painted into a mask. */
#include "blobs.h"
#include "filming.h"

#include <limits.h>

enum {
  WIDTH = 203, /* not a whole number of the mask's cells */
  HEIGHT = 150,
};

typedef struct {
  const LatchRectangle *list;
  int count;
} Boxes;

#define BOXES(...)                                                               \
  (Boxes) {                                                                      \
    (LatchRectangle[]){__VA_ARGS__}, COUNT_OF(((LatchRectangle[]){__VA_ARGS__})) \
  }

static LatchDescriberSettings small_settings(void) {
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  settings.max_keypoints = 60;
  settings.levels = 3;
  return settings;
}

static bool covers(LatchRectangle box, double x, double y) {
  return x >= box.x && x < (double)box.x + box.width && y >= box.y &&
         y < (double)box.y + box.height;
}

static LatchFeatures *describe_excluding(LatchStream *stream, LatchDescriber *describer, Grey grey,
                                         int64_t frame, Boxes boxes) {
  LatchFeatures *features;
  LatchMatrix *matrix = awkward_matrix(stream, grey_shape(grey.width, grey.height), grey.pixels);
  CHECK_OK(latch_describe_excluding(stream, describer, matrix, frame, boxes.list, boxes.count,
                                    &features));
  latch_matrix_unref(matrix);
  return features;
}

/* Gives the number of keypoints. A mask in the settings must have the frame's size. */
static int check_like_mask(LatchDescriberSettings settings, Grey grey, Boxes boxes) {
  LatchDescriber *describer;
  CHECK_OK(latch_describer_new(&settings, &describer));
  Described actual = take_features(describe_excluding(test_stream(), describer, grey, 0, boxes));
  latch_describer_unref(describer);

  Grey painted = grey_flat(WIDTH, HEIGHT, 255);
  if (settings.mask.pixels)
    memcpy(painted.pixels, settings.mask.pixels, (size_t)WIDTH * HEIGHT);
  for (int i = 0; i < boxes.count; i++)
    for (int y = 0; y < HEIGHT; y++)
      for (int x = 0; covers(boxes.list[i], boxes.list[i].x, y) && x < WIDTH; x++)
        if (covers(boxes.list[i], x, y))
          painted.pixels[y * WIDTH + x] = 0;
  settings.mask = (LatchMask){painted.pixels, WIDTH, WIDTH, HEIGHT};
  check_same_features(actual, describe_grey(cpu_stream(), &settings, grey));
  for (int i = 0; i < boxes.count; i++)
    for (int k = 0; k < actual.count; k++)
      CHECK(!covers(boxes.list[i], actual.keypoints[k].x, actual.keypoints[k].y));
  return actual.count;
}

TEST(boxes_that_overlap_or_reach_off_the_frame_hide_what_they_cover) {
  Grey grey = grey_noise(WIDTH, HEIGHT);
  Boxes boxes = BOXES({41, 30, 50, 33}, {70, 45, 31, 40}, {70, 45, 31, 40}, {-20, 110, 55, INT_MAX},
                      {WIDTH - 1, -5, INT_MAX, 70}, {150, 101, 1, 1});
  CHECK(check_like_mask(small_settings(), grey, boxes) > 30);
}

TEST(boxes_that_are_empty_or_off_the_frame_change_nothing) {
  Grey grey = grey_noise(WIDTH, HEIGHT);
  LatchDescriberSettings settings = small_settings();
  Boxes boxes =
      BOXES({50, 50, 0, 40}, {50, 50, 40, 0}, {90, 90, -40, -40}, {WIDTH, 0, 9, HEIGHT},
            {0, HEIGHT, WIDTH, 9}, {-9, 0, 9, HEIGHT}, {INT_MAX, INT_MAX, INT_MAX, INT_MAX},
            {INT_MIN, INT_MIN, INT_MAX, INT_MAX}, {INT_MIN, 0, INT_MIN, HEIGHT});
  LatchDescriber *describer;
  CHECK_OK(latch_describer_new(&settings, &describer));
  Described plain = describe_grey(cpu_stream(), &settings, grey);
  CHECK_EQUAL(plain.count, settings.max_keypoints);
  check_same_features(take_features(describe_excluding(test_stream(), describer, grey, 0, boxes)),
                      plain);
  latch_describer_unref(describer);
}

/* Most boxes pile up on the left. A few, all through the list, stand alone. */
TEST(a_thousand_boxes_combine_with_the_mask_and_the_region) {
  LatchRectangle list[1000];
  for (int i = 0; i < COUNT_OF(list); i++)
    list[i] = (LatchRectangle){check_random_between(-30, 30), check_random_between(-30, 60),
                               check_random_between(0, 20), check_random_between(0, 20)};
  const int lone[] = {0, 200, 500, 800, 999};
  for (int i = 0; i < COUNT_OF(lone); i++)
    list[lone[i]] = (LatchRectangle){40 + 35 * i, 110 - 30 * (i % 2), 3, 3};
  Grey mask = grey_flat(WIDTH, HEIGHT, 255);
  for (int y = 0; y < 30; y++)
    memset(mask.pixels + y * WIDTH + 130, 0, 40);
  LatchDescriberSettings settings = small_settings();
  settings.max_keypoints = 200;
  settings.mask = (LatchMask){mask.pixels, WIDTH, WIDTH, HEIGHT};
  settings.region = (LatchRectangle){0, 0, 0, 125};
  CHECK(check_like_mask(settings, grey_noise(WIDTH, HEIGHT), (Boxes){list, COUNT_OF(list)}) > 10);
}

TEST(boxes_that_hide_everything_leave_no_keypoints) {
  Boxes halves = BOXES({0, 0, 100, HEIGHT}, {100, -1, INT_MAX, INT_MAX});
  CHECK_EQUAL(check_like_mask(small_settings(), grey_noise(WIDTH, HEIGHT), halves), 0);
}

TEST(supplied_keypoints_in_a_box_are_invalid_and_bad_lists_are_refused) {
  LatchKeypoint points[] = {{60, 60}, {120, 60}};
  LatchRectangle box = {50, 50, 20, 20};
  LatchStream *stream = test_stream();
  LatchMatrix *grey =
      awkward_matrix(stream, grey_shape(WIDTH, HEIGHT), grey_noise(WIDTH, HEIGHT).pixels);
  LatchDescriber *describer;
  LatchFeatures *features;
  CHECK_OK(latch_describer_new(NULL, &describer));
  CHECK_OK(latch_describe_keypoints_excluding(stream, describer, grey, 0, points, 2, &box, 1,
                                              &features));
  Described described = take_features(features);
  CHECK_EQUAL(described.count, 2);
  CHECK(described.keypoints[0].flags & LATCH_KEYPOINT_INVALID);
  CHECK(!(described.keypoints[1].flags & LATCH_KEYPOINT_INVALID));

  CHECK_FAILS(latch_describe_excluding(stream, describer, grey, 0, NULL, 1, &features),
              LATCH_ERROR_ARGUMENT, "the boxes are NULL");
  CHECK_FAILS(latch_describe_excluding(stream, describer, grey, 0, &box, -1, &features),
              LATCH_ERROR_ARGUMENT, "-1 is not a number of boxes");
  CHECK_FAILS(
      latch_describe_excluding(stream, describer, grey, 0, &box, LATCH_MAX_BOXES + 1, &features),
      LATCH_ERROR_LIMIT, "32769 boxes are over the limit");
  latch_describer_unref(describer);
  latch_matrix_unref(grey);
}

/* The lazy suite and the stand-in driver run work only when the host waits for it, so there a list
 * that was read late would show. */
TEST(frames_in_flight_keep_their_own_boxes_without_allocating) {
  enum {
    FRAMES = 8,
    SIDE = 80
  };
  LatchStream *stream = test_stream();
  LatchMatrix *grey = awkward_matrix(stream, grey_shape(SIDE, SIDE), grey_noise(SIDE, SIDE).pixels);
  LatchDescriberSettings settings = small_settings();
  settings.levels = 1;
  LatchDescriber *describer;
  CHECK_OK(latch_describer_new(&settings, &describer));
  LatchDeviceUsage warm = {0};
  for (int round = 0; round < 3; round++) {
    LatchFeatures *features[FRAMES];
    LatchRectangle list[2];
    warm = test_device_usage();
    for (int i = 0; i < FRAMES; i++) {
      list[0] = list[1] = (LatchRectangle){i % 2 * SIDE / 2, 0, SIDE / 2, SIDE};
      CHECK_OK(
          latch_describe_excluding(stream, describer, grey, i, list, 1 + round % 2, &features[i]));
    }
    for (int i = 0; i < FRAMES; i++) {
      Described described = take_features(features[i]);
      CHECK(described.count > 0);
      for (int k = 0; k < described.count; k++)
        CHECK_EQUAL(described.keypoints[k].x < SIDE / 2.0, i % 2);
    }
  }
  CHECK_EQUAL(test_device_usage().allocations, warm.allocations);
  latch_describer_unref(describer);
  latch_matrix_unref(grey);
}

typedef struct {
  int inside,
      old; /* points in the watched box, and tracks outside it that are as old as the clip */
} TrackCounts;

/* Describes on `stream`, and tracks on the chain's. */
static TrackCounts track_excluding(Chain *chain, LatchStream *stream, Film film, Boxes boxes,
                                   LatchRectangle watched) {
  LatchFeatures *features = describe_excluding(
      stream, chain->describer, (Grey){film.pixels, WIDTH, HEIGHT}, chain->frame, boxes);
  LatchMatrix *grey = awkward_matrix(chain->stream, grey_shape(WIDTH, HEIGHT), film.pixels);
  LatchMatches *matches, *tracked;
  CHECK_OK(latch_matcher_push(chain->stream, chain->matcher, features, &matches));
  CHECK_OK(latch_tracker_push(chain->stream, chain->tracker, grey, matches, &tracked));
  const LatchKeypoint *points;
  const LatchTrack *tracks;
  int count;
  CHECK_OK(latch_features_get_keypoints(latch_matches_here(tracked), &points, &count));
  CHECK_OK(latch_matches_get_tracks(tracked, &tracks, &count));
  TrackCounts counts = {0};
  for (int i = 0; i < count; i++) {
    counts.inside += covers(watched, points[i].x, points[i].y);
    counts.old += tracks[i].age == chain->frame && !covers(watched, points[i].x, points[i].y);
  }
  chain->frame++;
  latch_matches_unref(tracked);
  latch_matches_unref(matches);
  latch_features_unref(features);
  latch_matrix_unref(grey);
  return counts;
}

TEST(tracks_end_in_a_box_and_go_on_around_it_wherever_the_frame_was_described) {
  const LatchRectangle right = {120, 0, WIDTH, HEIGHT};
  Film film = film_new(WIDTH, HEIGHT);
  for (int on_cpu = 0; on_cpu < 2 - testing_the_cpu(); on_cpu++) {
    Chain chain = chain_new(test_stream(), 40);
    TrackCounts seen[4];
    for (int i = 0; i < COUNT_OF(seen); i++) {
      film_shoot(film, (View){.x = 0.5 * i});
      seen[i] = track_excluding(&chain, on_cpu ? cpu_stream() : test_stream(), film,
                                (Boxes){&right, i == 1 || i == 2}, right);
    }
    chain_free(&chain);
    CHECK(seen[0].inside > 5 && seen[0].old > 10);
    CHECK_EQUAL(seen[1].inside, 0);
    CHECK_EQUAL(seen[2].inside, 0);
    CHECK_THAT(seen[3].old > 0.7 * seen[0].old, "%d of %d tracks last", seen[3].old, seen[0].old);
  }
}
