/* The plan minimises the velocity, acceleration and jerk that the viewer sees, while the view's
 * corners stay inside the picture. A primal-dual interior-point method solves it, starting from the
 * last plan. Velocity is priced by its size and not its square (total variation): every way from
 * the start of a pan to its end then costs the same, but overshooting costs more. */
#include "camera_path.h"

#include "banded.h"
#include "core/common/fail.h"

#include <stdlib.h>
#include <string.h>

enum {
  REACH = HIGHEST_DIFFERENCE * AXES,
  BOLD_ROUNDS = 14,
  MOST_ROUNDS = 30,
};

/* The solver. Slacks are in units of the crop, and barriers in units of its square. */
static const double FIRST_SLACK = 0.1;
static const double FIRST_BARRIER = 1e-6;
static const double BARRIER_FALL = 0.1;
static const double TO_BOUNDARY = 0.8;
static const double SETTLED = 3e-4;

/* Costs, beside 1 for the squared acceleration. */
static const double TRAVEL = 6e-4;
static const double CREEP = 4e-3; /* velocities under this are priced by their square */
static const double JERK = 0.1;
static const double OFF_CENTRE = 1e-5;
/* A prediction is wrong by more the further it goes, so it should end slow and near the centre. */
static const double PREDICTED_OFF_CENTRE = 2e-4;
static const double PREDICTED_DRAG = 0.3;
/* The edges give way a little, so that there is always a plan, and more where they are a guess. */
static const double COMPLIANCE = 1e-3;
static const double PREDICTED_COMPLIANCE = 40;
static const double BARRIER = 2e-8; /* keeps some room in hand */
/* A turn moves the average pixel less far than the corners. */
static const double ANGLE_WEIGHT = 0.33;

/* The prediction. All are shares a frame. */
static const double SPEED_GAIN = 0.18;
static const double SPEED_PERSISTENCE = 0.75;
static const double STEP_PERSISTENCE = 0.65;
static const double DEPARTURE_MEMORY = 0.9;
static const double DEPARTURE_RETURN = 0.45;
static const double UNREST_GAIN = 0.05;
/* Predicted frames keep clear of the edges, by this many typical steps times a power of time. */
static const double CAUTION = 0.6;
static const double CAUTION_GROWTH = 0.5;
static const double MOST_CAUTION = 0.9; /* of the margin */

/* Keeps one corner of one frame's view from passing one edge. */
struct Constraint {
  Term terms[2];
  double excess;     /* how far past the edge the corner is */
  double compliance; /* how far past a unit of force may push it */
  double slack, force;
  double stiffness, overshoot; /* for this step, it acts as a spring: the force is their product */
  double slack_change, force_change;
};

LatchStatus latch_camera_path_init(CameraPath *path, int longest_window) {
  *path = (CameraPath){
      .planned = calloc(longest_window, sizeof(Placement)),
      .changes = calloc(longest_window, sizeof(Placement)),
      .motions = calloc(longest_window, sizeof(Similarity)),
      .constraints = calloc(EDGES * longest_window, sizeof(Constraint)),
      .matrix = calloc(BANDED_ELEMENTS(AXES * longest_window, REACH), sizeof(double)),
  };
  return path->planned && path->changes && path->motions && path->constraints && path->matrix
             ? LATCH_OK
             : LATCH_FAIL_HOST_MEMORY();
}

void latch_camera_path_clear(CameraPath *path) {
  free(path->planned);
  free(path->changes);
  free(path->motions);
  free(path->constraints);
  free(path->matrix);
}

static void follow(Trend trends[AXES], Similarity motion, double pace) {
  Placement step = placement_of(motion);
  for (int axis = 0; axis < AXES; axis++) {
    Trend *trend = &trends[axis];
    double surprise = step.on[axis] - trend->speed;
    trend->speed += SPEED_GAIN / pace * surprise;
    trend->departure = pow(DEPARTURE_MEMORY, 1 / pace) * trend->departure + surprise;
    trend->unrest += UNREST_GAIN / pace * (square(surprise) - trend->unrest);
    trend->last_step = step.on[axis];
  }
}

/* A pan is expected to go on for a while, a jolt to end soon, and a swing to swing back. */
static void predict(CameraPath *path, const Window *window, Trend trends[AXES]) {
  for (int frame = 0; frame < window->known; frame++) {
    path->motions[frame] = window->steps[frame]->motion;
    follow(trends, path->motions[frame], window->pace);
  }
  for (int frame = window->known; frame < window->length; frame++) {
    double time = (frame - window->known + 1) / window->pace;
    double pan = pow(SPEED_PERSISTENCE, time), jolt = pow(STEP_PERSISTENCE, time);
    double swing = DEPARTURE_RETURN *
                   (pow(DEPARTURE_MEMORY, time - 1 / window->pace) - pow(DEPARTURE_MEMORY, time));
    Placement step;
    for (int axis = 0; axis < AXES; axis++)
      step.on[axis] = pan * trends[axis].speed - swing * trends[axis].departure +
                      jolt * (trends[axis].last_step - trends[axis].speed);
    path->motions[frame] = similarity_of(step, 1);
  }
}

