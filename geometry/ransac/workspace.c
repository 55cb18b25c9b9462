#include "workspace.h"

#include "core/common/fail.h"
#include "core/common/input.h"

#include <stdlib.h>

static LatchStatus check_settings(const LatchGeometrySettings *settings) {
  LATCH_REQUIRE((unsigned)settings->model <= LATCH_MODEL_POSE, "there is no motion model %d",
                settings->model);
  LATCH_REQUIRE(settings->threshold >= 0 && settings->threshold <= LATCH_MAX_IMAGE_SIDE,
                "the threshold must be from 0 to %d pixels, not %g", LATCH_MAX_IMAGE_SIDE,
                settings->threshold);
  LATCH_REQUIRE(settings->min_inliers >= 0, "min_inliers cannot be %d", settings->min_inliers);
  LATCH_REQUIRE(settings->max_iterations > 0, "max_iterations must be at least 1, not %d",
                settings->max_iterations);
  return LATCH_OK;
}

LatchStatus latch_geometry_settings_read(const LatchGeometrySettings *given,
                                         LatchGeometrySettings *settings) {
  *settings = (LatchGeometrySettings)LATCH_GEOMETRY_SETTINGS_INIT;
  LATCH_TRY(latch_settings_read(settings, sizeof *settings, given));
  return check_settings(settings);
}

static LatchStatus open_view(const LatchGeometryFrame *frame, double pixel_aspect, LatchModel model,
                             View *view) {
  LATCH_REQUIRE(frame && frame->keypoint_count >= 0 && (frame->keypoints || !frame->keypoint_count),
                "a fit needs the keypoints of both frames");
  view->frame = frame;
  pixel_aspect = pixel_aspect ? pixel_aspect : 1;
  LATCH_REQUIRE(isfinite(pixel_aspect) && pixel_aspect > 0,
                "a pixel aspect ratio must be positive, not %g", pixel_aspect);
  if (frame->camera)
    return latch_camera_projection(frame->camera, frame->width, frame->height, pixel_aspect,
                                   &view->projection);
  LATCH_REQUIRE(model != LATCH_MODEL_POSE, "a pose needs the calibration of the camera");

  /* Without a calibration, a made-up pinhole camera conditions the problem: it brings the
   * coordinates near 1, with one scale on both axes. */
  double focal_length = fmax(fmax(frame->width, frame->height), 1);
  LatchIntrinsics plain = {.fx = focal_length / pixel_aspect,
                           .fy = focal_length,
                           .cx = frame->width / 2.0,
                           .cy = frame->height / 2.0};
  LATCH_TRY(latch_projection_make(&plain, "a fit", &view->projection));
  return latch_projection_scale(&view->projection, "a fit", frame->width, frame->height, 1, NULL);
}

static LatchStatus check_matches(const View *here, const View *there, const LatchMatch *matches,
                                 int count) {
  LATCH_REQUIRE(count >= 0 && (matches || !count), "a fit needs a list of matches");
  if (count > LATCH_MAX_KEYPOINTS)
    return LATCH_FAIL(LATCH_ERROR_LIMIT, "%d matches are over the limit of %d", count,
                      LATCH_MAX_KEYPOINTS);
  int here_count = here->frame->keypoint_count, there_count = there->frame->keypoint_count;
  for (int i = 0; i < count; i++) {
    LatchMatch match = matches[i];
    LATCH_REQUIRE(match.here >= 0 && match.here < here_count && match.there >= 0 &&
                      match.there < there_count,
                  "match %d joins keypoints %d and %d, but the frames have %d and %d", i,
                  match.here, match.there, here_count, there_count);
  }
  return LATCH_OK;
}

/* Fills one side of the pairs, at `places`, with the undistorted, normalised positions of the
 * keypoints at `indices`. Returns the frame's size in the same units. */
static Extent normalise_points(const View *view, const int32_t *indices, const int32_t *places,
                               int count, float *x, float *y) {
  const LatchIntrinsics *k = &view->projection.intrinsics;
  const Lens *lens = &view->projection.lens;
  Matrix3 to_plane = matrix_invert(camera_matrix_of(k));
  for (int i = 0; i < count; i++) {
    const LatchKeypoint *keypoint = &view->frame->keypoints[indices[i]];
    Vector seen = matrix_apply(to_plane, (Vector){keypoint->x, keypoint->y, 1});
    Point point = {seen.x, seen.y};
    if (keypoint->flags & LATCH_KEYPOINT_INVALID)
      point = POINT_NONE;
    else if (!lens->perfect)
      point = latch_lens_undistort(lens, point);
    x[places[i]] = (float)point.x;
    y[places[i]] = (float)point.y;
  }
  double pixel = 2 / (k->fx + k->fy);
  return (Extent){pixel, k->width * pixel, k->height * pixel};
}

