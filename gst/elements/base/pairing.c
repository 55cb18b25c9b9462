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

/* The input whose frame is too early for the other's, or NULL if they make a pair. Frames without
 * timestamps pair in the order that they come. */
static GstLatchInput *find_early_input(GstLatchPairing *pairing, const GstBuffer *first,
                                       const GstBuffer *second) {
  GstLatchInput *inputs = pairing->inputs;
  GstClockTime first_time = running_time(&inputs[GST_LATCH_FIRST], first);
  GstClockTime second_time = running_time(&inputs[GST_LATCH_SECOND], second);
  if (!GST_CLOCK_TIME_IS_VALID(first_time) || !GST_CLOCK_TIME_IS_VALID(second_time))
    return NULL;
  GST_OBJECT_LOCK(pairing->worker->element);
  gint64 allowed = pairing->max_skew;
  GST_OBJECT_UNLOCK(pairing->worker->element);
  if (allowed < 0) {
    GstClockTime shorter =
        MIN(duration(&inputs[GST_LATCH_FIRST], first), duration(&inputs[GST_LATCH_SECOND], second));
    /* Rounded up, or cameras exactly half a frame apart would make no pairs. */
    allowed = (gint64)(GST_CLOCK_TIME_IS_VALID(shorter) ? shorter / 2 + 1 : FALLBACK_SKEW);
  }
  GstClockTimeDiff skew = GST_CLOCK_DIFF(first_time, second_time);
  if (ABS(skew) <= allowed)
    return NULL;
  return &inputs[skew > 0 ? GST_LATCH_FIRST : GST_LATCH_SECOND];
}

static void drop(GstLatchPairing *pairing, const GstLatchInput *input) {
  if (gst_aggregator_pad_drop_buffer(input->pad))
    gst_latch_worker_count_drop(pairing->worker);
}

/* GstAggregator turns a gap event into such a buffer. */
static gboolean is_gap(GstBuffer *buffer) {
  return buffer && GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_GAP) &&
         gst_buffer_get_size(buffer) == 0;
}

GstLatchPairingState gst_latch_pairing_advance(GstLatchPairing *pairing, gboolean timed_out) {
  GstLatchInput *inputs = pairing->inputs;
  gboolean has_two = gst_latch_pairing_count_inputs(pairing) == GST_LATCH_INPUT_COUNT;
  GstAggregatorPad *last_pad = inputs[has_two ? GST_LATCH_SECOND : GST_LATCH_FIRST].pad;
  g_autoptr(GstBuffer) first = gst_aggregator_pad_peek_buffer(inputs[GST_LATCH_FIRST].pad);
  g_autoptr(GstBuffer) second = gst_aggregator_pad_peek_buffer(last_pad);
  if (is_gap(first) || is_gap(second)) {
    gst_aggregator_pad_drop_buffer(is_gap(first) ? inputs[GST_LATCH_FIRST].pad : last_pad);
    return GST_LATCH_PAIRING_WAITS;
  }
  if (first && second) {
    gst_latch_pairing_end_waiting(pairing);
    const GstLatchInput *early = has_two ? find_early_input(pairing, first, second) : NULL;
    if (!early)
      return GST_LATCH_PAIRING_READY;
    drop(pairing, early);
    return GST_LATCH_PAIRING_WAITS;
  }
  gboolean ended = (!first && gst_aggregator_pad_is_eos(inputs[GST_LATCH_FIRST].pad)) ||
                   (!second && gst_aggregator_pad_is_eos(last_pad));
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
