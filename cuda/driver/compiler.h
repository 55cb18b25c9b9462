/* Compiling CUDA source with NVRTC, which is opened at run time. Any thread may call these. */
#pragma once

#include <latch/kernel.h>

typedef struct {
  char *code; /* a cubin or, for a GPU that is newer than NVRTC, PTX */
  size_t size;
  char *symbol; /* the kernel's name in the code */
} LatchCompilation;

/* Gives a remembered compilation if there is one. */
LatchStatus latch_compile(const LatchDeviceInfo *gpu, const LatchKernelSettings *settings,
                          const LatchCompilation **compilation);

/* Accepts NULL. */
void latch_compilation_release(const LatchCompilation *compilation);
