/* Callers' own kernels: CUDA source, PTX and cubins on a GPU, and their C functions on the CPU. */
#include "devices.h"
#include "tests/standin/standin.h"

#include <latch/kernel.h>

#include <stdio.h>

#define CUDA_SOURCE(...) #__VA_ARGS__
static const char source[] =
#include "tests/cuda/driver/callers_kernels.h"
    ;

/* count_up again, for one block. */
static const char count_up_ptx[] = "// A comment\n/* and another */\n"
                                   ".version 6.3\n.target sm_75\n.address_size 64\n"
                                   ".visible .entry count_up(.param .align 8 .b8 row[24]) {\n"
                                   "  .reg .b64 %address, %wide; .reg .b32 %x, %value;\n"
                                   "  ld.param.u64 %address, [row];\n"
                                   "  mov.u32 %x, %tid.x;\n"
                                   "  cvt.u64.u32 %wide, %x;\n"
                                   "  add.u64 %address, %address, %wide;\n"
                                   "  ld.u8 %value, [%address];\n"
                                   "  add.u32 %value, %value, 1;\n"
                                   "  st.u8 [%address], %value;\n"
                                   "  ret;\n}\n";

enum {
  ROW = 256
};

typedef struct {
  float gain;
  int offset;
} Mix;

static void mix_on_cpu(const LatchPixels *matrices, const void *parameters) {
  const Mix *mix = parameters;
  LatchPixels in = matrices[0], out = matrices[1];
  for (int y = 0; y < out.height; y++)
    for (int x = 0; x < out.width; x++)
      ((float *)(out.data + y * out.pitch))[x] =
          (float)in.data[y * in.pitch + x] * mix->gain + (float)mix->offset;
}

static void count_up_on_cpu(const LatchPixels *matrices, const void *parameters) {
  for (int x = 0; x < matrices[0].width; x++)
    matrices[0].data[x]++;
}

static bool on_gpu(void) {
  return !testing_the_cpu();
}

static LatchStatus try_kernel(const char *name, const void *code, size_t size,
                              LatchKernel **kernel) {
  LatchKernelSettings settings = LATCH_KERNEL_SETTINGS_INIT;
  settings.name = name;
  settings.code = code;
  settings.code_size = size;
  settings.origin = "mine.cu";
  settings.cpu_function = strcmp(name, "mix") == 0 ? mix_on_cpu : count_up_on_cpu;
  return latch_kernel_new(test_device(), &settings, kernel);
}

static LatchKernel *kernel_new(const char *name, const void *code, size_t size) {
  LatchKernel *kernel = NULL;
  CHECK_OK(try_kernel(name, code, size, &kernel));
  return kernel;
}

static LatchMatrix *zero_row(void) {
  return awkward_matrix(test_stream(), grey_shape(ROW, 1), check_allocate(ROW));
}

static LatchStatus count_up(LatchStream *stream, LatchKernel *kernel, LatchMatrix *row) {
  return latch_kernel_run(stream, kernel, latch_launch_over_items(ROW),
                          &(LatchOperand){row, LATCH_WRITE}, 1, NULL, 0);
}

static void check_row_and_free(LatchMatrix *row, int value) {
  CHECK_BYTES(matrix_pixels(row), memset(check_allocate(ROW), value, ROW), ROW);
  latch_matrix_unref(row);
}

static void check_counts_and_free(LatchKernel *kernel) {
  LatchMatrix *row = zero_row();
  CHECK_OK(count_up(NULL, kernel, row));
  check_row_and_free(row, 1);
  latch_kernel_unref(kernel);
}

TEST(source_gives_the_bytes_that_c_does) {
  LatchShape from = grey_shape(75, 19), to = {75, 19, LATCH_F32, 1};
  uint8_t *pixels = check_noise(shape_bytes(from));
  LatchMatrix *in = awkward_matrix(test_stream(), from, pixels);
  LatchMatrix *out = awkward_matrix(test_stream(), to, NULL);
  LatchKernel *kernel = kernel_new("mix", source, 0);
  Mix mix = {0.1F, -3};
  LatchOperand operands[] = {{in, LATCH_READ}, {out, LATCH_WRITE}};
  CHECK_OK(latch_kernel_run(test_stream(), kernel, latch_launch_over_pixels(to.width, to.height),
                            operands, 2, &mix, sizeof mix));
  mix.gain = 0; /* the run has its own copy */
  latch_kernel_unref(kernel);

  const float *result = matrix_pixels(out);
  for (size_t i = 0; i < shape_bytes(from); i++)
    CHECK_NEAR(result[i], (float)pixels[i] * 0.1F - 3, 0);
  latch_matrix_unref(in);
  latch_matrix_unref(out);
}

