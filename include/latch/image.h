/* Images: the planes of a video frame, and conversion between formats, colours and sizes. */
#pragma once

#include <latch/matrix.h>

LATCH_BEGIN_DECLS

/* Named and laid out as in GStreamer. */
typedef enum {
  LATCH_FORMAT_GRAY8,
  LATCH_FORMAT_GRAY16_LE,
  LATCH_FORMAT_NV12,
  LATCH_FORMAT_NV21,
  LATCH_FORMAT_I420,
  LATCH_FORMAT_YV12,
  LATCH_FORMAT_Y42B,
  LATCH_FORMAT_Y444,
  LATCH_FORMAT_P010_10LE,
  LATCH_FORMAT_YUY2,
  LATCH_FORMAT_UYVY,
  LATCH_FORMAT_RGB,
  LATCH_FORMAT_BGR,
  LATCH_FORMAT_RGBA,
  LATCH_FORMAT_BGRA,
  LATCH_FORMAT_ARGB,
  LATCH_FORMAT_ABGR,
  LATCH_FORMAT_RGBX,
  LATCH_FORMAT_BGRX,
  LATCH_FORMAT_XRGB,
  LATCH_FORMAT_XBGR,
  LATCH_FORMAT_RGBP,
  LATCH_FORMAT_BGRP,
  LATCH_FORMAT_GBR,
} LatchFormat;

/* The weights of red, green and blue in luma. */
typedef enum {
  LATCH_COLOR_BT601,
  LATCH_COLOR_BT709,
  LATCH_COLOR_BT2020,
} LatchColorMatrix;

typedef enum {
  LATCH_RANGE_FULL,    /* at 8 bits, 0 to 255 */
  LATCH_RANGE_LIMITED, /* at 8 bits, 16 to 235, and 16 to 240 for chroma */
} LatchColorRange;

enum {
  LATCH_MAX_PLANES = 4,
  LATCH_MAX_GAIN = 256, /* these two in either direction */
  LATCH_MAX_OFFSET = 65536,
};

/* A description that owns nothing. Its layout never changes. */
typedef struct {
  LatchFormat format;
  int width, height;
  LatchColorMatrix color_matrix; /* ignored for RGB */
  LatchColorRange range;
  /* In GStreamer's order, each of the shape that latch_format_plane_shape() gives. */
  LatchMatrix *planes[LATCH_MAX_PLANES];
} LatchImage;

typedef struct {
  size_t struct_size;
  /* Red, green and blue, counted from 0 to 255 in any format, become gain * value + offset. */
  float gain, offset;
} LatchConvertSettings;

#define LATCH_CONVERT_SETTINGS_INIT \
  { sizeof(LatchConvertSettings), 1.0F, 0.0F }

/* GStreamer's name, such as "NV12" or "BGRx". NULL past the last format. */
LATCH_API const char *latch_format_name(LatchFormat format);
LATCH_API LatchStatus latch_format_parse(const char *name, LatchFormat *format);

/* 0 past the last format. */
LATCH_API int latch_format_plane_count(LatchFormat format);

/* Subsampled sides are rounded up. The one plane of YUY2 and UYVY has four channels and a column
 * for every two pixels. All zeros if the format has no such plane. */
LATCH_API LatchShape latch_format_plane_shape(LatchFormat format, int plane, int width, int height);

/* Whether plane 0 is already what latch_image_extract_luma() would give. */
LATCH_API bool latch_format_has_luma_plane(LatchFormat format);

/* Gives new planes, with undefined contents, to an image whose other fields are set. */
LATCH_API LatchStatus latch_image_allocate(LatchDevice *device, LatchMemoryKind kind,
                                           LatchImage *image);

/* Releases the image's planes and sets them to NULL. */
LATCH_API void latch_image_release(LatchImage *image);

/* Writes what features are found in to `luma`, which has one 8-bit channel and the image's size:
 * luma as stored for grey and YUV (the top 8 bits of deeper samples), and for RGB the bytes of
 * OpenCV's cvtColor(). The colour matrix and range play no part, and the chroma planes of a YUV
 * image may be NULL. */
LATCH_API LatchStatus latch_image_extract_luma(LatchStream *stream, const LatchImage *image,
                                               LatchMatrix *luma);

/* Fills the planes of `target`, which must not overlap the source's, in its own format, colours and
 * size. `settings` may be NULL for the defaults. Every sample is within 1 of the exact result; for
 * GRAY16_LE, as long as the gain is within 8 of 0 and no side shrinks more than 64 times.
 *
 * A chroma sample stands for all the pixels that it covers. Scaling uses a triangle filter, which
 * widens when shrinking so that nothing aliases. Grey takes the luma of a YUV source, whatever the
 * two colour matrices. Alpha is carried over, and is opaque if the source has none. */
LATCH_API LatchStatus latch_image_convert(LatchStream *stream, const LatchImage *source,
                                          const LatchImage *target,
                                          const LatchConvertSettings *settings);

LATCH_END_DECLS
