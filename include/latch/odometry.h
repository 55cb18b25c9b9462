/* Visual odometry: where a calibrated rig, or one camera, is in each frame of a tracked video.
 *
 * It runs on the calling thread, which shares a keyframe's work with up to 7 of the odometry's own.
 * The same input always gives the same results. A rig's lengths are in its calibration's unit. With
 * one camera, the unit is the median distance of the scene when the segment starts.
 * See docs/odometry.md. */
#pragma once

#include <latch/camera.h>
#include <latch/image.h>
#include <latch/match.h>

LATCH_BEGIN_DECLS

/* x_world = rotation * x_camera + translation, for the left camera as calibrated, with x right, y
 * down and z forward. The layout never changes. */
typedef struct {
  double rotation[9]; /* row by row */
  double translation[3];
  int32_t segment; /* counts from 0; each has a world of its own */
  /* The quality: how many landmarks bear the pose out, their RMS reprojection error in pixels, and
   * the standard deviation of the position against the local map that follows from those. */
  int32_t inliers;
  double error, deviation;
} LatchCameraPose;

/* A point of the scene, in the world of its segment. The layout never changes. */
typedef struct {
  int64_t track; /* the id of the track that follows it, or -1 */
  double x, y, z;
} LatchLandmark;

typedef enum {
  LATCH_ODOMETRY_POSED,
  LATCH_ODOMETRY_STARTING,       /* too few tracks so far or, for one camera, too little travel */
  LATCH_ODOMETRY_LOST,           /* the map is kept, and the frame does not fit it */
  LATCH_ODOMETRY_VIEWS_DISAGREE, /* a rig cannot start, as the right view lacks the left's points */
} LatchOdometryState;

/* What is known of one frame. It is immutable. */
typedef struct LatchLocation LatchLocation;

LATCH_API LatchLocation *latch_location_ref(LatchLocation *location);
LATCH_API void latch_location_unref(LatchLocation *location);
LATCH_API LatchOdometryState latch_location_state(const LatchLocation *location);

/* NULL unless the state is LATCH_ODOMETRY_POSED. */
LATCH_API const LatchCameraPose *latch_location_pose(const LatchLocation *location);

LATCH_API bool latch_location_is_keyframe(const LatchLocation *location);

/* The local map's landmarks whose distance is well known. None without a pose. */
LATCH_API const LatchLandmark *latch_location_landmarks(const LatchLocation *location, int *count);

typedef struct LatchOdometry LatchOdometry;

typedef struct {
  size_t struct_size;
  LatchRig *rig; /* exactly one of these two; the odometry keeps a reference */
  LatchCamera *camera;
  double pixel_aspect; /* as for latch_camera_stretch() */
} LatchOdometrySettings;

#define LATCH_ODOMETRY_SETTINGS_INIT \
  { .struct_size = sizeof(LatchOdometrySettings), .pixel_aspect = 1 }

/* Configuring also resets. */
LATCH_API LatchStatus latch_odometry_new(const LatchOdometrySettings *settings,
                                         LatchOdometry **odometry);
LATCH_API LatchStatus latch_odometry_configure(LatchOdometry *odometry,
                                               const LatchOdometrySettings *settings);
LATCH_API void latch_odometry_free(LatchOdometry *odometry);

/* Forgets the map, as a change of frame size does. The next pose starts a new segment. */
LATCH_API void latch_odometry_reset(LatchOdometry *odometry);

/* Locates the next frame. `tracked` is what latch_tracker_push() made of `left`. The views are as
 * the cameras gave them, with one 8-bit channel and on the stream's device; with one camera they
 * are not read, and may be NULL. Blocks until the frame is located. Finding no pose is a result,
 * not a failure. A failure of the device or of an allocation resets the odometry. */
LATCH_API LatchStatus latch_odometry_push(LatchStream *stream, LatchOdometry *odometry,
                                          LatchMatches *tracked, const LatchMatrix *left,
                                          const LatchMatrix *right, LatchLocation **location);

/* One frame of the caller's own tracker. Each array has `count` items. */
typedef struct {
  size_t struct_size;
  int width, height, count;
  const LatchKeypoint *keypoints; /* only x and y are read */
  const LatchTrack *tracks;       /* only the ids are read */
  const LatchPoint *right;        /* for a rig: each point in the right view, or NaN */
} LatchTrackedPoints;

#define LATCH_TRACKED_POINTS_INIT \
  { .struct_size = sizeof(LatchTrackedPoints) }

/* As latch_odometry_push(), with no device. Having no descriptors, it returns to its map only if
 * tracks come back with their ids. */
LATCH_API LatchStatus latch_odometry_push_points(LatchOdometry *odometry,
                                                 const LatchTrackedPoints *points,
                                                 LatchLocation **location);

/* Writes the locations of one odometry to files that other programs read. */
typedef struct LatchOdometryWriter LatchOdometryWriter;

typedef struct {
  size_t struct_size;
  /* Any may be NULL. Files that exist are replaced. */
  const char *trajectory_path; /* a line for each pose, in TUM's format */
  const char *landmarks_path;  /* a PLY file */
  const char *colmap_path;     /* a folder, for images/ and a text model in sparse/SEGMENT/ */
} LatchOdometryFiles;

#define LATCH_ODOMETRY_FILES_INIT \
  { .struct_size = sizeof(LatchOdometryFiles) }

LATCH_API LatchStatus latch_odometry_writer_new(const LatchOdometryFiles *files,
                                                LatchOdometryWriter **writer);

/* Adds the next frame, of this time in seconds. `picture` is its left view, at the size at which it
 * was tracked and on the stream's device. It is read only for a keyframe, and may otherwise be
 * NULL; so it may always without a COLMAP model, and the landmarks are then grey. */
LATCH_API LatchStatus latch_odometry_writer_add(LatchStream *stream, LatchOdometryWriter *writer,
                                                const LatchLocation *location, double seconds,
                                                const LatchImage *picture);

/* Writes the landmarks and the model, and closes the files. Nothing can be added afterwards. */
LATCH_API LatchStatus latch_odometry_writer_finish(LatchOdometryWriter *writer);
LATCH_API void latch_odometry_writer_free(LatchOdometryWriter *writer);

LATCH_END_DECLS
