/* Masked copy, fill and depth conversion, against the rules in latch/elementwise.h. */
#include "devices.h"

#include <latch/elementwise.h>

#include <float.h>
#include <math.h>

static const double lowest[] = {0, INT8_MIN, 0, INT16_MIN, INT32_MIN};
static const double highest[] = {UINT8_MAX, INT8_MAX, UINT16_MAX, INT16_MAX, INT32_MAX};

static size_t depth_bytes(LatchDepth depth) {
  return shape_bytes((LatchShape){1, 1, depth, 1});
}

static int value_count(LatchShape shape) {
  return shape.width * shape.height * shape.channels;
}

static double load(const void *values, LatchDepth depth, int i) {
  return depth == LATCH_U8    ? ((const uint8_t *)values)[i]
         : depth == LATCH_S8  ? ((const int8_t *)values)[i]
         : depth == LATCH_U16 ? ((const uint16_t *)values)[i]
         : depth == LATCH_S16 ? ((const int16_t *)values)[i]
         : depth == LATCH_S32 ? (double)((const int32_t *)values)[i]
         : depth == LATCH_F32 ? ((const float *)values)[i]
                              : ((const double *)values)[i];
}

/* The header's rules, by way of the C library. */
static void store(void *values, LatchDepth depth, int i, double value) {
  if (depth == LATCH_F32) {
    ((float *)values)[i] = isnan(value) ? NAN : (float)value;
  } else if (depth == LATCH_F64) {
    ((double *)values)[i] = isnan(value) ? NAN : value;
  } else {
    long whole = isnan(value) ? 0 : lrint(fmin(fmax(value, lowest[depth]), highest[depth]));
    memcpy((uint8_t *)values + i * depth_bytes(depth), &whole, depth_bytes(depth));
  }
}

/* Any bits at all, mixed with ties and with the ends of every range. */
static void *telling_values(LatchShape shape) {
  static const double special[] = {-0.0,     NAN,       INFINITY, -INFINITY,    DBL_MAX,
                                   1e-40,    255.5,     -128.5,   65535.5,      32767.5,
                                   -32768.5, INT32_MIN, 3e9,      2147483647.5, 0.500000001};
  void *values = check_noise(shape_bytes(shape));
  for (int i = 0; i < value_count(shape); i++) {
    int kind = check_random_between(0, 3);
    if (kind == 0)
      store(values, shape.depth, i, special[check_random_between(0, COUNT_OF(special) - 1)]);
    else if (kind == 1)
      store(values, shape.depth, i, check_random_between(-600, 600) / 2.0);
  }
  return values;
}

/* Runs of zeros, of other values and of both, so that whole chunks meet each case. */
static uint8_t *mask_values(LatchShape shape) {
  uint8_t *mask = check_allocate(shape_bytes(shape));
  for (int i = 0, chance = 1; i < value_count(shape); i++) {
    if (check_random_between(0, 40) == 0)
      chance = check_random_between(0, 2);
    mask[i] = check_random_between(0, 1) < chance ? 1 << check_random_between(0, 7) : 0;
  }
  return mask;
}

static LatchMatrix *aligned_matrix(LatchShape shape, const void *pixels) {
  LatchMatrix *matrix = NULL;
  CHECK_OK(latch_matrix_new(test_device(), LATCH_MEMORY_DEVICE, shape, &matrix));
  CHECK_OK(latch_matrix_upload(test_stream(), pixels, shape_bytes(shape) / shape.height, matrix));
  return matrix;
}

static LatchMatrix *any_matrix(LatchShape shape, const void *pixels) {
  return check_random_between(0, 1) ? aligned_matrix(shape, pixels)
                                    : awkward_matrix(test_stream(), shape, pixels);
}

/* A target inside a larger matrix, with the bytes that the whole of that should end up with. */
typedef struct {
  LatchMatrix *whole, *view;
  LatchShape whole_shape;
  LatchRectangle area;
  uint8_t *expected;
} Target;

static Target target_new(LatchShape shape) {
  int left = check_random_between(0, 1) ? 0 : check_random_between(1, 17);
  Target target = {.whole_shape = shape, .area = {left, 1, shape.width, shape.height}};
  target.whole_shape.width += left + 5;
  target.whole_shape.height += 2;
  target.expected = check_noise(shape_bytes(target.whole_shape));
  target.whole = aligned_matrix(target.whole_shape, target.expected);
  CHECK_OK(latch_matrix_view(target.whole, target.area, &target.view));
  return target;
}

