/* One input, of any kind, as upright and progressive frames with timestamps. */
#pragma once

#include "job.h"
#include "sound.h"

#include <stdatomic.h>

typedef struct {
  const char *name;
  GPtrArray *pictures; /* NULL unless it is made of pictures */
  GstElement *decoder;
  GstElement *first, *flip, *last; /* of the elements that its video goes through */
  Sound *sound;                    /* where its sound goes; NULL to leave it out */
  gboolean is_deep;                /* whether its frames are YUV of over 8 bits */

  GstClockTime frame_duration, next_time; /* for frames without a timestamp */
  _Atomic guint64 frames;
  _Atomic GstClockTime video_end, end; /* the stream time reached by the video, and by any stream */
  _Atomic GstClockTime cut;            /* frames are dropped once the video has reached this */
  int polls_left;                      /* while an interruption waits for that */
} Input;

/* The caller links `last`. The input must outlive the pipeline. */
void input_add(Input *input, GstBin *pipeline, const char *name, const Request *request);

/* Ends its video and its sound together, at the later of the times that they have reached. It does
 * not block, and needs the main loop. */
void input_interrupt(Input *input);

/* GST_CLOCK_TIME_NONE if it is not known. */
GstClockTime input_get_duration(const Input *input);

/* Warns, or ends the program, if it gave less than it should have. */
void input_check_whole(const Input *input);
