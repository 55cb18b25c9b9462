#pragma once

#include "cpu.h"

/* `count` includes the thread that calls latch_workers_run(). NULL if memory is short. */
LatchWorkers *latch_workers_new(int count);
void latch_workers_free(LatchWorkers *workers);
