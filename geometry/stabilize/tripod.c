#include "tripod.h"

#include "core/common/fail.h"

#include <stdlib.h>
#include <string.h>

enum {
  CHECK_INTERVAL = 5, /* frames */
  LEAST_INLIERS = 15,
  AMPLE_INLIERS = 60,
};

static const double INLIER_PIXELS = 1.5;
/* Matches this near to where the steps put them are tried first, so that something large that was
 * in the keyframe cannot take the view with it when it leaves. */
static const double GATE = 0.008;
/* The share of a correction applied in a frame. It also averages the keyframes' noise. */
static const double CORRECTION_GAIN = 0.06;
/* A camera that stays turned further than the crop allows, for this long, gets a new view. One
 * that stays near its first view again, for as long, gets that back. */
static const double PATIENCE = 60;
static const double GLIDE_GAIN = 0.05;
static const double CENTRED = 0.1, NEAR = 0.75; /* of the margin */

void latch_tripod_reset(Tripod *tripod) {
  for (int i = 0; i < tripod->keyframe_count; i++)
    latch_features_unref(tripod->keyframes[i].features);
  *tripod = (Tripod){.pose = SIMILARITY_IDENTITY,
                     .correction = SIMILARITY_IDENTITY,
                     .surprise = SIMILARITY_IDENTITY,
                     .aim = SIMILARITY_IDENTITY};
}

bool latch_tripod_wants_features(const Tripod *tripod, const Step *step) {
  return !step->is_measured || tripod->keyframe_count == 0 ||
         tripod->frame - tripod->last_check >= CHECK_INTERVAL;
}

typedef struct {
  int inliers; /* 0 if the keyframe was not found */
  Similarity pose;
  int64_t keyframe; /* when it was taken */
} Fix;

typedef struct {
  Raster raster;
  LatchGeometryFrame here, there;
  const LatchMatch *list;
  int count;
} Pairs;

static LatchStatus fit_pairs(Pairs pairs, const Keyframe *keyframe, Fix *fix) {
  LatchGeometrySettings settings = latch_raster_settings(pairs.raster);
  settings.threshold = INLIER_PIXELS;
  settings.min_inliers = LEAST_INLIERS;
  LatchGeometry *geometry = NULL;
  LATCH_TRY(
      latch_geometry_fit(&pairs.here, &pairs.there, pairs.list, pairs.count, &settings, &geometry));
  latch_geometry_inliers(geometry, &fix->inliers);
  if (latch_geometry_found(geometry))
    fix->pose = similarity_compose(latch_raster_similarity(pairs.raster, geometry), keyframe->pose);
  latch_geometry_unref(geometry);
  return LATCH_OK;
}

static LatchStatus fit_expected_pairs(Pairs pairs, const Keyframe *keyframe, Similarity pose,
                                      Fix *fix) {
  LatchMatch *near = malloc((pairs.count + 1) * sizeof *near);
  if (!near)
    return LATCH_FAIL_HOST_MEMORY();
  Similarity expected = similarity_compose(pose, similarity_invert(keyframe->pose));
  int count = 0;
  for (int i = 0; i < pairs.count; i++) {
    const LatchKeypoint *here = &pairs.here.keypoints[pairs.list[i].here];
    const LatchKeypoint *there = &pairs.there.keypoints[pairs.list[i].there];
    Point miss = raster_to_point(pairs.raster, here->x, here->y) -
                 similarity_apply(expected, raster_to_point(pairs.raster, there->x, there->y));
    if (squared_length(miss) < square(GATE))
      near[count++] = pairs.list[i];
  }
  pairs.list = near;
  pairs.count = count;
  LatchStatus status = fit_pairs(pairs, keyframe, fix);
  free(near);
  return status;
}

