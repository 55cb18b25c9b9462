/* Whichever driver call, allocation or kernel fails, the caller gets an error or the right result,
 * nothing leaks, and the next attempt works. */
#include "common/inspect.h"
#include "common/scenarios.h"

#include <stdio.h>

/* Runs the scenario with a failure at the Nth chance, for every N. Returns how many of those ended
 * in `expected`; the others must have given the CPU's result. */
static int fail_each_in_turn(const Scenario *scenario, StandinSetting countdown,
                             LatchStatus expected) {
  uint64_t right, digest;
  int reported = 0;
  CHECK_OK(scenario_run(scenario, LATCH_DEVICE_CPU, 0, &right));
  CHECK_OK(scenario_run(scenario, LATCH_DEVICE_CUDA, 0, &digest));
  for (long n = 1, unspent = 0; unspent == 0; n++) {
    char when[64];
    snprintf(when, sizeof when, "%s, failure %ld", scenario->name, n);
    driver_set(countdown, n);
    LatchStatus status = scenario_run(scenario, LATCH_DEVICE_CUDA, 0, &digest);
    unspent = standin_find()->get(countdown);
    driver_set(countdown, 0);

    if (status == LATCH_OK) {
      CHECK_THAT(digest == right, "%s: a wrong result and no error", when);
    } else {
      const char *message = latch_last_error()->message;
      CHECK_THAT(unspent == 0, "%s: failed with nothing injected: %s", when, message);
      CHECK_THAT(status == expected, "%s: status %d: %s", when, status, message);
      reported++;
    }
    check_driver_is_left_clean(when);
  }
  return reported;
}

TEST(any_driver_call_may_fail) {
  for (int i = 0; i < scenario_count; i++)
    CHECK(fail_each_in_turn(&scenarios[i], STANDIN_FAIL_CALL, LATCH_ERROR_DRIVER) > 0);
}

/* liblatch may empty its cache and try again, so these need not be reported. */
TEST(any_allocation_may_fail) {
  for (int i = 0; i < scenario_count; i++)
    fail_each_in_turn(&scenarios[i], STANDIN_FAIL_ALLOCATION, LATCH_ERROR_MEMORY);
}
