/* latchstabilize: steadies video. */
#include "base/delay.h"
#include "base/warping.h"
#include "elements.h"

#include <latch/stabilize.h>

enum {
  BACKLOG = 10 /* frames */
};

G_DECLARE_FINAL_TYPE(GstLatchStabilize, gst_latch_stabilize, GST, LATCH_STABILIZE, GstLatchDelay)
struct _GstLatchStabilize {
  GstLatchDelay parent;

  /* Under the object lock. The look-ahead here may be -1. */
  LatchStabilizerSettings settings;
  LatchInterpolation interpolation;

  /* The streaming thread's. */
  LatchStabilizer *stabilizer;
  LatchStabilizeMode mode; /* which the held frames were taken in */
  gboolean warned_of_interlacing;
};
G_DEFINE_TYPE(GstLatchStabilize, gst_latch_stabilize, GST_TYPE_LATCH_DELAY)

static const LatchStabilizerSettings defaults = LATCH_STABILIZER_SETTINGS_INIT;

static int choose_delay(GstLatchDelay *delay, gboolean is_live) {
  GST_OBJECT_LOCK(delay);
  int look_ahead = GST_LATCH_STABILIZE(delay)->settings.look_ahead;
  GST_OBJECT_UNLOCK(delay);
  if (look_ahead >= 0)
    return look_ahead;
  return is_live ? 0 : defaults.look_ahead;
}

/* Tries the settings, so that one out of range shows before the first frame. */
static gboolean prepare(GstLatchTransform *transform) {
  GstLatchStabilize *self = GST_LATCH_STABILIZE(transform);
  self->warned_of_interlacing = FALSE;
  GST_OBJECT_LOCK(self);
  LatchStabilizerSettings settings = self->settings;
  GST_OBJECT_UNLOCK(self);
  if (settings.look_ahead == -1)
    settings.look_ahead = 0;
  LatchStabilizer *trial = NULL;
  LatchStatus status = latch_stabilizer_new(&settings, &trial);
  latch_stabilizer_free(trial);
  return gst_latch_check(self, status);
}

static LatchStatus update_stabilizer(GstLatchStabilize *self, const GstVideoInfo *info, int delay,
                                     gboolean is_live) {
  GST_OBJECT_LOCK(self);
  LatchStabilizerSettings settings = self->settings;
  GST_OBJECT_UNLOCK(self);
  if (latch_stabilizer_held(self->stabilizer) == 0)
    self->mode = settings.mode;
  settings.mode = self->mode;
  settings.look_ahead = delay;
  /* Whoever shortens the look-ahead cares for the delay. */
  settings.backlog = is_live || delay < defaults.look_ahead ? 0 : BACKLOG;
  settings.frame_rate = info->fps_d > 0 ? (double)info->fps_n / info->fps_d : 0;
  settings.pixel_aspect = gst_latch_pixel_aspect(info);
  return self->stabilizer ? latch_stabilizer_configure(self->stabilizer, &settings)
                          : latch_stabilizer_new(&settings, &self->stabilizer);
}

static LatchStatus push(GstLatchStabilize *self, GstLatchFrame *frame, const LatchImage *image) {
  LatchStream *stream = frame->compute->stream;
  GstLatchResults *results = gst_latch_frame_find_results(frame);
  g_autoptr(GstLatchResults) tracked =
      results ? gst_latch_results_select(results, GST_LATCH_AGAINST_PREVIOUS) : NULL;
  if (!tracked)
    return latch_stabilizer_push(stream, self->stabilizer, image);
  guint count = 0, track_count = 0;
  const LatchKeypoint *keypoints = gst_latch_results_get_keypoints(tracked, &count);
  const LatchTrack *tracks = gst_latch_results_get_tracks(tracked, &track_count);
  return latch_stabilizer_push_tracked(stream, self->stabilizer, image, keypoints, tracks,
                                       (int)MIN(count, track_count));
}

static gboolean take(GstLatchDelay *base, GstLatchFrame *frame, int delay, gboolean is_live) {
  GstLatchStabilize *self = GST_LATCH_STABILIZE(base);
  gst_latch_frame_warn_if_interlaced(frame, &self->warned_of_interlacing,
                                     "and steadying mixes its fields");
  const LatchImage *image = gst_latch_frame_get_image(frame);
  return image && gst_latch_check(self, update_stabilizer(self, frame->info, delay, is_live)) &&
         gst_latch_check(self, push(self, frame, image));
}

