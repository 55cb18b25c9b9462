/* Carries an input's sound tracks into a video file: copied if its container takes them as they
 * are, and otherwise encoded again. */
#pragma once

#include "elements.h"

#include <stdatomic.h>

typedef struct {
  GstElement *muxer;
  _Atomic GstClockTime end;     /* the stream time after which sound is dropped */
  _Atomic GstClockTime written; /* and up to which it has gone to the muxer */
  GAsyncQueue *all_added;       /* gets one item, when the input has no more tracks */
} Sound;

/* For a muxer that is in the pipeline. */
void sound_init(Sound *sound, GstElement *muxer);

gboolean sound_can_copy(const Sound *sound, const GstCaps *caps);

/* Links a decoder's new pad, from its streaming thread. A track that is left out gets a warning. */
void sound_add_track(Sound *sound, GstPad *pad, const GstCaps *caps);

/* A muxer takes no track after its first frame, and a network camera's tracks appear one by one. So
 * the first frame waits, for a short time at most, until the decoder has added them all. */
void sound_wait_for_tracks(Sound *sound);
void sound_note_all_added(Sound *sound);
