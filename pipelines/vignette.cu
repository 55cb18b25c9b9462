/* Darkens the picture towards its corners.
 *
 *   gst-launch-1.0 videotestsrc ! latchkernel location=vignette.cu parameters=p,strength=0.5 \
 *       ! videoconvert ! autovideosink
 */
__global__ void vignette(LatchPixels in, LatchPixels out, LatchFrame frame) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= out.width || y >= out.height)
    return;

  float across = (x + 0.5F) / out.width - 0.5F;
  float down = (y + 0.5F) / out.height - 0.5F;
  float towards_corner = 2 * (across * across + down * down);
  float gain = __saturatef(1 - frame.parameter("strength", 0.8F) * towards_corner);
  uchar4 pixel = latch_pixel(in, x, y);
  latch_pixel(out, x, y) = make_uchar4(pixel.x * gain, pixel.y * gain, pixel.z * gain, pixel.w);
}
