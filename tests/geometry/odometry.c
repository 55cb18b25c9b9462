/* The odometry on simulated tracks: noisy points that come and go, before a distorting lens. */
#include "check.h"
#include "renderer.h"

#include <latch/odometry.h>

#include <malloc.h>
#include <math.h>
#include <stdlib.h>

enum {
  WIDTH = 640,
  HEIGHT = 480,
  POINTS = 300,
};

static const double FOCAL = 400, BASELINE = 0.2, K1 = -0.1, NOISE = 0.2;

#define MATRIX "[400, 0, 319.5, 0, 400, 239.5, 0, 0, 1]"
#define LENS "[-0.1, 0, 0, 0]"

typedef struct {
  LatchOdometry *odometry;
  double places[POINTS][3];
  LatchKeypoint keypoints[POINTS];
  LatchTrack tracks[POINTS];
  LatchPoint right[POINTS];
  int64_t next_id;
  double loss; /* the share of the tracks that ends in each frame */
  /* The first `movers` points slide to the right; the others, unless they are hidden, are the
   * scene. */
  int movers, hidden;
  double speed;
  double bend; /* the angle by which the right camera has turned since it was calibrated */
  LatchOdometryState state;
  LatchCameraPose pose;
  int keyframes;
} Simulation;

static Simulation *simulation_new(bool is_stereo) {
  const char *path = check_text_file("M1: " MATRIX "\nD1: " LENS "\nM2: " MATRIX "\nD2: " LENS
                                     "\nR: [0, 0, 0]\nT: [-0.2, 0, 0]\n");
  LatchOdometrySettings settings = LATCH_ODOMETRY_SETTINGS_INIT;
  CHECK_OK(is_stereo ? latch_rig_load(path, NULL, 0, &settings.rig)
                     : latch_camera_load(path, &settings.camera));
  Simulation *simulation = check_allocate(sizeof *simulation);
  simulation->loss = 0.05;
  CHECK_OK(latch_odometry_new(&settings, &simulation->odometry));
  latch_rig_unref(settings.rig);
  latch_camera_unref(settings.camera);
  return simulation;
}

static Simulation *simulation_with_threads(const char *count) {
  setenv("LATCH_CPU_THREADS", count, true);
  Simulation *simulation = simulation_new(true);
  unsetenv("LATCH_CPU_THREADS");
  return simulation;
}

/* Uniform, with a standard deviation of NOISE. */
static double noise(void) {
  return (check_random_unit() - 0.5) * sqrt(12) * NOISE;
}

static bool project(RenderPose pose, const double place[3], double offset, LatchPoint *pixel) {
  double at[3] = {-offset, 0, 0};
  for (int i = 0; i < 9; i++)
    at[i / 3] += pose.rotation[i % 3][i / 3] * (place[i % 3] - pose.position[i % 3]);
  double x = at[0] / at[2], y = at[1] / at[2], bent = FOCAL * (1 + K1 * (x * x + y * y));
  *pixel =
      (LatchPoint){(float)(bent * x + (WIDTH - 1) / 2.0), (float)(bent * y + (HEIGHT - 1) / 2.0)};
  return at[2] > 1 && fabs(x) < 0.8 && fabs(y) < 0.6;
}

static void start_track(Simulation *simulation, RenderPose pose, int i) {
  double z = i < simulation->movers ? 4 : 3 + 12 * check_random_unit();
  const double at[3] = {z * 1.5 * (check_random_unit() - 0.5), z * (check_random_unit() - 0.5), z};
  memcpy(simulation->places[i], pose.position, sizeof pose.position);
  for (int j = 0; j < 9; j++)
    simulation->places[i][j / 3] += pose.rotation[j / 3][j % 3] * at[j % 3];
  simulation->tracks[i].id = ++simulation->next_id;
}

static void end_tracks(Simulation *simulation, int count) {
  memset(simulation->tracks, 0, count * sizeof *simulation->tracks);
}

static void film(Simulation *simulation, RenderPose pose) {
  int count = POINTS - simulation->hidden;
  for (int i = 0; i < count; i++) {
    LatchPoint left, right;
    simulation->places[i][0] += i < simulation->movers ? simulation->speed : 0;
    if (!simulation->tracks[i].id || check_random_unit() < simulation->loss ||
        !project(pose, simulation->places[i], 0, &left))
      start_track(simulation, pose, i);
    project(pose, simulation->places[i], 0, &left);
    project(pose, simulation->places[i], BASELINE, &right);
    right.x += (float)(FOCAL * simulation->bend);
    double x = noise(), y = noise();
    simulation->keypoints[i] = (LatchKeypoint){(float)(left.x + x), (float)(left.y + y)};
    simulation->right[i] = (LatchPoint){(float)(right.x + x + noise() / 2), (float)(right.y + y)};
  }
  LatchTrackedPoints points = {
      sizeof points,    WIDTH, HEIGHT, count, simulation->keypoints, simulation->tracks,
      simulation->right};
  LatchLocation *location;
  CHECK_OK(latch_odometry_push_points(simulation->odometry, &points, &location));
  simulation->state = latch_location_state(location);
  simulation->keyframes += latch_location_is_keyframe(location);
  CHECK((latch_location_pose(location) != NULL) == (simulation->state == LATCH_ODOMETRY_POSED));
  if (latch_location_pose(location))
    simulation->pose = *latch_location_pose(location);
  latch_location_unref(location);
}

