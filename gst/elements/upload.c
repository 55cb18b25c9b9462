/* latchupload: moves frames to the device. The base class does all of it. */
#include "base/filter.h"
#include "elements.h"

G_DECLARE_FINAL_TYPE(GstLatchUpload, gst_latch_upload, GST, LATCH_UPLOAD, GstLatchTransfer)
struct _GstLatchUpload {
  GstLatchTransfer parent;
};
G_DEFINE_TYPE(GstLatchUpload, gst_latch_upload, GST_TYPE_LATCH_TRANSFER)

static void gst_latch_upload_class_init(GstLatchUploadClass *klass) {
  gst_element_class_set_static_metadata(
      GST_ELEMENT_CLASS(klass), "Uploader", "Filter/Video/Hardware",
      "Moves video to device memory, and offers upstream pinned memory", GST_LATCH_AUTHOR);
  gst_latch_add_pad_template(klass, "sink", gst_latch_caps_new_video());
  gst_latch_add_pad_template(klass, "src", gst_latch_caps_new_video());
}

static void gst_latch_upload_init(GstLatchUpload *self) {
}
