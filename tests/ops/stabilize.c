/* The stabiliser on the tested device: the CPU's pictures, its memory, and what it refuses. */
#include "images.h"

#include <latch/stabilize.h>

#include <math.h>
#include <stdlib.h>

enum {
  WIDTH = 97,
  HEIGHT = 71,
  BLOCK = 6,
  FRAMES = 7,
};

/* A scene of random blocks, shifted by a few pixels that depend on the frame. */
static HostImage shaken(LatchFormat format, int frame) {
  HostImage image = host_image_noise(format, WIDTH, HEIGHT);
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++) {
      uint32_t cell = (x + frame * 5 % 3) / BLOCK * 7919U + (y + frame % 2) / BLOCK * 104729U;
      int value = (int)(cell * cell * 2654435761U >> 24) << (format_bits(format) - 8);
      for (int component = 0; component < (format_is_rgb(format) ? 3 : 1); component++)
        host_image_set(&image, component, x, y, value);
    }
  return image;
}

static LatchStabilizer *stabilizer_new(int look_ahead, LatchStabilizeMode mode) {
  LatchStabilizerSettings settings = LATCH_STABILIZER_SETTINGS_INIT;
  settings.look_ahead = look_ahead;
  settings.mode = mode;
  LatchStabilizer *stabilizer = NULL;
  CHECK_OK(latch_stabilizer_new(&settings, &stabilizer));
  return stabilizer;
}

static void push(LatchStream *stream, LatchStabilizer *stabilizer, const HostImage *frame) {
  LatchImage image = image_upload(stream, frame, false);
  CHECK_OK(latch_stabilizer_push(stream, stabilizer, &image));
  latch_image_release(&image);
}

static HostImage pull(LatchStream *stream, LatchStabilizer *stabilizer, const HostImage *like) {
  LatchImage target = image_upload(stream, like, true);
  CHECK_OK(latch_stabilizer_pull(stream, stabilizer, &target, NULL, NULL));
  return image_download(&target);
}

static void steady(LatchStream *stream, int look_ahead, LatchStabilizeMode mode,
                   const HostImage *frames, HostImage *outputs) {
  LatchStabilizer *stabilizer = stabilizer_new(look_ahead, mode);
  for (int i = 0; i < FRAMES + look_ahead; i++) {
    if (i < FRAMES)
      push(stream, stabilizer, &frames[i]);
    if (i >= look_ahead)
      outputs[i - look_ahead] = pull(stream, stabilizer, frames);
  }
  latch_stabilizer_free(stabilizer);
}

static long luma_difference(const HostImage *a, const HostImage *b) {
  long sum = 0;
  for (int i = 0; i < WIDTH * HEIGHT; i++)
    sum += labs((long)host_image_sample(a, 0, i % WIDTH, i / WIDTH) -
                host_image_sample(b, 0, i % WIDTH, i / WIDTH));
  return sum;
}

TEST(every_device_gives_the_same_steady_pictures) {
  static const struct {
    LatchFormat format;
    int look_ahead;
    LatchStabilizeMode mode;
  } cases[] = {
      {LATCH_FORMAT_NV12, 0, LATCH_STABILIZE_FOLLOW},
      {LATCH_FORMAT_P010_10LE, 4, LATCH_STABILIZE_FOLLOW},
      {LATCH_FORMAT_BGRA, 0, LATCH_STABILIZE_TRIPOD},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    HostImage frames[FRAMES], expected[FRAMES], actual[FRAMES];
    for (int frame = 0; frame < FRAMES; frame++)
      frames[frame] = shaken(cases[i].format, frame);
    steady(reference_begin(), cases[i].look_ahead, cases[i].mode, frames, expected);
    reference_end();
    steady(test_stream(), cases[i].look_ahead, cases[i].mode, frames, actual);
    for (int frame = 0; frame < FRAMES; frame++)
      check_images_equal(&actual[frame], &expected[frame]);
    CHECK(2 * luma_difference(&actual[1], &actual[2]) < luma_difference(&frames[1], &frames[2]));
  }
}

