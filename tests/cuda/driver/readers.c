/* However many streams read one matrix, queueing a read neither waits nor hides an error. */
#include "common/inspect.h"
#include "devices.h"

#include <latch/elementwise.h>

enum {
  READERS = 20,
  SIDE = 8,
};

static LatchMatrix *matrix_on(LatchStream *stream) {
  LatchMatrix *matrix = NULL;
  CHECK_OK(latch_matrix_new(latch_stream_device(stream), LATCH_MEMORY_DEVICE,
                            grey_shape(SIDE, SIDE), &matrix));
  CHECK_OK(latch_matrix_fill(NULL, (double[]){1}, NULL, matrix));
  return matrix;
}

TEST(the_last_of_many_readers_costs_what_the_first_does) {
  LatchStream *writer = open_stream(0), *readers[READERS];
  LatchMatrix *shared = matrix_on(writer), *copies[READERS];
  for (int i = 0; i < READERS; i++) {
    readers[i] = open_stream(0);
    copies[i] = matrix_on(writer);
  }
  CHECK_OK(latch_matrix_copy(NULL, shared, copies[0])); /* loads the kernel */
  long first_cost = 0;
  for (int i = 0; i < READERS; i++) {
    long before = driver_count(STANDIN_CALLS, STANDIN_ALL_GPUS);
    CHECK_OK(latch_matrix_copy(readers[i], shared, copies[i]));
    long cost = driver_count(STANDIN_CALLS, STANDIN_ALL_GPUS) - before;
    first_cost = i == 0 ? cost : first_cost;
    CHECK_EQUAL(cost, first_cost);
  }

  /* Any call that fails must be reported. The first pushes the context, which never fails. */
  LatchStream *late = open_stream(0);
  LatchMatrix *spare = matrix_on(writer);
  for (long n = 2, unspent = 0; unspent == 0; n++) {
    driver_set(STANDIN_FAIL_CALL, n);
    LatchStatus status = latch_matrix_copy(late, shared, spare);
    unspent = standin_find()->get(STANDIN_FAIL_CALL);
    driver_set(STANDIN_FAIL_CALL, 0);
    CHECK_EQUAL(status, unspent == 0 ? LATCH_ERROR_DRIVER : LATCH_OK);
  }
  latch_matrix_unref(spare);
  latch_stream_free(late);

  CHECK_OK(latch_matrix_fill(writer, (double[]){2}, NULL, shared));
  CHECK_OK(latch_stream_finish(writer));
  for (int i = 0; i < READERS; i++) {
    CHECK_EQUAL(*(const uint8_t *)matrix_pixels(copies[i]), 1);
    latch_matrix_unref(copies[i]);
    latch_stream_free(readers[i]);
  }
  latch_matrix_unref(shared);
  latch_stream_free(writer);
  check_driver_is_left_clean("at the end");
}
