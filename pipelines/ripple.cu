/* Sends a wave down the picture. `amplitude` and `wavelength` are in pixels, `frequency` in hertz.
 *
 *   gst-launch-1.0 videotestsrc ! latchkernel location=ripple.cu parameters=p,amplitude=20 \
 *       ! videoconvert ! autovideosink
 */
__global__ void ripple(LatchPixels in, LatchPixels out, LatchFrame frame) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= out.width || y >= out.height)
    return;

  const float full_turn = 6.2831853F;
  double cycles = frame.time * frame.parameter("frequency", 1);
  float phase = y / frame.parameter("wavelength", 64) - float(cycles - floor(cycles));
  float shifted = x + frame.parameter("amplitude", 8) * sinf(full_turn * phase);
  int nearest = min(max(__float2int_rn(shifted), 0), in.width - 1);
  latch_pixel(out, x, y) = latch_pixel(in, nearest, y);
}
