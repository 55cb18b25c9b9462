/* Stacks that one host thread switches between by itself. */
#pragma once

typedef struct Fiber Fiber;

/* The fiber calls `body`, which must never return, when it is first entered. */
Fiber *fiber_new(void (*body)(void));
void fiber_free(Fiber *fiber);

/* Suspends `from`, which is running, and resumes `to`. NULL means the host thread's own stack. */
void fiber_switch(Fiber *from, Fiber *to);
