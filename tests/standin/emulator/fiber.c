#include "fiber.h"

#include <stdint.h>
#include <stdlib.h>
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

struct Fiber {
#ifdef __x86_64__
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

#ifdef __x86_64__
/* swapcontext() makes a system call each time, and a warp's shuffle is 32 switches. */
void fiber_swap_stacks(void **from, void *to);
__asm__(".pushsection .text\n"
        ".globl fiber_swap_stacks\n"
        ".hidden fiber_swap_stacks\n"
        "fiber_swap_stacks:\n"
        "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rdi)\n"
        "  mov %rsi, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "  ret\n"
        ".popsection");

static void prepare(Fiber *fiber, size_t usable_bytes) {
  const int saved_registers = 6;
  uintptr_t *top = (uintptr_t *)((char *)fiber->stack + usable_bytes);
  *--top = 0; /* where begin() would return to */
  *--top = (uintptr_t)begin;
  fiber->stack_pointer = top - saved_registers;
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