/* Where the view's value `i` is expected. */
static void *target_value(const Target *target, int i) {
  LatchShape shape = target->whole_shape;
  int per_row = target->area.width * shape.channels;
  int row_start = ((target->area.y + i / per_row) * shape.width + target->area.x) * shape.channels;
  return target->expected + (row_start + i % per_row) * depth_bytes(shape.depth);
}

static void target_check_and_free(Target *target) {
  CHECK_BYTES(matrix_pixels(target->whole), target->expected, shape_bytes(target->whole_shape));
  latch_matrix_unref(target->view);
  latch_matrix_unref(target->whole);
}

static void check_assignment(LatchShape shape, int mask_channels, bool fills) {
  LatchShape mask_shape = {shape.width, shape.height, LATCH_U8, mask_channels};
  uint8_t *mask_bytes = mask_channels ? mask_values(mask_shape) : NULL;
  LatchMatrix *mask = mask_channels ? any_matrix(mask_shape, mask_bytes) : NULL;
  const double *colour = telling_values((LatchShape){1, 1, LATCH_F64, shape.channels});
  const uint8_t *pixels = telling_values(shape);
  LatchMatrix *source = any_matrix(shape, pixels);
  Target target = target_new(shape);
  CHECK_OK(fills ? latch_matrix_fill(test_stream(), colour, mask, target.view)
                 : latch_matrix_copy_masked(test_stream(), source, mask, target.view));
  latch_matrix_unref(source);
  latch_matrix_unref(mask);

  size_t size = depth_bytes(shape.depth);
  for (int i = 0; i < value_count(shape); i++) {
    if (mask_bytes && !mask_bytes[mask_channels == 1 ? i / shape.channels : i])
      continue;
    if (fills)
      store(target_value(&target, i), shape.depth, 0, colour[i % shape.channels]);
    else
      memcpy(target_value(&target, i), pixels + i * size, size);
  }
  target_check_and_free(&target);
}

static void check_assignments(bool fills) {
  for (LatchDepth depth = LATCH_U8; depth <= LATCH_F64; depth++) {
    for (int channels = 1; channels <= LATCH_MAX_CHANNELS; channels++) {
      int past_two_warps = 4200 / (channels * (int)depth_bytes(depth));
      int widths[] = {1, check_random_between(2, 40), 64, past_two_warps | 1};
      for (int i = 0; i < COUNT_OF(widths); i++) {
        LatchShape shape = {widths[i], check_random_between(1, 4), depth, channels};
        check_assignment(shape, 0, fills);
        check_assignment(shape, 1, fills);
        check_assignment(shape, channels, fills);
      }
    }
  }
}

TEST(copy_writes_what_the_mask_selects_and_nothing_else) {
  check_assignments(false);
}

TEST(fill_writes_what_the_mask_selects_and_nothing_else) {
  check_assignments(true);
}

static void check_conversion(LatchShape from, LatchDepth depth, double scale, double offset) {
  const void *pixels = telling_values(from);
  LatchMatrix *source = any_matrix(from, pixels);
  Target target = target_new((LatchShape){from.width, from.height, depth, from.channels});
  bool in_double = from.depth == LATCH_F64 || depth == LATCH_F64 ||
                   (from.depth == LATCH_S32 && depth == LATCH_S32);
  bool is_lacking = in_double && !latch_device_can(test_device(), LATCH_CAN_USE_DOUBLES);
  LatchStatus status = latch_matrix_convert(test_stream(), source, scale, offset, target.view);
  if (is_lacking)
    CHECK_FAILS(status, LATCH_ERROR_UNSUPPORTED, "no doubles");
  else
    CHECK_OK(status);
  latch_matrix_unref(source);

  for (int i = 0; !is_lacking && i < value_count(from); i++) {
    double value = load(pixels, from.depth, i);
    if (scale != 1 || offset != 0)
      value =
          in_double ? fma(value, scale, offset) : fmaf((float)value, (float)scale, (float)offset);
    store(target_value(&target, i), depth, 0, value);
  }
  target_check_and_free(&target);
}

TEST(every_pair_of_depths_rounds_and_saturates_as_stated) {
  static const double factors[][2] = {{1, 0}, {0.5, 0}, {-1 / 255.0, 0.3}, {1e5, -7}, {0, 2.5}};
  for (LatchDepth from = LATCH_U8; from <= LATCH_F64; from++) {
    for (LatchDepth to = LATCH_U8; to <= LATCH_F64; to++) {
      int widths[] = {533, 132, check_random_between(4, 300), check_random_between(2, 9), 1};
      for (int i = 0; i < COUNT_OF(factors); i++)
        check_conversion((LatchShape){widths[i], 3, from, check_random_between(1, 4)}, to,
                         factors[i][0], factors[i][1]);
    }
  }
}

