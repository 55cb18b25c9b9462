/* What the elements that warp pictures share. */
#pragma once

#include "frame.h"

/* The default settings, with the chroma site that the caps state or imply. */
LatchWarpSettings gst_latch_warp_settings_for(const GstVideoInfo *info);

/* For a `render`: warps the frame's picture into `target`, and has its results and regions of
 * interest follow. It sets the chroma site itself. FALSE once an error is posted. */
gboolean gst_latch_frame_warp(GstLatchFrame *frame, const LatchImage *target, LatchWarp *warp,
                              LatchInterpolation interpolation, LatchBorder border);

/* The `interpolation` property, for a LatchInterpolation member. */
GParamSpec *gst_latch_interpolation_spec(void);
