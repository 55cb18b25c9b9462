#include "output.h"

#include "handover.h"

enum {
  POOL_BUFFERS = 2 /* one being written while the other is read */
};

GstCaps *gst_latch_output_offer(GstLatchCompute *compute, const GstCaps *caps) {
  LatchDevice *device = gst_latch_compute_dup_device(compute);
  GstCaps *offered = gst_latch_caps_writable_by(caps, device);
  latch_device_unref(device);
  return offered;
}

gboolean gst_latch_output_takes_anything(GstPad *pad) {
  g_autoptr(GstCaps) accepted = gst_pad_peer_query_caps(pad, NULL);
  for (guint i = 0; i < gst_caps_get_size(accepted); i++)
    if (gst_caps_features_is_any(gst_caps_get_features(accepted, i)))
      return TRUE;
  return gst_caps_is_any(accepted);
}

/* The part of `caps` in this kind of memory, or NULL if there is none. */
static GstCaps *part_in(GstCaps *caps, const GstLatchMemoryKind *kind) {
  g_autoptr(GstCaps) video = gst_caps_new_empty_simple("video/x-raw");
  g_autoptr(GstCaps) wanted = gst_latch_caps_in(video, kind);
  return gst_caps_can_intersect(caps, wanted)
             ? gst_caps_intersect_full(caps, wanted, GST_CAPS_INTERSECT_FIRST)
             : NULL;
}

GstCaps *gst_latch_output_choose_memory(GstCaps *caps, gboolean prefer_system) {
  g_autoptr(GstCaps) offered = caps;
  GstCaps *best =
      part_in(offered, prefer_system ? &gst_latch_system_memory : &gst_latch_device_memory);
  GST_LATCH_FOR_EACH_MEMORY_KIND (kind) {
    if (!best && kind->is_foreign)
      best = part_in(offered, kind);
  }
  return best ? best : g_steal_pointer(&offered);
}

static void drop_pool(GstLatchOutput *output) {
  if (output->pool)
    gst_buffer_pool_set_active(output->pool, FALSE);
  gst_clear_object(&output->pool);
  g_clear_pointer(&output->download_stream, latch_stream_free);
  for (gsize i = 0; i < G_N_ELEMENTS(output->canvases); i++)
    latch_image_release(&output->canvases[i]);
  g_clear_pointer(&output->device, latch_device_unref);
}

void gst_latch_output_clear(GstLatchOutput *output) {
  drop_pool(output);
  gst_clear_caps(&output->caps);
  g_clear_pointer(&output->warped, gst_latch_results_unref);
}

gboolean gst_latch_output_configure(GstLatchOutput *output, GstLatchCompute *compute,
                                    GstCaps *caps) {
  if (output->caps && gst_caps_is_equal(output->caps, caps))
    return TRUE;
  gst_latch_output_clear(output);
  if (!gst_latch_caps_parse(compute->element, caps, &output->info))
    return FALSE;
  output->caps = gst_caps_ref(caps);
  output->kind = gst_latch_memory_kind_of_caps(caps);
  GST_INFO_OBJECT(compute->element, "output: %" GST_PTR_FORMAT, caps);
  return TRUE;
}

/* The pool is our own, never downstream's, so that a frame can be pushed before it is written. */
static gboolean acquire(GstLatchOutput *output, GstLatchCompute *compute, GstBuffer **buffer) {
  if (output->device != compute->device) {
    drop_pool(output);
    output->pool = output->kind->new_pool(compute->device, output->caps, POOL_BUFFERS);
    if (!output->pool)
      return GST_LATCH_FAIL(compute->element, STREAM, FORMAT,
                            "%s cannot give %s in %s, which needs a GPU, that memory's plugin and "
                            "a format that it knows",
                            latch_device_label(compute->device), GST_VIDEO_INFO_NAME(&output->info),
                            output->kind->feature);
    GST_INFO_OBJECT(compute->element, "made a pool of %s on %s", output->kind->feature,
                    latch_device_label(compute->device));
    output->device = latch_device_ref(compute->device);
  }
  if ((gst_buffer_pool_is_active(output->pool) || gst_buffer_pool_set_active(output->pool, TRUE)) &&
      gst_buffer_pool_acquire_buffer(output->pool, buffer, NULL) == GST_FLOW_OK)
    return TRUE;
  return GST_LATCH_FAIL(
      compute->element, RESOURCE, NO_SPACE_LEFT, "%s could not allocate memory for a %dx%d frame",
      latch_device_label(compute->device), output->info.width, output->info.height);
}

static gboolean open_plane(const GstLatchOutput *output, GstLatchCompute *compute,
                           GstBuffer *buffer, int plane, LatchShape shape, LatchMatrix **matrix) {
  GError *error = NULL;
  LatchStatus status = output->kind->export(buffer, plane, shape, compute->device, matrix, &error);
  return gst_latch_check_error(compute->element, status, error);
}

static void warp_results(GstLatchOutput *output, const GstLatchFrame *frame, GstBuffer *picture) {
  GstLatchResults *results = gst_latch_frame_find_results(frame);
  if (!results)
    return;
  results = gst_latch_results_with_warp(results, frame->warp, output->warped);
  gst_latch_buffer_set_results(picture, results);
  gst_latch_results_unref(output->warped);
  output->warped = results;
}

