/* Sharing a device between elements, and with the application. */
#pragma once

#include <gst/gst.h>
#include <latch/device.h>

G_BEGIN_DECLS

/**
 * GST_LATCH_CONTEXT_TYPE:
 *
 * The type of the #GstContext that holds a pipeline's shared device.
 */
#define GST_LATCH_CONTEXT_TYPE "gst.latch.device"

LATCH_API GstContext *gst_latch_context_new(LatchDevice *device);
LATCH_API GstContext *gst_latch_context_open(const gchar *name, GError **error);
LATCH_API LatchDevice *gst_latch_context_peek_device(const GstContext *context);

G_END_DECLS
