/* Prints a hash of the results of every operation, for tests/on-arm to compare between processors.
 *
 * The inputs must not depend on the processor. So they use no function of the maths library, and no
 * expression draws two random numbers, as compilers evaluate arguments in different orders. */
#include "patchwork.h"

#include "core/device_private.h"
#include "images.h"
#include "ops/operation_numbers.h"

#include <latch/epipolar.h>
#include <latch/latch.h>
#include <latch/motion.h>
#include <latch/stabilize.h>

#include <inttypes.h>
#include <stdio.h>

enum {
  FILM_WIDTH = 283,
  FILM_HEIGHT = 211,
};

static const char *const operation_names[] = {
#define LATCH_OPERATION(name, Job) #name,
#include "ops/operations.def"
#undef LATCH_OPERATION
};
static bool has_run[COUNT_OF(operation_names)];

static LatchStatus note_and_run(LatchQueue *queue, const LatchWork *work) {
  has_run[work->operation.number] = true;
  return latch_cpu_backend.run(queue, work);
}

/* The CPU's stream, on which operations are noted. */
static LatchStream *stream(void) {
  static LatchBackend noting;
  if (!noting.run) {
    noting = latch_cpu_backend;
    noting.run = note_and_run;
    latch_stream_device(cpu_stream())->backend = &noting;
  }
  return cpu_stream();
}

/* FNV-1a. An empty result would compare equal whatever the code did. */
static void print_hash(const char *what, const void *bytes, size_t size) {
  CHECK_THAT(bytes && size > 0, "there is no result for %s", what);
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < size; i++)
    hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
  printf("# %s: %zu bytes, %016" PRIx64 "\n", what, size, hash);
}

static void hash_matrix(const char *what, const LatchMatrix *matrix) {
  print_hash(what, matrix_pixels(matrix), shape_bytes(latch_matrix_shape(matrix)));
}

static void hash_and_release(const char *what, LatchImage *image) {
  for (int i = 0; i < LATCH_MAX_PLANES && image->planes[i]; i++)
    hash_matrix(what, image->planes[i]);
  latch_image_release(image);
}

static void hash_features(LatchFeatures *features) {
  const LatchKeypoint *keypoints;
  const uint8_t *descriptors;
  int count;
  CHECK_OK(latch_features_get_keypoints(features, &keypoints, &count));
  CHECK_OK(latch_features_get_descriptors(features, &descriptors, &count));
  print_hash("keypoints", keypoints, count * sizeof *keypoints);
  print_hash("descriptors", descriptors, (size_t)count * LATCH_DESCRIPTOR_BYTES);
}

static void hash_matches(LatchMatches *matches) {
  const LatchMatch *list;
  const LatchTrack *tracks;
  int count;
  hash_features(latch_matches_here(matches));
  CHECK_OK(latch_matches_get_tracks(matches, &tracks, &count));
  print_hash("tracks", tracks, count * sizeof *tracks);
  CHECK_OK(latch_matches_get_list(matches, &list, &count));
  if (latch_matches_there(matches))
    print_hash("matches", list, count * sizeof *list);
}

static LatchMatrix *noise_matrix(LatchShape shape) {
  return awkward_matrix(stream(), shape, NULL);
}

static LatchImage noise_image(LatchFormat format, int width, int height) {
  HostImage host = host_image_random(format, width, height);
  return image_upload(stream(), &host, false);
}

/* Random bits in a floating-point source include huge values, subnormals and NaNs. */
TEST(elementwise) {
  for (LatchDepth to = LATCH_U8; to <= LATCH_F64; to++) {
    LatchShape shape = {67, 9, to, 3};
    LatchMatrix *target = noise_matrix(shape), *mask = noise_matrix(grey_shape(67, 9));
    CHECK_OK(latch_matrix_fill(stream(), (double[]){-100.5, 2.5, 1e10}, mask, target));
    hash_matrix("filled", target);
    for (shape.depth = LATCH_U8; shape.depth <= LATCH_F64; shape.depth++) {
      LatchMatrix *source = noise_matrix(shape);
      CHECK_OK(latch_matrix_convert(stream(), source, -0.37, 11.1, target));
      hash_matrix("converted", target);
      latch_matrix_unref(source);
    }
    latch_matrix_unref(target);
    latch_matrix_unref(mask);
  }
}

