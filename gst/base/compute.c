#include "compute.h"

static gboolean open_stream(GstLatchCompute *compute) {
  if (!compute->device)
    return TRUE;
  if (!gst_latch_check(compute->element, latch_stream_new(compute->device, &compute->stream)))
    return FALSE;
  compute->stop_watch = gst_latch_stop_watch_new(compute->element, compute->stream);
  return TRUE;
}

gboolean gst_latch_compute_start(GstLatchCompute *compute) {
  gst_latch_forget_failure(compute->element);
  return open_stream(compute);
}

static void forget_frame(GstLatchFrameInFlight *frame) {
  g_clear_slist(&frame->borrowed, (GDestroyNotify)latch_matrix_unref);
  frame->end = 0;
}

static void forget_frames(GstLatchCompute *compute) {
  for (int i = 0; i < GST_LATCH_FRAMES_IN_FLIGHT; i++)
    forget_frame(&compute->in_flight[i]);
}

void gst_latch_compute_stop(GstLatchCompute *compute) {
  g_clear_pointer(&compute->stop_watch, gst_latch_stop_watch_free);
  g_clear_pointer(&compute->stream, latch_stream_free);
  g_clear_pointer(&compute->next_stream, latch_stream_free);
  forget_frames(compute);
}

gboolean gst_latch_compute_use_device(GstLatchCompute *compute, LatchDevice *device) {
  gboolean started = compute->stream != NULL;
  gst_latch_compute_stop(compute);
  GST_OBJECT_LOCK(compute->element);
  LatchDevice *replaced = compute->device;
  compute->device = latch_device_ref(device);
  GST_OBJECT_UNLOCK(compute->element);
  latch_device_unref(replaced);
  if (device)
    GST_INFO_OBJECT(compute->element, "device: %s", latch_device_label(device));
  return !started || open_stream(compute);
}

LatchDevice *gst_latch_compute_dup_device(GstLatchCompute *compute) {
  GST_OBJECT_LOCK(compute->element);
  LatchDevice *device = latch_device_ref(compute->device);
  GST_OBJECT_UNLOCK(compute->element);
  return device;
}

void gst_latch_compute_keep_borrowed(GstLatchCompute *compute, LatchMatrix *matrix) {
  GstLatchFrameInFlight *frame = &compute->in_flight[compute->current];
  frame->borrowed = g_slist_prepend(frame->borrowed, latch_matrix_ref(matrix));
}

/* Abandoned work has ended too. Only those who read its results need to know. */
static gboolean wait_for_mark(GstLatchCompute *compute, LatchStream *stream, LatchMark mark) {
  LatchStatus status = latch_stream_wait(stream, mark);
  return status == LATCH_ERROR_ABANDONED || gst_latch_check(compute->element, status);
}

static gboolean finish_frame(GstLatchCompute *compute, GstLatchFrameInFlight *frame) {
  gboolean ok = !frame->end || wait_for_mark(compute, frame->stream, frame->end);
  forget_frame(frame);
  return ok;
}

static gboolean change_streams(GstLatchCompute *compute) {
  if (!compute->overlaps_frames || latch_device_info(compute->device)->kind != LATCH_DEVICE_CUDA)
    return TRUE;
  if (!compute->next_stream &&
      !gst_latch_check(compute->element, latch_stream_new(compute->device, &compute->next_stream)))
    return FALSE;
  LatchStream *last = compute->stream;
  compute->stream = compute->next_stream;
  compute->next_stream = last;
  return TRUE;
}

/* Waits for the oldest frame, to free its place in the ring. A frame that borrowed memory is waited
 * for as soon as the next is queued, since the memory's owner may have only two buffers. */
gboolean gst_latch_compute_end_frame(GstLatchCompute *compute) {
  if (!compute->stream)
    return TRUE;
  GstLatchFrameInFlight *ring = compute->in_flight;
  guint previous = (compute->current + GST_LATCH_FRAMES_IN_FLIGHT - 1) % GST_LATCH_FRAMES_IN_FLIGHT;
  ring[compute->current].stream = compute->stream;
  ring[compute->current].end = latch_stream_mark(compute->stream);
  compute->current = (compute->current + 1) % GST_LATCH_FRAMES_IN_FLIGHT;
  return change_streams(compute) && finish_frame(compute, &ring[compute->current]) &&
         (!ring[previous].borrowed || finish_frame(compute, &ring[previous]));
}

static gboolean finish_stream(GstLatchCompute *compute, LatchStream *stream) {
  return !stream || wait_for_mark(compute, stream, latch_stream_mark(stream));
}

gboolean gst_latch_compute_drain(GstLatchCompute *compute) {
  gboolean ok =
      finish_stream(compute, compute->stream) && finish_stream(compute, compute->next_stream);
  forget_frames(compute);
  return ok;
}

void gst_latch_compute_flush(GstLatchCompute *compute) {
  if (gst_latch_compute_drain(compute))
    gst_latch_forget_failure(compute->element);
}
