/* What elements do only on an OpenCL device. */
#include "devices.h"
#include "pipelines.h"

#define FRAMES                                                                    \
  "videotestsrc num-buffers=3 pattern=solid-color foreground-color=0xff400000 ! " \
  "video/x-raw,format=RGBA,width=37,height=11,framerate=10/1"

static const char stamp[] =
    "// __kernel void old()\n"
    "kernel __attribute__((reqd_work_group_size(32, 8, 1))) void\n"
    "stamp(LATCH_MATRIX(in), LATCH_MATRIX(out), LatchFrame frame) {\n"
    "  int x = get_global_id(0), y = get_global_id(1);\n"
    "  if (x < LATCH_PIXELS(out).width && y < LATCH_PIXELS(out).height)\n"
    "    *latch_pixel(LATCH_PIXELS(out), x, y) = (uchar4)(\n"
    "        latch_pixel(LATCH_PIXELS(in), x, y)->x + 1, frame.number, frame.time * 100 + 0.5F,\n"
    "        latch_parameter(frame, \"tens\", 1) * 10 + latch_parameter(frame, \"ones\", 2));\n"
    "}\n";

TEST(a_kernel_sees_each_frame_its_number_its_time_and_its_parameters) {
  g_autoptr(Run) run = play(FRAMES " ! latchkernel location=%s parameters=p,tens=7 ! fakesink",
                            check_text_file(stamp));
  CHECK(run_count(run, NULL) == 3 && run->warnings->len == 0);
  for (int i = 0; i < 3; i++) {
    gsize size = 0;
    const guint8 *pixels = g_bytes_get_data(run_arrival(run, NULL, i)->bytes, &size);
    CHECK_EQUAL(size, 37 * 11 * 4);
    for (gsize k = 0; k < size; k += 4)
      CHECK_BYTES(pixels + k, ((guint8[]){0x41, i, 10 * i, 72}), 4);
  }
}

static void check_error(const char *source, const char *words) {
  g_autoptr(Run) run =
      try_to_play(FRAMES " ! latchkernel location=%s ! fakesink", check_text_file(source));
  CHECK_ONE_ERROR(run, words);
}

TEST(a_mistake_in_the_kernel_reaches_the_bus) {
  check_error("\n\n__kernel void effect() { missing = 1; }", ":3:26: ");
  check_error("\n\n__kernel void effect() { missing = 1; }", "undeclared identifier 'missing'");
  check_error("__global__ void effect() {}", "has no kernel: write __kernel void");
  check_error("__kernel void effect(int x) {}", "takes 1 arguments, but is given 5");
}

static Run *play_stereo(const char *properties) {
  return play("%s ! s.left  %s ! s.right  latchstereo name=s disparities=16 %s ! fakesink",
              scene_source("111", 0, 96, 48), scene_source("111", 3, 96, 48), properties);
}

TEST(semi_global_stereo_turns_to_the_cpu_with_one_warning) {
  g_autoptr(Run) run = play_stereo("method=sgm output=color");
  g_autoptr(Run) on_cpu = play_stereo("method=sgm output=color device=cpu");
  CHECK_ONE_WARNING(run, "matching on the CPU: opencl:");
  CHECK_EQUAL(on_cpu->warnings->len, 0);
  for (int i = 0; i < 3; i++)
    CHECK(g_bytes_equal(run_arrival(run, NULL, i)->bytes, run_arrival(on_cpu, NULL, i)->bytes));
}
