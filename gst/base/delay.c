#include "delay.h"

#include "liveness.h"

enum {
  ASSUMED_FRAME_RATE = 30 /* for the latency of a stream that states none */
};

typedef struct {
  /* The streaming thread's. */
  GQueue waiting; /* buffers without memory, and the events that came after them */
  int frames;
  int delay;
  gboolean is_live;
  GstVideoInfo info;

  /* Under the object lock. */
  GstClockTime frame_duration, announced_latency;
} GstLatchDelayPrivate;

G_DEFINE_ABSTRACT_TYPE_WITH_PRIVATE(GstLatchDelay, gst_latch_delay, GST_TYPE_LATCH_FILTER)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_latch_delay_parent_class)

static GstLatchDelayPrivate *private_of(gpointer self) {
  return gst_latch_delay_get_instance_private(self);
}

/* Sticky events, such as tags, still hold after a flush, and go out with the next frame. */
static void drop_all(GstBaseTransform *base) {
  GstLatchDelayPrivate *self = private_of(base);
  for (GstMiniObject *item; (item = g_queue_pop_head(&self->waiting));) {
    if (GST_IS_EVENT(item) && GST_EVENT_IS_STICKY(item))
      gst_pad_store_sticky_event(base->srcpad, GST_EVENT(item));
    gst_mini_object_unref(item);
  }
  self->frames = 0;
  GST_LATCH_DELAY_GET_CLASS(base)->forget(GST_LATCH_DELAY(base));
}

/* Frames are held at this point only if the device has changed, and they outlast that. */
static void reset(GstLatchTransform *transform) {
  if (private_of(transform)->frames == 0)
    drop_all(GST_BASE_TRANSFORM(transform));
}

static GstClockTime duration_of(const GstVideoInfo *info) {
  return info->fps_n > 0 ? gst_util_uint64_scale_ceil(GST_SECOND, info->fps_d, info->fps_n)
                         : GST_SECOND / ASSUMED_FRAME_RATE;
}

static void choose_delay(GstBaseTransform *base, const GstVideoInfo *info) {
  GstLatchDelayPrivate *self = private_of(base);
  self->info = *info;
  self->is_live = gst_latch_pad_is_live(base->sinkpad);
  self->delay = GST_LATCH_DELAY_GET_CLASS(base)->choose_delay(GST_LATCH_DELAY(base), self->is_live);
  GST_OBJECT_LOCK(base);
  self->frame_duration = duration_of(info);
  GstClockTime latency = self->delay * self->frame_duration;
  gboolean is_new = latency != self->announced_latency;
  self->announced_latency = latency;
  GST_OBJECT_UNLOCK(base);
  if (is_new)
    gst_element_post_message(GST_ELEMENT(base), gst_message_new_latency(GST_OBJECT(base)));
}

static gboolean drop_if_parent(GstBuffer *buffer, GstMeta **meta, gpointer unused) {
  if ((*meta)->info->api == GST_PARENT_BUFFER_META_API_TYPE)
    *meta = NULL;
  return TRUE;
}

/* Leaves the frame without a buffer, so that the base class pushes nothing. */
static gboolean process(GstLatchTransform *transform, GstLatchFrame *frame) {
  GstLatchDelayPrivate *self = private_of(transform);
  if (self->frames == 0)
    choose_delay(GST_BASE_TRANSFORM(transform), frame->info);
  if (!GST_LATCH_DELAY_GET_CLASS(transform)->take(GST_LATCH_DELAY(transform), frame, self->delay,
                                                  self->is_live))
    return FALSE;
  GstBuffer *shell = gst_buffer_new();
  gst_buffer_copy_into(shell, frame->buffer, GST_BUFFER_COPY_METADATA, 0, -1);
  gst_buffer_foreach_meta(shell, drop_if_parent, NULL);
  g_queue_push_tail(&self->waiting, shell);
  self->frames++;
  gst_clear_buffer(&frame->buffer);
  return TRUE;
}

static GstFlowReturn push_oldest(GstBaseTransform *base) {
  GstLatchDelayPrivate *self = private_of(base);
  GstLatchFrame frame = {gst_latch_transform_get_compute(base), &self->info,
                         g_queue_pop_head(&self->waiting)};
  self->frames--;
  gboolean ok = GST_LATCH_TRANSFORM_CLASS(gst_latch_delay_parent_class)
                    ->process(GST_LATCH_TRANSFORM(base), &frame) &&
                gst_latch_compute_end_frame(frame.compute);
  gst_latch_frame_clear(&frame);
  if (!ok) {
    gst_buffer_unref(frame.buffer);
    drop_all(base);
    return gst_latch_has_failed(base) ? GST_LATCH_FLOW_FAILED : GST_FLOW_OK;
  }
  if (GST_BUFFER_PTS_IS_VALID(frame.buffer) && base->segment.format == GST_FORMAT_TIME)
    base->segment.position = GST_BUFFER_PTS(frame.buffer); /* for position queries */
  GstFlowReturn flow = gst_pad_push(base->srcpad, frame.buffer);
  while (GST_IS_EVENT(g_queue_peek_head(&self->waiting)))
    PARENT->sink_event(base, g_queue_pop_head(&self->waiting));
  return flow;
}

