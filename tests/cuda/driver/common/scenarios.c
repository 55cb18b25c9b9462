#include "scenarios.h"

#include "check.h"

#include <latch/latch.h>

enum {
  WIDTH = 72,
  HEIGHT = 64,
};
static const LatchShape shape = {WIDTH, HEIGHT, LATCH_U8, 1};

static void fold(uint64_t *digest, const void *bytes, size_t size) {
  const uint64_t odd_multiplier = 0x100000001b3;
  for (size_t i = 0; i < size; i++)
    *digest = (*digest + 1 + ((const uint8_t *)bytes)[i]) * odd_multiplier;
}

/* Squares of scattered greys, which have corners. */
static LatchStatus upload_picture(LatchStream *stream, int shift, LatchMatrix **picture) {
  uint8_t pixels[HEIGHT][WIDTH];
  for (unsigned y = 0; y < HEIGHT; y++)
    for (unsigned x = 0; x < WIDTH; x++) {
      unsigned square = y / 5 * WIDTH + (x + shift) / 5;
      pixels[y][x] = square * square * 2654435761U >> 24;
    }
  LatchStatus status =
      latch_matrix_new(latch_stream_device(stream), LATCH_MEMORY_DEVICE, shape, picture);
  return THEN(latch_matrix_upload(stream, pixels, WIDTH, *picture));
}

static LatchStatus fold_matrix(LatchStream *stream, const LatchMatrix *matrix, size_t row_bytes,
                               uint64_t *digest) {
  LatchMatrix *pinned = NULL;
  void *pixels;
  LatchStatus status = latch_matrix_clone(stream, matrix, LATCH_MEMORY_PINNED, &pinned);
  if (THEN(latch_matrix_map(pinned, LATCH_READ, &pixels)) == LATCH_OK)
    fold(digest, pixels, row_bytes * latch_matrix_shape(matrix).height);
  latch_matrix_unref(pinned);
  return status;
}

static LatchStatus copy(LatchStream *first, LatchStream *second, uint64_t *digest) {
  LatchMatrix *picture = NULL, *clone = NULL;
  LatchTimer *timer = NULL;
  double seconds;
  LatchStatus status = upload_picture(first, 0, &picture);
  THEN(latch_timer_new(second, &timer));
  THEN(latch_timer_start(timer));
  THEN(latch_matrix_clone(second, picture, LATCH_MEMORY_DEVICE, &clone));
  THEN(fold_matrix(first, clone, WIDTH, digest));
  THEN(latch_timer_stop(timer, &seconds));
  latch_timer_free(timer);
  latch_matrix_unref(clone);
  latch_matrix_unref(picture);
  return status;
}

static LatchStatus convert(LatchStream *first, LatchStream *second, uint64_t *digest) {
  LatchImage grey = {LATCH_FORMAT_GRAY8, WIDTH, HEIGHT};
  LatchImage colour = {LATCH_FORMAT_RGBA, WIDTH / 2, HEIGHT / 2};
  LatchStatus status = upload_picture(first, 0, &grey.planes[0]);
  THEN(latch_image_allocate(latch_stream_device(first), LATCH_MEMORY_DEVICE, &colour));
  THEN(latch_image_convert(second, &grey, &colour, NULL));
  THEN(fold_matrix(first, colour.planes[0], colour.width * 4, digest));
  latch_image_release(&colour);
  latch_image_release(&grey);
  return status;
}

static LatchStatus stereo(LatchStream *first, LatchStream *second, uint64_t *digest) {
  const LatchRectangle corner = {0, 0, 32, 8};
  LatchStereoSettings settings = LATCH_STEREO_SETTINGS_INIT;
  settings.method = LATCH_STEREO_SGM; /* which has the most scratch memory */
  settings.disparities = LATCH_MIN_DISPARITIES;
  LatchMatrix *picture = NULL, *left = NULL, *right = NULL, *disparity = NULL;
  LatchStatus status = upload_picture(first, 0, &picture);
  THEN(latch_matrix_view(picture, corner, &left));
  THEN(latch_matrix_view(picture, (LatchRectangle){2, 0, corner.width, corner.height}, &right));
  THEN(latch_matrix_new(latch_stream_device(first), LATCH_MEMORY_DEVICE,
                        (LatchShape){corner.width, corner.height, LATCH_U16, 1}, &disparity));
  THEN(latch_stereo_match(second, &settings, left, right, disparity));
  THEN(fold_matrix(first, disparity, corner.width * sizeof(uint16_t), digest));
  latch_matrix_unref(disparity);
  latch_matrix_unref(right);
  latch_matrix_unref(left);
  latch_matrix_unref(picture);
  return status;
}

static LatchStatus fold_matches(LatchMatches *matches, uint64_t *digest) {
  const LatchMatch *list;
  const uint8_t *descriptors;
  int count;
  LatchStatus status = latch_matches_get_list(matches, &list, &count);
  if (status == LATCH_OK) {
    CHECK(count > 0);
    fold(digest, list, count * sizeof *list);
  }
  THEN(latch_features_get_descriptors(latch_matches_here(matches), &descriptors, &count));
  if (status == LATCH_OK)
    fold(digest, descriptors, count * LATCH_DESCRIPTOR_BYTES);
  return status;
}

