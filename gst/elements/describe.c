/* latchdescribe: finds and describes the keypoints of each frame. */
#include "base/liveness.h"
#include "base/photograph.h"
#include "base/transform.h"
#include "boxes.h"
#include "elements.h"

#include <math.h>

/* The properties that are plain numbers, which can be compared with those of the last frame. */
typedef struct {
  int max_keypoints, threshold, levels;
  LatchRectangle region;
} Numbers;

G_DECLARE_FINAL_TYPE(GstLatchDescribe, gst_latch_describe, GST, LATCH_DESCRIBE,
                     GstLatchDeviceTransform)
struct _GstLatchDescribe {
  GstLatchDeviceTransform parent;

  /* Under the object lock. */
  Numbers numbers;
  GstLatchLevels luma_levels;
  GValue weights;
  gboolean weights_changed, exclude_boxes;
  GstLatchText arrangement_location, mask_location, new_label;

  /* The streaming thread's. */
  LatchDescriber *describer;
  Numbers applied; /* what the describer was made with */
  LatchArrangement *arrangement;
  GstLatchPhotograph *mask;
  gchar *label;
  gboolean reads_boxes;
  GArray *boxes; /* of the frame, kept for its memory */
  GstLatchLumaReader reader;
  gboolean visibility_checked;
  gint64 frame;
};
G_DEFINE_TYPE(GstLatchDescribe, gst_latch_describe, GST_TYPE_LATCH_DEVICE_TRANSFORM)

#define PARENT GST_BASE_TRANSFORM_CLASS(gst_latch_describe_parent_class)

/* For both files, `path` is the one to read, "" for none, or NULL to keep the last. */
static gboolean load_arrangement(GstLatchDescribe *self, const char *path) {
  if (!path)
    return TRUE;
  g_clear_pointer(&self->arrangement, latch_arrangement_unref);
  return !*path || gst_latch_check(self, latch_arrangement_load(path, &self->arrangement));
}

/* Dark and transparent pixels both exclude, so the lesser of the two decides. */
static gboolean load_mask(GstLatchDescribe *self, const char *path) {
  if (!path)
    return TRUE;
  g_clear_pointer(&self->mask, gst_latch_photograph_free);
  if (!*path)
    return TRUE;
  GstLatchPhotograph *mask = gst_latch_photograph_load(GST_ELEMENT(self), "mask", path);
  for (gsize i = 0; mask && mask->alpha && i < (gsize)mask->width * mask->height; i++)
    mask->grey[i] = MIN(mask->grey[i], mask->alpha[i]);
  self->mask = mask;
  return mask != NULL;
}

static gboolean read_weights(GstLatchDescribe *self, const GValue *array, uint8_t *weights,
                             int *side) {
  guint count = gst_value_array_get_size(array);
  *side = (int)lround(sqrt(count));
  if ((guint)(*side * *side) != count || *side > LATCH_MAX_PATCH_SIDE)
    return GST_LATCH_FAIL(self, RESOURCE, SETTINGS,
                          "weights has %u numbers: give a square of them, from 1x1 to %dx%d", count,
                          LATCH_MAX_PATCH_SIDE, LATCH_MAX_PATCH_SIDE);
  for (guint i = 0; i < count; i++)
    weights[i] = g_value_get_int(gst_value_array_get_value(array, i));
  return TRUE;
}

static gboolean make_describer(GstLatchDescribe *self, const Numbers *numbers,
                               const GValue *weight_array) {
  uint8_t weights[LATCH_MAX_PATCH_SIDE * LATCH_MAX_PATCH_SIDE];
  LatchDescriberSettings settings = LATCH_DESCRIBER_SETTINGS_INIT;
  if (!read_weights(self, weight_array, weights, &settings.patch_side))
    return FALSE;
  settings.weights = settings.patch_side ? weights : NULL;
  settings.max_keypoints = numbers->max_keypoints;
  settings.threshold = numbers->threshold;
  settings.levels = numbers->levels;
  settings.region = numbers->region;
  settings.arrangement = self->arrangement;
  if (self->mask)
    settings.mask =
        (LatchMask){self->mask->grey, self->mask->width, self->mask->width, self->mask->height};
  self->applied = *numbers;
  return gst_latch_check(self, latch_describer_new(&settings, &self->describer));
}

