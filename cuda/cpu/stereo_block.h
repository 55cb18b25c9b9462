/* Block matching of one tile. Each column keeps its costs summed over the window's rows, and each
 * row slides a sum of those along, so the work does not grow with the window. */
#pragma once

#include "stereo.h"

typedef struct {
  const StereoJob *job;
  HammingFunction *hamming;
  int first, count;            /* the columns that the tile's windows cover */
  uint16_t *sums;              /* of each column and disparity */
  uint8_t *entering, *leaving; /* the costs of the rows by which the window moves down */
} Columns;

LATCH_INLINE void find_row_costs(const Columns *columns, int y, uint8_t *costs) {
  const StereoJob *job = columns->job;
  columns->hamming(census_row(job, STEREO_LEFT, y) + columns->first,
                   census_row(job, STEREO_RIGHT, y) + columns->first, columns->count, job->stride,
                   costs);
}

LATCH_INLINE void exchange_costs(uint16_t *restrict sums, const uint8_t *restrict entering,
                                 const uint8_t *restrict leaving, int count) {
  for (int i = 0; i < count; i++)
    sums[i] += (int8_t)(entering[i] - leaving[i]);
}

LATCH_INLINE void pick_row(const StereoJob *job, const uint16_t *columns, LatchRectangle tile,
                           int y) {
  static const uint16_t no_column[LATCH_MAX_DISPARITIES];
  int stride = job->stride, window = 2 * job->radius + 1;
  uint32_t *winners = row_of_32(job->winners, y);
  _Alignas(32) uint16_t sums[LATCH_MAX_DISPARITIES] = {0};
  for (int column = 0; column < tile.width + window - 1; column++) {
    const uint16_t *entering = columns + column * stride;
    const uint16_t *leaving = column < window ? no_column : entering - window * stride;
    for (int d = 0; d < stride; d++)
      sums[d] += entering[d] - leaving[d];
    int x = tile.x + column - (window - 1);
    if (x >= tile.x)
      winners[x] = pick_winner(job, sums, x);
  }
}

LATCH_INLINE void match_tile(const StereoJob *job, int index, int worker,
                             HammingFunction *hamming) {
  LatchRectangle tile = tile_at(job->width, job->height, index);
  int radius = job->radius, count = tile.width + 2 * radius, size = count * job->stride;
  uint8_t *memory = job->workspace + worker * stereo_workspace_size(job);
  memset(memory, 0, stereo_workspace_size(job));
  Columns columns = {job,
                     hamming,
                     tile.x - radius,
                     count,
                     (uint16_t *)memory,
                     memory + 2 * size,
                     memory + 3 * size};
  for (int y = tile.y - 2 * radius; y < tile.y + tile.height; y++) {
    find_row_costs(&columns, y + radius, columns.entering);
    if (y > tile.y)
      find_row_costs(&columns, y - radius - 1, columns.leaving);
    exchange_costs(columns.sums, columns.entering, columns.leaving, size);
    if (y >= tile.y)
      pick_row(job, columns.sums, tile, y);
  }
}
