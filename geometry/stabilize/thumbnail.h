/* Finds the shift between two frames that cannot be tracked, as when one is badly blurred, by
 * correlating small copies of them. That also tells such a frame from a cut. */
#pragma once

#include "meter.h"

#include <latch/image.h>

typedef struct {
  LatchImage pictures[2]; /* on the device: the latest frame, and the one before */
  Raster raster;
} Thumbnails;

/* They start as zeros, and may be used again after this. */
void latch_thumbnails_clear(Thumbnails *thumbnails);

/* `raster` is the frame's. `picture` is the frame, or a copy at any size. */
LatchStatus latch_thumbnails_add(LatchStream *stream, Thumbnails *thumbnails,
                                 const LatchImage *picture, Raster raster);

/* A copy that later frames leave as it is. Clear it too. */
Thumbnails latch_thumbnails_share(const Thumbnails *thumbnails);

/* Sets the step's motion, and takes back a cut, if the last two frames show one scene. Blocks. */
LatchStatus latch_thumbnails_bridge(LatchStream *stream, const Thumbnails *thumbnails, Step *step);
