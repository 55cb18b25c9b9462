/* A made-up camera over a made-up scene, and the tracker behind it. */
#pragma once

#include "devices.h"

#include <latch/describe.h>
#include <latch/track.h>

typedef struct {
  double x, y;
} Spot;

/* All zero is the middle of the scene, upright and clean. */
typedef struct {
  double x, y;           /* how far the view has moved over the scene */
  double turn, zoom;     /* about the frame's centre: degrees, and a natural logarithm */
  double dimming;        /* 1 is black */
  double noise;          /* its sigma */
  LatchRectangle object; /* of the frame; something with a texture of its own */
} View;

typedef struct {
  int width, height;
  uint8_t *pixels; /* of the last view, until the test ends */
} Film;

Film film_new(int width, int height);
void film_shoot(Film film, View view);

/* Where a keypoint of one view lies in another. */
Spot film_carry(Film film, View from, LatchKeypoint keypoint, View to);
double film_error(Film film, View from, LatchKeypoint then, View to, LatchKeypoint now);

typedef struct {
  LatchStream *stream;
  LatchDescriber *describer;
  LatchMatcher *matcher;
  LatchTracker *tracker;
  int64_t frame;
} Chain;

/* A copy of one frame's results, until the test ends. */
typedef struct {
  int count, match_count;
  LatchKeypoint *points;
  uint8_t *descriptors;
  LatchTrack *tracks;
  LatchMatch *matches;
} Tracked;

Chain chain_new(LatchStream *stream, int budget);
void chain_describe_with(Chain *chain, LatchDescriberSettings settings);
void chain_free(Chain *chain);

/* Describes, matches and tracks the film's picture. `push` also checks what holds for any frame. */
LatchMatches *chain_queue(Chain *chain, Film film);
Tracked chain_push(Chain *chain, Film film);

/* The index of a track, or -1. */
int tracked_find(Tracked tracked, int64_t id);
