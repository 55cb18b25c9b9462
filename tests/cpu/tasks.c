/* The tasks of the CPU's table. Their jobs are made by the operations that own them, so each trial
 * goes through the public functions. */
#include "entries.h"

#include "blobs.h"
#include "filming.h"
#include "images.h"
#include "warps.h"

#include <latch/draw.h>
#include <latch/stereo.h>

/* The first rounds are tiny. */
static int random_side(int round, int most) {
  return check_random_between(1, round < 4 ? 3 : most);
}

/* Records a view from awkward_matrix() with its padding and the rows of noise above and below. */
static void record_with_surroundings(const LatchMatrix *matrix) {
  CHECK_OK(latch_stream_finish(cpu_stream()));
  size_t pitch = latch_matrix_pitch(matrix);
  const uint8_t *first = latch_matrix_data(matrix);
  record(first - pitch, pitch * (latch_matrix_shape(matrix).height + 2));
}

static void record_and_release(LatchImage *image) {
  for (int i = 0; i < LATCH_MAX_PLANES && image->planes[i]; i++)
    record_with_surroundings(image->planes[i]);
  latch_image_release(image);
}

static void try_describing(const LatchVectors *vectors, int round) {
  int width = random_side(round, 260), height = random_side(round, 200);
  Grey grey = {input_bytes((size_t)width * height, round), width, height};
  if (round % 8 >= 4 && round % 8 < 7)
    grey = grey_blobs(width, height);
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  settings.max_keypoints = check_random_between(1, 300);
  Described described = describe_grey(cpu_stream(), &settings, grey);
  record(described.keypoints, described.count * sizeof *described.keypoints);
  record(described.descriptors, described.count * sizeof *described.descriptors);
}

TASK_TEST(detect_tile, try_describing)
TASK_TEST(rate_corners, try_describing)
TASK_TEST(describe_batch, try_describing)

static void try_tracking(const LatchVectors *vectors, int round) {
  int width = random_side(round, 160), height = random_side(round, 120);
  Film film = film_new(width, height);
  Chain chain = chain_new(cpu_stream(), check_random_between(1, 70));
  View view = {.noise = check_random_between(0, 4)};
  for (int frame = 0; frame < 3; frame++) {
    view.x += 10 * check_random_unit();
    view.turn += 4 * check_random_unit();
    if (round % 4 == 3) /* a still picture of the highest contrast */
      film.pixels = frame ? film.pixels : input_bytes((size_t)width * height, round);
    else
      film_shoot(film, view);
    Tracked tracked = chain_push(&chain, film);
    record(tracked.points, tracked.count * sizeof *tracked.points);
    record(tracked.tracks, tracked.count * sizeof *tracked.tracks);
    record(tracked.matches, tracked.match_count * sizeof *tracked.matches);
  }
  chain_free(&chain);
}

TASK_TEST(smooth_strip, try_tracking)
TASK_TEST(propose_tracks, try_tracking)
TASK_TEST(follow_tracks, try_tracking)
TASK_TEST(start_tracks, try_tracking)

static LatchImage random_image(LatchFormat format, int width, int height) {
  HostImage host = host_image_random(format, width, height);
  return image_upload(cpu_stream(), &host, false);
}

/* From every format. The gain drives many samples to the ends of their range. */
static void convert_every_format(int round, bool scales) {
  for (int format = 0; format < FORMAT_COUNT; format++) {
    int width = random_side(round, format == round ? 1100 : 70), height = random_side(round, 40);
    LatchImage source = random_image(format, width, height);
    if (scales) {
      width = random_side(round / 2 + 2, format + 1 == round ? 300 : 70);
      height = random_side(round / 2 + 2, 40);
    }
    LatchImage target = random_image(check_random() % FORMAT_COUNT, width, height);
    LatchConvertSettings settings = LATCH_CONVERT_SETTINGS_INIT;
    if (round % 2) {
      settings.gain = 3 * check_random_unit();
      settings.offset = check_random_between(-200, 200);
    }
    CHECK_OK(latch_image_convert(cpu_stream(), &source, &target, &settings));
    latch_image_release(&source);
    record_and_release(&target);
  }
}

static void try_repacking(const LatchVectors *vectors, int round) {
  convert_every_format(round, false);
}

static void try_resampling(const LatchVectors *vectors, int round) {
  convert_every_format(round, true);
}

