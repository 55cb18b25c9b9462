#include "blobs.h"

#include <math.h>

Grey grey_flat(int width, int height, int value) {
  size_t size = (size_t)width * height;
  return (Grey){memset(check_allocate(size), value, size), width, height};
}

Grey grey_noise(int width, int height) {
  return (Grey){check_noise((size_t)width * height), width, height};
}

void grey_add_blob(Grey grey, double x, double y, double sigma, double contrast) {
  double reach = 3.5 * sigma;
  for (int row = (int)fmax(y - reach, 0); row <= fmin(y + reach, grey.height - 1); row++)
    for (int column = (int)fmax(x - reach, 0); column <= fmin(x + reach, grey.width - 1);
         column++) {
      uint8_t *pixel = &grey.pixels[row * grey.width + column];
      double squared = (column - x) * (column - x) + (row - y) * (row - y);
      *pixel = (uint8_t)fmin(fmax(*pixel + contrast * exp(-squared / (2 * sigma * sigma)) + 0.5, 0),
                             255);
    }
}

Grey grey_blobs(int width, int height) {
  Grey grey = grey_flat(width, height, 128);
  for (int i = 0; i < width * height / 120; i++) {
    double x = check_random_unit() * width, y = check_random_unit() * height;
    double sigma = 1.5 + 7 * pow(check_random_unit(), 4);
    grey_add_blob(grey, x, y, sigma, check_random_between(-70, 70));
  }
  return grey;
}

Described take_features(LatchFeatures *features) {
  const LatchKeypoint *keypoints;
  const uint8_t *descriptors;
  int count;
  CHECK_OK(latch_features_get_keypoints(features, &keypoints, &count));
  CHECK_OK(latch_features_get_descriptors(features, &descriptors, &count));
  Described described = {check_copy(keypoints, count * sizeof *keypoints),
                         check_copy(descriptors, (size_t)count * LATCH_DESCRIPTOR_BYTES), count};
  latch_features_unref(features);
  return described;
}

Described describe_grey(LatchStream *stream, const LatchDescriberSettings *settings, Grey grey) {
  LatchDescriber *describer;
  LatchFeatures *features;
  LatchMatrix *matrix = awkward_matrix(stream, grey_shape(grey.width, grey.height), grey.pixels);
  CHECK_OK(latch_describer_new(settings, &describer));
  CHECK_OK(latch_describe(stream, describer, matrix, 0, &features));
  latch_describer_unref(describer);
  latch_matrix_unref(matrix);
  return take_features(features);
}

void check_same_features(Described actual, Described expected) {
  CHECK_EQUAL(actual.count, expected.count);
  CHECK_BYTES(actual.keypoints, expected.keypoints, actual.count * sizeof(LatchKeypoint));
  CHECK_BYTES(actual.descriptors, expected.descriptors, actual.count * sizeof *actual.descriptors);
}
