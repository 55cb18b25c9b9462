/* Matrices: their memory, views and transfers, and the cache behind them. */
#include "devices.h"

#include <limits.h>

static const LatchMemoryKind kinds[] = {LATCH_MEMORY_DEVICE, LATCH_MEMORY_PINNED,
                                        LATCH_MEMORY_HOST};

static LatchMatrix *matrix_new(LatchMemoryKind kind, LatchShape shape) {
  LatchMatrix *matrix = NULL;
  CHECK_OK(latch_matrix_new(test_device(), kind, shape, &matrix));
  return matrix;
}

/* Four rows of six letters. */
static LatchMatrix *letters(void) {
  LatchMatrix *matrix = matrix_new(LATCH_MEMORY_DEVICE, grey_shape(6, 4));
  CHECK_OK(latch_matrix_upload(test_stream(), "abcdefghijklmnopqrstuvwx", 6, matrix));
  return matrix;
}

static void check_text_and_free(LatchMatrix *matrix, const char *expected) {
  CHECK_EQUAL(shape_bytes(latch_matrix_shape(matrix)), strlen(expected));
  CHECK_BYTES(matrix_pixels(matrix), expected, strlen(expected));
  latch_matrix_unref(matrix);
}

TEST(every_type_passes_between_every_two_kinds_of_memory) {
  for (LatchDepth depth = LATCH_U8; depth <= LATCH_F64; depth++) {
    for (int pair = 0; pair < 9; pair++) {
      LatchShape shape = {check_random_between(1, 70), check_random_between(1, 5), depth,
                          pair % LATCH_MAX_CHANNELS + 1};
      const void *pixels = check_noise(shape_bytes(shape));
      LatchMatrix *source = matrix_new(kinds[pair / 3], shape);
      LatchMatrix *target = matrix_new(kinds[pair % 3], shape);
      LatchStream *stream = pair % 2 ? test_stream() : NULL;
      CHECK_OK(latch_matrix_upload(stream, pixels, shape_bytes(shape) / shape.height, source));
      CHECK_OK(latch_matrix_copy(stream, source, target));
      latch_matrix_unref(source);
      CHECK_BYTES(matrix_pixels(target), pixels, shape_bytes(shape));
      CHECK_EQUAL(latch_matrix_memory_kind(target), kinds[pair % 3]);
      CHECK(latch_matrix_device(target) == test_device());
      latch_matrix_unref(target);
    }
  }
}

TEST(upload_and_download_keep_to_the_hosts_pitch) {
  char given[] = "ab-cd-ef", taken[] = "............";
  LatchMatrix *matrix = matrix_new(LATCH_MEMORY_DEVICE, grey_shape(2, 3));
  CHECK_OK(latch_matrix_upload(test_stream(), given, 3, matrix));
  memset(given, 0, sizeof given); /* free again at once */
  CHECK_OK(latch_matrix_download(test_stream(), matrix, taken, 4));
  CHECK_BYTES(taken, "ab..cd..ef..", sizeof taken);
  latch_matrix_unref(matrix);
}

TEST(views_show_their_part_and_outlive_their_parent) {
  LatchMatrix *whole = letters(), *area = NULL, *rows = NULL, *column = NULL, *corner = NULL;
  LatchMatrix *pairs = NULL;
  CHECK_OK(latch_matrix_view(whole, (LatchRectangle){1, 1, 3, 2}, &area));
  CHECK_OK(latch_matrix_view(area, (LatchRectangle){2, 1, 1, 1}, &corner));
  CHECK_OK(latch_matrix_rows(whole, 2, 2, &rows));
  CHECK_OK(latch_matrix_columns(whole, 5, 1, &column));
  CHECK_OK(latch_matrix_reinterpret(whole, 2, (LatchShape){2, 2, LATCH_U16, 1},
                                    2 * latch_matrix_pitch(whole), &pairs));
  latch_matrix_unref(whole);
  latch_device_trim(test_device());
  check_text_and_free(area, "hijnop");
  check_text_and_free(corner, "p");
  check_text_and_free(rows, "mnopqrstuvwx");
  check_text_and_free(column, "flrx");
  check_text_and_free(pairs, "cdefopqr");
}

