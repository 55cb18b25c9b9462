#include "match_filters.h"

enum {
  PROP_RATIO = 1,
  PROP_MIN_MARGIN,
  PROP_MAX_DISTANCE,
  PROP_CROSS_CHECK,
  PROP_SEARCH_RADIUS,
  PROP_COUNT
};
G_STATIC_ASSERT((int)PROP_COUNT == (int)GST_LATCH_MATCH_FILTERS_END);

void gst_latch_match_filters_install(GObjectClass *klass) {
  const LatchMatchSettings defaults = LATCH_MATCH_SETTINGS_INIT;
  GParamSpec *specs[PROP_COUNT] = {NULL};
  specs[PROP_RATIO] = g_param_spec_float(
      "ratio", "Ratio",
      "A match's distance must be under this share of the runner-up's; 1 turns the test off", 0, 1,
      defaults.ratio, GST_LATCH_PARAM_LIVE);
  specs[PROP_MIN_MARGIN] = g_param_spec_int(
      "min-margin", "Minimum margin", "The runner-up must differ in at least this many more bits",
      0, LATCH_MAX_DISTANCE, defaults.min_margin, GST_LATCH_PARAM_LIVE);
  specs[PROP_MAX_DISTANCE] = g_param_spec_int(
      "max-distance", "Maximum distance", "The most bits in which matching descriptors may differ",
      0, LATCH_MAX_DISTANCE, defaults.max_distance, GST_LATCH_PARAM_LIVE);
  specs[PROP_CROSS_CHECK] =
      g_param_spec_boolean("cross-check", "Cross-check",
                           "Keeps a match only if each of its two keypoints is the other's nearest",
                           defaults.cross_check, GST_LATCH_PARAM_LIVE);
  specs[PROP_SEARCH_RADIUS] = g_param_spec_float(
      "search-radius", "Search radius",
      "Only keypoints within this many pixels compete for a match; 0 for the whole frame", 0,
      G_MAXFLOAT, defaults.search_radius, GST_LATCH_PARAM_LIVE);
  for (guint id = 1; id < PROP_COUNT; id++)
    g_object_class_install_property(klass, id, specs[id]);
}

void gst_latch_match_filters_set(LatchMatchSettings *settings, guint id, const GValue *value) {
  switch (id) {
  case PROP_RATIO:
    settings->ratio = g_value_get_float(value);
    break;
  case PROP_MIN_MARGIN:
    settings->min_margin = g_value_get_int(value);
    break;
  case PROP_MAX_DISTANCE:
    settings->max_distance = g_value_get_int(value);
    break;
  case PROP_CROSS_CHECK:
    settings->cross_check = g_value_get_boolean(value);
    break;
  default:
    settings->search_radius = g_value_get_float(value);
  }
}

void gst_latch_match_filters_get(const LatchMatchSettings *settings, guint id, GValue *value) {
  switch (id) {
  case PROP_RATIO:
    g_value_set_float(value, settings->ratio);
    break;
  case PROP_MIN_MARGIN:
    g_value_set_int(value, settings->min_margin);
    break;
  case PROP_MAX_DISTANCE:
    g_value_set_int(value, settings->max_distance);
    break;
  case PROP_CROSS_CHECK:
    g_value_set_boolean(value, settings->cross_check);
    break;
  default:
    g_value_set_float(value, settings->search_radius);
  }
}