/* The normal equations for a change to the plan. */
typedef struct {
  Banded system;
  double *values;
} Equations;

/* Adds weight * (value + the terms)^2. */
static void add_cost(Equations equations, double value, const Term *terms, int count,
                     double weight) {
  latch_banded_add(equations.system, terms, count, weight);
  for (int i = 0; i < count; i++)
    equations.values[terms[i].unknown] -= weight * terms[i].factor * value;
}

static double weight_of(int axis) {
  return axis == AXIS_ANGLE ? ANGLE_WEIGHT : 1;
}

/* `velocities` are this frame's and the two before. */
static void add_smoothness(Equations equations, const Window *window, int frame,
                           const Placement velocities[HIGHEST_DIFFERENCE]) {
  static const double differences[HIGHEST_DIFFERENCE][HIGHEST_DIFFERENCE + 1] = {
      {-1, 1}, {-1, 2, -1}, {-1, 3, -3, 1}};
  double pace = window->pace, drag = frame < window->known ? 0 : PREDICTED_DRAG;
  for (int axis = 0; axis < AXES; axis++) {
    double now = velocities[0].on[axis], last = velocities[1].on[axis];
    double values[] = {now, now - last, now - 2 * last + velocities[2].on[axis]};
    double weights[] = {(drag + TRAVEL / sqrt(square(now * pace) + square(CREEP))) / square(pace),
                        1, JERK * square(pace)};
    for (int order = 0; order < HIGHEST_DIFFERENCE && order < window->shown + frame; order++) {
      Term terms[HIGHEST_DIFFERENCE + 1];
      int count = 0;
      for (; count <= order + 1 && count <= frame; count++)
        terms[count] = (Term){(frame - count) * AXES + axis, differences[order][count]};
      add_cost(equations, values[order], terms, count, weights[order] * weight_of(axis));
    }
    /* A pan that runs into a cut gains nothing by ending short, or it would brake before it. */
    if (frame == window->known - 1 && window->length == window->known && window->shown + frame > 0)
      equations.values[frame * AXES + axis] -= weights[0] * weight_of(axis) * now;
  }
}

/* `clearance` is how far from the edges the view should stay, across and down. */
static void place_constraints(Constraint *constraints, const Window *window, int frame,
                              Similarity view, Room room, Point clearance) {
  double compliance =
      frame < window->known ? COMPLIANCE : PREDICTED_COMPLIANCE * square(square(window->pace));
  for (int i = 0; i < EDGES; i++) {
    Edge edge = edge_of(window, view, room, i);
    constraints[i].terms[0] = (Term){frame * AXES + edge.axis, edge.side};
    constraints[i].terms[1] = (Term){frame * AXES + AXIS_ANGLE, edge.lever};
    constraints[i].excess =
        edge.excess + (edge.axis == AXIS_X ? creal(clearance) : cimag(clearance));
    constraints[i].compliance = compliance;
  }
}

static Point clearance_at(const Window *window, const Trend trends[AXES], int frame) {
  double doubt =
      CAUTION * window->pace * pow((frame - window->known + 1) / window->pace, CAUTION_GROWTH);
  Point most = MOST_CAUTION * window->crop * window->corner;
  return CMPLX(fmin(doubt * sqrt(trends[AXIS_X].unrest), creal(most)),
               fmin(doubt * sqrt(trends[AXIS_Y].unrest), cimag(most)));
}

/* The costs and the constraints, linearised about the present plan. */
static Equations linearize(CameraPath *path, const Window *window, const Seen *seen,
                           const Room *rooms, const Trend trends[AXES]) {
  Equations equations = {{AXES * window->length, REACH, path->matrix}, (double *)path->changes};
  latch_banded_clear(equations.system);
  memset(path->changes, 0, window->length * sizeof(Placement));
  double slowness = pow(window->pace, -4);
  Similarity last_view = seen->view;
  Placement velocities[] = {seen->velocities[0], seen->velocities[1], {{0}}};
  for (int frame = 0; frame < window->length; frame++) {
    Similarity view = similarity_of(path->planned[frame], rooms[frame].zoom);
    memmove(velocities + 1, velocities, 2 * sizeof(Placement));
    velocities[0] = velocity_between(last_view, path->motions[frame], view, window);
    last_view = view;
    add_smoothness(equations, window, frame, velocities);
    for (int axis = 0; axis < AXES; axis++)
      add_cost(equations, path->planned[frame].on[axis], (Term[]){{frame * AXES + axis, 1}}, 1,
               slowness * weight_of(axis) *
                   (frame < window->known ? OFF_CENTRE : PREDICTED_OFF_CENTRE));
    place_constraints(path->constraints + frame * EDGES, window, frame, view, rooms[frame],
                      frame < window->known ? 0 : clearance_at(window, trends, frame));
  }
  return equations;
}

