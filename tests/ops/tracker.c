/* The tracker's contract, on the device under test. */
#include "filming.h"

#include <math.h>

enum {
  WIDTH = 163,
  HEIGHT = 121,
  BUDGET = 60,
};

static Tracked shoot(Chain *chain, Film film, View view) {
  film_shoot(film, view);
  return chain_push(chain, film);
}

static void set_budget(Chain *chain, int budget) {
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  settings.max_keypoints = budget;
  chain_describe_with(chain, settings);
}

static int count_older(Tracked tracked) {
  int count = 0;
  for (int i = 0; i < tracked.count; i++)
    count += tracked.tracks[i].age > 0;
  return count;
}

TEST(every_device_gives_the_same_bytes) {
  static const struct {
    View view;
    int budget;
  } frames[] = {
      {{0}, BUDGET},
      {{2.3, -1.1, 1, 0.02, .noise = 2}, BUDGET},
      {{30, 9, 40, 0.04, 0.3, 2}, 3 * BUDGET},
      {{.dimming = 1}, 3 * BUDGET},
      {{10, 20, 5, .noise = 2}, 3 * BUDGET},
      {{12, 21, 5, .noise = 4, .object = {20, 20, 50, 70}}, 3 * BUDGET},
      {{14, 22, 5, .noise = 4, .object = {40, 20, 50, 70}}, BUDGET / 2},
      {{16, 23, 5, .noise = 2}, BUDGET},
  };
  Film films[COUNT_OF(frames)];
  Tracked on_reference[COUNT_OF(frames)];
  Chain reference = chain_new(reference_begin(), BUDGET);
  for (int i = 0; i < COUNT_OF(frames); i++) {
    films[i] = film_new(WIDTH, HEIGHT);
    set_budget(&reference, frames[i].budget);
    on_reference[i] = shoot(&reference, films[i], frames[i].view);
  }
  chain_free(&reference);
  reference_end();

  Chain tested = chain_new(test_stream(), BUDGET);
  int continued = 0, returned = 0;
  for (int i = 0; i < COUNT_OF(frames); i++) {
    set_budget(&tested, frames[i].budget);
    Tracked expected = on_reference[i], actual = chain_push(&tested, films[i]);
    CHECK_EQUAL(actual.count, expected.count);
    CHECK_EQUAL(actual.match_count, expected.match_count);
    CHECK_BYTES(actual.points, expected.points, actual.count * sizeof *actual.points);
    CHECK_BYTES(actual.descriptors, expected.descriptors,
                (size_t)actual.count * LATCH_DESCRIPTOR_BYTES);
    CHECK_BYTES(actual.tracks, expected.tracks, actual.count * sizeof *actual.tracks);
    CHECK_BYTES(actual.matches, expected.matches, actual.match_count * sizeof *actual.matches);
    continued += actual.match_count;
    returned += count_older(actual) - actual.match_count;
  }
  CHECK(continued > BUDGET && returned > BUDGET / 2);
  chain_free(&tested);
}

/* Unlike those of ops/match.c, the tracker's searches are among fewer keypoints than their arrays
 * have room for. */
TEST(the_oldest_hardware_gives_the_same_bytes) {
  run_on_oldest_hardware(every_device_gives_the_same_bytes);
}

TEST(matches_join_the_two_places_of_each_track) {
  Film film = film_new(WIDTH, HEIGHT);
  Chain chain = chain_new(test_stream(), BUDGET);
  Tracked before = shoot(&chain, film, (View){0});
  CHECK(before.match_count == 0 && count_older(before) == 0);
  for (int frame = 1; frame <= 2; frame++) {
    Tracked now = shoot(&chain, film, (View){15 * frame});
    CHECK(now.match_count > BUDGET / 2 && now.match_count == count_older(now));
    for (int i = 0; i < now.match_count; i++) {
      LatchMatch match = now.matches[i];
      CHECK(i == 0 || match.here > now.matches[i - 1].here);
      CHECK_EQUAL(now.tracks[match.here].id, before.tracks[match.there].id);
      CHECK_EQUAL(now.tracks[match.here].age, before.tracks[match.there].age + 1);
      CHECK(film_error(film, (View){0}, before.points[match.there], (View){15},
                       now.points[match.here]) < 0.5);
      CHECK_BYTES(now.descriptors + match.here * LATCH_DESCRIPTOR_BYTES,
                  before.descriptors + match.there * LATCH_DESCRIPTOR_BYTES,
                  LATCH_DESCRIPTOR_BYTES);
    }
    before = now;
  }
  chain_free(&chain);
}

