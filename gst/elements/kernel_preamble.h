/* What latchkernel puts before the user's source. Whoever includes this defines CUDA_SOURCE.
 *
 * Parameters are found by a hash of their names, which the compiler works out. So a kernel states
 * its own defaults, and setting a parameter never compiles anything. */
/* clang-format off */
CUDA_SOURCE(
struct LatchFrame {
  double time;
  int64_t number;
  int64_t parameter_count;
  uint64_t keys[32];
  float values[32];

  template <int SIZE> __device__ float parameter(const char (&name)[SIZE], float fallback) const {
    uint64_t key = 0;
    _Pragma("unroll")
    for (int i = 0; i < SIZE - 1; i++)
      key = key * 257 + uint8_t(name[i]);
    _Pragma("unroll")
    for (int i = 0; i < 32 && i < parameter_count; i++)
      if (keys[i] == key)
        return values[i];
    return fallback;
  }
};

__device__ inline uchar4 &latch_pixel(LatchPixels picture, int x, int y) {
  return reinterpret_cast<uchar4 *>(picture.data + y * picture.pitch)[x];
}
)
/* clang-format on */
