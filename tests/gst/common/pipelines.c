#include "pipelines.h"

#include "devices.h"
#include "standin.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#define ARRIVALS "arrivals"

/* At any sink. A pipeline that is only slow does not hang. */
static _Atomic long frames_arrived;

/* GLib drops its first table of quarks by design, and GStreamer the cached record of a plugin that
 * is loaded from another file. They have no symbols to suppress those by, so nothing that they
 * allocate while they start counts as a leak. */
static void ignore_leaks(void) {
#ifdef __SANITIZE_ADDRESS__
  __lsan_disable();
#endif
}

__attribute__((constructor)) static void count_leaks(void) {
#ifdef __SANITIZE_ADDRESS__
  __lsan_enable();
#endif
}

__attribute__((section(".preinit_array"),
               used)) static void (*const before_libraries)(void) = ignore_leaks;

void start_gstreamer(void) {
  test_stream();
  if (gst_is_initialized())
    return;
  ignore_leaks();
  gst_init(NULL, NULL);
  count_leaks();
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
}

bool on_standin(void) {
  if (testing_opencl())
    return latch_device_info(test_device())->type != LATCH_PROCESSOR_GPU;
  return latch_device_context(test_device()) && standin_find();
}

bool on_real_gpu(void) {
  return latch_device_context(test_device()) && !standin_find();
}

/* The leaks tracer reports from here. */
__attribute__((destructor)) static void stop_gstreamer(void) {
  if (gst_is_initialized() && g_getenv("GST_TRACERS"))
    gst_deinit();
}

static const char *format_text(const char *format, va_list arguments) {
  g_autofree char *formatted = g_strdup_vprintf(format, arguments);
  return check_copy(formatted, strlen(formatted) + 1);
}

#define FORMAT_INTO(result, format)          \
  va_list arguments;                         \
  va_start(arguments, format);               \
  (result) = format_text(format, arguments); \
  va_end(arguments)

const char *text(const char *format, ...) {
  const char *result = NULL;
  FORMAT_INTO(result, format);
  return result;
}

static void free_arrival(gpointer data) {
  Arrival *arrival = data;
  gst_clear_caps(&arrival->caps);
  gst_latch_results_unref(arrival->results);
  g_clear_pointer(&arrival->bytes, g_bytes_unref);
  g_free(arrival);
}

static Arrival *record(GstPad *pad, GstBuffer *buffer) {
  Arrival *arrival = g_new0(Arrival, 1);
  GstLatchResults *results = gst_latch_buffer_get_results(buffer);
  arrival->caps = gst_pad_get_current_caps(pad);
  arrival->pts = GST_BUFFER_PTS(buffer);
  arrival->results = results ? gst_latch_results_ref(results) : NULL;
  GstMapInfo map;
  if (gst_caps_features_contains(gst_caps_get_features(arrival->caps, 0),
                                 GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) &&
      gst_buffer_map(buffer, &map, GST_MAP_READ)) {
    arrival->bytes = g_bytes_new(map.data, map.size);
    gst_buffer_unmap(buffer, &map);
  }
  return arrival;
}

/* A pipeline that has had an error posts no EOS message, so each sink reports its own end. */
static GstPadProbeReturn watch_sink(GstPad *pad, GstPadProbeInfo *info, gpointer arrivals) {
  GstElement *sink = GST_PAD_PARENT(pad);
  frames_arrived += (info->type & GST_PAD_PROBE_TYPE_BUFFER) != 0;
  if (info->type & GST_PAD_PROBE_TYPE_BUFFER)
    g_ptr_array_add(arrivals, record(pad, info->data));
  else if (GST_EVENT_TYPE(info->data) == GST_EVENT_EOS)
    gst_element_post_message(
        sink, gst_message_new_application(GST_OBJECT(sink), gst_structure_new_empty("ended")));
  return GST_PAD_PROBE_OK;
}

static GPtrArray *arrivals_of(gpointer element) {
  return g_object_get_data(element, ARRIVALS);
}

