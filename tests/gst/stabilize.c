/* latchstabilize, and through it the base of the elements that hold frames. */
#include "holdings.h"

#include <math.h>

#define TRACK "latchdescribe max-keypoints=60 levels=1 ! cudamatch ! latchtrack"

enum {
  WIDTH = 96,
  HEIGHT = 80,
  DELAY = 3,
  USUAL_DELAY = 30,
  BACKLOG = 10,
};

static const GstClockTime FRAME_TIME = GST_SECOND / 30;

static GstHarness *stabilizer(int look_ahead) {
  return harness_new(text("latchstabilize look-ahead=%d", look_ahead), grey_caps(WIDTH, HEIGHT));
}

static GstBuffer *frame_at(int index) {
  GstBuffer *frame = scene_frame(1, index % 2 * 2, index % 3, WIDTH, HEIGHT);
  GST_BUFFER_PTS(frame) = index * FRAME_TIME;
  GST_BUFFER_DURATION(frame) = FRAME_TIME;
  return frame;
}

static void push_frames(GstHarness *harness, int first, int count) {
  for (int i = first; i < first + count; i++)
    CHECK_EQUAL(gst_harness_push(harness, frame_at(i)), GST_FLOW_OK);
}

static void check_frames(GstHarness *harness, int first, int count) {
  CHECK_EQUAL(gst_harness_buffers_in_queue(harness), count);
  for (int i = first; i < first + count; i++) {
    g_autoptr(GstBuffer) frame = gst_harness_pull(harness);
    CHECK_EQUAL(GST_BUFFER_PTS(frame), i * FRAME_TIME);
    CHECK_EQUAL(GST_BUFFER_DURATION(frame), FRAME_TIME);
  }
}

TEST(the_delay_is_the_look_ahead_and_is_reported_as_latency) {
  for (int delay = 0; delay <= DELAY; delay += DELAY) {
    g_autoptr(GstHarness) harness = stabilizer(delay);
    push_frames(harness, 0, delay + 1);
    check_frames(harness, 0, 1);
    CHECK_NEAR(gst_harness_query_latency(harness), delay * FRAME_TIME, DELAY);
  }
}

TEST(by_default_only_a_source_that_is_not_live_is_delayed) {
  for (int is_live = 0; is_live < 2; is_live++) {
    g_autoptr(GstHarness) harness = stabilizer(-1);
    gst_harness_set_live(harness, is_live);
    push_frames(harness, 0, 1);
    check_frames(harness, 0, is_live);
    push_frames(harness, 1, is_live ? 0 : USUAL_DELAY + BACKLOG - 1);
    check_frames(harness, 0, 0);
    push_frames(harness, USUAL_DELAY + BACKLOG, !is_live);
    check_frames(harness, 0, !is_live);
  }
}

TEST(held_frames_come_out_before_whatever_ends_their_run) {
  g_autoptr(GstHarness) harness = stabilizer(DELAY);
  g_autoptr(GstCaps) larger = gst_caps_from_string(grey_caps(2 * WIDTH, HEIGHT));
  g_autoptr(GstCaps) usual = gst_caps_from_string(grey_caps(WIDTH, HEIGHT));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  GstEvent *events[] = {gst_event_new_gap(0, 1), gst_event_new_segment(&segment),
                        gst_event_new_segment_done(GST_FORMAT_TIME, 0), gst_event_new_caps(larger),
                        gst_event_new_eos()};
  for (int i = 0; i < COUNT_OF(events); i++) {
    CHECK(gst_harness_push_event(harness, gst_event_new_caps(usual)));
    push_frames(harness, 2 * i, 2);
    CHECK(gst_harness_push_event(harness, gst_event_new_caps(usual)));
    check_frames(harness, 0, 0);
    CHECK(gst_harness_push_event(harness, events[i]));
    check_frames(harness, 2 * i, 2);
  }
}