TEST(known_values_convert_to_known_bytes) {
  float values[] = {0.5F, 1.5F, 2.5F, -0.5F, 254.5F, 255.5F, -3, 1e20F, NAN, INFINITY, -INFINITY};
  uint8_t expected[] = {0, 2, 2, 0, 254, 255, 0, 255, 0, 255, 0};
  LatchMatrix *source = aligned_matrix((LatchShape){COUNT_OF(values), 1, LATCH_F32, 1}, values);
  LatchMatrix *target = aligned_matrix(grey_shape(COUNT_OF(values), 1), values);
  CHECK_OK(latch_matrix_convert(NULL, source, 1, 0, target));
  CHECK_BYTES(matrix_pixels(target), expected, sizeof expected);
  latch_matrix_unref(source);
  latch_matrix_unref(target);
}

TEST(tall_and_large_matrices_are_covered) {
  check_assignment(grey_shape(1, 3000), 1, false);
  check_assignment(grey_shape(4099, 130), 1, true);
  check_conversion(grey_shape(4099, 130), LATCH_S16, 3, -100);
}

TEST(a_matrix_may_be_its_own_source_and_mask) {
  LatchShape shape = grey_shape(301, 5);
  uint8_t *pixels = mask_values(shape);
  LatchMatrix *matrix = awkward_matrix(test_stream(), shape, pixels);
  CHECK_OK(latch_matrix_fill(test_stream(), (double[]){9}, matrix, matrix));
  CHECK_OK(latch_matrix_convert(test_stream(), matrix, 2, 1, matrix));
  for (int i = 0; i < value_count(shape); i++)
    pixels[i] = pixels[i] ? 19 : 1;
  CHECK_BYTES(matrix_pixels(matrix), pixels, shape_bytes(shape));
  latch_matrix_unref(matrix);
}

TEST(a_refused_call_says_why_and_changes_nothing) {
  LatchStream *stream = test_stream();
  LatchShape shape = {8, 6, LATCH_U8, 3};
  void *pixels = telling_values((LatchShape){8, 7, LATCH_F64, 4});
  LatchMatrix *target = aligned_matrix(shape, pixels), *upper = NULL, *lower = NULL;
  LatchMatrix *taller = aligned_matrix((LatchShape){8, 7, LATCH_U8, 3}, pixels);
  LatchMatrix *two = aligned_matrix((LatchShape){8, 6, LATCH_U8, 2}, pixels);
  LatchMatrix *deep = aligned_matrix((LatchShape){8, 6, LATCH_U16, 3}, pixels);
  CHECK_OK(latch_matrix_rows(target, 0, 4, &upper));
  CHECK_OK(latch_matrix_rows(target, 2, 4, &lower));
  const double colour[] = {1, 2, 3};
  const LatchStatus refused = LATCH_ERROR_ARGUMENT;

  CHECK_FAILS(latch_matrix_copy_masked(stream, taller, NULL, target), refused, "8x7");
  CHECK_FAILS(latch_matrix_copy_masked(stream, deep, NULL, target), refused, "depth");
  CHECK_FAILS(latch_matrix_copy_masked(stream, upper, NULL, lower), refused, "overlaps");
  CHECK_FAILS(latch_matrix_copy_masked(stream, NULL, NULL, target), refused, "the source");
  CHECK_FAILS(latch_matrix_fill(stream, colour, taller, target), refused, "the mask is 8x7");
  CHECK_FAILS(latch_matrix_fill(stream, colour, two, target), refused, "2 channels");
  CHECK_FAILS(latch_matrix_fill(stream, colour, deep, target), refused, "LATCH_U8");
  CHECK_FAILS(latch_matrix_fill(stream, NULL, NULL, target), refused, "values");
  CHECK_FAILS(latch_matrix_fill(NULL, colour, NULL, NULL), refused, "the target");
  CHECK_FAILS(latch_matrix_convert(stream, two, 1, 0, target), refused, "2 channels");
  CHECK_FAILS(latch_matrix_convert(stream, deep, NAN, 0, target), refused, "finite");
  CHECK_BYTES(matrix_pixels(target), pixels, shape_bytes(shape));

  LatchMatrix *all[] = {target, upper, lower, taller, two, deep};
  for (int i = 0; i < COUNT_OF(all); i++)
    latch_matrix_unref(all[i]);
}
