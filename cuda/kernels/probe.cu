/* Never launched. Loading it when a device opens shows whether this build has code for that GPU. */
#include "kernel.cuh"

LATCH_KERNEL(latch_probe, int, WARP) {
}
