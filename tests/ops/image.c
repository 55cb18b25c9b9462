/* Conversion against a reference in doubles, and against the CPU byte for byte. */
#include "images.h"

#include <math.h>

typedef struct {
  int width, height;
} Size;

static const LatchConvertSettings unchanged = LATCH_CONVERT_SETTINGS_INIT;

static HostImage random_image(LatchFormat format, Size size) {
  return host_image_random(format, size.width, size.height);
}

static LatchFormat random_format(void) {
  return check_random_between(0, FORMAT_COUNT - 1);
}

static double triangle(int from, int to, int source_side, int target_side) {
  double ratio = (double)source_side / target_side;
  return fmax(0, 1 - fabs(from + 0.5 - (to + 0.5) * ratio) / fmax(ratio, 1));
}

/* The source pixels that the triangle may cover, with one to spare at each end. */
static void find_reach(int to, int source_side, int target_side, int *first, int *end) {
  double ratio = (double)source_side / target_side, centre = (to + 0.5) * ratio;
  *first = (int)fmax(centre - fmax(ratio, 1) - 1, 0);
  *end = (int)fmin(centre + fmax(ratio, 1) + 2, source_side);
}

static void filter_pixel(const HostImage *source, const LatchImage *target, int x, int y,
                         double samples[4]) {
  double total = 0;
  int top, bottom, left, right;
  find_reach(y, source->image.height, target->height, &top, &bottom);
  find_reach(x, source->image.width, target->width, &left, &right);
  memset(samples, 0, 4 * sizeof *samples);
  for (int row = top; row < bottom; row++) {
    double down = triangle(row, y, source->image.height, target->height);
    for (int column = left; down > 0 && column < right; column++) {
      double weight = down * triangle(column, x, source->image.width, target->width);
      total += weight;
      for (int c = 0; weight > 0 && c < 4; c++)
        samples[c] += weight * host_image_sample(source, c, column, row);
    }
  }
  for (int c = 0; c < 4; c++)
    samples[c] /= total;
}

/* Four unrounded samples for every pixel of the target. */
static double *exact_pixels(const HostImage *source, const LatchImage *target,
                            const LatchConvertSettings *settings) {
  LatchImage from = source->image, to = *target;
  if (to.format <= LATCH_FORMAT_GRAY16_LE && !format_is_rgb(from.format))
    to.color_matrix = from.color_matrix;
  bool has_alpha = from.format >= LATCH_FORMAT_RGBA && from.format <= LATCH_FORMAT_ABGR;
  double *pixels = check_allocate(sizeof(double) * 4 * to.width * to.height);
  for (int i = 0; i < to.width * to.height; i++) {
    double *pixel = pixels + 4 * i, rgb[3];
    filter_pixel(source, &to, i % to.width, i / to.width, pixel);
    samples_to_rgb(&from, pixel, rgb);
    for (int c = 0; c < 3; c++)
      rgb[c] = rgb[c] * settings->gain + settings->offset;
    rgb_to_samples(&to, rgb, pixel);
    pixel[3] = has_alpha ? pixel[3] : 255;
  }
  return pixels;
}

static double exact_sample(const double *pixels, const LatchImage *image, int c, int x, int y) {
  int across = format_cover_x(image->format, c), down = format_cover_y(image->format, c), count = 0;
  double sum = 0;
  for (int row = y / down * down; row < (y / down + 1) * down && row < image->height; row++)
    for (int column = x / across * across;
         column < (x / across + 1) * across && column < image->width; column++, count++)
      sum += pixels[4 * (row * image->width + column) + c];
  return fmin(fmax(sum / count, 0), (1 << format_bits(image->format)) - 1);
}

static void check_within_one(const HostImage *source, const HostImage *result,
                             const LatchConvertSettings *settings) {
  const LatchImage *from = &source->image, *to = &result->image;
  const double *pixels = exact_pixels(source, to, settings);
  for (int i = 0; i < 4 * to->width * to->height; i++) {
    int c = i % 4, x = i / 4 % to->width, y = i / 4 / to->width;
    int actual = host_image_sample(result, c, x, y);
    double exact = actual < 0 ? actual : exact_sample(pixels, to, c, x, y);
    CHECK_THAT(
        fabs(actual - exact) < 1, "%s %dx%d to %s %dx%d, gain %g: %d at (%d, %d) is %d, not %g",
        latch_format_name(from->format), from->width, from->height, latch_format_name(to->format),
        to->width, to->height, settings->gain, c, x, y, actual, exact);
  }
}

