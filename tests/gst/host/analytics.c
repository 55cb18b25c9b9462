/* Reading GstAnalytics detections, which is the same whatever the device. */
#include "boxes.h"

#include <dlfcn.h>

/* The real library writes the detections, so this needs gst-plugins-bad 1.24 or later. */
TEST(gst_analytics_detections_act_as_regions_do) {
  start_gstreamer();
  void *library = dlopen("libgstanalytics-1.0.so.0", RTLD_NOW);
  if (!library)
    check_skip("there is no GstAnalytics library");
  GstMeta *(*add_meta)(GstBuffer *) = dlsym(library, "gst_buffer_add_analytics_relation_meta");
  gboolean (*add_class)(GstMeta *, gfloat, GQuark, void *) =
      dlsym(library, "gst_analytics_relation_meta_add_one_cls_mtd");
  gboolean (*add_box)(GstMeta *, GQuark, int, int, int, int, gfloat, void *) =
      dlsym(library, "gst_analytics_relation_meta_add_od_mtd");
  gboolean (*add_rotated)(GstMeta *, GQuark, int, int, int, int, gfloat, gfloat, void *) =
      dlsym(library, "gst_analytics_relation_meta_add_oriented_od_mtd"); /* from 1.26 */
  GQuark person = g_quark_from_static_string("person");
  gpointer handle[2];

  GstBuffer *frame = add_region(plain_frame(), (LatchRectangle){130, 90, 20, 20});
  GstMeta *meta = add_meta(frame);
  CHECK(add_class(meta, 0.9f, person, handle) &&
        add_box(meta, person, -10, -10, 52, 40, 0.9f, handle));
  CHECK(add_box(meta, person, PERSON.x, PERSON.y, PERSON.width, PERSON.height, 0.9f, handle));
  g_autoptr(GstLatchResults) actual = describe(EXCLUDING, frame);
  frame = add_region(add_region(plain_frame(), PERSON), (LatchRectangle){0, 0, 42, 30});
  g_autoptr(GstLatchResults) expected =
      describe(EXCLUDING, add_region(frame, (LatchRectangle){130, 90, 20, 20}));
  CHECK(keypoint_count(actual) > 10 && same_features(actual, expected));

  frame = scene_frame(1, 0, 0, 2 * WIDTH, 2 * HEIGHT);
  CHECK(add_box(add_meta(frame), person, 200, 40, 100, 160, 0.9f, handle));
  check_follows_scaling("latchconvert", frame, (LatchRectangle){100, 20, 50, 80});

  /* They cannot be moved, and must not stay where the picture no longer is. */
  g_autoptr(GstHarness) harness =
      harness_new("latchwarp homography=1,0,5,0,1,0,0,0,1", grey_caps(WIDTH, HEIGHT));
  frame = plain_frame();
  meta = add_meta(frame);
  GType api = meta->info->api;
  g_autoptr(GstBuffer) warped = gst_harness_push_and_pull(harness, frame);
  CHECK(!gst_buffer_get_meta(warped, api));

  if (!add_rotated)
    return;
  frame = plain_frame();
  CHECK(add_rotated(add_meta(frame), person, 20, 45, 120, 30, G_PI_2, 0.9f, handle));
  g_autoptr(GstLatchResults) upright = describe(EXCLUDING, frame);
  CHECK_EQUAL(count_inside(upright, (LatchRectangle){65, 0, 30, 120}), 0);
  CHECK(count_inside(upright, (LatchRectangle){20, 45, 120, 30}) > 2);
}
