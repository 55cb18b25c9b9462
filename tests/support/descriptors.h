/* Made-up features, for tests of matching. */
#pragma once

#include "devices.h"

#include <latch/match.h>

typedef struct {
  int count;
  LatchKeypoint *keypoints;
  uint8_t (*descriptors)[LATCH_DESCRIPTOR_BYTES];
} FeatureSet;

enum {
  FEATURE_SET_SIDE = 100 /* of the frame that the keypoints lie in */
};

/* Unrelated descriptors at whole pixels, until the test ends. */
FeatureSet random_feature_set(int count);

/* Makes one feature a copy of another, with at most `flips` bits changed. */
void copy_feature(FeatureSet to, int to_index, FeatureSet from, int from_index, int flips);

LatchFeatures *upload_feature_set(LatchStream *stream, FeatureSet set, int64_t frame);
