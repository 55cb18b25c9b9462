#include "photograph.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

/* OpenCV's BT.601 weights, which latch_image_extract_luma() uses too. */
enum {
  WEIGHT_BITS = 15,
  RED_WEIGHT = 9798,
  GREEN_WEIGHT = 19235,
  BLUE_WEIGHT = 3735,
};

static GstLatchPhotograph *split_channels(const GdkPixbuf *pixbuf) {
  GstLatchPhotograph *photograph = g_new0(GstLatchPhotograph, 1);
  photograph->width = gdk_pixbuf_get_width(pixbuf);
  photograph->height = gdk_pixbuf_get_height(pixbuf);
  gsize count = (gsize)photograph->width * photograph->height;
  photograph->grey = g_malloc(count);
  photograph->alpha = gdk_pixbuf_get_has_alpha(pixbuf) ? g_malloc(count) : NULL;

  int channels = gdk_pixbuf_get_n_channels(pixbuf);
  for (gsize y = 0, i = 0; y < (gsize)photograph->height; y++) {
    const guint8 *pixel = gdk_pixbuf_read_pixels(pixbuf) + y * gdk_pixbuf_get_rowstride(pixbuf);
    for (int x = 0; x < photograph->width; x++, i++, pixel += channels) {
      int sum = pixel[0] * RED_WEIGHT + pixel[1] * GREEN_WEIGHT + pixel[2] * BLUE_WEIGHT;
      photograph->grey[i] = (sum + (1 << (WEIGHT_BITS - 1))) >> WEIGHT_BITS;
      if (photograph->alpha)
        photograph->alpha[i] = pixel[3];
    }
  }
  return photograph;
}

GstLatchPhotograph *gst_latch_photograph_load(GstLatchWorker *worker, const char *role,
                                              const char *path) {
  int width = 0;
  int height = 0;
  gdk_pixbuf_get_file_info(path, &width, &height);
  if (width > LATCH_MAX_IMAGE_SIDE || height > LATCH_MAX_IMAGE_SIDE) {
    (void)GST_LATCH_FAIL(worker, RESOURCE, READ,
                         "the %s %s is %dx%d, past the limit of %d pixels a side: scale it down",
                         role, path, width, height, LATCH_MAX_IMAGE_SIDE);
    return NULL;
  }
  g_autoptr(GError) error = NULL;
  g_autoptr(GdkPixbuf) stored = gdk_pixbuf_new_from_file(path, &error);
  g_autoptr(GdkPixbuf) upright = stored ? gdk_pixbuf_apply_embedded_orientation(stored) : NULL;
  if (upright)
    return split_channels(upright);
  (void)GST_LATCH_FAIL(worker, RESOURCE, READ,
                       "the %s %s cannot be read as a PNG or JPEG image: %s", role, path,
                       error ? error->message : "out of memory");
  return NULL;
}

void gst_latch_photograph_free(GstLatchPhotograph *photograph) {
  if (!photograph)
    return;
  g_free(photograph->grey);
  g_free(photograph->alpha);
  g_free(photograph);
}
