#include "pairing.h"

/* How long a live frame waits for its partner before the other camera counts as stalled. */
#define PATIENCE (500 * GST_MSECOND)
/* The skew allowed when neither the buffers nor the caps give a frame's duration. */
#define FALLBACK_SKEW (10 * GST_MSECOND)

static GstClockTime running_time(const GstLatchInput *input, const GstBuffer *buffer) {
  GST_OBJECT_LOCK(input->pad);
  GstClockTime time =
      input->pad->segment.format == GST_FORMAT_TIME
          ? gst_segment_to_running_time(&input->pad->segment, GST_FORMAT_TIME, buffer->pts)
          : GST_CLOCK_TIME_NONE;
  GST_OBJECT_UNLOCK(input->pad);
  return time;
}

static GstClockTime duration(const GstLatchInput *input, const GstBuffer *buffer) {
  if (input->info.fps_n > 0)
    return gst_util_uint64_scale_int(GST_SECOND, input->info.fps_d, input->info.fps_n);
  return GST_BUFFER_DURATION(buffer);
}

/* Rounded up, or cameras exactly half a frame apart would make no pairs. */
static GstClockTime half_of(GstClockTime duration, GstClockTime if_unknown) {
  return GST_CLOCK_TIME_IS_VALID(duration) ? duration / 2 + 1 : if_unknown;
}

/* The input whose frame is too early for the other's, or NULL if they make a pair. Frames without
 * timestamps pair in the order that they come. */
static GstLatchInput *find_early_input(GstLatchPairing *pairing, GstBuffer *const frames[]) {
  GstClockTime times[GST_LATCH_INPUT_COUNT], durations[GST_LATCH_INPUT_COUNT];
  for (int i = 0; i < GST_LATCH_INPUT_COUNT; i++) {
    times[i] = running_time(&pairing->inputs[i], frames[i]);
    durations[i] = duration(&pairing->inputs[i], frames[i]);
    if (!GST_CLOCK_TIME_IS_VALID(times[i]))
      return NULL;
  }
  GST_OBJECT_LOCK(pairing->worker->element);
  gint64 max_skew = pairing->max_skew;
  GST_OBJECT_UNLOCK(pairing->worker->element);

  int early = times[GST_LATCH_FIRST] < times[GST_LATCH_SECOND] ? GST_LATCH_FIRST : GST_LATCH_SECOND;
  /* Past half of its duration, the early frame's successor is the nearer partner. */
  GstClockTime allowed = max_skew < 0 ? half_of(MIN(durations[0], durations[1]), FALLBACK_SKEW)
                                      : MIN((guint64)max_skew, half_of(durations[early], max_skew));
  return times[!early] - times[early] > allowed ? &pairing->inputs[early] : NULL;
}

static void drop(GstLatchPairing *pairing, const GstLatchInput *input) {
  g_autoptr(GstBuffer) dropped = gst_aggregator_pad_pop_buffer(input->pad);
  if (dropped && !gst_latch_is_gap(dropped))
    gst_latch_worker_count_drop(pairing->worker);
}

/* A gap is reported at once, though it stays on its pad until the other input has got past it. */
static GstEvent *report_gap(GstLatchPairing *pairing, GstBuffer *first, gboolean is_dropped) {
  gboolean is_gap = gst_latch_is_gap(first);
  gboolean is_news = is_gap ? !pairing->gap_is_reported : is_dropped;
  pairing->gap_is_reported = is_gap && !is_dropped;
  if (!is_news || !GST_BUFFER_PTS_IS_VALID(first))
    return NULL;
  GstEvent *gap = gst_event_new_gap(first->pts, first->duration);
  if (!is_gap) /* so that a mixer goes on showing the last picture */
    gst_event_set_gap_flags(gap, GST_GAP_FLAG_MISSING_DATA);
  return gap;
}