TEST(images) {
  const LatchConvertSettings brighter = {sizeof brighter, 1.7f, -40};
  for (int from = 0; from < FORMAT_COUNT; from++) {
    LatchImage source = noise_image(from, 75, 21);
    for (int to = 0; to < FORMAT_COUNT; to++) {
      LatchImage same_size = noise_image(to, 75, 21), scaled = noise_image(to, 31, 26);
      CHECK_OK(latch_image_convert(stream(), &source, &same_size, to % 2 ? &brighter : NULL));
      CHECK_OK(latch_image_convert(stream(), &source, &scaled, from % 2 ? &brighter : NULL));
      hash_and_release("repacked", &same_size);
      hash_and_release("scaled", &scaled);
    }
    const LatchStroke strokes[] = {{{-5.3f, 2.1f}, {60.7f, 25.9f}, 2.6f, {250, 130, 10, 200}},
                                   {{30.2f, 9.9f}, {30.2f, 9.9f}, 11.3f, {0, 90, 255, 255}}};
    CHECK_OK(latch_draw_strokes(stream(), &source, strokes, COUNT_OF(strokes)));
    hash_and_release("drawn", &source);
  }
}

static void hash_motion(LatchMotionEstimator *estimator, LatchMatches *tracked) {
  LatchGeometry *geometry;
  CHECK_OK(latch_motion_estimator_push(estimator, tracked, NULL, &geometry));
  if (latch_matches_there(tracked)) {
    int count;
    const int32_t *inliers = latch_geometry_inliers(geometry, &count);
    print_hash("inliers", inliers, count * sizeof *inliers);
    print_hash("homography", latch_geometry_homography(geometry), 9 * sizeof(double));
  }
  latch_geometry_unref(geometry);
}

/* A view that is shrunk, so that points move by fractions of a pixel. */
static LatchMatrix *film(const uint8_t *scene, int x, int y) {
  LatchImage view = {LATCH_FORMAT_GRAY8, PATCHWORK_WIDTH, PATCHWORK_HEIGHT};
  view.planes[0] = patchwork_view(scene, (LatchRectangle){x, y, view.width, view.height});
  LatchImage shrunk = noise_image(LATCH_FORMAT_GRAY8, FILM_WIDTH, FILM_HEIGHT);
  CHECK_OK(latch_image_convert(stream(), &view, &shrunk, NULL));
  latch_image_release(&view);
  return shrunk.planes[0];
}

TEST(tracking) {
  const uint8_t *scene = patchwork_new();
  LatchMatchSettings settings = LATCH_MATCH_SETTINGS_INIT;
  settings.memory = 2;
  LatchDescriber *describer;
  LatchMatcher *matcher;
  LatchTracker *tracker;
  LatchMotionEstimator *estimator;
  LatchDescriberSettings few = LATCH_DESCRIBER_SETTINGS_INIT;
  few.max_keypoints = 300;
  CHECK_OK(latch_describer_new(&few, &describer));
  CHECK_OK(latch_matcher_new(&settings, &matcher));
  CHECK_OK(latch_tracker_new(NULL, &tracker));
  CHECK_OK(latch_motion_estimator_new(NULL, &estimator));
  for (int frame = 0; frame < 5; frame++) {
    LatchMatrix *grey = film(scene, frame * frame, 3 * frame);
    LatchFeatures *features;
    LatchMatches *matches, *tracked;
    settings.search_radius = frame % 2 ? 20 : 0;
    CHECK_OK(latch_matcher_configure(matcher, &settings));
    const LatchRectangle box = {40 + 9 * frame, 70, 51, 33};
    CHECK_OK(
        latch_describe_excluding(stream(), describer, grey, frame, &box, frame % 2, &features));
    CHECK_OK(latch_matcher_push(stream(), matcher, features, &matches));
    CHECK_OK(latch_tracker_push(stream(), tracker, grey, matches, &tracked));
    hash_matches(matches);
    hash_matches(tracked);
    hash_motion(estimator, tracked);
    latch_matches_unref(tracked);
    latch_matches_unref(matches);
    latch_features_unref(features);
    latch_matrix_unref(grey);
  }
  latch_motion_estimator_free(estimator);
  latch_tracker_free(tracker);
  latch_matcher_free(matcher);
  latch_describer_unref(describer);
}