/* Takes one consistent set of properties, and reads the files without the lock. */
static gboolean update_describer(GstLatchDescribe *self) {
  g_auto(GValue) weights = G_VALUE_INIT;
  GST_OBJECT_LOCK(self);
  if (!self->describer)
    self->arrangement_location.is_new = self->mask_location.is_new = self->new_label.is_new = TRUE;
  g_autofree gchar *arrangement = gst_latch_text_take_new(&self->arrangement_location);
  g_autofree gchar *mask = gst_latch_text_take_new(&self->mask_location);
  g_autofree gchar *label = gst_latch_text_take_new(&self->new_label);
  Numbers numbers = self->numbers;
  self->reader.levels = self->luma_levels;
  self->reads_boxes = self->exclude_boxes;
  gboolean is_stale = arrangement || mask || self->weights_changed ||
                      memcmp(&numbers, &self->applied, sizeof numbers) != 0;
  self->weights_changed = FALSE;
  if (is_stale)
    g_value_copy(&self->weights, g_value_init(&weights, GST_TYPE_ARRAY));
  GST_OBJECT_UNLOCK(self);

  if (label) {
    g_free(self->label);
    self->label = *label ? g_utf8_make_valid(label, -1) : NULL;
  }
  if (!is_stale)
    return TRUE;
  if (mask || memcmp(&numbers.region, &self->applied.region, sizeof numbers.region) != 0)
    self->visibility_checked = FALSE;
  g_clear_pointer(&self->describer, latch_describer_unref);
  return load_arrangement(self, arrangement) && load_mask(self, mask) &&
         make_describer(self, &numbers, &weights);
}

static void check_visibility(GstLatchDescribe *self, const GstVideoInfo *info) {
  self->visibility_checked = TRUE;
  if (latch_describer_hides_all(self->describer, info->width, info->height))
    GST_ELEMENT_WARNING(self, RESOURCE, SETTINGS,
                        ("the mask and the region hide the whole %dx%d frame, so it has no "
                         "keypoints: a mask keeps what is bright and opaque",
                         info->width, info->height),
                        (NULL));
}

static gboolean prepare(GstLatchTransform *transform) {
  return update_describer(GST_LATCH_DESCRIBE(transform));
}

static LatchStatus describe(GstLatchDescribe *self, const GstLatchFrame *frame,
                            const LatchMatrix *luma, LatchFeatures **features) {
  LatchStream *stream = frame->compute->stream;
  const LatchRectangle *boxes = (const LatchRectangle *)self->boxes->data;
  int box_count = self->reads_boxes ? (int)self->boxes->len : 0;
  const LatchKeypoint *supplied = NULL;
  guint count = 0;
  if (gst_latch_buffer_get_keypoints(frame->buffer, &supplied, &count))
    return latch_describe_keypoints_excluding(stream, self->describer, luma, self->frame, supplied,
                                              (int)count, boxes, box_count, features);
  return latch_describe_excluding(stream, self->describer, luma, self->frame, boxes, box_count,
                                  features);
}

static gboolean process(GstLatchTransform *transform, GstLatchFrame *frame) {
  GstLatchDescribe *self = GST_LATCH_DESCRIBE(transform);
  const LatchMatrix *luma =
      update_describer(self) ? gst_latch_frame_get_luma(frame, &self->reader) : NULL;
  if (!luma || (self->reads_boxes && !gst_latch_frame_read_boxes(frame, self->boxes)))
    return FALSE;
  if (!self->visibility_checked)
    check_visibility(self, frame->info);
  /* A camera's frames come too far apart to overlap, and a second stream would only take memory. */
  if (self->frame == 0)
    frame->compute->overlaps_frames = !gst_latch_pad_is_live(GST_BASE_TRANSFORM_SINK_PAD(self));

  LatchFeatures *features = NULL;
  if (!gst_latch_check(frame->compute->element, describe(self, frame, luma, &features)))
    return FALSE;
  self->frame++;
  gst_latch_frame_take_results(frame, gst_latch_results_new(features, self->label));
  gst_latch_frame_share_luma(frame, &self->reader);
  latch_features_unref(features);
  return TRUE;
}

static void reset(GstLatchTransform *transform) {
  GST_LATCH_DESCRIBE(transform)->visibility_checked = FALSE;
}

static gboolean stop(GstBaseTransform *base) {
  GstLatchDescribe *self = GST_LATCH_DESCRIBE(base);
  g_clear_pointer(&self->describer, latch_describer_unref);
  g_clear_pointer(&self->arrangement, latch_arrangement_unref);
  g_clear_pointer(&self->mask, gst_latch_photograph_free);
  g_clear_pointer(&self->label, g_free);
  self->reader = (GstLatchLumaReader){0};
  self->frame = 0;
  return PARENT->stop(base);
}

static void finalize(GObject *object) {
  g_array_unref(GST_LATCH_DESCRIBE(object)->boxes);
  G_OBJECT_CLASS(gst_latch_describe_parent_class)->finalize(object);
}

static void note_new_weights(gpointer self) {
  GST_LATCH_DESCRIBE(self)->weights_changed = TRUE;
}

