/* From the values in one or two calibration files to a stereo rig. */
#include "calibration_file.h"
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double MILLIMETRES_PER_METRE = 1000;
static const double ROTATION_TOLERANCE = 0.02; /* allows for a matrix typed with two decimals */

static LatchStatus read_rotation(const CalibrationFile *file, Field field, Matrix *rotation) {
  const Value *value = &file->values[field];
  double *m = rotation->m;
  if (value->count == 3) {
    LATCH_TRY(latch_calibration_numbers(file, field, 3, m));
    *rotation = latch_rotation_from_vector((Vector){m[0], m[1], m[2]});
    return LATCH_OK;
  }
  LATCH_TRY(latch_calibration_numbers(file, field, 9, m));
  Matrix nearest = latch_rotation_nearest(*rotation);
  if (!(matrix_norm(matrix_add(nearest, -1, *rotation)) < ROTATION_TOLERANCE) ||
      matrix_determinant(nearest) < 0)
    return FAIL_IN_FILE(file, "has, in %s at line %d, a matrix that is not a rotation", value->key,
                        value->line);
  *rotation = nearest;
  return LATCH_OK;
}

static LatchStatus read_rectified(const CalibrationFile *file, Field rotation, Field projection,
                                  Rectified *view) {
  double p[12];
  LATCH_TRY(read_rotation(file, rotation, &view->rotation));
  LATCH_TRY(latch_calibration_numbers(file, projection, 12, p));
  if (!(p[0] > 0 && p[5] > 0) || p[4] || p[8] || p[9] || p[10] != 1)
    return FAIL_IN_FILE(
        file,
        "has, in %s at line %d, a matrix that does not read fx 0 cx Tx, 0 fy cy Ty, "
        "0 0 1 0 with positive focal lengths",
        file->values[projection].key, file->values[projection].line);
  view->camera = (Matrix){{p[0], p[1], p[2], p[4], p[5], p[6], p[8], p[9], p[10]}};
  view->offset = (Vector){p[3], p[7], p[11]};
  return LATCH_OK;
}

static LatchStatus read_ros(const CalibrationFile files[2], LatchRig *rig) {
  Projection cameras[2];
  Rectified views[2];
  for (int i = 0; i < 2; i++) {
    LATCH_TRY(latch_calibration_camera(&files[i], FIELD_CAMERA, FIELD_DISTORTION, &cameras[i]));
    LATCH_TRY(read_rectified(&files[i], FIELD_ROTATION, FIELD_PROJECTION, &views[i]));
  }
  int left = rectified_translation(views).x > 0;
  for (int side = 0; side < 2; side++) {
    rig->cameras[side] = cameras[side ^ left];
    rig->rectified[side] = views[side ^ left];
  }
  rig->states_rectification = true;
  rig->millimetres_per_unit = MILLIMETRES_PER_METRE;
  return LATCH_OK;
}

static LatchStatus read_opencv(const CalibrationFile *file, LatchRig *rig) {
  if (file_has(file, FIELD_CAMERA) && !file_has(file, FIELD_LEFT_CAMERA))
    return FAIL_IN_FILE(file, "is of one camera: give the ROS files of both cameras, or OpenCV's "
                              "stereo calibration with M1, D1, M2, D2, R and T");
  rig->states_rectification = file_has(file, FIELD_LEFT_PROJECTION);
  for (int side = 0; side < 2; side++) {
    LATCH_TRY(latch_calibration_camera(file, FIELD_LEFT_CAMERA + side, FIELD_LEFT_DISTORTION + side,
                                       &rig->cameras[side]));
    if (rig->states_rectification)
      LATCH_TRY(read_rectified(file, FIELD_LEFT_ROTATION + side, FIELD_LEFT_PROJECTION + side,
                               &rig->rectified[side]));
  }
  if (rig->states_rectification)
    return LATCH_OK;
  if (!file_has(file, FIELD_ROTATION) && !file_has(file, FIELD_TRANSLATION))
    return FAIL_IN_FILE(file, "has no R and T: give the file with the extrinsics too");
  double t[3];
  LATCH_TRY(read_rotation(file, FIELD_ROTATION, &rig->rotation));
  LATCH_TRY(latch_calibration_numbers(file, FIELD_TRANSLATION, 3, t));
  rig->translation = (Vector){t[0], t[1], t[2]};
  return LATCH_OK;
}

static LatchStatus check_arrangement(const LatchRig *rig) {
  const LatchIntrinsics *left = &rig->cameras[0].intrinsics, *right = &rig->cameras[1].intrinsics;
  if (left->width != right->width || left->height != right->height)
    return FAIL_IN_FILE(rig, "has views of %dx%d and %dx%d, which must be of one size", left->width,
                        left->height, right->width, right->height);
  Vector t = rig->states_rectification ? rectified_translation(rig->rectified) : rig->translation;
  if (t.x == 0 && t.y == 0)
    return FAIL_IN_FILE(rig, "has no baseline: calibrate the two cameras together, as a pair");
  if (fabs(t.x) <= fabs(t.y))
    return FAIL_IN_FILE(rig, "has one camera above the other: they must be side by side");
  if (t.x > 0)
    return FAIL_IN_FILE(rig, "has its first camera on the right: calibrate with the left one "
                             "first, so that T points along -x");
  return LATCH_OK;
}

static LatchStatus merge(CalibrationFile *file, const CalibrationFile *other) {
  for (Field field = 0; field < FIELD_COUNT; field++)
    if (file_has(other, field))
      LATCH_TRY(latch_calibration_add(file, field, &other->values[field]));
  if (other->stray_distortion_key[0])
    memcpy(file->stray_distortion_key, other->stray_distortion_key, MAX_WORD);
  return LATCH_OK;
}

static LatchStatus read_rig(const char *path, const char *second_path, LatchRig *rig) {
  CalibrationFile files[2];
  LATCH_TRY(latch_calibration_read(path, &files[0]));
  if (!second_path)
    return read_opencv(&files[0], rig);
  LATCH_TRY(latch_calibration_read(second_path, &files[1]));
  if (file_has(&files[0], FIELD_CAMERA) && file_has(&files[1], FIELD_CAMERA))
    return read_ros(files, rig);
  snprintf(files[0].source, sizeof files[0].source, "%s", rig->source);
  LATCH_TRY(merge(&files[0], &files[1]));
  return read_opencv(&files[0], rig);
}

static int name_source(char *source, size_t size, const char *path, const char *second_path) {
  return second_path ? snprintf(source, size, "the calibration in %s and %s", path, second_path)
                     : snprintf(source, size, "the calibration file %s", path);
}

LatchStatus latch_rig_load(const char *path, const char *second_path, double millimetres_per_unit,
                           LatchRig **rig) {
  LATCH_REQUIRE(rig, "there is nowhere to put the rig");
  *rig = NULL;
  LATCH_REQUIRE(path, "the calibration file has no name");
  LATCH_REQUIRE(isfinite(millimetres_per_unit) && millimetres_per_unit >= 0,
                "a calibration's unit cannot be %g millimetres", millimetres_per_unit);
  size_t source_size = name_source(NULL, 0, path, second_path) + 1;
  LatchRig *made = calloc(1, sizeof *made + source_size);
  if (!made)
    return LATCH_FAIL_HOST_MEMORY();
  atomic_init(&made->references, 1);
  made->millimetres_per_unit = millimetres_per_unit;
  name_source(made->source, source_size, path, second_path);

  LatchStatus status = read_rig(path, second_path, made);
  if (status == LATCH_OK)
    status = check_arrangement(made);
  if (status == LATCH_OK)
    *rig = made;
  else
    free(made);
  return status;
}
