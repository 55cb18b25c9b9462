/* A camera feeds an appsrc with frames that it drew beforehand, so that it costs next to nothing.
 */
#pragma once

#include "bench.h"

#include <gst/app/app.h>

enum {
  FRAMES_PER_SECOND = 30
};

typedef struct {
  GstBufferPool *pool;
  GPtrArray *frames;
  Pace pace;
  gint64 next_frame;
  double first_due; /* when a live camera's frame 0 is taken; 0 until it is asked for */
  double phase;     /* the share of a frame's time by which it lags the first camera */
  double taken;     /* when the latest frame was */
  int drops;        /* atomic */
  int is_off;       /* atomic; once set, no more frames come */
} Camera;

/* `eye` is 1 for the right camera of a stereo pair. */
bool camera_init(Camera *camera, const Bench *bench, const Row *row, int eye, GstAppSrc *source);
void camera_clear(Camera *camera);