TASK_TEST(repack_band, try_repacking)
TASK_TEST(resample_tile, try_resampling)

static void try_warping(const LatchVectors *vectors, int round) {
  for (int format = 0; format < FORMAT_COUNT; format++) {
    LatchSize from = {random_side(round, 70), random_side(round, 40)};
    LatchSize to = {random_side(round, format == round ? 600 : 70), random_side(round, 40)};
    LatchImage source = random_image(format, from.width, from.height);
    LatchImage target = random_image(format, to.width, to.height);
    target.color_matrix = source.color_matrix;
    target.range = source.range;
    LatchWarp *warp = random_warp(check_random() % WARP_KIND_COUNT, from, to);
    LatchWarpSettings settings = random_warp_settings();
    CHECK_OK(latch_image_warp(cpu_stream(), &source, &target, warp, &settings));
    latch_warp_unref(warp);
    latch_image_release(&source);
    record_and_release(&target);
  }
}

TASK_TEST(warp_tile, try_warping)

static LatchPoint point_around(int width, int height) {
  float x = (float)(check_random_unit() * (width + 40) - 20);
  return (LatchPoint){x, (float)(check_random_unit() * (height + 40) - 20)};
}

static void try_drawing(const LatchVectors *vectors, int round) {
  for (int format = 0; format < FORMAT_COUNT; format++) {
    int width = random_side(round, 90), height = random_side(round, 90);
    LatchImage image = random_image(format, width, height);
    LatchStroke strokes[6];
    for (int i = 0; i < COUNT_OF(strokes); i++) {
      strokes[i].from = point_around(width, height);
      strokes[i].to = i ? point_around(width, height) : strokes[i].from;
      strokes[i].width = (float)(12 * check_random_unit());
      check_random_fill(&strokes[i].color, sizeof strokes[i].color);
    }
    CHECK_OK(latch_draw_strokes(cpu_stream(), &image, strokes, COUNT_OF(strokes)));
    record_and_release(&image);
  }
}

TASK_TEST(draw_band, try_drawing)

/* The right view is the left one shifted, except in every third round. */
static void match_stereo(LatchStereoMethod method, int round) {
  int width = random_side(round, 280), height = random_side(round, 70);
  int shift = check_random_between(0, 20);
  LatchShape view = grey_shape(width, height), map = {width, height, LATCH_U16, 1};
  const uint8_t *pixels = input_bytes(shape_bytes(view) + shift, round);
  const uint8_t *others = round % 3 ? pixels + shift : check_noise(shape_bytes(view));

  LatchStereoSettings settings = LATCH_STEREO_SETTINGS_INIT;
  settings.method = method;
  settings.disparities =
      round % 6 ? check_random_between(LATCH_MIN_DISPARITIES, 130) : LATCH_MAX_DISPARITIES;
  settings.window_size = round % 7 ? 2 * check_random_between(1, 8) + 1 : LATCH_MAX_STEREO_WINDOW;
  settings.uniqueness = check_random_between(0, 25);
  settings.texture_threshold = round % 5 ? check_random_between(1, 250) : 0;
  settings.prefilter = round % 2;
  settings.min_confidence = settings.speckle_size = 0; /* they would hide the matcher's guesses */
  settings.left_right_check = check_random() % 2;

  LatchMatrix *left = awkward_matrix(cpu_stream(), view, pixels);
  LatchMatrix *right = awkward_matrix(cpu_stream(), view, others);
  LatchMatrix *disparity = awkward_matrix(cpu_stream(), map, NULL);
  CHECK_OK(latch_stereo_match(cpu_stream(), &settings, left, right, disparity));
  record_with_surroundings(disparity);
  latch_matrix_unref(left);
  latch_matrix_unref(right);
  latch_matrix_unref(disparity);
}

static void try_block_matching(const LatchVectors *vectors, int round) {
  match_stereo(LATCH_STEREO_BLOCK, round);
}

static void try_semi_global_matching(const LatchVectors *vectors, int round) {
  match_stereo(LATCH_STEREO_SGM, round);
}

TASK_TEST(prefilter_tile, try_block_matching)
TASK_TEST(census_tile, try_block_matching)
TASK_TEST(texture_tile, try_block_matching)
TASK_TEST(match_blocks, try_block_matching)
TASK_TEST(aggregate_row, try_semi_global_matching)
TASK_TEST(aggregate_columns, try_semi_global_matching)