TEST(a_view_shares_writes_and_a_clone_does_not) {
  LatchMatrix *whole = letters(), *left = NULL, *right = NULL, *clone = NULL;
  CHECK_OK(latch_matrix_columns(whole, 0, 2, &left));
  CHECK_OK(latch_matrix_columns(whole, 4, 2, &right));
  CHECK_OK(latch_matrix_clone(test_stream(), right, LATCH_MEMORY_PINNED, &clone));
  CHECK_OK(latch_matrix_copy(test_stream(), left, right));
  CHECK_EQUAL(latch_matrix_memory_kind(clone), LATCH_MEMORY_PINNED);
  check_text_and_free(whole, "abcdabghijghmnopmnstuvst");
  check_text_and_free(clone, "efklqrwx");
  latch_matrix_unref(left);
  latch_matrix_unref(right);
}

static bool is_continuous(const LatchMatrix *matrix, LatchRectangle area) {
  LatchMatrix *view = NULL;
  CHECK_OK(latch_matrix_view(matrix, area, &view));
  bool continuous = latch_matrix_is_continuous(view);
  latch_matrix_unref(view);
  return continuous;
}

TEST(continuity_means_no_gap_between_rows) {
  LatchMatrix *pinned = matrix_new(LATCH_MEMORY_PINNED, grey_shape(6, 4)), *padded = letters();
  CHECK(is_continuous(pinned, (LatchRectangle){0, 1, 6, 3}));
  CHECK(is_continuous(pinned, (LatchRectangle){1, 1, 2, 1}));
  CHECK(!is_continuous(pinned, (LatchRectangle){0, 0, 5, 2}));
  CHECK(!latch_matrix_is_continuous(padded));
  latch_matrix_unref(pinned);
  latch_matrix_unref(padded);
}

TEST(ensure_replaces_only_a_matrix_that_differs) {
  LatchShape shape = grey_shape(6, 4);
  LatchMatrix *first = letters(), *matrix = latch_matrix_ref(first);
  CHECK_OK(latch_matrix_ensure(test_device(), LATCH_MEMORY_DEVICE, shape, &matrix));
  CHECK(matrix == first);
  CHECK_FAILS(latch_matrix_ensure(test_device(), LATCH_MEMORY_DEVICE, grey_shape(0, 4), &matrix),
              LATCH_ERROR_ARGUMENT, "0x4");
  CHECK(matrix == first);
  CHECK_OK(latch_matrix_ensure(test_device(), LATCH_MEMORY_PINNED, shape, &matrix));
  CHECK_EQUAL(latch_matrix_memory_kind(matrix), LATCH_MEMORY_PINNED);

  LatchShape others[] = {
      {7, 4, LATCH_U8, 1}, {7, 5, LATCH_U8, 1}, {7, 5, LATCH_S8, 1}, {7, 5, LATCH_S8, 2}};
  for (int i = 0; i < COUNT_OF(others); i++) {
    CHECK_OK(latch_matrix_ensure(test_device(), LATCH_MEMORY_PINNED, others[i], &matrix));
    shape = latch_matrix_shape(matrix);
    CHECK_BYTES(&shape, &others[i], sizeof shape);
  }
  latch_matrix_unref(matrix);
  check_text_and_free(first, "abcdefghijklmnopqrstuvwx");
}

typedef struct {
  char pixels[24], at_release[24];
  int releases;
} Loan;

static void note_release(void *user_data) {
  Loan *loan = user_data;
  memcpy(loan->at_release, loan->pixels, sizeof loan->pixels);
  loan->releases++;
}

TEST(wrapped_memory_is_released_once_after_its_last_view_and_its_work) {
  Loan loan = {0};
  LatchMatrix *source = letters(), *wrapped = NULL, *view = NULL;
  CHECK_FAILS(latch_matrix_wrap(test_device(), LATCH_MEMORY_HOST, grey_shape(6, 4), loan.pixels, 5,
                                note_release, &loan, &wrapped),
              LATCH_ERROR_ARGUMENT, "pitch of 5");
  CHECK_OK(latch_matrix_wrap(test_device(), LATCH_MEMORY_HOST, grey_shape(6, 4), loan.pixels, 6,
                             note_release, &loan, &wrapped));
  CHECK_OK(latch_matrix_rows(wrapped, 0, 4, &view));
  CHECK_OK(latch_matrix_copy(test_stream(), source, view));
  latch_matrix_unref(wrapped);
  CHECK_EQUAL(loan.releases, 0);
  latch_matrix_unref(view);
  CHECK_EQUAL(loan.releases, 1);
  CHECK_BYTES(loan.at_release, "abcdefghijklmnopqrstuvwx", sizeof loan.at_release);
  latch_matrix_unref(source);
}