static HostImage convert(LatchStream *stream, const HostImage *source, const HostImage *target,
                         const LatchConvertSettings *settings, bool is_aligned) {
  LatchImage from = image_upload(stream, source, is_aligned);
  LatchImage to = image_upload(stream, target, is_aligned);
  CHECK_OK(latch_image_convert(stream, &from, &to, settings));
  latch_image_release(&from);
  return image_download(&to);
}

/* The target starts as different noise each time, so a sample that is not written shows. */
static void check_conversion(HostImage source, HostImage target,
                             const LatchConvertSettings *settings) {
  HostImage expected = convert(reference_begin(), &source, &target, settings, true);
  reference_end();
  check_within_one(&source, &expected, settings);
  for (int is_aligned = 0; is_aligned < 2; is_aligned++) {
    HostImage noise =
        host_image_noise(target.image.format, target.image.width, target.image.height);
    noise.image = target.image;
    HostImage actual = convert(test_stream(), &source, &noise, settings, is_aligned);
    check_images_equal(&actual, &expected);
  }
}

TEST(every_format_converts_to_every_other) {
  for (int from = 0; from < FORMAT_COUNT; from++) {
    for (int to = 0; to < FORMAT_COUNT; to++) {
      Size size = {check_random_between(8, 15), check_random_between(8, 19)};
      check_conversion(random_image(from, size), random_image(to, size), &unchanged);
    }
  }
}

TEST(every_format_works_at_small_and_long_sizes) {
  const Size sizes[] = {{1, 1}, {2, 1}, {1, 2}, {3, 3}, {4, 4}, {517, 9}, {5, 67}};
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    for (int format = 0; format < FORMAT_COUNT; format++)
      check_conversion(random_image(format, sizes[i]),
                       random_image((format + 1 + 3 * i) % FORMAT_COUNT, sizes[i]), &unchanged);
  }
}

TEST(every_format_scales_up_and_down) {
  for (int i = 0; i < 4 * FORMAT_COUNT; i++) {
    Size from = {check_random_between(1, 40), check_random_between(1, 40)};
    Size to = {check_random_between(1, 40), check_random_between(1, 40)};
    LatchFormat each = i % FORMAT_COUNT, other = random_format();
    bool is_source = i < 2 * FORMAT_COUNT;
    check_conversion(random_image(is_source ? each : other, from),
                     random_image(is_source ? other : each, to), &unchanged);
  }
}

/* On a GPU the first size takes several tiles each way, and the second several chunks of a row. */
TEST(every_packing_scales_over_many_tiles) {
  const LatchFormat formats[] = {LATCH_FORMAT_NV12, LATCH_FORMAT_P010_10LE, LATCH_FORMAT_I420,
                                 LATCH_FORMAT_YUY2, LATCH_FORMAT_RGB,       LATCH_FORMAT_ARGB,
                                 LATCH_FORMAT_RGBP, LATCH_FORMAT_GRAY16_LE};
  for (int i = 0; i < COUNT_OF(formats); i++) {
    Size from = {check_random_between(300, 700), check_random_between(30, 90)};
    Size to = {check_random_between(130, 400), check_random_between(20, 60)};
    check_conversion(random_image(formats[i], from), random_image(random_format(), to), &unchanged);
    check_conversion(random_image(formats[i], (Size){5000 + i, 5}),
                     random_image(random_format(), (Size){9, 2}), &unchanged);
  }
}

