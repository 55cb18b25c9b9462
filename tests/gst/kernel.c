/* latchkernel with CUDA source. On the CPU, each case checks that the element refuses to run. */
#include "devices.h"
#include "pipelines.h"

#include <unistd.h>

#define CUDA_SOURCE(...) #__VA_ARGS__
static const char effects[] =
#include "tests/cuda/driver/callers_effects.h"
    ;

enum {
  WIDTH = 37,
  HEIGHT = 11,
  RED = 0x40
};

static const char frames[] = "videotestsrc num-buffers=3 pattern=solid-color "
                             "foreground-color=0xff400000 ! "
                             "video/x-raw,format=RGBA,width=37,height=11,framerate=10/1";

/* On the CPU, every use of a kernel must end in this error and no other. */
static bool is_refused_on_cpu(const char *source) {
  if (!testing_the_cpu())
    return false;
  g_autoptr(Run) run =
      try_to_play("%s ! latchkernel location=%s ! fakesink", frames, check_text_file(source));
  CHECK_ONE_ERROR(run, "on the CPU: it needs an NVIDIA GPU");
  CHECK_EQUAL(run_count(run, NULL), 0);
  return true;
}

static void check_filled(const guint8 *pixels, gsize size, const guint8 *expected) {
  CHECK_EQUAL(size, WIDTH * HEIGHT * 4);
  for (gsize i = 0; i < size; i += 4)
    CHECK_BYTES(pixels + i, expected, 4);
}

static void check_arrival(const Run *run, int index, int added, int alpha) {
  gsize size = 0;
  const guint8 *pixels = g_bytes_get_data(run_arrival(run, NULL, index)->bytes, &size);
  check_filled(pixels, size, (guint8[]){RED + added, index, 10 * index, alpha});
}

TEST(a_kernel_sees_each_frame_its_number_its_time_and_its_defaults) {
  if (is_refused_on_cpu(effects))
    return;
  const char *element = text("latchkernel location=%s function=stamp", check_text_file(effects));
  g_autoptr(Run) run = play("%s ! %s ! %s ! video/x-raw ! fakesink", frames, element, element);
  CHECK_EQUAL(run_count(run, NULL), 3);
  for (int i = 0; i < 3; i++)
    check_arrival(run, i, 2, 12);
  CHECK_EQUAL(run->warnings->len, 0);
}

TEST(parameters_replace_defaults_and_a_misspelt_one_is_reported) {
  if (is_refused_on_cpu(effects))
    return;
  g_autoptr(Run) run = play("%s ! latchkernel location=%s function=stamp "
                            "parameters=\"p,a_rather_long_name=true,tns=3,tens=4.5\" ! fakesink",
                            frames, check_text_file(effects));
  check_arrival(run, 2, 1, 46);
  CHECK_ONE_WARNING(run, "\"tns\"");
}

static void check_next_alpha(GstHarness *harness, int number, int alpha) {
  GstBuffer *black = gst_buffer_new_memdup(check_allocate(WIDTH * HEIGHT * 4), WIDTH * HEIGHT * 4);
  g_autoptr(GstBuffer) result = gst_harness_push_and_pull(harness, black);
  CHECK(result);
  guint8 pixels[WIDTH * HEIGHT * 4];
  check_filled(pixels, gst_buffer_extract(result, 0, pixels, sizeof pixels),
               (guint8[]){1, number, 0, alpha});
}

TEST(parameters_change_while_playing_without_the_file) {
  if (is_refused_on_cpu(effects))
    return;
  const char *path = check_text_file(effects);
  g_autoptr(GstHarness) harness =
      harness_new(text("latchkernel location=%s function=stamp", path), strrchr(frames, ' ') + 1);
  check_next_alpha(harness, 0, 12);
  unlink(path);
  g_autoptr(GstStructure) parameters = gst_structure_from_string("p,tens=7", NULL);
  gst_harness_set(harness, "latchkernel", "parameters", parameters, NULL);
  check_next_alpha(harness, 1, 72);
  gst_harness_set(harness, "latchkernel", "parameters", NULL, NULL);
  check_next_alpha(harness, 2, 12);
}

