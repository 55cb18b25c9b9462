/* Images for tests, read through a description of the formats independent of the library's. */
#pragma once

#include "devices.h"

#include <latch/image.h>

enum {
  FORMAT_COUNT = LATCH_FORMAT_GBR + 1
};

/* An image whose unpadded planes last until the test ends. `image` has no matrices. */
typedef struct {
  LatchImage image;
  uint8_t *planes[LATCH_MAX_PLANES];
} HostImage;

HostImage host_image_noise(LatchFormat format, int width, int height);
/* The same with a random colour matrix and range. */
HostImage host_image_random(LatchFormat format, int width, int height);

/* With planes that are aligned, or else views at any offset and pitch. */
LatchImage image_upload(LatchStream *stream, const HostImage *host, bool is_aligned);

/* Also releases the image. */
HostImage image_download(LatchImage *image);

/* The sample of Y, U, V or R, G, B, or of alpha, that covers a pixel; -1 if there is none. The
 * padding of a 32-bit format counts as alpha. */
int host_image_sample(const HostImage *host, int component, int x, int y);
void host_image_set(const HostImage *host, int component, int x, int y, int value);

bool format_is_rgb(LatchFormat format);
int format_bits(LatchFormat format);

/* The pixels that a sample covers, across and down. */
int format_cover_x(LatchFormat format, int component);
int format_cover_y(LatchFormat format, int component);

/* Between samples and red, green and blue from 0 to 255, exactly and without clipping. */
void samples_to_rgb(const LatchImage *image, const double samples[3], double rgb[3]);
void rgb_to_samples(const LatchImage *image, const double rgb[3], double samples[3]);

void check_images_equal(const HostImage *actual, const HostImage *expected);