/* The last frame comes with an empty list of tracks, and the first is pulled at once. */
static void steady_unevenly(int look_ahead, int backlog, const HostImage *frames,
                            HostImage *outputs) {
  LatchStabilizerSettings settings = LATCH_STABILIZER_SETTINGS_INIT;
  settings.look_ahead = look_ahead;
  settings.backlog = backlog;
  LatchStabilizer *stabilizer = NULL;
  CHECK_OK(latch_stabilizer_new(&settings, &stabilizer));
  for (int i = 0; i < FRAMES; i++) {
    LatchImage image = image_upload(test_stream(), &frames[i], false);
    CHECK_OK(i < FRAMES - 1
                 ? latch_stabilizer_push(test_stream(), stabilizer, &image)
                 : latch_stabilizer_push_tracked(test_stream(), stabilizer, &image, NULL, NULL, 0));
    latch_image_release(&image);
    CHECK_EQUAL(latch_stabilizer_ready(stabilizer),
                latch_stabilizer_held(stabilizer) > look_ahead + backlog);
    if (i == 0 || latch_stabilizer_ready(stabilizer))
      *outputs++ = pull(test_stream(), stabilizer, frames);
  }
  while (latch_stabilizer_held(stabilizer) > 0)
    *outputs++ = pull(test_stream(), stabilizer, frames);
  latch_stabilizer_free(stabilizer);
}

TEST(a_backlog_changes_no_picture) {
  static const struct {
    int look_ahead, backlog;
  } cases[] = {{0, 1}, {1, 3}, {2, LATCH_MAX_BACKLOG}};
  HostImage frames[FRAMES], expected[FRAMES], actual[FRAMES];
  for (int frame = 0; frame < FRAMES; frame++)
    frames[frame] = frame == 3 ? host_image_noise(LATCH_FORMAT_GRAY8, WIDTH, HEIGHT)
                               : shaken(LATCH_FORMAT_GRAY8, frame);
  for (int i = 0; i < COUNT_OF(cases); i++) {
    steady_unevenly(cases[i].look_ahead, 0, frames, expected);
    steady_unevenly(cases[i].look_ahead, cases[i].backlog, frames, actual);
    for (int frame = 0; frame < FRAMES; frame++)
      check_images_equal(&actual[frame], &expected[frame]);
  }
}

/* As when blur ends every track. Frame 3 is shifted from frame 2 by a pixel each way. */
TEST(frames_without_tracks_are_aligned_as_wholes_unless_they_differ) {
  HostImage before = shaken(LATCH_FORMAT_GRAY8, 2);
  HostImage next[] = {shaken(LATCH_FORMAT_GRAY8, 3),
                      host_image_noise(LATCH_FORMAT_GRAY8, WIDTH, HEIGHT)};
  const LatchPoint shifts[] = {{1, -1}, {0, 0}};
  for (int i = 0; i < COUNT_OF(next); i++) {
    LatchStabilizer *stabilizer = stabilizer_new(0, LATCH_STABILIZE_FOLLOW);
    LatchPoint read[2] = {{0}};
    for (int frame = 0; frame < 2; frame++) {
      LatchImage image = image_upload(test_stream(), frame ? &next[i] : &before, true);
      LatchWarp *warp = NULL;
      CHECK_OK(latch_stabilizer_push_tracked(test_stream(), stabilizer, &image, NULL, NULL, 0));
      CHECK_OK(latch_stabilizer_pull(test_stream(), stabilizer, &image, NULL, &warp));
      latch_warp_to_source(warp, &read[frame], &read[frame], 1);
      latch_warp_unref(warp);
      latch_image_release(&image);
    }
    CHECK_NEAR(read[1].x - read[0].x, shifts[i].x, 0.25);
    CHECK_NEAR(read[1].y - read[0].y, shifts[i].y, 0.25);
    latch_stabilizer_free(stabilizer);
  }
}

TEST(without_a_crop_frames_come_out_unchanged_and_in_order_at_any_size) {
  static const LatchSize sizes[] = {{1, 1}, {2, 50}, {50, 1}, {33, 21}};
  LatchStabilizerSettings settings = LATCH_STABILIZER_SETTINGS_INIT;
  settings.crop = 0;
  LatchStabilizer *stabilizer = NULL;
  CHECK_OK(latch_stabilizer_new(&settings, &stabilizer));
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    HostImage frames[2];
    for (int frame = 0; frame < 2; frame++) {
      frames[frame] = host_image_noise(LATCH_FORMAT_I420, sizes[i].width, sizes[i].height);
      push(test_stream(), stabilizer, &frames[frame]);
    }
    for (int frame = 0; frame < 2; frame++) {
      HostImage output = pull(test_stream(), stabilizer, frames);
      check_images_equal(&output, &frames[frame]);
    }
  }
  latch_stabilizer_free(stabilizer);
}

