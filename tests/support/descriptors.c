#include "descriptors.h"

FeatureSet random_feature_set(int count) {
  FeatureSet set = {count, check_allocate((count + 1) * sizeof *set.keypoints),
                    check_allocate((count + 1) * sizeof *set.descriptors)};
  check_random_fill(set.descriptors, count * sizeof *set.descriptors);
  for (int i = 0; i < count; i++) {
    set.keypoints[i].x = check_random_between(0, FEATURE_SET_SIDE - 1);
    set.keypoints[i].y = check_random_between(0, FEATURE_SET_SIDE - 1);
  }
  return set;
}

void copy_feature(FeatureSet to, int to_index, FeatureSet from, int from_index, int flips) {
  to.keypoints[to_index] = from.keypoints[from_index];
  memmove(to.descriptors[to_index], from.descriptors[from_index], LATCH_DESCRIPTOR_BYTES);
  for (int i = 0; i < flips; i++) {
    int bit = check_random_between(0, LATCH_MAX_DISTANCE - 1);
    to.descriptors[to_index][bit / 8] ^= 1 << bit % 8;
  }
}

LatchFeatures *upload_feature_set(LatchStream *stream, FeatureSet set, int64_t frame) {
  LatchFeatures *features;
  CHECK_OK(latch_features_new(stream, (LatchFrameInfo){FEATURE_SET_SIDE, FEATURE_SET_SIDE, frame},
                              "made-up", set.keypoints, *set.descriptors, set.count, &features));
  return features;
}