/* Round a circle of 10 m radius, in steps of 10 cm. */
static RenderPose on_circle(int frame) {
  double angle = frame / 100.0;
  return render_pose(10 - 10 * cos(angle), 0, 10 * sin(angle), angle, 0, 0);
}

static double distance_from(const Simulation *simulation, RenderPose truth, double scale) {
  CHECK_EQUAL(simulation->state, LATCH_ODOMETRY_POSED);
  const double *t = simulation->pose.translation, *p = truth.position;
  return hypot(hypot(scale * t[0] - p[0], scale * t[1] - p[1]), scale * t[2] - p[2]);
}

static void drive(Simulation *simulation, int first, int end, double tolerance) {
  for (int frame = first; frame < end; frame++) {
    film(simulation, on_circle(frame));
    CHECK_NEAR(distance_from(simulation, on_circle(frame), 1), 0, tolerance);
  }
}

TEST(a_rig_gives_metres_and_the_same_bytes_with_any_number_of_threads) {
  Simulation *runs[2];
  uint32_t seed = check_random();
  for (int i = 0; i < 2; i++) {
    check_random_restart(seed);
    runs[i] = simulation_with_threads(i ? "7" : "1");
    drive(runs[i], 0, 100, 0.04);
    latch_odometry_free(runs[i]->odometry);
  }
  const LatchCameraPose *pose = &runs[0]->pose;
  CHECK_BYTES(pose, &runs[1]->pose, sizeof *pose);
  for (int i = 0; i < 9; i++)
    CHECK_NEAR(pose->rotation[i], on_circle(99).rotation[i / 3][i % 3], 0.004);
  CHECK(pose->segment == 0 && pose->inliers > POINTS / 2);
  CHECK(pose->error > NOISE && pose->error < 4 * NOISE);
  CHECK(pose->deviation > 1e-4 && pose->deviation < 1e-2);
}

/* The twins are at the two ends of the list, which different threads take. */
TEST(two_points_with_one_id_do_no_harm) {
  Simulation *runs[2];
  uint32_t seed = check_random();
  for (int i = 0; i < 2; i++) {
    check_random_restart(seed);
    runs[i] = simulation_with_threads(i ? "7" : "1");
    for (int frame = 0; frame < 60; frame++) {
      for (int twin = 0; twin < POINTS / 10; twin++) {
        runs[i]->tracks[POINTS - 1 - twin] = runs[i]->tracks[twin];
        memcpy(runs[i]->places[POINTS - 1 - twin], runs[i]->places[twin], sizeof(double[3]));
      }
      drive(runs[i], frame, frame + 1, 0.04);
    }
    latch_odometry_free(runs[i]->odometry);
  }
  CHECK_BYTES(&runs[0]->pose, &runs[1]->pose, sizeof runs[0]->pose);
}

/* A pixel is a tenth of the typical disparity, so a bend would put a path of 5 m off by 0.5 m. */
TEST(a_rig_that_bends_keeps_its_scale) {
  Simulation *simulation = simulation_new(true);
  for (int frame = 0, sign = 1; frame < 300; sign = -sign) {
    for (int end = frame + 100; frame < end; frame++) {
      simulation->bend += (sign / FOCAL - simulation->bend) / 10;
      film(simulation, on_circle(frame));
    }
    const LatchCameraPose start = simulation->pose;
    for (int end = frame + 50; frame < end; frame++)
      film(simulation, on_circle(frame));
    const double *from = start.translation, *to = simulation->pose.translation;
    CHECK_EQUAL(simulation->pose.segment, 0);
    CHECK_NEAR(hypot(to[0] - from[0], to[2] - from[2]), 20 * sin(0.25), 0.1);
  }
  latch_odometry_free(simulation->odometry);
}

TEST(one_camera_waits_for_a_baseline_and_keeps_its_scale) {
  Simulation *simulation = simulation_new(false);
  simulation->loss = 0.02;
  for (int frame = -20; frame <= 0; frame++) {
    film(simulation, on_circle(0));
    CHECK_EQUAL(simulation->state, LATCH_ODOMETRY_STARTING);
  }
  double scale = 0;
  for (int frame = 1; frame < 100; frame++) {
    film(simulation, on_circle(frame));
    if (frame == 20)
      scale = 20 * sin(0.1) / distance_from(simulation, on_circle(0), 1);
    if (frame > 20)
      CHECK_NEAR(distance_from(simulation, on_circle(frame), scale), 0, 0.04 * frame / 10);
  }
  CHECK(scale > 6 && scale < 13); /* the scene's median distance */
  latch_odometry_free(simulation->odometry);
}

