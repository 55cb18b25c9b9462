/* latch_match() against brute force. */
#include "descriptors.h"

#include <math.h>

enum {
  NONE = 9999,     /* the distance to a keypoint that is ruled out */
  UNRELATED = 144, /* what latch/match.h counts some runners-up as */
};

static int distance_between(FeatureSet a, int i, FeatureSet b, int j, float radius) {
  LatchKeypoint p = a.keypoints[i], q = b.keypoints[j];
  if ((p.flags | q.flags) & LATCH_KEYPOINT_INVALID ||
      (radius > 0 && hypotf(p.x - q.x, p.y - q.y) > radius))
    return NONE;
  uint64_t first[8], second[8];
  memcpy(first, a.descriptors[i], sizeof first);
  memcpy(second, b.descriptors[j], sizeof second);
  int distance = 0;
  for (int word = 0; word < COUNT_OF(first); word++)
    distance += __builtin_popcountll(first[word] ^ second[word]);
  return distance;
}

static LatchMatch nearest(FeatureSet a, int i, FeatureSet b, float radius, int except) {
  LatchMatch match = {i, -1, NONE};
  for (int j = 0; j < b.count; j++) {
    int distance = j == except ? NONE : distance_between(a, i, b, j, radius);
    if (distance < match.distance)
      match = (LatchMatch){i, j, distance};
  }
  return match;
}

static int brute_force(FeatureSet a, FeatureSet b, LatchMatchSettings settings, LatchMatch *list) {
  int count = 0, *partners = check_allocate((b.count + 1) * sizeof *partners);
  for (int j = 0; j < b.count; j++)
    partners[j] = nearest(b, j, a, settings.search_radius, -1).there;
  for (int i = 0; i < a.count; i++) {
    LatchMatch match = nearest(a, i, b, settings.search_radius, -1);
    if (match.distance > settings.max_distance)
      continue;
    LatchMatch rival = nearest(a, i, b, settings.search_radius, match.there);
    int second = rival.distance;
    if (second < UNRELATED) {
      LatchKeypoint p = b.keypoints[match.there], q = b.keypoints[rival.there];
      second = hypotf(p.x - q.x, p.y - q.y) < p.size / 6 ? UNRELATED : second;
    }
    if (settings.search_radius > 0 && second > UNRELATED)
      second = match.distance > UNRELATED ? match.distance : UNRELATED;
    if (second != NONE && (second - match.distance < settings.min_margin ||
                           (settings.ratio < 1 && match.distance >= settings.ratio * second)))
      continue;
    if (!settings.cross_check || partners[match.there] == i)
      list[count++] = match;
  }
  return count;
}

/* Returns the number of matches. */
static int check_matching(FeatureSet a, FeatureSet b, LatchMatchSettings settings) {
  LatchMatch *expected = check_allocate((a.count + 1) * sizeof *expected);
  int expected_count = brute_force(a, b, settings, expected), count;
  LatchFeatures *here = upload_feature_set(test_stream(), a, 1);
  LatchFeatures *there = upload_feature_set(test_stream(), b, 0);
  LatchMatches *matches;
  CHECK_OK(latch_match(test_stream(), &settings, here, there, &matches));
  latch_features_unref(here);
  latch_features_unref(there);
  const LatchMatch *list;
  CHECK_OK(latch_matches_get_list(matches, &list, &count));
  CHECK_THAT(count == expected_count, "%d by %d gave %d matches, not %d", a.count, b.count, count,
             expected_count);
  CHECK_BYTES(list, expected, count * sizeof *list);
  const LatchTrack *tracks;
  CHECK_OK(latch_matches_get_tracks(matches, &tracks, &count));
  CHECK_EQUAL(count, a.count);
  for (int i = 0; i < count; i++)
    CHECK(tracks[i].id == -1 && tracks[i].age == 0);
  latch_matches_unref(matches);
  return expected_count;
}

/* Copies from exact to barely recognisable, among unrelated ones. */
static FeatureSet relatives_of(FeatureSet set, int count) {
  FeatureSet relatives = random_feature_set(count);
  for (int i = 0; i < count && set.count > 0; i++)
    if (check_random() % 4)
      copy_feature(relatives, i, set, check_random_between(0, set.count - 1),
                   check_random() % 4 * check_random_between(0, 150));
  return relatives;
}

