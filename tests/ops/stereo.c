/* Stereo matching: against a naive version, and against scenes whose answer is known. */
#include "devices.h"
#include "stereo_naive.h"

static const LatchStereoMethod methods[] = {LATCH_STEREO_BLOCK, LATCH_STEREO_SGM};

static bool has_semi_global(void) {
  return latch_device_can(test_device(), LATCH_CAN_MATCH_SEMI_GLOBALLY);
}

/* Of those that the device has. */
static int method_count(void) {
  return has_semi_global() ? COUNT_OF(methods) : 1;
}

typedef struct {
  int width, height;
  uint8_t *left, *right;
} Pair;

static LatchStereoSettings settings_for(LatchStereoMethod method, int disparities) {
  LatchStereoSettings settings = LATCH_STEREO_SETTINGS_INIT;
  settings.method = method;
  settings.disparities = disparities;
  return settings;
}

static Pair noise_pair(int width, int height) {
  size_t size = (size_t)width * height;
  uint8_t *left = check_noise(size);
  return (Pair){width, height, left, check_noise(size)};
}

/* Random dots, which the left view shows this many half pixels further right. */
static Pair shifted_dots(int width, int height, int halves) {
  Pair pair = noise_pair(width, height);
  for (int i = 0; i < width * height; i++)
    if (i % width >= (halves + 1) / 2)
      pair.left[i] = (pair.right[i - halves / 2] + pair.right[i - (halves + 1) / 2]) / 2;
  return pair;
}

/* Noisy slabs at random depths, of strong, weak or no contrast, so that every filter has work. */
static Pair slab_scene(int width, int height, int disparities) {
  static const int contrasts[] = {256, 256, 24, 1};
  Pair pair = noise_pair(width, height);
  for (int start = 0, end; start < width; start = end) {
    end = least(start + check_random_between(5, 40), width);
    int shift = check_random_between(0, least(disparities - 1, end));
    int contrast = contrasts[check_random_between(0, COUNT_OF(contrasts) - 1)];
    for (int i = 0; i < width * height; i++) {
      if (i % width < start || i % width >= end)
        continue;
      pair.left[i] %= contrast;
      if (i % width >= shift)
        pair.right[i - shift] = limited(pair.left[i] + check_random_between(-4, 4), 0, 255);
    }
  }
  return pair;
}

/* The result starts as noise, so a pixel that is not written shows. */
static uint16_t *match_on(LatchStream *stream, const LatchStereoSettings *settings, Pair pair) {
  LatchShape view = grey_shape(pair.width, pair.height), map = view;
  map.depth = LATCH_U16;
  void *poison = check_noise(shape_bytes(map));
  LatchMatrix *left = awkward_matrix(stream, view, pair.left);
  LatchMatrix *right = awkward_matrix(stream, view, pair.right);
  LatchMatrix *disparity = awkward_matrix(stream, map, poison);
  CHECK_OK(latch_stereo_match(stream, settings, left, right, disparity));
  uint16_t *result = matrix_pixels(disparity);
  latch_matrix_unref(left);
  latch_matrix_unref(right);
  latch_matrix_unref(disparity);
  return result;
}

static void check_against_naive(LatchStereoSettings settings, Pair pair) {
  uint16_t *actual = match_on(test_stream(), &settings, pair);
  uint16_t *expected = naive_stereo(&settings, pair.left, pair.right, pair.width, pair.height);
  for (int i = 0; i < pair.width * pair.height; i++)
    CHECK_THAT(actual[i] == expected[i],
               "method %d, %dx%d, %d disparities, window %d: (%d, %d) is %d, not %d",
               settings.method, pair.width, pair.height, settings.disparities, settings.window_size,
               i % pair.width, i / pair.width, actual[i], expected[i]);
}

TEST(every_size_and_setting_equals_the_naive_version) {
  static const struct {
    int width, height, disparities, window;
  } cases[] = {{1, 1, 64, 9},    {2, 3, 4, 3},     {1, 40, 16, 5},   {40, 1, 7, 9},
               {33, 17, 33, 11}, {131, 67, 20, 9}, {150, 9, 128, 7}, {161, 6, 129, 3},
               {290, 5, 256, 9}, {70, 35, 24, 63}, {66, 4, 256, 63}, {100, 19, 90, 21}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    for (int method = 0; method < method_count(); method++) {
      LatchStereoSettings settings = settings_for(methods[method], cases[i].disparities);
      settings.window_size = cases[i].window;
      settings.uniqueness = check_random_between(0, 25);
      settings.prefilter = i % 2;
      settings.texture_threshold = i % 3 ? check_random_between(1, 300) / 4.0 : 0;
      settings.left_right_check = i % 4 != 3;
      settings.subpixel = i % 5 != 4;
      /* The filters are mild, so that they leave the other stages' work to be seen. */
      settings.min_confidence = i % 3 == 1 ? check_random_between(1, 60) / 100.0 : 0;
      settings.speckle_size = i % 4 == 1 ? check_random_between(1, 30) : 0;
      check_against_naive(settings,
                          slab_scene(cases[i].width, cases[i].height, cases[i].disparities));
    }
  }
}

