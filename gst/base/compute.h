/* Where an element computes: its device, a stream of its own, and a limit on the frames whose work
 * is queued there. Elements read the first three fields; the functions are for the base classes. */
#pragma once

#include "messages.h"
#include "stop_watch.h"

#include <gst/latch/latch.h>
#include <gst/video/video.h>

enum {
  GST_LATCH_FRAMES_IN_FLIGHT = 4
};

typedef struct {
  LatchStream *stream;
  LatchMark end;
  GSList *borrowed; /* matrices over memory that is not ours, kept until the work has ended */
} GstLatchFrameInFlight;

typedef struct {
  GstElement *element;
  /* Both are NULL for an element without a `device` property. With device=auto they may change
   * from one frame to the next, and the element is then reset. */
  LatchDevice *device; /* changes under the object lock */
  LatchStream *stream;

  /* An element may set this if no frame's work depends on the last one's. With CUDA two streams
   * then take turns, so that one frame's wide kernels fill the GPU during another's narrow ones. */
  gboolean overlaps_frames;
  LatchStream *next_stream; /* NULL until they take turns */

  GstLatchStopWatch *stop_watch;
  GstLatchFrameInFlight in_flight[GST_LATCH_FRAMES_IN_FLIGHT]; /* a ring */
  guint current;                                               /* the frame being queued */
} GstLatchCompute;

/* Opens and closes the stream, between READY and PAUSED. Starting forgets an earlier failure. */
gboolean gst_latch_compute_start(GstLatchCompute *compute);
void gst_latch_compute_stop(GstLatchCompute *compute);

/* Replaces the device (NULL for none) and, once started, the stream. */
gboolean gst_latch_compute_use_device(GstLatchCompute *compute, LatchDevice *device);

/* For any thread: a new reference to the device, or NULL. */
LatchDevice *gst_latch_compute_dup_device(GstLatchCompute *compute);

/* Keeps a matrix over another plugin's memory until the current frame's work has ended. */
void gst_latch_compute_keep_borrowed(GstLatchCompute *compute, LatchMatrix *matrix);

/* Call it once a frame's work is queued. It blocks while too many frames are in flight. */
gboolean gst_latch_compute_end_frame(GstLatchCompute *compute);

/* Blocks until no frame is in flight. After a flush, a failed element also tries again. */
gboolean gst_latch_compute_drain(GstLatchCompute *compute);
void gst_latch_compute_flush(GstLatchCompute *compute);