Run *run_new(const char *launch) {
  start_gstreamer();
  g_autoptr(GError) error = NULL;
  GstElement *pipeline = gst_parse_launch_full(launch, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  CHECK_THAT(pipeline, "%s: %s", launch, error->message);
  Run *run = g_new(Run, 1);
  *run = (Run){gst_object_ref_sink(pipeline), g_ptr_array_new_with_free_func(g_free),
               g_ptr_array_new_with_free_func(g_free)};
  for (GList *child = GST_BIN_CHILDREN(pipeline); child; child = child->next) {
    if (!g_str_equal(G_OBJECT_TYPE_NAME(child->data), "GstFakeSink"))
      continue;
    GPtrArray *arrivals = g_ptr_array_new_with_free_func(free_arrival);
    g_object_set_data_full(child->data, ARRIVALS, arrivals, (GDestroyNotify)g_ptr_array_unref);
    gst_pad_add_probe(GST_ELEMENT(child->data)->sinkpads->data,
                      GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, watch_sink,
                      arrivals, NULL);
  }
  return run;
}

static int count_sinks(const Run *run) {
  int count = 0;
  for (GList *child = GST_BIN_CHILDREN(run->pipeline); child; child = child->next)
    count += arrivals_of(child->data) != NULL;
  return count;
}

/* A memory that has not come before was allocated for this frame. */
static GstPadProbeReturn count_new_memory(GstPad *pad, GstPadProbeInfo *info, gpointer count) {
  GstMiniObject *memory = GST_MINI_OBJECT(gst_buffer_peek_memory(info->data, 0));
  GQuark seen = g_quark_from_static_string("seen");
  *(int *)count += !gst_mini_object_get_qdata(memory, seen);
  gst_mini_object_set_qdata(memory, seen, count, NULL);
  return GST_PAD_PROBE_OK;
}

const int *run_count_allocations(const Run *run, const char *element) {
  int *count = check_allocate(sizeof *count);
  gst_pad_add_probe(run_element(run, element)->sinkpads->data, GST_PAD_PROBE_TYPE_BUFFER,
                    count_new_memory, count, NULL);
  return count;
}

void run_start(Run *run) {
  g_ptr_array_set_size(run->errors, 0);
  g_ptr_array_set_size(run->warnings, 0);
  for (GList *child = GST_BIN_CHILDREN(run->pipeline); child; child = child->next)
    if (arrivals_of(child->data))
      g_ptr_array_set_size(arrivals_of(child->data), 0);
  run->has_started =
      gst_element_set_state(run->pipeline, GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
}

/* Returns whether the message is a sink's end. */
static bool note_message(Run *run, GstMessage *message) {
  g_autoptr(GError) error = NULL;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error(message, &error, NULL);
    g_ptr_array_add(run->errors, g_strdup(error->message));
  } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING) {
    gst_message_parse_warning(message, &error, NULL);
    g_ptr_array_add(run->warnings, g_strdup(error->message));
  }
  return gst_message_has_name(message, "ended");
}

void run_finish(Run *run) {
  bool failed_to_start = !run->has_started && GST_STATE(run->pipeline) <= GST_STATE_READY &&
                         GST_STATE_RETURN(run->pipeline) == GST_STATE_CHANGE_FAILURE;
  int running = failed_to_start ? 0 : count_sinks(run);
  for (;;) {
    GstClockTime patience = run->errors->len ? HANG / 6 : HANG;
    long arrived = frames_arrived;
    g_autoptr(GstMessage) message =
        gst_bus_timed_pop(GST_ELEMENT_BUS(run->pipeline), running > 0 ? patience : 0);
    /* An error halts a pipeline that is still starting, with its first frames at the sinks. */
    if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR && run->has_started)
      gst_element_set_state(run->pipeline, GST_STATE_PLAYING);
    if (message)
      running -= note_message(run, message);
    else if (running <= 0 || run->errors->len || frames_arrived == arrived)
      break;
  }
  CHECK_THAT(running <= 0, "the pipeline hangs after %s",
             run->errors->len ? (char *)run->errors->pdata[0] : "no error");
}

static GstPadProbeReturn announce_frame(GstPad *pad, GstPadProbeInfo *info, gpointer bus) {
  gst_bus_post(bus, gst_message_new_application(NULL, gst_structure_new_empty("frame")));
  return GST_PAD_PROBE_OK;
}

static void check_not_an_error(GstMessage *message) {
  g_autoptr(GError) error = NULL;
  if (message && GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR)
    gst_message_parse_error(message, &error, NULL);
  CHECK_THAT(!error, "%s", error->message);
}

