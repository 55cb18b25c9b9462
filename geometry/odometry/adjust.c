/* Bundle adjustment over the window, by Gauss-Newton with the Schur complement (Triggs et al.,
 * "Bundle adjustment: a modern synthesis", 1999). The oldest keyframes are held, which ties the
 * window to the path before it. In place of back-substitution, each step moves the landmarks to
 * suit the poses that it started from, so nothing is stored for each landmark. */
#include "core/common/fail.h"
#include "map.h"

#include <stdlib.h>
#include <string.h>

enum {
  FREE_KEYFRAMES = 7,
  MAX_TERMS = CORRECTION_TERMS + FREE_KEYFRAMES * POSE_TERMS,
  /* Landmarks for each keyframe, which bounds the time. One camera's scale rests on them alone. */
  RIG_SHARE = 500,
  CAMERA_SHARE = 1000,
  MAX_CHOSEN = FREE_KEYFRAMES * CAMERA_SHARE,
  MIN_CORRECTING = 3, /* keyframes; fewer would give the correction mostly noise */
  SCATTER = 40507,    /* a prime above MAX_LANDMARKS, whose multiples visit them all out of order */
};

static const double DAMPING = 1e-6;         /* of the diagonal, for keyframes that see too little */
static const double SCALE_STIFFNESS = 1e3;  /* likewise, along the baseline that holds the scale */
static const double OFFSET_STIFFNESS = 1e6; /* and for a disparity offset that is settled */
/* How far a lens is taken to be off, in either term, and how far a rig to bend between keyframes:
 * so much costs an error of a pixel. */
static const double LENS_DOUBT = 0.02, OFFSET_DOUBT = 0.001;
static const Correction MAX_CORRECTION = {{0.03, 0.03, 0.01}};
/* A change of the offset by this angle is as likely to be the tracks' error as the rig's. */
static const double OFFSET_NOISE = 0.0005;
static const double MIN_OFFSET_SHARE = 0.05; /* so that small changes are averaged, not ignored */

/* The terms are those of the correction, and then those of each free keyframe from the latest back.
 * Only the matrix's lower triangle counts. */
typedef struct {
  int first_terms[WINDOW]; /* of each slot's pose; -1 if it is held */
  bool corrects_lens, corrects_offset;
  int size;
  double matrix[MAX_TERMS * MAX_TERMS], gradient[MAX_TERMS];
} ReducedSystem;

/* Takes landmarks from all over the map until each free keyframe has its share. */
static int choose_landmarks(const Map *map, const ReducedSystem *system, int share, int *chosen) {
  int count = 0, shares[WINDOW] = {0};
  uint32_t wanting = 0;
  for (int slot = 0; slot < WINDOW; slot++)
    wanting |= (uint32_t)(system->first_terms[slot] >= 0) << slot;
  for (int i = 0; i < map->count && wanting; i++) {
    int index = (int)((int64_t)i * SCATTER % map->count);
    const Landmark *landmark = &map->landmarks[index];
    if (!(landmark->slots & wanting) || landmark_view_count(landmark) < 2 ||
        landmark->standing == STANDING_SUSPECT)
      continue;
    chosen[count++] = index;
    for (int slot = 0; slot < WINDOW; slot++)
      if (landmark->slots >> slot & 1 && ++shares[slot] == share)
        wanting &= ~(1U << slot);
  }
  return count;
}

/* The block of the normal equations between a landmark's three terms and the system's. */
typedef struct {
  double x[MAX_TERMS], y[MAX_TERMS], z[MAX_TERMS];
} Coupling;

static double *cell(ReducedSystem *system, int row, int column) {
  return &system->matrix[row * system->size + column];
}

