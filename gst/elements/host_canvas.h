/* Drawing on the rare formats that liblatch does not know, by way of the host. */
#pragma once

#include "base/output.h"

/* Replaces the frame's buffer with a copy that `draw` has drawn on. `draw` gets the picture at 8
 * bits and without subsampling; the samples that it leaves alone keep all their bits. */
gboolean gst_latch_draw_through_host(GstLatchFrame *frame, GstLatchRenderFunction draw,
                                     gpointer user_data);
