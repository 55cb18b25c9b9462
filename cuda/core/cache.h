/* A device's released storage, kept with its fences for reuse. */
#pragma once

#include "storage.h"

typedef struct {
  pthread_mutex_t lock;
  LatchStorage *oldest;
  LatchDeviceUsage usage;
} LatchCache;

/* `owner` is NULL for memory that is not tied to a stream. */
LatchStatus latch_cache_take(LatchDevice *device, LatchStream *owner, LatchMemoryKind kind,
                             size_t size, LatchSpare spare, LatchStorage **storage);
void latch_cache_give_back(LatchStorage *storage);

/* Frees what a closed stream left behind. */
void latch_cache_forget(LatchDevice *device, const LatchStream *owner);
