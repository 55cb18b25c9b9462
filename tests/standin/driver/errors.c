/* Names and descriptions of the results that the stand-in returns. */
#include "driver.h"

typedef struct {
  CUresult result;
  const char *name, *description;
} Error;

#define NAMED(result) result, #result
static const Error errors[] = {
    {NAMED(CUDA_SUCCESS), "no error"},
    {NAMED(CUDA_ERROR_INVALID_VALUE), "an argument is wrong"},
    {NAMED(CUDA_ERROR_OUT_OF_MEMORY), "out of memory"},
    {NAMED(CUDA_ERROR_NOT_INITIALIZED), "the driver is not initialised"},
    {NAMED(CUDA_ERROR_NO_DEVICE), "no GPU is visible"},
    {NAMED(CUDA_ERROR_INVALID_DEVICE), "there is no such GPU"},
    {NAMED(CUDA_ERROR_INVALID_CONTEXT), "the context is wrong"},
    {NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED), "the context is gone"},
    {NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU), "the module has no code for this GPU"},
    {NAMED(CUDA_ERROR_UNSUPPORTED_PTX_VERSION), "the module is newer than the driver"},
    {NAMED(CUDA_ERROR_OPERATING_SYSTEM), "a test made this call fail"},
    {NAMED(CUDA_ERROR_INVALID_HANDLE), "a handle is wrong"},
    {NAMED(CUDA_ERROR_NOT_FOUND), "nothing has that name"},
    {NAMED(CUDA_ERROR_NOT_READY), "the work has not finished"},
    {NAMED(CUDA_ERROR_ILLEGAL_ADDRESS), "a kernel used a wrong address"},
    {NAMED(CUDA_ERROR_LAUNCH_FAILED), "a kernel failed"},
    {NAMED(CUDA_ERROR_NOT_SUPPORTED), "the stand-in driver cannot do that"},
};

static const Error *find_error(CUresult result) {
  for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
    if (errors[i].result == result)
      return &errors[i];
  return NULL;
}

CUresult cuGetErrorName(CUresult result, const char **name) {
  const Error *error = find_error(result);
  *name = error ? error->name : NULL;
  return error ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult result, const char **description) {
  const Error *error = find_error(result);
  *description = error ? error->description : NULL;
  return error ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
