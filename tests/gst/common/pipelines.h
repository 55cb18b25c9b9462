/* Running pipelines and harnesses in a test. GStreamer starts on first use, a critical ends the
 * program, and the test is skipped if LATCH_DEVICE names an absent GPU. */
#pragma once

#include "check.h"

#include <gst/check/gstharness.h>
#include <gst/latch/latch.h>
#include <gst/video/video.h>

/* Only a hang takes this long. */
#define HANG (60 * GST_SECOND)

void start_gstreamer(void);

/* The CPU stands in for a GPU, through the stand-in driver or OpenCL. That is too slow for long
 * runs and large frames. */
bool on_standin(void);
bool on_real_gpu(void); /* with CUDA */

/* Formatted text, until the test ends. */
G_GNUC_PRINTF(1, 2) const char *text(const char *format, ...);

/* Pixels of a scene with many corners, seen through a window whose top left is at (x, y). Scene 0
 * is black. They last until the test ends. */
guint8 *scene_pixels(int scene, int x, int y, int width, int height);

/* The same as a GRAY8 frame, and the caps of such frames at 30 a second. */
GstBuffer *scene_frame(int scene, int x, int y, int width, int height);
const char *grey_caps(int width, int height);

/* The start of a launch line: GRAY8 frames, one for each digit of `scenes`, such as "1101". The
 * window moves `step` pixels to the right with each frame. */
const char *scene_source(const char *scenes, int step, int width, int height);

/* A PNG file with 1, 3 or 4 channels, until the test ends. */
const char *png_file(const guint8 *pixels, int width, int height, int channels);

/* What a sink got. The buffer itself went back to its pool. */
typedef struct {
  GstCaps *caps;
  GstClockTime pts;
  GstLatchResults *results; /* may be NULL */
  GBytes *bytes;            /* NULL unless the caps are of system memory */
} Arrival;

/* A pipeline that ends in fakesinks, and all that it has done. */
typedef struct {
  GstElement *pipeline;
  GPtrArray *errors, *warnings; /* the text of each on the bus */
  bool has_started;
} Run;

Run *run_new(const char *launch);
void run_start(Run *run);
void run_finish(Run *run); /* waits for the end at every sink, or a failed start; stays playing */
void run_stop(Run *run);
void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

/* Counts, from now on, how often upstream allocates memory for a frame that this element gets. */
const int *run_count_allocations(const Run *run, const char *element);

/* Gives a frame, or the end of the stream, to the appsrc of this name. */
void run_push(const Run *run, const char *source, GstBuffer *frame);
void run_push_end(const Run *run, const char *source);

/* For a pipeline that plays on. Both empty its bus, and fail on an error there. */
void run_await_frames(const Run *run, int count); /* this many more, at its only sink */
void check_no_error(const Run *run);

/* New, start and finish in one. `play` also checks that there was no error. */
G_GNUC_PRINTF(1, 2) Run *try_to_play(const char *format, ...);
G_GNUC_PRINTF(1, 2) Run *play(const char *format, ...);

/* All borrowed. `sink` may be NULL if there is only one. */
GstElement *run_element(const Run *run, const char *name);
int run_count(const Run *run, const char *sink);
const Arrival *run_arrival(const Run *run, const char *sink, int index);

/* The bus must have had exactly one error, with these words in it. */
#define CHECK_ONE_ERROR(run, words) check_one_error(__FILE__, __LINE__, run, words)
void check_one_error(const char *file, int line, const Run *run, const char *words);
/* Likewise one warning, and no error. */
#define CHECK_ONE_WARNING(run, words) check_one_warning(__FILE__, __LINE__, run, words)
void check_one_warning(const char *file, int line, const Run *run, const char *words);

/* A harness around part of a launch line, and one frame through it. The caller owns results. */
GstHarness *harness_new(const char *launch, const char *caps);
GstLatchResults *harness_results(GstHarness *harness, GstBuffer *frame);
void harness_flush(GstHarness *harness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GstHarness, gst_harness_teardown)

/* The same through a harness of its own. It waits for the work, which a stop might abandon. */
GstLatchResults *results_of_one_frame(const char *launch, const char *caps, GstBuffer *frame);

/* A field of an element's `stats`. */
guint64 element_stat(GstElement *element, const char *field);

int keypoint_count(GstLatchResults *results);
int match_count(GstLatchResults *results);

/* Whether the keypoints and the descriptors are the same bytes; and the matches too. */
bool same_features(GstLatchResults *a, GstLatchResults *b);
bool same_results(GstLatchResults *a, GstLatchResults *b);