TEST(a_smaller_budget_keeps_the_oldest_and_a_larger_keeps_all) {
  Film film = film_new(WIDTH, HEIGHT);
  Chain chain = chain_new(test_stream(), 10);
  Tracked first = shoot(&chain, film, (View){0});
  set_budget(&chain, BUDGET);
  Tracked grown = chain_push(&chain, film);
  set_budget(&chain, 12);
  Tracked shrunk = chain_push(&chain, film);
  CHECK(first.count > 0 && grown.count > BUDGET / 2 && grown.count <= BUDGET);
  CHECK_EQUAL(shrunk.count, 12);
  for (int i = 0; i < first.count; i++)
    CHECK(tracked_find(shrunk, first.tracks[i].id) >= 0);
  chain_free(&chain);
}

TEST(new_tracks_keep_their_distance) {
  Film film = film_new(WIDTH, HEIGHT);
  Chain chain = chain_new(test_stream(), BUDGET);
  LatchTrackerSettings settings = LATCH_TRACKER_SETTINGS_INIT;
  settings.spacing = 17;
  CHECK_OK(latch_tracker_configure(chain.tracker, &settings));
  for (int frame = 0; frame < 2; frame++) {
    Tracked now = shoot(&chain, film, (View){40 * frame});
    CHECK(now.count > count_older(now));
    for (int i = count_older(now); i < now.count; i++)
      for (int j = 0; j < i; j++)
        CHECK(hypotf(now.points[i].x - now.points[j].x, now.points[i].y - now.points[j].y) >=
              settings.spacing);
  }
  chain_free(&chain);
}

TEST(tracks_end_at_the_mask_and_the_region) {
  static const uint8_t right_half[] = {0, 255};
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  settings.max_keypoints = BUDGET;
  settings.mask = (LatchMask){right_half, 2, 2, 1};
  settings.region.y = 30;
  Film film = film_new(WIDTH, HEIGHT);
  Chain chain = chain_new(test_stream(), BUDGET);
  chain_describe_with(&chain, settings);
  shoot(&chain, film, (View){0});
  for (int frame = 1; frame <= 3; frame++) {
    Tracked now = shoot(&chain, film, (View){10 * frame, 7 * frame});
    CHECK(now.match_count > 0);
    for (int i = 0; i < now.count; i++)
      CHECK(now.points[i].x > WIDTH / 2.0 && now.points[i].y >= settings.region.y);
  }
  chain_free(&chain);
}

TEST(a_reset_or_another_size_ends_every_track_and_reuses_no_id) {
  Film film = film_new(WIDTH, HEIGHT);
  Chain chain = chain_new(test_stream(), BUDGET);
  Tracked takes[3];
  takes[0] = shoot(&chain, film, (View){0});
  latch_tracker_reset(chain.tracker);
  takes[1] = chain_push(&chain, film);
  takes[2] = shoot(&chain, film_new(WIDTH, HEIGHT + 2), (View){0});
  for (int i = 1; i < COUNT_OF(takes); i++) {
    CHECK(takes[i].count > 0 && count_older(takes[i]) == 0);
    CHECK(takes[i].tracks[0].id > takes[i - 1].tracks[takes[i - 1].count - 1].id);
  }
  chain_free(&chain);
}

static LatchTrackerStats stats_of(Chain *chain) {
  LatchTrackerStats stats = LATCH_TRACKER_STATS_INIT;
  CHECK_OK(latch_tracker_get_stats(chain->tracker, &stats));
  return stats;
}

