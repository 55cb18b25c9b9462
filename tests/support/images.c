#include "images.h"

static bool is_grey(LatchFormat format) {
  return format == LATCH_FORMAT_GRAY8 || format == LATCH_FORMAT_GRAY16_LE;
}

/* U and V alternate in one plane. */
static bool is_semi_planar(LatchFormat format) {
  return format == LATCH_FORMAT_NV12 || format == LATCH_FORMAT_NV21 ||
         format == LATCH_FORMAT_P010_10LE;
}

bool format_is_rgb(LatchFormat format) {
  return format >= LATCH_FORMAT_RGB;
}

int format_bits(LatchFormat format) {
  return format == LATCH_FORMAT_GRAY16_LE ? 16 : format == LATCH_FORMAT_P010_10LE ? 10 : 8;
}

int format_cover_x(LatchFormat format, int component) {
  return component == 0 || format_is_rgb(format) || format == LATCH_FORMAT_Y444 ? 1 : 2;
}

int format_cover_y(LatchFormat format, int component) {
  bool is_420 =
      is_semi_planar(format) || format == LATCH_FORMAT_I420 || format == LATCH_FORMAT_YV12;
  return component > 0 && is_420 ? 2 : 1;
}

static LatchShape plane_shape(const LatchImage *image, int plane) {
  return latch_format_plane_shape(image->format, plane, image->width, image->height);
}

static uint8_t *element(const HostImage *host, int plane, int x, int y, int channel) {
  LatchShape shape = plane_shape(&host->image, plane);
  size_t index = ((size_t)y * shape.width + x) * shape.channels + channel;
  return host->planes[plane] + index * (shape.depth == LATCH_U16 ? 2 : 1);
}

/* The name of an RGB format spells its order. */
static uint8_t *locate_rgb(const HostImage *host, int component, int x, int y) {
  const char *name = latch_format_name(host->image.format);
  for (int i = 0; name[i]; i++)
    if ((name[i] == 'x' ? 'A' : name[i]) == "RGBA"[component])
      return host->image.format >= LATCH_FORMAT_RGBP ? element(host, i, x, y, 0)
                                                     : element(host, 0, x, y, i);
  return NULL;
}

static uint8_t *locate(const HostImage *host, int c, int x, int y) {
  LatchFormat format = host->image.format;
  if (format_is_rgb(format))
    return locate_rgb(host, c, x, y);
  if (c == 3 || (c > 0 && is_grey(format)))
    return NULL;
  if (format == LATCH_FORMAT_YUY2)
    return element(host, 0, x / 2, y, c == 0 ? x % 2 * 2 : 2 * c - 1);
  if (format == LATCH_FORMAT_UYVY)
    return element(host, 0, x / 2, y, c == 0 ? x % 2 * 2 + 1 : 2 * c - 2);
  if (c == 0)
    return element(host, 0, x, y, 0);
  x /= format_cover_x(format, c);
  y /= format_cover_y(format, c);
  if (format == LATCH_FORMAT_NV21 || format == LATCH_FORMAT_YV12)
    c = 3 - c;
  return is_semi_planar(format) ? element(host, 1, x, y, c - 1) : element(host, c, x, y, 0);
}

int host_image_sample(const HostImage *host, int component, int x, int y) {
  const uint8_t *bytes = locate(host, component, x, y);
  int bits = format_bits(host->image.format);
  if (!bytes)
    return -1;
  return bits == 8 ? bytes[0] : (bytes[0] | bytes[1] << 8) >> (16 - bits);
}

void host_image_set(const HostImage *host, int component, int x, int y, int value) {
  uint8_t *bytes = locate(host, component, x, y);
  int bits = format_bits(host->image.format);
  if (bytes && bits == 8) {
    bytes[0] = value;
  } else if (bytes) {
    bytes[0] = (uint8_t)(value << (16 - bits));
    bytes[1] = value >> (bits - 8);
  }
}

