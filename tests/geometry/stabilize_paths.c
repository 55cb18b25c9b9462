/* The stabiliser's path, for cameras whose motion is known: it is given exact tracks of a flat
 * world, and is judged by the warps that it reports. */
#include "images.h"

#include <latch/stabilize.h>

#include <math.h>

enum {
  WIDTH = 320,
  HEIGHT = 180,
  SPACING = 20, /* of the tracked points */
  MOST_POINTS = 400,
  FRAMES = 120,
};

static const int look_aheads[] = {0, 5, 30};

/* One frame's truth. The picture's centre shows the world at (x, y). */
typedef struct {
  double x, y, angle;
  int scene;          /* 0 is blank */
  double object_edge; /* left of this column, the tracks lie on something that slides with it */
} Take;

/* What the output's centre showed in the world, and the share of its frame's width that it lost. */
typedef struct {
  double x, y;
  double crop;
} Shown;

static int track(Take take, LatchKeypoint *points, LatchTrack *tracks) {
  int count = 0, reach = WIDTH / SPACING;
  int first_column = (int)(take.x / SPACING) - reach, first_row = (int)(take.y / SPACING) - reach;
  for (int row = first_row; take.scene > 0 && row < first_row + 2 * reach; row++)
    for (int column = first_column; column < first_column + 2 * reach; column++) {
      double dx = column * SPACING - take.x, dy = row * SPACING - take.y;
      float x = (WIDTH - 1) / 2.0 + dx * cos(take.angle) + dy * sin(take.angle);
      float y = (HEIGHT - 1) / 2.0 - dx * sin(take.angle) + dy * cos(take.angle);
      if (x < take.object_edge || x > WIDTH - 1 || y < 0 || y > HEIGHT - 1)
        continue;
      points[count] = (LatchKeypoint){x, y, 24};
      tracks[count++].id = (take.scene * 1000LL + 500 + row) * 1000 + 500 + column;
    }
  for (int column = 0; column * SPACING < take.object_edge; column++)
    for (int row = 0; row < HEIGHT / SPACING; row++) {
      points[count] =
          (LatchKeypoint){take.object_edge - column * SPACING, (row + 0.5) * SPACING, 24};
      tracks[count++].id = column * 100 + row;
    }
  return count;
}

static void check_no_border(const LatchWarp *warp) {
  for (int i = 0; i < 4 * 33; i++) {
    float along = (i >> 2) / 32.0F, end = i & 1;
    LatchPoint edge = {(WIDTH - 1) * (i & 2 ? along : end), (HEIGHT - 1) * (i & 2 ? end : along)};
    latch_warp_to_source(warp, &edge, &edge, 1);
    CHECK_THAT(edge.x > -1e-3 && edge.x < WIDTH - 1 + 1e-3 && edge.y > -1e-3 &&
                   edge.y < HEIGHT - 1 + 1e-3,
               "the output shows (%g, %g)", edge.x, edge.y);
  }
}

static Shown pull(LatchStabilizer *stabilizer, const LatchImage *target, Take take) {
  LatchWarp *warp = NULL;
  CHECK_OK(latch_stabilizer_pull(cpu_stream(), stabilizer, target, NULL, &warp));
  check_no_border(warp);
  LatchPoint centre = {(WIDTH - 1) / 2.0F, (HEIGHT - 1) / 2.0F}, source;
  latch_warp_to_source(warp, &centre, &source, 1);
  LatchPoint ends[] = {{0, centre.y}, {WIDTH - 1, centre.y}};
  latch_warp_to_source(warp, ends, ends, 2);
  latch_warp_unref(warp);
  double crop = 1 - hypotf(ends[1].x - ends[0].x, ends[1].y - ends[0].y) / (WIDTH - 1);
  double dx = source.x - centre.x, dy = source.y - centre.y;
  return (Shown){take.x + dx * cos(take.angle) - dy * sin(take.angle),
                 take.y + dx * sin(take.angle) + dy * cos(take.angle), crop};
}

