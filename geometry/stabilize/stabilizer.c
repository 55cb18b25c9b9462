/* The public calls: a ring of frames, whose steps the meter finds and the planner holds. */
#include "backlog.h"
#include "core/common/fail.h"
#include "core/common/input.h"
#include "own_tracks.h"
#include "planner.h"
#include "thumbnail.h"
#include "tripod.h"

#include <latch/stabilize.h>

#include <stdlib.h>

static const double USUAL_FRAME_RATE = 30;
/* Beyond these, a frame rate is more likely a container's guess than the camera's. */
static const double LEAST_PACE = 0.5, MOST_PACE = 4;
/* The plan keeps this far under the limit, since a mesh bends more in places than on average. */
static const double DISTORTION_HEADROOM = 0.9;

struct LatchStabilizer {
  LatchStabilizerSettings settings;
  Planner planner;
  Backlog *backlog; /* NULL if the calling thread does all the work */
  LatchImage *frames;
  int capacity, first, held;

  LatchImage latest; /* without planes */
  LatchDevice *device;
  bool had_tracks;
  OwnTracks own;
  Meter meter;
  Measurement measurement;
  Thumbnails thumbnails;
  Tripod tripod;
};

static LatchStatus read_settings(const LatchStabilizerSettings *given,
                                 LatchStabilizerSettings *settings) {
  *settings = (LatchStabilizerSettings)LATCH_STABILIZER_SETTINGS_INIT;
  LATCH_TRY(latch_settings_read(settings, sizeof *settings, given));
  LATCH_REQUIRE(settings->crop >= 0 && settings->crop <= LATCH_MAX_CROP,
                "the crop is %g: give a share of the width from 0 to %g", settings->crop,
                LATCH_MAX_CROP);
  LATCH_REQUIRE(settings->look_ahead >= 0 && settings->look_ahead <= LATCH_MAX_LOOK_AHEAD,
                "the look-ahead is %d: give from 0 to %d frames", settings->look_ahead,
                LATCH_MAX_LOOK_AHEAD);
  LATCH_REQUIRE(settings->mode == LATCH_STABILIZE_FOLLOW ||
                    settings->mode == LATCH_STABILIZE_TRIPOD,
                "the mode is %d, which is no LatchStabilizeMode", (int)settings->mode);
  LATCH_REQUIRE(settings->max_distortion >= 0 && settings->max_distortion <= LATCH_MAX_DISTORTION,
                "the greatest distortion is %g: give a share from 0 to %g",
                settings->max_distortion, LATCH_MAX_DISTORTION);
  LATCH_REQUIRE(settings->frame_rate >= 0 && isfinite(settings->frame_rate),
                "the frame rate is %g: give frames a second, or 0 if it is not known",
                settings->frame_rate);
  LATCH_REQUIRE(settings->pixel_aspect >= 0 && isfinite(settings->pixel_aspect),
                "the pixel aspect is %g: give a pixel's width over its height",
                settings->pixel_aspect);
  LATCH_REQUIRE(settings->backlog >= 0 && settings->backlog <= LATCH_MAX_BACKLOG,
                "the backlog is %d: give from 0 to %d frames", settings->backlog,
                LATCH_MAX_BACKLOG);
  if (settings->mode == LATCH_STABILIZE_TRIPOD) /* each step decides what is queued next */
    settings->backlog = 0;
  return LATCH_OK;
}

static void release_frames(LatchStabilizer *stabilizer) {
  for (int i = 0; i < stabilizer->capacity; i++)
    latch_image_release(&stabilizer->frames[i]);
}

/* No frame may be under way in the backlog. */
static void begin_shot(LatchStabilizer *stabilizer) {
  latch_own_tracks_clear(&stabilizer->own);
  latch_meter_reset(&stabilizer->meter);
  latch_thumbnails_clear(&stabilizer->thumbnails);
  latch_tripod_reset(&stabilizer->tripod);
}

