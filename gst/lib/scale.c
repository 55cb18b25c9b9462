#include "scale.h"

#include <math.h>

static float scale_angle(GstLatchScale scale, float degrees) {
  if (scale.x == scale.y || degrees < 0)
    return degrees;
  double radians = degrees * G_PI / 180;
  float turned = (float)(atan2(sin(radians) * scale.y, cos(radians) * scale.x) * 180 / G_PI);
  return fmodf(turned + 360, 360);
}

LatchKeypoint *gst_latch_scale_keypoints(GstLatchScale scale, const LatchKeypoint *keypoints,
                                         gsize count) {
  LatchKeypoint *scaled = g_new(LatchKeypoint, MAX(count, 1));
  double zoom = sqrt(scale.x * scale.y);
  for (gsize i = 0; i < count; i++) {
    scaled[i] = keypoints[i];
    scaled[i].x = (float)gst_latch_scale_position(keypoints[i].x, scale.x);
    scaled[i].y = (float)gst_latch_scale_position(keypoints[i].y, scale.y);
    scaled[i].size = (float)(keypoints[i].size * zoom);
    scaled[i].angle = scale_angle(scale, keypoints[i].angle);
  }
  return scaled;
}

void gst_latch_scale_homography(GstLatchScale from, GstLatchScale to, const double homography[9],
                                double scaled[9]) {
  double back_x = gst_latch_scale_position(0, 1 / from.x);
  double back_y = gst_latch_scale_position(0, 1 / from.y);
  for (int row = 0; row < 9; row += 3) {
    scaled[row] = homography[row] / from.x;
    scaled[row + 1] = homography[row + 1] / from.y;
    scaled[row + 2] = homography[row] * back_x + homography[row + 1] * back_y + homography[row + 2];
  }
  for (int column = 0; column < 3; column++) {
    double weight = scaled[6 + column];
    scaled[column] = scaled[column] * to.x + weight * gst_latch_scale_position(0, to.x);
    scaled[3 + column] = scaled[3 + column] * to.y + weight * gst_latch_scale_position(0, to.y);
  }
}
