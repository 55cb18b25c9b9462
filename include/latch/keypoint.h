/* The records that results are made of. Their layout never changes. */
#pragma once

#include <latch/base.h>

#include <assert.h>

enum {
  LATCH_DESCRIPTOR_BYTES = 64
};

typedef enum {
  /* A supplied keypoint that was off the image, masked or not a number. It keeps its index, its
   * descriptor is zero, and it is never matched or tracked. */
  LATCH_KEYPOINT_INVALID = 1 << 0,
} LatchKeypointFlags;

typedef struct {
  float x, y;     /* in the full frame: x right, y down, pixel centres at integers */
  float size;     /* the side of the described window, in pixels of the full frame */
  float angle;    /* degrees from 0 up to 360, from the x axis towards the y axis */
  float response; /* the corner's strength */
  uint32_t flags; /* LatchKeypointFlags */
} LatchKeypoint;

typedef struct {
  int32_t here;     /* index of a keypoint of this frame */
  int32_t there;    /* index of a keypoint of what the frame was matched against */
  int32_t distance; /* Hamming distance of their descriptors, 0 to 512 */
} LatchMatch;

typedef struct {
  int64_t id;  /* -1 for none; never reused */
  int64_t age; /* frames since the track began */
} LatchTrack;

static_assert(sizeof(LatchKeypoint) == 24, "LatchKeypoint is frozen");
static_assert(sizeof(LatchMatch) == 12, "LatchMatch is frozen");
static_assert(sizeof(LatchTrack) == 16, "LatchTrack is frozen");
