/* Arrangements: which three patches each bit of a LATCH descriptor compares.
 *
 * Descriptors can be matched only if one arrangement made them. latch-train learns new ones. */
#pragma once

#include <latch/base.h>

LATCH_BEGIN_DECLS

enum {
  LATCH_TRIPLET_COUNT = 512,
  LATCH_WINDOW_SIDE = 24, /* samples, two pixels of the keypoint's pyramid level apart */
  LATCH_PATCH_SIDE = 4,
};

/* The top left samples of three patches in the window. The bit is set if the first is nearer to
 * the second than to the third, by the sum of squared differences. */
typedef struct {
  struct {
    uint8_t x, y;
  } patches[3];
} LatchTriplet;

typedef struct LatchArrangement LatchArrangement;

/* The built-in arrangement, which lasts for ever. */
LATCH_API LatchArrangement *latch_arrangement_default(void);

/* From LATCH_TRIPLET_COUNT triplets. Triplet i gives bit i % 8 of byte i / 8. */
LATCH_API LatchStatus latch_arrangement_new(const LatchTriplet *triplets,
                                            LatchArrangement **arrangement);

/* The text format that latch-train writes. Saving overwrites the file, also if it then fails. */
LATCH_API LatchStatus latch_arrangement_save(const LatchArrangement *arrangement, const char *path);
LATCH_API LatchStatus latch_arrangement_load(const char *path, LatchArrangement **arrangement);

LATCH_API LatchArrangement *latch_arrangement_ref(LatchArrangement *arrangement);
LATCH_API void latch_arrangement_unref(LatchArrangement *arrangement);

LATCH_API const LatchTriplet *latch_arrangement_triplets(const LatchArrangement *arrangement);

/* Sixteen hexadecimal digits, which follow from the triplets alone. */
LATCH_API const char *latch_arrangement_id(const LatchArrangement *arrangement);

LATCH_END_DECLS