/* Unrelated views give regions of every size and shape, which wind through many tiles. */
TEST(the_filters_equal_the_naive_version) {
  static const int sizes[] = {1, 40, 200, 1500};
  for (int i = 0; i < COUNT_OF(sizes) * 2; i++) {
    LatchStereoSettings settings = settings_for(methods[i % method_count()], 8);
    settings.window_size = 5;
    settings.uniqueness = 0;
    settings.min_confidence = i % 3 * 0.1;
    settings.speckle_size = sizes[i / 2];
    settings.speckle_range = i / 2 % 3;
    check_against_naive(settings,
                        noise_pair(check_random_between(125, 140), check_random_between(66, 99)));
  }
  check_against_naive(settings_for(methods[method_count() - 1], 24), slab_scene(131, 67, 24));
}

/* A view's negative differs from it in nearly every bit of the census. */
TEST(the_highest_costs_do_not_overflow) {
  Pair pair = noise_pair(80, 66);
  for (int i = 0; i < pair.width * pair.height; i++)
    pair.right[i] = ~pair.left[i];
  for (int method = 0; method < method_count(); method++) {
    LatchStereoSettings settings = settings_for(methods[method], 9);
    settings.window_size = LATCH_MAX_STEREO_WINDOW;
    settings.uniqueness = settings.speckle_size = 0;
    settings.min_confidence = 0;
    check_against_naive(settings, pair);
  }
}

TEST(the_longest_sides_work) {
  LatchStereoSettings settings = settings_for(LATCH_STEREO_BLOCK, 5);
  settings.texture_threshold = 200;
  settings.min_confidence = 0.01;
  settings.speckle_size = 2;
  check_against_naive(settings, noise_pair(3, LATCH_MAX_IMAGE_SIDE));
  check_against_naive(settings, noise_pair(LATCH_MAX_IMAGE_SIDE, 1));
  settings.method = LATCH_STEREO_SGM;
  if (has_semi_global())
    check_against_naive(settings, noise_pair(LATCH_MAX_IMAGE_SIDE, 1));
}

static void check_against_cpu(LatchStereoSettings settings, Pair pair) {
  uint16_t *expected = match_on(reference_begin(), &settings, pair);
  reference_end();
  CHECK_BYTES(match_on(test_stream(), &settings, pair), expected,
              sizeof *expected * pair.width * pair.height);
}

TEST(a_tall_frame_equals_the_cpu_result) {
  Pair pair = slab_scene(300, 203, 48);
  LatchStereoSettings settings = settings_for(LATCH_STEREO_BLOCK, 48);
  settings.texture_threshold = 20;
  check_against_cpu(settings, pair);
}

/* Wide and deep enough that a GPU's shared memory decides how many bands the frame is cut into. */
TEST(a_frame_that_fills_the_gpu_equals_the_cpu_result) {
  int width = 64 * least(latch_device_info(test_device())->multiprocessors, 256);
  Pair pair = shifted_dots(width, 37, 41);
  LatchStereoSettings settings = settings_for(LATCH_STEREO_BLOCK, 128);
  settings.window_size = 5;
  check_against_cpu(settings, pair);
}

TEST(the_bands_of_the_oldest_hardware_equal_the_cpu_result) {
  run_on_oldest_hardware(a_frame_that_fills_the_gpu_equals_the_cpu_result);
}

/* Counts from the first column whose window both views show, which is inside the search range. */
static double share_near(const uint16_t *map, Pair pair, int sixteenths, int tolerance) {
  int first = sixteenths / LATCH_DISPARITY_SCALE + 7, near = 0;
  for (int i = 0; i < pair.width * pair.height; i++)
    near += i % pair.width >= first && abs(map[i] - sixteenths) <= tolerance;
  return (double)near / ((pair.width - first) * pair.height);
}