static const LatchMatchSettings defaults = LATCH_MATCH_SETTINGS_INIT;

static LatchMatchSettings unfiltered(void) {
  LatchMatchSettings settings = defaults;
  settings.ratio = 1;
  settings.cross_check = false;
  return settings;
}

TEST(small_sets_equal_brute_force) {
  static const int sizes[] = {0, 1, 2, 31, 32, 33};
  for (int i = 0; i < COUNT_OF(sizes); i++)
    for (int j = 0; j < COUNT_OF(sizes); j++) {
      FeatureSet a = random_feature_set(sizes[i]), b = relatives_of(a, sizes[j]);
      check_matching(a, b, defaults);
      CHECK_EQUAL(check_matching(a, b, unfiltered()), b.count ? a.count : 0);
    }
}

/* On OpenCL, where a search's keys have 20 bits for an index, it is more than those too. */
TEST(more_than_16_bits_of_index_either_way) {
  int last = 1 << (testing_opencl() ? 20 : 16);
  FeatureSet large = random_feature_set(last + 1), small = relatives_of(large, 5);
  copy_feature(small, 4, large, last, 3);
  CHECK(check_matching(small, large, defaults) > 0);
  CHECK(check_matching(large, small, defaults) > 0);
}

TEST(each_filter_removes_what_brute_force_does) {
  FeatureSet a = random_feature_set(300), b = relatives_of(a, 1100);
  LatchMatchSettings settings[] = {unfiltered(), unfiltered(), unfiltered(), unfiltered(),
                                   unfiltered()};
  settings[0].ratio = 0.6f;
  settings[1].min_margin = 40;
  settings[2].max_distance = 60;
  settings[3].cross_check = true;
  settings[4].search_radius = 0.5f;
  for (int i = 0; i < COUNT_OF(settings); i++) {
    int count = check_matching(a, b, settings[i]);
    CHECK_THAT(count > 0 && count < a.count, "filter %d left %d", i, count);
  }
}

TEST(only_keypoints_within_the_radius_compete) {
  FeatureSet a = random_feature_set(270), b = relatives_of(a, 530);
  for (int i = 0; i < b.count; i++) { /* many lie exactly on the circle */
    b.keypoints[i].x += check_random_between(2, 4);
    b.keypoints[i].y -= check_random_between(3, 5);
  }
  LatchMatchSettings settings = defaults;
  settings.search_radius = 5;
  CHECK(check_matching(a, b, settings) > 0);
  CHECK(check_matching(b, a, settings) > 0);
}

TEST(ties_go_to_the_lowest_index) {
  FeatureSet a = random_feature_set(300), b = random_feature_set(1100);
  for (int i = 0; i < b.count; i++) {
    copy_feature(a, i % a.count, a, i % 3, 0);
    copy_feature(b, i, a, i % 3, 0);
  }
  LatchMatchSettings mutual = unfiltered();
  mutual.cross_check = true;
  CHECK_EQUAL(check_matching(a, b, mutual), 3);
  CHECK_EQUAL(check_matching(b, a, mutual), 3);
  CHECK_EQUAL(check_matching(a, b, defaults), 0);
}

TEST(the_same_corner_at_another_scale_is_no_rival) {
  FeatureSet a = random_feature_set(100), b = random_feature_set(1100);
  for (int i = 0; i < b.count; i++) {
    copy_feature(b, i, a, i % a.count, 30);
    b.keypoints[i].x += check_random_between(0, 12);
  }
  int without_sizes = check_matching(a, b, defaults);
  for (int i = 0; i < b.count; i++)
    b.keypoints[i].size = 48;
  int with_sizes = check_matching(a, b, defaults);
  CHECK(with_sizes > without_sizes && with_sizes < a.count);
}

