/* The values in a YAML calibration, whichever of their usual names they go by. */
#pragma once

#include "fail.h"
#include "projection.h"

#include <limits.h>

typedef enum {
  FIELD_WIDTH,
  FIELD_HEIGHT,
  FIELD_SIZE,
  FIELD_LENS_NAME,
  FIELD_IS_FISHEYE,
  FIELD_MIRROR, /* marks OpenCV's omnidirectional model */
  /* One camera. */
  FIELD_CAMERA,
  FIELD_DISTORTION,
  FIELD_PROJECTION,
  FIELD_ROTATION, /* rectifies the camera in a ROS file; goes from left to right in OpenCV's */
  /* OpenCV's stereo files. Add a LatchSide to the first of a pair. */
  FIELD_TRANSLATION,
  FIELD_LEFT_CAMERA,
  FIELD_RIGHT_CAMERA,
  FIELD_LEFT_DISTORTION,
  FIELD_RIGHT_DISTORTION,
  FIELD_LEFT_ROTATION,
  FIELD_RIGHT_ROTATION,
  FIELD_LEFT_PROJECTION,
  FIELD_RIGHT_PROJECTION,
  FIELD_COUNT,
} Field;

enum {
  MAX_FIELD_NUMBERS = 14, /* OpenCV's longest distortion vector */
  MAX_WORD = 48,
};

typedef struct {
  char key[MAX_WORD]; /* as the file spells it; empty if the file lacks this field */
  int line;
  int count; /* may exceed what `numbers` holds */
  double numbers[MAX_FIELD_NUMBERS];
  double rows, columns; /* 0 if not stated */
  bool has_word;
  char word[MAX_WORD]; /* the first item that is not a finite number */
} Value;

typedef struct {
  char source[2 * PATH_MAX]; /* "the calibration file left.yaml" */
  Value values[FIELD_COUNT];
  char stray_distortion_key[MAX_WORD]; /* an unknown key that seems to be about distortion */
} CalibrationFile;

#define FAIL_IN_FILE(file, format, ...) \
  LATCH_FAIL(LATCH_ERROR_FILE, "%s " format, (file)->source, ##__VA_ARGS__)

static inline bool file_has(const CalibrationFile *file, Field field) {
  return file->values[field].key[0];
}

LatchStatus latch_calibration_read(const char *path, CalibrationFile *file);

/* Adds a value to a file. Fails if the file already holds a different one. */
LatchStatus latch_calibration_add(CalibrationFile *file, Field field, const Value *value);

/* Fails unless the field is there, and holds just `count` finite numbers. */
LatchStatus latch_calibration_numbers(const CalibrationFile *file, Field field, int count,
                                      double *numbers);

/* What to call a field that is missing. */
const char *latch_calibration_describe(Field field);

LatchStatus latch_calibration_camera(const CalibrationFile *file, Field matrix, Field distortion,
                                     Projection *projection);