static void hash_maps_of(const LatchMatrix *disparity) {
  const LatchRectification rig = {.projection = {{411.3, 0, 140.2, 0, 0, 411.3, 104.9, 0, 0, 0, 1}},
                                  .focal_length = 411.3,
                                  .baseline = 119.7};
  LatchShape shape = latch_matrix_shape(disparity);
  LatchMatrix *depth = noise_matrix(shape);
  shape.depth = LATCH_U8;
  shape.channels = 4;
  LatchMatrix *picture = noise_matrix(shape);
  shape.depth = LATCH_F32;
  shape.channels = 3;
  LatchMatrix *points = noise_matrix(shape);
  CHECK_OK(latch_stereo_to_points(stream(), &rig, disparity, points));
  CHECK_OK(latch_stereo_to_depth(stream(), &rig, disparity, depth));
  CHECK_OK(latch_stereo_to_color(stream(), 64, disparity, picture));
  hash_matrix("depth", depth);
  hash_matrix("colours", picture);
  hash_matrix("points", points);
  latch_matrix_unref(points);
  latch_matrix_unref(depth);
  latch_matrix_unref(picture);
}

TEST(stereo) {
  const uint8_t *scene = patchwork_new();
  LatchMatrix *left = film(scene, 0, 0), *right = film(scene, 13, 0);
  LatchShape shape = latch_matrix_shape(left);
  shape.depth = LATCH_U16;
  LatchMatrix *disparity = noise_matrix(shape);
  for (int i = 0; i < 4; i++) {
    LatchStereoSettings settings = LATCH_STEREO_SETTINGS_INIT;
    settings.method = i % 2 ? LATCH_STEREO_SGM : LATCH_STEREO_BLOCK;
    if (i >= 2) {
      settings.disparities = 21;
      settings.prefilter = true;
      settings.texture_threshold = 20;
    }
    CHECK_OK(latch_stereo_match(stream(), &settings, left, right, disparity));
    hash_matrix("disparity", disparity);
    hash_maps_of(disparity);
  }
  latch_matrix_unref(disparity);
  latch_matrix_unref(left);
  latch_matrix_unref(right);
}

TEST(epipolar_search) {
  const uint8_t *scene = patchwork_new();
  LatchMatrix *left = film(scene, 0, 0), *right = film(scene, 13, 0);
  LatchEpipolarCurve curves[50];
  LatchPoint places[COUNT_OF(curves)];
  for (int i = 0; i < COUNT_OF(curves); i++) {
    LatchPoint point = {60 + 4.1f * (float)i, 15 + 3.7f * (float)i};
    curves[i] =
        (LatchEpipolarCurve){point, {-1, 0}, {0, 1}, point, {-1, 0.01f}, {0, -4e-4f}, {0, 1}, 40};
  }
  CHECK_OK(latch_epipolar_search(stream(), left, right, curves, COUNT_OF(curves), places));
  int found = 0;
  for (int i = 0; i < COUNT_OF(places); i++)
    found += places[i].x >= 0;
  CHECK(found > COUNT_OF(places) / 2);
  print_hash("places", places, sizeof places);
  latch_matrix_unref(left);
  latch_matrix_unref(right);
}

