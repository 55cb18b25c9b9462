/* A frame's luma, read by the cheapest route that its format allows, and passed on to later
 * elements in a meta. */
#include "frame.h"

#include "caps.h"

static LatchShape luma_shape(const GstVideoInfo *info) {
  return (LatchShape){info->width, info->height, LATCH_U8, 1};
}

/* Whether the first plane holds luma alone, in the top bits of samples of this many bytes. */
static gboolean has_luma_plane(const GstVideoFormatInfo *format, int bytes) {
  return !GST_VIDEO_FORMAT_INFO_IS_RGB(format) && format->plane[0] == 0 &&
         (format->n_planes > 1 || GST_VIDEO_FORMAT_INFO_IS_GRAY(format)) &&
         format->pixel_stride[0] == bytes &&
         (int)(format->depth[0] + format->shift[0]) == 8 * bytes &&
         (bytes == 1 || GST_VIDEO_FORMAT_INFO_IS_LE(format));
}

static gboolean extract(GstLatchFrame *frame, const LatchImage *image) {
  GstLatchWorker *worker = frame->worker;
  return gst_latch_worker_check(worker, latch_matrix_new(worker->device, LATCH_MEMORY_DEVICE,
                                                         luma_shape(frame->info), &frame->luma)) &&
         gst_latch_worker_check(worker,
                                latch_image_extract_luma(worker->stream, image, frame->luma));
}

static gboolean extract_from_deep_plane(GstLatchFrame *frame) {
  LatchImage image = {LATCH_FORMAT_GRAY16_LE, frame->info->width, frame->info->height};
  LatchShape shape = {image.width, image.height, LATCH_U16, 1};
  gboolean ok =
      gst_latch_frame_read_plane(frame, 0, shape, &image.planes[0]) && extract(frame, &image);
  latch_image_release(&image);
  return ok;
}

enum {
  UNPACKED_CHANNELS = 4, /* alpha, then Y, U and V or R, G and B */
  UNPACKED_SPARE = 16,   /* pixels: some formats unpack in whole groups */
};

/* Writes the top 8 bits of all four channels for RGB, and of Y alone for the rest. */
static void unpack(const GstVideoInfo *info, guint8 *data, const GstLatchLayout *layout,
                   guint8 *pixels) {
  const GstVideoFormatInfo *format = info->finfo;
  gpointer planes[GST_VIDEO_MAX_PLANES] = {NULL};
  for (guint plane = 0; plane < format->n_planes; plane++)
    planes[plane] = data + layout->offset[plane];
  gboolean deep = gst_video_format_get_info(format->unpack_format)->bits > 8;
  int first = GST_VIDEO_INFO_IS_RGB(info) ? 0 : 1;
  int step = GST_VIDEO_INFO_IS_RGB(info) ? 1 : UNPACKED_CHANNELS;
  guint16 *row = g_new(guint16, (gsize)(info->width + UNPACKED_SPARE) * UNPACKED_CHANNELS);
  for (int y = 0; y < info->height; y++) {
    format->unpack_func(format, GST_VIDEO_PACK_FLAG_NONE, row, planes, layout->stride, 0, y,
                        info->width);
    for (int i = first; i < info->width * UNPACKED_CHANNELS; i += step)
      *pixels++ = deep ? row[i] >> 8 : ((guint8 *)row)[i];
  }
  g_free(row);
}

/* The rare formats that liblatch does not know are unpacked on the host. */
static gboolean extract_on_host(GstLatchFrame *frame) {
  GstLatchWorker *worker = frame->worker;
  const GstVideoInfo *info = frame->info;
  GstLatchLayout layout;
  GstMapInfo map;
  if (!gst_latch_frame_get_layout(frame, &layout))
    return FALSE;
  if (!gst_buffer_map(frame->buffer, &map, GST_MAP_READ))
    return GST_LATCH_FAIL(worker, RESOURCE, READ, "a frame's memory cannot be mapped for reading");
  gboolean rgb = GST_VIDEO_INFO_IS_RGB(info);
  gsize pitch = (gsize)info->width * (rgb ? UNPACKED_CHANNELS : 1);
  guint8 *pixels = g_malloc(pitch * info->height);
  unpack(info, map.data, &layout, pixels);
  gst_buffer_unmap(frame->buffer, &map);

  LatchImage image = {rgb ? LATCH_FORMAT_ARGB : LATCH_FORMAT_GRAY8, info->width, info->height};
  gboolean ok = gst_latch_worker_check(
                    worker, latch_image_allocate(worker->device, LATCH_MEMORY_DEVICE, &image)) &&
                gst_latch_worker_check(
                    worker, latch_matrix_upload(worker->stream, pixels, pitch, image.planes[0])) &&
                extract(frame, &image);
  latch_image_release(&image);
  g_free(pixels);
  return ok;
}

