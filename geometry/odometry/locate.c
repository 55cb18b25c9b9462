/* A frame's pose from the map. Proven landmarks decide which motion is the camera's, so that
 * traffic, whose landmarks never get proven, cannot outvote the scene however large it looms. */
#include "core/common/fail.h"
#include "odometry_private.h"

#include <stdlib.h>
#include <string.h>

enum {
  ENOUGH_PROVEN = 300, /* inliers, with which new landmarks would add nothing but risk */
  MIN_RECOGNISED = 20, /* inliers among descriptor matches, which are more often wrong */
};

static const double MIN_INLIER_SHARE = 0.2;
static const double MAX_DEVIATION = 0.02; /* of the position, as a share of the scene's distance */
static const double MAX_PULL = 2; /* of new landmarks on the proven ones' pose, in its deviations */
static const float RECOGNITION_RATIO = 0.9F;

/* The same motion again. */
static Pose predict(const Pose *before, const Pose *last) {
  Matrix3 turn = matrix_multiply(last->rotation, matrix_transpose(before->rotation));
  Vector step = matrix_apply(before->rotation, vector_add(last->centre, -1, before->centre));
  return (Pose){latch_rotation_nearest(matrix_multiply(turn, last->rotation)),
                vector_add(last->centre, 1, matrix_apply(matrix_transpose(last->rotation), step))};
}

static bool is_sound(const LatchOdometry *odometry, const PoseFit *fit) {
  return fit->inliers >= MIN_INLIERS &&
         fit->deviation * odometry->map.prior.typical_inverse < MAX_DEVIATION;
}

/* The sightings whose landmarks have a depth and one standing. */
typedef struct {
  int count;
  int sightings[MAX_POINTS];
} Voters;

static void sort_voters(const LatchOdometry *odometry, Voters by_standing[STANDING_COUNT]) {
  for (int standing = 0; standing < STANDING_COUNT; standing++)
    by_standing[standing].count = 0;
  for (int i = 0; i < odometry->sighting_count; i++) {
    if (odometry->sightings[i].landmark == NO_LANDMARK)
      continue;
    const Landmark *landmark = &odometry->map.landmarks[odometry->sightings[i].landmark];
    Voters *voters = &by_standing[landmark->standing];
    voters->sightings[voters->count] = i;
    voters->count += landmark->has_depth;
  }
}

/* Lists an even sample of them. */
static int gather(const LatchOdometry *odometry, const Voters *voters, Correspondence *list) {
  int wanted = voters->count < MAX_VOTERS ? voters->count : MAX_VOTERS, count = 0;
  for (int i = 0; i < wanted; i++) {
    const Sighting *sighting = &odometry->sightings[voters->sightings[i * voters->count / wanted]];
    list[count] = (Correspondence){odometry->map.landmarks[sighting->landmark].point,
                                   odometry_observe(odometry, sighting->seen.pixel)};
    count += list[count].seen.scale > 0;
  }
  return count;
}

void latch_odometry_locate(LatchOdometry *odometry, int *support) {
  Correspondence *list = odometry->correspondences;
  double loss_scale = odometry->map.prior.loss_scale;
  Pose predicted = predict(&odometry->before, &odometry->fit.pose);
  Voters voters[STANDING_COUNT];
  sort_voters(odometry, voters);
  const Voters *proven = &voters[STANDING_PROVEN], *new = &voters[STANDING_NEW];
  int count = gather(odometry, proven, list);
  PoseFit fit = latch_pnp_find(list, count, predicted, loss_scale);
  bool is_found = is_sound(odometry, &fit) && fit.inliers >= MIN_INLIER_SHARE * count;
  PoseFit joint = fit;
  if (!is_found) {
    count += gather(odometry, new, list + count);
    joint = fit = latch_pnp_find(list, count, predicted, loss_scale);
    is_found = is_sound(odometry, &fit) && fit.inliers >= MIN_INLIER_SHARE * count;
  } else if (fit.inliers < ENOUGH_PROVEN) {
    count += gather(odometry, new, list + count);
    joint = latch_pnp_refine(list, count, fit.pose, loss_scale);
    double pull = vector_length(vector_add(joint.pose.centre, -1, fit.pose.centre));
    if (is_sound(odometry, &joint) && pull < MAX_PULL * fit.deviation)
      fit = joint;
  }
  *support = is_found ? 1 + (proven->count + new->count) * joint.inliers / count : 0;
  if (is_found)
    odometry->fit = fit;
}