static void check_same_picture(GstHarness *a, GstHarness *b) {
  g_autoptr(GstBuffer) first = gst_harness_pull(a), second = gst_harness_pull(b);
  guint8 pixels[WIDTH * HEIGHT];
  CHECK_EQUAL(gst_buffer_extract(first, 0, pixels, sizeof pixels), sizeof pixels);
  CHECK_EQUAL(gst_buffer_memcmp(second, 0, pixels, sizeof pixels), 0);
  CHECK_EQUAL(GST_BUFFER_PTS(first), GST_BUFFER_PTS(second));
}

TEST(after_a_seek_the_pictures_are_those_of_a_fresh_start) {
  g_autoptr(GstHarness) sought = stabilizer(DELAY), fresh = stabilizer(DELAY);
  push_frames(sought, 0, 2);
  harness_flush(sought);
  push_frames(sought, 11, DELAY + 1);
  push_frames(fresh, 11, DELAY + 1);
  CHECK_EQUAL(gst_harness_buffers_received(sought), 1);
  check_same_picture(sought, fresh);
}

/* Only the one that is not live has a backlog. The flush finds that full. */
TEST(a_live_source_has_no_backlog_and_the_same_pictures) {
  enum {
    FRAMES = USUAL_DELAY + BACKLOG + 3
  };
  g_autoptr(GstHarness) live = stabilizer(USUAL_DELAY), file = stabilizer(USUAL_DELAY);
  gst_harness_set_live(file, FALSE);
  push_frames(file, 0, BACKLOG);
  harness_flush(file);
  GstHarness *both[] = {live, file};
  for (int i = 0; i < COUNT_OF(both); i++) {
    g_autoptr(GstElement) element = gst_harness_find_element(both[i], "latchstabilize");
    push_frames(both[i], 0, USUAL_DELAY + 2);
    g_object_set(element, "crop", 0.2, NULL);
    push_frames(both[i], USUAL_DELAY + 2, FRAMES - USUAL_DELAY - 2);
    CHECK_EQUAL(gst_harness_buffers_received(both[i]), FRAMES - USUAL_DELAY - i * BACKLOG);
    CHECK(gst_harness_push_event(both[i], gst_event_new_eos()));
  }
  for (int i = 0; i < FRAMES; i++)
    check_same_picture(live, file);
}

static int pull_custom_events(GstHarness *harness) {
  int count = 0;
  for (GstEvent *event; (event = gst_harness_try_pull_event(harness)); gst_event_unref(event))
    count += GST_EVENT_TYPE(event) == GST_EVENT_CUSTOM_DOWNSTREAM;
  return count;
}

TEST(flags_metas_and_events_stay_with_their_frames) {
  g_autoptr(GstHarness) harness = stabilizer(1);
  g_autoptr(GstCaps) clock = gst_caps_new_empty_simple("timestamp/x-test");
  push_frames(harness, 0, 1);
  gst_harness_push_event(harness, gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM,
                                                       gst_structure_new_empty("between")));
  CHECK_EQUAL(pull_custom_events(harness), 0);
  GstBuffer *marked = frame_at(1);
  GST_BUFFER_FLAG_SET(marked, GST_BUFFER_FLAG_DISCONT);
  gst_buffer_add_reference_timestamp_meta(marked, clock, 42, 0);
  gst_buffer_add_video_region_of_interest_meta(marked, "face", 30, 20, 36, 36);
  CHECK_EQUAL(gst_harness_push(harness, marked), GST_FLOW_OK);
  CHECK_EQUAL(pull_custom_events(harness), 1);
  push_frames(harness, 2, 1);
  g_autoptr(GstBuffer) first = gst_harness_pull(harness), second = gst_harness_pull(harness);
  CHECK(!GST_BUFFER_IS_DISCONT(first) && !gst_buffer_get_reference_timestamp_meta(first, clock));
  CHECK(GST_BUFFER_IS_DISCONT(second));
  CHECK_EQUAL(gst_buffer_get_reference_timestamp_meta(second, clock)->timestamp, 42);
  const GstVideoRegionOfInterestMeta *face = gst_buffer_get_video_region_of_interest_meta(second);
  CHECK(face);
  CHECK_NEAR(face->w, 36 / 0.9, 2);
}

