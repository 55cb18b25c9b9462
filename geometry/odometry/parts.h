/* A keyframe's loops are shared among threads in a fixed number of parts, and sums are added in the
 * order of the parts. So no result depends on how many threads there are. */
#pragma once

#include "core/common/thread_pool.h"

enum {
  PARTS = 16
};

/* The first of a part's items. Part number PARTS gives the end of the last. */
static inline int part_start(int part, int count) {
  return part * count / PARTS;
}