/* Whether the other input's frame falls before the end of the gap, and so can have no partner. */
static gboolean gap_covers(const GstLatchPairing *pairing, GstBuffer *const frames[], int gap) {
  const GstLatchInput *inputs = pairing->inputs;
  GstClockTime start = running_time(&inputs[gap], frames[gap]);
  GstClockTime length = GST_BUFFER_DURATION_IS_VALID(frames[gap]) ? frames[gap]->duration : 0;
  GstClockTime time = running_time(&inputs[!gap], frames[!gap]);
  return GST_CLOCK_TIME_IS_VALID(start) && GST_CLOCK_TIME_IS_VALID(time) &&
         time + half_of(duration(&inputs[!gap], frames[!gap]), 0) < start + length;
}

/* The input whose frame or gap must go, or NULL if the two make a pair. */
static GstLatchInput *find_unpaired_input(GstLatchPairing *pairing, GstBuffer *const frames[]) {
  for (int i = 0; i < GST_LATCH_INPUT_COUNT; i++)
    if (gst_latch_is_gap(frames[i]))
      return &pairing->inputs[gap_covers(pairing, frames, i) ? !i : i];
  return find_early_input(pairing, frames);
}

GstLatchPairingState gst_latch_pairing_advance(GstLatchPairing *pairing, gboolean timed_out,
                                               GstEvent **gap) {
  GstLatchInput *inputs = pairing->inputs;
  gboolean has_two = gst_latch_pairing_count_inputs(pairing) == GST_LATCH_INPUT_COUNT;
  GstAggregatorPad *last_pad = inputs[has_two ? GST_LATCH_SECOND : GST_LATCH_FIRST].pad;
  g_autoptr(GstBuffer) first = gst_aggregator_pad_peek_buffer(inputs[GST_LATCH_FIRST].pad);
  g_autoptr(GstBuffer) second = gst_aggregator_pad_peek_buffer(last_pad);
  if (first && second) {
    gst_latch_pairing_end_waiting(pairing);
    const GstLatchInput *unpaired = gst_latch_is_gap(first) ? &inputs[GST_LATCH_FIRST] : NULL;
    if (has_two)
      unpaired = find_unpaired_input(pairing, (GstBuffer *[]){first, second});
    if (!unpaired)
      return GST_LATCH_PAIRING_READY;
    *gap = report_gap(pairing, first, unpaired == &inputs[GST_LATCH_FIRST]);
    drop(pairing, unpaired);
    return GST_LATCH_PAIRING_WAITS;
  }
  gboolean ended = (!first && gst_aggregator_pad_is_eos(inputs[GST_LATCH_FIRST].pad)) ||
                   (!second && gst_aggregator_pad_is_eos(last_pad));
  if (first && timed_out && !ended)
    *gap = report_gap(pairing, first, TRUE);
  if ((ended || timed_out) && (first || second) && has_two)
    drop(pairing, &inputs[first ? GST_LATCH_FIRST : GST_LATCH_SECOND]);
  return ended ? GST_LATCH_PAIRING_ENDED : GST_LATCH_PAIRING_WAITS;
}

GstClockTime gst_latch_pairing_get_deadline(GstLatchPairing *pairing) {
  for (int i = 0; i < gst_latch_pairing_count_inputs(pairing); i++) {
    GstLatchInput *input = &pairing->inputs[i];
    if (!gst_aggregator_pad_has_buffer(input->pad))
      continue;
    if (!GST_CLOCK_TIME_IS_VALID(input->alone_since))
      input->alone_since = gst_element_get_current_running_time(pairing->worker->element);
    if (GST_CLOCK_TIME_IS_VALID(input->alone_since))
      return input->alone_since + PATIENCE;
  }
  return GST_CLOCK_TIME_NONE;
}

void gst_latch_pairing_end_waiting(GstLatchPairing *pairing) {
  for (int i = 0; i < GST_LATCH_INPUT_COUNT; i++)
    pairing->inputs[i].alone_since = GST_CLOCK_TIME_NONE;
}