static LatchStatus make_rings(LatchStabilizer *stabilizer,
                              const LatchStabilizerSettings *settings) {
  int capacity = settings->look_ahead + 1 + settings->backlog;
  Planner planner;
  Backlog *backlog = NULL;
  LatchStatus status = latch_planner_init(&planner, settings->look_ahead + 1);
  LatchImage *frames = calloc(capacity, sizeof *frames);
  if (!frames)
    status = LATCH_FAIL_HOST_MEMORY();
  if (status == LATCH_OK && settings->backlog > 0)
    status =
        latch_backlog_new(settings->backlog, &stabilizer->meter, &stabilizer->planner, &backlog);
  if (status != LATCH_OK) {
    latch_planner_clear(&planner);
    free(frames);
    return status;
  }
  latch_backlog_free(stabilizer->backlog);
  release_frames(stabilizer);
  free(stabilizer->frames);
  latch_planner_clear(&stabilizer->planner);
  stabilizer->planner = planner;
  stabilizer->backlog = backlog;
  stabilizer->frames = frames;
  stabilizer->capacity = capacity;
  stabilizer->first = 0;
  begin_shot(stabilizer);
  return LATCH_OK;
}

LatchStatus latch_stabilizer_new(const LatchStabilizerSettings *settings,
                                 LatchStabilizer **stabilizer) {
  LATCH_CLEAR_RESULT(stabilizer);
  LatchStabilizer *made = calloc(1, sizeof *made);
  if (!made)
    return LATCH_FAIL_HOST_MEMORY();
  LatchStatus status = latch_stabilizer_configure(made, settings);
  if (status == LATCH_OK)
    *stabilizer = made;
  else
    free(made);
  return status;
}

LatchStatus latch_stabilizer_configure(LatchStabilizer *stabilizer,
                                       const LatchStabilizerSettings *settings) {
  LATCH_REQUIRE(stabilizer, "the stabiliser is NULL");
  LatchStabilizerSettings next;
  LATCH_TRY(read_settings(settings, &next));
  const LatchStabilizerSettings *now = &stabilizer->settings;
  if (!stabilizer->frames || next.look_ahead != now->look_ahead || next.backlog != now->backlog ||
      next.mode != now->mode) {
    LATCH_REQUIRE(stabilizer->held == 0,
                  "the look-ahead, the backlog and the mode cannot change while %d frames are "
                  "held: pull them",
                  stabilizer->held);
    LATCH_TRY(make_rings(stabilizer, &next));
  }
  stabilizer->settings = next;
  return LATCH_OK;
}

void latch_stabilizer_reset(LatchStabilizer *stabilizer) {
  if (!stabilizer)
    return;
  latch_error_hold();
  latch_backlog_wait(stabilizer->backlog, 0);
  latch_error_resume();
  release_frames(stabilizer);
  stabilizer->held = stabilizer->planner.count = 0;
  begin_shot(stabilizer);
}

void latch_stabilizer_free(LatchStabilizer *stabilizer) {
  if (!stabilizer)
    return;
  latch_stabilizer_reset(stabilizer);
  latch_backlog_free(stabilizer->backlog);
  latch_measurement_clear(&stabilizer->measurement);
  latch_meter_clear(&stabilizer->meter);
  latch_planner_clear(&stabilizer->planner);
  latch_device_unref(stabilizer->device);
  free(stabilizer->frames);
  free(stabilizer);
}

int latch_stabilizer_held(const LatchStabilizer *stabilizer) {
  return stabilizer ? stabilizer->held : 0;
}

int latch_stabilizer_ready(const LatchStabilizer *stabilizer) {
  return stabilizer && stabilizer->held == stabilizer->capacity;
}

/* A side of one pixel is given some length, so that there is a plane to work in. */
static Point corner_in_pixels(const LatchStabilizer *stabilizer) {
  double aspect = stabilizer->settings.pixel_aspect > 0 ? stabilizer->settings.pixel_aspect : 1;
  return CMPLX(aspect * fmax(stabilizer->latest.width - 1, 1e-3) / 2,
               fmax(stabilizer->latest.height - 1, 1e-3) / 2);
}

static Raster raster_of(const LatchStabilizer *stabilizer) {
  double aspect = stabilizer->settings.pixel_aspect > 0 ? stabilizer->settings.pixel_aspect : 1;
  double unit = cabs(corner_in_pixels(stabilizer));
  return (Raster){stabilizer->latest.width, stabilizer->latest.height, aspect / unit, 1 / unit};
}

