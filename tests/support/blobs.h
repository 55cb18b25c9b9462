/* Generated grey pictures with corners at known places, and their features. */
#pragma once

#include "devices.h"

#include <latch/describe.h>

/* The pixels last until the test ends. */
typedef struct {
  uint8_t *pixels;
  int width, height;
} Grey;

Grey grey_flat(int width, int height, int value);
Grey grey_noise(int width, int height);

/* Random light and dark spots of many sizes. */
Grey grey_blobs(int width, int height);

/* Adds a Gaussian spot. */
void grey_add_blob(Grey grey, double x, double y, double sigma, double contrast);

/* Copies that last until the test ends. */
typedef struct {
  LatchKeypoint *keypoints;
  uint8_t (*descriptors)[LATCH_DESCRIPTOR_BYTES];
  int count;
} Described;

/* Reads the features and releases them. */
Described take_features(LatchFeatures *features);

Described describe_grey(LatchStream *stream, const LatchDescriberSettings *settings, Grey grey);
void check_same_features(Described actual, Described expected);