TEST(extreme_ratios_scale) {
  const Size pairs[][2] = {{{LATCH_MAX_IMAGE_SIDE, 2}, {3, 1}},
                           {{2, LATCH_MAX_IMAGE_SIDE}, {1, 3}},
                           {{1, 1}, {LATCH_MAX_IMAGE_SIDE, 1}},
                           {{1501, 4}, {301, 3}},
                           {{301, 3}, {701, 5}},
                           {{3, 900}, {5, 70}}};
  for (int i = 0; i < COUNT_OF(pairs); i++)
    check_conversion(random_image(LATCH_FORMAT_NV12, pairs[i][0]),
                     random_image(LATCH_FORMAT_BGRA, pairs[i][1]), &unchanged);
}

TEST(shrinking_does_not_alias) {
  HostImage stripes = host_image_noise(LATCH_FORMAT_GRAY8, 300, 4);
  for (int i = 0; i < 300 * 4; i++)
    stripes.planes[0][i] = i % 2 * 254;
  HostImage target = host_image_noise(LATCH_FORMAT_GRAY8, 43, 1);
  HostImage small = convert(test_stream(), &stripes, &target, NULL, true);
  for (int x = 1; x < 42; x++)
    CHECK_NEAR(small.planes[0][x], 127, 4);
}

TEST(gain_and_offset_apply_to_red_green_and_blue) {
  const float gains[][2] = {{0, 77}, {0.5F, 3}, {1, -20}, {-1, 255}, {3.5F, -300}, {8, -900}};
  for (int i = 0; i < 12 * COUNT_OF(gains); i++) {
    LatchConvertSettings settings = {sizeof settings, gains[i / 12][0], gains[i / 12][1]};
    Size size = {13, 9}, other = i % 3 ? size : (Size){9, 12};
    check_conversion(random_image(random_format(), size), random_image(random_format(), other),
                     &settings);
  }
}

TEST(the_greatest_gains_and_offsets_saturate) {
  for (int i = 0; i < 16; i++) {
    LatchConvertSettings settings = {sizeof settings,
                                     i & 1   ? 256
                                     : i & 4 ? 1
                                             : -256,
                                     i & 2 ? 65536 : -65536};
    check_conversion(random_image(LATCH_FORMAT_RGB, (Size){8, 8}),
                     random_image(i & 8 ? LATCH_FORMAT_P010_10LE : LATCH_FORMAT_NV12, (Size){8, 8}),
                     &settings);
  }
}

TEST(converting_to_the_same_format_changes_no_sample) {
  for (int format = 0; format < FORMAT_COUNT; format++) {
    HostImage source = random_image(format, (Size){22, 14});
    HostImage target = host_image_noise(format, 22, 14);
    target.image = source.image;
    HostImage result = convert(test_stream(), &source, &target, NULL, true);
    for (int i = 0; i < 3 * 22 * 14; i++)
      CHECK_EQUAL(host_image_sample(&result, i % 3, i / 3 % 22, i / 3 / 22),
                  host_image_sample(&source, i % 3, i / 3 % 22, i / 3 / 22));
  }
}

TEST(red_has_its_published_values) {
  const int reds[][3] = {{81, 90, 240}, {63, 102, 240}, {74, 97, 240}};
  HostImage source = host_image_noise(LATCH_FORMAT_RGB, 1, 1);
  memcpy(source.planes[0], (uint8_t[]){255, 0, 0}, 3);
  for (int matrix = 0; matrix < COUNT_OF(reds); matrix++) {
    HostImage target = host_image_noise(LATCH_FORMAT_Y444, 1, 1);
    target.image.color_matrix = matrix;
    target.image.range = LATCH_RANGE_LIMITED;
    HostImage result = convert(test_stream(), &source, &target, NULL, true);
    for (int c = 0; c < 3; c++)
      CHECK_EQUAL(result.planes[c][0], reds[matrix][c]);
  }
}

static int expected_luma(const HostImage *host, int x, int y) {
  int first = host_image_sample(host, 0, x, y);
  if (!format_is_rgb(host->image.format))
    return first >> (format_bits(host->image.format) - 8);
  return (9798 * first + 19235 * host_image_sample(host, 1, x, y) +
          3735 * host_image_sample(host, 2, x, y) + 16384) /
         32768;
}

