#include "input.h"

#include "pictures.h"
#include "report.h"
#include "staging.h"

#include <gst/video/video.h>

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A container's own figure for its duration is rough. */
static const GstClockTime DURATION_TOLERANCE = 300 * GST_MSECOND;

static char *find_uri(const char *name) {
  if (g_str_equal(name, STANDARD_STREAM)) {
    staging_protect("/dev/stdin");
    return g_strdup("fd://0");
  }
  struct stat status;
  if (access(name, R_OK) != 0 || stat(name, &status) != 0)
    die("%s cannot be read: %s", name, g_strerror(errno));
  if (S_ISREG(status.st_mode) && status.st_size == 0)
    die("%s is empty", name);
  staging_protect(name);
  if (S_ISCHR(status.st_mode))
    return g_strconcat("v4l2://", name, NULL);
  /* Unlike GStreamer's, this leaves a ".." that follows a symbolic link to the system. */
  g_autofree char *folder = g_get_current_dir();
  g_autofree char *path = g_build_filename(*name == '/' ? "/" : folder, name, NULL);
  return g_filename_to_uri(path, NULL, NULL);
}

static void add_decoder(Input *input, GstBin *pipeline, const Request *request) {
  /* gst_uri_is_valid() would take a file called door-12:30.mkv for a URI. */
  gboolean is_uri = strstr(input->name, "://") && !g_file_test(input->name, G_FILE_TEST_EXISTS);
  g_autofree char *local = is_uri ? g_filename_from_uri(input->name, NULL, NULL) : NULL;
  const char *name = local ? local : input->name;
  Chain chain = {pipeline};
  input->pictures = is_uri && !local ? NULL : pictures_list(name);
  if (input->pictures) {
    for (guint i = 0; i < input->pictures->len; i++)
      staging_protect(input->pictures->pdata[i]);
    pictures_add_reader(&chain, input->pictures, request->rate_numerator,
                        request->rate_denominator);
    input->decoder = chain_add(&chain, "decodebin");
    return;
  }
  g_autofree char *uri = is_uri && !local ? g_strdup(name) : find_uri(name);
  input->decoder = chain_add(&chain, "uridecodebin");
  g_object_set(input->decoder, "uri", uri, NULL);
}

static gboolean has_type(const GstCaps *caps, const char *prefix) {
  return caps && gst_caps_get_size(caps) > 0 &&
         g_str_has_prefix(gst_structure_get_name(gst_caps_get_structure(caps, 0)), prefix);
}

/* videoflip would get the tag only after it had announced the size of the unturned picture, which a
 * calibration or an encoder would take for the true one. The demuxer has it sooner. */
static GstPadProbeReturn follow_orientation(GstPad *pad, GstPadProbeInfo *probe, gpointer flip) {
  GstTagList *tags = NULL;
  GstVideoOrientationMethod direction;
  if (GST_EVENT_TYPE(probe->data) == GST_EVENT_TAG)
    gst_event_parse_tag(probe->data, &tags);
  if (tags && gst_video_orientation_from_tag(tags, &direction))
    g_object_set(flip, "video-direction", direction, NULL);
  return GST_PAD_PROBE_OK;
}

/* Sees each stream at each step of its decoding, and says whether to go on. Sound is decoded only
 * if it is wanted and cannot be copied. */
static gboolean consider_stream(GstElement *decoder, GstPad *pad, GstCaps *caps, Input *input) {
  if (has_type(caps, "image/gif")) /* GStreamer gives its frames no times, and never ends it */
    die("%s is a GIF, which cannot be read: make it a video, or a folder of pictures", input->name);
  if (has_type(caps, "audio/"))
    return input->sound && !sound_can_copy(input->sound, caps);
  /* The decoder hands over a pad of its own, which moves on to each new element. */
  g_autoptr(GstPad) source =
      GST_IS_GHOST_PAD(pad) ? gst_ghost_pad_get_target(GST_GHOST_PAD(pad)) : gst_object_ref(pad);
  if (source && !input->pictures && !settings_find("videoflip.video-direction"))
    gst_pad_add_probe(source, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, follow_orientation, input->flip,
                      NULL);
  return TRUE;
}