TEST(no_buffer_of_a_small_pool_is_kept) {
  g_autoptr(GstHarness) harness = stabilizer(DELAY);
  g_autoptr(GstBufferPool) pool = gst_buffer_pool_new();
  GstStructure *config = gst_buffer_pool_get_config(pool);
  gst_buffer_pool_config_set_params(config, NULL, WIDTH * HEIGHT, 1, 1);
  CHECK(gst_buffer_pool_set_config(pool, config) && gst_buffer_pool_set_active(pool, TRUE));
  for (int i = 0; i <= DELAY; i++) {
    GstBufferPoolAcquireParams at_once = {.flags = GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT};
    GstBuffer *frame = NULL;
    CHECK_EQUAL(gst_buffer_pool_acquire_buffer(pool, &frame, &at_once), GST_FLOW_OK);
    gst_buffer_fill(frame, 0, scene_pixels(1, i, 0, WIDTH, HEIGHT), (gsize)WIDTH * HEIGHT);
    GstBuffer *copy = gst_buffer_copy(frame);
    gst_buffer_add_parent_buffer_meta(copy, frame);
    gst_buffer_unref(frame);
    CHECK_EQUAL(gst_harness_push(harness, copy), GST_FLOW_OK);
  }
  CHECK_EQUAL(gst_harness_buffers_received(harness), 1);
  gst_buffer_pool_set_active(pool, FALSE);
}

/* The mean distance that the tracked points of a frame have moved. */
static double travel_of(GstLatchResults *results) {
  guint count = 0, points = 0;
  const LatchMatch *matches = gst_latch_results_get_matches(results, &count);
  const LatchKeypoint *here = gst_latch_results_get_keypoints(results, &points);
  const LatchKeypoint *there =
      gst_latch_results_get_keypoints(gst_latch_results_get_other(results), &points);
  double sum = 0;
  CHECK(count > 10);
  for (guint i = 0; i < count; i++)
    sum += hypotf(here[matches[i].here].x - there[matches[i].there].x,
                  here[matches[i].here].y - there[matches[i].there].y);
  return sum / count;
}

TEST(tracks_that_come_with_the_frames_are_used_and_follow_the_picture) {
  g_autoptr(GstHarness) harness =
      harness_new(TRACK " ! latchstabilize look-ahead=30", grey_caps(WIDTH, HEIGHT));
  push_frames(harness, 0, 8);
  CHECK(gst_harness_push_event(harness, gst_event_new_eos()));
  gst_buffer_unref(gst_harness_pull(harness));
  for (int i = 1; i < 3; i++) { /* The input moves by over 2 pixels a frame. */
    g_autoptr(GstBuffer) frame = gst_harness_pull(harness);
    CHECK_NEAR(travel_of(gst_latch_buffer_get_results(frame)), 0, 0.5);
  }
}

/* The tracks are of a still camera, so the shaken frame is only zoomed, as a first frame is. */
TEST(tracks_that_come_with_the_frames_replace_its_own) {
  g_autoptr(GstHarness) tracker = harness_new(TRACK, grey_caps(WIDTH, HEIGHT));
  g_autoptr(GstHarness) told = stabilizer(0), zoomed = stabilizer(0);
  for (int i = 0; i < 2; i++) {
    g_autoptr(GstLatchResults) still = harness_results(tracker, frame_at(0));
    GstBuffer *frame = frame_at(i);
    gst_latch_buffer_set_results(frame, still);
    CHECK_EQUAL(gst_harness_push(told, frame), GST_FLOW_OK);
  }
  push_frames(zoomed, 1, 1);
  gst_buffer_unref(gst_harness_pull(told));
  check_same_picture(told, zoomed);
}