/* Adds what a view says of one term alone, and gives the term's slopes times the rows' weights. */
static inline Vector add_term(const ViewRows *rows, Vector slopes, int term, Coupling *coupling,
                              ReducedSystem *system) {
  const double *w = rows->weights;
  const Residual *residuals = rows->residuals;
  Vector weighted = {w[0] * slopes.x, w[1] * slopes.y, w[2] * slopes.z};
  Vector mixed = matrix_apply(
      matrix_transpose(matrix_from_rows(rows->by_point[0], rows->by_point[1], rows->by_point[2])),
      weighted);
  coupling->x[term] += mixed.x, coupling->y[term] += mixed.y, coupling->z[term] += mixed.z;
  system->gradient[term] +=
      vector_dot(weighted, (Vector){residuals[0].error, residuals[1].error, residuals[2].error});
  return weighted;
}

/* How each term of the correction changes a view's three rows. The lens's are taken at the
 * predicted place: at the observed one, shrinking the picture would shrink the noise. */
static void correction_slopes(Vector at, const Observation *seen, const ReducedSystem *system,
                              Vector slopes[CORRECTION_TERMS]) {
  Vector plane = vector_scale((Vector){at.x, at.y, 0}, system->corrects_lens ? 1 / at.z : 0);
  slopes[CORRECT_FOCAL] = vector_scale(plane, -seen->scale);
  double radius_squared = vector_dot(plane, plane);
  slopes[CORRECT_RADIAL] =
      vector_scale(slopes[CORRECT_FOCAL], radius_squared < 1 ? radius_squared : 1);
  slopes[CORRECT_DISPARITY] =
      (Vector){0, 0, system->corrects_offset && seen->disparity_scale ? -seen->scale : 0};
}

/* `first` is the first term of the view's pose, or -1. */
static void add_view(const ViewRows *rows, const Observation *seen, double inverse_distance,
                     int first, Coupling *coupling, ReducedSystem *system) {
  Vector by_correction[CORRECTION_TERMS];
  int first_corrected = system->corrects_lens ? 0 : CORRECT_DISPARITY;
  correction_slopes(rows->at, seen, system, by_correction);
  for (int i = first_corrected; i < CORRECTION_TERMS; i++) {
    Vector weighted = add_term(rows, by_correction[i], i, coupling, system);
    for (int j = first_corrected; j <= i; j++)
      *cell(system, i, j) += vector_dot(weighted, by_correction[j]);
  }
  if (first < 0)
    return;
  double by_pose[VIEW_ROWS][POSE_TERMS];
  for (int row = 0; row < VIEW_ROWS; row++)
    residual_by_pose(rows->residuals[row], rows->at, inverse_distance, by_pose[row]);
  for (int i = 0; i < POSE_TERMS; i++) {
    Vector weighted = add_term(rows, (Vector){by_pose[0][i], by_pose[1][i], by_pose[2][i]},
                               first + i, coupling, system);
    double *cells = cell(system, first + i, 0);
    for (int j = first_corrected; j < CORRECTION_TERMS; j++)
      cells[j] += vector_dot(weighted, by_correction[j]);
    for (int j = 0; j < POSE_TERMS; j++)
      cells[first + j] +=
          vector_dot(weighted, (Vector){by_pose[0][j], by_pose[1][j], by_pose[2][j]});
  }
}

/* Takes a landmark's own terms out of these rows of the system, by the Schur complement. */
static void eliminate(const Coupling *coupling, Matrix3 inverse, Vector gradient, int first,
                      int end, ReducedSystem *system) {
  for (int i = first; i < end; i++) {
    Vector through =
        matrix_apply(inverse, (Vector){coupling->x[i], coupling->y[i], coupling->z[i]});
    double *restrict cells = cell(system, i, 0);
    system->gradient[i] -= vector_dot(through, gradient);
    for (int j = 0; j <= i; j++)
      cells[j] -= vector_dot(through, (Vector){coupling->x[j], coupling->y[j], coupling->z[j]});
  }
}

