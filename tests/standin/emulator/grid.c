/* Blocks run one after another. Within a block a thread runs until it has to wait, and a warp runs
 * until none of its lanes can, which is as far apart as a GPU may let them drift. Lanes, warps and
 * blocks are taken in another order on each launch, so that a missing barrier changes the result.
 * A thread holds a fiber only from its start to its end: a kernel that never waits needs one. */
#include "grid.h"

#include "fiber.h"

#include <stdlib.h>
#include <string.h>

enum {
  MAX_WARPS = GRID_MAX_THREADS / GRID_WARP,
  SHARED_ALIGNMENT = 16,
};

typedef struct {
  uint32_t live, ready, meeting; /* a bit for each lane */
  uint32_t masks[GRID_WARP];
  GridCombine *combines[GRID_WARP];
  void *notes[GRID_WARP];
} Warp;

GridIndex threadIdx, blockIdx, blockDim, gridDim;
uint8_t *grid_shared_memory;
int grid_capability;

static GridKernel *kernels;

static struct {
  const GridLaunch *launch;
  const char *fault;
  bool backwards;
  GridIndex indices[GRID_MAX_THREADS];
  Warp warps[MAX_WARPS];
  uint32_t ready_warps;
  int thread; /* the one that is running */
  int live_threads;
  int at_barrier, votes, counted_votes;
} block;

static struct {
  Fiber *running;
  Fiber *of_thread[GRID_MAX_THREADS];
  Fiber *idle[GRID_MAX_THREADS];
  int idle_count;
} fibers;

void grid_add_kernel(GridKernel *kernel) {
  kernel->next = kernels;
  kernels = kernel;
}

GridKernel *grid_find_kernel(const char *name) {
  GridKernel *kernel = kernels;
  while (kernel && strcmp(kernel->name, name) != 0)
    kernel = kernel->next;
  return kernel;
}

static void enter(Fiber *next) {
  Fiber *previous = fibers.running;
  fibers.running = next;
  if (next != previous)
    fiber_switch(previous, next);
}

void grid_fault(const char *cause) {
  block.fault = cause;
  enter(NULL);
  abort();
}

static int first_of(uint32_t bits) {
  return block.backwards ? GRID_WARP - 1 - __builtin_clz(bits) : __builtin_ctz(bits);
}

static void make_ready(Warp *warp, uint32_t lanes) {
  warp->ready |= lanes;
  if (lanes)
    block.ready_warps |= 1U << (warp - block.warps);
}

static void run_threads(void);

/* Returns when the caller's turn comes again. */
static void pass_turn(void) {
  if (!block.ready_warps) {
    if (block.live_threads > 0)
      block.fault = "deadlocked: its threads wait at different barriers or warp operations";
    enter(NULL);
    return;
  }
  int warp = first_of(block.ready_warps);
  int lane = first_of(block.warps[warp].ready);
  block.warps[warp].ready &= ~(1U << lane);
  if (!block.warps[warp].ready)
    block.ready_warps &= ~(1U << warp);

  block.thread = warp * GRID_WARP + lane;
  threadIdx = block.indices[block.thread];
  Fiber **fiber = &fibers.of_thread[block.thread];
  if (!*fiber)
    *fiber = fibers.idle_count > 0 ? fibers.idle[--fibers.idle_count] : fiber_new(run_threads);
  enter(*fiber);
}

static void open_barrier_if_full(void) {
  if (block.at_barrier == 0 || block.at_barrier < block.live_threads)
    return;
  block.counted_votes = block.votes;
  block.at_barrier = block.votes = 0;
  for (int i = 0; i < MAX_WARPS; i++)
    make_ready(&block.warps[i], block.warps[i].live);
}

int grid_meet_block(bool vote) {
  block.at_barrier++;
  block.votes += vote;
  open_barrier_if_full();
  pass_turn();
  return block.counted_votes;
}