TEST(ptx_runs) {
  check_counts_and_free(kernel_new("count_up", count_up_ptx, 0));
}

TEST(source_may_have_a_byte_order_mark_and_includes) {
  char saved[sizeof source + 300];
  snprintf(saved, sizeof saved,
           "\xef\xbb\xbf#include <cstdint>\r\n#include <math.h>\r\n#include <latch/kernel.h>\r\n"
           "static_assert(uintptr_t(std::uint8_t(UINT8_MAX)) > M_PI, \"\");\r\n%s",
           source);
  check_counts_and_free(kernel_new("count_up", saved, strlen(saved)));
}

TEST(runs_on_two_streams_are_ordered) {
  enum {
    RUNS = 3 * LATCH_STREAM_DEPTH
  };
  LatchStream *other = NULL;
  CHECK_OK(latch_stream_new(test_device(), &other));
  LatchKernel *kernel = kernel_new("count_up", source, 0);
  LatchMatrix *row = zero_row();
  for (int i = 0; i < RUNS; i++)
    CHECK_OK(count_up(i % 2 ? other : test_stream(), kernel, row));
  check_row_and_free(row, RUNS);
  latch_kernel_unref(latch_kernel_ref(kernel));
  check_counts_and_free(kernel);
  latch_stream_free(other);
}

TEST(launches_cover_their_work) {
  LatchLaunch pixels = {{3, 2, 1}, {32, 8, 1}}, tiles = {{4, 1, 1}, {16, 16, 1}};
  LatchLaunch items = {{8388608, 1, 1}, {256, 1, 1}};
  LatchLaunch expected[] = {pixels, tiles, items};
  LatchLaunch actual[] = {latch_launch_over_pixels(65, 9), latch_launch_over_tiles(64, 16, 16, 16),
                          latch_launch_over_items(INT32_MAX)};
  CHECK_BYTES(actual, expected, sizeof expected);
}

TEST(a_device_that_cannot_run_a_kernel_refuses_it) {
  LatchKernelSettings settings = LATCH_KERNEL_SETTINGS_INIT;
  settings.name = "count_up";
  settings.code = on_gpu() ? NULL : source;
  settings.cpu_function = on_gpu() ? count_up_on_cpu : NULL;
  LatchKernel *kernel = NULL;
  CHECK_FAILS(latch_kernel_new(test_device(), &settings, &kernel), LATCH_ERROR_UNSUPPORTED,
              on_gpu() ? "no CUDA code" : "no function for the CPU");
  CHECK(!kernel);
}

TEST(a_refused_run_says_why_and_changes_nothing) {
  LatchKernel *kernel = kernel_new("count_up", source, 0);
  LatchMatrix *row = zero_row();
  LatchOperand operand = {row, LATCH_WRITE};
  LatchLaunch good = latch_launch_over_items(ROW);
  const LatchStatus refused = LATCH_ERROR_ARGUMENT;
  CHECK_FAILS(latch_kernel_run(NULL, kernel, latch_launch_over_items(0), &operand, 1, NULL, 0),
              refused, "0x1x1 blocks");
  CHECK_FAILS(
      latch_kernel_run(NULL, kernel, latch_launch_over_tiles(9, 9, 64, 32), &operand, 1, NULL, 0),
      refused, "64x32x1 threads");
  CHECK_FAILS(latch_kernel_run(NULL, kernel, good, &operand, 9, NULL, 0), refused, "8 matrices");
  CHECK_FAILS(latch_kernel_run(NULL, kernel, good, &operand, 1, source, 1025), refused, "1024");
  CHECK_FAILS(latch_kernel_run(NULL, kernel, good, &(LatchOperand){row}, 1, NULL, 0), refused,
              "access");
  CHECK_FAILS(count_up(NULL, kernel, NULL), refused, "NULL");
  if (on_gpu()) {
    CHECK_FAILS(count_up(cpu_stream(), kernel, row), refused, "register it there");
    CHECK_FAILS(latch_kernel_run(NULL, kernel, good, &operand, 1, source, 8), LATCH_ERROR_DRIVER,
                "takes 1 LatchPixels and then 8 bytes");
    CHECK(latch_kernel_run(NULL, kernel, good, NULL, 0, source, 8) != LATCH_OK);
    good.shared_bytes = 1 << 20;
    CHECK_FAILS(latch_kernel_run(NULL, kernel, good, &operand, 1, NULL, 0), LATCH_ERROR_DRIVER,
                "shared memory");
  }
  check_row_and_free(row, 0);
  check_counts_and_free(kernel);
}

