/* Sharing a matrix's memory with PyTorch, CuPy, NumPy and others, through DLPack.
 *
 * The two structs are those of DLPack's own header, which may be included beside this one. A tensor
 * is indexed by row, column and, if there is more than one, channel.
 *
 * The ordering rule does not see the other library's work. Before liblatch uses the memory again,
 * and before the last reference to it goes, wait for that work or call latch_stream_follow_native()
 * between latch_matrix_begin_use() and latch_matrix_end_use(). */
#pragma once

#include <latch/matrix.h>

LATCH_BEGIN_DECLS

struct DLManagedTensor;          /* in a Python capsule named "dltensor" */
struct DLManagedTensorVersioned; /* in one named "dltensor_versioned" */

/* The tensor keeps the memory until its deleter is called. With NULL for the stream, the call
 * blocks until the matrix is idle. Otherwise work that follows `stream` may use the tensor: see
 * latch_stream_lead_native(). */
LATCH_API LatchStatus latch_matrix_to_dlpack(LatchStream *stream, LatchMatrix *matrix,
                                             struct DLManagedTensor **tensor);
LATCH_API LatchStatus latch_matrix_to_dlpack_versioned(LatchStream *stream, LatchMatrix *matrix,
                                                       struct DLManagedTensorVersioned **tensor);

/* A matrix over a tensor of the host or of a GPU's primary context, on that device. Its pixels must
 * be adjacent within a row; booleans become LATCH_U8. On success the matrix owns the tensor, and
 * calls its deleter as latch_matrix_wrap() calls `release`. A read-only tensor is refused. */
LATCH_API LatchStatus latch_matrix_from_dlpack(struct DLManagedTensor *tensor,
                                               LatchMatrix **matrix);
LATCH_API LatchStatus latch_matrix_from_dlpack_versioned(struct DLManagedTensorVersioned *tensor,
                                                         LatchMatrix **matrix);

LATCH_END_DECLS
