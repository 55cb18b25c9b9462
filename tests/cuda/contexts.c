/* Two contexts on one GPU, as when an application or nvcodec brings its own. */
#include "devices.h"

#include <cuda.h>
#include <dlfcn.h>

/* Linking would tie this program to one driver. cuda.h adds a version to the name. */
#define NAME_OF(name) #name
#define DRIVER(name) ((__typeof__(name) *)find_function(NAME_OF(name)))

static void *find_function(const char *name) {
  void *function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  CHECK_THAT(function, "the driver lacks %s", name);
  return function;
}

static CUcontext create_context(int gpu) {
  CUcontext context;
#if CUDA_VERSION >= 13000
  CHECK_EQUAL(DRIVER(cuCtxCreate)(&context, NULL, 0, gpu), CUDA_SUCCESS);
#else
  CHECK_EQUAL(DRIVER(cuCtxCreate)(&context, 0, gpu), CUDA_SUCCESS);
#endif
  CHECK_EQUAL(DRIVER(cuCtxPopCurrent)(&context), CUDA_SUCCESS);
  return context;
}

TEST(padded_rows_are_copied_between_two_contexts) {
  CUcontext context = create_context(latch_device_info(test_device())->index);
  LatchDevice *device;
  LatchStream *streams[2] = {test_stream()};
  CHECK_OK(latch_device_open_context(context, &device));
  CHECK_OK(latch_stream_new(device, &streams[1]));
  const LatchShape shape = grey_shape(37, 21);
  const size_t size = shape_bytes(shape);
  uint8_t *pixels = check_allocate(size), *zeros = check_allocate(size);
  for (int i = 0; i < 4; i++) {
    check_random_fill(pixels, size);
    LatchMatrix *source = awkward_matrix(streams[i % 2], shape, pixels);
    LatchMatrix *target = awkward_matrix(streams[1 - i % 2], shape, zeros);
    CHECK_OK(latch_matrix_copy(streams[i / 2], source, target));
    CHECK_BYTES(matrix_pixels(target), pixels, size);
    latch_matrix_unref(source);
    latch_matrix_unref(target);
  }
  latch_stream_free(streams[1]);
  latch_device_unref(device);
  CHECK_EQUAL(DRIVER(cuCtxDestroy)(context), CUDA_SUCCESS);
}
