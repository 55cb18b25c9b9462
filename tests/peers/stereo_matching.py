#!/usr/bin/python3
"""Compare stereo matching with OpenCV's, on the Middlebury pairs in LATCH_TEST_DATA.

Accuracy is checked. With --time, times at 1080p are reported instead: medians of interleaved
runs on the cores that this process may use, which taskset can limit.
"""

import ctypes
import os
import sys
import time
from ctypes import byref, c_bool, c_double, c_int, c_size_t
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from liblatch import operate
from tap import Report

METHODS = ("block", "sgm")
PAIRS = {"teddy": 64, "tsukuba": 64, "aloe": 128}
PIXEL = 16  # units of disparity


class Settings(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("method_disparities_window_uniqueness", c_int * 4),
        ("texture_threshold", c_double),
        ("prefilter_check_subpixel", c_bool * 3),
    )


def match(method, left, right, disparities):
    """With the default settings. Unknown is negative, as in OpenCV."""
    numbers = METHODS.index(method), disparities, 9, 10
    settings = Settings(ctypes.sizeof(Settings), numbers, 0, (False, True, True))
    result = np.empty(left.shape, np.int16)
    operate("latch_stereo_match", byref(settings), left, right, result.view(np.uint16))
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


def compare_accuracy(report, folder):
    for method in METHODS:
        density, bad, good = ours = score(partial(match, method), folder)
        theirs = score(partial(match_with_opencv, method), folder)
        enough = density >= 0.81 and bad <= 0.043 if method == "block" else good >= 0.89
        report.check(
            enough and bad <= min(0.045, theirs[1]) and good > theirs[2],
            f"{method}: density, bad and good are {ours.round(3)}, OpenCV's {theirs.round(3)}",
        )


def compare_time(folder):
    views = [
        cv2.resize(cv2.imread(str(folder / "aloe" / f"{side}.png"), 0), (1920, 1080))
        for side in ("left", "right")
    ]
    for method in METHODS:
        calls = (
            partial(match, method, *views, 128),
            partial(opencv_matcher(method, 128).compute, *views),
        )
        seconds = np.empty((5, len(calls)))
        for index in np.ndindex(seconds.shape):
            start = time.perf_counter()
            calls[index[1]]()
            seconds[index] = time.perf_counter() - start
        ours, theirs = np.median(seconds, axis=0) * 1000
        print(f"{method}: {ours:.0f} ms, OpenCV {theirs:.0f} ms")


def main():
    report = Report()
    data = os.environ.get("LATCH_TEST_DATA")
    if not data:
        report.skip("the Middlebury pairs", "LATCH_TEST_DATA is not set")
    elif "--time" in sys.argv:
        compare_time(Path(data, "stereo"))
    else:
        compare_accuracy(report, Path(data, "stereo"))
    report.finish()


if __name__ == "__main__":
    main()
