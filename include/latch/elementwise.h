/* Copying through a mask, filling, and changing depth.
 *
 * All the matrices of a call have one width and height, and are on the stream's device. A mask has
 * unsigned 8-bit depth, and one channel or as many as the target; where it is 0, the target keeps
 * its value. The target may be the source or the mask itself, but may not otherwise overlap them.
 *
 * A value is stored in an integer depth rounded to the nearest, with ties to even, and clamped to
 * the depth's range; NaN becomes 0. In a floating-point depth it is rounded to the nearest, may
 * become infinite, and every NaN becomes the positive quiet NaN with no payload. */
#pragma once

#include <latch/matrix.h>

LATCH_BEGIN_DECLS

/* Copies the bytes of the pixels that `mask` selects; with NULL for the mask, of all pixels. */
LATCH_API LatchStatus latch_matrix_copy_masked(LatchStream *stream, const LatchMatrix *source,
                                               const LatchMatrix *mask, LatchMatrix *target);

/* `values` holds one number for each of the target's channels. `mask` may be NULL. */
LATCH_API LatchStatus latch_matrix_fill(LatchStream *stream, const double *values,
                                        const LatchMatrix *mask, LatchMatrix *target);

/* target = source * scale + offset, between any two depths with the same channels. It is one fused
 * multiply-add: in double precision if either depth is LATCH_F64 or both are LATCH_S32, and
 * otherwise in single. */
LATCH_API LatchStatus latch_matrix_convert(LatchStream *stream, const LatchMatrix *source,
                                           double scale, double offset, LatchMatrix *target);

LATCH_END_DECLS