static LatchStatus allocate_workspace(int count, Workspace *workspace) {
  Problem *problem = &workspace->problem;
  Pairs *pairs = &problem->pairs;
  float **reals[] = {&pairs->there_x, &pairs->there_y,  &pairs->here_x,
                     &pairs->here_y,  &problem->errors, &problem->weights};
  int32_t **integers[] = {&problem->keys, &problem->orders[0], &problem->orders[1],
                          &workspace->places, &workspace->cells};
  size_t bytes = (count + LANES) * sizeof(float);
  char *next = calloc(LATCH_COUNT_OF(reals) + LATCH_COUNT_OF(integers), bytes);
  if (!next)
    return LATCH_FAIL_HOST_MEMORY();
  workspace->memory = next;
  for (int i = 0; i < LATCH_COUNT_OF(reals); i++, next += bytes)
    *reals[i] = (float *)next;
  for (int i = 0; i < LATCH_COUNT_OF(integers); i++, next += bytes)
    *integers[i] = (int32_t *)next;
  pairs->count = count;
  return LATCH_OK;
}

static bool stays_in_place(const Workspace *workspace, LatchMatch match) {
  const LatchKeypoint *here = &workspace->here.frame->keypoints[match.here];
  const LatchKeypoint *there = &workspace->there.frame->keypoints[match.there];
  return fabsf(here->x - there->x) < 1 && fabsf(here->y - there->y) < 1;
}

/* Sorts the matches by descriptor distance. They are shuffled first, so that ties do not stay in
 * picture order: several stages use only the leading pairs, which must cover the whole frame.
 * A burnt-in caption matches perfectly and would fill those, so a match that stays in place takes
 * the key of the one before it. */
static void order_matches(const LatchMatch *matches, Workspace *workspace) {
  Problem *problem = &workspace->problem;
  int count = problem->pairs.count;
  int32_t *shuffled = problem->orders[0], *sorted = problem->orders[1];
  latch_shuffle(problem->seed, count, shuffled);
  for (int i = 0, key = 0; i < count; i++) {
    uint32_t distance = matches[shuffled[i]].distance;
    int own = distance < SORT_KEYS ? (int)distance : SORT_KEYS - 1;
    if (own != key && !stays_in_place(workspace, matches[shuffled[i]]))
      key = own;
    problem->keys[i] = key;
  }
  latch_sort_by_key(problem->keys, count, sorted);
  for (int i = 0; i < count; i++)
    workspace->places[shuffled[sorted[i]]] = i;
}

/* Points off the frame belong to the nearest cell. */
static int grid_position(float position, int size) {
  float cell = position * GRID_SIDE / (float)size;
  return cell >= GRID_SIDE ? GRID_SIDE - 1 : cell > 0 ? (int)cell : 0;
}

/* Reads the keypoints in the order of the matches, since they are seldom in a cache yet. */
static void gather_pairs(const LatchMatch *matches, Workspace *workspace) {
  const View *here = &workspace->here, *there = &workspace->there;
  Problem *problem = &workspace->problem;
  Pairs *pairs = &problem->pairs;
  order_matches(matches, workspace);
  int32_t *here_indices = problem->orders[0], *there_indices = problem->orders[1];
  for (int i = 0; i < pairs->count; i++) {
    here_indices[i] = matches[i].here;
    there_indices[i] = matches[i].there;
    const LatchKeypoint *keypoint = &here->frame->keypoints[here_indices[i]];
    workspace->cells[workspace->places[i]] =
        grid_position(keypoint->y, here->frame->height) * GRID_SIDE +
        grid_position(keypoint->x, here->frame->width);
  }
  problem->here = normalise_points(here, here_indices, workspace->places, pairs->count,
                                   pairs->here_x, pairs->here_y);
  problem->there = normalise_points(there, there_indices, workspace->places, pairs->count,
                                    pairs->there_x, pairs->there_y);
}

LatchStatus latch_workspace_open(const LatchGeometryFrame *here, const LatchGeometryFrame *there,
                                 const LatchMatch *matches, int count,
                                 const LatchGeometrySettings *settings, Workspace *workspace) {
  *workspace = (Workspace){.model = settings->model,
                           .problem = {.min_inliers = settings->min_inliers,
                                       .max_iterations = settings->max_iterations,
                                       .seed = settings->seed}};
  LATCH_TRY(open_view(here, settings->here_pixel_aspect, settings->model, &workspace->here));
  LATCH_TRY(open_view(there, settings->there_pixel_aspect, settings->model, &workspace->there));
  LATCH_TRY(check_matches(&workspace->here, &workspace->there, matches, count));
  LATCH_TRY(allocate_workspace(count, workspace));
  gather_pairs(matches, workspace);
  return LATCH_OK;
}

void latch_workspace_close(Workspace *workspace) {
  free(workspace->memory);
}
