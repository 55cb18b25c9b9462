/* The elements with two inputs, when timestamps go astray, sizes change or a seek goes too far. */
#include "stereo_cameras.h"

#define HOUR (3600 * GST_SECOND)

enum {
  FRAMES = 12,
  LONG_RUN = 70, /* frames: more than an element puts up with */
};

/* Both elements, with their inputs called `left` and `right`. */
static const char *const elements[] = {
    "left. ! s.left  right. ! s.right  latchstereo name=s",
    "left. ! latchdescribe ! s.sink  right. ! latchdescribe ! s.reference  latchcrossmatch name=s",
};

static Run *start_cameras(const char *element) {
  const char *source = text("appsrc format=time caps=\"%s\"", grey_caps(WIDTH, HEIGHT));
  Run *run = run_new(text("%s name=left  %s name=right  %s ! fakesink", source, source, element));
  run_start(run);
  return run;
}

/* `count` frames from `start`, of which those from `first` to `last` are stamped wrongly. */
typedef struct {
  int count;
  GstClockTime start;
  LatchSide side;
  int first, last;
  GstClockTimeDiff error;
} Fault;

static void feed_with_fault(const Run *run, Fault fault) {
  for (int i = 0; i < fault.count; i++) {
    for (LatchSide side = LATCH_SIDE_LEFT; side <= LATCH_SIDE_RIGHT; side++) {
      bool is_wrong = side == fault.side && i >= fault.first && i <= fault.last;
      run_push(run, pads[side],
               dots_frame(side, i, fault.start + i * PERIOD + (is_wrong ? fault.error : 0)));
    }
  }
  run_push_end(run, "left");
  run_push_end(run, "right");
}

static GstPadProbeReturn check_gap_time(GstPad *pad, GstPadProbeInfo *info, gpointer data) {
  const Fault *fault = data;
  GstClockTime time = fault->start;
  if (GST_EVENT_TYPE(info->data) == GST_EVENT_GAP)
    gst_event_parse_gap(info->data, &time, NULL);
  g_assert_true(time >= fault->start && time < fault->start + fault->count * PERIOD);
  return GST_PAD_PROBE_OK;
}

static void check_only_strays_are_lost(const char *element, Fault fault) {
  g_autoptr(Run) run = start_cameras(element);
  gst_pad_add_probe(run_element(run, "s")->srcpads->data, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                    check_gap_time, &fault, NULL);
  feed_with_fault(run, fault);
  run_finish(run);
  CHECK_EQUAL(run->errors->len + run->warnings->len, 0);
  int pairs = 0;
  for (int i = 0; i < fault.count; i++)
    if (i < fault.first || i > fault.last)
      CHECK_EQUAL(run_arrival(run, NULL, pairs++)->pts, fault.start + i * PERIOD);
  CHECK_EQUAL(run_count(run, NULL), pairs);
}

TEST(a_stray_timestamp_costs_one_pair) {
  const GstClockTimeDiff errors[] = {HOUR, 6 * PERIOD, -HOUR};
  for (int element = 0; element < COUNT_OF(elements); element++)
    for (LatchSide side = LATCH_SIDE_LEFT; side <= LATCH_SIDE_RIGHT; side++)
      for (int i = 0; i < COUNT_OF(errors); i++)
        check_only_strays_are_lost(elements[element],
                                   (Fault){FRAMES, 2 * HOUR, side, 5, 5, errors[i]});
}

TEST(the_first_or_the_last_timestamp_may_be_the_stray_one) {
  for (LatchSide side = LATCH_SIDE_LEFT; side <= LATCH_SIDE_RIGHT; side++)
    for (int at = 0; at < FRAMES; at += FRAMES - 1)
      check_only_strays_are_lost(elements[0], (Fault){FRAMES, 0, side, at, at, HOUR});
}

TEST(a_live_camera_may_have_several_stray_timestamps_in_a_row) {
  for (LatchSide side = LATCH_SIDE_LEFT; side <= LATCH_SIDE_RIGHT; side++) {
    g_auto(Cameras) cameras = live_cameras("latchstereo", "left", "right");
    g_object_set(cameras.first->element, "latency", 2 * HOUR, NULL); /* so that no push blocks */
    GstHarness *inputs[] = {cameras.first, cameras.second};
    const GstClockTime times[] = {PERIOD, HOUR, HOUR + PERIOD, HOUR + 2 * PERIOD, 5 * PERIOD};
    for (int i = 0; i < COUNT_OF(times); i++) {
      gst_harness_push(inputs[!side], dots_frame(!side, i, (i + 1) * PERIOD));
      gst_harness_push(inputs[side], dots_frame(side, i, times[i]));
    }
    g_autoptr(GstBuffer) before = gst_harness_pull(cameras.first);
    g_autoptr(GstBuffer) after = gst_harness_pull(cameras.first);
    CHECK(before && after && after->pts == 5 * PERIOD);
  }
}

TEST(a_camera_that_really_skips_ahead_loses_no_more) {
  const char *all = "xxxxxxxxxxxxxxxxxxxxxxxx", *some = "......xx......x........x";
  for (int swap = 0; swap < 2; swap++) {
    g_autoptr(Run) run = new_cameras("");
    run_start(run);
    feed(run, LATCH_SIDE_LEFT, swap ? some : all, 0, START);
    feed(run, LATCH_SIDE_RIGHT, swap ? all : some, 0, START);
    check_pairs(run, all, some, 0);
    CHECK_EQUAL(run->warnings->len, 0);
  }
}

