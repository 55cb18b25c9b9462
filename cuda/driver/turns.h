/* Lets the driver calls that create or destroy something go ahead of those that queue work.
 *
 * The driver takes one lock shared for launches, copies and events, and exclusively to create or
 * destroy, and it favours the sharers. Thirty busy pipelines never all let go of it at once, so one
 * that started beside them would wait for ever. */
#pragma once

#include <cuda.h>

/* Around such a call. The second returns `result`. */
void latch_turn_begin(void);
CUresult latch_turn_end(CUresult result);

/* Pauses while such a call is under way. This is no lock: the pause is short however long that call
 * takes, as it may itself be waiting for the caller's work. */
void latch_turn_give_way(void);
