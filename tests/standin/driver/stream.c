/* Streams and events. Work runs as late as the rules allow: only when the host waits for it, or
 * keeps asking about it. So whatever is not fenced is read too early, every time. */
#include "driver.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
  QUERIES_BEFORE_PROGRESS = 4,
};

/* A step outlives its turn for as long as an event or a waiting stream refers to it. */
typedef struct Step {
  struct Step *next;
  struct Step *awaited;
  CUstream stream; /* NULL once it has run */
  int references;
  double finished_ms;
  Work *work;
  alignas(max_align_t) char details[];
} Step;

struct CUstream_st {
  CUcontext context;
  CUstream next;
  Step *first, *last;
};

struct CUevent_st {
  CUcontext context;
  bool timed;
  Step *step; /* NULL until recorded */
  int queries;
};

static Step *step_ref(Step *step) {
  if (step)
    step->references++;
  return step;
}

static void step_unref(Step *step) {
  if (step && --step->references == 0)
    free(step);
}

static Step *add_step(CUstream stream, size_t detail_bytes) {
  Step *step = step_ref(allocate_zeroed(sizeof *step + detail_bytes));
  step->stream = stream;
  *(stream->first ? &stream->last->next : &stream->first) = step;
  stream->last = step;
  return step;
}

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static bool is_pending(const Step *step) {
  return step && step->stream;
}

/* Runs the stream's first step or, if that must wait, one of those it waits for. */
static void advance(CUstream stream) {
  while (is_pending(stream->first->awaited))
    stream = stream->first->awaited->stream;
  Step *step = stream->first;
  if (step->work && stream->context->fault == CUDA_SUCCESS)
    step->work(step->details, stream->context);
  stream->first = step->next;
  step->stream = NULL;
  step->finished_ms = now_ms();
  step_unref(step->awaited);
  step_unref(step);
}

void stream_enqueue(CUstream stream, Work *work, const void *details, size_t size) {
  Step *step = add_step(stream, size);
  step->work = work;
  memcpy(step->details, details, size);
}

void stream_finish(CUstream stream) {
  while (stream->first)
    advance(stream);
}

void context_finish(CUcontext context) {
  for (CUstream stream = context->streams; stream; stream = stream->next)
    stream_finish(stream);
}

CUresult stream_check(CUstream stream) {
  EXPECT(stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD,
         CUDA_ERROR_INVALID_HANDLE, "the default stream is used");
  EXPECT(stream->context == current_context(), CUDA_ERROR_INVALID_CONTEXT,
         "the stream is not of the current context");
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  EXPECT(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE,
         "the stream would wait for the default stream");
  CUcontext context = current_context();
  *stream = allocate_zeroed(sizeof **stream);
  **stream = (struct CUstream_st){.context = context, .next = context->streams};
  context->streams = *stream;
  tally(STANDIN_STREAMS, 1);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  ENTER_RELEASE(NEEDS_CONTEXT);
  TRY(stream_check(stream));
  stream_finish(stream);
  CUstream *link = &stream->context->streams;
  while (*link != stream)
    link = &(*link)->next;
  *link = stream->next;
  free(stream);
  tally(STANDIN_STREAMS, -1);
  return call.outcome;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ENTER(NEEDS_CONTEXT);
  TRY(stream_check(stream));
  tally(STANDIN_WAITS, 1);
  stream_finish(stream);
  return stream->context->fault;
}

/* The event may be of another context. */
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  TRY(stream_check(stream));
  add_step(stream, 0)->awaited = step_ref(event->step);
  return CUDA_SUCCESS;
}

static CUresult event_check(CUevent event) {
  EXPECT(event && event->context == current_context(), CUDA_ERROR_INVALID_CONTEXT,
         "the event is not of the current context");
  return CUDA_SUCCESS;
}

static CUresult event_finish(CUevent event) {
  while (is_pending(event->step))
    advance(event->step->stream);
  return event->context->fault;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  *event = allocate_zeroed(sizeof **event);
  (*event)->context = current_context();
  (*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
  tally(STANDIN_EVENTS, 1);
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  ENTER_RELEASE(NEEDS_CONTEXT);
  TRY(event_check(event));
  step_unref(event->step);
  free(event);
  tally(STANDIN_EVENTS, -1);
  return call.outcome;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ENTER(NEEDS_CONTEXT);
  TRY(event_check(event));
  TRY(stream_check(stream));
  step_unref(event->step);
  event->step = step_ref(add_step(stream, 0));
  event->queries = 0;
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  ENTER(NEEDS_CONTEXT);
  TRY(event_check(event));
  tally(STANDIN_WAITS, 1);
  return event_finish(event);
}

CUresult cuEventQuery(CUevent event) {
  ENTER(NEEDS_CONTEXT);
  TRY(event_check(event));
  if (is_pending(event->step) && ++event->queries < QUERIES_BEFORE_PROGRESS)
    return CUDA_ERROR_NOT_READY;
  return event_finish(event);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  ENTER(NEEDS_CONTEXT);
  TRY(event_check(start));
  TRY(event_check(end));
  EXPECT(start->timed && end->timed && start->step && end->step, CUDA_ERROR_INVALID_HANDLE,
         "both events must be timed and recorded");
  if (is_pending(start->step) || is_pending(end->step))
    return CUDA_ERROR_NOT_READY;
  *milliseconds = (float)(end->step->finished_ms - start->step->finished_ms);
  return CUDA_SUCCESS;
}