void check_no_error(const Run *run) {
  g_autoptr(GstMessage) message =
      gst_bus_pop_filtered(GST_ELEMENT_BUS(run->pipeline), GST_MESSAGE_ERROR);
  check_not_an_error(message);
}

void run_await_frames(const Run *run, int count) {
  GstBus *bus = GST_ELEMENT_BUS(run->pipeline);
  GstPad *pad = run_element(run, NULL)->sinkpads->data;
  check_no_error(run);
  gulong probe = gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, announce_frame, bus, NULL);
  for (int i = 0; i < count; i++) {
    g_autoptr(GstMessage) message =
        gst_bus_timed_pop_filtered(bus, HANG, GST_MESSAGE_APPLICATION | GST_MESSAGE_ERROR);
    CHECK_THAT(message, "frames have stopped coming");
    check_not_an_error(message);
  }
  gst_pad_remove_probe(pad, probe);
}

void run_push(const Run *run, const char *source, GstBuffer *frame) {
  GstFlowReturn flow = GST_FLOW_OK;
  g_signal_emit_by_name(run_element(run, source), "push-buffer", frame, &flow);
  gst_buffer_unref(frame);
}

void run_push_end(const Run *run, const char *source) {
  GstFlowReturn flow = GST_FLOW_OK;
  g_signal_emit_by_name(run_element(run, source), "end-of-stream", &flow);
}

void run_stop(Run *run) {
  gst_element_set_state(run->pipeline, GST_STATE_NULL);
  /* After a failed start the pipeline is in NULL already, and keeps its messages. */
  gst_bus_set_flushing(GST_ELEMENT_BUS(run->pipeline), TRUE);
  gst_bus_set_flushing(GST_ELEMENT_BUS(run->pipeline), FALSE);
}

void run_free(Run *run) {
  run_stop(run);
  /* The thread that ended a change of state may still hold the pipeline, and would free its memory
   * while the next test counts that. */
  gint64 give_up = g_get_monotonic_time() + G_USEC_PER_SEC;
  while (GST_OBJECT_REFCOUNT_VALUE(run->pipeline) > 1 && g_get_monotonic_time() < give_up)
    g_usleep(G_TIME_SPAN_MILLISECOND);
  gst_object_unref(run->pipeline);
  g_ptr_array_unref(run->errors);
  g_ptr_array_unref(run->warnings);
  g_free(run);
}

Run *try_to_play(const char *format, ...) {
  const char *launch = NULL;
  FORMAT_INTO(launch, format);
  Run *run = run_new(launch);
  run_start(run);
  run_finish(run);
  return run;
}

Run *play(const char *format, ...) {
  const char *launch = NULL;
  FORMAT_INTO(launch, format);
  Run *run = try_to_play("%s", launch);
  CHECK_THAT(run->errors->len == 0, "%s: %s", launch, (char *)run->errors->pdata[0]);
  return run;
}

GstElement *run_element(const Run *run, const char *name) {
  for (GList *child = GST_BIN_CHILDREN(run->pipeline); child; child = child->next)
    if (name ? g_str_equal(GST_OBJECT_NAME(child->data), name) : arrivals_of(child->data) != NULL)
      return child->data;
  check_fail(__FILE__, __LINE__, "the pipeline has no %s", name ? name : "fakesink");
}

int run_count(const Run *run, const char *sink) {
  return (int)arrivals_of(run_element(run, sink))->len;
}

const Arrival *run_arrival(const Run *run, const char *sink, int index) {
  CHECK_THAT(index < run_count(run, sink), "frame %d did not arrive", index);
  return arrivals_of(run_element(run, sink))->pdata[index];
}

static void check_one_message(const char *file, int line, const char *kind, const GPtrArray *texts,
                              const char *words) {
  if (texts->len != 1 || !strstr(texts->pdata[0], words))
    check_fail(file, line, "expected one %s with \"%s\", got %u; the last: %s", kind, words,
               texts->len, texts->len ? (char *)texts->pdata[texts->len - 1] : "none");
}

void check_one_error(const char *file, int line, const Run *run, const char *words) {
  check_one_message(file, line, "error", run->errors, words);
}

void check_one_warning(const char *file, int line, const Run *run, const char *words) {
  if (run->errors->len > 0)
    check_fail(file, line, "expected no error, got: %s", (char *)run->errors->pdata[0]);
  check_one_message(file, line, "warning", run->warnings, words);
}
