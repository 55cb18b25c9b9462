/* Where new tracks may start: at the describer's keypoints, and at the tracker's own corners, which
 * fill the rest of the budget. The frame is divided into tiles, and each offers its strongest
 * corner. Both kinds are scored as in Shi and Tomasi, "Good features to track", 1994. */
#pragma once

#include "candidate_math.h"

enum {
  TEXTURE_SIDE = 8,
  TEXTURE_SAMPLES = TEXTURE_SIDE * TEXTURE_SIDE,
  /* The least Shi-Tomasi score that may start a track. Noise of sigma 2 gives a third of it. */
  MIN_TEXTURE = 64,
  MIN_CORNER_TEXTURE = 96, /* more, because a corner of pure noise is the best of its tile */
  CORNER_TILE_PIXELS = CORNER_TILE_SIDE * CORNER_TILE_SIDE,
};

/* Twice the smaller eigenvalue of a symmetric matrix. */
LATCH_INLINE float least_eigenvalue(float xx, float xy, float yy) {
  return xx + yy - sqrtf((xx - yy) * (xx - yy) + 4 * xy * xy + 1);
}

/* Noise on a strong edge would pass for a corner, so this share of the edge's strength is taken
 * off. */
#define EDGE_PENALTY 0.02f

/* From the gradients' covariance over the middle of a patch. */
LATCH_TEAMWORK int shi_tomasi_score(const TrackPyramid *pyramid, int x, int y) {
  Narrow gradients_x[SHARE_OF(TEXTURE_SAMPLES)], gradients_y[SHARE_OF(TEXTURE_SAMPLES)];
  int pitch = pyramid->pitch;
  LATCH_GLOBAL const uint16_t *first =
      pyramid->levels[0] + (y - TEXTURE_SIDE / 2) * pitch + x - TEXTURE_SIDE / 2;
  FOR_SQUARE_SHARE (k, column, row, TEXTURE_SIDE) {
    LATCH_GLOBAL const uint16_t *pixel = first + row * pitch + column;
    gradients_x[k] = pixel[1] - pixel[-1];
    gradients_y[k] = pixel[pitch] - pixel[-pitch];
  }
  int sum_x = window_sum(gradients_x, TEXTURE_SAMPLES);
  int sum_y = window_sum(gradients_y, TEXTURE_SAMPLES);
  float xx = window_covariation(gradients_x, sum_x, gradients_x, sum_x, TEXTURE_SAMPLES);
  float xy = window_covariation(gradients_x, sum_x, gradients_y, sum_y, TEXTURE_SAMPLES);
  float yy = window_covariation(gradients_y, sum_y, gradients_y, sum_y, TEXTURE_SAMPLES);
  return (int)((least_eigenvalue(xx, xy, yy) / 2 - (xx + yy) * EDGE_PENALTY) / TEXTURE_SAMPLES);
}

/* Its priority is 0 if no track can start there. */
LATCH_TEAMWORK Candidate rate_place(const TrackJob *job, float x, float y, int least) {
  Candidate candidate = {x, y, 0, 0};
  if (is_inside(&job->now, x, y, PATCH_RADIUS + 1) && track_may_lie(job, x, y)) {
    int texture = shi_tomasi_score(&job->now, (int)rintf(x), (int)rintf(y));
    candidate.priority = texture >= least ? texture : 0;
  }
  return candidate;
}

/* The Shi-Tomasi score of 3x3 pixels. */
LATCH_INLINE int corner_strength(LATCH_GLOBAL const uint16_t *centre, int pitch) {
  int xx = 0, xy = 0, yy = 0;
  LATCH_UNROLL
  for (int i = 0; i < 9; i++) {
    LATCH_GLOBAL const uint16_t *pixel = centre + (i / 3 - 1) * pitch + i % 3 - 1;
    int x = pixel[1] - pixel[-1], y = pixel[pitch] - pixel[-pitch];
    xx += x * x;
    xy += x * y;
    yy += y * y;
  }
  return max_int((int)(least_eigenvalue((float)xx, (float)xy, (float)yy) / 4), 0);
}

typedef struct {
  int x, y;
} Pixel;

/* The last tile of a row or column overlaps the one before it. */
LATCH_TEAMWORK Pixel strongest_corner(const TrackPyramid *pyramid, CornerTiles tiles, int tile) {
  int level = tiles.level, pitch = pyramid->pitch >> level, margin = corner_margin(level);
  int left = min_int(margin + tile % tiles.columns * CORNER_TILE_SIDE,
                     (pyramid->width >> level) - margin - CORNER_TILE_SIDE);
  int top = min_int(margin + tile / tiles.columns * CORNER_TILE_SIDE,
                    (pyramid->height >> level) - margin - CORNER_TILE_SIDE);
  LATCH_GLOBAL const uint16_t *pixels = pyramid->levels[level] + top * pitch + left;
  int best = 0; /* a strength, and below it the pixel's number in the tile */
  FOR_SQUARE_SHARE (k, column, row, CORNER_TILE_SIDE) {
    int strength = corner_strength(pixels + row * pitch + column, pitch);
    best = max_int(best, strength * CORNER_TILE_PIXELS + row * CORNER_TILE_SIDE + column);
  }
  best = (int)(team_max(best) % CORNER_TILE_PIXELS);
  Pixel corner = {((left + best % CORNER_TILE_SIDE) << level) + (1 << level) / 2,
                  ((top + best / CORNER_TILE_SIDE) << level) + (1 << level) / 2};
  return corner;
}

/* The step for one team and one keypoint or tile. The keypoints are numbered first. */
LATCH_TEAMWORK void track_propose(const TrackJob *job, int index) {
  float x = 0, y = 0;
  if (index >= job->keypoints.capacity) {
    Pixel corner =
        strongest_corner(&job->now, job->tiles,
                         job->tiles.first + (index - job->keypoints.capacity) * job->tiles.step);
    x = (float)corner.x;
    y = (float)corner.y;
  } else if (index < *job->keypoints.count && keypoint_is_valid(&job->keypoints.keypoints[index])) {
    x = job->keypoints.keypoints[index].x;
    y = job->keypoints.keypoints[index].y;
  }
  bool is_keypoint = index < job->keypoints.capacity;
  Candidate candidate = rate_place(job, x, y, is_keypoint ? MIN_TEXTURE : MIN_CORNER_TEXTURE);
  if (is_keypoint && candidate.priority > 0)
    candidate.priority += KEYPOINT_PRIORITY;
  if (team_member() == 0)
    candidate_insert(job, job->slot_count + index, candidate);
}