/* The map's descriptors, in the order of `indices`, which gets the landmarks that have a vote. */
static LatchStatus describe_map(const LatchOdometry *odometry, const Frame *frame, int *indices,
                                LatchFeatures **features) {
  const Map *map = &odometry->map;
  uint8_t(*descriptors)[LATCH_DESCRIPTOR_BYTES] = malloc(map->count * sizeof *descriptors);
  if (!descriptors)
    return LATCH_FAIL_HOST_MEMORY();
  int count = 0;
  for (int i = 0; i < map->count; i++)
    if (landmark_votes(&map->landmarks[i])) {
      memcpy(descriptors[count], map->landmarks[i].descriptor, sizeof *descriptors);
      indices[count++] = i;
    }
  LatchFrameInfo info = {frame->points.width, frame->points.height, LATCH_FRAME_REFERENCE};
  LatchStatus status = latch_features_new(frame->stream, info, odometry->arrangement_id, NULL,
                                          descriptors[0], count, features);
  free(descriptors);
  return status;
}

/* Gives each of the caller's points the landmark that it looks like. */
static LatchStatus recognise(const LatchOdometry *odometry, const Frame *frame, int *indices,
                             int *recognised) {
  LatchMatchSettings settings = LATCH_MATCH_SETTINGS_INIT;
  settings.ratio = RECOGNITION_RATIO;
  LatchFeatures *features = NULL;
  LatchMatches *matches = NULL;
  const LatchMatch *list = NULL;
  int count = 0;
  LatchStatus status = describe_map(odometry, frame, indices, &features);
  if (status == LATCH_OK)
    status = latch_match(frame->stream, &settings, frame->features, features, &matches);
  if (status == LATCH_OK)
    status = latch_matches_get_list(matches, &list, &count);
  for (int i = 0; i < frame->points.count; i++)
    recognised[i] = NO_LANDMARK;
  for (int i = 0; i < count; i++)
    recognised[list[i].here] = indices[list[i].there];
  latch_matches_unref(matches);
  latch_features_unref(features);
  return status;
}

static int locate_by_recognition(LatchOdometry *odometry, const int *recognised) {
  Map *map = &odometry->map;
  Correspondence *list = odometry->correspondences;
  int sightings[MAX_POINTS], count = 0;
  for (int i = 0; i < odometry->sighting_count; i++) {
    const Sighting *sighting = &odometry->sightings[i];
    if (recognised[sighting->index] == NO_LANDMARK)
      continue;
    list[count] = (Correspondence){map->landmarks[recognised[sighting->index]].point,
                                   odometry_observe(odometry, sighting->seen.pixel)};
    if (list[count].seen.scale > 0)
      sightings[count++] = i;
  }
  PoseFit fit = latch_pnp_find(list, count, odometry->fit.pose, map->prior.loss_scale);
  if (!is_sound(odometry, &fit) || fit.inliers < MIN_RECOGNISED)
    return 0;
  for (int i = 0; i < count; i++) {
    Sighting *sighting = &odometry->sightings[sightings[i]];
    if (!(reprojection_error(pose_see(&fit.pose, &list[i].point), &list[i].seen) <
          square(INLIER_PIXELS)))
      continue;
    if (sighting->landmark != NO_LANDMARK &&
        map->landmarks[sighting->landmark].track == sighting->track)
      map->landmarks[sighting->landmark].track = -1;
    sighting->landmark = recognised[sighting->index];
    map->landmarks[sighting->landmark].track = sighting->track;
  }
  odometry->fit = fit;
  return fit.inliers;
}

LatchStatus latch_odometry_relocalise(LatchOdometry *odometry, const Frame *frame, int *support) {
  *support = 0;
  if (!frame->features || odometry->map.count == 0 ||
      strcmp(odometry->arrangement_id, latch_features_arrangement_id(frame->features)) != 0)
    return LATCH_OK;
  int *recognised = malloc((frame->points.count + odometry->map.count) * sizeof *recognised);
  if (!recognised)
    return LATCH_FAIL_HOST_MEMORY();
  LatchStatus status = recognise(odometry, frame, recognised + frame->points.count, recognised);
  if (status == LATCH_OK)
    *support = locate_by_recognition(odometry, recognised);
  free(recognised);
  return status;
}
