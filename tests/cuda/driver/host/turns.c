/* Work on a GPU gives way to a driver call that creates or destroys something, but not for ever. */
#include "../common/scenarios.h"
#include "check.h"

#include "cuda/driver/turns.h"

TEST(work_goes_on_beside_a_call_that_never_ends) {
  uint64_t right, digest;
  CHECK_OK(scenario_run(&scenarios[0], LATCH_DEVICE_CPU, 0, &right));
  latch_turn_begin();
  LatchStatus status = scenario_run(&scenarios[0], LATCH_DEVICE_CUDA, 0, &digest);
  latch_turn_end(CUDA_SUCCESS);
  CHECK_OK(status);
  CHECK_EQUAL(digest, right);
}