TEST(the_frames_before_a_bad_one_still_come_out) {
  g_autoptr(Run) run =
      run_new(text("appsrc name=source format=time caps=%s ! latchstabilize ! fakesink",
                   grey_caps(WIDTH, HEIGHT)));
  run_start(run);
  for (int i = 0; i < 4; i++)
    run_push(run, "source", i == 2 ? gst_buffer_new() : frame_at(i));
  run_finish(run);
  CHECK_ONE_ERROR(run, "too short");
  CHECK_EQUAL(run_count(run, NULL), 2);
}

TEST(a_value_out_of_range_is_an_error_that_names_it) {
  static const char *const cases[][2] = {
      {"crop=0.7", "crop is 0.7"},
      {"crop=-0.1", "crop is -0.1"},
      {"look-ahead=301", "look-ahead is 301"},
      {"look-ahead=-2", "look-ahead is -2"},
      {"max-distortion=3", "distortion is 3"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    g_autoptr(Run) run = try_to_play("appsrc ! latchstabilize %s ! fakesink", cases[i][0]);
    CHECK_ONE_ERROR(run, cases[i][1]);
  }
}

TEST(a_crop_out_of_range_while_playing_loses_no_held_frame) {
  g_autoptr(GstHarness) harness = stabilizer(DELAY);
  g_autoptr(GstElement) element = gst_harness_find_element(harness, "latchstabilize");
  push_frames(harness, 0, 2);
  g_object_set(element, "crop", 10.0, NULL);
  CHECK(gst_harness_push(harness, frame_at(2)) != GST_FLOW_OK);
  check_frames(harness, 0, 2);
}

/* The device fills up after each number of held frames. Only the stand-in driver can do that. */
TEST(too_little_memory_for_the_look_ahead_is_one_error) {
  const Standin *standin = on_standin() ? standin_find() : NULL;
  bool names_the_remedy = false;
  for (int held = 0; held <= DELAY; held++) {
    g_autoptr(GstHarness) harness = stabilizer(DELAY);
    g_autoptr(GstBus) bus = gst_bus_new();
    gst_element_set_bus(harness->element, bus);
    latch_device_trim(test_device());
    push_frames(harness, 0, held);
    long usual = standin ? standin->get(STANDIN_MEMORY_MIB) : 0;
    if (standin)
      standin->set(STANDIN_MEMORY_MIB, 0);
    GstFlowReturn flow = gst_harness_push(harness, frame_at(held));
    gst_harness_push_event(harness, gst_event_new_eos());
    if (standin)
      standin->set(STANDIN_MEMORY_MIB, usual);

    int errors = 0;
    for (GstMessage *message; (message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR)); errors++) {
      g_autoptr(GError) error = NULL;
      gst_message_parse_error(message, &error, NULL);
      gst_message_unref(message);
      CHECK_THAT(strstr(error->message, "memory"), "%s", error->message);
      names_the_remedy |= strstr(error->message, "lower the look-ahead") != NULL;
    }
    CHECK_EQUAL(errors, standin != NULL);
    CHECK_EQUAL(flow == GST_FLOW_OK, !standin);
    gst_element_set_bus(harness->element, NULL);
  }
  CHECK(names_the_remedy || !standin);
}

static void check_memory_stays(GstHarness *harness, int held, int frames) {
  gst_harness_set_drop_buffers(harness, TRUE);
  push_frames(harness, 0, held + 7);
  Holdings before = holdings();
  push_frames(harness, held + 7, frames);
  CHECK(holdings().usage.device_bytes <= before.usage.device_bytes + 2UL * WIDTH * HEIGHT);
}

TEST(memory_stops_growing_once_the_look_ahead_is_full) {
  g_autoptr(GstHarness) harness = stabilizer(DELAY);
  check_memory_stays(harness, DELAY, on_standin() ? 4 : 100);
}

TEST(memory_stops_growing_once_the_backlog_is_full) {
  g_autoptr(GstHarness) harness = stabilizer(USUAL_DELAY);
  gst_harness_set_live(harness, FALSE);
  check_memory_stays(harness, USUAL_DELAY + BACKLOG, on_standin() ? 4 : 100);
}
