/* Contexts, and each thread's stack of them. */
#include "driver.h"

#include <stdlib.h>

enum {
  MAX_DEPTH = 16,
};

static struct CUctx_st primary_contexts[STANDIN_GPU_COUNT];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

CUcontext current_context(void) {
  return depth > 0 ? stack[depth - 1] : NULL;
}

static void hold(CUcontext context, CUdevice device) {
  context->device = device;
  context->gpu = gpu_of_device(device);
  context->holds++;
  counters[context->gpu][STANDIN_CONTEXTS]++;
}

/* A real driver frees what the context still owns. Here that stays counted, as the leak it is. */
static void release(CUcontext context) {
  counters[context->gpu][STANDIN_CONTEXTS]--;
  if (--context->holds == 0) {
    context_finish(context);
    context->fault = CUDA_SUCCESS;
  }
}

static CUresult push(CUcontext context) {
  EXPECT(context && context->holds > 0, CUDA_ERROR_INVALID_CONTEXT, "the context is not alive");
  EXPECT(depth < MAX_DEPTH, CUDA_ERROR_INVALID_VALUE, "contexts are pushed and not popped");
  stack[depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  ENTER(NEEDS_INIT);
  if (gpu_of_device(device) < 0)
    return CUDA_ERROR_INVALID_DEVICE;
  *context = &primary_contexts[gpu_of_device(device)];
  hold(*context, device);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  ENTER_RELEASE(NEEDS_INIT);
  int gpu = gpu_of_device(device);
  EXPECT(gpu >= 0 && primary_contexts[gpu].holds > 0, CUDA_ERROR_INVALID_CONTEXT,
         "the context is not held");
  release(&primary_contexts[gpu]);
  return call.outcome;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
  ENTER(NEEDS_INIT);
  if (gpu_of_device(device) < 0)
    return CUDA_ERROR_INVALID_DEVICE;
  *flags = 0;
  *active = primary_contexts[gpu_of_device(device)].holds > 0;
  return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *more, unsigned flags, CUdevice device)
#else
CUresult cuCtxCreate(CUcontext *context, unsigned flags, CUdevice device)
#endif
{
  ENTER(NEEDS_INIT);
  if (gpu_of_device(device) < 0)
    return CUDA_ERROR_INVALID_DEVICE;
  *context = allocate_zeroed(sizeof **context);
  hold(*context, device);
  return push(*context);
}

CUresult cuCtxDestroy(CUcontext context) {
  ENTER_RELEASE(NEEDS_INIT);
  EXPECT(context != &primary_contexts[context->gpu], CUDA_ERROR_INVALID_CONTEXT,
         "a primary context cannot be destroyed");
  release(context);
  depth -= context == current_context();
  free(context);
  return call.outcome;
}

/* Never made to fail: without it a caller could release nothing. */
CUresult cuCtxPushCurrent(CUcontext context) {
  ENTER_RELEASE(NEEDS_INIT);
  return push(context);
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  ENTER_RELEASE(NEEDS_INIT);
  EXPECT(depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  depth--;
  if (context)
    *context = stack[depth];
  return call.outcome;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
  ENTER(NEEDS_INIT);
  *context = current_context();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  ENTER(NEEDS_CONTEXT);
  *device = current_context()->device;
  return CUDA_SUCCESS;
}
