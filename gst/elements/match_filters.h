/* The properties that cudamatch and latchcrossmatch share. */
#pragma once

#include "base/worker.h"

/* An element numbers its own properties from here. */
enum {
  GST_LATCH_MATCH_FILTERS_END = 6
};

void gst_latch_match_filters_install(GObjectClass *klass);
void gst_latch_match_filters_set(LatchMatchSettings *settings, guint id, const GValue *value);
void gst_latch_match_filters_get(const LatchMatchSettings *settings, guint id, GValue *value);
