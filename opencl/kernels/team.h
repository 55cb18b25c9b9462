/* OpenCL's side of the primitives that ops/track and ops/epipolar are written in: see cpu/team.h.
 * Without subgroups every sum over a team would cost barriers, so a team is one work-item. A crew
 * is a work-group. atomic_max() is OpenCL's own. */
#pragma once

#include "group.h"

enum {
  TEAM = 1,
  CREW = MAX_GROUP,
};

#define LATCH_KEEP_LOOP _Pragma("unroll 1")
#define LATCH_TEAMWORK LATCH_INLINE
/* One item loops over a whole window here. NVIDIA's compiler would take minutes to unroll that. */
#define FOR_SHARE(k, count) LATCH_KEEP_LOOP for (int k = 0; k < (count); k++)
#define FOR_SQUARE_SHARE(k, column, row, side)                                                  \
  LATCH_KEEP_LOOP for (int row = 0; row < (side); row++) for (int column = 0, k = row * (side); \
                                                              column < (side); column++, k++)

typedef int16_t Narrow;

#define team_item(share, number) ((share)[number])
#define team_member() 0
#define team_wait()
#define team_sum(value) (value)
#define team_min(value) ((uint32_t)(value))
#define team_max(value) ((uint32_t)(value))

typedef __local GroupSums *Crew;

#define crew_member item_index
#define crew_sum_before group_sum_before

#define atomic_swap atomic_xchg
#define shared_add atomic_add