TEST(a_kernel_may_have_more_than_48_kib_of_shared_memory) {
  LatchKernel *kernel = kernel_new("count_up", source, 0);
  LatchMatrix *row = zero_row();
  LatchLaunch launch = latch_launch_over_items(ROW);
  launch.shared_bytes = 60 << 10;
  CHECK_OK(latch_kernel_run(NULL, kernel, launch, &(LatchOperand){row, LATCH_WRITE}, 1, NULL, 0));
  check_row_and_free(row, 1);
  latch_kernel_unref(kernel);
}

TEST(only_a_gpu_compiles_and_only_once) {
  LatchKernel *first = kernel_new("count_up", source, 0);
  LatchKernel *second = kernel_new("count_up", source, sizeof source);
  size_t size = 0;
  const void *cubin = latch_kernel_compiled_code(first, &size);
  CHECK_EQUAL(cubin != NULL, on_gpu());
  CHECK(latch_kernel_compiled_code(second, &size) == cubin);
  check_counts_and_free(kernel_new("count_up", cubin, size));
  latch_kernel_unref(first);
  latch_kernel_unref(second);
}

TEST(a_kernel_keeps_its_code_when_the_process_forgets_it) {
  enum {
    REMEMBERED = 32
  };
  LatchKernel *first = kernel_new("count_up", source, 0);
  for (int i = 0; i < REMEMBERED; i++) {
    char other[100];
    snprintf(other, sizeof other, "extern \"C\" __global__ void count_up() { /* %d */ }", i);
    latch_kernel_unref(kernel_new("count_up", other, 0));
  }
  LatchKernel *again = kernel_new("count_up", source, 0);
  size_t size = 0;
  const void *cubin = latch_kernel_compiled_code(first, &size);
  CHECK_EQUAL(latch_kernel_compiled_code(again, &size) != cubin, on_gpu());
  check_counts_and_free(kernel_new("count_up", cubin, size));
  latch_kernel_unref(first);
  latch_kernel_unref(again);
}

/* The CPU reads no code, so it takes anything. */
static void check_bad_code(const char *name, const void *code, size_t size, const char *words) {
  LatchKernel *kernel = NULL;
  if (on_gpu())
    CHECK_FAILS(try_kernel(name, code, size, &kernel), LATCH_ERROR_FILE, words);
  else
    check_counts_and_free(kernel_new(name, code, size));
  CHECK(!kernel);
}

TEST(only_a_gpu_refuses_bad_code_and_says_why) {
  check_bad_code("broken", "\n__global__ void broken() { missing = 1; }", 0,
                 "mine.cu(2): error: identifier \"missing\" is undefined");
  check_bad_code("misspelt", source, 0, "misspelt");
  check_bad_code("misspelt", count_up_ptx, 0, "no kernel named misspelt");
  check_bad_code("count_up", "\xff\xfe/\0/\0", 6, "UTF-8");

  LatchKernel *whole = kernel_new("count_up", source, 0);
  size_t size = 0;
  const void *cubin = latch_kernel_compiled_code(whole, &size);
  check_bad_code("count_up", cubin, size / 2, "cut short");
  check_bad_code("count_up", cubin, 0, "cut short");
  latch_kernel_unref(whole);
  if (on_gpu() && !standin_find()) /* which reads no PTX */
    check_bad_code("count_up", ".version 6.3\n.target sm_75\nnonsense", 0, "ptxas");
}