static Shown *steady_with(LatchStabilizerSettings settings, const Take *takes, int frames) {
  int look_ahead = settings.look_ahead;
  LatchStabilizer *stabilizer = NULL;
  CHECK_OK(latch_stabilizer_new(&settings, &stabilizer));
  HostImage blank = {{LATCH_FORMAT_GRAY8, WIDTH, HEIGHT}, {check_allocate((size_t)WIDTH * HEIGHT)}};
  LatchImage image = image_upload(cpu_stream(), &blank, true); /* so that only the tracks tell */
  Shown *shown = check_allocate(frames * sizeof *shown);
  for (int frame = 0; frame < frames + look_ahead; frame++) {
    LatchKeypoint points[MOST_POINTS];
    LatchTrack tracks[MOST_POINTS];
    if (frame < frames) {
      int count = track(takes[frame], points, tracks);
      CHECK_OK(
          latch_stabilizer_push_tracked(cpu_stream(), stabilizer, &image, points, tracks, count));
      CHECK_EQUAL(latch_stabilizer_ready(stabilizer), frame >= look_ahead);
    }
    if (frame >= look_ahead)
      shown[frame - look_ahead] = pull(stabilizer, &image, takes[frame - look_ahead]);
  }
  CHECK_EQUAL(latch_stabilizer_held(stabilizer), 0);
  latch_stabilizer_free(stabilizer);
  latch_image_release(&image);
  return shown;
}

static Shown *steady(const Take takes[FRAMES], int look_ahead, double crop) {
  LatchStabilizerSettings settings = LATCH_STABILIZER_SETTINGS_INIT;
  settings.look_ahead = look_ahead;
  settings.crop = crop;
  return steady_with(settings, takes, FRAMES);
}

/* A hand that shakes by about this many pixels. */
static Take *shaky(double shake) {
  Take *takes = check_allocate(FRAMES * sizeof *takes);
  for (int i = 0; i < FRAMES; i++)
    takes[i] =
        (Take){shake * (sin(0.9 * i) + 0.5 * sin(2.1 * i)),
               shake * (sin(0.7 * i) + 0.5 * sin(1.7 * i)) / 2, shake * sin(1.3 * i) / 500, 1};
  return takes;
}

static double jolt_at(const Shown *shown, int i) {
  return hypot(shown[i - 1].x - 2 * shown[i].x + shown[i + 1].x,
               shown[i - 1].y - 2 * shown[i].y + shown[i + 1].y);
}

static double worst_jolt(const Shown *shown, int first, int last) {
  double worst = 0;
  for (int i = first + 1; i < last; i++)
    worst = fmax(worst, jolt_at(shown, i));
  return worst;
}

TEST(shake_is_removed_and_more_so_with_a_look_ahead) {
  double input = worst_jolt(steady(shaky(2), 0, 0), 0, FRAMES - 1);
  CHECK(input > 4);
  CHECK_NEAR(worst_jolt(steady(shaky(2), 0, 0.1), 0, FRAMES - 1), 0, input / 4);
  CHECK_NEAR(worst_jolt(steady(shaky(2), 30, 0.1), 0, FRAMES - 1), 0, input / 50);
}

TEST(without_a_look_ahead_a_vibration_is_learnt_and_ignored) {
  Take *takes = shaky(0);
  for (int i = 0; i < FRAMES; i++)
    takes[i].y = 3 * sin(2.0 * i);
  double input = worst_jolt(steady(takes, 0, 0), 0, FRAMES - 1);
  CHECK_NEAR(worst_jolt(steady(takes, 0, 0.1), FRAMES / 2, FRAMES - 1), 0, input / 25);
}

TEST(without_a_look_ahead_the_zoom_gives_way_but_keeps_the_mean_crop) {
  Take *takes = shaky(1);
  for (int i = 0; i < FRAMES; i++)
    takes[i].x += 30 * sin(0.2 * i);
  const Shown *shown = steady(takes, 0, 0.1);
  double mean = 0, most = 0;
  for (int i = 0; i < FRAMES; i++) {
    CHECK_NEAR(shown[i].crop, 0.1, 0.06);
    mean += shown[i].crop / FRAMES;
    most = fmax(most, shown[i].crop);
  }
  CHECK(most > 0.11);
  CHECK_NEAR(mean, 0.1, 0.005);
}