static GstFlowReturn drain(GstBaseTransform *base) {
  GstFlowReturn flow = GST_FLOW_OK;
  while (private_of(base)->frames > 0) {
    flow = push_oldest(base);
    if (flow != GST_FLOW_OK && flow != GST_FLOW_NOT_LINKED)
      drop_all(base);
  }
  return flow;
}

/* It pushes for itself: GstBaseTransform would put an incoming frame's DISCONT on an older one. */
static GstFlowReturn generate_output(GstBaseTransform *base, GstBuffer **output) {
  GstFlowReturn flow = PARENT->generate_output(base, output);
  if (flow == GST_LATCH_FLOW_FAILED)
    drain(base); /* the frames before a bad one still come out */
  else if (flow != GST_FLOW_OK)
    drop_all(base);
  return GST_LATCH_DELAY_GET_CLASS(base)->is_ready(GST_LATCH_DELAY(base)) ? push_oldest(base)
                                                                          : flow;
}

static gboolean repeats_caps(GstBaseTransform *base, GstEvent *event) {
  g_autoptr(GstCaps) current = gst_pad_get_current_caps(base->sinkpad);
  GstCaps *caps = NULL;
  gst_event_parse_caps(event, &caps);
  return current && gst_caps_is_equal(current, caps);
}

static gboolean sink_event(GstBaseTransform *base, GstEvent *event) {
  GstLatchDelayPrivate *self = private_of(base);
  switch (GST_EVENT_TYPE(event)) {
  case GST_EVENT_FLUSH_STOP:
    drop_all(base);
    break;
  case GST_EVENT_CAPS:
    if (!repeats_caps(base, event))
      drain(base);
    break;
  case GST_EVENT_EOS: {
    /* No frame is left by which upstream could learn of this. */
    GstFlowReturn flow = drain(base);
    if (flow == GST_FLOW_NOT_LINKED || flow == GST_FLOW_NOT_NEGOTIATED)
      GST_ELEMENT_FLOW_ERROR(base, flow);
    break;
  }
  case GST_EVENT_STREAM_START:
  case GST_EVENT_STREAM_GROUP_DONE:
  case GST_EVENT_SEGMENT:
  case GST_EVENT_SEGMENT_DONE:
  case GST_EVENT_GAP:
    drain(base);
    break;
  default:
    if (GST_EVENT_IS_SERIALIZED(event) && self->frames > 0) {
      g_queue_push_tail(&self->waiting, event);
      return TRUE;
    }
  }
  return PARENT->sink_event(base, event);
}

static gboolean query(GstBaseTransform *base, GstPadDirection direction, GstQuery *query) {
  if (!PARENT->query(base, direction, query))
    return FALSE;
  if (GST_QUERY_TYPE(query) != GST_QUERY_LATENCY || direction != GST_PAD_SRC)
    return TRUE;
  gboolean live = FALSE;
  GstClockTime least = 0, most = 0;
  gst_query_parse_latency(query, &live, &least, &most);
  int delay = GST_LATCH_DELAY_GET_CLASS(base)->choose_delay(GST_LATCH_DELAY(base), live);
  GST_OBJECT_LOCK(base);
  GstClockTime added = delay * private_of(base)->frame_duration;
  GST_OBJECT_UNLOCK(base);
  gst_query_set_latency(query, live, least + added,
                        GST_CLOCK_TIME_IS_VALID(most) ? most + added : most);
  return TRUE;
}

static gboolean stop(GstBaseTransform *base) {
  drop_all(base);
  return PARENT->stop(base);
}

static void gst_latch_delay_class_init(GstLatchDelayClass *klass) {
  GstBaseTransformClass *base_class = GST_BASE_TRANSFORM_CLASS(klass);
  base_class->generate_output = generate_output;
  base_class->sink_event = sink_event;
  base_class->query = query;
  base_class->stop = stop;
  GST_LATCH_TRANSFORM_CLASS(klass)->process = process;
  GST_LATCH_TRANSFORM_CLASS(klass)->reset = reset;
}

static void gst_latch_delay_init(GstLatchDelay *self) {
  private_of(self)->frame_duration = GST_SECOND / ASSUMED_FRAME_RATE;
}
