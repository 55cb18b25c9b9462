#include "photograph.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

/* OpenCV's BT.601 weights, which latch_image_extract_luma() uses too. */
enum {
  WEIGHT_BITS = 15,
  RED_WEIGHT = 9798,
  GREEN_WEIGHT = 19235,
  BLUE_WEIGHT = 3735,
};

enum {
  JPEG_MARKER = 0xff
};

static GstLatchPhotograph *split_channels(const GdkPixbuf *pixbuf, const char *path) {
  GstLatchPhotograph *photograph = g_new0(GstLatchPhotograph, 1);
  photograph->path = g_strdup(path);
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

typedef struct {
  int width, height;
  int rows_decoded;
} Progress;

static gboolean is_too_large(const Progress *progress) {
  return MAX(progress->width, progress->height) > LATCH_MAX_IMAGE_SIDE;
}

/* Called with the header's size, before any pixel is decoded. A size of 0 stops the decoder. */
static void note_size(GdkPixbufLoader *loader, int width, int height, Progress *progress) {
  *progress = (Progress){width, height};
  if (is_too_large(progress))
    gdk_pixbuf_loader_set_size(loader, 0, 0);
}

static void note_rows(GdkPixbufLoader *loader, int x, int y, int width, int height,
                      Progress *progress) {
  progress->rows_decoded = MAX(progress->rows_decoded, y + height);
}

/* The decoder is named, as gdk-pixbuf's own choice needs the desktop's MIME database. */
static GdkPixbuf *decode(const guint8 *bytes, gsize size, Progress *progress, GError **error) {
  g_autoptr(GdkPixbufLoader) loader =
      gdk_pixbuf_loader_new_with_type(bytes[0] == JPEG_MARKER ? "jpeg" : "png", error);
  if (!loader)
    return NULL;
  g_signal_connect(loader, "size-prepared", G_CALLBACK(note_size), progress);
  g_signal_connect(loader, "area-updated", G_CALLBACK(note_rows), progress);
  if (!gdk_pixbuf_loader_write(loader, bytes, size, error))
    return NULL;
  /* Closing makes up the rows that a file cut short lacks, or fails in obscure words. */
  gboolean whole = progress->height > 0 && progress->rows_decoded == progress->height;
  if (!gdk_pixbuf_loader_close(loader, NULL) || !whole)
    return NULL;
  return gdk_pixbuf_apply_embedded_orientation(gdk_pixbuf_loader_get_pixbuf(loader));
}

GstLatchPhotograph *gst_latch_photograph_load(GstLatchWorker *worker, const char *role,
                                              const char *path) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, &error);
  gsize size = file ? g_mapped_file_get_length(file) : 0;
  Progress progress = {0};
  g_autoptr(GdkPixbuf) upright =
      size ? decode((guint8 *)g_mapped_file_get_contents(file), size, &progress, &error) : NULL;
  if (is_too_large(&progress))
    (void)GST_LATCH_FAIL(worker, RESOURCE, READ,
                         "the %s %s is %dx%d, past the limit of %d pixels a side: scale it down",
                         role, path, progress.width, progress.height, LATCH_MAX_IMAGE_SIDE);
  else if (!upright)
    (void)GST_LATCH_FAIL(worker, RESOURCE, READ,
                         "the %s %s cannot be read as a PNG or JPEG image: %s", role, path,
                         error ? error->message : "the file is cut short");
  else
    return split_channels(upright, path);
  return NULL;
}

void gst_latch_photograph_free(GstLatchPhotograph *photograph) {
  if (!photograph)
    return;
  g_free(photograph->path);
  g_free(photograph->grey);
  g_free(photograph->alpha);
  g_free(photograph);
}