TEST(a_pan_is_followed_without_overshoot) {
  static const double speeds[] = {1, 3, 7};
  for (int i = 0; i < COUNT_OF(speeds) * COUNT_OF(look_aheads); i++) {
    Take *takes = shaky(0);
    for (int frame = 1; frame < FRAMES; frame++) /* It takes ten frames to start and to stop. */
      takes[frame].x = takes[frame - 1].x + speeds[i / COUNT_OF(look_aheads)] *
                                                fmax(0, fmin(1, fmin(frame - 15, 60 - frame) / 10));
    const Shown *shown = steady(takes, look_aheads[i % COUNT_OF(look_aheads)], 0.1);
    double furthest = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
      furthest = fmax(furthest, shown[frame].x);
      CHECK_THAT(furthest < takes[FRAMES - 1].x + 0.5 &&
                     (frame < 20 || furthest < shown[frame].x + 0.5),
                 "at %g px a frame with a look-ahead of %d, frame %d shows %g after %g, of %g",
                 speeds[i / COUNT_OF(look_aheads)], look_aheads[i % COUNT_OF(look_aheads)], frame,
                 shown[frame].x, furthest, takes[FRAMES - 1].x);
    }
  }
}

/* Every frame of every test is checked for a border. */
static Take *wild(void) {
  Take *takes = shaky(0);
  for (int i = 0; i < FRAMES; i++)
    takes[i] = (Take){60 * check_random_unit(), 60 * check_random_unit(),
                      0.05 * i + 0.3 * check_random_unit(), 1};
  return takes;
}

TEST(no_border_shows_however_wild_the_camera) {
  static const double crops[] = {0, 1e-6, 0.002, 0.1, LATCH_MAX_CROP};
  const Take *takes = wild();
  for (int i = 0; i < COUNT_OF(crops) * 2; i++)
    steady(takes, i % 2 * 3, crops[i / 2]);
}

TEST(no_border_shows_after_a_plan_that_diverged) {
  check_random_restart(1070406884);
  steady(wild(), 3, 0.002);
}

TEST(a_cut_carries_nothing_over) {
  for (int i = 0; i < COUNT_OF(look_aheads); i++) {
    Take *takes = shaky(0);
    for (int frame = 0; frame < FRAMES; frame++)
      takes[frame] = frame < FRAMES / 2 ? (Take){5.0 * frame, 0, 0, 1} : (Take){0, 0, 0, 2};
    const Shown *shown = steady(takes, look_aheads[i], 0.1);
    CHECK_NEAR(worst_jolt(shown, FRAMES / 2 - 10, FRAMES / 2 - 1), 0, 0.1);
    for (int frame = FRAMES / 2; frame < FRAMES; frame++)
      CHECK_NEAR(hypot(shown[frame].x, shown[frame].y), 0, 0.1);
  }
}

TEST(blank_frames_in_a_pan_cause_no_jump) {
  for (int i = 0; i < COUNT_OF(look_aheads); i++) {
    Take *takes = shaky(0);
    for (int frame = 0; frame < FRAMES; frame++)
      takes[frame] = (Take){3.0 * frame, .scene = frame < 60 || frame > 63};
    CHECK_NEAR(worst_jolt(steady(takes, look_aheads[i], 0.1), 50, 80), 0, 0.5);
  }
}

TEST(a_large_object_does_not_take_the_view_along) {
  for (int i = 0; i < COUNT_OF(look_aheads); i++) {
    Take *takes = shaky(1);
    const Shown *alone = steady(takes, look_aheads[i], 0.1);
    for (int frame = 30; frame < 90; frame++) /* It comes in, covers 60%, and leaves again. */
      takes[frame].object_edge = 0.6 * WIDTH * (1 - fabs(frame - 60.0) / 30);
    const Shown *shown = steady(takes, look_aheads[i], 0.1);
    for (int frame = 0; frame < FRAMES; frame++)
      CHECK_NEAR(hypot(shown[frame].x - alone[frame].x, shown[frame].y - alone[frame].y), 0, 0.3);
  }
}

