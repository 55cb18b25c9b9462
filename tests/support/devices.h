/* The devices that tests run on, and matrices that make mistakes show. */
#pragma once

#include "check.h"

#include <latch/matrix.h>

/* A stream on the device that LATCH_DEVICE names, which skips the test if that is an absent GPU;
 * and one on the CPU, to compare with. Both are borrowed, and last until the program ends. */
LatchStream *test_stream(void);
LatchStream *cpu_stream(void);

static inline LatchDevice *test_device(void) {
  return latch_stream_device(test_stream());
}

/* A view with a random offset and pitch into a larger matrix of noise. `pixels` has no padding. */
LatchMatrix *awkward_matrix(LatchStream *stream, LatchShape shape, const void *pixels);

/* The pixels without padding, until the test ends. */
void *matrix_pixels(const LatchMatrix *matrix);

size_t shape_bytes(LatchShape shape);

static inline LatchShape grey_shape(int width, int height) {
  return (LatchShape){width, height, LATCH_U8, 1};
}
