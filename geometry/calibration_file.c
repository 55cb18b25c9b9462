/* From the values in a calibration file to a camera. */
#include "calibration_file.h"

#include <string.h>
#include <strings.h>

#define FAIL_AT(file, value, format, ...) \
  FAIL_IN_FILE(file, "has, in %s at line %d, " format, (value)->key, (value)->line, ##__VA_ARGS__)

static bool are_equal(const Value *a, const Value *b) {
  for (int i = 0; i < MAX_FIELD_NUMBERS; i++)
    if (a->numbers[i] != b->numbers[i])
      return false;
  return a->count == b->count && !strcmp(a->word, b->word);
}

LatchStatus latch_calibration_add(CalibrationFile *file, Field field, const Value *value) {
  Value *held = &file->values[field];
  if (file_has(file, field) && !are_equal(held, value))
    return FAIL_IN_FILE(file, "has %s at line %d and a different %s at line %d: remove one",
                        held->key, held->line, value->key, value->line);
  *held = *value;
  return LATCH_OK;
}

static LatchStatus check_numbers(const CalibrationFile *file, const Value *value) {
  if (value->has_word)
    return FAIL_AT(file, value, "\"%s\" where a finite number should be", value->word);
  if (value->rows && value->columns && value->rows * value->columns != value->count)
    return FAIL_AT(file, value, "%d numbers for a matrix of %g by %g", value->count, value->rows,
                   value->columns);
  return LATCH_OK;
}

LatchStatus latch_calibration_numbers(const CalibrationFile *file, Field field, int count,
                                      double *numbers) {
  const Value *value = &file->values[field];
  if (!file_has(file, field))
    return FAIL_IN_FILE(file, "has no %s", latch_calibration_describe(field));
  LATCH_TRY(check_numbers(file, value));
  if (value->count != count)
    return FAIL_AT(file, value, "%d numbers where there should be %d", value->count, count);
  memcpy(numbers, value->numbers, count * sizeof *numbers);
  return LATCH_OK;
}

static LatchStatus read_size(const CalibrationFile *file, LatchIntrinsics *intrinsics) {
  double size[2] = {0, 0};
  if (file_has(file, FIELD_WIDTH) || file_has(file, FIELD_HEIGHT)) {
    LATCH_TRY(latch_calibration_numbers(file, FIELD_WIDTH, 1, &size[0]));
    LATCH_TRY(latch_calibration_numbers(file, FIELD_HEIGHT, 1, &size[1]));
  } else if (file_has(file, FIELD_SIZE)) {
    LATCH_TRY(latch_calibration_numbers(file, FIELD_SIZE, 2, size));
  }
  for (int i = 0; i < 2; i++)
    if (size[i] != floor(size[i]) || fabs(size[i]) > INT_MAX)
      return FAIL_IN_FILE(file, "has an image size of %gx%g, which is no size in pixels", size[0],
                          size[1]);
  intrinsics->width = (int)size[0];
  intrinsics->height = (int)size[1];
  return LATCH_OK;
}

static LatchStatus read_camera_matrix(const CalibrationFile *file, Field field,
                                      LatchIntrinsics *intrinsics) {
  double m[9];
  LATCH_TRY(latch_calibration_numbers(file, field, 9, m));
  bool has_focal_length = m[0] && m[4]; /* its lack is the better thing to report */
  if (has_focal_length && (m[3] || m[6] || m[7] || m[8] != 1))
    return FAIL_AT(file, &file->values[field],
                   "a matrix that does not read fx 0 cx, 0 fy cy, 0 0 1: is it transposed?");
  intrinsics->fx = m[0];
  intrinsics->skew = m[1];
  intrinsics->cx = m[2];
  intrinsics->fy = m[4];
  intrinsics->cy = m[5];
  return LATCH_OK;
}

static LatchStatus read_lens_name(const CalibrationFile *file, LatchLens *lens) {
  static const struct {
    const char *name;
    LatchLens lens;
  } lenses[] = {
      {"", LATCH_LENS_RADIAL_TANGENTIAL},
      {"plumb_bob", LATCH_LENS_RADIAL_TANGENTIAL},
      {"rational_polynomial", LATCH_LENS_RADIAL_TANGENTIAL},
      {"radtan", LATCH_LENS_RADIAL_TANGENTIAL},
      {"equidistant", LATCH_LENS_FISHEYE},
      {"fisheye", LATCH_LENS_FISHEYE},
  };
  const Value *value = &file->values[FIELD_LENS_NAME];
  for (int i = 0; i < LATCH_COUNT_OF(lenses); i++)
    if (value->has_word && !strcasecmp(value->word, lenses[i].name)) {
      *lens = lenses[i].lens;
      return LATCH_OK;
    }
  return FAIL_AT(file, value, "\"%s\", which is not plumb_bob, rational_polynomial or equidistant",
                 value->word);
}

static LatchStatus read_lens(const CalibrationFile *file, LatchLens *lens) {
  if (file_has(file, FIELD_MIRROR))
    return FAIL_IN_FILE(file, "is of the omnidirectional model (it has xi), which is not "
                              "supported: calibrate with the fisheye model");
  if (file_has(file, FIELD_LENS_NAME))
    return read_lens_name(file, lens);
  double is_fisheye = 0;
  if (file_has(file, FIELD_IS_FISHEYE))
    LATCH_TRY(latch_calibration_numbers(file, FIELD_IS_FISHEYE, 1, &is_fisheye));
  *lens = is_fisheye ? LATCH_LENS_FISHEYE : LATCH_LENS_RADIAL_TANGENTIAL;
  return LATCH_OK;
}

static LatchStatus read_distortion(const CalibrationFile *file, Field field,
                                   LatchIntrinsics *intrinsics) {
  const Value *value = &file->values[field];
  if (!file_has(file, field) && file->stray_distortion_key[0])
    return FAIL_IN_FILE(file, "has %s, which is not a known key: list the lens's terms under %s",
                        file->stray_distortion_key, latch_calibration_describe(field));
  LATCH_TRY(check_numbers(file, value));
  int count = value->count;
  if (count != 0 && count != 4 && count != 5 && count != 8 && count != 12 && count != 14)
    return FAIL_AT(file, value, "%d distortion terms where there should be 4, 5 or 8", count);
  /* OpenCV pads its 8-term model with zeros. */
  for (int i = LATCH_COUNT_OF(intrinsics->distortion); i < count; i++)
    if (value->numbers[i])
      return FAIL_AT(file, value,
                     "thin-prism or tilt terms, which are not supported: calibrate without them");
  memcpy(intrinsics->distortion, value->numbers, sizeof intrinsics->distortion);
  return LATCH_OK;
}

LatchStatus latch_calibration_camera(const CalibrationFile *file, Field matrix, Field distortion,
                                     Projection *projection) {
  LatchIntrinsics intrinsics = LATCH_INTRINSICS_INIT;
  LATCH_TRY(read_camera_matrix(file, matrix, &intrinsics));
  LATCH_TRY(read_size(file, &intrinsics));
  LATCH_TRY(read_lens(file, &intrinsics.lens));
  LATCH_TRY(read_distortion(file, distortion, &intrinsics));
  LatchStatus status = latch_projection_make(&intrinsics, file->source, projection);
  if (status == LATCH_ERROR_ARGUMENT) /* the fault is the file's, not the caller's */
    return LATCH_FAIL(LATCH_ERROR_FILE, "%s", latch_last_error()->message);
  return status;
}

LatchStatus latch_camera_load(const char *path, LatchCamera **camera) {
  LATCH_REQUIRE(camera, "there is nowhere to put the camera");
  *camera = NULL;
  CalibrationFile file;
  LATCH_TRY(latch_calibration_read(path, &file));
  if (!file_has(&file, FIELD_CAMERA) && file_has(&file, FIELD_LEFT_CAMERA))
    return FAIL_IN_FILE(&file, "is of a stereo pair: to use one of its cameras, rename that "
                               "camera's keys to camera_matrix and distortion_coefficients");
  Projection projection;
  LATCH_TRY(latch_calibration_camera(&file, FIELD_CAMERA, FIELD_DISTORTION, &projection));
  return latch_camera_make(&projection, file.source, camera);
}
