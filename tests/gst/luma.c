/* Video whose luma needs more than reading: 16-bit samples that use few bits, and fields. */
#include "pipelines.h"

#define TRACK "max-keypoints=60 levels=2 ! cudamatch ! %s latchtrack ! fakesink"

enum {
  WIDTH = 160,
  HEIGHT = 120,
  STEP = 2,
};

/* As scene_source(), with each pixel stored as `base + gain * pixel` and noise under the gain. */
static const char *deep_source(const char *scenes, const char *format, int base, int gain) {
  g_autoptr(GArray) video = g_array_new(FALSE, FALSE, sizeof(guint16));
  for (int i = 0; scenes[i]; i++) {
    const guint8 *pixels = scene_pixels(scenes[i] - '0', i * STEP, 0, WIDTH, HEIGHT);
    for (int k = 0; k < WIDTH * HEIGHT; k++) {
      guint16 sample =
          base + gain * pixels[k] + (int)(check_random() % ABS(gain)) * gain / ABS(gain);
      sample = g_str_has_suffix(format, "be") ? GUINT16_TO_BE(sample) : GUINT16_TO_LE(sample);
      g_array_append_val(video, sample);
    }
  }
  return text("filesrc location=%s ! rawvideoparse format=%s width=%d height=%d",
              check_temporary_file(video->data, video->len * sizeof(guint16)), format, WIDTH,
              HEIGHT);
}

TEST(levels_give_the_results_of_8_bit_video) {
  static const struct {
    const char *format;
    int black, gain;
    const char *between; /* what stands before latchtrack */
  } sensors[] = {
      {"gray16-le", 0, 256, ""},   {"gray16-le", 0, 4, ""},
      {"gray16-be", 0, 16, ""},    {"gray16-le", 7700, 2, "latchupload !"},
      {"gray16-le", 9000, -3, ""},
  };
  g_autoptr(Run) expected =
      play("%s ! latchdescribe " TRACK, scene_source("111", STEP, WIDTH, HEIGHT), "");
  CHECK(match_count(run_arrival(expected, NULL, 2)->results) > 10);
  for (int i = 0; i < COUNT_OF(sensors); i++) {
    int black = sensors[i].black, gain = sensors[i].gain;
    g_autoptr(Run) run = play("%s ! latchdescribe black-level=%d white-level=%d " TRACK,
                              deep_source("111", sensors[i].format, black, gain), black,
                              black + 256 * gain - gain / ABS(gain), sensors[i].between);
    CHECK_EQUAL(run->warnings->len, 0);
    for (int frame = 0; frame < 3; frame++)
      CHECK_THAT(same_results(run_arrival(run, NULL, frame)->results,
                              run_arrival(expected, NULL, frame)->results),
                 "sensor %d differs in frame %d", i, frame);
  }
}

TEST(few_bits_get_one_warning_that_counts_them) {
  static const struct {
    const char *scenes, *format;
    int base, gain;
    const char *words;
  } sensors[] = {
      {"111", "gray16-le", 0, 4, "only 10 of its 16 bits"},
      {"1", "gray16-be", 0, 16, "only 12 of its 16 bits"},
      {"00011", "gray16-le", 7700, 2, "only 9 of its 16 bits"},
  };
  for (int i = 0; i < COUNT_OF(sensors); i++) {
    g_autoptr(Run) run =
        play("%s ! latchdescribe " TRACK,
             deep_source(sensors[i].scenes, sensors[i].format, sensors[i].base, sensors[i].gain),
             "latchupload !");
    CHECK_ONE_WARNING(run, sensors[i].words);

    const char *advice = strstr(run->warnings->pdata[0], "black-level=");
    g_autoptr(Run) cured =
        play("%s ! latchdescribe %s " TRACK,
             deep_source("1", sensors[i].format, sensors[i].base, sensors[i].gain), advice, "");
    CHECK(cured->warnings->len == 0 && keypoint_count(run_arrival(cured, NULL, 0)->results) > 20);
  }
}

TEST(stereo_takes_levels_too) {
  const char *stereo = "latchstereo side-by-side=true disparities=8";
  const char *deep = deep_source("1", "gray16-le", 0, 4);
  g_autoptr(Run) plain = play("%s ! %s ! fakesink", deep, stereo);
  CHECK_ONE_WARNING(plain, "latchstereo looks at the top 8");
  g_autoptr(Run) cured = play("%s ! %s white-level=1023 ! fakesink", deep, stereo);
  g_autoptr(Run) expected = play("%s ! %s ! fakesink", scene_source("1", 0, WIDTH, HEIGHT), stereo);
  CHECK(g_bytes_equal(run_arrival(cured, NULL, 0)->bytes, run_arrival(expected, NULL, 0)->bytes));
  CHECK(!g_bytes_equal(run_arrival(plain, NULL, 0)->bytes, run_arrival(expected, NULL, 0)->bytes));
}

TEST(interlaced_video_gets_one_warning) {
  g_autoptr(Run) run = play("%s interlaced=true ! latchdescribe " TRACK,
                            scene_source("111", STEP, WIDTH, HEIGHT), "latchupload !");
  CHECK_ONE_WARNING(run, "put deinterlace before latchdescribe");
}

TEST(interlaced_video_gets_its_warning_again_after_a_restart) {
  const char *elements[] = {"latchdescribe levels=1", "latchstabilize",
                            "latchwarp homography=1,0,1,0,1,0,0,0,1"};
  for (int i = 0; i < COUNT_OF(elements); i++) {
    g_autoptr(Run) run = run_new(text("videotestsrc num-buffers=2 ! %s,interlace-mode=interleaved "
                                      "! %s ! fakesink",
                                      grey_caps(WIDTH, HEIGHT), elements[i]));
    for (int start = 0; start < 2; start++) {
      run_start(run);
      run_finish(run);
      CHECK_ONE_WARNING(run, "put deinterlace before latch");
      run_stop(run);
    }
  }
}

/* Decoders call a stream mixed even if all its frames are progressive. */
TEST(mixed_video_is_warned_of_at_its_first_interlaced_frame) {
  for (int interlaced = 0; interlaced <= 1; interlaced++) {
    g_autoptr(Run) run = run_new(
        text("appsrc name=source caps=%s,interlace-mode=mixed ! latchdescribe levels=1 ! fakesink",
             grey_caps(WIDTH, HEIGHT)));
    run_start(run);
    for (int i = 0; i < 3; i++) {
      GstBuffer *frame = scene_frame(1, i, 0, WIDTH, HEIGHT);
      if (interlaced && i > 0)
        GST_BUFFER_FLAG_SET(frame, GST_VIDEO_BUFFER_FLAG_INTERLACED);
      run_push(run, "source", frame);
    }
    run_push_end(run, "source");
    run_finish(run);
    CHECK_EQUAL(run_count(run, NULL), 3);
    CHECK_EQUAL(run->warnings->len, interlaced);
  }
}
