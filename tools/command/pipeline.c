#include "pipeline.h"

#include "compare.h"
#include "pictures.h"
#include "report.h"
#include "staging.h"
#include "video.h"

#include <gst/latch/context.h>

#include <fcntl.h>
#include <unistd.h>

static void use_device(GstElement *pipeline, const char *name) {
  g_autoptr(GError) error = NULL;
  g_autoptr(GstContext) context = gst_latch_context_open(name, &error);
  if (!context)
    die("--device %s: %s", name, error->message);
  gst_element_set_context(pipeline, context);
}

static Chain add_stages(Pipeline *pipeline) {
  const Job *job = pipeline->request->job;
  Chain chain = {GST_BIN(pipeline->element), pipeline->inputs[0].last};
  pipeline->first_stage = chain_add(&chain, job->stages[0]);
  for (const char *const *stage = job->stages + 1; *stage; stage++)
    chain_add(&chain, *stage);
  if (pipeline->input_count == 2 &&
      !gst_element_link_pads(pipeline->inputs[1].last, NULL, chain.last, "right"))
    die_of_usage("%s takes no second input with these settings", GST_OBJECT_NAME(chain.last));
  if (job->formats & WRITES(TUM))
    path_open(&pipeline->path, chain.last, pipeline->request);
  if (pipeline->request->compares)
    compare_add(&chain, chain.last);
  return chain;
}

static Chain add_branch(GstElement *tee) {
  Chain branch = {GST_BIN(GST_ELEMENT_PARENT(tee)), tee};
  chain_add(&branch, SHORT_QUEUE);
  return branch;
}

static GstPadProbeReturn accept_any_video(GstPad *pad, GstPadProbeInfo *probe, gpointer unused) {
  if (GST_QUERY_TYPE(probe->data) != GST_QUERY_CAPS)
    return GST_PAD_PROBE_OK;
  GstCaps *filter;
  gst_query_parse_caps(probe->data, &filter);
  g_autoptr(GstCaps) any = gst_caps_new_empty_simple("video/x-raw");
  g_autoptr(GstCaps) accepted =
      gst_caps_intersect_full(filter ? filter : any, any, GST_CAPS_INTERSECT_FIRST);
  gst_query_set_caps_result(probe->data, accepted);
  return GST_PAD_PROBE_HANDLED;
}

/* For an output that converts whatever it gets. It has no say in the format that the job works in,
 * and its own may change while other threads negotiate. */
static Chain add_converting_branch(GstElement *tee) {
  Chain branch = add_branch(tee);
  add_probe(branch.last, "sink", GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM, accept_any_video, NULL);
  return branch;
}

static void add_json(Chain chain, const char *name) {
  chain_add(&chain, "latchjsonenc");
  if (g_str_equal(name, STANDARD_STREAM)) {
    /* fdsink seeks to the start of a file, where earlier commands may have written. */
    fcntl(STDOUT_FILENO, F_SETFL, fcntl(STDOUT_FILENO, F_GETFL) | O_APPEND);
    chain_add(&chain, "fdsink sync=false async=false");
  } else {
    g_object_set(chain_add(&chain, "filesink async=false"), "location", staging_add_file(name),
                 NULL);
  }
}

/* A window that the user closes fails, and that must not reach the files' branches. */
static GstPadProbeReturn ignore_failure(GstPad *pad, GstPadProbeInfo *probe, gpointer unused) {
  gst_pad_chain(GST_PAD_PEER(pad), probe->data);
  return GST_PAD_PROBE_HANDLED;
}

/* A sink that kept time itself would have the decoder skip frames whenever the job is slow. */
static GstElement *add_window(Chain chain) {
  /* Without a display, autovideosink would try DirectFB, which crashes. */
  g_autoptr(GstElementFactory) direct_fb = gst_element_factory_find("dfbvideosink");
  if (direct_fb)
    gst_plugin_feature_set_rank(GST_PLUGIN_FEATURE(direct_fb), GST_RANK_NONE);
  add_probe(chain.last, "src", GST_PAD_PROBE_TYPE_BUFFER, ignore_failure, NULL);
  chain_add(&chain, "videoconvert");
  chain_add(&chain, "clocksync sync-to-first=true");
  return chain_add(&chain, "autovideosink sync=false async-handling=true");
}

