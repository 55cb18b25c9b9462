/* Carries a frame's timestamps, flags and metas to the new picture that an element made of it. */
#pragma once

#include "frame.h"

/* `info` describes `picture`. Metas follow a crop, a scaling or a warp where they can, and are
 * otherwise left behind. So are results after a warp, which the caller replaces. */
void gst_latch_frame_hand_over(const GstLatchFrame *frame, GstBuffer *picture,
                               const GstVideoInfo *info);
