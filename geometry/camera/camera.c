/* LatchCamera: checks intrinsics, adapts them to other frame sizes, and maps points through the
 * lens. */
#include "core/common/fail.h"
#include "core/common/input.h"
#include "projection.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
  FISHEYE_TERMS = 4
};

struct LatchCamera {
  atomic_int references;
  Projection projection;
  char source[];
};

static LatchStatus check_distortion(const LatchIntrinsics *k, const char *source) {
  LATCH_REQUIRE(k->lens == LATCH_LENS_RADIAL_TANGENTIAL || k->lens == LATCH_LENS_FISHEYE,
                "%s has an unknown lens model, %d", source, k->lens);
  for (int i = 0; i < LATCH_COUNT_OF(k->distortion); i++) {
    LATCH_REQUIRE(isfinite(k->distortion[i]), "%s has a distortion term of %g", source,
                  k->distortion[i]);
    LATCH_REQUIRE(k->lens != LATCH_LENS_FISHEYE || i < FISHEYE_TERMS || k->distortion[i] == 0,
                  "%s has more than the %d distortion terms of a fisheye lens", source,
                  FISHEYE_TERMS);
  }
  return LATCH_OK;
}

static LatchStatus check_size(int width, int height, const char *source) {
  LATCH_REQUIRE(width > 0 && height > 0, "%s cannot be for frames of %dx%d", source, width, height);
  if (width > LATCH_MAX_IMAGE_SIDE || height > LATCH_MAX_IMAGE_SIDE)
    return LATCH_FAIL(LATCH_ERROR_LIMIT,
                      "%s cannot be for frames of %dx%d: the limit is %d pixels a side", source,
                      width, height, LATCH_MAX_IMAGE_SIDE);
  return LATCH_OK;
}

LatchStatus latch_projection_make(const LatchIntrinsics *intrinsics, const char *source,
                                  Projection *projection) {
  const LatchIntrinsics *k = intrinsics;
  LATCH_REQUIRE(isfinite(k->fx + k->fy + k->cx + k->cy + k->skew),
                "%s has a camera matrix that is not all finite numbers", source);
  LATCH_REQUIRE(k->fx > 0 && k->fy > 0,
                "%s has a focal length of %g, which must be positive: calibrate the camera", source,
                fmin(k->fx, k->fy));
  if (k->width || k->height)
    LATCH_TRY(check_size(k->width, k->height, source));
  LATCH_TRY(check_distortion(k, source));
  *projection = (Projection){*k, latch_lens_make(k)};
  return LATCH_OK;
}

/* Allows for a side rounded by up to a pixel of the smaller frame, as in 1920x1080 and 854x480. */
static bool is_same_shape(const LatchIntrinsics *k, double width, int height) {
  double across = width / k->width, down = (double)height / k->height;
  double shortest = fmin(fmin(width, height), fmin(k->width, k->height));
  return fabs(across - down) <= fmin(across, down) / shortest;
}

LatchStatus latch_projection_scale(Projection *projection, const char *source, int width,
                                   int height, double pixel_aspect, Matrix3 *resize) {
  LatchIntrinsics *k = &projection->intrinsics;
  LATCH_TRY(check_size(width, height, source));
  LATCH_REQUIRE(isfinite(pixel_aspect) && pixel_aspect > 0,
                "a pixel aspect ratio must be positive, not %g", pixel_aspect);
  /* The camera may have been calibrated on frames as they are stored, or as they are shown. */
  LATCH_REQUIRE(!k->width || is_same_shape(k, width, height) ||
                    is_same_shape(k, width * pixel_aspect, height),
                "%s is for frames of %dx%d, and these are %dx%d, another shape: calibrate the "
                "camera at this size",
                source, k->width, k->height, width, height);
  double across = k->width ? (double)width / k->width : 1;
  double down = k->height ? (double)height / k->height : 1;

  /* Scaling is about the picture's outer edge, which is half a pixel before the first pixel
   * centre. */
  Matrix3 change = {{across, 0, (across - 1) / 2, 0, down, (down - 1) / 2, 0, 0, 1}};
  change_pixels(k, change, width, height);
  if (resize)
    *resize = change;
  return LATCH_OK;
}