static LatchStatus fit_matches(const Tripod *tripod, const Keyframe *keyframe, Raster raster,
                               LatchMatches *matches, Fix *fix) {
  LatchGeometryFrame frame = {.width = raster.width, .height = raster.height};
  Pairs pairs = {raster, frame, frame};
  LATCH_TRY(latch_features_get_keypoints(latch_matches_here(matches), &pairs.here.keypoints,
                                         &pairs.here.keypoint_count));
  LATCH_TRY(latch_features_get_keypoints(keyframe->features, &pairs.there.keypoints,
                                         &pairs.there.keypoint_count));
  LATCH_TRY(latch_matches_get_list(matches, &pairs.list, &pairs.count));
  if (!tripod->is_lost)
    LATCH_TRY(fit_expected_pairs(pairs, keyframe,
                                 similarity_compose(tripod->correction, tripod->pose), fix));
  return fix->inliers < AMPLE_INLIERS ? fit_pairs(pairs, keyframe, fix) : LATCH_OK;
}

static LatchStatus find(LatchStream *stream, const Tripod *tripod, const Keyframe *keyframe,
                        Raster raster, LatchFeatures *features, Fix *fix) {
  LatchMatches *matches = NULL;
  LATCH_TRY(latch_match(stream, NULL, features, keyframe->features, &matches));
  LatchStatus status = fit_matches(tripod, keyframe, raster, matches, fix);
  latch_matches_unref(matches);
  return status;
}

/* One that never matched goes first, then the one longest unused, but never the oldest good one. */
static void add_keyframe(Tripod *tripod, LatchFeatures *features) {
  Keyframe *keyframes = tripod->keyframes;
  int last = tripod->keyframe_count - 1, leaving = last;
  if (last >= 0 && (keyframes[last].most_inliers == 0 || last == MOST_KEYFRAMES - 1)) {
    for (int i = 1; keyframes[last].most_inliers > 0 && i < last; i++)
      if (keyframes[i].last_used < keyframes[leaving].last_used)
        leaving = i;
    latch_features_unref(keyframes[leaving].features);
    memmove(&keyframes[leaving], &keyframes[leaving + 1], (last - leaving) * sizeof *keyframes);
    tripod->keyframe_count--;
  }
  keyframes[tripod->keyframe_count++] =
      (Keyframe){latch_features_ref(features), similarity_compose(tripod->correction, tripod->pose),
                 .taken = tripod->frame, .last_used = tripod->frame};
}

static bool are_near(Similarity a, Similarity b) {
  return cabs(a.shift - b.shift) + cabs(a.turn - b.turn) < 2 * GATE;
}

/* A pose far from the summed steps may be that of something that moves, so it is believed only once
 * the next check finds the steps wrong by as much. That must be with the same keyframe: an object
 * at a steady speed is equally far from its place in each of a series. */
static bool believe(Tripod *tripod, Fix fix) {
  Similarity expected = similarity_compose(tripod->correction, tripod->pose);
  Similarity last = tripod->surprise;
  bool is_same_keyframe = fix.keyframe == tripod->surprised_by;
  tripod->surprise = similarity_compose(fix.pose, similarity_invert(expected));
  tripod->surprised_by = fix.keyframe;
  return tripod->is_lost || are_near(tripod->surprise, SIMILARITY_IDENTITY) ||
         (is_same_keyframe && are_near(tripod->surprise, last));
}

static LatchStatus check(LatchStream *stream, Tripod *tripod, Raster raster,
                         LatchFeatures *features, bool may_be_keyframe) {
  Fix best = {0};
  bool is_familiar = false;
  for (int i = 0; i < tripod->keyframe_count && best.inliers < AMPLE_INLIERS; i++) {
    Keyframe *keyframe = &tripod->keyframes[i];
    Fix fix = {.keyframe = keyframe->taken};
    LATCH_TRY(find(stream, tripod, keyframe, raster, features, &fix));
    if (fix.inliers > keyframe->most_inliers)
      keyframe->most_inliers = fix.inliers;
    is_familiar |= fix.inliers >= AMPLE_INLIERS || 2 * fix.inliers > keyframe->most_inliers;
    if (fix.inliers > best.inliers) {
      best = fix;
      keyframe->last_used = tripod->frame;
    }
  }
  if (best.inliers > 0 && believe(tripod, best)) {
    if (tripod->is_lost) /* The guess was wrong, and to ease out of it would show that. */
      tripod->pose = best.pose;
    tripod->correction = similarity_compose(best.pose, similarity_invert(tripod->pose));
  }
  if (best.inliers > 0 || may_be_keyframe)
    tripod->is_lost = false;
  if (!is_familiar && may_be_keyframe)
    add_keyframe(tripod, features);
  tripod->last_check = tripod->frame;
  return LATCH_OK;
}

