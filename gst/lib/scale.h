/* Moving coordinates to a frame of another size. */
#pragma once

#include <latch/keypoint.h>

#include <glib.h>

typedef struct {
  double x, y;
} GstLatchScale;

/* The edges of the frame stay where they are, and those lie half a pixel outside the centres. */
static inline double gst_latch_scale_position(double position, double factor) {
  return (position + 0.5) * factor - 0.5;
}

/* A scaled copy, for g_free(). */
LatchKeypoint *gst_latch_scale_keypoints(GstLatchScale scale, const LatchKeypoint *keypoints,
                                         gsize count);

/* The same mapping, after its source frame is scaled by `from` and its target by `to`. */
void gst_latch_scale_homography(GstLatchScale from, GstLatchScale to, const double homography[9],
                                double scaled[9]);