TEST(device_memory_of_another_owner_can_be_wrapped_except_on_opencl) {
  LatchMatrix *owner = letters(), *wrapped = NULL;
  CHECK_OK(latch_matrix_wait(owner, LATCH_READ));
  LatchStatus status = latch_matrix_wrap(test_device(), LATCH_MEMORY_DEVICE, grey_shape(2, 2),
                                         (char *)latch_matrix_data(owner) + 1,
                                         latch_matrix_pitch(owner), NULL, NULL, &wrapped);
  if (testing_opencl()) {
    CHECK_FAILS(status, LATCH_ERROR_UNSUPPORTED, "upload the pixels");
  } else {
    CHECK_OK(status);
    check_text_and_free(wrapped, "bchi");
  }
  latch_matrix_unref(owner);
}

TEST(mapping_waits_for_writers_and_then_for_readers) {
  LatchMatrix *source = letters(), *pinned = NULL, *later = NULL;
  void *pixels = NULL;
  CHECK_OK(latch_matrix_clone(test_stream(), source, LATCH_MEMORY_PINNED, &pinned));
  CHECK_OK(latch_matrix_map(pinned, LATCH_READ, &pixels));
  CHECK_BYTES(pixels, "abcdefghijklmnopqrstuvwx", 24);
  CHECK_OK(latch_matrix_clone(test_stream(), pinned, LATCH_MEMORY_DEVICE, &later));
  CHECK_OK(latch_matrix_map(pinned, LATCH_WRITE, &pixels));
  memset(pixels, 0, 24);
  check_text_and_free(later, "abcdefghijklmnopqrstuvwx");

  CHECK_EQUAL(latch_matrix_is_mappable(source), testing_the_cpu());
  CHECK_EQUAL(latch_matrix_map(source, LATCH_READ, &pixels),
              testing_the_cpu() ? LATCH_OK : LATCH_ERROR_ARGUMENT);
  latch_matrix_unref(source);
  latch_matrix_unref(pinned);
}

static void check_cannot_make(LatchShape shape, LatchStatus status, const char *words) {
  LatchMatrix *matrix = (LatchMatrix *)&shape;
  uint64_t before = test_device_usage().allocations;
  CHECK_FAILS(latch_matrix_new(test_device(), LATCH_MEMORY_DEVICE, shape, &matrix), status, words);
  const LatchError *error = latch_last_error();
  CHECK(strstr(error->file, ".c") && *error->function && error->line > 0);
  CHECK(!matrix);
  CHECK_EQUAL(test_device_usage().allocations, before);
}

TEST(a_senseless_or_overflowing_shape_says_where_and_why) {
  check_cannot_make(grey_shape(5, 0), LATCH_ERROR_ARGUMENT, "5x0");
  check_cannot_make(grey_shape(-1, -1), LATCH_ERROR_ARGUMENT, "-1x-1");
  check_cannot_make((LatchShape){1, 1, LATCH_F64 + 1, 1}, LATCH_ERROR_ARGUMENT, "not a depth");
  check_cannot_make((LatchShape){1, 1, LATCH_U8, 0}, LATCH_ERROR_ARGUMENT, "channels");
  check_cannot_make((LatchShape){1, 1, LATCH_U8, 5}, LATCH_ERROR_ARGUMENT, "channels");
  check_cannot_make((LatchShape){1 << 27, 1, LATCH_F64, 4}, LATCH_ERROR_LIMIT, "overflows");
  check_cannot_make(grey_shape(INT_MAX, INT_MAX), LATCH_ERROR_LIMIT, "overflows");
}

TEST(a_view_out_of_range_is_refused) {
  LatchRectangle outside[] = {{-1, 0, 2, 2}, {0, -1, 2, 2},      {5, 0, 2, 1},  {0, 4, 1, 1},
                              {0, 0, 0, 1},  {INT_MAX, 0, 2, 1}, {1, 1, -1, 1}, {1, 1, 1, INT_MAX}};
  LatchMatrix *matrix = letters(), *view = matrix;
  const LatchStatus refused = LATCH_ERROR_ARGUMENT;
  for (int i = 0; i < COUNT_OF(outside); i++)
    CHECK_FAILS(latch_matrix_view(matrix, outside[i], &view), refused, "out of range");
  CHECK(!view);
  size_t last_row = 3 * latch_matrix_pitch(matrix);
  CHECK_FAILS(latch_matrix_reinterpret(matrix, last_row, grey_shape(7, 1), 7, &view), refused,
              "out of range");
  CHECK_FAILS(latch_matrix_reinterpret(matrix, SIZE_MAX, grey_shape(2, 1), 2, &view), refused,
              "out of range");
  CHECK_FAILS(latch_matrix_reinterpret(matrix, 0, grey_shape(1, 3), SIZE_MAX / 2 + 1, &view),
              LATCH_ERROR_LIMIT, "overflows");
  CHECK_FAILS(latch_matrix_reinterpret(matrix, 1, (LatchShape){1, 1, LATCH_U16, 1}, 2, &view),
              refused, "aligned");
  latch_matrix_unref(matrix);
}