static GstPadProbeReturn note_end(GstPad *pad, GstPadProbeInfo *probe, gpointer data) {
  Input *input = data;
  GstClockTime end = buffer_end_time(pad, probe->data);
  if (GST_CLOCK_TIME_IS_VALID(end) && end > input->end)
    input->end = end;
  return GST_PAD_PROBE_OK;
}

static void link_stream(GstElement *decoder, GstPad *pad, Input *input) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
  if (!caps)
    caps = gst_pad_query_caps(pad, NULL);
  gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, note_end, input, NULL);
  if (has_type(caps, "video/x-raw")) /* fails for any video after the first, which is left out */
    gst_pad_link(pad, input->first->sinkpads->data);
  else if (has_type(caps, "audio/") && input->sound)
    sound_add_track(input->sound, pad, caps);
}

static void finish_linking(GstElement *decoder, Input *input) {
  if (!gst_pad_is_linked(input->first->sinkpads->data))
    GST_ELEMENT_ERROR(decoder, CORE, MISSING_PLUGIN, (NULL), (NULL));
  if (input->sound)
    sound_note_all_added(input->sound);
}

static void note_rate(Input *input, const GstCaps *caps) {
  GstVideoInfo info;
  if (gst_video_info_from_caps(&info, caps) && info.fps_n > 0)
    input->frame_duration = gst_util_uint64_scale(GST_SECOND, info.fps_d, info.fps_n);
}

/* A camera cannot wait for the job, so the frames that there is no time for are dropped. */
static void allow_drops_if_live(Input *input, GstPad *pad) {
  g_autoptr(GstQuery) query = gst_query_new_latency();
  gboolean is_live = FALSE;
  if (gst_pad_peer_query(pad, query))
    gst_query_parse_latency(query, &is_live, NULL, NULL);
  if (is_live)
    gst_util_set_object_arg(G_OBJECT(input->first), "leaky", "downstream");
}

/* A bare stream, such as an .h264 file, has no timestamps, and muxers need them. */
static GstPadProbeReturn stamp_frame(GstPad *pad, GstPadProbeInfo *probe, gpointer data) {
  Input *input = data;
  if (probed_caps(probe))
    note_rate(input, probed_caps(probe));
  if (!GST_IS_BUFFER(probe->data))
    return GST_PAD_PROBE_OK;
  if (GST_CLOCK_TIME_IS_VALID(input->cut) && input->video_end >= input->cut)
    return GST_PAD_PROBE_DROP;
  if (!GST_BUFFER_PTS_IS_VALID(probe->data)) {
    probe->data = gst_buffer_make_writable(probe->data);
    GST_BUFFER_PTS(probe->data) = input->next_time;
    GST_BUFFER_DURATION(probe->data) = input->frame_duration;
  }
  input->next_time = GST_BUFFER_PTS(probe->data) + input->frame_duration;
  input->video_end = buffer_end_time(pad, probe->data);
  if (input->frames == 0) {
    allow_drops_if_live(input, pad);
    if (input->sound)
      sound_wait_for_tracks(input->sound);
  }
  input->frames++;
  return GST_PAD_PROBE_OK;
}

/* Older videoflips pass the orientation on, and a player would turn the picture a second time. The
 * tags of the old encoding are stale too. */
static GstPadProbeReturn remove_stale_tags(GstPad *pad, GstPadProbeInfo *probe, gpointer unused) {
  if (GST_EVENT_TYPE(probe->data) != GST_EVENT_TAG)
    return GST_PAD_PROBE_OK;
  GstTagList *given;
  gst_event_parse_tag(probe->data, &given);
  GstTagList *tags = gst_tag_list_copy(given);
  gst_tag_list_remove_tag(tags, GST_TAG_IMAGE_ORIENTATION);
  gst_tag_list_remove_tag(tags, GST_TAG_ENCODER);
  gst_event_unref(probe->data);
  probe->data = gst_event_new_tag(tags);
  return GST_PAD_PROBE_OK;
}

/* P010 is the elements' only YUV format of over 8 bits. Left to itself, videoconvert would keep the
 * chroma of 4:2:2 or 4:4:4, and give up the bits. */
