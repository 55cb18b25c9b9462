/* Both fits are iteratively reweighted least squares (IRLS). */
#include "step.h"

#include "banded.h"

enum {
  MOTION_ROUNDS = 3,
  WOBBLE_ROUNDS = 4,
  MESH_REACH = 2 * MESH_SIDE,
};

/* A track's weight starts to fall at this many times the background's typical error. */
static const double MOTION_TOLERANCE = 3;
static const double WOBBLE_TOLERANCE = 3;
/* No error is expected to be smaller: about a fiftieth of a pixel at 640x360. */
static const double LEAST_ERROR = 5e-5;
/* The weight of a track that is not on the background. It may be a near part of the scene, which
 * shakes as well, or something that moves by itself, which the tolerance keeps out. */
static const double FOREGROUND_MOTION = 0.1;
static const double FOREGROUND_WOBBLE = 0.5;
/* From about this many tracks on, more in one cell add no weight, so that no one texture rules. */
static const double CROWD = 6;
/* What the mesh pays, in tracks, for bending and for leaving the similarity at all. These decide
 * where tracks are few, so the mesh fades there. */
static const double BENDING = 2;
static const double DEPARTURE = 0.01;
/* What is left, each frame, of the speed by which a new background differs from the old. */
static const double HANDOVER_PERSISTENCE = 0.95;
/* No smaller difference is a handover: about a pixel and a half at 640x360. */
static const double LEAST_HANDOVER = 4e-3;

static void weigh_by_crowding(Point corner, Flow *flows, int count) {
  double crowds[MESH_VERTICES] = {0};
  for (Flow *flow = flows; flow < flows + count; flow++) {
    flow->cell = mesh_locate(corner, flow->from);
    for (int i = 0; i < 4; i++)
      crowds[flow->cell.vertex[i]] += fabs(flow->cell.weight[i]);
  }
  for (Flow *flow = flows; flow < flows + count; flow++) {
    double crowd = 0;
    for (int i = 0; i < 4; i++)
      crowd += fabs(flow->cell.weight[i]) * crowds[flow->cell.vertex[i]];
    flow->weight = CROWD / (CROWD + crowd);
  }
}

/* The geometric mean over the background, which a few wild tracks hardly move. */
static double typical_error(const Flow *flows, int count, bool needs_past) {
  double sum = 0, total = 0;
  for (const Flow *flow = flows; flow < flows + count; flow++)
    if (flow->has_past || !needs_past) {
      sum += flow->background * flow->weight * log(flow->error + LEAST_ERROR);
      total += flow->background * flow->weight;
    }
  return total > 0 ? exp(sum / total) : LEAST_ERROR;
}

/* Geman and McClure's weight, by which a track far from the fit has no pull at all. */
static double robust_weight(const Flow *flow, double tolerance, double foreground) {
  return flow->weight * fmax(flow->background, foreground) /
         square(1 + square(flow->error / tolerance));
}

static void find_residuals(Flow *flows, int count, Similarity motion) {
  for (Flow *flow = flows; flow < flows + count; flow++) {
    flow->residual = flow->to - similarity_apply(motion, flow->from);
    flow->error = sqrt(squared_length(flow->residual));
  }
}

static Similarity refine_motion(const Flow *flows, int count, Similarity motion) {
  double tolerance = MOTION_TOLERANCE * typical_error(flows, count, false);
  double total = 0, spread = 0;
  Point from = 0, residual = 0, product = 0;
  for (const Flow *flow = flows; flow < flows + count; flow++) {
    double weight = robust_weight(flow, tolerance, FOREGROUND_MOTION);
    total += weight;
    from += weight * flow->from;
    residual += weight * flow->residual;
    spread += weight * squared_length(flow->from);
    product += weight * flow->residual * conj(flow->from);
  }
  double variance = spread * total - squared_length(from);
  if (!(variance > square(LEAST_ERROR * total)))
    return motion;
  Point turn = (product * total - residual * conj(from)) / variance;
  return (Similarity){motion.turn + turn, motion.shift + (residual - turn * from) / total};
}

/* How far the background's tracks moved past the picture a step ago, if most have a past. */
static Point past_slip(const Flow *flows, int count, double tolerance) {
  double total = 0, with_past = 0;
  Point sum = 0;
  for (const Flow *flow = flows; flow < flows + count; flow++) {
    double weight = robust_weight(flow, tolerance, 0);
    total += weight;
    with_past += flow->has_past ? weight : 0;
    sum += flow->has_past ? weight * flow->past_residual : 0;
  }
  return with_past > total / 2 ? sum / with_past : 0;
}