/* The share of the margin that a lock takes up. */
static double reach_of(Similarity lock, Framing framing) {
  double most = 0;
  for (int i = 0; i < 4; i++) {
    Point corner = (i & 1 ? conj(framing.corner) : framing.corner) * (i & 2 ? -1 : 1);
    Point shown = similarity_apply(lock, (1 - framing.crop) * corner);
    most = fmax(most, fmax(fabs(creal(shown) / creal(corner)), fabs(cimag(shown) / cimag(corner))));
  }
  return framing.crop > 0 ? 1 + (most - 1) / framing.crop : 0;
}

/* Counts the frames in which something holds, less those in which it does not, so that a shake in
 * and out of it counts for the time that it spends there. True each time that patience runs out. */
static bool has_lasted(int *frames, bool holds, Framing framing) {
  *frames += holds ? 1 : -(*frames > 0);
  if (*frames <= PATIENCE * framing.pace)
    return false;
  *frames = 0;
  return true;
}

/* This goes by the corrected pose: steps that followed a passing object do not move the view. */
static void choose_glide(Tripod *tripod, Framing framing) {
  Similarity pose = similarity_compose(tripod->correction, tripod->pose);
  double reach = reach_of(similarity_compose(pose, tripod->aim), framing);
  if (has_lasted(&tripod->frames_out_of_reach, reach > 1, framing))
    tripod->glide = GLIDE_TO_CENTRE;
  if (has_lasted(&tripod->frames_near_first_view, reach_of(pose, framing) < NEAR, framing))
    tripod->glide = GLIDE_TO_FIRST_VIEW;
}

static Similarity keep_in_reach(Tripod *tripod, Framing framing) {
  double gain = GLIDE_GAIN / framing.pace;
  choose_glide(tripod, framing);
  if (tripod->glide == GLIDE_TO_FIRST_VIEW)
    tripod->aim = similarity_blend(tripod->aim, SIMILARITY_IDENTITY, gain);
  Similarity lock = similarity_compose(tripod->pose, tripod->aim);
  if (tripod->glide == GLIDE_TO_CENTRE) {
    if (reach_of(lock, framing) <= CENTRED)
      tripod->glide = GLIDE_NOWHERE;
    lock = similarity_blend(lock, SIMILARITY_IDENTITY, gain);
    tripod->aim = similarity_compose(similarity_invert(tripod->pose), lock);
    tripod->frames_out_of_reach = 0;
  }
  return lock;
}

LatchStatus latch_tripod_lock(LatchStream *stream, Tripod *tripod, Framing framing, Raster raster,
                              LatchFeatures *features, Step *step) {
  if (step->is_measured)
    tripod->pose = similarity_compose(step->motion, tripod->pose);
  else
    tripod->is_lost = true;
  /* A frame that cannot be tracked may be only noise, and would crowd out good keyframes. */
  if (features)
    LATCH_TRY(
        check(stream, tripod, raster, features, step->is_measured || tripod->keyframe_count == 0));
  Similarity part = similarity_blend(SIMILARITY_IDENTITY, tripod->correction, CORRECTION_GAIN);
  tripod->pose = similarity_compose(part, tripod->pose);
  tripod->correction = similarity_compose(tripod->correction, similarity_invert(part));
  tripod->frame++;
  step->is_locked = true;
  step->lock = keep_in_reach(tripod, framing);
  return LATCH_OK;
}
