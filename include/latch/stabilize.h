/* Video stabilisation: frames go in, and come out steadied, at the same size and never with a
 * border.
 *
 *   for each frame:
 *     latch_stabilizer_push(stream, stabilizer, &frame);
 *     if (latch_stabilizer_ready(stabilizer) > 0)
 *       latch_stabilizer_pull(stream, stabilizer, &steady, NULL, NULL);
 *   while (latch_stabilizer_held(stabilizer) > 0)
 *     latch_stabilizer_pull(stream, stabilizer, &steady, NULL, NULL);
 *
 * The planning runs on the host, and every device gives the same pictures. */
#pragma once

#include <latch/keypoint.h>
#include <latch/warp.h>

LATCH_BEGIN_DECLS

enum {
  LATCH_MAX_LOOK_AHEAD = 300, /* frames */
  LATCH_MAX_BACKLOG = 32,
};

#define LATCH_MAX_CROP 0.5
#define LATCH_MAX_DISTORTION 0.25

typedef struct LatchStabilizer LatchStabilizer;

typedef enum {
  LATCH_STABILIZE_FOLLOW, /* removes shake, and follows deliberate motion */
  LATCH_STABILIZE_TRIPOD, /* holds the first frame's view, for a mounted camera */
} LatchStabilizeMode;

typedef struct {
  size_t struct_size;
  double crop; /* the share of the width and of the height that is given up; 0 to LATCH_MAX_CROP */
  /* How many later frames are seen before a frame is ready; 0 to LATCH_MAX_LOOK_AHEAD. */
  int look_ahead;
  LatchStabilizeMode mode;
  /* By what share a circle may become longer than it is wide, to cancel parallax and a rolling
   * shutter; up to LATCH_MAX_DISTORTION. With 0, frames are only shifted, turned and zoomed. */
  double max_distortion;
  double frame_rate;   /* frames a second, which tells shake from deliberate motion; 0 for 30 */
  double pixel_aspect; /* a pixel's width over its height; 0 for square */
  /* How many more frames are held, up to LATCH_MAX_BACKLOG, so that four threads can measure and
   * plan them while the next are pushed. It changes no picture, and about 10 gives the full speed.
   * With 0, and always for a tripod, the calling thread does that work. */
  int backlog;
} LatchStabilizerSettings;

#define LATCH_STABILIZER_SETTINGS_INIT \
  { sizeof(LatchStabilizerSettings), 0.1, 30, LATCH_STABILIZE_FOLLOW, 0.03 }

/* `settings` may be NULL. New settings apply from the next call, or with a backlog once the frames
 * in it have been planned. The look-ahead, the backlog and the mode can change only while no frame
 * is held, and a change of one begins a new shot. */
LATCH_API LatchStatus latch_stabilizer_new(const LatchStabilizerSettings *settings,
                                           LatchStabilizer **stabilizer);
LATCH_API LatchStatus latch_stabilizer_configure(LatchStabilizer *stabilizer,
                                                 const LatchStabilizerSettings *settings);
LATCH_API void latch_stabilizer_free(LatchStabilizer *stabilizer);

/* Drops the frames that are held, and forgets the camera's path and a tripod's view. */
LATCH_API void latch_stabilizer_reset(LatchStabilizer *stabilizer);

/* Copies the next frame, which is on the stream's device, and blocks until it has been tracked or
 * the backlog has room for it. Fails while a frame is ready. The size and format can change only
 * while no frame is held; a new size or device begins a new shot. A frame that fails is left out,
 * and the others are kept. A failure in the backlog is reported by a later push or pull, and it is
 * that call's frame which is left out. */
LATCH_API LatchStatus latch_stabilizer_push(LatchStream *stream, LatchStabilizer *stabilizer,
                                            const LatchImage *frame);

/* The same for a frame that the caller has tracked, in the frame's pixels and with any tracker.
 * Each keypoint has a track, of which only the id is read; a negative id leaves the point out. */
LATCH_API LatchStatus latch_stabilizer_push_tracked(LatchStream *stream,
                                                    LatchStabilizer *stabilizer,
                                                    const LatchImage *frame,
                                                    const LatchKeypoint *keypoints,
                                                    const LatchTrack *tracks, int count);

/* How many frames have been pushed and not pulled, and how many of those have their whole
 * look-ahead and backlog behind them: 0 or 1. */
LATCH_API int latch_stabilizer_held(const LatchStabilizer *stabilizer);
LATCH_API int latch_stabilizer_ready(const LatchStabilizer *stabilizer);

/* Writes the oldest held frame, steadied, to `target`, which has its size, format and colours. It
 * need not be ready, so this also empties a stabiliser at the end of a video. `settings` may be
 * NULL. `warp`, unless it is NULL, gets the warp that was used, to move points with. If the device
 * fails, the frame is lost. */
LATCH_API LatchStatus latch_stabilizer_pull(LatchStream *stream, LatchStabilizer *stabilizer,
                                            const LatchImage *target,
                                            const LatchWarpSettings *settings, LatchWarp **warp);

LATCH_END_DECLS
