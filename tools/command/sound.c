#include "sound.h"

#include "report.h"

enum {
  LONGEST_WAIT = 2 * G_USEC_PER_SEC,
  STEREO_CHANNELS = 2,
  SURROUND_CHANNELS = 6,
};

/* The first that is installed, and that the container takes, is used. */
static const char *const encoders[] = {
    "avenc_aac bitrate=192000", "fdkaacenc bitrate=192000", "opusenc bitrate=160000",
    "vorbisenc quality=0.6",    "voaacenc bitrate=192000",
};

static GstPadTemplate *get_template(const Sound *sound) {
  return gst_element_get_pad_template(sound->muxer, "audio_%u");
}

void sound_init(Sound *sound, GstElement *muxer) {
  sound->muxer = muxer;
  sound->end = GST_CLOCK_TIME_NONE;
  sound->all_added = g_async_queue_new();
}

gboolean sound_can_copy(const Sound *sound, const GstCaps *caps) {
  /* GStreamer 1.22's MP4 muxers swap the bytes of Opus's pre-skip, so players drop 0.3 seconds. */
  gboolean is_opus = gst_structure_has_name(gst_caps_get_structure(caps, 0), "audio/x-opus");
  gboolean is_mp4 = g_str_has_prefix(GST_OBJECT_NAME(sound->muxer), "mp4mux") ||
                    g_str_has_prefix(GST_OBJECT_NAME(sound->muxer), "qtmux");
  return !(is_opus && is_mp4) &&
         gst_caps_is_subset(caps, GST_PAD_TEMPLATE_CAPS(get_template(sound)));
}

static const char *choose_encoder(const Sound *sound) {
  for (gsize i = 0; i < G_N_ELEMENTS(encoders); i++) {
    g_autoptr(GstElementFactory) factory = find_factory(encoders[i]);
    if (factory &&
        gst_element_factory_can_src_any_caps(factory, GST_PAD_TEMPLATE_CAPS(get_template(sound))))
      return encoders[i];
  }
  die("there is no encoder for the sound: install GStreamer's base plugins");
}

/* A demuxer's caps may suit a muxer and yet lack what only a parser adds, as FLAC's do. */
static void add_any_parser(Chain *chain, const GstCaps *caps) {
  GList *all =
      gst_element_factory_list_get_elements(GST_ELEMENT_FACTORY_TYPE_PARSER, GST_RANK_PRIMARY);
  GList *suitable = gst_element_factory_list_filter(all, caps, GST_PAD_SINK, TRUE);
  if (suitable)
    chain_add(chain, GST_OBJECT_NAME(suitable->data));
  gst_plugin_feature_list_free(suitable);
  gst_plugin_feature_list_free(all);
}

/* Mixing and AAC need each channel's position, which PCM in a .mov file lacks. */
static void add_any_positions(Chain *chain, const GstStructure *format, int channels) {
  /* 3.0, quadraphonic, 5.0, 5.1, 6.1 and 7.1 */
  static const guint usual_masks[] = {[3] = 0x7, 0x33, 0x37, 0x3f, 0xd0f, 0xc3f};
  guint64 mask = 0;
  gst_structure_get(format, "channel-mask", GST_TYPE_BITMASK, &mask, NULL);
  if (mask || channels <= STEREO_CHANNELS)
    return;
  if (channels >= (int)G_N_ELEMENTS(usual_masks))
    die("%d channels of sound cannot be encoded: name a .mkv file, which takes them as they are",
        channels);
  g_autofree char *setter = g_strdup_printf(
      "capssetter caps=\"audio/x-raw,channel-mask=(bitmask)%#x\"", usual_masks[channels]);
  chain_add(chain, setter);
}

static void add_encoder(const Sound *sound, Chain *chain, const GstCaps *caps) {
  const GstStructure *format = gst_caps_get_structure(caps, 0);
  int channels = STEREO_CHANNELS;
  gst_structure_get_int(format, "channels", &channels);
  add_any_positions(chain, format, channels);
  chain_add(chain, "audioconvert");
  /* For positions that the encoder lacks, audioconvert would take its first offer: mono. */
  g_autofree char *preferences = g_strdup_printf(
      "capsfilter caps=\"audio/x-raw,channels=%d;audio/x-raw,channels=%d;audio/x-raw,channels=%d\"",
      channels, MIN(channels, SURROUND_CHANNELS), STEREO_CHANNELS);
  chain_add(chain, preferences);
  chain_add(chain, "audioresample");
  chain_add(chain, choose_encoder(sound));
}

static GstPadProbeReturn drop_after_end(GstPad *pad, GstPadProbeInfo *probe, gpointer data) {
  Sound *sound = data;
  GstClockTime end = buffer_end_time(pad, probe->data);
  if (GST_CLOCK_TIME_IS_VALID(end) && end > sound->end)
    return GST_PAD_PROBE_DROP;
  if (GST_CLOCK_TIME_IS_VALID(end) && end > sound->written)
    sound->written = end;
  return GST_PAD_PROBE_OK;
}

void sound_add_track(Sound *sound, GstPad *pad, const GstCaps *caps) {
  GstPad *track = gst_element_request_pad(sound->muxer, get_template(sound), NULL, NULL);
  if (!track) {
    warn("a sound track began after the video, and is left out");
    return;
  }
  Chain chain = {GST_BIN(GST_ELEMENT_PARENT(sound->muxer))};
  /* The sound waits here for however long the video takes to reach the muxer. */
  GstElement *queue =
      chain_add(&chain, "queue max-size-buffers=0 max-size-bytes=0 max-size-time=0");
  add_probe(queue, "src", GST_PAD_PROBE_TYPE_BUFFER, drop_after_end, sound);
  if (sound_can_copy(sound, caps))
    add_any_parser(&chain, caps);
  else
    add_encoder(sound, &chain, caps);
  gst_pad_link(chain.last->srcpads->data, track);
  gst_object_unref(track);
  chain_start(&chain, queue);
  gst_pad_link(pad, queue->sinkpads->data);
}

void sound_wait_for_tracks(Sound *sound) {
  g_async_queue_timeout_pop(sound->all_added, LONGEST_WAIT);
}

void sound_note_all_added(Sound *sound) {
  g_async_queue_push(sound->all_added, sound);
}