/* An object that hides most of the scene becomes the background. It shakes with the camera, but its
 * own speed would be a jolt, so that is let in slowly. The test against the usual motion keeps one
 * wrong step from being prolonged in the same way. */
static void hand_over(Flow *flows, int count, Course *course, Similarity *motion) {
  double tolerance = MOTION_TOLERANCE * typical_error(flows, count, false);
  Point slip = past_slip(flows, count, tolerance),
        jolt = motion->shift - course->usual_motion.shift;
  course->is_handing_over =
      course->is_handing_over
          ? cabs(slip) > tolerance
          : cabs(slip) > fmax(tolerance, LEAST_HANDOVER) && cabs(jolt - slip) < cabs(jolt);
  if (!course->is_handing_over)
    return;
  motion->shift -= HANDOVER_PERSISTENCE * slip;
  find_residuals(flows, count, *motion);
}

typedef struct {
  double elements[BANDED_ELEMENTS(MESH_VERTICES, MESH_REACH)];
} MeshMatrix;

/* A thin plate, which bends at a price but shears and stretches almost freely. */
static MeshMatrix stiffness_matrix(void) {
  MeshMatrix matrix = {0};
  Banded system = {MESH_VERTICES, MESH_REACH, matrix.elements};
  for (int i = 0; i < MESH_VERTICES; i++) {
    int column = i % MESH_SIDE, row = i / MESH_SIDE, below = i + MESH_SIDE;
    latch_banded_add(system, (Term[]){{i, 1}}, 1, DEPARTURE);
    if (column + 2 < MESH_SIDE)
      latch_banded_add(system, (Term[]){{i, 1}, {i + 1, -2}, {i + 2, 1}}, 3, BENDING);
    if (row + 2 < MESH_SIDE)
      latch_banded_add(system, (Term[]){{i, 1}, {below, -2}, {below + MESH_SIDE, 1}}, 3, BENDING);
    if (column + 1 < MESH_SIDE && row + 1 < MESH_SIDE)
      latch_banded_add(system, (Term[]){{i, 1}, {i + 1, -1}, {below, -1}, {below + 1, 1}}, 4,
                       2 * BENDING);
  }
  return matrix;
}

static void refine_wobble(Flow *flows, int count, MeshMatrix matrix, Mesh *wobble) {
  for (Flow *flow = flows; flow < flows + count; flow++)
    flow->error = sqrt(
        squared_length(flow->residual - flow->past_residual - mesh_sample(wobble, flow->cell)));
  double tolerance = WOBBLE_TOLERANCE * typical_error(flows, count, true);

  Banded system = {MESH_VERTICES, MESH_REACH, matrix.elements};
  *wobble = (Mesh){0};
  for (const Flow *flow = flows; flow < flows + count; flow++) {
    if (!flow->has_past)
      continue;
    double weight = robust_weight(flow, tolerance, FOREGROUND_WOBBLE);
    Term terms[4];
    for (int i = 0; i < 4; i++) {
      terms[i] = (Term){flow->cell.vertex[i], flow->cell.weight[i]};
      wobble->at[terms[i].unknown] +=
          weight * terms[i].factor * (flow->residual - flow->past_residual);
    }
    latch_banded_add(system, terms, 4, weight);
  }
  latch_banded_factorize(system);
  latch_banded_solve(system, (double *)wobble->at, 2);
}

void latch_step_fit_motion(Point corner, Flow *flows, int count, Course *course, Step *step) {
  weigh_by_crowding(corner, flows, count);
  find_residuals(flows, count, step->motion);
  for (int round = 0; round < MOTION_ROUNDS; round++) {
    step->motion = refine_motion(flows, count, step->motion);
    find_residuals(flows, count, step->motion);
  }
  hand_over(flows, count, course, &step->motion);
}

void latch_step_fit_wobble(Flow *flows, int count, Step *step) {
  step->wobble = (Mesh){0};
  MeshMatrix stiffness = stiffness_matrix();
  for (int round = 0; round < WOBBLE_ROUNDS; round++)
    refine_wobble(flows, count, stiffness, &step->wobble);
}