static gboolean is_ready(GstLatchDelay *delay) {
  return latch_stabilizer_ready(GST_LATCH_STABILIZE(delay)->stabilizer) > 0;
}

static gboolean render(GstLatchFilter *filter, GstLatchFrame *frame, const LatchImage *target) {
  GstLatchStabilize *self = GST_LATCH_STABILIZE(filter);
  LatchWarpSettings settings = gst_latch_warp_settings_for(frame->info);
  GST_OBJECT_LOCK(self);
  settings.interpolation = self->interpolation;
  GST_OBJECT_UNLOCK(self);
  LatchWarp *warp = NULL;
  LatchStatus status =
      latch_stabilizer_pull(frame->compute->stream, self->stabilizer, target, &settings, &warp);
  if (status == LATCH_OK)
    gst_latch_frame_set_warp(frame, warp);
  latch_warp_unref(warp);
  return gst_latch_check(self, status);
}

static void forget(GstLatchDelay *delay) {
  g_clear_pointer(&GST_LATCH_STABILIZE(delay)->stabilizer, latch_stabilizer_free);
}

#define MEMBER(name) GST_LATCH_MEMBER(GstLatchStabilize, name)

static void install_properties(GstLatchStabilizeClass *klass) {
  static const GEnumValue modes[] = {
      {LATCH_STABILIZE_FOLLOW, "Remove shake, and follow deliberate motion", "follow"},
      {LATCH_STABILIZE_TRIPOD, "Hold the first frame's view, for a mounted camera", "tripod"},
      {0},
  };
  const GstLatchProperty properties[] = {
      {MEMBER(settings.crop), gst_latch_spec_without_check(g_param_spec_double(
                                  "crop", "Crop",
                                  "The share of the width and of the height that is given up; more "
                                  "absorbs a greater shake",
                                  0, LATCH_MAX_CROP, defaults.crop, GST_LATCH_PARAM_LIVE))},
      {MEMBER(settings.look_ahead),
       gst_latch_spec_without_check(g_param_spec_int(
           "look-ahead", "Look-ahead",
           "How many frames of delay to plan with; -1 for none with a live source, "
           "and otherwise 30",
           -1, LATCH_MAX_LOOK_AHEAD, -1, GST_LATCH_PARAM_AT_START))},
      {MEMBER(settings.mode),
       g_param_spec_enum("mode", "Mode", "Which motion is kept",
                         g_enum_register_static("GstLatchStabilizeMode", modes), defaults.mode,
                         GST_LATCH_PARAM_AT_START)},
      {MEMBER(settings.max_distortion),
       gst_latch_spec_without_check(g_param_spec_double(
           "max-distortion", "Maximum distortion",
           "By what share the picture may be bent to cancel parallax and a rolling "
           "shutter; 0 only shifts, turns and zooms it",
           0, LATCH_MAX_DISTORTION, defaults.max_distortion, GST_LATCH_PARAM_LIVE))},
      {MEMBER(interpolation), gst_latch_interpolation_spec()},
  };
  GST_LATCH_INSTALL_PROPERTIES(klass, properties);
}

static void gst_latch_stabilize_class_init(GstLatchStabilizeClass *klass) {
  install_properties(klass);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Video stabiliser", "Filter/Effect/Video",
      "Removes camera shake, live or with a look-ahead", GST_LATCH_AUTHOR);
  gst_latch_add_pad_template(klass, "sink", gst_latch_caps_new_image());
  gst_latch_add_pad_template(klass, "src", gst_latch_caps_new_image());
  GST_LATCH_TRANSFORM_CLASS(klass)->prepare = prepare;
  GST_LATCH_FILTER_CLASS(klass)->render = render;
  GST_LATCH_DELAY_CLASS(klass)->choose_delay = choose_delay;
  GST_LATCH_DELAY_CLASS(klass)->take = take;
  GST_LATCH_DELAY_CLASS(klass)->is_ready = is_ready;
  GST_LATCH_DELAY_CLASS(klass)->forget = forget;
}

static void gst_latch_stabilize_init(GstLatchStabilize *self) {
  self->settings = defaults;
}
