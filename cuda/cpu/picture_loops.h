/* Lets the compiler make vector code of plain loops over a picture's samples. */
#pragma once

#include "cpu.h"

/* Runs `statement` with a constant named `step` that equals `value`, which is 1 to 4. */
#define WITH_CONSTANT_STEP(value, statement) \
  switch (value) {                           \
    STEP_CASE(1, statement)                  \
    STEP_CASE(2, statement)                  \
    STEP_CASE(3, statement)                  \
    STEP_CASE(4, statement)                  \
  }
#define STEP_CASE(value, statement) \
  case value: {                     \
    const int step = value;         \
    statement;                      \
    break;                          \
  }

typedef void (*PictureTask)(const void *job, int index, int worker);

/* Defines name(), which gives a task that runs the inline function body(job, index), compiled for
 * the widest vectors that this processor has. */
#ifdef __x86_64__
#define LATCH_VECTOR_TASK(name, body)                                          \
  static void name##_plain(const void *job, int index, int worker) {           \
    body(job, index);                                                          \
  }                                                                            \
  LATCH_AVX2 static void name##_avx2(const void *job, int index, int worker) { \
    body(job, index);                                                          \
  }                                                                            \
  static PictureTask name(void) {                                              \
    return latch_cpu_has_avx2() ? name##_avx2 : name##_plain;                  \
  }
#else
#define LATCH_VECTOR_TASK(name, body)                                \
  static void name##_plain(const void *job, int index, int worker) { \
    body(job, index);                                                \
  }                                                                  \
  static PictureTask name(void) {                                    \
    return name##_plain;                                             \
  }
#endif
