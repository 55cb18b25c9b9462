/* When the map changes, and how. A frame's points are found in the right view, those that agree
 * with their landmarks become observations, the window is adjusted, and the rest start landmarks.
 *
 * A camera at rest makes no keyframes, since each would push an old one out of the window and add
 * its own small error to the path. Its new landmarks are given to the last keyframe instead. */
#include "core/common/fail.h"
#include "odometry_private.h"

#include <stdio.h>
#include <string.h>

enum {
  /* A keyframe is adjusted again with each of the next six, so few steps are needed at a time. */
  RIG_ADJUST_STEPS = 1,
  CAMERA_ADJUST_STEPS = 2,
  FIRST_ADJUST_STEPS = 8, /* for a segment's first keyframes, whose poses are the roughest */
  PROVING_FRAMES = 30,    /* at rest, a landmark that stands still for so long is proven */
  PATIENT_FRAMES = 300,   /* and one that is hidden for so long is forgotten */
  PATIENT_KEYFRAMES = 2,  /* a landmark that only one keyframe saw is kept for so many more */
};

static const double KEPT_SUPPORT = 0.7; /* with less of the support left, the map is updated */
static const double MAPPED_SHARE = 0.5; /* and with fewer of the points in the map */
/* And after this travel, over the scene's distance. One camera needs three keyframes of a track to
 * carry its scale on, and the near tracks, which carry it best, are short. */
static const double RIG_PARALLAX = 0.08, CAMERA_PARALLAX = 0.01;
static const double REST_PARALLAX_PIXELS = 1, REST_TURN = 0.03; /* radians */
static const double STILL_PIXELS = 0.4;
static const double MAX_DISPARITY_ERROR = 2; /* pixels */
static const double LOSS_PER_MEDIAN = 4,
                    MIN_LOSS_SCALE = 0.2;   /* Cauchy's scale follows the noise */
static const double PROVEN_DEVIATION = 0.5; /* of the inverse distance, over the typical one */

static double parallax_since_keyframe(const LatchOdometry *odometry) {
  const Map *map = &odometry->map;
  Vector travel = vector_add(odometry->fit.pose.centre, -1, map->poses[map_slot(map, 0)].centre);
  return vector_length(travel) * map->prior.typical_inverse;
}

static double turn_since_keyframe(const LatchOdometry *odometry) {
  const Map *map = &odometry->map;
  Matrix3 turn = matrix_multiply(odometry->fit.pose.rotation,
                                 matrix_transpose(map->poses[map_slot(map, 0)].rotation));
  return vector_length(latch_rotation_to_vector(turn));
}

static bool is_at_rest(const LatchOdometry *odometry) {
  return odometry->has_started && turn_since_keyframe(odometry) < REST_TURN &&
         parallax_since_keyframe(odometry) * optics_focal_length(&odometry->optics) <
             REST_PARALLAX_PIXELS;
}

/* The pose from which new landmarks are placed. If the camera has not measurably left the keyframe,
 * it is the keyframe's (a zero-velocity update). Otherwise each generation of landmarks would hand
 * its error on to the next, and the pose would take a random walk. */
static Pose placing_pose(const LatchOdometry *odometry) {
  const Map *map = &odometry->map;
  double motion = parallax_since_keyframe(odometry) + turn_since_keyframe(odometry);
  return motion * optics_focal_length(&odometry->optics) < STILL_PIXELS
             ? map->poses[map_slot(map, 0)]
             : odometry->fit.pose;
}

bool latch_odometry_needs_keyframe(const LatchOdometry *odometry, int support) {
  int mapped = 0;
  for (int i = 0; i < odometry->sighting_count; i++)
    mapped += odometry->sightings[i].landmark != NO_LANDMARK;
  return support < KEPT_SUPPORT * odometry->support ||
         mapped < MAPPED_SHARE * odometry->sighting_count ||
         parallax_since_keyframe(odometry) >
             (odometry_is_stereo(odometry) ? RIG_PARALLAX : CAMERA_PARALLAX) ||
         (odometry->clock - odometry->updated >= PROVING_FRAMES && is_at_rest(odometry));
}

static Landmark *landmark_of(LatchOdometry *odometry, const Sighting *sighting) {
  return sighting->landmark == NO_LANDMARK ? NULL : &odometry->map.landmarks[sighting->landmark];
}

/* A step of a map's update for one sighting. It may change only that one and its landmark. */
typedef struct Update Update;
typedef void (*SightingStep)(const Update *update, int index);

