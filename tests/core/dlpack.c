/* Matrices to and from DLPack tensors. tests/peers/dlpack_numpy.py checks the structs' layout
 * against another library. */
#include "core/dlpack_layout.h"
#include "devices.h"

#include <latch/dlpack.h>
#include <latch/elementwise.h>

static int deletions;

static void count_deletion(DlpackVersioned *tensor) {
  deletions++;
}

TEST(every_kind_of_view_survives_a_round_trip_without_a_copy) {
  for (LatchDepth depth = LATCH_U8; depth <= LATCH_F64; depth++) {
    for (int channels = 1; channels <= LATCH_MAX_CHANNELS; channels++) {
      LatchShape shape = {check_random_between(1, 9), check_random_between(2, 5), depth, channels};
      LatchMatrix *original = awkward_matrix(test_stream(), shape, NULL);
      LatchMatrix *middle = NULL, *last = NULL;
      DlpackManaged *tensor = NULL;
      DlpackVersioned *versioned = NULL;
      CHECK_OK(latch_matrix_to_dlpack(NULL, original, &tensor));
      CHECK_OK(latch_matrix_from_dlpack(tensor, &middle));
      CHECK_OK(latch_matrix_to_dlpack_versioned(NULL, middle, &versioned));
      CHECK_OK(latch_matrix_from_dlpack_versioned(versioned, &last));
      LatchShape found = latch_matrix_shape(last);
      CHECK_BYTES(&found, &shape, sizeof shape);
      CHECK(latch_matrix_device(last) == test_device());
      CHECK(latch_matrix_data(last) == latch_matrix_data(original));
      CHECK_EQUAL(latch_matrix_pitch(last), latch_matrix_pitch(original));

      const void *pixels = matrix_pixels(original);
      latch_matrix_unref(original);
      latch_matrix_unref(middle);
      latch_device_trim(test_device());
      CHECK_BYTES(matrix_pixels(last), pixels, shape_bytes(shape));
      latch_matrix_unref(last);
    }
  }
}

/* An imported tensor has no fences, so it sees the fill only if the export has waited for it. */
static void check_export_waits(LatchStream *stream) {
  LatchMatrix *matrix = awkward_matrix(test_stream(), grey_shape(3, 1), "abc"), *alias = NULL;
  CHECK_OK(latch_matrix_fill(test_stream(), (double[]){'z'}, NULL, matrix));
  DlpackManaged *tensor = NULL;
  CHECK_OK(latch_matrix_to_dlpack(stream, matrix, &tensor));
  CHECK_OK(latch_matrix_from_dlpack(tensor, &alias));
  char pixels[3];
  CHECK_OK(latch_matrix_download(stream, alias, pixels, sizeof pixels));
  CHECK_BYTES(pixels, "zzz", sizeof pixels);
  latch_matrix_unref(alias);
  latch_matrix_unref(matrix);
}

TEST(an_export_comes_after_the_work_on_the_matrix) {
  LatchStream *other = NULL;
  CHECK_OK(latch_stream_new(test_device(), &other));
  check_export_waits(NULL);
  check_export_waits(other);
  latch_stream_free(other);
}

TEST(exporting_no_matrix_is_an_error) {
  DlpackManaged *tensor = NULL;
  DlpackVersioned *versioned = NULL;
  CHECK_FAILS(latch_matrix_to_dlpack(NULL, NULL, &tensor), LATCH_ERROR_ARGUMENT, "matrix is NULL");
  CHECK_FAILS(latch_matrix_to_dlpack_versioned(test_stream(), NULL, &versioned),
              LATCH_ERROR_ARGUMENT, "matrix is NULL");
}

static DlpackVersioned host_tensor(int rank, int64_t *lengths, int64_t *strides) {
  static char letters[] = "abcdefghijklmnopqrstuvwxyz";
  return (DlpackVersioned){
      .major = 1,
      .deleter = count_deletion,
      .tensor = {letters, DLPACK_ON_HOST, 0, rank, DLPACK_UNSIGNED, 8, 1, lengths, strides}};
}

static void check_import(DlpackVersioned tensor, LatchShape expected, const char *pixels) {
  LatchMatrix *matrix = NULL;
  deletions = 0;
  CHECK_OK(latch_matrix_from_dlpack_versioned(&tensor, &matrix));
  LatchShape shape = latch_matrix_shape(matrix);
  CHECK_BYTES(&shape, &expected, sizeof shape);
  CHECK_BYTES(matrix_pixels(matrix), pixels, shape_bytes(shape));
  CHECK_EQUAL(deletions, 0);
  latch_matrix_unref(matrix);
  CHECK_EQUAL(deletions, 1);
}

TEST(tensors_are_taken_as_libraries_describe_them) {
  check_import(host_tensor(1, (int64_t[]){3}, (int64_t[]){1}), grey_shape(3, 1), "abc");
  check_import(host_tensor(4, (int64_t[]){1, 2, 1, 3}, NULL), (LatchShape){1, 2, LATCH_U8, 3},
               "abcdef");
  check_import(host_tensor(3, (int64_t[]){2, 2, 1}, (int64_t[]){5, 1, 99}), grey_shape(2, 2),
               "abfg");
  DlpackVersioned booleans = host_tensor(2, (int64_t[]){1, 2}, (int64_t[]){0, 1});
  booleans.tensor.number_kind = DLPACK_BOOLEAN;
  booleans.tensor.byte_offset = 3;
  check_import(booleans, grey_shape(2, 1), "de");
}

static void check_refused(DlpackVersioned tensor, LatchStatus status, const char *words) {
  LatchMatrix *matrix = NULL;
  deletions = 0;
  CHECK_FAILS(latch_matrix_from_dlpack_versioned(&tensor, &matrix), status, words);
  CHECK(!matrix && deletions == 0);
}

TEST(a_refused_tensor_stays_the_callers) {
  const LatchStatus wrong = LATCH_ERROR_ARGUMENT;
  int64_t square[] = {2, 2};
  check_refused(host_tensor(0, NULL, NULL), wrong, "0 dimensions");
  check_refused(host_tensor(4, (int64_t[]){2, 2, 2, 2}, NULL), wrong, "4 dimensions");
  check_refused(host_tensor(3, (int64_t[]){3, 2, 5}, NULL), wrong, "channels last");
  check_refused(host_tensor(2, (int64_t[]){0, 2}, NULL), wrong, "dimension of 0");
  check_refused(host_tensor(1, (int64_t[]){(1LL << 32) + 2}, NULL), wrong, "4294967298");
  check_refused(host_tensor(2, square, (int64_t[]){1, 2}), wrong, "contiguous");
  check_refused(host_tensor(2, square, (int64_t[]){-2, 1}), wrong, "contiguous");

  DlpackVersioned good = host_tensor(2, square, NULL);
  DlpackVersioned half = good, elsewhere = good, newer = good, read_only = good;
  half.tensor.number_kind = DLPACK_FLOAT;
  half.tensor.bits = 16;
  elsewhere.tensor.place = 4;
  newer.major = 2;
  read_only.flags = DLPACK_FLAG_READ_ONLY;
  check_refused(half, LATCH_ERROR_UNSUPPORTED, "16-bit");
  check_refused(elsewhere, LATCH_ERROR_UNSUPPORTED, "type 4");
  check_refused(newer, LATCH_ERROR_UNSUPPORTED, "DLPack 2");
  check_refused(read_only, wrong, "read-only");
}