/* The view must go with it in the end, since nothing else can be seen. */
TEST(an_object_that_comes_to_hide_the_whole_scene_causes_no_jolt) {
  Take *takes = shaky(0);
  for (int frame = 30; frame < FRAMES; frame++)
    takes[frame].object_edge = 8.0 * (frame - 30);
  for (int i = 0; i < COUNT_OF(look_aheads); i++)
    CHECK_NEAR(worst_jolt(steady(takes, look_aheads[i], 0.1), 30, FRAMES - 1), 0, 2);
}

TEST(a_tripod_that_is_turned_gets_a_new_view_and_the_first_when_it_is_turned_back) {
  enum {
    TURNED = 20,
    TURNED_BACK = 220,
    END = 480,
    TURN = 40, /* pixels, of which the crop allows 16 */
  };
  Take *takes = check_allocate(END * sizeof *takes);
  for (int frame = 0; frame < END; frame++) {
    double share = fmax(0, fmin(1, fmin(frame - TURNED, TURNED_BACK + 10 - frame) / 10));
    takes[frame] = (Take){share * TURN + 2 * sin(0.3 * frame), sin(0.2 * frame), .scene = 1};
  }
  LatchStabilizerSettings settings = LATCH_STABILIZER_SETTINGS_INIT;
  settings.mode = LATCH_STABILIZE_TRIPOD;
  settings.look_ahead = 0;
  const Shown *shown = steady_with(settings, takes, END);
  CHECK_NEAR(shown[TURNED_BACK].x, TURN, 4);
  for (int frame = TURNED_BACK - 40; frame < TURNED_BACK; frame++)
    CHECK_NEAR(shown[frame].x, shown[TURNED_BACK].x, 0.01);
  CHECK_NEAR(hypot(shown[END - 1].x - shown[0].x, shown[END - 1].y - shown[0].y), 0, 0.01);
  CHECK_NEAR(worst_jolt(shown, TURNED_BACK + 20, END - 1), 0, 2.5);
}

/* A patch of noise on an empty road. Each `kind` has its own pattern. */
static LatchImage vehicle(int kind, int left) {
  uint8_t *pixels = check_allocate((size_t)WIDTH * HEIGHT);
  check_random_restart(kind);
  for (int y = HEIGHT / 4; y < HEIGHT * 3 / 4; y++)
    for (int x = left; x < left + WIDTH / 3; x++)
      pixels[y * WIDTH + x] = check_random_between(0, UINT8_MAX);
  HostImage road = {{LATCH_FORMAT_GRAY8, WIDTH, HEIGHT}, {pixels}};
  return image_upload(cpu_stream(), &road, true);
}

/* The tracks say that the camera is still. Two vehicles get a keyframe each, and then these kinds
 * are seen 8 px further on, for one check each. Returns how far the view has moved by then. */
static double move_after_seeing(int first_kind, int second_kind) {
  enum {
    CHECK_INTERVAL = 5,
    PARKED = 100
  };
  const int kinds[] = {1, 1, 2, 2, first_kind, second_kind};
  LatchStabilizerSettings settings = LATCH_STABILIZER_SETTINGS_INIT;
  settings.mode = LATCH_STABILIZE_TRIPOD;
  settings.look_ahead = 0;
  LatchStabilizer *stabilizer = NULL;
  CHECK_OK(latch_stabilizer_new(&settings, &stabilizer));
  Take still = {.scene = 1};
  LatchKeypoint points[MOST_POINTS];
  LatchTrack tracks[MOST_POINTS];
  int count = track(still, points, tracks);
  Shown shown = {0};
  for (int frame = 0; frame < COUNT_OF(kinds) * CHECK_INTERVAL; frame++) {
    int check = frame / CHECK_INTERVAL;
    LatchImage image = vehicle(kinds[check], check < 4 ? PARKED : PARKED + 8);
    CHECK_OK(
        latch_stabilizer_push_tracked(cpu_stream(), stabilizer, &image, points, tracks, count));
    shown = pull(stabilizer, &image, still);
    latch_image_release(&image);
  }
  latch_stabilizer_free(stabilizer);
  return hypot(shown.x, shown.y);
}

TEST(a_tripod_overrules_its_tracks_only_when_one_keyframe_disagrees_twice) {
  CHECK(move_after_seeing(1, 1) > 1);
  CHECK_NEAR(move_after_seeing(1, 2), 0, 0.1);
}
