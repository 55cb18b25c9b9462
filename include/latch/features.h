/* Features: the keypoints of one picture with their descriptors.
 *
 * They are immutable and live on the device that made them. A handle exists as soon as the work is
 * queued; the functions that read it wait for that work alone. */
#pragma once

#include <latch/keypoint.h>
#include <latch/stream.h>

LATCH_BEGIN_DECLS

typedef struct LatchFeatures LatchFeatures;

typedef struct {
  int width, height; /* of the picture that the coordinates belong to */
  int64_t frame; /* the caller's number for that picture; LATCH_FRAME_REFERENCE if it has none */
} LatchFrameInfo;

enum {
  LATCH_FRAME_REFERENCE = -1
};

/* Addresses on the features' device, for the caller's own kernels. */
typedef struct {
  const int32_t *count;
  const LatchKeypoint *keypoints;
  const uint8_t *descriptors;
  int capacity; /* an upper bound on *count, known to the host */
} LatchFeaturePointers;

/* Features from stored descriptors (LATCH_DESCRIPTOR_BYTES each; up to 2^24 of them), to match
 * against. `keypoints` may be NULL. `arrangement_id` is what latch_features_arrangement_id() gave
 * for them. The arrays are free again when the call returns. The stream must not be NULL. */
LATCH_API LatchStatus latch_features_new(LatchStream *stream, LatchFrameInfo info,
                                         const char *arrangement_id, const LatchKeypoint *keypoints,
                                         const uint8_t *descriptors, int count,
                                         LatchFeatures **features);

/* The same features on the stream's device: a new reference if they are there, or else a copy,
 * which blocks until they are made. */
LATCH_API LatchStatus latch_features_transfer(LatchStream *stream, LatchFeatures *features,
                                              LatchFeatures **transferred);

LATCH_API LatchFeatures *latch_features_ref(LatchFeatures *features);
LATCH_API void latch_features_unref(LatchFeatures *features);

LATCH_API LatchDevice *latch_features_device(const LatchFeatures *features);
LATCH_API LatchFrameInfo latch_features_info(const LatchFeatures *features);

/* The id of the arrangement, mixed with the patch weights if there are any. */
LATCH_API const char *latch_features_arrangement_id(const LatchFeatures *features);

/* These two block until the features are made. The arrays last as long as the features.
 * Descriptors come down from a GPU on the first call. */
LATCH_API LatchStatus latch_features_get_keypoints(LatchFeatures *features,
                                                   const LatchKeypoint **keypoints, int *count);
LATCH_API LatchStatus latch_features_get_descriptors(LatchFeatures *features,
                                                     const uint8_t **descriptors, int *count);

/* Work queued on `stream` from now on may read these addresses; with NULL for the stream the call
 * blocks until any work may. Keep the features until that work has ended. */
LATCH_API LatchStatus latch_features_get_pointers(LatchStream *stream, LatchFeatures *features,
                                                  LatchFeaturePointers *pointers);

LATCH_END_DECLS