HostImage host_image_noise(LatchFormat format, int width, int height) {
  HostImage host = {{format, width, height}};
  for (int plane = 0; plane < latch_format_plane_count(format); plane++)
    host.planes[plane] = check_noise(shape_bytes(plane_shape(&host.image, plane)));
  return host;
}

HostImage host_image_random(LatchFormat format, int width, int height) {
  HostImage host = host_image_noise(format, width, height);
  host.image.color_matrix = check_random_between(LATCH_COLOR_BT601, LATCH_COLOR_BT2020);
  host.image.range = check_random_between(LATCH_RANGE_FULL, LATCH_RANGE_LIMITED);
  return host;
}

LatchImage image_upload(LatchStream *stream, const HostImage *host, bool is_aligned) {
  LatchImage image = host->image;
  if (is_aligned)
    CHECK_OK(latch_image_allocate(latch_stream_device(stream), LATCH_MEMORY_DEVICE, &image));
  for (int plane = 0; plane < latch_format_plane_count(image.format); plane++) {
    LatchShape shape = plane_shape(&image, plane);
    if (is_aligned)
      CHECK_OK(latch_matrix_upload(stream, host->planes[plane], shape_bytes(shape) / shape.height,
                                   image.planes[plane]));
    else
      image.planes[plane] = awkward_matrix(stream, shape, host->planes[plane]);
  }
  return image;
}

HostImage image_download(LatchImage *image) {
  HostImage host = {0};
  for (int plane = 0; plane < latch_format_plane_count(image->format); plane++)
    host.planes[plane] = matrix_pixels(image->planes[plane]);
  latch_image_release(image);
  host.image = *image;
  return host;
}

static const double red_weights[] = {0.299, 0.2126, 0.2627};
static const double blue_weights[] = {0.114, 0.0722, 0.0593};

/* The sample for black or neutral, and the samples from black to white. */
static void levels(const LatchImage *image, int component, double *zero, double *span) {
  int bits = format_bits(image->format);
  bool is_chroma = component > 0 && !format_is_rgb(image->format);
  bool is_full = image->range == LATCH_RANGE_FULL;
  *zero = (is_chroma ? 128 : is_full ? 0 : 16) << (bits - 8);
  *span = is_full ? (1 << bits) - 1 : (is_chroma ? 224 : 219) << (bits - 8);
}

void samples_to_rgb(const LatchImage *image, const double samples[3], double rgb[3]) {
  for (int c = 0; c < 3; c++) {
    double zero, span;
    levels(image, c, &zero, &span);
    rgb[c] = c > 0 && is_grey(image->format) ? 0 : 255 * (samples[c] - zero) / span;
  }
  if (format_is_rgb(image->format))
    return;
  double y = rgb[0], u = rgb[1], v = rgb[2];
  double kr = red_weights[image->color_matrix], kb = blue_weights[image->color_matrix];
  rgb[0] = y + 2 * (1 - kr) * v;
  rgb[2] = y + 2 * (1 - kb) * u;
  rgb[1] = (y - kr * rgb[0] - kb * rgb[2]) / (1 - kr - kb);
}

void rgb_to_samples(const LatchImage *image, const double rgb[3], double samples[3]) {
  double kr = red_weights[image->color_matrix], kb = blue_weights[image->color_matrix];
  double y = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2];
  double yuv[3] = {y, (rgb[2] - y) / (2 * (1 - kb)), (rgb[0] - y) / (2 * (1 - kr))};
  for (int c = 0; c < 3; c++) {
    double zero, span;
    levels(image, c, &zero, &span);
    samples[c] = zero + span * (format_is_rgb(image->format) ? rgb[c] : yuv[c]) / 255;
  }
}

void check_images_equal(const HostImage *actual, const HostImage *expected) {
  const LatchImage *image = &expected->image;
  for (int plane = 0; plane < latch_format_plane_count(image->format); plane++)
    CHECK_THAT(memcmp(actual->planes[plane], expected->planes[plane],
                      shape_bytes(plane_shape(image, plane))) == 0,
               "plane %d of %s at %dx%d differs", plane, latch_format_name(image->format),
               image->width, image->height);
}