static LatchStatus fit_and_draw(LatchStream *stream, LatchMatches *matches,
                                const LatchImage *image) {
  LatchGeometryFrame here = {.width = WIDTH, .height = HEIGHT}, there = here;
  LatchFeatures *features = latch_matches_here(matches);
  const LatchMatch *list = NULL;
  int count = 0;
  LatchGeometry *geometry = NULL;
  LatchOverlay *overlay = NULL;
  LatchStatus status = latch_matches_get_list(matches, &list, &count);
  THEN(latch_features_get_keypoints(features, &here.keypoints, &here.keypoint_count));
  THEN(latch_features_get_keypoints(latch_matches_there(matches), &there.keypoints,
                                    &there.keypoint_count));
  THEN(latch_geometry_fit(&here, &there, list, count, NULL, &geometry));
  THEN(latch_overlay_new(NULL, &overlay));
  THEN(latch_overlay_draw(stream, overlay, image, features, matches, geometry));
  latch_overlay_free(overlay);
  latch_geometry_unref(geometry);
  return status;
}

/* A masked picture is looked for in itself, and the result is drawn on it. */
static LatchStatus find(LatchStream *first, LatchStream *second, uint64_t *digest) {
  static const uint8_t mask[] = {255, 255, 255, 0};
  LatchDescriberSettings describing = LATCH_DESCRIBER_SETTINGS_INIT;
  describing.max_keypoints = 8;
  describing.levels = 1;
  describing.mask = (LatchMask){mask, 2, 2, 2};
  LatchMatchSettings matching = LATCH_MATCH_SETTINGS_INIT;
  matching.mode = LATCH_MATCH_REFERENCE;
  LatchImage image = {LATCH_FORMAT_GRAY8, WIDTH, HEIGHT};
  LatchDescriber *describer = NULL;
  LatchFeatures *features = NULL;
  LatchMatches *matches = NULL;
  LatchStatus status = latch_describer_new(&describing, &describer);
  THEN(upload_picture(first, 0, &image.planes[0]));
  THEN(latch_describe(first, describer, image.planes[0], 0, &features));
  THEN(latch_match(second, &matching, features, features, &matches));
  THEN(fit_and_draw(first, matches, &image));
  THEN(fold_matrix(second, image.planes[0], WIDTH, digest));
  latch_matches_unref(matches);
  latch_features_unref(features);
  latch_describer_unref(describer);
  latch_image_release(&image);
  return status;
}

static LatchStatus track(LatchStream *first, LatchStream *second, uint64_t *digest) {
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  settings.max_keypoints = 8;
  settings.levels = 2;
  LatchDescriber *describer = NULL;
  LatchMatcher *matcher = NULL;
  LatchTracker *tracker = NULL;
  LatchStatus status = latch_describer_new(&settings, &describer);
  THEN(latch_matcher_new(NULL, &matcher));
  THEN(latch_tracker_new(NULL, &tracker));
  for (int frame = 0; frame < 2; frame++) {
    LatchMatrix *picture = NULL;
    LatchFeatures *features = NULL;
    LatchMatches *matches = NULL, *tracked = NULL;
    THEN(upload_picture(first, frame, &picture));
    THEN(latch_describe_excluding(first, describer, picture, frame, &(LatchRectangle){0, 0, 2, 2},
                                  frame, &features));
    THEN(latch_matcher_push(second, matcher, features, &matches));
    THEN(latch_tracker_push(first, tracker, picture, matches, &tracked));
    if (frame > 0) {
      THEN(fold_matches(matches, digest));
      THEN(fold_matches(tracked, digest));
    }
    latch_matches_unref(tracked);
    latch_matches_unref(matches);
    latch_features_unref(features);
    latch_matrix_unref(picture);
  }
  latch_tracker_free(tracker);
  latch_matcher_free(matcher);
  latch_describer_unref(describer);
  return status;
}

enum {
  SMALL_SIDE = 16
};

static LatchStatus upload_small(LatchStream *stream, int shift, LatchImage *image) {
  LatchMatrix *picture = NULL;
  *image = (LatchImage){LATCH_FORMAT_GRAY8, SMALL_SIDE, SMALL_SIDE};
  LatchStatus status = upload_picture(stream, shift, &picture);
  THEN(latch_matrix_view(picture, (LatchRectangle){0, 0, SMALL_SIDE, SMALL_SIDE}, image->planes));
  latch_matrix_unref(picture);
  return status;
}