static void add_landmark(const Map *map, Landmark *landmark, ReducedSystem *system) {
  ScenePoint *point = &landmark->point;
  PointEquations own = latch_point_equations(point, map->prior);
  Coupling coupling = {0};
  int first = system->size, end = 0;
  for (uint32_t slots = landmark->slots; slots; slots &= slots - 1) {
    int slot = __builtin_ctz(slots), term = system->first_terms[slot];
    View view = {&map->poses[slot], &landmark->observations[slot]};
    ViewRows rows;
    if (!point_add_view(point, view, map->prior.loss_scale, &own, &rows))
      continue;
    add_view(&rows, view.seen, point->inverse_distance, term, &coupling, system);
    if (term >= 0 && term < first)
      first = term;
    if (term >= 0 && term >= end)
      end = term + POSE_TERMS;
  }
  Matrix3 inverse = latch_point_solve(point, &own);
  eliminate(&coupling, inverse, own.gradient, 0, CORRECTION_TERMS, system);
  eliminate(&coupling, inverse, own.gradient, first, end, system);
}

typedef struct {
  Map *map;
  const ReducedSystem *empty;
  const int *chosen;
  int count;
  ReducedSystem *parts;
} Reduction;

static void reduce_part(const void *context, int part, int worker) {
  const Reduction *job = context;
  job->parts[part] = *job->empty;
  for (int i = part_start(part, job->count), end = part_start(part + 1, job->count); i < end; i++) {
    if (i + PREFETCH_AHEAD < end)
      landmark_prefetch(&job->map->landmarks[job->chosen[i + PREFETCH_AHEAD]]);
    add_landmark(job->map, &job->map->landmarks[job->chosen[i]], &job->parts[part]);
  }
}

/* The system of all the chosen landmarks, in the place of the first part's. */
static ReducedSystem *reduce(LatchThreads *threads, const Reduction *job) {
  latch_threads_run(threads, PARTS, reduce_part, job);
  ReducedSystem *sum = job->parts;
  for (ReducedSystem *part = job->parts + 1; part < job->parts + PARTS; part++)
    for (int row = 0; row < sum->size; row++) {
      sum->gradient[row] += part->gradient[row];
      for (int column = 0; column <= row; column++)
        *cell(sum, row, column) += *cell(part, row, column);
    }
  return sum;
}

/* Where the motion leaves them open, the lens goes back to its calibration and the offset stays. */
static void doubt_correction(Correction correction, ReducedSystem *system) {
  for (int i = CORRECT_FOCAL; i <= CORRECT_RADIAL; i++) {
    *cell(system, i, i) += 1 / square(LENS_DOUBT);
    system->gradient[i] += system->corrects_lens ? correction.terms[i] / square(LENS_DOUBT) : 0;
  }
  *cell(system, CORRECT_DISPARITY, CORRECT_DISPARITY) += 1 / square(OFFSET_DOUBT);
}

/* Most rigs are stiff, and following each small change that a window suggests would only add its
 * noise to the scale. Some bend by pixels within seconds. So a change is believed by its size: this
 * finds the one that fits best, and holds the offset's step to a share of that. */
static void temper_offset(ReducedSystem *system) {
  ReducedSystem trial = *system;
  double best = latch_solve_symmetric(trial.size, trial.matrix, trial.gradient)
                    ? trial.gradient[CORRECT_DISPARITY]
                    : 0;
  double *diagonal = cell(system, CORRECT_DISPARITY, CORRECT_DISPARITY);
  *diagonal *= OFFSET_STIFFNESS;
  double share = 1 - cauchy_weight(square(best), OFFSET_NOISE);
  system->gradient[CORRECT_DISPARITY] = *diagonal * best * fmax(share, MIN_OFFSET_SHARE);
}

typedef struct {
  Map *map;
  Correction from, to;
} Recorrection;

static void correct_part(const void *context, int part, int worker) {
  const Recorrection *job = context;
  Landmark *landmarks = job->map->landmarks;
  int end = part_start(part + 1, job->map->count);
  for (int i = part_start(part, job->map->count); i < end; i++) {
    if (i + PREFETCH_AHEAD < end)
      landmark_prefetch(&landmarks[i + PREFETCH_AHEAD]);
    for (uint32_t slots = landmarks[i].slots; slots; slots &= slots - 1)
      observation_correct(&landmarks[i].observations[__builtin_ctz(slots)], job->from, job->to);
  }
}