TEST(one_camera_that_only_turns_gets_no_pose) {
  Simulation *simulation = simulation_new(false);
  for (int frame = 0; frame < 40; frame++) {
    film(simulation, render_pose(0, 0, 0, frame / 100.0, 0, 0));
    CHECK_EQUAL(simulation->state, LATCH_ODOMETRY_STARTING);
  }
  latch_odometry_free(simulation->odometry);
}

TEST(a_camera_at_rest_makes_no_keyframes_and_does_not_drift) {
  Simulation *simulation = simulation_new(true);
  simulation->loss = 0.002;
  for (int frame = 0; frame < 4000; frame++) { /* eight generations of tracks */
    film(simulation, on_circle(0));
    CHECK_NEAR(distance_from(simulation, on_circle(0), 1), 0, 0.005);
  }
  CHECK_EQUAL(simulation->keyframes, 1);
  latch_odometry_free(simulation->odometry);
}

/* The slower moves by 0.3 pixels a frame, and the faster by 10. */
TEST(traffic_over_most_of_the_view_does_not_drag_a_camera) {
  const double speeds[] = {0.003, 0.1};
  for (int i = 0; i < 2 * COUNT_OF(speeds); i++) {
    Simulation *simulation = simulation_new(true);
    int pace = i / COUNT_OF(speeds); /* at rest, then driving */
    simulation->speed = speeds[i % COUNT_OF(speeds)] * (1 + 9 * pace);
    simulation->loss = 0.005;
    for (int frame = 0; frame < 100; frame++) {
      if (frame == 40)
        end_tracks(simulation, simulation->movers = POINTS * 2 / 3);
      film(simulation, on_circle(pace * frame));
      CHECK_NEAR(distance_from(simulation, on_circle(pace * frame), 1), 0, pace ? 0.08 : 0.01);
    }
    latch_odometry_free(simulation->odometry);
  }
}

TEST(a_blackout_ends_in_the_old_map_or_in_a_new_segment) {
  Simulation *simulation = simulation_new(true);
  drive(simulation, 0, 20, 0.02);
  simulation->hidden = POINTS;
  for (int frame = 0; frame < 100; frame++) {
    film(simulation, on_circle(20));
    CHECK_EQUAL(simulation->state, LATCH_ODOMETRY_LOST);
  }
  simulation->hidden = 0;
  drive(simulation, 35, 40, 0.04); /* too far on for the prediction, so P3P has found it */
  CHECK_EQUAL(simulation->pose.segment, 0);

  /* The same ids at other places must not pass for the map. */
  for (int i = 0; i < POINTS; i++) {
    int64_t id = simulation->tracks[i].id;
    start_track(simulation, on_circle(40), i);
    simulation->tracks[i].id = id;
  }
  for (int frame = 0; frame < 10; frame++) {
    film(simulation, on_circle(40));
    CHECK_EQUAL(simulation->state, LATCH_ODOMETRY_LOST);
  }
  film(simulation, on_circle(40));
  CHECK(distance_from(simulation, on_circle(0), 1) == 0 && simulation->pose.segment == 1);
  latch_odometry_free(simulation->odometry);
}

static size_t heap_in_use(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

TEST(memory_stops_growing_on_the_move_and_at_rest) {
  Simulation *simulation = simulation_new(true);
  simulation->loss = 0.2;
  drive(simulation, 0, 100, 0.1);
  size_t settled = heap_in_use();
  drive(simulation, 100, 400, 0.4);
  for (int frame = 0; frame < 600; frame++)
    film(simulation, on_circle(400));
  CHECK_NEAR(distance_from(simulation, on_circle(400), 1), 0, 0.4);
  CHECK_THAT(heap_in_use() < settled + (2 << 20), "%zu bytes, from %zu", heap_in_use(), settled);
  latch_odometry_free(simulation->odometry);
}

TEST(bad_arguments_are_named) {
  LatchOdometry *odometry;
  LatchLocation *location;
  CHECK_FAILS(latch_odometry_new(NULL, &odometry), LATCH_ERROR_ARGUMENT, "has neither");
  Simulation *simulation = simulation_new(true);
  odometry = simulation->odometry;
  LatchTrackedPoints points = {sizeof points,     WIDTH, HEIGHT, 1, simulation->keypoints,
                               simulation->tracks};
  CHECK_FAILS(latch_odometry_push_points(odometry, &points, &location), LATCH_ERROR_ARGUMENT,
              "right view");
  points = (LatchTrackedPoints){sizeof points, 2 * WIDTH, 2 * HEIGHT};
  CHECK_FAILS(latch_odometry_push_points(odometry, &points, &location), LATCH_ERROR_ARGUMENT,
              "principal point");
  latch_odometry_free(odometry);
}
