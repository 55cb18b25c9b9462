#include "fiber.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum {
  STACK_BYTES = 256 << 10, /* of address space: a kernel touches a page or two */
  STAGGER_BYTES = 320,     /* stacks that end at the same offset would share their cache sets */
  STAGGER_STEPS = 64,
};

/* swapcontext() makes a system call each time, and a warp's shuffle is 32 switches. So where it
 * can, a switch only pushes the registers that a call must keep, and pops the other fiber's. */
#if defined __x86_64__
#define SWAP_STACKS                                                    \
  "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n" \
  "mov %rsp, (%rdi); mov %rsi, %rsp\n"                                 \
  "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
enum {
  FRAME_WORDS = 8, /* the last is where begin() would return to */
  RETURN_WORD = 6,
};
#elif defined __aarch64__
#define SWAP_STACKS                                                             \
  "stp x29, x30, [sp, -160]!; stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]\n" \
  "stp x23, x24, [sp, 48]; stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]\n"    \
  "stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]\n"    \
  "stp d14, d15, [sp, 144]\n"                                                   \
  "mov x2, sp; str x2, [x0]; mov sp, x1\n"                                      \
  "ldp d14, d15, [sp, 144]\n"                                                   \
  "ldp d12, d13, [sp, 128]; ldp d10, d11, [sp, 112]; ldp d8, d9, [sp, 96]\n"    \
  "ldp x27, x28, [sp, 80]; ldp x25, x26, [sp, 64]; ldp x23, x24, [sp, 48]\n"    \
  "ldp x21, x22, [sp, 32]; ldp x19, x20, [sp, 16]; ldp x29, x30, [sp], 160\n"
enum {
  FRAME_WORDS = 20,
  RETURN_WORD = 1, /* x30 */
};
#endif

struct Fiber {
#ifdef SWAP_STACKS
  void *stack_pointer;
#else
  ucontext_t context;
#endif
  void (*body)(void);
  void *stack;
  size_t stack_bytes;
};

/* Checks would take longer than the switch itself. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

static Fiber host;
static Fiber *leaving, *entering;

#ifdef __SANITIZE_ADDRESS__
UNCHECKED static void announce_departure(void **frames) {
  __sanitizer_start_switch_fiber(frames, entering->stack, entering->stack_bytes);
}

UNCHECKED static void announce_arrival(void *frames) {
  __sanitizer_finish_switch_fiber(frames, (const void **)&leaving->stack, &leaving->stack_bytes);
}
#else
#define announce_departure(frames) ((void)(frames))
#define announce_arrival(frames) ((void)(frames))
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

static void begin(void) {
  announce_arrival(NULL);
  entering->body();
}

#ifdef SWAP_STACKS
void fiber_swap_stacks(void **from, void *to);
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl fiber_swap_stacks\n"
        ".hidden fiber_swap_stacks\n"
        "fiber_swap_stacks:\n" SWAP_STACKS "ret\n"
        ".popsection");

static void prepare(Fiber *fiber, size_t usable_bytes) {
  uintptr_t *frame = (uintptr_t *)((char *)fiber->stack + usable_bytes) - FRAME_WORDS;
  memset(frame, 0, FRAME_WORDS * sizeof *frame);
  frame[RETURN_WORD] = (uintptr_t)begin;
  fiber->stack_pointer = frame;
}

UNCHECKED static void swap(void) {
  fiber_swap_stacks(&leaving->stack_pointer, entering->stack_pointer);
}
#else
static void prepare(Fiber *fiber, size_t usable_bytes) {
  getcontext(&fiber->context);
  fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = usable_bytes};
  makecontext(&fiber->context, begin, 0);
}

UNCHECKED static void swap(void) {
  swapcontext(&leaving->context, &entering->context);
}
#endif

Fiber *fiber_new(void (*body)(void)) {
  static size_t made;
  Fiber *fiber = malloc(sizeof *fiber);
  void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
  if (!fiber || stack == MAP_FAILED || mprotect(stack, getpagesize(), PROT_NONE) != 0)
    abort();
  *fiber = (Fiber){.body = body, .stack = stack, .stack_bytes = STACK_BYTES};
  prepare(fiber, STACK_BYTES - made++ % STAGGER_STEPS * STAGGER_BYTES);
  return fiber;
}

void fiber_free(Fiber *fiber) {
  ASAN_UNPOISON_MEMORY_REGION(fiber->stack, STACK_BYTES);
  munmap(fiber->stack, STACK_BYTES);
  free(fiber);
}

UNCHECKED void fiber_switch(Fiber *from, Fiber *to) {
  void *frames = NULL;
  leaving = from ? from : &host;
  entering = to ? to : &host;
  announce_departure(&frames);
  swap();
  announce_arrival(frames);
}