TEST(rectification) {
  const LatchShape shape = {61, 37, LATCH_F32, 2};
  float *positions = check_allocate(shape_bytes(shape));
  for (size_t i = 0; i < shape_bytes(shape) / sizeof *positions; i++)
    positions[i] = (float)(70 * check_random_unit() - 5);
  LatchMatrix *map = awkward_matrix(stream(), shape, positions);
  LatchMatrix *view = noise_matrix(grey_shape(shape.width, shape.height));
  LatchMatrix *rectified = noise_matrix(grey_shape(shape.width, shape.height));
  CHECK_OK(latch_stereo_rectify(stream(), view, map, rectified));
  hash_matrix("rectified", rectified);
  latch_matrix_unref(map);
  latch_matrix_unref(view);
  latch_matrix_unref(rectified);
}

TEST(warps) {
  const LatchSize from = {75, 41}, to = {66, 38};
  const double homography[] = {0.9, 0.13, -3.3, -0.08, 1.05, 2.7, 0.001, -0.002, 1};
  const LatchPoint mesh[] = {{-3.2f, 1.1f}, {33.3f, -2.5f}, {77.7f, 4.4f},
                             {2.9f, 43.6f}, {41.2f, 35.8f}, {70.1f, 39.9f}};
  LatchIntrinsics lens = {sizeof lens, from.width, from.height, 61.3, 60.2, 36.6, 20.4};
  LatchIntrinsics view = {sizeof view, to.width, to.height, 45, 45, 32.5, 18.5};
  lens.distortion[0] = -0.21;
  lens.distortion[2] = 0.004;
  LatchCamera *camera;
  LatchWarp *made[3];
  CHECK_OK(latch_camera_new(&lens, &camera));
  CHECK_OK(latch_warp_new_homography(from, to, homography, &made[0]));
  CHECK_OK(latch_warp_new_mesh(from, to, mesh, 3, 2, &made[1]));
  CHECK_OK(latch_warp_new_lens(camera, NULL, &view, &made[2]));
  for (int i = 0; i < COUNT_OF(made); i++) {
    for (int format = 0; format < FORMAT_COUNT; format++) {
      LatchWarpSettings settings = {sizeof settings, (format + i) % 2, format / 2 % 2, i};
      LatchImage source = noise_image(format, from.width, from.height);
      LatchImage target = noise_image(format, to.width, to.height);
      target.color_matrix = source.color_matrix;
      target.range = source.range;
      CHECK_OK(latch_image_warp(stream(), &source, &target, made[i], &settings));
      hash_and_release("warped", &target);
      latch_image_release(&source);
    }
    latch_warp_unref(made[i]);
  }
  latch_camera_unref(camera);
}

TEST(stabilisation) {
  const uint8_t *scene = patchwork_new();
  LatchStabilizer *stabilizer;
  CHECK_OK(latch_stabilizer_new(NULL, &stabilizer));
  for (int frame = 0; frame < 4; frame++) {
    LatchImage shaken = {LATCH_FORMAT_GRAY8, FILM_WIDTH, FILM_HEIGHT};
    shaken.planes[0] = film(scene, 5 * (frame % 2), frame * frame);
    CHECK_OK(latch_stabilizer_push(stream(), stabilizer, &shaken));
    latch_image_release(&shaken);
  }
  for (int frame = 0; frame < 4; frame++) {
    LatchImage steady = {LATCH_FORMAT_GRAY8, FILM_WIDTH, FILM_HEIGHT};
    steady.planes[0] = noise_matrix(grey_shape(FILM_WIDTH, FILM_HEIGHT));
    CHECK_OK(latch_stabilizer_pull(stream(), stabilizer, &steady, NULL, NULL));
    hash_and_release("steadied", &steady);
  }
  latch_stabilizer_free(stabilizer);
}

/* A caller's kernel has no arithmetic of the library's. */
TEST(every_operation_was_hashed) {
  for (int i = 0; i < COUNT_OF(operation_names); i++)
    CHECK_THAT(has_run[i] || i == LATCH_OPERATION_callers_kernel,
               "nothing runs the operation %s: add it to a test in this file", operation_names[i]);
}