/* Takes `picture`. */
static void replace_buffer(GstLatchOutput *output, GstLatchFrame *frame, GstBuffer *picture) {
  gst_latch_frame_hand_over(frame, picture, &output->info);
  if (frame->warp && !frame->displaced)
    warp_results(output, frame, picture);
  gst_buffer_unref(frame->buffer);
  frame->buffer = picture;
}

/* Other plugins expect system memory to map, so it never leaves while its work may be abandoned. */
static gboolean deliver(GstLatchOutput *output, GstLatchFrame *frame, GstBuffer **picture,
                        gboolean ok) {
  if (ok && output->kind == &gst_latch_system_memory &&
      latch_device_can(frame->compute->device, LATCH_CAN_ABANDON))
    ok = gst_latch_await_buffer(frame->compute->element, *picture);
  if (ok)
    replace_buffer(output, frame, g_steal_pointer(picture));
  else if (*picture) /* It may be spoiled, and a pool frees a buffer with this flag. */
    GST_BUFFER_FLAG_SET(*picture, GST_BUFFER_FLAG_TAG_MEMORY);
  return ok;
}

/* A GPU draws in its own memory, and the picture is copied to the host afterwards. */
static gboolean render_through_device(GstLatchOutput *output, GstLatchCompute *compute,
                                      const LatchImage *target, GstLatchRenderFunction render,
                                      gpointer user_data) {
  if (!output->download_stream &&
      !gst_latch_check(compute->element,
                       latch_stream_new(compute->device, &output->download_stream)))
    return FALSE;
  LatchImage *canvas = &output->canvases[output->canvas++ % G_N_ELEMENTS(output->canvases)];
  if (!canvas->planes[0]) {
    *canvas = (LatchImage){target->format, target->width, target->height, target->color_matrix,
                           target->range};
    if (!gst_latch_check(compute->element,
                         latch_image_allocate(compute->device, LATCH_MEMORY_DEVICE, canvas)))
      return FALSE;
  }
  gboolean ok = render(user_data, canvas);
  for (int plane = 0; ok && plane < latch_format_plane_count(target->format); plane++)
    ok = gst_latch_check(
        compute->element,
        latch_matrix_copy(output->download_stream, canvas->planes[plane], target->planes[plane]));
  return ok;
}

gboolean gst_latch_output_render(GstLatchOutput *output, GstLatchFrame *frame,
                                 GstLatchRenderFunction render, gpointer user_data) {
  GstLatchCompute *compute = frame->compute;
  LatchImage target;
  if (!gst_latch_image_init(&target, &output->info))
    return GST_LATCH_FAIL(
        compute->element, STREAM, FORMAT, "%s cannot write %s: put videoconvert after it",
        gst_latch_element_name(compute->element), GST_VIDEO_INFO_NAME(&output->info));
  g_autoptr(GstBuffer) picture = NULL;
  gboolean ok = acquire(output, compute, &picture);
  for (int plane = 0; ok && plane < latch_format_plane_count(target.format); plane++)
    ok = open_plane(output, compute, picture, plane,
                    latch_format_plane_shape(target.format, plane, target.width, target.height),
                    &target.planes[plane]);
  if (ok && output->kind == &gst_latch_system_memory &&
      !latch_device_can(compute->device, LATCH_CAN_MAP_MEMORY))
    ok = render_through_device(output, compute, &target, render, user_data);
  else if (ok)
    ok = render(user_data, &target);
  latch_image_release(&target);
  return deliver(output, frame, &picture, ok);
}

static gboolean has_usual_layout(const GstVideoInfo *info, const GstLatchLayout *layout) {
  for (guint plane = 0; plane < GST_VIDEO_INFO_N_PLANES(info); plane++)
    if (layout->offset[plane] != info->offset[plane] ||
        layout->stride[plane] != info->stride[plane])
      return FALSE;
  return TRUE;
}

static gboolean is_in_place(const GstLatchOutput *output, const GstLatchFrame *frame,
                            const GstLatchLayout *layout) {
  if (gst_buffer_get_video_crop_meta(frame->buffer))
    return FALSE;
  GstMemory *memory = gst_buffer_peek_memory(frame->buffer, 0);
  if (gst_latch_memory_kind_of(memory) != output->kind)
    return FALSE;
  if (output->kind == &gst_latch_device_memory)
    return latch_matrix_device(gst_latch_memory_peek_matrix(memory)) == frame->compute->device;
  return output->kind->is_foreign || has_usual_layout(&output->info, layout);
}

gboolean gst_latch_output_copy(GstLatchOutput *output, GstLatchFrame *frame) {
  GstLatchLayout layout = {0};
  if (!gst_latch_memory_kind_of_buffer(frame->buffer)->is_opaque &&
      !gst_latch_frame_get_layout(frame, &layout))
    return FALSE;
  if (is_in_place(output, frame, &layout)) {
    GST_DEBUG_OBJECT(frame->compute->element, "no copy: the frame is passed on as it is");
    return TRUE;
  }
  g_autoptr(GstBuffer) picture = NULL;
  gboolean ok = acquire(output, frame->compute, &picture);
  for (int plane = 0; ok && plane < (int)GST_VIDEO_INFO_N_PLANES(frame->info); plane++) {
    LatchShape shape = gst_latch_plane_bytes(frame->info, plane);
    LatchMatrix *target = NULL;
    ok = open_plane(output, frame->compute, picture, plane, shape, &target) &&
         gst_latch_frame_read_plane(frame, plane, shape, &target);
    latch_matrix_unref(target);
  }
  return deliver(output, frame, &picture, ok);
}