static Framing framing_of(const LatchStabilizer *stabilizer) {
  const LatchStabilizerSettings *settings = &stabilizer->settings;
  Point corner = corner_in_pixels(stabilizer);
  double pace = settings->frame_rate > 0 ? settings->frame_rate / USUAL_FRAME_RATE : 1;
  return (Framing){corner / cabs(corner), settings->crop,
                   DISTORTION_HEADROOM * settings->max_distortion,
                   clamp(pace, LEAST_PACE, MOST_PACE)};
}

static bool have_one_layout(const LatchImage *a, const LatchImage *b) {
  return a->format == b->format && a->width == b->width && a->height == b->height;
}

/* Before anything changes. Sets `*device` to where the work will run. */
static LatchStatus check_image(LatchStream *stream, const LatchImage *image, const char *role,
                               LatchDevice **device) {
  LATCH_REQUIRE(image, "%s is NULL", role);
  LATCH_REQUIRE(latch_format_name(image->format), "%s has format %d, which is no LatchFormat", role,
                (int)image->format);
  LATCH_REQUIRE(image->planes[0], "%s has no plane 0", role);
  *device = stream ? latch_stream_device(stream) : latch_matrix_device(image->planes[0]);
  for (int i = 0; i < latch_format_plane_count(image->format); i++) {
    LATCH_REQUIRE(image->planes[i], "%s has no plane %d", role, i);
    LatchShape is = latch_matrix_shape(image->planes[i]);
    LatchShape fits = latch_format_plane_shape(image->format, i, image->width, image->height);
    LATCH_REQUIRE(is.width == fits.width && is.height == fits.height && is.depth == fits.depth &&
                      is.channels == fits.channels,
                  "plane %d of %s does not have the shape that %dx%d %s needs", i, role,
                  image->width, image->height, latch_format_name(image->format));
    LATCH_REQUIRE(latch_matrix_device(image->planes[i]) == *device,
                  "plane %d of %s is not on %s: copy it there", i, role,
                  latch_device_label(*device));
  }
  return LATCH_OK;
}

static LatchImage without_planes(const LatchImage *image) {
  return (LatchImage){image->format, image->width, image->height, image->color_matrix,
                      image->range};
}

static LatchStatus admit(LatchStream *stream, LatchStabilizer *stabilizer,
                         const LatchImage *frame) {
  LATCH_REQUIRE(stabilizer, "the stabiliser is NULL");
  LatchDevice *device = NULL;
  LATCH_TRY(check_image(stream, frame, "the frame", &device));
  LATCH_REQUIRE(!latch_stabilizer_ready(stabilizer),
                "the stabiliser has a frame ready: pull it before pushing another");
  LatchImage *latest = &stabilizer->latest;
  if (!have_one_layout(frame, latest)) {
    LATCH_REQUIRE(stabilizer->held == 0,
                  "a %dx%d %s frame cannot follow the %dx%d %s ones that are held: pull them first",
                  frame->width, frame->height, latch_format_name(frame->format), latest->width,
                  latest->height, latch_format_name(latest->format));
    release_frames(stabilizer);
  }
  if (frame->width != latest->width || frame->height != latest->height ||
      device != stabilizer->device) {
    LATCH_TRY(latch_backlog_wait(stabilizer->backlog, 0));
    begin_shot(stabilizer);
  }
  *latest = without_planes(frame);
  latch_device_ref(device);
  latch_device_unref(stabilizer->device);
  stabilizer->device = device;
  return LATCH_OK;
}

/* `*copy` keeps its planes if they are on the device. */
static LatchStatus copy_image(LatchStream *stream, LatchDevice *device, const LatchImage *image,
                              LatchImage *copy) {
  if (copy->planes[0] && latch_matrix_device(copy->planes[0]) != device)
    latch_image_release(copy);
  if (!copy->planes[0]) {
    *copy = without_planes(image);
    LATCH_TRY(latch_image_allocate(device, LATCH_MEMORY_DEVICE, copy));
  }
  copy->color_matrix = image->color_matrix;
  copy->range = image->range;
  for (int i = 0; i < latch_format_plane_count(image->format); i++)
    LATCH_TRY(latch_matrix_copy(stream, image->planes[i], copy->planes[i]));
  return LATCH_OK;
}