static void end_meeting_if_full(Warp *warp, int lane) {
  uint32_t lanes = warp->masks[lane] & warp->live;
  if (lanes & ~warp->meeting)
    return;
  for (uint32_t rest = lanes; rest; rest &= rest - 1) {
    int other = __builtin_ctz(rest);
    if (warp->masks[other] != warp->masks[lane] || warp->combines[other] != warp->combines[lane])
      return;
  }
  warp->combines[lane](warp->notes, lanes);
  warp->meeting &= ~lanes;
  make_ready(warp, lanes);
}

void grid_meet_warp(uint32_t mask, void *note, GridCombine *combine) {
  Warp *warp = &block.warps[block.thread / GRID_WARP];
  int lane = block.thread % GRID_WARP;
  if (!(mask >> lane & 1))
    grid_fault("gave a warp operation a mask without the calling lane");
  warp->masks[lane] = mask;
  warp->notes[lane] = note;
  warp->combines[lane] = combine;
  warp->meeting |= 1U << lane;
  end_meeting_if_full(warp, lane);
  pass_turn();
}

/* Nobody waits for a thread that has exited. */
static void end_thread(void) {
  Warp *warp = &block.warps[block.thread / GRID_WARP];
  warp->live &= ~(1U << block.thread % GRID_WARP);
  block.live_threads--;
  for (uint32_t rest = warp->meeting; rest; rest &= (rest - 1) & warp->meeting)
    end_meeting_if_full(warp, __builtin_ctz(rest));
  open_barrier_if_full();
  fibers.of_thread[block.thread] = NULL;
  fibers.idle[fibers.idle_count++] = fibers.running;
}

static void run_threads(void) {
  for (;;) {
    block.launch->kernel->run(block.launch->job);
    end_thread();
    pass_turn();
  }
}

static void run_block(int thread_count) {
  memset(grid_shared_memory, GRID_POISON, block.launch->shared_bytes);
  block.live_threads = thread_count;
  for (int first = 0; first < thread_count; first += GRID_WARP) {
    Warp *warp = &block.warps[first / GRID_WARP];
    warp->live = thread_count - first >= GRID_WARP ? ~0U : (1U << (thread_count - first)) - 1;
    make_ready(warp, warp->live);
  }
  pass_turn();
}

static void abandon_block(void) {
  for (int i = 0; i < GRID_MAX_THREADS; i++) {
    if (fibers.of_thread[i])
      fiber_free(fibers.of_thread[i]);
    fibers.of_thread[i] = NULL;
  }
  memset(&block, 0, sizeof block);
}

static GridIndex index_in(GridIndex size, uint64_t position) {
  return (GridIndex){position % size.x, position / size.x % size.y, position / size.x / size.y};
}

const char *grid_run(const GridLaunch *launch) {
  const uint64_t prime_stride = 2654435761; /* above any block count, so it visits them all */
  uint64_t turn = launch->kernel->launches++;
  uint64_t block_count = (uint64_t)launch->blocks.x * launch->blocks.y * launch->blocks.z;
  int thread_count = (int)(launch->threads.x * launch->threads.y * launch->threads.z);

  if (posix_memalign((void **)&grid_shared_memory, SHARED_ALIGNMENT, launch->shared_bytes) != 0)
    abort();
  gridDim = launch->blocks;
  blockDim = launch->threads;
  grid_capability = launch->capability;
  block.launch = launch;
  block.backwards = turn % 2 == 0;
  for (int i = 0; i < thread_count; i++)
    block.indices[i] = index_in(blockDim, i);

  for (uint64_t i = 0; i < block_count && !block.fault; i++) {
    uint64_t position = (i + turn) * prime_stride % block_count;
    blockIdx = index_in(gridDim, block.backwards ? block_count - 1 - position : position);
    run_block(thread_count);
  }

  free(grid_shared_memory);
  const char *fault = block.fault;
  if (fault)
    abandon_block();
  return fault;
}
