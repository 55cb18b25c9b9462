/* GstMemory on a device, and pinned GstMemory on the host. */
#pragma once

#include <gst/gst.h>
#include <latch/matrix.h>

G_BEGIN_DECLS

/**
 * GST_LATCH_CAPS_FEATURE_MEMORY:
 *
 * The caps feature of video in device memory. Its buffers carry a #GstVideoMeta. They can be
 * mapped like any other, which on a GPU costs a copy.
 */
#define GST_LATCH_CAPS_FEATURE_MEMORY "memory:LatchMemory"

LATCH_API GstAllocator *gst_latch_allocator_new(LatchDevice *device, LatchMemoryKind kind);
LATCH_API GstBufferPool *gst_latch_buffer_pool_new(GstAllocator *allocator, GstCaps *caps,
                                                   guint min_buffers);
LATCH_API LatchMatrix *gst_latch_memory_peek_matrix(GstMemory *memory);

G_END_DECLS
