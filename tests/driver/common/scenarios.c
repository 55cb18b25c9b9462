#include "scenarios.h"

#include <latch/image.h>

/* Skips `call` once something has failed. */
#define THEN(call) (status = status == LATCH_OK ? (call) : status)

enum {
  WIDTH = 72,
  HEIGHT = 64,
};
static const LatchShape shape = {WIDTH, HEIGHT, LATCH_U8, 1};

static void fold(uint64_t *digest, const void *bytes, size_t size) {
  const uint64_t odd_multiplier = 0x100000001b3;
  for (size_t i = 0; i < size; i++)
    *digest = (*digest + 1 + ((const uint8_t *)bytes)[i]) * odd_multiplier;
}

/* Squares of scattered greys, which have corners. */
static LatchStatus upload_picture(LatchStream *stream, int shift, LatchMatrix **picture) {
  uint8_t pixels[HEIGHT][WIDTH];
  for (unsigned y = 0; y < HEIGHT; y++)
    for (unsigned x = 0; x < WIDTH; x++) {
      unsigned square = y / 5 * WIDTH + (x + shift) / 5;
      pixels[y][x] = square * square * 2654435761U >> 24;
    }
  LatchStatus status =
      latch_matrix_new(latch_stream_device(stream), LATCH_MEMORY_DEVICE, shape, picture);
  return THEN(latch_matrix_upload(stream, pixels, WIDTH, *picture));
}

static LatchStatus fold_matrix(LatchStream *stream, const LatchMatrix *matrix, size_t row_bytes,
                               uint64_t *digest) {
  LatchMatrix *pinned = NULL;
  void *pixels;
  LatchStatus status = latch_matrix_clone(stream, matrix, LATCH_MEMORY_PINNED, &pinned);
  if (THEN(latch_matrix_map(pinned, LATCH_READ, &pixels)) == LATCH_OK)
    fold(digest, pixels, row_bytes * latch_matrix_shape(matrix).height);
  latch_matrix_unref(pinned);
  return status;
}

static LatchStatus copy(LatchStream *first, LatchStream *second, uint64_t *digest) {
  LatchMatrix *picture = NULL, *clone = NULL;
  LatchTimer *timer = NULL;
  double seconds;
  LatchStatus status = upload_picture(first, 0, &picture);
  THEN(latch_timer_new(second, &timer));
  THEN(latch_timer_start(timer));
  THEN(latch_matrix_clone(second, picture, LATCH_MEMORY_DEVICE, &clone));
  THEN(fold_matrix(first, clone, WIDTH, digest));
  THEN(latch_timer_stop(timer, &seconds));
  latch_timer_free(timer);
  latch_matrix_unref(clone);
  latch_matrix_unref(picture);
  return status;
}

static LatchStatus convert(LatchStream *first, LatchStream *second, uint64_t *digest) {
  LatchImage grey = {LATCH_FORMAT_GRAY8, WIDTH, HEIGHT};
  LatchImage colour = {LATCH_FORMAT_RGBA, WIDTH / 2, HEIGHT / 2};
  LatchStatus status = upload_picture(first, 0, &grey.planes[0]);
  THEN(latch_image_allocate(latch_stream_device(first), LATCH_MEMORY_DEVICE, &colour));
  THEN(latch_image_convert(second, &grey, &colour, NULL));
  THEN(fold_matrix(first, colour.planes[0], colour.width * 4, digest));
  latch_image_release(&colour);
  latch_image_release(&grey);
  return status;
}

const Scenario scenarios[] = {{"copy", copy}, {"convert", convert}};
const int scenario_count = sizeof scenarios / sizeof *scenarios;

LatchStatus scenario_run(const Scenario *scenario, LatchDeviceKind kind, int index,
                         uint64_t *digest) {
  LatchDevice *device = NULL;
  LatchStream *first = NULL, *second = NULL;
  *digest = 0;
  LatchStatus status = latch_device_open(kind, index, &device);
  THEN(latch_stream_new(device, &first));
  THEN(latch_stream_new(device, &second));
  THEN(scenario->run(first, second, digest));
  latch_stream_free(second);
  latch_stream_free(first);
  latch_device_unref(device);
  return status;
}
