#!/usr/bin/python3
"""Compare masked copy, fill and depth conversion with OpenCV's copyTo, setTo and convertTo.

Needs a C++ compiler and libopencv-core-dev. Values stay within the range of int32: past it,
OpenCV's rounding overflows where liblatch saturates.
"""

import ctypes
import itertools
import subprocess
import tempfile
from ctypes import c_double, c_size_t, c_void_p
from pathlib import Path

import numpy as np
from liblatch import DEPTHS, Shape, address, operate, shape_of
from tap import Report

SIZES = [(1, 1), (5, 3), (131, 17)]
FACTORS = [(1, 0), (0.5, 0), (1 / 255, 0), (-1.7, 100.3), (255, 0.5)]
random = np.random.default_rng(1)


class Array(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("pitch", c_size_t), ("shape", Shape))


def described(view):
    return Array() if view is None else Array(address(view), view.strides[0], shape_of(view))


def build_opencv():
    source = Path(__file__).with_name("opencv_mat.cpp")
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/opencv_mat.so"
        options = ["-shared", "-fPIC", "-I/usr/include/opencv4", "-lopencv_core"]
        subprocess.run(["c++", source, "-o", library, *options], check=True)
        return ctypes.CDLL(library)


def noise(size, depth, channels):
    """Values of every magnitude, ties among them, with a margin of one pixel."""
    shape = (size[1] + 2, size[0] + 2, channels)
    values = random.uniform(-1, 1, shape) * 2.0 ** random.integers(0, 23, shape)
    values = np.where(random.random(shape) < 0.3, np.round(values) / 2, values)
    return (values if depth.kind == "f" else values.astype(np.int64)).astype(depth)


def inner(whole):
    return whole[1:-1, 1:-1]


def both(opencv_function, name, arguments, target):
    """The whole of the target, after each library has written to its inside."""
    theirs = target.copy()
    operate(name, *arguments, inner(target))
    opencv_function(
        *(described(x) if x is None or isinstance(x, np.ndarray) else x for x in arguments),
        described(inner(theirs)),
    )
    return target, theirs


def assignments_agree(opencv, depth):
    for size, channels, masking in itertools.product(SIZES, (1, 2, 3, 4), (0, 1, 4)):
        mask = inner(noise(size, DEPTHS[0], min(masking, channels)) & 0x81) if masking else None
        values = (c_double * 4)(*noise((1, 1), DEPTHS[-1], 4)[0, 0])
        source = inner(noise(size, depth, channels))
        for function, name, first in (
            (opencv.copy_to, "latch_matrix_copy_masked", source),
            (opencv.set_to, "latch_matrix_fill", values),
        ):
            mine, theirs = both(function, name, (first, mask), noise(size, depth, channels))
            if mine.tobytes() != theirs.tobytes():
                return False
    return True


def conversions_agree(opencv, source_depth, depth):
    for size, (scale, offset) in itertools.product(SIZES, FACTORS):
        channels = int(random.integers(1, 5))
        source = inner(noise(size, source_depth, channels))
        arguments = (source, c_double(scale), c_double(offset))
        target = noise(size, depth, channels)
        mine, theirs = both(opencv.convert_to, "latch_matrix_convert", arguments, target)
        if source_depth == "f8" and depth.itemsize <= 2 and (scale, offset) != (1, 0):
            # Here alone OpenCV scales in single precision, so it may fall either side of a tie.
            exact = source * scale + offset
            near_tie = np.abs(exact % 1 - 0.5) <= (np.abs(source * scale) + abs(offset)) * 2.0**-22
            excused = near_tie & (np.abs(inner(mine).astype(int) - inner(theirs)) == 1)
            inner(theirs)[excused] = inner(mine)[excused]
        if mine.tobytes() != theirs.tobytes():
            print(f"# {source_depth} to {depth}, {size}, times {scale} plus {offset}")
            return False
    return True


def main():
    opencv, report = build_opencv(), Report()
    for depth in DEPTHS:
        report.check(assignments_agree(opencv, depth), f"copy and fill of {depth}")
        agreed = [conversions_agree(opencv, depth, other) for other in DEPTHS]
        report.check(all(agreed), f"conversion of {depth} to every depth")
    report.finish()


main()
