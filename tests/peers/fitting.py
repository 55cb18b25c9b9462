"""latch_geometry_fit() on NumPy arrays."""

import ctypes
import time
from ctypes import POINTER, c_double, c_float, c_int, c_size_t, c_uint32, c_void_p

import numpy as np
from liblatch import address, call, liblatch

MODELS = ("similarity", "homography", "pose")


class Settings(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("model", c_int),
        ("threshold", c_float),
        ("min_inliers", c_int),
        ("max_iterations", c_int),
        ("seed", c_uint32),
    )


class Frame(ctypes.Structure):
    _fields_ = (("keypoints", c_void_p), ("count_and_size", c_int * 3), ("camera", c_void_p))


class Intrinsics(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("frame_size", c_int * 2),
        ("matrix", c_double * 5),
        ("lens", c_int),
        ("distortion", c_double * 8),
    )


liblatch.latch_geometry_homography.restype = POINTER(c_double)
liblatch.latch_geometry_pose.restype = POINTER(c_double)


def make_camera(fx, fy, cx, cy):
    camera = c_void_p()
    intrinsics = Intrinsics(ctypes.sizeof(Intrinsics), (0, 0), (fx, fy, cx, cy, 0))
    call("latch_camera_new", ctypes.byref(intrinsics), ctypes.byref(camera))
    return camera


def fit(model, here, there, sizes, *, distances=0, camera=None, seed=0):
    """Fit to matched points. Return a homography's 9 numbers, a pose's 12 or None, and CPU time."""
    count = len(here)
    keypoints = np.zeros((2, count, 6), np.float32)
    keypoints[..., :2] = np.reshape([here, there], (2, count, 2))
    matches = np.repeat(np.arange(count, dtype=np.int32)[:, None], 3, axis=1)
    matches[:, 2] = distances
    frames = [
        Frame(address(k), (count, *size), camera) for k, size in zip(keypoints, sizes, strict=True)
    ]
    settings = Settings(ctypes.sizeof(Settings), MODELS.index(model), 0, 8, 2000, seed)
    geometry = c_void_p()
    arguments = [*map(ctypes.byref, frames), address(matches), count, ctypes.byref(settings)]

    start = time.thread_time()
    call("latch_geometry_fit", *arguments, ctypes.byref(geometry))
    seconds = time.thread_time() - start

    homography = liblatch.latch_geometry_homography(geometry)
    pose = liblatch.latch_geometry_pose(geometry)
    numbers = np.array(homography[:9]) if homography else np.array(pose[:12]) if pose else None
    liblatch.latch_geometry_unref(geometry)
    return numbers, seconds
