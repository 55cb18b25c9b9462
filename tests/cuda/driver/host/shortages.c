/* The host runs out of memory or threads, or lacks NVRTC. liblatch is linked into this program with
 * those calls of the C library wrapped, so that only its own are made to fail. */
#include "../common/inspect.h"
#include "../common/scenarios.h"

#include "cuda/driver/compiler.h"

#include <latch/latch.h>

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static _Atomic long countdown, blocks_held;
static bool hides_nvrtc, sought_nvrtc_11;

static bool strikes(void) {
  return countdown > 0 && --countdown == 0;
}

static void *hold(void *block) {
  blocks_held += block != NULL;
  return block;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names
#define WRAP(name, ...)                          \
  __typeof__(name) __real_##name, __wrap_##name; \
  __VA_ARGS__ __wrap_##name

WRAP(malloc, void *)(size_t size) {
  return strikes() ? NULL : hold(__real_malloc(size));
}

WRAP(calloc, void *)(size_t count, size_t size) {
  return strikes() ? NULL : hold(__real_calloc(count, size));
}

WRAP(aligned_alloc, void *)(size_t alignment, size_t size) {
  return strikes() ? NULL : hold(__real_aligned_alloc(alignment, size));
}

WRAP(strdup, char *)(const char *text) {
  return strikes() ? NULL : hold(__real_strdup(text));
}

WRAP(realloc, void *)(void *block, size_t size) {
  if (!block)
    return __wrap_malloc(size);
  return strikes() ? NULL : __real_realloc(block, size);
}

WRAP(free, void)(void *block) {
  blocks_held -= block != NULL;
  __real_free(block);
}

WRAP(pthread_create, int)
(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
  return strikes() ? EAGAIN : __real_pthread_create(thread, attributes, run, argument);
}

WRAP(dlopen, void *)(const char *name, int flags) {
  if (!hides_nvrtc || !strstr(name, "nvrtc"))
    return __real_dlopen(name, flags);
  sought_nvrtc_11 |= strcmp(name, "libnvrtc.so.11.2") == 0;
  return NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

/* With a failure at the Nth chance, for every N, each run must report a lack of memory or give the
 * usual result, and must free all that it got. */
static void fail_each_in_turn(const Scenario *scenario, LatchDeviceKind kind) {
  uint64_t right, digest;
  CHECK_CUDA(cuInit(0)); /* or it cannot be asked what it holds */
  CHECK_OK(scenario_run(scenario, kind, 0, &right));
  long held = blocks_held, reported = 0;
  for (long n = 1, unspent = 0; unspent == 0; n++) {
    char when[64];
    snprintf(when, sizeof when, "%s on kind %d, failure %ld", scenario->name, kind, n);
    countdown = n;
    LatchStatus status = scenario_run(scenario, kind, 0, &digest);
    unspent = countdown;
    countdown = 0;
    CHECK_THAT(status == LATCH_OK ? digest == right : status == LATCH_ERROR_MEMORY && unspent == 0,
               "%s: status %d: %s", when, status, latch_last_error()->message);
    CHECK_THAT(blocks_held == held, "%s: %ld blocks leak", when, blocks_held - held);
    check_driver_is_left_clean(when);
    reported += status != LATCH_OK;
  }
  CHECK(reported > 0);
}

TEST(any_allocation_or_thread_may_be_refused) {
  for (int i = 0; i < scenario_count; i++) {
    fail_each_in_turn(&scenarios[i], LATCH_DEVICE_CPU);
    fail_each_in_turn(&scenarios[i], LATCH_DEVICE_CUDA);
  }
}

TEST(a_tripod_may_find_no_memory) {
  fail_each_in_turn(&tripod_scenario, LATCH_DEVICE_CPU);
}

TEST(a_backlog_may_find_no_memory_or_thread) {
  fail_each_in_turn(&backlog_scenario, LATCH_DEVICE_CPU);
}

static const char *calibration_path, *arrangement_path;

static LatchStatus read_files(LatchStream *first, LatchStream *second, uint64_t *digest) {
  LatchCamera *camera = NULL;
  LatchRig *rig = NULL;
  LatchArrangement *arrangement = NULL;
  LatchStatus status = latch_camera_load(calibration_path, &camera);
  THEN(latch_rig_load(calibration_path, NULL, 1, &rig));
  THEN(latch_arrangement_load(arrangement_path, &arrangement));
  latch_arrangement_unref(arrangement);
  latch_rig_unref(rig);
  latch_camera_unref(camera);
  return status;
}

TEST(reading_a_file_may_find_no_memory) {
  static const char calibration[] = "K: [300, 0, 160, 0, 300, 120, 0, 0, 1]\n"
                                    "M1: [300, 0, 160, 0, 300, 120, 0, 0, 1]\nD1: [0, 0, 0, 0]\n"
                                    "M2: [300, 0, 160, 0, 300, 120, 0, 0, 1]\nD2: [0, 0, 0, 0]\n"
                                    "R: [0, 0, 0]\nT: [-60, 0, 0]\n";
  calibration_path = check_text_file(calibration);
  arrangement_path = check_temporary_file("", 0);
  CHECK_OK(latch_arrangement_save(latch_arrangement_default(), arrangement_path));
  fail_each_in_turn(&(Scenario){"files", read_files}, LATCH_DEVICE_CPU);
}

static LatchStatus register_kernel(LatchDevice *device, const char *name, const char *code) {
  LatchKernelSettings settings = LATCH_KERNEL_SETTINGS_INIT;
  settings.name = name;
  settings.code = code;
  LatchKernel *kernel = NULL;
  LatchStatus status = latch_kernel_new(device, &settings, &kernel);
  latch_kernel_unref(kernel);
  return status;
}

static LatchStatus register_ptx(LatchStream *first, LatchStream *second, uint64_t *digest) {
  return register_kernel(latch_stream_device(first), "count_up", ".version 6.3\n");
}

TEST(nvrtc_11_is_sought_by_its_own_name) {
  LatchKernelSettings settings = {.name = "f", .code = "__global__ void f() {}"};
  hides_nvrtc = true;
  for (int major = 11; major <= 12; major++) {
    const LatchCompilation *compilation = NULL;
    sought_nvrtc_11 = false;
    CHECK_FAILS(
        latch_compile(&(LatchDeviceInfo){.driver_version = 1000 * major}, &settings, &compilation),
        LATCH_ERROR_UNSUPPORTED, major == 11 ? "libnvrtc.so.11.2 was" : "libnvrtc.so.12 was");
    CHECK(sought_nvrtc_11);
  }
}

TEST(only_source_needs_nvrtc_and_it_may_be_installed_late) {
  static const char source[] = "extern \"C\" __global__ void count_up() {}";
  hides_nvrtc = true;
  fail_each_in_turn(&(Scenario){"PTX", register_ptx}, LATCH_DEVICE_CUDA);
  LatchStream *stream = open_stream(0);
  LatchDevice *device = latch_stream_device(stream);
  CHECK_FAILS(register_kernel(device, "count_up", source), LATCH_ERROR_UNSUPPORTED,
              "needs NVRTC, and libnvrtc.so.");

  hides_nvrtc = false;
  LatchStatus status = LATCH_ERROR_MEMORY;
  for (long n = 1; status == LATCH_ERROR_MEMORY; n++) {
    countdown = n;
    status = register_kernel(device, "count_up", source);
    countdown = 0;
  }
  CHECK_OK(status);
  latch_stream_free(stream);
}
