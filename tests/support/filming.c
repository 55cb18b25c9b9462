#include "filming.h"

#include <math.h>

enum {
  SCENE_SIDE = 768,
  SCENE_TILES = 14000,
  BLUR_PASSES = 2,
};

typedef float Scene[SCENE_SIDE][SCENE_SIDE];

/* The scene is the same whichever test asks first, so it has a generator of its own. */
static unsigned next_number(unsigned *state, unsigned limit) {
  *state = *state * 1664525 + 1013904223;
  return (*state >> 12) % limit;
}

/* Overlapping translucent rectangles, softened as by a lens. */
static void paint_scene(Scene scene) {
  unsigned state = 1;
  for (int tile = 0; tile < SCENE_TILES; tile++) {
    unsigned left = next_number(&state, SCENE_SIDE), width = 4 + next_number(&state, 20);
    unsigned top = next_number(&state, SCENE_SIDE), height = 4 + next_number(&state, 20);
    float grey = next_number(&state, 256);
    for (unsigned y = top; y < top + height; y++)
      for (unsigned x = left; x < left + width; x++) {
        float *pixel = &scene[y % SCENE_SIDE][x % SCENE_SIDE];
        *pixel = 0.3f * *pixel + 0.7f * grey;
      }
  }
  for (int pass = 0; pass < BLUR_PASSES; pass++)
    for (int y = 0; y < SCENE_SIDE - 1; y++)
      for (int x = 0; x < SCENE_SIDE - 1; x++)
        scene[y][x] = (scene[y][x] + scene[y][x + 1] + scene[y + 1][x] + scene[y + 1][x + 1]) / 4;
}

static double scene_at(Spot spot) {
  static Scene scene;
  static bool is_painted;
  if (!is_painted)
    paint_scene(scene);
  is_painted = true;
  int x = (int)spot.x, y = (int)spot.y;
  CHECK(x >= 0 && y >= 0 && x < SCENE_SIDE - 1 && y < SCENE_SIDE - 1);
  double right = spot.x - x, down = spot.y - y;
  return (scene[y][x] * (1 - right) + scene[y][x + 1] * right) * (1 - down) +
         (scene[y + 1][x] * (1 - right) + scene[y + 1][x + 1] * right) * down;
}

/* A step of one pixel to the right in the frame, as a step in the scene. */
static Spot view_axis(View view) {
  double turn = -view.turn * M_PI / 180;
  return (Spot){exp(-view.zoom) * cos(turn), exp(-view.zoom) * sin(turn)};
}

static Spot to_scene(Film film, View view, Spot axis, double x, double y) {
  x -= film.width / 2.0;
  y -= film.height / 2.0;
  return (Spot){SCENE_SIDE / 2.0 + view.x + axis.x * x - axis.y * y,
                SCENE_SIDE / 2.0 + view.y + axis.y * x + axis.x * y};
}

/* The sum of four random bytes, scaled to a sigma of 1. */
static double random_normal(void) {
  uint32_t bits = check_random();
  int sum = (int)((bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24));
  return (sum - 510) / 147.8;
}

Film film_new(int width, int height) {
  return (Film){width, height, check_allocate((size_t)width * height)};
}

void film_shoot(Film film, View view) {
  Spot axis = view_axis(view);
  for (int y = 0; y < film.height; y++)
    for (int x = 0; x < film.width; x++) {
      int across = x - view.object.x, down = y - view.object.y;
      bool is_hidden =
          across >= 0 && across < view.object.width && down >= 0 && down < view.object.height;
      /* The object is a corner of the scene that no view reaches. */
      double grey = scene_at(is_hidden ? (Spot){down, across} : to_scene(film, view, axis, x, y));
      grey = grey * (1 - view.dimming) + view.noise * random_normal();
      film.pixels[y * film.width + x] = grey < 0 ? 0 : grey > 255 ? 255 : (int)(grey + 0.5);
    }
}

Spot film_carry(Film film, View from, LatchKeypoint keypoint, View to) {
  Spot spot = to_scene(film, from, view_axis(from), keypoint.x, keypoint.y);
  Spot axis = view_axis((View){.turn = -to.turn, .zoom = -to.zoom});
  double x = spot.x - SCENE_SIDE / 2.0 - to.x, y = spot.y - SCENE_SIDE / 2.0 - to.y;
  return (Spot){film.width / 2.0 + axis.x * x - axis.y * y,
                film.height / 2.0 + axis.y * x + axis.x * y};
}

double film_error(Film film, View from, LatchKeypoint then, View to, LatchKeypoint now) {
  Spot truth = film_carry(film, from, then, to);
  return hypot(now.x - truth.x, now.y - truth.y);
}

Chain chain_new(LatchStream *stream, int budget) {
  Chain chain = {stream};
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  settings.max_keypoints = budget;
  chain_describe_with(&chain, settings);
  CHECK_OK(latch_matcher_new(NULL, &chain.matcher));
  CHECK_OK(latch_tracker_new(NULL, &chain.tracker));
  return chain;
}

void chain_describe_with(Chain *chain, LatchDescriberSettings settings) {
  latch_describer_unref(chain->describer);
  CHECK_OK(latch_describer_new(&settings, &chain->describer));
}

void chain_free(Chain *chain) {
  latch_tracker_free(chain->tracker);
  latch_matcher_free(chain->matcher);
  latch_describer_unref(chain->describer);
}

LatchMatches *chain_queue(Chain *chain, Film film) {
  LatchMatrix *grey =
      awkward_matrix(chain->stream, grey_shape(film.width, film.height), film.pixels);
  LatchFeatures *features;
  LatchMatches *matches, *tracked;
  CHECK_OK(latch_describe(chain->stream, chain->describer, grey, chain->frame++, &features));
  CHECK_OK(latch_matcher_push(chain->stream, chain->matcher, features, &matches));
  CHECK_OK(latch_tracker_push(chain->stream, chain->tracker, grey, matches, &tracked));
  latch_matches_unref(matches);
  latch_features_unref(features);
  latch_matrix_unref(grey);
  return tracked;
}

Tracked chain_push(Chain *chain, Film film) {
  LatchMatches *result = chain_queue(chain, film);
  const LatchKeypoint *points;
  const uint8_t *descriptors;
  const LatchTrack *tracks;
  const LatchMatch *matches;
  int count, match_count;
  CHECK_OK(latch_features_get_keypoints(latch_matches_here(result), &points, &count));
  CHECK_OK(latch_features_get_descriptors(latch_matches_here(result), &descriptors, &count));
  CHECK_OK(latch_matches_get_tracks(result, &tracks, &count));
  CHECK_OK(latch_matches_get_list(result, &matches, &match_count));
  Tracked tracked = {count,
                     match_count,
                     check_copy(points, count * sizeof *points),
                     check_copy(descriptors, (size_t)count * LATCH_DESCRIPTOR_BYTES),
                     check_copy(tracks, count * sizeof *tracks),
                     check_copy(matches, match_count * sizeof *matches)};
  latch_matches_unref(result);
  for (int i = 0; i < count; i++) {
    LatchKeypoint point = tracked.points[i];
    CHECK(tracked.tracks[i].id >= 0 && tracked_find(tracked, tracked.tracks[i].id) == i);
    CHECK(point.x > 0 && point.x < film.width && point.y > 0 && point.y < film.height);
    CHECK(point.angle >= 0 && point.angle < 360);
  }
  return tracked;
}

int tracked_find(Tracked tracked, int64_t id) {
  for (int i = 0; i < tracked.count; i++)
    if (tracked.tracks[i].id == id)
      return i;
  return -1;
}