/* Finds a step of Newton's method towards slack * force = barrier for every constraint. Returns the
 * share of it that keeps them all positive. */
static double find_newton_step(Equations equations, Constraint *constraints, int count,
                               double barrier) {
  for (Constraint *c = constraints; c < constraints + count; c++) {
    c->stiffness = c->force / (c->compliance * c->force + c->slack);
    c->overshoot = c->excess + c->slack + barrier / c->force;
    add_cost(equations, c->overshoot, c->terms, 2, c->stiffness);
  }
  latch_banded_factorize(equations.system);
  latch_banded_solve(equations.system, equations.values, 1);
  double share = 1;
  for (Constraint *c = constraints; c < constraints + count; c++) {
    double move = 0;
    for (int i = 0; i < 2; i++)
      move += c->terms[i].factor * equations.values[c->terms[i].unknown];
    double force = (c->overshoot + move) * c->stiffness;
    c->force_change = force - c->force;
    c->slack_change = c->compliance * force - (c->excess + move) - c->slack;
    if (share * c->force_change < -TO_BOUNDARY * c->force)
      share = -TO_BOUNDARY * c->force / c->force_change;
    if (share * c->slack_change < -TO_BOUNDARY * c->slack)
      share = -TO_BOUNDARY * c->slack / c->slack_change;
  }
  return share;
}

static double stay_positive(double value, double change) {
  return value + clamp(change, -TO_BOUNDARY * value, INFINITY);
}

/* Returns the greatest change that the whole step would make to the plan. */
static double take_step(CameraPath *path, int length, double share) {
  for (Constraint *c = path->constraints; c < path->constraints + EDGES * length; c++) {
    c->force = stay_positive(c->force, share * c->force_change);
    c->slack = stay_positive(c->slack, share * c->slack_change);
  }
  double greatest = 0;
  for (int frame = 0; frame < length; frame++)
    for (int axis = 0; axis < AXES; axis++) {
      path->planned[frame].on[axis] += share * path->changes[frame].on[axis];
      greatest = fmax(greatest, fabs(path->changes[frame].on[axis]));
    }
  return greatest;
}

static void solve(CameraPath *path, const Window *window, const Seen *seen, const Room *rooms,
                  const Trend trends[AXES]) {
  int count = EDGES * window->length;
  double last_barrier = BARRIER * square(window->crop) * pow(window->pace, -4);
  for (int round = 0; round < MOST_ROUNDS; round++) {
    Equations equations = linearize(path, window, seen, rooms, trends);
    double gap = 0;
    for (Constraint *c = path->constraints; c < path->constraints + count; c++) {
      if (round == 0) {
        c->slack = fmax(fabs(c->excess), FIRST_SLACK * window->crop);
        c->force = FIRST_BARRIER * square(window->crop) / c->slack;
      }
      gap += c->slack * c->force;
    }
    double barrier = fmax(last_barrier, BARRIER_FALL * gap / count);
    double share = find_newton_step(equations, path->constraints, count, barrier);
    /* One constraint would often hold back the whole step. So at first each is only clipped, which
     * halves the rounds but need not converge. */
    double greatest = take_step(path, window->length, round < BOLD_ROUNDS ? 1 : share);
    if (barrier == last_barrier && share == 1 && greatest < SETTLED)
      break;
  }
}

Similarity latch_camera_path_advance(CameraPath *path, const Window *window, const Seen *seen,
                                     const Room *rooms) {
  if (window->shown == 0) {
    path->planned_length = 0;
    memset(path->trends, 0, sizeof path->trends);
  }
  Trend trends[AXES];
  memcpy(trends, path->trends, sizeof trends);
  predict(path, window, trends);
  for (int frame = path->planned_length; frame < window->length; frame++)
    path->planned[frame] = frame > 0 ? path->planned[frame - 1] : (Placement){{0}};
  solve(path, window, seen, rooms, trends);
  /* Wild turns with next to no crop can make the solver diverge. The next plan must not start from
   * that, so the view is centred instead. */
  if (!(cabs(similarity_of(path->planned[0], 1).shift) < cabs(window->corner)))
    memset(path->planned, 0, window->length * sizeof(Placement));
  Similarity view = similarity_of(path->planned[0], rooms[0].zoom);
  follow(path->trends, window->steps[0]->motion, window->pace);
  path->planned_length = window->length - 1;
  memmove(path->planned, path->planned + 1, path->planned_length * sizeof(Placement));
  return view;
}