TEST(a_refused_transfer_changes_nothing) {
  LatchMatrix *target = letters(), *left = NULL, *middle = NULL;
  LatchMatrix *wider = matrix_new(LATCH_MEMORY_DEVICE, grey_shape(7, 4));
  LatchMatrix *is_signed = matrix_new(LATCH_MEMORY_DEVICE, (LatchShape){6, 4, LATCH_S8, 1});
  CHECK_OK(latch_matrix_columns(target, 0, 3, &left));
  CHECK_OK(latch_matrix_columns(target, 2, 3, &middle));
  char zeros[24] = {0};
  const LatchStatus refused = LATCH_ERROR_ARGUMENT;
  CHECK_FAILS(latch_matrix_copy(test_stream(), wider, target), refused, "7x4");
  CHECK_FAILS(latch_matrix_copy(test_stream(), is_signed, target), refused, "depth");
  CHECK_FAILS(latch_matrix_copy(test_stream(), left, middle), refused, "overlap");
  CHECK_FAILS(latch_matrix_copy(NULL, NULL, target), refused, "NULL");
  CHECK_FAILS(latch_matrix_upload(test_stream(), zeros, 5, target), refused, "pitch");
  CHECK_FAILS(latch_matrix_upload(test_stream(), zeros, ((size_t)1 << 32) + 6, target),
              LATCH_ERROR_LIMIT, "pitch");
  CHECK_FAILS(latch_matrix_download(test_stream(), target, zeros, 5), refused, "pitch");
  CHECK_BYTES(zeros, check_allocate(sizeof zeros), sizeof zeros);
  check_text_and_free(target, "abcdefghijklmnopqrstuvwx");
  LatchMatrix *others[] = {left, middle, wider, is_signed};
  for (int i = 0; i < COUNT_OF(others); i++)
    latch_matrix_unref(others[i]);
}

TEST(huge_blocks_that_take_turns_are_reused_and_ever_new_ones_are_not_hoarded) {
  const int side = 16384;
  LatchMatrix *matrix;
  latch_device_trim(test_device());
  LatchDeviceUsage before = test_device_usage();
  for (int turn = 0; turn < 4; turn++) {
    LatchShape shape = grey_shape(side + 128 * (1 + turn % 2), side);
    CHECK_OK(latch_matrix_new(test_device(), LATCH_MEMORY_DEVICE, shape, &matrix));
    latch_matrix_unref(matrix);
  }
  CHECK_EQUAL(test_device_usage().allocations - before.allocations, 2);
  latch_device_trim(test_device());
  for (int mebibytes = 16; mebibytes < 40; mebibytes++) {
    LatchShape shape = grey_shape(side, 64 * mebibytes);
    CHECK_OK(latch_matrix_new(test_device(), LATCH_MEMORY_DEVICE, shape, &matrix));
    latch_matrix_unref(matrix);
  }
  CHECK(test_device_usage().device_bytes - before.device_bytes <= (256 + 5 * 40) << 20);
  latch_device_trim(test_device());
}

TEST(frames_of_one_size_allocate_nothing_and_trimming_frees_the_cache) {
  enum {
    WARM_UP = 10
  };
  latch_device_trim(test_device());
  LatchDeviceUsage before = test_device_usage(), warm = before;
  for (int frame = 0; frame < 10 * WARM_UP; frame++) {
    LatchMatrix *picture = letters(), *result = NULL;
    CHECK_OK(latch_matrix_clone(test_stream(), picture, LATCH_MEMORY_PINNED, &result));
    latch_matrix_unref(picture);
    check_text_and_free(result, "abcdefghijklmnopqrstuvwx");
    if (frame == WARM_UP)
      warm = test_device_usage();
  }
  CHECK(warm.allocations > before.allocations && warm.device_bytes > before.device_bytes);
  CHECK_EQUAL(test_device_usage().allocations, warm.allocations);
  latch_device_trim(test_device());
  CHECK_EQUAL(test_device_usage().device_bytes, before.device_bytes);
  CHECK_EQUAL(test_device_usage().pinned_bytes, before.pinned_bytes);
}
