/* Nothing grows with restarts, and a failing driver leaves nothing behind. */
#include "holdings.h"

#include <malloc.h>
#include <unistd.h>

#define MATCH "latchupload ! latchdescribe max-keypoints=12 levels=1 ! cudamatch"
#define TRACK MATCH " ! latchtrack"

enum {
  PERIODS = 5,
  HEAP_SLACK = 2 << 10, /* under the smallest block that malloc gives, for each of 100 restarts */
};

/* glibc counts the freed blocks that a thread keeps at hand as allocated, and a driver's threads go
 * on collecting them for hundreds of restarts. That cache can be turned off only as a process
 * starts. */
__attribute__((constructor)) static void restart_without_thread_caches(int count,
                                                                       char **arguments) {
  const char *setting = "glibc.malloc.tcache_count=0";
  if (g_strcmp0(g_getenv("GLIBC_TUNABLES"), setting) != 0 &&
      g_setenv("GLIBC_TUNABLES", setting, TRUE))
    execv("/proc/self/exe", arguments);
}

static gssize allocated_bytes(void) {
  latch_device_trim(test_device());
  struct mallinfo2 heap = mallinfo2();
  return (gssize)(heap.uordblks + heap.hblkhd);
}

/* Plays to the end and stops. Gives NULL after an error, or else the last line up to its track ids,
 * which are new each time. */
static GBytes *cycle(Run *run) {
  run_start(run);
  run_finish(run);
  run_stop(run);
  if (run->errors->len)
    return NULL;
  GBytes *line = run_arrival(run, NULL, 1)->bytes;
  const char *start = g_bytes_get_data(line, NULL);
  const char *tracks = g_strstr_len(start, (gssize)g_bytes_get_size(line), "tracks");
  return g_bytes_new(start, tracks - start);
}

static void check_cycle(Run *run, GBytes *expected) {
  g_autoptr(GBytes) line = cycle(run);
  CHECK_THAT(line, "%s", (char *)run->errors->pdata[0]);
  CHECK(g_bytes_equal(line, expected));
}

static const char *launch_line(const char *elements) {
  return text("%s ! %s ! latchjsonenc ! fakesink", scene_source("11", 1, 72, 64), elements);
}

TEST(restarts_leave_memory_threads_and_descriptors_flat) {
  g_autoptr(Run) run = run_new(launch_line(TRACK));
  int cycles = standin_find() ? 20 : 500;
  g_autoptr(GstHarness) neighbour = harness_new("latchdescribe levels=1", grey_caps(72, 64));
  g_autoptr(GstBuffer) frame = scene_frame(2, 0, 0, 72, 64);
  g_autoptr(GstLatchResults) before = harness_results(neighbour, gst_buffer_ref(frame));
  g_autoptr(GBytes) first = cycle(run);
  gsize size = 0;
  CHECK(first && gst_latch_results_get_descriptors(before, &size)); /* they stay, on the host too */
  Holdings start = holdings();
  /* A leak shows in every period, and a new thread in GLib's pool in one. */
  gssize least_growth = G_MAXSSIZE;
  for (int period = 0; period < PERIODS; period++) {
    gssize heap = allocated_bytes();
    for (int i = 0; i < cycles / PERIODS; i++) {
      check_cycle(run, first);
      g_autoptr(GstLatchResults) now = harness_results(neighbour, gst_buffer_ref(frame));
      CHECK(same_features(now, before));
    }
    gssize growth = allocated_bytes() - heap;
    least_growth = MIN(least_growth, growth);
  }
  CHECK_THAT(least_growth < HEAP_SLACK, "the heap grows by %zd bytes a period", least_growth);
  check_no_growth(start);
}

/* Without the stand-in driver nothing fails, and this is one more restart. */
static void check_each_failure(StandinSetting failure, const char *elements) {
  g_autoptr(Run) run = run_new(launch_line(elements));
  const Standin *standin = latch_device_context(test_device()) ? standin_find() : NULL;
  g_autoptr(GBytes) first = cycle(run);
  CHECK(first);
  Holdings start = holdings();
  int errors = 0;
  for (long n = 1; standin; n++) {
    latch_device_trim(test_device());
    standin->set(failure, n);
    g_autoptr(GBytes) line = cycle(run);
    bool struck = standin->get(failure) == 0;
    standin->set(failure, 0);
    CHECK_THAT(line ? g_bytes_equal(line, first) : run->errors->len == 1,
               "failure %ld gives %u errors, or other results", n, run->errors->len);
    errors += !line;
    if (!struck)
      break;
  }
  CHECK(!standin || errors > 0);
  check_cycle(run, first);
  check_no_growth(start);
}

TEST(any_allocation_may_fail) {
  check_each_failure(STANDIN_FAIL_ALLOCATION, TRACK);
}

TEST(any_driver_call_may_fail) {
  check_each_failure(STANDIN_FAIL_CALL, MATCH);
}
