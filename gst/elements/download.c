/* latchdownload: moves frames to system memory. The base class does all of it. */
#include "base/filter.h"
#include "elements.h"

G_DECLARE_FINAL_TYPE(GstLatchDownload, gst_latch_download, GST, LATCH_DOWNLOAD, GstLatchTransfer)
struct _GstLatchDownload {
  GstLatchTransfer parent;
};
G_DEFINE_TYPE(GstLatchDownload, gst_latch_download, GST_TYPE_LATCH_TRANSFER)

static void gst_latch_download_class_init(GstLatchDownloadClass *klass) {
  GstElementClass *element_class = GST_ELEMENT_CLASS(klass);
  gst_element_class_set_static_metadata(element_class, "Downloader", "Filter/Video/Hardware",
                                        "Moves video to system memory", GST_LATCH_AUTHOR);
  gst_latch_add_pad_template(klass, "sink", gst_latch_caps_new_video());
  g_autoptr(GstCaps) in_system = gst_latch_caps_new_video();
  gst_element_class_add_pad_template(
      element_class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, in_system));
}

static void gst_latch_download_init(GstLatchDownload *self) {
}