TEST(luma_is_as_stored_or_as_opencv_computes_it) {
  const Size size = {37, 11};
  for (int i = 0; i < 2 * FORMAT_COUNT; i++) {
    HostImage source = random_image(i / 2, size), noise = random_image(LATCH_FORMAT_GRAY8, size);
    LatchImage image = image_upload(test_stream(), &source, i % 2);
    LatchImage grey = image_upload(test_stream(), &noise, i % 2);
    LatchImage given = image;
    if (!format_is_rgb(given.format))
      given.planes[1] = given.planes[2] = NULL;
    CHECK_OK(latch_image_extract_luma(i % 3 ? test_stream() : NULL, &given, grey.planes[0]));
    latch_image_release(&image);
    const uint8_t *luma = image_download(&grey).planes[0];
    for (int p = 0; p < size.width * size.height; p++)
      CHECK_EQUAL(luma[p], expected_luma(&source, p % size.width, p / size.width));
    CHECK_EQUAL(latch_format_has_luma_plane(source.image.format),
                memcmp(luma, source.planes[0], size.width * size.height) == 0);
  }
}

TEST(formats_have_names_and_shapes) {
  LatchFormat parsed;
  for (int format = 0; format < FORMAT_COUNT; format++) {
    CHECK_OK(latch_format_parse(latch_format_name(format), &parsed));
    CHECK_EQUAL(parsed, format);
  }
  CHECK(!latch_format_name((LatchFormat)FORMAT_COUNT));
  CHECK_FAILS(latch_format_parse("v210", &parsed), LATCH_ERROR_UNSUPPORTED, "v210");
  LatchShape chroma = latch_format_plane_shape(LATCH_FORMAT_P010_10LE, 1, 5, 3);
  LatchShape pairs = latch_format_plane_shape(LATCH_FORMAT_YUY2, 0, 5, 3);
  CHECK_BYTES(&chroma, (&(LatchShape){3, 2, LATCH_U16, 2}), sizeof chroma);
  CHECK_BYTES(&pairs, (&(LatchShape){3, 3, LATCH_U8, 4}), sizeof pairs);
  CHECK_EQUAL(latch_format_plane_shape(LATCH_FORMAT_NV12, 2, 5, 3).width, 0);
}

TEST(bad_images_are_refused_and_nothing_is_written) {
  HostImage noise = host_image_noise(LATCH_FORMAT_I420, 8, 8);
  LatchStream *stream = test_stream();
  LatchImage source = image_upload(stream, &noise, true),
             target = image_upload(stream, &noise, true);
  LatchImage bad[] = {source, source, source, source, source, source};
  bad[0].width = 9;
  bad[1].planes[2] = NULL;
  bad[2].format = (LatchFormat)FORMAT_COUNT;
  bad[3].height = 0;
  bad[4].range = 2;
  bad[5].planes[1] = target.planes[2];
  const char *causes[] = {"wrong shape", "lacks plane 2", "unknown format",
                          "1x1",         "range",         "overlap"};
  for (int i = 0; i < COUNT_OF(bad); i++)
    CHECK_FAILS(latch_image_convert(stream, &bad[i], &target, NULL), LATCH_ERROR_ARGUMENT,
                causes[i]);
  LatchConvertSettings settings = {sizeof settings, NAN};
  CHECK_FAILS(latch_image_convert(stream, &source, &target, &settings), LATCH_ERROR_ARGUMENT,
              "gain");
  CHECK_FAILS(latch_image_convert(stream, &source, NULL, NULL), LATCH_ERROR_ARGUMENT, "NULL");
  CHECK_FAILS(latch_image_extract_luma(stream, &source, target.planes[1]), LATCH_ERROR_ARGUMENT,
              "luma matrix");
  LatchImage huge = {LATCH_FORMAT_GRAY8, LATCH_MAX_IMAGE_SIDE + 1, 1};
  CHECK_FAILS(latch_image_allocate(test_device(), LATCH_MEMORY_DEVICE, &huge), LATCH_ERROR_LIMIT,
              "16384");
  latch_image_release(&source);
  HostImage after = image_download(&target);
  check_images_equal(&after, &noise);
}
