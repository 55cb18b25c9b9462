#!/usr/bin/python3
"""Compare stereo matching with OpenCV's, on the Middlebury pairs in LATCH_TEST_DATA.

Accuracy is checked. With --time, CPU times at 1080p are reported instead: medians of interleaved
runs on the cores that this process may use, which taskset can limit.
"""

import ctypes
import os
import sys
import time
from ctypes import byref, c_bool, c_double, c_int, c_size_t, c_void_p
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from liblatch import address, call, liblatch
from tap import Report

METHODS = ("block", "sgm")
PAIRS = {"teddy": 64, "tsukuba": 64, "aloe": 128}
U8, U16, HOST_MEMORY = 0, 2, 2
PIXEL = 16


class Settings(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("method_disparities_window_uniqueness", c_int * 4),
        ("texture_threshold", c_double),
        ("prefilter_check_subpixel", c_bool * 3),
    )


class Shape(ctypes.Structure):
    _fields_ = tuple((name, c_int) for name in ("width", "height", "depth", "channels"))


def wrap(device, array):
    matrix = c_void_p()
    shape = Shape(array.shape[1], array.shape[0], U8 if array.itemsize == 1 else U16, 1)
    memory = address(array), c_size_t(array.strides[0]), None, None
    call("latch_matrix_wrap", device, HOST_MEMORY, shape, *memory, byref(matrix))
    return matrix


def match(device, method, left, right, disparities):
    """With the default settings. Unknown is negative, as in OpenCV."""
    numbers = METHODS.index(method), disparities, 9, 10
    settings = Settings(ctypes.sizeof(Settings), numbers, 0, (False, True, True))
    result = np.empty(left.shape, np.int16)
    matrices = [wrap(device, array) for array in (left, right, result)]
    call("latch_stereo_match", None, byref(settings), *matrices)
    for matrix in matrices:
        liblatch.latch_matrix_unref(matrix)
    return result


def opencv_matcher(method, disparities):
    if method == "block":
        return cv2.StereoBM_create(disparities, 9)
    return cv2.StereoSGBM_create(0, disparities, 3, 72, 288, uniquenessRatio=10)


def match_with_opencv(method, left, right, disparities):
    """At its best: with its left-right check, and padded to reach the leftmost columns."""
    matcher = opencv_matcher(method, disparities)
    matcher.setDisp12MaxDiff(1)
    padded = (np.pad(view, ((0, 0), (disparities, 0)), "edge") for view in (left, right))
    return matcher.compute(*padded)[:, disparities:]


def score(matcher, folder):
    """The mean density, share of those wrong by over 2 px, and share of all that are right."""
    scores = []
    for name, disparities in PAIRS.items():
        left, right, truth = (
            cv2.imread(str(folder / name / f"{part}.png"), cv2.IMREAD_UNCHANGED)
            for part in ("left", "right", "truth")
        )
        found, true = matcher(left, right, disparities)[truth > 0], truth[truth > 0].astype(int)
        wrong = np.abs(found - true)[found > 0] > 2 * PIXEL
        scores.append((wrong.size / true.size, wrong.mean(), (~wrong).sum() / true.size))
    return np.mean(scores, axis=0)


def compare_accuracy(report, device, folder):
    for method in METHODS:
        density, bad, good = ours = score(partial(match, device, method), folder)
        theirs = score(partial(match_with_opencv, method), folder)
        enough = density >= 0.81 and bad <= 0.043 if method == "block" else good >= 0.89
        report.check(
            enough and bad <= min(0.045, theirs[1]) and good > theirs[2],
            f"{method}: density, bad and good are {ours.round(3)}, OpenCV's {theirs.round(3)}",
        )


def compare_time(device, folder):
    views = [
        cv2.resize(cv2.imread(str(folder / "aloe" / f"{side}.png"), 0), (1920, 1080))
        for side in ("left", "right")
    ]
    for method in METHODS:
        calls = (
            partial(match, device, method, *views, 128),
            partial(opencv_matcher(method, 128).compute, *views),
        )
        seconds = np.empty((5, len(calls)))
        for index in np.ndindex(seconds.shape):
            start = time.process_time()
            calls[index[1]]()
            seconds[index] = time.process_time() - start
        ours, theirs = np.median(seconds, axis=0) * 1000
        print(f"{method}: {ours:.0f} ms, OpenCV {theirs:.0f} ms")


def main():
    report, device = Report(), c_void_p()
    call("latch_device_open", 0, 0, byref(device))
    data = os.environ.get("LATCH_TEST_DATA")
    if not data:
        report.skip("the Middlebury pairs", "LATCH_TEST_DATA is not set")
    elif "--time" in sys.argv:
        compare_time(device, Path(data, "stereo"))
    else:
        compare_accuracy(report, device, Path(data, "stereo"))
    liblatch.latch_device_unref(device)
    report.finish()


if __name__ == "__main__":
    main()