static void add_frame_outputs(Pipeline *pipeline, GstElement *tee) {
  const Request *request = pipeline->request;
  if (request->job->draws_results) {
    Chain drawn = add_branch(tee);
    chain_add(&drawn, "latchoverlay");
    tee = chain_add(&drawn, "tee");
  }
  if (request->outputs[FORMAT_VIDEO]) {
    Chain video = add_converting_branch(tee);
    sound_init(&pipeline->sound,
               video_add_writer(&video, request->outputs[FORMAT_VIDEO], request->encoder));
    pipeline->inputs[0].sound = request->job->is_silent ? NULL : &pipeline->sound;
  }
  if (request->outputs[FORMAT_PICTURES]) {
    Chain pictures = add_converting_branch(tee);
    pictures_add_writer(&pictures, request->outputs[FORMAT_PICTURES]);
  }
  if (request->shows)
    pipeline->window = add_window(add_converting_branch(tee));
}

static GstPadProbeReturn count_frame(GstPad *pad, GstPadProbeInfo *probe, gpointer data) {
  Pipeline *pipeline = data;
  pipeline->position = buffer_end_time(pad, probe->data);
  pipeline->frames++;
  return GST_PAD_PROBE_OK;
}

/* In the posting element's thread, so that a slow reader holds the job back. */
static void take_results(GstBus *bus, GstMessage *message, Pipeline *pipeline) {
  if (pipeline->table.file.stream && gst_message_has_name(message, "latch-geometry"))
    table_add_row(&pipeline->table, gst_message_get_structure(message));
  else if (gst_message_has_name(message, "latch-odometry"))
    path_add(&pipeline->path, gst_message_get_structure(message));
}

static void add_outputs(Pipeline *pipeline, Chain chain) {
  const Request *request = pipeline->request;
  const char *const *names = request->outputs;
  GstElement *tee = chain_add(&chain, "tee");
  add_probe(tee, "sink", GST_PAD_PROBE_TYPE_BUFFER, count_frame, pipeline);
  chain_add(&chain, "fakesink async=false enable-last-sample=false");
  if (names[FORMAT_JSON])
    add_json(add_branch(tee), names[FORMAT_JSON]);
  if (names[FORMAT_CSV])
    pipeline->table = (Table){text_file_open(names[FORMAT_CSV]), pipeline->inputs[0].pictures,
                              .has_corners = request->job->takes_photograph};
  if (names[FORMAT_VIDEO] || names[FORMAT_PICTURES] || request->shows)
    add_frame_outputs(pipeline, tee);

  GstBus *bus = GST_ELEMENT_BUS(pipeline->element);
  gst_bus_enable_sync_message_emission(bus);
  g_signal_connect(bus, "sync-message::element", G_CALLBACK(take_results), pipeline);
}

void pipeline_build(Pipeline *pipeline, const Request *request) {
  *pipeline = (Pipeline){request, gst_object_ref_sink(gst_pipeline_new(NULL)),
                         .input_count = request->inputs[1] ? 2 : 1};
  if (request->device && !g_str_equal(request->device, "auto"))
    use_device(pipeline->element, request->device);
  for (int i = 0; i < pipeline->input_count; i++)
    input_add(&pipeline->inputs[i], GST_BIN(pipeline->element), request->inputs[i], request);
  add_outputs(pipeline, add_stages(pipeline));
  settings_check_used();
  staging_check();
}

gboolean pipeline_has_begun(const Pipeline *pipeline) {
  return pipeline->inputs[0].frames > 0 &&
         (pipeline->input_count == 1 || pipeline->inputs[1].frames > 0);
}

void pipeline_interrupt(Pipeline *pipeline) {
  gint64 never = 0;
  if (!atomic_compare_exchange_strong(&pipeline->interrupt_time, &never, g_get_monotonic_time()))
    return;
  for (int i = 0; i < pipeline->input_count; i++)
    input_interrupt(&pipeline->inputs[i]);
}

void pipeline_finish(Pipeline *pipeline) {
  if (pipeline->table.file.stream)
    text_file_close(&pipeline->table.file);
  if (pipeline->path.points)
    path_finish(&pipeline->path);
  staging_commit();
  gst_clear_object(&pipeline->element);
}