TEST(the_stats_say_what_became_of_each_track) {
  Film film = film_new(WIDTH, HEIGHT);
  Chain chain = chain_new(test_stream(), BUDGET);
  CHECK_EQUAL(stats_of(&chain).started, 0);
  Tracked first = shoot(&chain, film, (View){0}), panned = shoot(&chain, film, (View){30});
  LatchTrackerStats stats = stats_of(&chain);
  CHECK_EQUAL(stats.started, first.count + panned.count - panned.match_count);
  CHECK_EQUAL(stats.followed, panned.match_count);
  CHECK(stats.left_frame > 0 && stats.masked == 0 && stats.over_budget == 0);

  shoot(&chain, film, (View){.dimming = 1});
  LatchTrackerStats dark = stats_of(&chain);
  CHECK_EQUAL(dark.not_found + dark.left_frame - stats.not_found - stats.left_frame, panned.count);
  Tracked back = shoot(&chain, film, (View){30});
  CHECK(count_older(back) > BUDGET / 2);
  CHECK_EQUAL(stats_of(&chain).returned, count_older(back));

  set_budget(&chain, 10);
  chain_push(&chain, film);
  CHECK(stats_of(&chain).over_budget > BUDGET / 2);
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  settings.max_keypoints = 10;
  settings.region = (LatchRectangle){0, 0, 1, 1};
  chain_describe_with(&chain, settings);
  chain_push(&chain, film);
  CHECK_EQUAL(stats_of(&chain).masked, 10);
  latch_tracker_reset(chain.tracker);
  CHECK_EQUAL(stats_of(&chain).followed, 0);
  chain_free(&chain);
}

/* The threshold leaves the describer without a keypoint. */
TEST(corners_fill_the_budget_and_have_the_describers_descriptors) {
  Film film = film_new(WIDTH, HEIGHT);
  Chain chain = chain_new(test_stream(), BUDGET);
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  settings.max_keypoints = BUDGET;
  settings.threshold = 254;
  chain_describe_with(&chain, settings);
  Tracked first = shoot(&chain, film, (View){0});
  CHECK_EQUAL(first.count, BUDGET);

  LatchMatrix *grey = awkward_matrix(chain.stream, grey_shape(WIDTH, HEIGHT), film.pixels);
  LatchFeatures *described;
  CHECK_OK(latch_describe_keypoints(chain.stream, chain.describer, grey, 0, first.points, BUDGET,
                                    &described));
  const uint8_t *descriptors;
  int count;
  CHECK_OK(latch_features_get_descriptors(described, &descriptors, &count));
  CHECK_BYTES(first.descriptors, descriptors, (size_t)BUDGET * LATCH_DESCRIPTOR_BYTES);
  CHECK(shoot(&chain, film, (View){2, 1}).match_count > 0.9 * BUDGET);
  latch_features_unref(described);
  latch_matrix_unref(grey);
  chain_free(&chain);
}

/* A repeated square gives over a thousand candidates, which are chosen from in parts, and corners
 * that nearly all tie. */
TEST(equal_corners_fill_the_budget_and_no_more) {
  enum {
    SIDE = 16,
    MANY = 300
  };
  Film film = film_new(25 * SIDE, 19 * SIDE);
  const uint8_t *square = check_noise((size_t)SIDE * SIDE);
  for (int i = 0; i < film.width * film.height; i++)
    film.pixels[i] = square[i / film.width % SIDE * SIDE + i % SIDE] & 128;
  Chain chain = chain_new(test_stream(), MANY);
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  settings.max_keypoints = MANY;
  settings.threshold = 254;
  chain_describe_with(&chain, settings);
  CHECK_EQUAL(chain_push(&chain, film).count, MANY);
  chain_free(&chain);
}

TEST(tiny_frames_have_no_tracks) {
  static const int sizes[][2] = {{1, 1}, {2, 17}, {18, 18}, {300, 8}};
  Chain chain = chain_new(test_stream(), 4);
  for (int i = 0; i < COUNT_OF(sizes); i++)
    for (int frame = 0; frame < 2; frame++)
      CHECK_EQUAL(shoot(&chain, film_new(sizes[i][0], sizes[i][1]), (View){frame}).count, 0);
  chain_free(&chain);
}

