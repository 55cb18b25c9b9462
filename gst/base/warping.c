#include "warping.h"

#include "properties.h"

LatchWarpSettings gst_latch_warp_settings_for(const GstVideoInfo *info) {
  LatchWarpSettings settings = LATCH_WARP_SETTINGS_INIT;
  gboolean is_left = info->chroma_site & GST_VIDEO_CHROMA_SITE_H_COSITED;
  if (info->chroma_site & GST_VIDEO_CHROMA_SITE_V_COSITED)
    settings.chroma_site = is_left ? LATCH_CHROMA_TOP_LEFT : LATCH_CHROMA_TOP;
  else
    settings.chroma_site = is_left ? LATCH_CHROMA_LEFT : LATCH_CHROMA_CENTER;
  return settings;
}

gboolean gst_latch_frame_warp(GstLatchFrame *frame, const LatchImage *target, LatchWarp *warp,
                              LatchInterpolation interpolation, LatchBorder border) {
  LatchWarpSettings settings = gst_latch_warp_settings_for(frame->info);
  settings.interpolation = interpolation;
  settings.border = border;
  gst_latch_frame_set_warp(frame, warp);
  const LatchImage *source = gst_latch_frame_get_image(frame);
  return source &&
         gst_latch_check(frame->compute->element,
                         latch_image_warp(frame->compute->stream, source, target, warp, &settings));
}

GParamSpec *gst_latch_interpolation_spec(void) {
  static const GEnumValue interpolations[] = {
      {LATCH_INTERPOLATION_BILINEAR, "From 2x2 pixels: fast", "bilinear"},
      {LATCH_INTERPOLATION_BICUBIC, "From 4x4 pixels: sharper", "bicubic"},
      {0},
  };
  static gsize type;
  if (g_once_init_enter(&type))
    g_once_init_leave(&type, g_enum_register_static("GstLatchInterpolation", interpolations));
  return g_param_spec_enum("interpolation", "Interpolation",
                           "How a pixel is made from its neighbours", type,
                           LATCH_INTERPOLATION_BILINEAR, GST_LATCH_PARAM_LIVE);
}