TEST(held_frames_outlast_a_change_of_device) {
  HostImage frames[] = {shaken(LATCH_FORMAT_GRAY8, 0), shaken(LATCH_FORMAT_GRAY8, 1)}, outputs[2];
  for (int moves = 0; moves < 2; moves++) {
    LatchStabilizer *stabilizer = stabilizer_new(3, LATCH_STABILIZE_FOLLOW);
    push(cpu_stream(), stabilizer, &frames[0]);
    push(cpu_stream(), stabilizer, &frames[1]);
    outputs[moves] = pull(moves ? test_stream() : cpu_stream(), stabilizer, frames);
    latch_stabilizer_free(stabilizer);
  }
  check_images_equal(&outputs[1], &outputs[0]);
}

static void check_refused(LatchStabilizerSettings settings, const char *words) {
  LatchStabilizer *stabilizer = NULL;
  CHECK_FAILS(latch_stabilizer_new(&settings, &stabilizer), LATCH_ERROR_ARGUMENT, words);
}

TEST(a_setting_out_of_range_is_named_with_its_value) {
  size_t size = sizeof(LatchStabilizerSettings);
  check_refused((LatchStabilizerSettings){size, .crop = 0.75}, "the crop is 0.75");
  check_refused((LatchStabilizerSettings){size, .crop = -0.1}, "the crop is -0.1");
  check_refused((LatchStabilizerSettings){size, .crop = NAN}, "the crop is nan");
  check_refused((LatchStabilizerSettings){size, .look_ahead = 301}, "is 301: give from 0 to 300");
  check_refused((LatchStabilizerSettings){size, .look_ahead = -1}, "the look-ahead is -1");
  check_refused((LatchStabilizerSettings){size, .max_distortion = 1}, "distortion is 1");
  check_refused((LatchStabilizerSettings){size, .frame_rate = -3}, "the frame rate is -3");
  check_refused((LatchStabilizerSettings){size, .pixel_aspect = INFINITY}, "aspect is inf");
  check_refused((LatchStabilizerSettings){size, .backlog = 33}, "backlog is 33: give from 0 to 32");
  check_refused((LatchStabilizerSettings){size, .backlog = -1}, "the backlog is -1");
}

TEST(a_call_out_of_turn_is_refused_and_loses_no_frame) {
  LatchStream *stream = test_stream();
  LatchStabilizer *stabilizer = stabilizer_new(1, LATCH_STABILIZE_FOLLOW);
  HostImage frame = shaken(LATCH_FORMAT_GRAY8, 0),
            small = host_image_noise(LATCH_FORMAT_GRAY8, 9, 9);
  LatchImage image = image_upload(stream, &frame, true), other = image_upload(stream, &small, true);
  CHECK_FAILS(latch_stabilizer_pull(stream, stabilizer, &image, NULL, NULL), LATCH_ERROR_ARGUMENT,
              "holds no frame");
  CHECK_OK(latch_stabilizer_push(NULL, stabilizer, &image));
  CHECK_FAILS(latch_stabilizer_push(stream, stabilizer, &other), LATCH_ERROR_ARGUMENT,
              "a 9x9 GRAY8 frame cannot follow the 97x71");
  CHECK_FAILS(latch_stabilizer_configure(stabilizer, NULL), LATCH_ERROR_ARGUMENT, "pull them");
  CHECK_OK(latch_stabilizer_push_tracked(stream, stabilizer, &image, NULL, NULL, 0));
  CHECK_FAILS(latch_stabilizer_push(stream, stabilizer, &image), LATCH_ERROR_ARGUMENT, "pull it");
  CHECK_FAILS(latch_stabilizer_pull(stream, stabilizer, &other, NULL, NULL), LATCH_ERROR_ARGUMENT,
              "the target is 9x9");
  CHECK_EQUAL(latch_stabilizer_held(stabilizer), 2);
  latch_stabilizer_reset(stabilizer);
  CHECK_EQUAL(latch_stabilizer_held(stabilizer), 0);
  CHECK_OK(latch_stabilizer_push(stream, stabilizer, &other));
  latch_stabilizer_free(stabilizer);
  latch_image_release(&image);
  latch_image_release(&other);
}
