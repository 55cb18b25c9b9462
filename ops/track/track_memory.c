/* Lays out the tracker's pyramids, lost tracks and scratch. */
#include "track_memory.h"

#include "core/common/fail.h"

#include <math.h>

enum {
  MIN_CELL_SIDE = 4,
  CELLS_PER_TRACK = 4,
  MOST_TILES_PER_TRACK = 5,
};

static LatchStatus private_storage(LatchStream *stream, size_t size, LatchStorage **storage) {
  return latch_storage_new_for(stream, LATCH_MEMORY_DEVICE, size, LATCH_SPARE_NONE, storage);
}

static int pyramid_pitch(StoredPyramid pyramid) {
  return (int)align_up(pyramid.width, PYRAMID_TILE_WIDTH);
}

/* Where a level starts; for TRACK_LEVELS, the size of them all. */
static size_t level_offset(StoredPyramid pyramid, int level) {
  size_t finest =
      pyramid_pitch(pyramid) * align_up(pyramid.height, PYRAMID_TILE_HEIGHT) * sizeof(uint16_t);
  size_t offset = 0;
  for (int finer = 0; finer < level; finer++)
    latch_layout_add(&offset, finest >> 2 * finer);
  return offset;
}

LatchStatus latch_track_pyramid_new(LatchStream *stream, int width, int height,
                                    StoredPyramid *pyramid) {
  *pyramid = (StoredPyramid){NULL, width, height};
  return private_storage(stream, level_offset(*pyramid, TRACK_LEVELS), &pyramid->storage);
}

void latch_bind_track_pyramid(LatchBindings *bindings, TrackPyramid *field, StoredPyramid pyramid,
                              LatchAccess access) {
  *field = (TrackPyramid){.pitch = pyramid_pitch(pyramid), pyramid.width, pyramid.height};
  for (int level = 0; level < TRACK_LEVELS; level++)
    LATCH_BIND(bindings, field->levels[level], pyramid.storage, level_offset(pyramid, level),
               access);
}

size_t latch_lost_slots_offset(StoredFeatures lost) {
  return latch_feature_layout(lost.capacity).size;
}

LatchStatus latch_lost_tracks_new(LatchStream *stream, int capacity, StoredFeatures *lost) {
  *lost = (StoredFeatures){NULL, capacity};
  size_t size = latch_lost_slots_offset(*lost) + capacity * sizeof(int32_t);
  return private_storage(stream, size, &lost->storage);
}

static int tiles_along(int pixels, int level) {
  int room = (pixels >> level) - 2 * corner_margin(level);
  return room < CORNER_TILE_SIDE ? 0 : divide_up(room, CORNER_TILE_SIDE);
}

CornerTiles latch_track_plan_tiles(int width, int height, int budget) {
  for (int level = 0;; level++) {
    CornerTiles tiles = {level, tiles_along(width, level), tiles_along(height, level)};
    if (level == TRACK_LEVELS - 1 || tiles.columns * tiles.rows <= MOST_TILES_PER_TRACK * budget)
      return tiles;
  }
}

LatchStatus latch_track_corners_new(LatchStream *stream, int capacity, StoredFeatures *corners) {
  *corners = (StoredFeatures){NULL, capacity};
  return private_storage(stream, latch_feature_layout(capacity).size, &corners->storage);
}

size_t latch_track_reserve_scratch(TrackJob *job, int lost_capacity, LatchScratch *scratch) {
  int width = job->now.width, height = job->now.height;
  int even_side = (int)sqrt((double)width * height / (CELLS_PER_TRACK * job->budget));
  job->cell_side = max_int(max_int(even_side, MIN_CELL_SIDE), divide_up(job->spacing, 2));
  job->cell_columns = divide_up(width, job->cell_side);
  job->cell_rows = divide_up(height, job->cell_side);

  TrackScratch *arrays = &job->scratch;
  size_t candidate_count = track_candidate_count(job), part_count = track_part_count(job);
  size_t hint_cells = hint_cells_before(width, height, HINT_GRIDS) * sizeof(uint32_t);
  LATCH_RESERVE(scratch, arrays->motion.cells, hint_cells);
  LATCH_RESERVE(scratch, arrays->returns.cells, hint_cells);
  LATCH_RESERVE(scratch, arrays->chains, sizeof(int32_t) * job->cell_columns * job->cell_rows);
  LATCH_RESERVE(scratch, arrays->histograms, sizeof(int32_t) * part_count * RANKS);
  LATCH_RESERVE(scratch, arrays->outcomes, OUTCOMES * sizeof(int32_t));
  LATCH_RESERVE(scratch, arrays->sharpness, 2 * sizeof(Sharpness));
  LATCH_RESERVE(scratch, arrays->queued, 2 * sizeof(int32_t));
  size_t zeroed_size = scratch->size;
  LATCH_RESERVE(scratch, arrays->motion.hints, job->keypoints.capacity * sizeof(Hint));
  LATCH_RESERVE(scratch, arrays->returns.hints, lost_capacity * sizeof(Hint));
  LATCH_RESERVE(scratch, arrays->candidates, candidate_count * sizeof(Candidate));
  LATCH_RESERVE(scratch, arrays->ranks, candidate_count * sizeof(uint16_t));
  LATCH_RESERVE(scratch, arrays->verdicts, candidate_count * sizeof(Verdict));
  LATCH_RESERVE(scratch, arrays->fate_counts, sizeof(int32_t) * part_count * COUNTED_FATES);
  LATCH_RESERVE(scratch, arrays->nearest, candidate_count * sizeof(int32_t));
  LATCH_RESERVE(scratch, arrays->motions, job->slot_count * sizeof(Motion));
  LATCH_RESERVE(scratch, arrays->ends, job->slot_count * sizeof(bool));
  LATCH_RESERVE(scratch, arrays->chosen, job->budget * sizeof(int32_t));
  LATCH_RESERVE(scratch, arrays->free_slots, job->budget * sizeof(int32_t));
  LATCH_RESERVE(scratch, arrays->queue, job->slot_count * sizeof(int32_t));
  LATCH_RESERVE(scratch, arrays->counts, sizeof(TrackCounts));
  return zeroed_size;
}