struct Update {
  LatchOdometry *odometry;
  const Frame *frame;
  bool at_rest;
  SightingStep step;
};

static void step_part(const void *context, int part, int worker) {
  const Update *update = context;
  const LatchOdometry *odometry = update->odometry;
  int end = part_start(part + 1, odometry->sighting_count);
  for (int i = part_start(part, odometry->sighting_count); i < end; i++) {
    int later = i + PREFETCH_AHEAD;
    if (later < end && odometry->sightings[later].landmark != NO_LANDMARK)
      landmark_prefetch(&odometry->map.landmarks[odometry->sightings[later].landmark]);
    update->step(update, i);
  }
}

static void for_each_sighting(Update update, SightingStep step) {
  update.step = step;
  latch_threads_run(update.odometry->threads, PARTS, step_part, &update);
}

/* The inverse depth that a proven landmark should have, which narrows its search; or NaN. */
static double expect_inverse_depth(LatchOdometry *odometry, const Sighting *sighting) {
  const Landmark *landmark = landmark_of(odometry, sighting);
  if (!landmark || landmark->standing != STANDING_PROVEN)
    return NAN;
  Vector at = pose_see(&odometry->fit.pose, &landmark->point);
  return reprojection_error(at, &sighting->seen) < square(INLIER_PIXELS)
             ? landmark->point.inverse_distance / at.z
             : NAN;
}

/* Also says where the right view has the point, or where to search for it. */
static void observe(const Update *update, int index) {
  LatchOdometry *odometry = update->odometry;
  Sighting *sighting = &odometry->sightings[index];
  sighting->seen = odometry_observe(odometry, sighting->seen.pixel);
  if (update->frame->right)
    odometry->curves[index] = latch_optics_curve(&odometry->optics, &sighting->seen,
                                                 expect_inverse_depth(odometry, sighting));
  else if (odometry_is_stereo(odometry))
    odometry->places[index] = update->frame->points.right[sighting->index];
  const Landmark *landmark = landmark_of(odometry, sighting);
  if (landmark && landmark->track != sighting->track)
    sighting->landmark = NO_LANDMARK;
}

/* A caller may give two points one id. The first keeps the landmark, so no two threads change it.
 */
static void keep_landmarks_apart(LatchOdometry *odometry) {
  bool is_taken[MAX_LANDMARKS] = {0};
  for (int i = 0; i < odometry->sighting_count; i++) {
    int *landmark = &odometry->sightings[i].landmark;
    if (*landmark == NO_LANDMARK || is_taken[*landmark])
      *landmark = NO_LANDMARK;
    else
      is_taken[*landmark] = true;
  }
}

static bool agrees(const ScenePoint *point, View view) {
  Vector at = pose_see(view.pose, point);
  return reprojection_error(at, view.seen) < square(INLIER_PIXELS) &&
         fabs(disparity_error(point, at, view.seen)) < MAX_DISPARITY_ERROR;
}

/* A point behind the cameras is one that moves. Noise puts a distant one a little behind. */
static bool is_in_front(const Landmark *landmark) {
  return landmark->point.inverse_distance > -INLIER_PIXELS * landmark->deviation;
}

/* Gives the new keyframe's observation to a landmark, if it then agrees with all that it has. */
static bool extend(Map *map, Landmark *landmark, const Observation *seen) {
  int slot = map_slot(map, 0);
  View views[WINDOW], latest = {&map->poses[slot], seen};
  ScenePoint before = landmark->point;
  double deviation = landmark->deviation;
  landmark->observations[slot] = *seen;
  landmark->slots |= 1U << slot;
  if (landmark->standing == STANDING_PROVEN && agrees(&landmark->point, latest))
    return true; /* the usual case; it is refined after the adjustment */
  if (landmark->standing != STANDING_PROVEN)
    latch_point_intersect(&landmark->point, latest, map->prior);
  latch_map_refine_landmark(map, landmark, landmark->standing == STANDING_PROVEN ? 1 : 2);
  bool fits = is_in_front(landmark);
  for (int i = latch_map_views(map, landmark, views) - 1; i >= 0; i--)
    fits = fits && agrees(&landmark->point, views[i]);
  if (!fits) {
    landmark->slots &= ~(1U << slot);
    landmark->point = before;
    landmark->deviation = deviation;
  }
  return fits;
}

/* A point that moves by 3 pixels between two keyframes can still agree with both, so to be proven
 * takes more: errors that the tracks' noise explains. */