TEST(shifted_dots_give_their_shift_in_sixteenths) {
  static const int halves[] = {2, 34, 35};
  for (int i = 0; i < COUNT_OF(halves) * method_count(); i++) {
    LatchStereoSettings settings = settings_for(methods[i / COUNT_OF(halves)], 32);
    int shift = halves[i % COUNT_OF(halves)], sixteenths = shift * LATCH_DISPARITY_SCALE / 2;
    bool is_block = settings.method == LATCH_STEREO_BLOCK;
    Pair pair = is_block ? shifted_dots(641, 481, shift) : shifted_dots(161, 31, shift);
    uint16_t *map = match_on(test_stream(), &settings, pair);
    int tolerance = shift % 2 ? LATCH_DISPARITY_SCALE / 2 - 1 : 1; /* whole pixels fail a half */
    double share = share_near(map, pair, sixteenths, tolerance);
    CHECK_THAT(share > 0.98, "method %d found %d sixteenths in only %.3f of the pixels",
               settings.method, sixteenths, share);
  }
}

TEST(a_flat_pair_is_unknown_everywhere) {
  Pair pair = noise_pair(97, 21);
  memset(pair.left, 90, (size_t)pair.width * pair.height);
  memset(pair.right, 95, (size_t)pair.width * pair.height);
  for (int method = 0; method < method_count(); method++) {
    LatchStereoSettings settings = settings_for(methods[method], 40);
    settings.uniqueness = 0;
    uint16_t *map = match_on(test_stream(), &settings, pair);
    for (int i = 0; i < pair.width * pair.height; i++)
      CHECK_EQUAL(map[i], LATCH_DISPARITY_UNKNOWN);
  }
}

TEST(the_texture_threshold_forgets_only_faint_surfaces) {
  Pair pair = shifted_dots(96, 40, 10);
  int half = pair.width * pair.height / 2, faint = 8 * pair.width + 50, strong = faint + half;
  for (int i = 0; i < half; i++) {
    pair.left[i] /= 64;
    pair.right[i] /= 64;
  }
  LatchStereoSettings settings = settings_for(LATCH_STEREO_BLOCK, 16);
  CHECK_EQUAL(match_on(test_stream(), &settings, pair)[faint], 5 * LATCH_DISPARITY_SCALE);
  settings.texture_threshold = 12;
  uint16_t *map = match_on(test_stream(), &settings, pair);
  CHECK_EQUAL(map[faint], LATCH_DISPARITY_UNKNOWN);
  CHECK_EQUAL(map[strong], 5 * LATCH_DISPARITY_SCALE);
}

/* The share of the pixels in these rows that have a disparity. */
static double share_known(const uint16_t *map, Pair pair, int top, int bottom) {
  int known = 0;
  for (int i = top * pair.width; i < bottom * pair.width; i++)
    known += map[i] != LATCH_DISPARITY_UNKNOWN;
  return (double)known / ((bottom - top) * pair.width);
}

/* The top half must be unknown, though unfiltered it is not, and the bottom half must stay. */
static void check_top_is_forgotten(Pair pair) {
  if (!has_semi_global())
    check_skip("the device has no semi-global matching");
  LatchStereoSettings settings = settings_for(LATCH_STEREO_SGM, 16);
  int half = pair.height / 2, margin = 6;
  uint16_t *map = match_on(test_stream(), &settings, pair);
  double guessed = share_known(map, pair, 0, half - margin);
  CHECK_THAT(guessed < 0.05, "%.3f of the top has a disparity", guessed);
  CHECK(share_known(map, pair, half + margin, pair.height) > 0.9);
  settings.min_confidence = settings.speckle_size = 0;
  CHECK(share_known(match_on(test_stream(), &settings, pair), pair, 0, half - margin) > 0.5);
}

TEST(a_clear_sky_is_unknown_with_or_without_noise) {
  for (int noise = 0; noise <= 4; noise += 4) {
    Pair pair = shifted_dots(160, 64, 10);
    for (int i = 0; i < pair.width * pair.height / 2; i++) {
      pair.left[i] = 200 + check_random_between(-noise, noise);
      pair.right[i] = 200 + check_random_between(-noise, noise);
    }
    check_top_is_forgotten(pair);
  }
}

TEST(what_is_too_near_for_the_search_is_unknown) {
  Pair pair = shifted_dots(160, 64, 10), near = shifted_dots(160, 32, 50);
  memcpy(pair.left, near.left, (size_t)near.width * near.height);
  memcpy(pair.right, near.right, (size_t)near.width * near.height);
  check_top_is_forgotten(pair);
}