static void step_correction(LatchThreads *threads, Map *map, const ReducedSystem *system,
                            Correction *correction) {
  Correction before = *correction;
  for (int i = 0; i < CORRECTION_TERMS; i++)
    correction->terms[i] =
        fmin(fmax(before.terms[i] - system->gradient[i], -MAX_CORRECTION.terms[i]),
             MAX_CORRECTION.terms[i]);
  latch_threads_run(threads, PARTS, correct_part, &(Recorrection){map, before, *correction});
}

/* One held keyframe leaves one camera's scale open. This holds the next at its distance. */
static void hold_scale(const Map *map, ReducedSystem *system) {
  int held = map_slot(map, map_window_size(map) - 1),
      next = map_slot(map, map_window_size(map) - 2);
  const Pose *pose = &map->poses[next];
  Vector along =
      matrix_apply(pose->rotation, vector_add(pose->centre, -1, map->poses[held].centre));
  if (vector_length(along) == 0)
    return;
  Matrix3 spring = matrix_outer(vector_unit(along), vector_unit(along));
  ptrdiff_t size = system->size, first = system->first_terms[next] + POSE_TERMS / 2;
  double *block = &system->matrix[first * size + first];
  double stiffness = SCALE_STIFFNESS * (block[0] + block[size + 1] + block[2 * size + 2]);
  for (int i = 0; i < 9; i++)
    block[i / 3 * size + i % 3] += stiffness * spring.m[i];
}

static void damp_poses(const Map *map, ReducedSystem *system) {
  for (int i = CORRECTION_TERMS; i < system->size; i++) {
    bool is_turn = (i - CORRECTION_TERMS) % POSE_TERMS < POSE_TERMS / 2;
    double *diagonal = cell(system, i, i);
    *diagonal += DAMPING * *diagonal + (is_turn ? 1 : square(map->prior.typical_inverse));
  }
}

LatchStatus latch_map_adjust(LatchThreads *threads, Map *map, bool is_rig, Correction *correction,
                             int steps) {
  int size = map_window_size(map), moving = size - 1 < FREE_KEYFRAMES ? size - 1 : FREE_KEYFRAMES;
  if (moving < 1)
    return LATCH_OK;
  ReducedSystem empty = {.corrects_lens = !is_rig && size >= MIN_CORRECTING,
                         .corrects_offset = is_rig && size >= MIN_CORRECTING,
                         .size = CORRECTION_TERMS + moving * POSE_TERMS};
  memset(empty.first_terms, -1, sizeof empty.first_terms);
  for (int age = 0; age < moving; age++)
    empty.first_terms[map_slot(map, age)] = CORRECTION_TERMS + age * POSE_TERMS;
  int chosen[MAX_CHOSEN];
  int count = choose_landmarks(map, &empty, is_rig ? RIG_SHARE : CAMERA_SHARE, chosen);
  Reduction reduction = {map, &empty, chosen, count, malloc(PARTS * sizeof(ReducedSystem))};
  if (!reduction.parts)
    return LATCH_FAIL_HOST_MEMORY();
  for (int step = 0; step < steps; step++) {
    ReducedSystem *system = reduce(threads, &reduction);
    if (!is_rig && moving == size - 1)
      hold_scale(map, system);
    damp_poses(map, system);
    doubt_correction(*correction, system);
    if (system->corrects_offset)
      temper_offset(system);
    if (!latch_solve_symmetric(system->size, system->matrix, system->gradient))
      break;
    for (int age = 0; age < moving; age++)
      pose_step_back(&map->poses[map_slot(map, age)],
                     &system->gradient[CORRECTION_TERMS + age * POSE_TERMS]);
    step_correction(threads, map, system, correction);
  }
  free(reduction.parts);
  return LATCH_OK;
}
