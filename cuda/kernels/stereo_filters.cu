/* The light stages around stereo matching. In each, a thread takes a few rows of one column, so
 * that a warp reads and writes along rows. */
#include "kernel.cuh"
#include "stereo_maps_math.h"

LATCH_DEVICE int thread_column() {
  return blockIdx.x * STEREO_THREADS + threadIdx.x;
}

template <class Visit> LATCH_DEVICE void for_each_pixel(Plane plane, Visit visit) {
  int x = thread_column(), top = blockIdx.y * STEREO_PIXEL_ROWS;
  LATCH_UNROLL
  for (int y = top; y < top + STEREO_PIXEL_ROWS; y++)
    if (x < plane.width && y < plane.height)
      visit(x, y);
}

/* A thread's rows and the pixels around them, in registers. Those never used are never loaded. */
struct Patch {
  static constexpr int PITCH = 2 * CENSUS_RADIUS + 1;
  static constexpr int HEIGHT = STEREO_CENSUS_ROWS + 2 * CENSUS_RADIUS;
  uint8_t pixels[HEIGHT * PITCH];

  __device__ Patch(Plane view, int x, int top) {
    LATCH_UNROLL
    for (int row = 0; row < HEIGHT; row++) {
      LATCH_UNROLL
      for (int i = 0; i < PITCH; i++)
        pixels[row * PITCH + i] =
            view_pixel(view, x + i - CENSUS_RADIUS, top + row - CENSUS_RADIUS);
    }
  }

  __device__ const uint8_t *centre(int row) const {
    return &pixels[(row + CENSUS_RADIUS) * PITCH + CENSUS_RADIUS];
  }
};

/* Calls visit(pixel, y) down a column. Rows of blocks take the two views in turn. */
template <class Visit> LATCH_DEVICE void walk_patch(Plane view, int x, Visit visit) {
  int top = blockIdx.y / STEREO_SIDES * STEREO_CENSUS_ROWS;
  Patch patch(view, x, top);
  LATCH_UNROLL
  for (int row = 0; row < STEREO_CENSUS_ROWS; row++)
    if (top + row < view.height)
      visit(patch.centre(row), top + row);
}

LATCH_DEVICE void store_gradient(const StereoJob &job, const uint8_t *pixel, int x, int y) {
  row_of_16(job.gradient, y)[x] = abs(sobel_x(pixel, Patch::PITCH));
}

LATCH_KERNEL(latch_stereo_prefilter, StereoJob, STEREO_THREADS) {
  int side = blockIdx.y % STEREO_SIDES, x = thread_column();
  if (x >= job.width)
    return;
  walk_patch(job.views[side], x, [&](const uint8_t *pixel, int y) {
    plane_row(job.matched[side], y)[x] = prefiltered(pixel, Patch::PITCH);
    if (side == STEREO_LEFT && job.min_texture)
      store_gradient(job, pixel, x, y);
  });
}

/* Also clears the claims, and measures the gradient if no prefilter has. */
LATCH_KERNEL(latch_stereo_census, StereoJob, STEREO_THREADS) {
  int side = blockIdx.y % STEREO_SIDES, column = thread_column();
  if (column >= job.census[side].width)
    return;
  int x = clamp_int(column - census_margin(&job), 0, job.width - 1);
  bool is_left_pixel = side == STEREO_LEFT && x == column - census_margin(&job);
  walk_patch(job.matched[side], x, [&](const uint8_t *pixel, int y) {
    row_of_16(job.census[side], y)[column] = census_of(pixel, Patch::PITCH);
    if (is_left_pixel)
      row_of_32(job.claims, y)[x] = UINT32_MAX;
    if (is_left_pixel && job.min_texture && !job.prefilter)
      store_gradient(job, pixel, x, y);
  });
}

/* All a thread's pixels are read before any is written, so that their loads overlap. */
template <class Find> LATCH_DEVICE void write_disparities(Plane map, Find find) {
  int x = thread_column(), top = blockIdx.y * STEREO_PIXEL_ROWS;
  if (x >= map.width)
    return;
  uint16_t found[STEREO_PIXEL_ROWS];
  LATCH_UNROLL
  for (int row = 0; row < STEREO_PIXEL_ROWS; row++)
    found[row] = find(x, min(top + row, map.height - 1));
  LATCH_UNROLL
  for (int row = 0; row < STEREO_PIXEL_ROWS; row++)
    if (top + row < map.height)
      row_of_16(map, top + row)[x] = found[row];
}

LATCH_KERNEL(latch_stereo_check_winners, StereoJob, STEREO_THREADS) {
  write_disparities(job.checked, [&](int x, int y) { return checked_disparity(&job, x, y); });
}

LATCH_KERNEL(latch_stereo_median, StereoJob, STEREO_THREADS) {
  write_disparities(job.smoothed,
                    [&](int x, int y) { return median_disparity(job.checked, x, y); });
}

LATCH_KERNEL(latch_stereo_fill, StereoJob, STEREO_THREADS) {
  write_disparities(job.disparity,
                    [&](int x, int y) { return filled_disparity(job.smoothed, x, y); });
}

/* Each thread sums the gradient down one column. Those far enough from the block's sides then sum
 * across, so neighbouring blocks overlap by the window's width less one. */
LATCH_KERNEL(latch_stereo_texture, StereoJob, STEREO_THREADS) {
  __shared__ uint16_t columns[STEREO_THREADS][STEREO_TEXTURE_ROWS + 2]; /* padded across banks */
  int radius = job.radius, useful = STEREO_THREADS - 2 * radius, thread = threadIdx.x;
  int x = blockIdx.x * useful + thread, top = blockIdx.y * STEREO_TEXTURE_ROWS;
  auto gradient = [&](int y) {
    return row_of_16(job.gradient,
                     clamp_int(y, 0, job.height - 1))[clamp_int(x - radius, 0, job.width - 1)];
  };
  int sum = 0;
#pragma unroll 8
  for (int y = top - radius - 1; y < top + radius; y++)
    sum += gradient(y);
  LATCH_UNROLL
  for (int row = 0; row < STEREO_TEXTURE_ROWS; row++) {
    sum += gradient(top + row + radius) - gradient(top + row - radius - 1);
    columns[thread][row] = sum;
  }
  __syncthreads();
  if (thread >= useful || x >= job.width)
    return;
  int sums[STEREO_TEXTURE_ROWS] = {};
  for (int column = thread; column <= thread + 2 * radius; column++) {
    LATCH_UNROLL
    for (int row = 0; row < STEREO_TEXTURE_ROWS; row++)
      sums[row] += columns[column][row];
  }
  LATCH_UNROLL
  for (int row = 0; row < STEREO_TEXTURE_ROWS; row++)
    if (top + row < job.height && sums[row] < job.min_texture)
      row_of_16(job.disparity, top + row)[x] = DISPARITY_UNKNOWN;
}

LATCH_KERNEL(latch_stereo_rectify_view, RectifyJob, STEREO_THREADS) {
  for_each_pixel(job.rectified, [&](int x, int y) { rectify_pixel(&job, x, y); });
}

LATCH_KERNEL(latch_stereo_depth, DepthJob, STEREO_THREADS) {
  for_each_pixel(job.depth, [&](int x, int y) { depth_pixel(&job, x, y); });
}

LATCH_KERNEL(latch_stereo_color, DisparityColorJob, STEREO_THREADS) {
  for_each_pixel(job.picture, [&](int x, int y) { color_pixel(&job, x, y); });
}