/* Queues the device's part. `given` is NULL for a frame without tracks. */
static LatchStatus observe(LatchStream *stream, LatchStabilizer *stabilizer,
                           const LatchImage *frame, const TrackedPoints *given) {
  OwnTracks *own = &stabilizer->own;
  if (stabilizer->had_tracks != (given != NULL)) {
    LATCH_TRY(latch_backlog_wait(stabilizer->backlog, 0));
    latch_meter_forget_tracks(&stabilizer->meter);
  }
  stabilizer->had_tracks = given != NULL;
  if (!given) {
    LATCH_TRY(latch_own_tracks_describe(stream, own, frame, raster_of(stabilizer)));
    LATCH_TRY(latch_own_tracks_follow(stream, own));
  }
  return latch_thumbnails_add(stream, &stabilizer->thumbnails, given ? frame : &own->small,
                              raster_of(stabilizer));
}

static LatchStatus lock_to_tripod(LatchStream *stream, LatchStabilizer *stabilizer,
                                  const LatchImage *frame, Step *step) {
  OwnTracks *own = &stabilizer->own;
  bool checks = latch_tripod_wants_features(&stabilizer->tripod, step);
  if (checks && stabilizer->had_tracks)
    LATCH_TRY(latch_own_tracks_describe(stream, own, frame, raster_of(stabilizer)));
  return latch_tripod_lock(stream, &stabilizer->tripod, framing_of(stabilizer), own->raster,
                           checks ? own->features : NULL, step);
}

/* Gives the planner the frame's step, or leaves that to the backlog. */
static LatchStatus measure(LatchStream *stream, LatchStabilizer *stabilizer,
                           const LatchImage *frame, const TrackedPoints *given) {
  LATCH_TRY(observe(stream, stabilizer, frame, given));
  Framing framing = framing_of(stabilizer);
  TrackedPoints points = given ? *given : (TrackedPoints){stabilizer->own.raster};
  LatchMatches *tracked = given ? NULL : stabilizer->own.tracked;
  if (stabilizer->backlog)
    return latch_backlog_add(stabilizer->backlog, framing, points, tracked,
                             &stabilizer->thumbnails);
  if (tracked)
    LATCH_TRY(latch_own_tracks_read(tracked, &points));
  stabilizer->measurement.points = points;
  LATCH_TRY(latch_meter_measure(&stabilizer->meter, framing.corner, &stabilizer->measurement));
  Step *step = &stabilizer->measurement.step;
  if (!step->is_measured)
    LATCH_TRY(latch_thumbnails_bridge(stream, &stabilizer->thumbnails, step));
  if (stabilizer->settings.mode == LATCH_STABILIZE_TRIPOD)
    LATCH_TRY(lock_to_tripod(stream, stabilizer, frame, step));
  latch_planner_add(&stabilizer->planner, step);
  return LATCH_OK;
}

static LatchStatus push(LatchStream *stream, LatchStabilizer *stabilizer, const LatchImage *frame,
                        const TrackedPoints *given) {
  LatchImage *slot =
      &stabilizer->frames[(stabilizer->first + stabilizer->held) % stabilizer->capacity];
  LatchStatus status = copy_image(stream, stabilizer->device, frame, slot);
  if (status == LATCH_OK)
    status = measure(stream, stabilizer, slot, given);
  if (status == LATCH_OK) {
    stabilizer->held++;
    return LATCH_OK;
  }
  latch_error_hold();
  latch_backlog_wait(stabilizer->backlog, 0);
  latch_image_release(slot);
  latch_own_tracks_clear(&stabilizer->own);
  latch_thumbnails_clear(&stabilizer->thumbnails);
  latch_meter_forget_tracks(&stabilizer->meter);
  latch_error_resume();
  if (status != LATCH_ERROR_MEMORY || stabilizer->settings.look_ahead == 0)
    return status;
  return LATCH_FAIL(status,
                    "%s, with %d frames of %dx%d held for a look-ahead of %d: lower the look-ahead",
                    latch_last_error()->message, stabilizer->held, frame->width, frame->height,
                    stabilizer->settings.look_ahead);
}

