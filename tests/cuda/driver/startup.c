/* Trouble in opening a GPU gives one error that names its cause, and does not outlast the cause. */
#include "common/inspect.h"

#include <latch/device.h>

#include <stdlib.h>

static void check_opens(int index, const char *name) {
  LatchDevice *device;
  CHECK_OK(latch_device_open(LATCH_DEVICE_CUDA, index, &device));
  CHECK(strcmp(latch_device_info(device)->name, name) == 0);
  latch_device_unref(device);
  check_driver_is_left_clean("after opening");
}

static void check_refused(int index, const char *words) {
  LatchDevice *device;
  CHECK_FAILS(latch_device_open(LATCH_DEVICE_CUDA, index, &device), LATCH_ERROR_NO_DEVICE, words);
  CHECK(!device);
  check_nothing_is_held(words);
  CHECK_OK(latch_device_open(LATCH_DEVICE_CPU, 0, &device));
  latch_device_unref(device);
}

static void check_refused_while(StandinSetting setting, long value, const char *words) {
  long usual = standin_find()->get(setting);
  driver_set(setting, value);
  check_refused(0, words);
  driver_set(setting, usual);
}

/* One test, because liblatch loads the driver once: its first success ends the first two cases. */
TEST(a_driver_that_is_too_old_or_sees_no_gpu_is_named_and_tried_again) {
  check_refused_while(STANDIN_DRIVER_VERSION, 10020, "10.2");

  int count = -1;
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  check_refused(0, "CUDA_VISIBLE_DEVICES");
  CHECK_FAILS(latch_device_count(LATCH_DEVICE_CUDA, &count), LATCH_ERROR_NO_DEVICE, "GPU");
  CHECK_EQUAL(count, 0);

  setenv("CUDA_VISIBLE_DEVICES", "1,0", 1);
  check_opens(0, "Stand-in GPU 1");
  check_opens(1, "Stand-in GPU 0");
}

TEST(an_absent_gpu_is_named) {
  check_refused(99, "cuda:99");
}

TEST(a_gpu_without_kernels_is_refused_when_it_is_opened) {
  setenv("CUDA_VISIBLE_DEVICES", "1,0", 1); /* as the first test leaves it */
  check_refused_while(STANDIN_NO_KERNEL_IMAGE, 1, "gpu_architectures");
  check_opens(0, "Stand-in GPU 1");
}

TEST(describing_a_gpu_makes_no_context) {
  LatchDeviceInfo info = LATCH_DEVICE_INFO_INIT;
  long calls = driver_count(STANDIN_CALLS, STANDIN_ALL_GPUS);
  CHECK_OK(latch_device_query(LATCH_DEVICE_CUDA, 1, &info));
  CHECK_EQUAL(info.capability, standin_find()->get(STANDIN_CAPABILITY));
  CHECK_EQUAL(info.memory_bytes >> 20, standin_find()->get(STANDIN_MEMORY_MIB));
  CHECK_EQUAL(driver_count(STANDIN_CALLS, STANDIN_ALL_GPUS), calls);
  check_driver_is_left_clean("after a query");
}
