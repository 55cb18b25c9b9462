/* Measures and plans frames while the caller queues later ones. Each stage needs its own result for
 * the frame before, so one frame's work cannot be shared out. But with a thread for each stage, the
 * stages work on different frames at once. They do what the caller would, so the results are the
 * same. */
#pragma once

#include "planner.h"
#include "thumbnail.h"

#include <latch/match.h>

typedef struct Backlog Backlog;

/* `depth` frames can be under way. While any is, the meter and the planner are the backlog's. */
LatchStatus latch_backlog_new(int depth, Meter *meter, Planner *planner, Backlog **backlog);
void latch_backlog_free(Backlog *backlog);

/* The frame's points are those of `tracked`, which may still be queued. If that is NULL they are
 * copied from `points`, of which otherwise only the raster is read. */
LatchStatus latch_backlog_add(Backlog *backlog, Framing framing, TrackedPoints points,
                              LatchMatches *tracked, const Thumbnails *thumbnails);

/* Blocks until only the latest `pending` frames can be under way. `backlog` may be NULL.
 *
 * A frame that could not be measured is planned as a cut. The first call that waits for it, which
 * may be latch_backlog_add(), reports the failure. */
LatchStatus latch_backlog_wait(Backlog *backlog, int pending);

/* A frame that finds the planner full takes the oldest step out of it. This is the grid which that
 * gave, for a frame that has been waited for and has `later` frames after it. */
const Point *latch_backlog_grid(const Backlog *backlog, int later);