LatchStatus latch_stabilizer_push(LatchStream *stream, LatchStabilizer *stabilizer,
                                  const LatchImage *frame) {
  LATCH_TRY(admit(stream, stabilizer, frame));
  return push(stream, stabilizer, frame, NULL);
}

LatchStatus latch_stabilizer_push_tracked(LatchStream *stream, LatchStabilizer *stabilizer,
                                          const LatchImage *frame, const LatchKeypoint *keypoints,
                                          const LatchTrack *tracks, int count) {
  LATCH_REQUIRE(count >= 0 && count <= LATCH_MAX_KEYPOINTS,
                "there are %d tracked points: give from 0 to %d", count, LATCH_MAX_KEYPOINTS);
  LATCH_REQUIRE(count == 0 || (keypoints && tracks), "the keypoints or the tracks are NULL");
  LATCH_TRY(admit(stream, stabilizer, frame));
  return push(stream, stabilizer, frame,
              &(TrackedPoints){raster_of(stabilizer), keypoints, tracks, count});
}

/* Lets go of the oldest frame, even if this fails. */
static LatchStatus take_warp(LatchStabilizer *stabilizer, LatchWarp **warp) {
  /* The backlog plans a frame when the first one beyond its look-ahead arrives. */
  int beyond = stabilizer->held - stabilizer->planner.capacity;
  LatchStatus status = latch_backlog_wait(stabilizer->backlog, beyond > 0 ? beyond - 1 : 0);
  Point planned_here[VIEW_POINTS];
  const Point *points = planned_here;
  if (beyond > 0)
    points = latch_backlog_grid(stabilizer->backlog, beyond - 1);
  else
    latch_planner_take(&stabilizer->planner, framing_of(stabilizer), planned_here);
  stabilizer->first = (stabilizer->first + 1) % stabilizer->capacity;
  stabilizer->held--;
  LATCH_TRY(status);

  LatchPoint pixels[VIEW_POINTS];
  Raster raster = raster_of(stabilizer);
  for (int i = 0; i < VIEW_POINTS; i++)
    pixels[i] = raster_to_pixel(raster, points[i]);
  LatchSize size = {raster.width, raster.height};
  return latch_warp_new_mesh(size, size, pixels, VIEW_SIDE, VIEW_SIDE, warp);
}

LatchStatus latch_stabilizer_pull(LatchStream *stream, LatchStabilizer *stabilizer,
                                  const LatchImage *target, const LatchWarpSettings *settings,
                                  LatchWarp **warp) {
  if (warp)
    *warp = NULL;
  LATCH_REQUIRE(stabilizer, "the stabiliser is NULL");
  LATCH_REQUIRE(stabilizer->held > 0, "the stabiliser holds no frame: push one first");
  LatchDevice *device = NULL;
  LATCH_TRY(check_image(stream, target, "the target", &device));
  const LatchImage *frame = &stabilizer->frames[stabilizer->first];
  LATCH_REQUIRE(have_one_layout(frame, target), "the target is %dx%d %s, and the frame %dx%d %s",
                target->width, target->height, latch_format_name(target->format), frame->width,
                frame->height, latch_format_name(frame->format));
  LatchWarpSettings sampling = LATCH_WARP_SETTINGS_INIT;
  LATCH_TRY(latch_settings_read(&sampling, sizeof sampling, settings));
  sampling.border = LATCH_BORDER_REPEAT; /* for the filter's outer taps */

  LatchWarp *used = NULL;
  LatchImage moved = {0};
  LatchStatus status = take_warp(stabilizer, &used);
  if (status == LATCH_OK && latch_matrix_device(frame->planes[0]) != device) {
    status = copy_image(stream, device, frame, &moved);
    frame = &moved;
  }
  if (status == LATCH_OK)
    status = latch_image_warp(stream, frame, target, used, &sampling);
  latch_image_release(&moved);
  if (status == LATCH_OK && warp)
    *warp = used;
  else
    latch_warp_unref(used);
  return status;
}
