#include "handover.h"

#include <math.h>

enum {
  OUTLINE_STEPS = 8 /* on each side of a region, since a lens bends it */
};

typedef struct {
  const GstLatchFrame *frame;
  GstBuffer *target;
  GstVideoInfo from, to;
  const GstVideoCropMeta *crop; /* the source's, or NULL */
} Handover;

static gboolean is_resized(const Handover *handover) {
  return handover->from.width != handover->to.width || handover->from.height != handover->to.height;
}

static gboolean meta_still_holds(GType api, const Handover *handover) {
  if (api == GST_VIDEO_META_API_TYPE || api == GST_VIDEO_CROP_META_API_TYPE ||
      api == GST_PARENT_BUFFER_META_API_TYPE)
    return FALSE;
  gboolean same_colors =
      handover->from.finfo == handover->to.finfo &&
      gst_video_colorimetry_is_equal(&handover->from.colorimetry, &handover->to.colorimetry);
  for (const gchar *const *tag = gst_meta_api_type_get_tags(api); tag && *tag; tag++)
    if (!g_str_equal(*tag, GST_META_TAG_VIDEO_STR) &&
        !g_str_equal(*tag, GST_META_TAG_VIDEO_SIZE_STR) &&
        !g_str_equal(*tag, GST_META_TAG_VIDEO_ORIENTATION_STR) &&
        !(same_colors && g_str_equal(*tag, GST_META_TAG_VIDEO_COLORSPACE_STR)))
      return FALSE;
  return TRUE;
}

/* Along one axis; FALSE if nothing is left. */
static gboolean clip_span(guint *start, guint *length, guint shown_start, int shown_length) {
  gint64 shifted = (gint64)(int)*start - shown_start;
  gint64 first = MAX(shifted, 0), end = MIN(shifted + *length, shown_length);
  *start = (guint)first;
  *length = (guint)(end - first);
  return first < end;
}

/* A region of interest is in the pixels of the whole buffer, of which only the crop goes on. */
static gboolean clip_region(GstVideoRegionOfInterestMeta *region, const Handover *handover) {
  const GstVideoCropMeta *crop = handover->crop;
  return clip_span(&region->x, &region->w, crop ? crop->x : 0, handover->from.width) &&
         clip_span(&region->y, &region->h, crop ? crop->y : 0, handover->from.height);
}

/* Detectors store negative corners in unsigned fields, which GStreamer's scaling misreads. */
static gboolean needs_clipping(const GstVideoRegionOfInterestMeta *region,
                               const Handover *handover) {
  gboolean has_negative_corner = (int)region->x < 0 || (int)region->y < 0;
  return handover->crop || handover->frame->warp || (has_negative_corner && is_resized(handover));
}

static gboolean hand_over_meta(GstBuffer *source, GstMeta **found, gpointer user_data) {
  Handover *handover = user_data;
  GstMeta *meta = *found;
  const GstMetaInfo *info = meta->info;
  if (!info->transform_func || !meta_still_holds(info->api, handover))
    return TRUE;
  GstVideoRegionOfInterestMeta region; /* a copy, since others may be reading the source */
  if (info->api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE) {
    region = *(GstVideoRegionOfInterestMeta *)meta;
    if (needs_clipping(&region, handover) && !clip_region(&region, handover))
      return TRUE;
    meta = &region.meta;
  }
  if (is_resized(handover) &&
      gst_meta_api_type_has_tag(info->api, g_quark_from_string(GST_META_TAG_VIDEO_SIZE_STR))) {
    GstVideoMetaTransform sizes = {&handover->from, &handover->to};
    info->transform_func(handover->target, meta, source, gst_video_meta_transform_scale_get_quark(),
                         &sizes);
  } else {
    GstMetaTransformCopy whole = {FALSE, 0, -1};
    info->transform_func(handover->target, meta, source, _gst_meta_transform_copy, &whole);
  }
  return TRUE;
}

/* Whether a meta's positions would be right. Only regions are moved here. Results need no shift,
 * as they are in the cropped picture's pixels; other metas are in the whole buffer's. */
static gboolean can_follow_picture(GType api, const Handover *handover) {
  if (handover->frame->displaced)
    return FALSE;
  if (api == GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    return TRUE;
  if (handover->frame->warp)
    return FALSE;
  gboolean is_shifted = handover->crop && (handover->crop->x || handover->crop->y);
  return !is_shifted || api == g_type_from_name("GstLatchMetaAPI");
}

static gboolean drop_if_misplaced(GstBuffer *buffer, GstMeta **meta, gpointer handover) {
  GType api = (*meta)->info->api;
  if (!can_follow_picture(api, handover) &&
      gst_meta_api_type_has_tag(api, g_quark_from_string(GST_META_TAG_VIDEO_ORIENTATION_STR)))
    *meta = NULL;
  return TRUE;
}

/* Moves a region to the box around its warped outline, or removes it if it has left the picture. */
static gboolean warp_region(GstBuffer *buffer, GstMeta **meta, gpointer warp) {
  if ((*meta)->info->api != GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)
    return TRUE;
  GstVideoRegionOfInterestMeta *region = (GstVideoRegionOfInterestMeta *)*meta;
  double left = INFINITY, top = INFINITY, right = -INFINITY, bottom = -INFINITY;
  for (int i = 0; i < 4 * (OUTLINE_STEPS + 1); i++) {
    int step = i / 4, end = i % 2;
    double along = (double)step / OUTLINE_STEPS;
    gboolean is_upright = i % 4 < 2;
    LatchPoint point = {(float)(region->x + region->w * (is_upright ? end : along) - 0.5),
                        (float)(region->y + region->h * (is_upright ? along : end) - 0.5)};
    latch_warp_to_target(warp, &point, &point, 1); /* fmin() and fmax() pass over a NaN */
    left = fmin(left, point.x);
    right = fmax(right, point.x);
    top = fmin(top, point.y);
    bottom = fmax(bottom, point.y);
  }
  LatchSize size = latch_warp_target_size(warp);
  left = fmax(round(left + 0.5), 0);
  top = fmax(round(top + 0.5), 0);
  right = fmin(round(right + 0.5), size.width);
  bottom = fmin(round(bottom + 0.5), size.height);
  if (left >= right || top >= bottom) {
    *meta = NULL;
    return TRUE;
  }
  region->x = (guint)left;
  region->y = (guint)top;
  region->w = (guint)(right - left);
  region->h = (guint)(bottom - top);
  return TRUE;
}

void gst_latch_frame_hand_over(const GstLatchFrame *frame, GstBuffer *picture,
                               const GstVideoInfo *info) {
  Handover handover = {frame, picture, *frame->info, *info, gst_latch_frame_find_crop(frame)};
  /* We stretch and never add borders: describe both sides as having one shape. */
  handover.from.par_n = handover.from.height;
  handover.from.par_d = handover.from.width;
  handover.to.par_n = handover.to.height;
  handover.to.par_d = handover.to.width;
  gst_buffer_copy_into(picture, frame->buffer, GST_BUFFER_COPY_FLAGS | GST_BUFFER_COPY_TIMESTAMPS,
                       0, -1);
  gst_buffer_foreach_meta(frame->buffer, hand_over_meta, &handover);
  /* In a pass of its own, since one meta's transform may add another. */
  gst_buffer_foreach_meta(picture, drop_if_misplaced, &handover);
  if (frame->warp) /* It keeps the size, so the regions have not been scaled. */
    gst_buffer_foreach_meta(picture, warp_region, frame->warp);
}