static bool fits_closely(const Map *map, const Landmark *landmark) {
  View views[WINDOW];
  double limit = square(fmin(map->prior.loss_scale, INLIER_PIXELS / 2));
  for (int i = latch_map_views(map, landmark, views) - 1; i >= 0; i--)
    if (!(reprojection_error(pose_see(views[i].pose, &landmark->point), views[i].seen) < limit))
      return false;
  return true;
}

static void promote(const Map *map, Landmark *landmark) {
  bool is_placed = landmark->deviation < PROVEN_DEVIATION * map->prior.typical_inverse;
  bool is_still = landmark->standing == STANDING_PROVEN || fits_closely(map, landmark);
  landmark->standing = is_placed && is_still ? STANDING_PROVEN : STANDING_NEW;
}

/* A landmark that disagrees with its track lets go of it. */
static void judge(const Update *update, int index) {
  LatchOdometry *odometry = update->odometry;
  Sighting *sighting = &odometry->sightings[index];
  if (odometry_is_stereo(odometry)) {
    const LensTable *right = &odometry->lens_tables[LATCH_SIDE_RIGHT];
    latch_optics_add_depth(&odometry->optics,
                           latch_lens_table_unproject(right, odometry->places[index]),
                           &sighting->seen);
  }
  Landmark *landmark = landmark_of(odometry, sighting);
  if (!landmark || !landmark->slots) {
    sighting->landmark = NO_LANDMARK;
    return;
  }
  bool fits =
      sighting->seen.scale > 0 &&
      (update->at_rest ? agrees(&landmark->point, (View){&odometry->fit.pose, &sighting->seen}) ||
                             (!landmark->has_depth && !sighting->seen.disparity_scale)
                       : extend(&odometry->map, landmark, &sighting->seen));
  if (fits)
    landmark->last_seen = odometry->clock;
  else
    landmark->track = -1;
}

/* The observation that the last keyframe would have made of a point that this frame sees. */
static Observation transfer(const Pose *keyframe, const ScenePoint *point, Observation seen) {
  Vector at = pose_see(keyframe, point);
  seen.plane = point_to_public(ray_to_plane(at));
  seen.inverse_depth = (float)(point->inverse_distance / at.z);
  return seen;
}

static void start_landmark(LatchOdometry *odometry, Sighting *sighting, Standing standing,
                           const Pose *from, const uint8_t *descriptors) {
  Map *map = &odometry->map;
  const Observation *seen = &sighting->seen;
  int slot = map_slot(map, 0);
  sighting->landmark = NO_LANDMARK;
  if (!seen->scale || map->count == map->capacity)
    return;
  sighting->landmark = map->count++;
  Landmark *landmark = &map->landmarks[sighting->landmark];
  *landmark = (Landmark){
      .track = sighting->track,
      .slots = 1U << slot,
      .standing = standing,
      .has_depth = seen->disparity_scale > 0,
      .point = latch_point_from_view((View){from, seen}, map->prior.typical_inverse),
      .deviation = seen->disparity_scale > 0 ? 1 / seen->disparity_scale : INFINITY,
      .serial = map->next_serial++,
      .born = odometry->clock,
      .last_seen = odometry->clock,
  };
  landmark->observations[slot] = transfer(&map->poses[slot], &landmark->point, *seen);
  if (descriptors)
    memcpy(landmark->descriptor, descriptors + (size_t)sighting->index * LATCH_DESCRIPTOR_BYTES,
           LATCH_DESCRIPTOR_BYTES);
}

/* Refines a landmark that has kept its track. */
static void settle(const Update *update, int index) {
  LatchOdometry *odometry = update->odometry;
  Landmark *landmark = landmark_of(odometry, &odometry->sightings[index]);
  if (!landmark || landmark->track < 0)
    return;
  if (!update->at_rest) {
    latch_map_refine_landmark(&odometry->map, landmark, 1);
    landmark->has_depth = true;
    promote(&odometry->map, landmark);
  } else if (landmark->has_depth && odometry->clock - landmark->born >= PROVING_FRAMES) {
    promote(&odometry->map, landmark);
  }
}

static void start_landmarks(LatchOdometry *odometry, Pose from, const uint8_t *descriptors) {
  for (int i = 0; i < odometry->sighting_count; i++) {
    Sighting *sighting = &odometry->sightings[i];
    const Landmark *old = landmark_of(odometry, sighting);
    if (sighting->landmark == NO_LANDMARK)
      start_landmark(odometry, sighting, STANDING_NEW, &from, descriptors);
    else if (old->track < 0)
      start_landmark(odometry, sighting, old->has_depth ? STANDING_SUSPECT : STANDING_NEW, &from,
                     descriptors);
  }
}

