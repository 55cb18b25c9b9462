/* Arrangements: which three patches each bit of a LATCH descriptor compares.
 *
 * Descriptors can be matched only if one arrangement made them. latch-train learns new ones. */
#pragma once

#include <latch/base.h>

LATCH_BEGIN_DECLS

typedef struct LatchArrangement LatchArrangement;

/* The built-in arrangement, which lasts for ever. */
LATCH_API LatchArrangement *latch_arrangement_default(void);

/* Reads a file that latch-train wrote. */
LATCH_API LatchStatus latch_arrangement_load(const char *path, LatchArrangement **arrangement);

LATCH_API LatchArrangement *latch_arrangement_ref(LatchArrangement *arrangement);
LATCH_API void latch_arrangement_unref(LatchArrangement *arrangement);

/* Sixteen hexadecimal digits, which follow from the triplets alone. */
LATCH_API const char *latch_arrangement_id(const LatchArrangement *arrangement);

LATCH_END_DECLS