static gboolean read_luma(GstLatchFrame *frame) {
  if (has_luma_plane(frame->info->finfo, 1))
    return gst_latch_frame_read_plane(frame, 0, luma_shape(frame->info), &frame->luma);
  if (has_luma_plane(frame->info->finfo, 2))
    return extract_from_deep_plane(frame);
  LatchImage known;
  if (!gst_latch_image_init(&known, frame->info))
    return extract_on_host(frame);
  const LatchImage *image = gst_latch_frame_get_image(frame);
  return image && extract(frame, image);
}

const LatchMatrix *gst_latch_frame_get_luma(GstLatchFrame *frame) {
  if (!frame->luma && !read_luma(frame))
    g_clear_pointer(&frame->luma, latch_matrix_unref);
  return frame->luma;
}

/* Its `memory` tag makes every element that writes a new picture drop it. */
typedef struct {
  GstMeta parent;
  LatchMatrix *luma;
} LumaMeta;

static gboolean init_meta(GstMeta *meta, gpointer luma, GstBuffer *buffer) {
  ((LumaMeta *)meta)->luma = latch_matrix_ref(luma);
  return TRUE;
}

static void clear_meta(GstMeta *meta, GstBuffer *buffer) {
  latch_matrix_unref(((LumaMeta *)meta)->luma);
}

static gboolean transform_meta(GstBuffer *target, GstMeta *meta, GstBuffer *source, GQuark type,
                               gpointer data) {
  if (GST_META_TRANSFORM_IS_COPY(type) && gst_buffer_n_memory(target) > 0 &&
      gst_buffer_peek_memory(target, 0) == gst_buffer_peek_memory(source, 0))
    gst_buffer_add_meta(target, meta->info, ((LumaMeta *)meta)->luma);
  return TRUE;
}

static const GstMetaInfo *meta_info(void) {
  static const GstMetaInfo *info;
  static const gchar *tags[] = {GST_META_TAG_MEMORY_STR, NULL};
  if (g_once_init_enter(&info))
    g_once_init_leave(&info,
                      gst_meta_register(gst_meta_api_type_register("GstLatchLumaMetaAPI", tags),
                                        "GstLatchLumaMeta", sizeof(LumaMeta), init_meta, clear_meta,
                                        transform_meta));
  return info;
}

void gst_latch_frame_share_luma(GstLatchFrame *frame) {
  frame->buffer = gst_buffer_make_writable(frame->buffer);
  GstMeta *earlier = gst_buffer_get_meta(frame->buffer, meta_info()->api);
  if (earlier)
    gst_buffer_remove_meta(frame->buffer, earlier);
  gst_buffer_add_meta(frame->buffer, meta_info(), frame->luma);
}

const LatchMatrix *gst_latch_frame_get_shared_luma(GstLatchFrame *frame) {
  const LumaMeta *meta = (LumaMeta *)gst_buffer_get_meta(frame->buffer, meta_info()->api);
  if (frame->luma || !meta || latch_matrix_device(meta->luma) != frame->worker->device ||
      latch_matrix_shape(meta->luma).width != frame->info->width ||
      latch_matrix_shape(meta->luma).height != frame->info->height)
    return gst_latch_frame_get_luma(frame);
  frame->luma = latch_matrix_ref(meta->luma);
  if (gst_memory_is_type(gst_buffer_peek_memory(frame->buffer, 0), "gst.cuda.memory"))
    gst_latch_worker_keep_borrowed(frame->worker, frame->luma);
  return frame->luma;
}
