/* Short uses of liblatch from start to end, written as a careful application would: each stops at
 * its first failure, releases everything, and folds what it read back into a digest. */
#pragma once

#include <latch/stream.h>

/* Skips `call` once something has failed. */
#define THEN(call) (status = status == LATCH_OK ? (call) : status)

typedef struct {
  const char *name;
  LatchStatus (*run)(LatchStream *first, LatchStream *second, uint64_t *digest);
} Scenario;

extern const Scenario scenarios[];
extern const int scenario_count;

/* The stabiliser with its own tracks, which is too slow to repeat on the stand-in driver. */
extern const Scenario tripod_scenario;

/* The stabiliser with threads, whose calls come in no fixed order. */
extern const Scenario backlog_scenario;

/* Opens the device and two streams on it, runs the scenario, and closes them. */
LatchStatus scenario_run(const Scenario *scenario, LatchDeviceKind kind, int index,
                         uint64_t *digest);