/* A lens with a homography after it. The stabiliser's warps are meshes. */
static LatchStatus warp(LatchStream *first, LatchStream *second, uint64_t *digest) {
  LatchIntrinsics view = LATCH_INTRINSICS_INIT;
  view.width = view.height = SMALL_SIDE;
  view.fx = view.fy = SMALL_SIDE;
  view.cx = view.cy = SMALL_SIDE / 2.0;
  LatchCamera *camera = NULL;
  LatchWarp *lens = NULL, *both = NULL;
  LatchImage source, target = {LATCH_FORMAT_GRAY8, SMALL_SIDE, SMALL_SIDE};
  LatchStatus status = upload_small(first, 0, &source);
  THEN(latch_image_allocate(latch_stream_device(first), LATCH_MEMORY_DEVICE, &target));
  THEN(latch_camera_new(&view, &camera));
  THEN(latch_camera_choose_view(camera, 1, &view));
  THEN(latch_warp_new_lens(camera, NULL, &view, &lens));
  THEN(latch_warp_append_homography(lens, (double[]){1, 0.1, 0, 0, 1, 0.5, 0, 0, 1}, &both));
  THEN(latch_image_warp(second, &source, &target, both, NULL));
  THEN(fold_matrix(first, target.planes[0], SMALL_SIDE, digest));
  latch_warp_unref(both);
  latch_warp_unref(lens);
  latch_camera_unref(camera);
  latch_image_release(&target);
  latch_image_release(&source);
  return status;
}

static LatchStatus stabilize_with(int backlog, LatchStream *first, LatchStream *second,
                                  uint64_t *digest) {
  LatchStabilizerSettings settings = LATCH_STABILIZER_SETTINGS_INIT;
  settings.backlog = backlog;
  settings.look_ahead = 1;
  LatchStabilizer *stabilizer = NULL;
  LatchImage image = {0};
  LatchStatus status = latch_stabilizer_new(&settings, &stabilizer);
  THEN(upload_small(first, 0, &image));
  for (int frame = 0; frame < 2; frame++) {
    LatchKeypoint points[SMALL_SIDE];
    LatchTrack tracks[SMALL_SIDE];
    for (int i = 0; i < SMALL_SIDE; i++) {
      points[i] = (LatchKeypoint){i - frame, i * 7 % SMALL_SIDE};
      tracks[i] = (LatchTrack){i};
    }
    THEN(latch_stabilizer_push_tracked(second, stabilizer, &image, points, tracks, SMALL_SIDE));
  }
  THEN(latch_stabilizer_pull(first, stabilizer, &image, NULL, NULL));
  THEN(fold_matrix(second, image.planes[0], SMALL_SIDE, digest));
  latch_stabilizer_free(stabilizer);
  latch_image_release(&image);
  return status;
}

static LatchStatus stabilize(LatchStream *first, LatchStream *second, uint64_t *digest) {
  return stabilize_with(0, first, second, digest);
}

static LatchStatus stabilize_on_threads(LatchStream *first, LatchStream *second, uint64_t *digest) {
  return stabilize_with(2, first, second, digest);
}

static LatchStatus steady_frame(LatchStream *first, LatchStream *second,
                                LatchStabilizer *stabilizer, int shift, uint64_t *digest) {
  LatchImage image = {LATCH_FORMAT_GRAY8, WIDTH, HEIGHT};
  LatchStatus status = upload_picture(first, shift, &image.planes[0]);
  THEN(latch_stabilizer_push(first, stabilizer, &image));
  THEN(latch_stabilizer_pull(second, stabilizer, &image, NULL, NULL));
  THEN(fold_matrix(first, image.planes[0], WIDTH, digest));
  latch_image_release(&image);
  return status;
}

static LatchStatus hold_a_tripod(LatchStream *first, LatchStream *second, uint64_t *digest) {
  LatchStabilizerSettings settings = LATCH_STABILIZER_SETTINGS_INIT;
  settings.mode = LATCH_STABILIZE_TRIPOD;
  settings.look_ahead = 0;
  LatchStabilizer *stabilizer = NULL;
  LatchStatus status = latch_stabilizer_new(&settings, &stabilizer);
  for (int frame = 0; frame < 6; frame++) /* The sixth is matched with the first. */
    THEN(steady_frame(first, second, stabilizer, frame % 2, digest));
  if (stabilizer && status != LATCH_OK) /* A failure costs only its own frame. */
    CHECK_OK(steady_frame(first, second, stabilizer, 0, digest));
  latch_stabilizer_free(stabilizer);
  return status;
}

const Scenario tripod_scenario = {"tripod", hold_a_tripod};
const Scenario backlog_scenario = {"backlog", stabilize_on_threads};

const Scenario scenarios[] = {{"copy", copy},  {"convert", convert}, {"stereo", stereo},
                              {"find", find},  {"warp", warp},       {"stabilize", stabilize},
                              {"track", track}};
const int scenario_count = COUNT_OF(scenarios);

LatchStatus scenario_run(const Scenario *scenario, LatchDeviceKind kind, int index,
                         uint64_t *digest) {
  LatchDevice *device = NULL;
  LatchStream *first = NULL, *second = NULL;
  *digest = 0;
  LatchStatus status = latch_device_open(kind, index, &device);
  THEN(latch_stream_new(device, &first));
  THEN(latch_stream_new(device, &second));
  THEN(scenario->run(first, second, digest));
  latch_stream_free(second);
  latch_stream_free(first);
  latch_device_unref(device);
  return status;
}