LatchStatus latch_camera_make(const Projection *projection, const char *source,
                              LatchCamera **camera) {
  size_t source_size = strlen(source) + 1;
  LatchCamera *made = malloc(sizeof *made + source_size);
  if (!made)
    return LATCH_FAIL_HOST_MEMORY();
  atomic_init(&made->references, 1);
  made->projection = *projection;
  memcpy(made->source, source, source_size);
  *camera = made;
  return LATCH_OK;
}

LatchStatus latch_camera_new(const LatchIntrinsics *intrinsics, LatchCamera **camera) {
  static const char source[] = "the calibration";
  LATCH_REQUIRE(camera, "there is nowhere to put the camera");
  *camera = NULL;
  LatchIntrinsics given = LATCH_INTRINSICS_INIT;
  Projection projection;
  LATCH_TRY(latch_settings_read(&given, sizeof given, intrinsics));
  LATCH_TRY(latch_projection_make(&given, source, &projection));
  return latch_camera_make(&projection, source, camera);
}

LatchStatus latch_camera_projection(const LatchCamera *camera, int width, int height,
                                    double pixel_aspect, Projection *projection) {
  *projection = camera->projection;
  return latch_projection_scale(projection, camera->source, width, height, pixel_aspect, NULL);
}

LatchStatus latch_camera_scale(const LatchCamera *camera, int width, int height,
                               LatchCamera **scaled) {
  return latch_camera_stretch(camera, width, height, 1, scaled);
}

LatchStatus latch_camera_stretch(const LatchCamera *camera, int width, int height,
                                 double pixel_aspect, LatchCamera **scaled) {
  LATCH_REQUIRE(scaled, "there is nowhere to put the scaled camera");
  *scaled = NULL;
  LATCH_REQUIRE(camera, "there is no camera to scale");
  Projection projection;
  LATCH_TRY(latch_camera_projection(camera, width, height, pixel_aspect, &projection));
  return latch_camera_make(&projection, camera->source, scaled);
}

LatchCamera *latch_camera_ref(LatchCamera *camera) {
  atomic_fetch_add(&camera->references, 1);
  return camera;
}

void latch_camera_unref(LatchCamera *camera) {
  if (camera && atomic_fetch_sub(&camera->references, 1) == 1)
    free(camera);
}

const LatchIntrinsics *latch_camera_intrinsics(const LatchCamera *camera) {
  return &camera->projection.intrinsics;
}

double latch_camera_reach(const LatchCamera *camera) {
  const Lens *lens = &camera->projection.lens;
  return lens->fisheye ? tan(lens->max_radius) : lens->max_radius;
}

static LatchPoint distort(const Projection *projection, LatchPoint pixel) {
  return point_to_public(
      project(projection, pixel_to_plane(&projection->intrinsics, (Point){pixel.x, pixel.y})));
}

/* Near a pole of the lens model, rounding to a float is enough to lose the way back. */
static LatchPoint undistort(const Projection *projection, LatchPoint pixel) {
  static const float tolerance = 0.01F; /* pixels */
  LatchPoint ideal = point_to_public(
      plane_to_pixel(&projection->intrinsics, unproject(projection, (Point){pixel.x, pixel.y})));
  LatchPoint back = distort(projection, ideal);
  return hypotf(back.x - pixel.x, back.y - pixel.y) < tolerance ? ideal : (LatchPoint){NAN, NAN};
}

static int move_points(const Projection *projection,
                       LatchPoint (*move)(const Projection *, LatchPoint), const LatchPoint *from,
                       LatchPoint *to, int count) {
  int failures = 0;
  for (int i = 0; i < count; i++) {
    LatchPoint pixel = move(projection, from[i]);
    failures += isnan(pixel.x) != 0;
    if (to)
      to[i] = pixel;
  }
  return failures;
}

int latch_camera_undistort(const LatchCamera *camera, const LatchPoint *from, LatchPoint *to,
                           int count) {
  return move_points(&camera->projection, undistort, from, to, count);
}

int latch_camera_distort(const LatchCamera *camera, const LatchPoint *from, LatchPoint *to,
                         int count) {
  return move_points(&camera->projection, distort, from, to, count);
}
