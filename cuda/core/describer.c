#include "describer_private.h"

LatchDescriber *latch_describer_ref(LatchDescriber *describer) {
  return describer;
}

void latch_describer_unref(LatchDescriber *describer) {
}