TEST(a_runner_up_at_a_neighbouring_index_counts) {
  FeatureSet a = random_feature_set(270), b = random_feature_set(4 * a.count - 1);
  for (int i = 0; i < b.count; i++) {
    int original = (i + 1) / 3 % a.count;
    copy_feature(b, i, a, original, check_random_between(20, 60));
    bool is_far_rival = original % 2 && i % 3; /* which the radius rules out */
    b.keypoints[i].x += is_far_rival ? 6 : check_random_between(0, 6);
    b.keypoints[i].flags = check_random() % 8 ? 0 : LATCH_KEYPOINT_INVALID;
  }
  LatchMatchSettings settings = defaults;
  int count = check_matching(a, b, settings);
  settings.search_radius = 5;
  int nearby = check_matching(a, b, settings);
  CHECK_THAT(count > 0 && nearby > count, "%d matches, and %d within the radius", count, nearby);
}

TEST(the_greatest_distance_fits) {
  FeatureSet zeros = random_feature_set(33), ones = random_feature_set(2);
  memset(zeros.descriptors, 0, zeros.count * sizeof *zeros.descriptors);
  memset(ones.descriptors, 0xff, ones.count * sizeof *ones.descriptors);
  CHECK_EQUAL(check_matching(zeros, ones, unfiltered()), zeros.count);
  CHECK_EQUAL(check_matching(ones, zeros, unfiltered()), ones.count);
  CHECK_EQUAL(check_matching(ones, ones, unfiltered()), ones.count);
}

TEST(invalid_keypoints_neither_match_nor_compete) {
  FeatureSet a = random_feature_set(100), b = relatives_of(a, 100);
  for (int i = 0; i < a.count; i++) {
    a.keypoints[i].flags = i % 3 ? 0 : LATCH_KEYPOINT_INVALID;
    b.keypoints[i].flags = i % 2 ? 0 : LATCH_KEYPOINT_INVALID;
  }
  CHECK(check_matching(a, b, defaults) > 0);
  CHECK_EQUAL(check_matching(a, b, unfiltered()), 66);
  b.count = 1;
  CHECK_EQUAL(check_matching(a, b, unfiltered()), 0);
}

static void search_every_way(void) {
  small_sets_equal_brute_force();
  more_than_16_bits_of_index_either_way();
  only_keypoints_within_the_radius_compete();
  ties_go_to_the_lowest_index();
  a_runner_up_at_a_neighbouring_index_counts();
  the_greatest_distance_fits();
  invalid_keypoints_neither_match_nor_compete();
}

TEST(the_search_for_the_oldest_hardware_equals_brute_force) {
  run_on_oldest_hardware(search_every_way);
}

TEST(the_search_for_older_hardware_equals_brute_force) {
  run_on_older_hardware(small_sets_equal_brute_force);
}

TEST(the_search_for_the_newest_hardware_equals_brute_force) {
  run_on_newest_hardware(search_every_way);
}

TEST(features_of_another_device_are_fetched) {
  FeatureSet set = random_feature_set(40);
  LatchFeatures *here = upload_feature_set(test_stream(), set, 1);
  LatchFeatures *there = upload_feature_set(cpu_stream(), set, 0);
  LatchMatches *matches;
  CHECK_OK(latch_match(NULL, NULL, here, there, &matches));
  const LatchMatch *list;
  int count;
  CHECK_OK(latch_matches_get_list(matches, &list, &count));
  CHECK_EQUAL(count, set.count);
  CHECK(latch_matches_here(matches) == here);
  CHECK(latch_features_device(latch_matches_there(matches)) == test_device());
  latch_matches_unref(matches);
  latch_features_unref(there);
  latch_features_unref(here);
}

TEST(mistakes_are_named) {
  FeatureSet set = random_feature_set(1);
  LatchFeatures *here = upload_feature_set(test_stream(), set, 0), *other;
  CHECK_OK(latch_features_new(test_stream(), (LatchFrameInfo){1, 1}, "other", NULL,
                              *set.descriptors, 1, &other));
  LatchMatches *matches;
  CHECK_FAILS(latch_match(test_stream(), NULL, here, other, &matches), LATCH_ERROR_ARGUMENT,
              "same arrangement");
  CHECK_FAILS(latch_match(test_stream(), NULL, here, NULL, &matches), LATCH_ERROR_ARGUMENT, "NULL");
  LatchMatchSettings settings = defaults;
  settings.ratio = NAN;
  CHECK_FAILS(latch_match(test_stream(), &settings, here, here, &matches), LATCH_ERROR_ARGUMENT,
              "ratio");
  CHECK(!matches);
  latch_features_unref(other);
  latch_features_unref(here);
}
