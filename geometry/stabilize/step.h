/* How the picture moved from one frame to the next, measured from tracks. */
#pragma once

#include "plane.h"

typedef struct {
  bool begins_shot; /* a first frame, or a cut */
  bool is_measured; /* if not, `motion` is a guess and `wobble` is zero */
  Similarity motion;
  /* The acceleration of the picture that `motion` does not explain: parallax, a rolling shutter,
   * the lens. An acceleration, because the steady flow of near things past far ones is no shake,
   * and a mesh could not follow its edges. */
  Mesh wobble;

  bool is_locked;  /* to a tripod's view, in place of a path */
  Similarity lock; /* from that view to this frame */
} Step;

/* One track's part in a step. */
typedef struct {
  Point from, to;
  double background; /* how sure it is that the track lies on the background, from 0 to 1 */
  bool has_past;
  Point past_residual; /* `residual` in the step before */
  Point residual;      /* set by the fit: the motion that the similarity does not explain */

  /* The fit's own. */
  MeshCell cell;
  double weight, error;
} Flow;

/* What the steps before say about this one. */
typedef struct {
  Similarity usual_motion;
  bool is_handing_over; /* from one background to another; kept by the fit */
} Course;

/* Refines `step->motion`, which must be about right. */
void latch_step_fit_motion(Point corner, Flow *flows, int count, Course *course, Step *step);

/* Fits `step->wobble` to the flows as that has left them. */
void latch_step_fit_wobble(Flow *flows, int count, Step *step);
