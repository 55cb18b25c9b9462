/* The three methods of cv::Mat that OpenCV's Python module lacks, for elementwise_opencv.py. */
#include <opencv2/core.hpp>

struct Array {
  void *data;
  size_t pitch;
  int width, height, depth, channels;

  cv::Mat mat() const {
    return data ? cv::Mat(height, width, CV_MAKETYPE(depth, channels), data, pitch) : cv::Mat();
  }
};

extern "C" void copy_to(Array source, Array mask, Array target) {
  source.mat().copyTo(target.mat(), mask.mat());
}

extern "C" void set_to(const double *values, Array mask, Array target) {
  target.mat().setTo(cv::Scalar(values[0], values[1], values[2], values[3]), mask.mat());
}

extern "C" void convert_to(Array source, double scale, double offset, Array target) {
  source.mat().convertTo(target.mat(), target.depth, scale, offset);
}