TEST(the_only_kernel_is_found_in_a_file_from_any_editor) {
  const char *stamp = strchr(effects, '(');
  const char *source =
      text("\xef\xbb\xbf// __global__ void old(), caf\xe9\r\n/* __global__ void\r\n"
           "older() */ __global__ void __launch_bounds__(256)\r\nstamp%.*s",
           (int)(strstr(stamp, "__global__") - stamp), stamp);
  if (is_refused_on_cpu(source))
    return;
  g_autoptr(Run) run =
      play("%s ! latchkernel location=%s ! fakesink", frames, check_text_file(source));
  check_arrival(run, 0, 1, 12);
}

static void check_error(const char *properties, const char *words) {
  g_autoptr(Run) run = try_to_play("%s ! latchkernel %s ! fakesink", frames, properties);
  CHECK_ONE_ERROR(run, words);
}

TEST(a_mistake_in_the_kernel_reaches_the_bus) {
  const char *broken = "\n\n__global__ void effect() { missing = 1; }";
  if (is_refused_on_cpu(broken))
    return;
  const char *path = check_text_file(broken), *good = text("location=%s", check_text_file(effects));
  check_error(text("location=%s", path), text("%s(3): error: identifier \"missing\"", path));
  check_error(text("location=%s", check_text_file("")), "has no kernel");
  check_error(text("location=%s", check_text_file("__global__ void stamp(int x) {}")),
              "must take (LatchPixels in");
  check_error(good, "stamp and fault: choose one");
  check_error(text("%s function=stump", good), "stump");
  check_error(text("%s function=stamp parameters=p,tens=many", good), "tens is not a number");
}

TEST(a_file_that_cannot_be_used_is_named) {
  check_error("", "set location");
  check_error("location=/no/such.cu", "/no/such.cu: No such file");
  check_error("location=/", "Is a directory");
  check_error("location=/dev/zero", "limit of 16 MiB");
  check_error(text("location=%s", check_temporary_file("\xff\xfe/\0/\0", 6)), "UTF-8");
}

/* Last, because a real GPU stays lost until the process ends. */
TEST(a_faulting_kernel_ends_every_pipeline_on_its_device_with_one_error) {
  if (is_refused_on_cpu(effects))
    return;
  const char *endless = "videotestsrc ! video/x-raw,format=RGBA,width=37,height=11";
  const char *element = text("latchkernel location=%s", check_text_file(effects));
  g_autoptr(Run) on_cpu =
      run_new(text("%s ! latchupload device=cpu ! latchdownload ! fakesink", frames));
  g_autoptr(Run) copier = run_new(text("%s ! latchupload ! fakesink", endless));
  g_autoptr(Run) neighbour = run_new(text("%s ! %s function=stamp ! fakesink", endless, element));
  g_autoptr(Run) culprit = run_new(text("%s ! %s function=fault ! fakesink", endless, element));
  Run *affected[] = {copier, neighbour, culprit};
  for (int i = 0; i < COUNT_OF(affected); i++) {
    run_start(affected[i]);
    if (affected[i] != culprit) /* or the fault may strike while it makes its pool */
      run_await_frames(affected[i], 1);
  }
  for (int i = 0; i < COUNT_OF(affected); i++) {
    run_finish(affected[i]);
    run_stop(affected[i]);
    CHECK_ONE_ERROR(affected[i], "CUDA_ERROR_LAUNCH_FAILED");
  }
  run_start(on_cpu);
  run_finish(on_cpu);
  CHECK_EQUAL(on_cpu->errors->len, 0);
  CHECK_EQUAL(run_count(on_cpu, NULL), 3);
}