TEST(frames_that_keep_finding_no_partner_get_one_warning) {
  for (int element = 0; element < COUNT_OF(elements); element++) {
    for (LatchSide side = LATCH_SIDE_LEFT; side <= LATCH_SIDE_RIGHT; side++) {
      const Fault faults[] = {{LONG_RUN, 0, side, 2, LONG_RUN, HOUR}, {2, 0, side, 0, 2, HOUR}};
      for (int i = 0; i < COUNT_OF(faults); i++) {
        g_autoptr(Run) run = start_cameras(elements[element]);
        feed_with_fault(run, faults[i]);
        run_finish(run);
        CHECK_ONE_WARNING(run, "no partner");
        CHECK_ONE_WARNING(
            run, text("\"%s\" is at 3600.", element ? (side ? "reference" : "sink") : pads[side]));
      }
    }
  }
}

TEST(a_live_camera_that_gives_nothing_is_named) {
  g_autoptr(Run) run =
      play("videotestsrc is-live=true num-buffers=3 ! %s ! queue ! s.left  "
           "appsrc is-live=true min-latency=0 format=time ! s.right  latchstereo name=s ! fakesink",
           grey_caps(WIDTH, HEIGHT));
  CHECK_ONE_WARNING(run, "\"right\" has had no frame");
}

TEST(a_much_slower_camera_gets_no_warning) {
  const char *caps = "video/x-raw,format=GRAY8,width=96,height=24,framerate";
  g_autoptr(Run) run = play("videotestsrc num-buffers=121 ! %s=60/1 ! s.left  videotestsrc "
                            "num-buffers=3 ! %s=1/1 ! s.right  latchstereo name=s ! fakesink",
                            caps, caps);
  CHECK_EQUAL(run_count(run, NULL), 3);
  CHECK_EQUAL(run->warnings->len, 0);
}

/* Each camera gives `count` frames, and narrows them from the one with this number. */
static Run *play_narrowing(int count, int left_from, int right_from) {
  Run *run = new_cameras("");
  run_start(run);
  g_autoptr(GstCaps) narrow = gst_caps_from_string(grey_caps(WIDTH / 2, HEIGHT));
  for (LatchSide side = LATCH_SIDE_LEFT; side <= LATCH_SIDE_RIGHT; side++) {
    int from = side == LATCH_SIDE_LEFT ? left_from : right_from;
    for (int i = 0; i < count; i++) {
      if (i == from)
        g_object_set(run_element(run, pads[side]), "caps", narrow, NULL);
      GstBuffer *frame = scene_frame(1, 0, 0, i < from ? WIDTH : WIDTH / 2, HEIGHT);
      GST_BUFFER_PTS(frame) = i * PERIOD;
      run_push(run, pads[side], frame);
    }
    run_push_end(run, pads[side]);
  }
  run_finish(run);
  return run;
}

TEST(pairs_that_fall_in_a_change_of_size_are_dropped) {
  const int changes[][2] = {{2, 3}, {3, 2}, {0, 1}, {1, 4}, {5, 6}};
  for (int i = 0; i < COUNT_OF(changes); i++) {
    g_autoptr(Run) run = play_narrowing(6, changes[i][0], changes[i][1]);
    int lost = ABS(changes[i][0] - changes[i][1]);
    CHECK_EQUAL(run->errors->len + run->warnings->len, 0);
    CHECK_EQUAL(run_count(run, NULL), 6 - lost);
    CHECK_EQUAL(element_stat(run_element(run, "s"), "drops"), 2 * lost);
  }
}

TEST(sizes_that_stay_different_are_an_error) {
  g_autoptr(Run) to_the_end = play_narrowing(6, 2, 6);
  CHECK_ONE_ERROR(to_the_end, "the left view is 48x24 but the right view is 96x24");
  g_autoptr(Run) for_long = play_narrowing(LONG_RUN + 2, LONG_RUN, 1);
  CHECK_ONE_ERROR(for_long, "the left view is 96x24 but the right view is 48x24");
  CHECK_EQUAL(run_count(for_long, NULL), 1);
}

/* As a demuxer does, this ends the segment where the file ends. */
static GstPadProbeReturn bound_segment(GstPad *pad, GstPadProbeInfo *info, gpointer unused) {
  if (GST_EVENT_TYPE(info->data) != GST_EVENT_SEGMENT)
    return GST_PAD_PROBE_OK;
  GstSegment segment;
  gst_event_copy_segment(info->data, &segment);
  segment.stop = MAX(segment.start, 3 * PERIOD);
  GstEvent *bounded = gst_event_new_segment(&segment);
  gst_event_set_seqnum(bounded, gst_event_get_seqnum(info->data));
  gst_event_unref(info->data);
  info->data = bounded;
  return GST_PAD_PROBE_OK;
}

TEST(a_seek_past_the_end_ends_the_stream_and_another_comes_back) {
  for (int i = 0; i < COUNT_OF(elements); i++) {
    const char *source = scene_source("111", 0, WIDTH, HEIGHT);
    g_autoptr(Run) run =
        run_new(text("%s ! identity name=left  %s ! identity name=right  %s ! fakesink", source,
                     source, elements[i]));
    gst_pad_add_probe(run_element(run, "left")->srcpads->data, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                      bound_segment, NULL, NULL);
    run_start(run);
    run_finish(run);
    const GstClockTime targets[] = {HOUR, 0};
    for (int j = 0; j < COUNT_OF(targets); j++) {
      CHECK(gst_element_seek(run->pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                             GST_SEEK_TYPE_SET, targets[j], GST_SEEK_TYPE_NONE, 0));
      run_finish(run);
      CHECK_EQUAL(run_count(run, NULL), 3 * (j + 1));
    }
    CHECK_EQUAL(run->errors->len + run->warnings->len, 0);
  }
}
