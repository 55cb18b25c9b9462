/* Frames to and from GStreamer's own CUDA elements: the real ones if they are here, or else the
 * stand-in's. On the CPU device their memory is read by mapping it. */
#include "devices.h"
#include "pipelines.h"

#define MATCH \
  "latchdescribe name=describe device=%s max-keypoints=50 levels=2 ! cudamatch device=%s"

enum {
  FRAMES = 6
};

static const char *load_nvcodec(void) {
  start_gstreamer();
  g_autoptr(GstPluginFeature) upload =
      gst_registry_lookup_feature(gst_registry_get(), "cudaupload");
  if (!g_str_equal(gst_plugin_feature_get_plugin_name(upload), "nvcodec")) {
    g_autoptr(GstPlugin) standin = gst_plugin_load_file(
        text("%s/tests/elements/nvcodec/libgstnvcodec.so", g_getenv("LATCH_BUILD_DIR")), NULL);
    CHECK(standin);
  }
  return latch_device_label(test_device());
}

static const char *moving_video(const char *format) {
  return text("%s ! videoconvert ! video/x-raw,format=%s", scene_source("121212", 2, 162, 122),
              format);
}

static void check_same_results(const Run *run, const Run *expected) {
  CHECK_EQUAL(run_count(run, NULL), FRAMES);
  CHECK(keypoint_count(run_arrival(run, NULL, 0)->results) > 10);
  for (int i = 0; i < FRAMES; i++)
    CHECK(
        same_results(run_arrival(run, NULL, i)->results, run_arrival(expected, NULL, i)->results));
}

static void check_same_pictures(const Run *run, const Run *expected) {
  CHECK_EQUAL(run_count(run, NULL), FRAMES);
  for (int i = 0; i < FRAMES; i++) {
    GstVideoInfo info;
    CHECK(gst_video_info_from_caps(&info, run_arrival(run, NULL, i)->caps));
    const guint8 *actual = g_bytes_get_data(run_arrival(run, NULL, i)->bytes, NULL);
    const guint8 *wanted = g_bytes_get_data(run_arrival(expected, NULL, i)->bytes, NULL);
    for (gsize row = 0; row < (gsize)info.height * info.stride[0]; row += info.stride[0])
      CHECK_BYTES(actual + row, wanted + row, info.width);
  }
}

static bool arrived_in_cuda_memory(const Run *run) {
  return gst_caps_features_contains(gst_caps_get_features(run_arrival(run, NULL, 0)->caps, 0),
                                    "memory:CUDAMemory");
}

TEST(their_upload_gives_the_results_of_system_memory) {
  static const char *const formats[] = {"NV12", "I420", "RGBA"};
  const char *device = load_nvcodec();
  const char *match = text(MATCH, device, device);
  for (int i = 0; i < COUNT_OF(formats); i++) {
    const char *video = moving_video(formats[i]);
    g_autoptr(Run) plain = play("%s ! %s ! fakesink", video, match);
    g_autoptr(Run) run =
        play("%s ! cudaupload ! video/x-raw(memory:CUDAMemory) ! %s ! fakesink", video, match);
    CHECK(arrived_in_cuda_memory(run));
    check_same_results(run, plain);
  }
}

TEST(the_main_line_links_whichever_plugin_has_cudaconvert) {
  const char *device = load_nvcodec();
  const char *match = text(MATCH, device, device);
  g_autoptr(Run) plain = play("%s ! %s ! fakesink", moving_video("NV12"), match);
  g_autoptr(Run) ours = play("%s ! cudaupload ! latchconvert device=%s ! %s ! fakesink",
                             moving_video("NV12"), device, match);
  g_autoptr(Run) either =
      play("%s ! cudaupload ! cudaconvert ! %s ! fakesink", moving_video("NV12"), match);
  check_same_results(ours, plain);
  check_same_results(either, plain);
}

TEST(results_survive_their_upload_and_download) {
  const char *device = load_nvcodec();
  const char *match = text(MATCH, device, device);
  const char *video = moving_video("NV12");
  const char *down = "video/x-raw(memory:CUDAMemory) ! cudadownload ! video/x-raw ! fakesink";
  g_autoptr(Run) plain = play("%s ! %s ! fakesink", video, match);
  g_autoptr(Run) after_upload = play("%s ! cudaupload ! %s ! %s", video, match, down);
  g_autoptr(Run) before_upload = play("%s ! %s ! cudaupload ! %s", video, match, down);
  check_same_results(after_upload, plain);
  check_same_results(before_upload, plain);
}

TEST(our_download_takes_their_memory) {
  const char *device = load_nvcodec();
  g_autoptr(Run) plain = play("%s ! fakesink", moving_video("I420"));
  g_autoptr(Run) run =
      play("%s ! cudaupload ! video/x-raw(memory:CUDAMemory) ! latchdownload device=%s ! fakesink",
           moving_video("I420"), device);
  check_same_pictures(run, plain);
}

TEST(a_gpu_writes_their_memory_and_the_cpu_never_claims_to) {
  static const char *const writers[] = {"latchupload", "latchconvert gain=0.5"};
  load_nvcodec();
  for (int i = 0; i < COUNT_OF(writers); i++) {
    const char *start = text("%s ! %s", moving_video("NV12"), writers[i]);
    g_autoptr(Run) plain = play("%s ! video/x-raw,format=NV12 ! fakesink", start);
    g_autoptr(Run) run = try_to_play("%s ! video/x-raw(memory:CUDAMemory),format=NV12 ! "
                                     "cudadownload ! video/x-raw ! fakesink",
                                     start);
    if (latch_device_context(test_device()))
      check_same_pictures(run, plain);
    else
      CHECK(run->errors->len > 0 && run_count(run, NULL) == 0);
  }
}

TEST(their_elements_work_in_our_context) {
  const char *device = load_nvcodec();
  g_autoptr(Run) run = play("%s ! cudaupload name=upload ! " MATCH " ! fakesink",
                            moving_video("NV12"), device, device);
  g_autoptr(GstPad) pad = gst_element_get_static_pad(run_element(run, "describe"), "sink");
  g_autoptr(GstQuery) query = gst_query_new_context("gst.cuda.context");
  g_autoptr(GstContext) theirs =
      gst_element_get_context(run_element(run, "upload"), "gst.cuda.context");
  if (!latch_device_context(test_device())) {
    CHECK(!gst_pad_query(pad, query));
    return;
  }
  GstContext *ours = NULL;
  CHECK(theirs && gst_pad_query(pad, query));
  gst_query_parse_context(query, &ours);
  CHECK(gst_structure_is_equal(gst_context_get_structure(ours), gst_context_get_structure(theirs)));
}