static GParamSpec *pixels_spec(const char *name, const char *nick, const char *description) {
  return g_param_spec_int(name, nick, description, 0, LATCH_MAX_IMAGE_SIDE, 0,
                          GST_LATCH_PARAM_LIVE);
}

#define MEMBER(name) GST_LATCH_MEMBER(GstLatchDescribe, name)

static void install_properties(GstLatchDescribeClass *klass) {
  const LatchDescriberSettings defaults = LATCH_DESCRIBER_SETTINGS_INIT;
  const GstLatchProperty properties[] = {
      {MEMBER(numbers.max_keypoints),
       g_param_spec_int("max-keypoints", "Maximum keypoints",
                        "The most keypoints in a frame: the strongest are kept, evenly spread", 1,
                        LATCH_MAX_KEYPOINTS, defaults.max_keypoints, GST_LATCH_PARAM_LIVE)},
      {MEMBER(numbers.threshold),
       g_param_spec_int(
           "threshold", "Threshold",
           "The grey levels by which a corner must stand out; raise it to ignore noise", 0,
           G_MAXUINT8 - 1, defaults.threshold, GST_LATCH_PARAM_LIVE)},
      {MEMBER(numbers.levels),
       g_param_spec_int(
           "levels", "Levels",
           "Pyramid levels, three to each halving of the size; more match across a greater zoom", 1,
           LATCH_MAX_LEVELS, defaults.levels, GST_LATCH_PARAM_LIVE)},
      {MEMBER(numbers.region.x),
       pixels_spec("region-x", "Region x",
                   "Pixels at the left of the frame that get no keypoints")},
      {MEMBER(numbers.region.y),
       pixels_spec("region-y", "Region y", "Pixels at the top of the frame that get no keypoints")},
      {MEMBER(numbers.region.width),
       pixels_spec("region-width", "Region width",
                   "Width in pixels of the region that gets keypoints; 0 runs to the right edge")},
      {MEMBER(numbers.region.height),
       pixels_spec(
           "region-height", "Region height",
           "Height in pixels of the region that gets keypoints; 0 runs to the bottom edge")},
      {MEMBER(weights),
       gst_param_spec_array("weights", "Patch weights",
                            "How much each sample of a patch counts, row by row: a square of up to "
                            "8x8 numbers, such as "
                            "<1,2,1,2,4,2,1,2,1>; empty for plain 4x4 patches",
                            g_param_spec_int("weight", "Weight", "One sample's weight", 0,
                                             G_MAXUINT8, 1, GST_LATCH_PARAM_LIVE),
                            GST_LATCH_PARAM_LIVE),
       .stored = note_new_weights},
      {MEMBER(arrangement_location),
       g_param_spec_string(
           "arrangement-location", "Arrangement",
           "A file from latch-train, to use in place of the built-in arrangement of patches", NULL,
           GST_LATCH_PARAM_LIVE)},
      {MEMBER(mask_location), g_param_spec_string("mask-location", "Mask",
                                                  "A PNG or JPEG file, stretched over the frame: "
                                                  "dark or transparent parts get no keypoints",
                                                  NULL, GST_LATCH_PARAM_LIVE)},
      {MEMBER(exclude_boxes), g_param_spec_boolean("exclude-boxes", "Exclude boxes",
                                                   "Keep keypoints and tracks out of the boxes "
                                                   "that an object detector has put on each frame",
                                                   FALSE, GST_LATCH_PARAM_LIVE)},
      {MEMBER(new_label),
       g_param_spec_string("label", "Label", "The camera's name, which goes with every result",
                           NULL, GST_LATCH_PARAM_LIVE)},
      {MEMBER(luma_levels.black), gst_latch_black_level_spec()},
      {MEMBER(luma_levels.white), gst_latch_white_level_spec()},
  };
  GST_LATCH_INSTALL_PROPERTIES(klass, properties);
}

static void gst_latch_describe_class_init(GstLatchDescribeClass *klass) {
  install_properties(klass);
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Keypoint describer", "Filter/Analyzer/Video",
      "Finds keypoints and describes them with 512-bit LATCH", GST_LATCH_AUTHOR);
  gst_latch_add_pad_template(klass, "sink", gst_latch_caps_new_video());
  gst_latch_add_pad_template(klass, "src", gst_latch_caps_new_video());
  G_OBJECT_CLASS(klass)->finalize = finalize;
  GST_BASE_TRANSFORM_CLASS(klass)->stop = stop;
  GST_LATCH_TRANSFORM_CLASS(klass)->prepare = prepare;
  GST_LATCH_TRANSFORM_CLASS(klass)->process = process;
  GST_LATCH_TRANSFORM_CLASS(klass)->reset = reset;
}

static void gst_latch_describe_init(GstLatchDescribe *self) {
  self->boxes = g_array_new(FALSE, FALSE, sizeof(LatchRectangle));
}