/* Forgets the landmarks that tie no keyframes together and are unlikely to be seen again. */
static void forget_landmarks(LatchOdometry *odometry, bool at_rest) {
  Map *map = &odometry->map;
  uint32_t recent = 0;
  for (int age = 0; age <= PATIENT_KEYFRAMES && age < map_window_size(map); age++)
    recent |= 1U << map_slot(map, age);
  for (int i = 0; i < map->count; i++) {
    Landmark *landmark = &map->landmarks[i];
    int64_t hidden = odometry->clock - landmark->last_seen;
    int patience = landmark->standing == STANDING_PROVEN ? PATIENT_FRAMES : 0;
    if (landmark_view_count(landmark) == 1 &&
        (landmark->track < 0 || !(landmark->slots & recent) || (at_rest && hidden > patience)))
      landmark->slots = 0;
  }
  latch_map_tidy(map);
}

/* Measures the scene's distance and the tracks' noise, on the landmarks that the frame sees. */
static void measure_scene(LatchOdometry *odometry) {
  Map *map = &odometry->map;
  float errors[MAX_POINTS];
  int count = 0, error_count = 0;
  for (int i = 0; i < odometry->sighting_count; i++) {
    const Landmark *landmark = landmark_of(odometry, &odometry->sightings[i]);
    if (!landmark || !landmark_votes(landmark))
      continue;
    Vector at = pose_see(&odometry->fit.pose, &landmark->point);
    odometry->values[count++] = (float)(landmark->point.inverse_distance / vector_length(at));
    if (landmark_view_count(landmark) > 2)
      errors[error_count++] = (float)reprojection_error(at, &odometry->sightings[i].seen);
  }
  odometry->support = count;
  /* A rig takes a scene to be no further than where its disparity is a pixel. */
  const Optics *optics = &odometry->optics;
  double least = optics->baseline ? 1 / (optics->baseline * optics_focal_length(optics))
                                  : map->prior.typical_inverse / 2;
  if (count > 0)
    map->prior.typical_inverse = fmax(latch_median(odometry->values, count), least);
  if (error_count >= MIN_START_LANDMARKS)
    map->prior.loss_scale =
        fmin(fmax(LOSS_PER_MEDIAN * sqrtf(latch_median(errors, error_count)), MIN_LOSS_SCALE),
             INLIER_PIXELS);
}

static LatchStatus adjust(LatchOdometry *odometry) {
  Map *map = &odometry->map;
  Correction *correction = &odometry->optics.correction, before = *correction;
  bool is_rig = odometry_is_stereo(odometry);
  int steps = is_rig ? RIG_ADJUST_STEPS : CAMERA_ADJUST_STEPS;
  LATCH_TRY(latch_map_adjust(odometry->threads, map, is_rig, correction,
                             map->keyframe_count <= 3 ? FIRST_ADJUST_STEPS : steps));
  odometry->fit.pose = map->poses[map_slot(map, 0)];
  for (int i = 0; i < odometry->sighting_count; i++)
    observation_correct(&odometry->sightings[i].seen, before, *correction);
  return LATCH_OK;
}

LatchStatus latch_odometry_update_map(LatchOdometry *odometry, const Frame *frame) {
  Map *map = &odometry->map;
  const uint8_t *descriptors = NULL;
  if (frame->features) {
    LATCH_TRY(latch_features_get_descriptors(frame->features, &descriptors, &(int){0}));
    snprintf(odometry->arrangement_id, sizeof odometry->arrangement_id, "%s",
             latch_features_arrangement_id(frame->features));
  }
  LATCH_TRY(latch_map_reserve(map, odometry->sighting_count));
  bool at_rest = is_at_rest(odometry);
  Update update = {odometry, frame, at_rest};
  for_each_sighting(update, observe);
  if (frame->right)
    LATCH_TRY(latch_epipolar_search(frame->stream, frame->left, frame->right, odometry->curves,
                                    odometry->sighting_count, odometry->places));
  keep_landmarks_apart(odometry);
  if (!at_rest)
    latch_map_add_keyframe(map, odometry->fit.pose);
  for_each_sighting(update, judge);
  if (!at_rest)
    LATCH_TRY(adjust(odometry));
  for_each_sighting(update, settle);
  start_landmarks(odometry, at_rest ? placing_pose(odometry) : odometry->fit.pose, descriptors);
  measure_scene(odometry);
  forget_landmarks(odometry, at_rest);
  odometry->updated = odometry->clock;
  return LATCH_OK;
}