static LatchMatrix *new_matrix(int width, int height, LatchDepth depth) {
  LatchShape shape = {width, height, depth, 1};
  return awkward_matrix(test_stream(), shape, check_allocate(shape_bytes(shape)));
}

TEST(a_blocking_call_with_the_defaults_allocates_only_once) {
  LatchMatrix *view = new_matrix(50, 10, LATCH_U8), *map = new_matrix(50, 10, LATCH_U16);
  CHECK_OK(latch_stereo_match(NULL, NULL, view, view, map));
  uint64_t allocations = test_device_usage().allocations;
  for (int i = 0; i < 3; i++)
    CHECK_OK(latch_stereo_match(NULL, NULL, view, view, map));
  CHECK_EQUAL(test_device_usage().allocations, allocations);
  CHECK_EQUAL(((uint16_t *)matrix_pixels(map))[499], LATCH_DISPARITY_UNKNOWN);
  latch_matrix_unref(view);
  latch_matrix_unref(map);
}

#define CHECK_REFUSED(field, value, words)                                   \
  do {                                                                       \
    LatchStereoSettings settings = LATCH_STEREO_SETTINGS_INIT;               \
    settings.field = (value);                                                \
    CHECK_FAILS(latch_stereo_check(&settings), LATCH_ERROR_ARGUMENT, words); \
  } while (0)

TEST(impossible_settings_are_named) {
  CHECK_REFUSED(window_size, 8, "window size of 8");
  CHECK_REFUSED(window_size, 1, "window size of 1");
  CHECK_REFUSED(window_size, 65, "window size of 65");
  CHECK_REFUSED(disparities, 0, "0 disparities");
  CHECK_REFUSED(disparities, 257, "257 disparities");
  CHECK_REFUSED(uniqueness, 101, "uniqueness of 101");
  CHECK_REFUSED(texture_threshold, -1, "threshold of -1");
  CHECK_REFUSED(texture_threshold, NAN, "threshold of nan");
  CHECK_REFUSED(min_confidence, 1.5, "confidence of 1.5");
  CHECK_REFUSED(min_confidence, NAN, "confidence of nan");
  CHECK_REFUSED(speckle_size, -1, "speckle size of -1");
  CHECK_REFUSED(speckle_range, 257, "speckle range of 257");
  CHECK_REFUSED(method, 7, "7 is not a stereo method");
}

TEST(unsuitable_matrices_are_named) {
  LatchStream *stream = test_stream();
  LatchMatrix *view = new_matrix(20, 10, LATCH_U8), *other = new_matrix(20, 11, LATCH_U8);
  LatchMatrix *map = new_matrix(20, 10, LATCH_U16), *inside;
  CHECK_OK(latch_matrix_reinterpret(map, 0, grey_shape(20, 10), latch_matrix_pitch(map), &inside));
  CHECK_FAILS(latch_stereo_match(stream, NULL, view, other, map), LATCH_ERROR_ARGUMENT,
              "the left view is 20x10 but the right view is 20x11");
  CHECK_FAILS(latch_stereo_match(stream, NULL, view, view, view), LATCH_ERROR_ARGUMENT, "16-bit");
  CHECK_FAILS(latch_stereo_match(NULL, NULL, NULL, view, map), LATCH_ERROR_ARGUMENT, "left view");
  CHECK_FAILS(latch_stereo_match(stream, NULL, view, inside, map), LATCH_ERROR_ARGUMENT,
              "overlaps the right view");
  latch_matrix_unref(inside);
  latch_matrix_unref(view);
  latch_matrix_unref(other);
  latch_matrix_unref(map);
}

TEST(matching_can_be_timed_and_the_cpu_is_never_preferred_to_itself) {
  double seconds = -1;
  CHECK_OK(latch_stereo_measure(test_device(), NULL, 64, 16, &seconds));
  CHECK(seconds > 0 && isfinite(seconds));
  bool prefers_gpu = true;
  CHECK_OK(latch_stereo_prefers_gpu(test_device(), NULL, 64, 16, &prefers_gpu));
  CHECK_OK(latch_stereo_prefers_gpu(latch_stream_device(cpu_stream()), NULL, 64, 16, &prefers_gpu));
  CHECK(!prefers_gpu);
  CHECK_FAILS(latch_stereo_prefers_gpu(test_device(), NULL, 20000, 16, &prefers_gpu),
              LATCH_ERROR_LIMIT, "20000x16");
}
