#pragma once

#include "portable.h"

/* The planes' widths count bytes. */
typedef struct CopyJob {
  Plane source, target;
} CopyJob;