static LatchMatches *track_supplied(Chain *chain, const LatchMatrix *grey,
                                    const LatchKeypoint *keypoints, int count) {
  LatchFeatures *features;
  LatchMatches *matches, *tracked;
  CHECK_OK(latch_describe_keypoints(chain->stream, chain->describer, grey, chain->frame++,
                                    keypoints, count, &features));
  CHECK_OK(latch_matcher_push(chain->stream, chain->matcher, features, &matches));
  CHECK_OK(latch_tracker_push(NULL, chain->tracker, grey, matches, &tracked));
  latch_matches_unref(matches);
  latch_features_unref(features);
  return tracked;
}

TEST(a_supplied_keypoint_is_followed_without_being_supplied_again) {
  static const LatchKeypoint supplied[] = {{NAN, 5}, {0, 0}, {-40, 900}, {80.5f, 60.25f}};
  Film film = film_new(WIDTH, HEIGHT);
  Chain chain = chain_new(test_stream(), BUDGET);
  for (int frame = 0; frame < 3; frame++) {
    film_shoot(film, (View){3 * frame});
    LatchMatrix *grey = awkward_matrix(chain.stream, grey_shape(WIDTH, HEIGHT), film.pixels);
    LatchMatches *tracked =
        track_supplied(&chain, grey, supplied, frame == 0 ? COUNT_OF(supplied) : 0);
    const LatchKeypoint *points;
    int count;
    CHECK_OK(latch_features_get_keypoints(latch_matches_here(tracked), &points, &count));
    CHECK_EQUAL(count, 1);
    CHECK(film_error(film, (View){0}, supplied[3], (View){3 * frame}, points[0]) < 0.1);
    latch_matches_unref(tracked);
    latch_matrix_unref(grey);
  }
  chain_free(&chain);
}

TEST(nothing_is_allocated_once_frames_flow) {
  Film film = film_new(64, 48);
  Chain chain = chain_new(test_stream(), 8);
  LatchMatrix *grey;
  CHECK_OK(latch_matrix_new(test_device(), LATCH_MEMORY_DEVICE, grey_shape(film.width, film.height),
                            &grey));
  LatchDeviceUsage warm = {0};
  static const LatchKeypoint supplied[] = {{20, 20}, {40, 30}};
  for (int frame = 0; frame < 40; frame++) {
    film_shoot(film, (View){frame % 7 * 9});
    CHECK_OK(latch_matrix_upload(chain.stream, film.pixels, film.width, grey));
    latch_matches_unref(track_supplied(&chain, grey, supplied, COUNT_OF(supplied)));
    if (frame < 15)
      warm = test_device_usage();
  }
  CHECK_EQUAL(test_device_usage().allocations, warm.allocations);
  latch_matrix_unref(grey);
  chain_free(&chain);
}

TEST(mistakes_are_named) {
  Film film = film_new(40, 30);
  Chain chain = chain_new(test_stream(), 4);
  LatchMatches *matches = chain_queue(&chain, film), *tracked;
  LatchMatrix *other = awkward_matrix(chain.stream, grey_shape(30, 40), film.pixels);
  CHECK_FAILS(latch_tracker_push(chain.stream, chain.tracker, other, matches, &tracked),
              LATCH_ERROR_ARGUMENT, "found at 40x30");
  CHECK_FAILS(latch_tracker_push(chain.stream, chain.tracker, other, NULL, &tracked),
              LATCH_ERROR_ARGUMENT, "NULL");
  LatchTrackerSettings settings = LATCH_TRACKER_SETTINGS_INIT;
  settings.spacing = 0;
  CHECK_FAILS(latch_tracker_configure(chain.tracker, &settings), LATCH_ERROR_ARGUMENT, "spacing");
  latch_matrix_unref(other);
  latch_matches_unref(matches);
  chain_free(&chain);
}
