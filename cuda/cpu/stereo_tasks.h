/* Compiles the busy stages of stereo matching for one kind of processor. Before including this,
 * define STEREO_TARGET as their attributes, and find_distances() as a HammingFunction. */
#pragma once

#include "stereo_block.h"
#include "stereo_filters.h"
#include "stereo_paths.h"

STEREO_TARGET static void prefilter_task(const void *job, int tile, int worker) {
  prefilter_tile(job, tile);
}

STEREO_TARGET static void census_task(const void *job, int tile, int worker) {
  census_tile(job, tile);
}

STEREO_TARGET static void match_task(const void *job, int tile, int worker) {
  match_tile(job, tile, worker, find_distances);
}

STEREO_TARGET static void row_task(const void *job, int y, int worker) {
  walk_row(job, y, find_distances);
}

STEREO_TARGET static void columns_task(const void *job, int group, int worker) {
  walk_columns(job, group);
}

STEREO_TARGET static void texture_task(const void *job, int tile, int worker) {
  texture_tile(job, tile);
}

#define STEREO_TASKS \
  { prefilter_task, census_task, match_task, row_task, columns_task, texture_task }
