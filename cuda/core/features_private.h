#pragma once

#include "feature_arrays.h"
#include "hash.h"
#include "storage.h"

#include <latch/describe.h>

struct LatchFeatures {
  atomic_int references;
  LatchFrameInfo info;
  char arrangement_id[LATCH_ARRANGEMENT_ID_BYTES];
  LatchDescriber *describer; /* NULL for stored descriptors */
  FeatureArrays arrays;
  /* The job that makes the features writes both; other jobs read `storage`. */
  LatchStorage *storage, *mirror;

  pthread_mutex_t lock; /* guards the next */
  LatchStorage *descriptor_mirror;
};

/* Empty features for a job to fill in. `describer` may be NULL. */
LatchStatus latch_features_allocate(LatchStream *stream, LatchFrameInfo info,
                                    const char *arrangement_id, LatchDescriber *describer,
                                    int capacity, LatchFeatures **features);

/* Device memory for a result, and pinned memory that mirrors its first `mirror_size` bytes. On the
 * CPU the two are references to one storage. */
LatchStatus latch_storage_new_mirrored(LatchStream *stream, size_t size, size_t mirror_size,
                                       LatchStorage **storage, LatchStorage **mirror);

/* Returns `status`. If that is a failure, releases `*features` and sets it to NULL. */
LatchStatus latch_features_keep_if(LatchStatus status, LatchFeatures **features);
