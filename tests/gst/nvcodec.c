/* Frames to and from GStreamer's own CUDA elements: the real ones if they are here, or else the
 * stand-in's. Without a GPU their memory is read by mapping it. */
#include "devices.h"
#include "pipelines.h"

#include <dlfcn.h>

#define MATCH "latchdescribe name=describe max-keypoints=50 levels=2 ! cudamatch"
#define IN_CUDA_MEMORY "video/x-raw(memory:CUDAMemory)"

enum {
  FRAMES = 6
};

static void load_nvcodec(void) {
  start_gstreamer();
  g_autoptr(GstPluginFeature) upload =
      gst_registry_lookup_feature(gst_registry_get(), "cudaupload");
  if (!g_str_equal(gst_plugin_feature_get_plugin_name(upload), "nvcodec")) {
    g_autoptr(GstPlugin) standin = gst_plugin_load_file(
        text("%s/tests/gst/nvcodec/libgstnvcodec.so", g_getenv("LATCH_BUILD_DIR")), NULL);
    CHECK(standin);
  }
}

/* GStreamer 1.20 has no libgstcuda, and so neither a context to share nor a pool to write into. */
static bool shares_a_gpu(void) {
  return latch_device_context(test_device()) &&
         dlopen("libgstcuda-1.0.so.0", RTLD_LAZY | RTLD_NOLOAD);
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

static void check_same_luma(const Run *run, const Run *expected) {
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
  load_nvcodec();
  for (int i = 0; i < COUNT_OF(formats); i++) {
    const char *video = moving_video(formats[i]);
    g_autoptr(Run) plain = play("%s ! %s ! fakesink", video, MATCH);
    g_autoptr(Run) run =
        play("%s ! cudaupload ! video/x-raw(memory:CUDAMemory) ! %s ! fakesink", video, MATCH);
    CHECK(arrived_in_cuda_memory(run));
    check_same_results(run, plain);
  }
}

TEST(the_main_line_links_whichever_plugin_has_cudaconvert) {
  load_nvcodec();
  g_autoptr(Run) plain = play("%s ! %s ! fakesink", moving_video("NV12"), MATCH);
  g_autoptr(Run) ours =
      play("%s ! cudaupload ! latchconvert ! %s ! fakesink", moving_video("NV12"), MATCH);
  g_autoptr(Run) either =
      play("%s ! cudaupload ! cudaconvert ! %s ! fakesink", moving_video("NV12"), MATCH);
  check_same_results(ours, plain);
  check_same_results(either, plain);
}

TEST(results_survive_their_upload_and_download) {
  load_nvcodec();
  const char *video = moving_video("NV12");
  const char *down = "video/x-raw(memory:CUDAMemory) ! cudadownload ! video/x-raw ! fakesink";
  g_autoptr(Run) plain = play("%s ! %s ! fakesink", video, MATCH);
  g_autoptr(Run) after_upload = play("%s ! cudaupload ! %s ! %s", video, MATCH, down);
  g_autoptr(Run) before_upload = play("%s ! %s ! cudaupload ! %s", video, MATCH, down);
  check_same_results(after_upload, plain);
  check_same_results(before_upload, plain);
}

TEST(our_download_takes_their_memory) {
  load_nvcodec();
  g_autoptr(Run) plain = play("%s ! fakesink", moving_video("I420"));
  g_autoptr(Run) run =
      play("%s ! cudaupload ! video/x-raw(memory:CUDAMemory) ! latchdownload ! fakesink",
           moving_video("I420"));
  check_same_luma(run, plain);
}

TEST(a_gpu_writes_their_memory_and_the_cpu_never_claims_to) {
  static const char *const writers[] = {"latchupload", "latchconvert gain=0.5"};
  load_nvcodec();
  for (int i = 0; i < COUNT_OF(writers); i++) {
    const char *start = text("%s ! %s", moving_video("NV12"), writers[i]);
    g_autoptr(Run) plain = play("%s ! video/x-raw,format=NV12 ! fakesink", start);
    const char *line =
        text("%s ! " IN_CUDA_MEMORY ",format=NV12 ! cudadownload ! video/x-raw ! fakesink", start);
    /* With no libgstcuda, their memory is not even offered. */
    if (!GST_CHECK_VERSION(1, 22, 0)) {
      g_autoptr(GError) error = NULL;
      CHECK(!gst_parse_launch_full(line, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error));
      CHECK(g_error_matches(error, GST_PARSE_ERROR, GST_PARSE_ERROR_LINK));
      continue;
    }
    g_autoptr(Run) run = try_to_play("%s", line);
    if (shares_a_gpu())
      check_same_luma(run, plain);
    else
      CHECK(run->errors->len > 0 && run_count(run, NULL) == 0);
  }
}

TEST(their_elements_work_in_our_context) {
  load_nvcodec();
  g_autoptr(Run) run =
      play("%s ! cudaupload name=upload ! " MATCH " ! fakesink", moving_video("NV12"));
  g_autoptr(GstPad) pad = gst_element_get_static_pad(run_element(run, "describe"), "sink");
  g_autoptr(GstQuery) query = gst_query_new_context("gst.cuda.context");
  g_autoptr(GstContext) theirs =
      gst_element_get_context(run_element(run, "upload"), "gst.cuda.context");
  if (!shares_a_gpu()) {
    CHECK(!gst_pad_query(pad, query));
    return;
  }
  GstContext *ours = NULL;
  CHECK(theirs && gst_pad_query(pad, query));
  gst_query_parse_context(query, &ours);
  CHECK(gst_structure_is_equal(gst_context_get_structure(ours), gst_context_get_structure(theirs)));
}

/* The tracker reads the luma on a stream of its own, and nothing else that it needs by then has
 * waited for the frame. */
TEST(every_reader_waits_for_a_frame_that_is_still_being_written) {
  static const char *const readers[] = {"latchtrack ! latchoverlay",
                                        "queue ! latchtrack ! queue ! latchoverlay",
                                        "latchstereo side-by-side=true disparities=8"};
  load_nvcodec();
  const char *video = moving_video("NV12");
  for (int i = 0; i < COUNT_OF(readers); i++) {
    const char *end = text(MATCH " ! %s ! videoconvert ! video/x-raw,format=GRAY8", readers[i]);
    g_autoptr(Run) plain = play("%s ! %s ! fakesink", video, end);
    g_autoptr(Run) run = play("%s ! cudaupload ! " IN_CUDA_MEMORY " ! %s ! fakesink", video, end);
    check_same_luma(run, plain);
  }
}

/* A sink keeps its last buffer, and the stand-in's pool has only the buffers that we ask for. */
TEST(their_pool_does_not_allocate_for_each_frame) {
  static const char *const ends[] = {"latchtrack", "latchtrack ! latchoverlay",
                                     "latchdescribe max-keypoints=20 levels=1"};
  load_nvcodec();
  for (int i = 0; i < COUNT_OF(ends); i++) {
    g_autoptr(Run) run = run_new(text("videotestsrc num-buffers=30 ! video/x-raw,format=NV12,"
                                      "width=96,height=64 ! cudaupload ! " IN_CUDA_MEMORY
                                      " ! " MATCH " ! %s ! fakesink",
                                      ends[i]));
    const int *allocations = run_count_allocations(run, "describe");
    run_start(run);
    run_finish(run);
    CHECK(run->errors->len == 0 && run_count(run, NULL) == 30);
    CHECK_THAT(*allocations <= 10, "%s: %d allocations for 30 frames", ends[i], *allocations);
  }
}

static GstContext *ask_for_their_context(GstElement *element) {
  g_autoptr(GstQuery) query = gst_query_new_context("gst.cuda.context");
  GstContext *context = NULL;
  if (gst_pad_peer_query(element->sinkpads->data, query))
    gst_query_parse_context(query, &context);
  return context ? gst_context_ref(context) : NULL;
}

/* Elements leave NULL from the sink back, so that is when nvh264enc asks. */
TEST(an_encoder_that_asks_before_we_start_gets_our_context) {
  static const char *const writers[] = {"latchconvert", "latchstereo side-by-side=true",
                                        MATCH " ! latchoverlay ! latchgeometry ! queue"};
  load_nvcodec();
  for (int i = 0; i < COUNT_OF(writers); i++) {
    g_autoptr(Run) run = run_new(text("videotestsrc ! %s ! fakesink", writers[i]));
    g_autoptr(GstContext) early = ask_for_their_context(run_element(run, NULL));
    CHECK(gst_element_set_state(run->pipeline, GST_STATE_READY) == GST_STATE_CHANGE_SUCCESS);
    g_autoptr(GstContext) late = ask_for_their_context(run_element(run, NULL));
    CHECK(!!early == shares_a_gpu() && !!late == shares_a_gpu());
    CHECK(!early || gst_structure_is_equal(gst_context_get_structure(early),
                                           gst_context_get_structure(late)));
  }
}
