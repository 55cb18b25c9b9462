#include "thumbnail.h"

#include "core/common/fail.h"

#include <stdlib.h>

enum {
  LONGER_SIDE = 128,
  MOST_PIXELS = LONGER_SIDE * LONGER_SIDE,
  LEAST_SIDE = 16,
  BLUR_RADIUS = 4,
  COARSE_STEP = 2, /* between the shifts that are tried first, and twice that between pixels */
  REACH = 4,       /* shifts go up to one part in this many of each side */
};

/* Unrelated scenes reach about 0.3 at their best shift. */
static const double LEAST_CORRELATION = 0.55;

void latch_thumbnails_clear(Thumbnails *thumbnails) {
  for (int i = 0; i < 2; i++)
    latch_image_release(&thumbnails->pictures[i]);
}

LatchStatus latch_thumbnails_add(LatchStream *stream, Thumbnails *thumbnails,
                                 const LatchImage *picture, Raster raster) {
  double scale = fmin(1, LONGER_SIDE / fmax(raster.width, raster.height));
  thumbnails->raster = raster_resize(raster, (int)fmax(1, scale * raster.width),
                                     (int)fmax(1, scale * raster.height));
  LatchImage next = {LATCH_FORMAT_GRAY8, thumbnails->raster.width, thumbnails->raster.height,
                     picture->color_matrix, picture->range};
  latch_image_release(&thumbnails->pictures[1]);
  LATCH_TRY(
      latch_image_allocate(latch_matrix_device(picture->planes[0]), LATCH_MEMORY_DEVICE, &next));
  thumbnails->pictures[1] = thumbnails->pictures[0];
  thumbnails->pictures[0] = next;
  return latch_image_convert(stream, picture, &next, NULL);
}

Thumbnails latch_thumbnails_share(const Thumbnails *thumbnails) {
  for (int i = 0; i < 2; i++)
    latch_matrix_ref(thumbnails->pictures[i].planes[0]);
  return *thumbnails;
}

typedef struct {
  int width, height;
  uint8_t pixels[MOST_PIXELS];
  int32_t details[2][MOST_PIXELS]; /* each picture less its local mean */
} Pair;

/* Without this, any two pictures with a bright sky would correlate. */
static void keep_detail(const Pair *pair, int32_t *detail) {
  for (int y = 0; y < pair->height; y++)
    for (int x = 0; x < pair->width; x++) {
      int sum = 0;
      for (int dy = -BLUR_RADIUS; dy <= BLUR_RADIUS; dy += 2)
        for (int dx = -BLUR_RADIUS; dx <= BLUR_RADIUS; dx += 2)
          sum += pair->pixels[y * pair->width + x] -
                 pair->pixels[(int)clamp(y + dy, 0, pair->height - 1) * pair->width +
                              (int)clamp(x + dx, 0, pair->width - 1)];
      detail[y * pair->width + x] = sum;
    }
}

typedef struct {
  int x, y;
  double correlation;
} Shift;

static double correlate(const Pair *pair, int dx, int dy, int stride) {
  int64_t product = 0, here_energy = 0, there_energy = 0;
  int right = pair->width + (dx < 0 ? dx : 0), bottom = pair->height + (dy < 0 ? dy : 0);
  for (int y = dy > 0 ? dy : 0; y < bottom; y += stride)
    for (int x = dx > 0 ? dx : 0; x < right; x += stride) {
      int64_t here = pair->details[0][y * pair->width + x];
      int64_t there = pair->details[1][(y - dy) * pair->width + x - dx];
      product += here * there;
      here_energy += here * here;
      there_energy += there * there;
    }
  return product > 0 ? product / sqrt((double)here_energy * there_energy) : 0;
}

static Shift search(const Pair *pair, Shift centre, int across, int down, int step, int stride) {
  Shift best = {0};
  for (int y = centre.y - down / step * step; y <= centre.y + down; y += step)
    for (int x = centre.x - across / step * step; x <= centre.x + across; x += step) {
      double correlation = correlate(pair, x, y, stride);
      if (correlation > best.correlation)
        best = (Shift){x, y, correlation};
    }
  return best;
}

/* Where a parabola through the peak and its neighbours along one axis has its top. */
static double refine(const Pair *pair, Shift peak, int dx, int dy) {
  double before = correlate(pair, peak.x - dx, peak.y - dy, 1);
  double after = correlate(pair, peak.x + dx, peak.y + dy, 1);
  double curvature = 2 * peak.correlation - before - after;
  return curvature > 0 ? clamp((after - before) / (2 * curvature), -1, 1) : 0;
}

static void align(const Pair *pair, Raster raster, Step *step) {
  Shift peak = search(pair, (Shift){0}, pair->width / REACH, pair->height / REACH, COARSE_STEP,
                      2 * COARSE_STEP);
  peak = search(pair, peak, COARSE_STEP, COARSE_STEP, 1, 1);
  if (peak.correlation < LEAST_CORRELATION)
    return;
  step->begins_shot = false;
  step->motion = (Similarity){1, CMPLX((peak.x + refine(pair, peak, 1, 0)) * raster.pixel_width,
                                       (peak.y + refine(pair, peak, 0, 1)) * raster.pixel_height)};
}

LatchStatus latch_thumbnails_bridge(LatchStream *stream, const Thumbnails *thumbnails, Step *step) {
  Raster raster = thumbnails->raster;
  if (!thumbnails->pictures[1].planes[0] || raster.width < LEAST_SIDE || raster.height < LEAST_SIDE)
    return LATCH_OK;
  Pair *pair = calloc(1, sizeof *pair);
  if (!pair)
    return LATCH_FAIL_HOST_MEMORY();
  pair->width = raster.width;
  pair->height = raster.height;
  LatchStatus status = LATCH_OK;
  for (int i = 0; i < 2 && status == LATCH_OK; i++) {
    status = latch_matrix_download(stream, thumbnails->pictures[i].planes[0], pair->pixels,
                                   raster.width);
    keep_detail(pair, pair->details[i]);
  }
  if (status == LATCH_OK)
    align(pair, raster, step);
  free(pair);
  return status;
}