static GstPadProbeReturn keep_depth(GstPad *pad, GstPadProbeInfo *probe, gpointer data) {
  Input *input = data;
  GstVideoInfo info;
  if (!probed_caps(probe) || !gst_video_info_from_caps(&info, probed_caps(probe)))
    return GST_PAD_PROBE_OK;
  gboolean is_deep = GST_VIDEO_INFO_IS_YUV(&info) && !GST_VIDEO_INFO_HAS_ALPHA(&info) &&
                     GST_VIDEO_INFO_COMP_DEPTH(&info, 0) > 8;
  if (is_deep != input->is_deep)
    gst_util_set_object_arg(G_OBJECT(input->last), "caps",
                            is_deep ? "video/x-raw,format=P010_10LE" : "video/x-raw");
  input->is_deep = is_deep;
  return GST_PAD_PROBE_OK;
}

void input_add(Input *input, GstBin *pipeline, const char *name, const Request *request) {
  input->name = name;
  input->cut = GST_CLOCK_TIME_NONE;
  input->frame_duration =
      gst_util_uint64_scale(GST_SECOND, request->rate_denominator, request->rate_numerator);
  add_decoder(input, pipeline, request);
  g_signal_connect(input->decoder, "autoplug-continue", G_CALLBACK(consider_stream), input);
  g_signal_connect(input->decoder, "pad-added", G_CALLBACK(link_stream), input);
  g_signal_connect(input->decoder, "no-more-pads", G_CALLBACK(finish_linking), input);

  /* Each converter passes frames on untouched unless the next element lacks their format. */
  Chain chain = {pipeline};
  input->first = chain_add(&chain, SHORT_QUEUE);
  chain_add(&chain, "videoconvert dither=none");
  /* One field is one instant, so a moving camera leaves no ghosts to track. */
  chain_add(&chain, "deinterlace mode=auto-strict fields=top method=linear");
  g_autofree char *flip =
      g_strconcat("videoflip video-direction=",
                  input->pictures ? picture_direction(input->pictures->pdata[0]) : "auto", NULL);
  input->flip = chain_add(&chain, flip);
  GstElement *converter = chain_add(&chain, "videoconvert dither=none");
  input->last = chain_add(&chain, "capsfilter caps=video/x-raw");
  add_probe(converter, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, keep_depth, input);
  add_probe(input->first, "sink", GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, stamp_frame, input);
  add_probe(input->last, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, remove_stale_tags, NULL);
}

static void send_end(GstElement *decoder, gpointer pad) {
  gst_pad_send_event(pad, gst_event_new_eos());
}

static gboolean end_stream(GstElement *decoder, GstPad *pad, gpointer unused) {
  GstPad *peer = gst_pad_get_peer(pad);
  if (peer)
    gst_element_call_async(decoder, send_end, peer, gst_object_unref);
  return TRUE;
}

/* An end that came from the source would wait behind all that the demuxer has read ahead. */
static gboolean end_at_cut(gpointer data) {
  Input *input = data;
  if (input->video_end < input->cut && input->polls_left-- > 0)
    return G_SOURCE_CONTINUE;
  gst_element_foreach_src_pad(input->decoder, end_stream, NULL);
  return G_SOURCE_REMOVE;
}

void input_interrupt(Input *input) {
  enum {
    POLL_MILLISECONDS = 10,
    MOST_POLLS = 100 /* a video that has stalled never reaches its sound */
  };
  if (input->sound) {
    GstClockTime video = input->video_end, sound = input->sound->written;
    input->cut = input->sound->end = MAX(video, sound);
    input->polls_left = MOST_POLLS;
  }
  g_timeout_add(POLL_MILLISECONDS, end_at_cut, input);
}

GstClockTime input_get_duration(const Input *input) {
  gint64 duration;
  return gst_pad_peer_query_duration(input->first->sinkpads->data, GST_FORMAT_TIME, &duration) &&
                 duration > 0
             ? (GstClockTime)duration
             : GST_CLOCK_TIME_NONE;
}

void input_check_whole(const Input *input) {
  GstClockTime duration = input_get_duration(input);
  if (input->pictures && input->frames < input->pictures->len)
    die("%s: only %" G_GUINT64_FORMAT " of its %u pictures can be decoded", input->name,
        (guint64)input->frames, input->pictures->len);
  if (GST_CLOCK_TIME_IS_VALID(duration) && input->end + DURATION_TOLERANCE < duration)
    warn("%s ends after %.1f of its %.1f seconds: it may be cut short", input->name,
         (double)input->end / GST_SECOND, (double)duration / GST_SECOND);
}
