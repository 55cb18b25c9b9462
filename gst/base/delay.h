/* Base class of the filters that see some later frames before they give one out.
 *
 * It reports the latency, keeps each frame's timestamps, flags and metas and the events between
 * frames in order, and gives out what it holds before the end, a gap, a new segment or new caps.
 * It holds none of upstream's buffers, whose pool may have only two: the subclass copies pixels. */
#pragma once

#include "filter.h"

#define GST_TYPE_LATCH_DELAY (gst_latch_delay_get_type())
G_DECLARE_DERIVABLE_TYPE(GstLatchDelay, gst_latch_delay, GST, LATCH_DELAY, GstLatchFilter)

struct _GstLatchDelayClass {
  /* `render` draws the oldest frame taken, and lets go of it. Its frame has that one's metas, but
   * no pixels. `process` and `reset` are this class's own. */
  GstLatchFilterClass parent_class;

  /* How many frames of latency to report. Any thread may ask. */
  int (*choose_delay)(GstLatchDelay *self, gboolean is_live);

  /* Copies a frame. `delay` is what was chosen for `is_live`, and they change only when no frame is
   * held. */
  gboolean (*take)(GstLatchDelay *self, GstLatchFrame *frame, int delay, gboolean is_live);

  /* Whether the oldest frame should go out. Unless the source is live, that may be after more than
   * `delay` others. */
  gboolean (*is_ready)(GstLatchDelay *self);

  /* Drops every frame, and all that it knows of earlier ones. */
  void (*forget)(GstLatchDelay *self);
};
