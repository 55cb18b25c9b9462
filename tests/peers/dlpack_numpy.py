#!/usr/bin/python3
"""Exchange tensors with NumPy, through the functions of the PyTorch example."""

import ctypes
import gc
import sys
import weakref
from pathlib import Path

import numpy as np
from tap import Report

sys.path.append(str(Path(__file__).parents[2] / "pipelines"))
from share_tensors import capsule_from_matrix, check, liblatch, matrix_from_tensor


class Exported:
    def __init__(self, matrix):
        self.capsule = capsule_from_matrix(matrix)

    def __dlpack__(self, **options):
        return self.capsule

    def __dlpack_device__(self):
        return (1, 0)


def is_shared_both_ways(dtype, channels):
    whole = np.zeros((7, 9, *channels), dtype)
    matrix = matrix_from_tensor(whole[1:6, 2:8])
    check(liblatch.latch_matrix_fill(None, (ctypes.c_double * 4)(1, 2, 3, 4), None, matrix))
    back = np.from_dlpack(Exported(matrix))
    liblatch.latch_matrix_unref(matrix)

    expected = np.zeros_like(whole)
    expected[1:6, 2:8] = np.arange(1, (channels or (1,))[0] + 1)
    same_view = back.__array_interface__
    view = whole[1:6, 2:8].__array_interface__
    return (
        np.array_equal(whole, expected)
        and same_view["data"][0] == view["data"][0]
        and all(same_view[key] == view[key] for key in ("shape", "strides", "typestr"))
    )


def lives_as_long_as_its_last_user():
    array = np.zeros((2, 3), np.uint8)
    alive = weakref.ref(array)
    matrix = matrix_from_tensor(array)
    back = np.from_dlpack(Exported(matrix))
    liblatch.latch_matrix_unref(matrix)
    del array
    gc.collect()
    kept = alive() is not None
    del back
    gc.collect()
    return kept and alive() is None


def refusal(array):
    try:
        matrix_from_tensor(array)
    except RuntimeError as error:
        return str(error)
    return ""


report = Report()
for name in ("uint8", "int8", "uint16", "int16", "int32", "float32", "float64"):
    shared = all(is_shared_both_ways(name, channels) for channels in ((), (2,), (3,), (4,)))
    report.check(shared, f"views of {name} are shared both ways")
report.check(lives_as_long_as_its_last_user(), "memory lives as long as its last user")
report.check("contiguous" in refusal(np.zeros((3, 4)).T), "a transposed array is refused")
report.check("64-bit" in refusal(np.zeros((3, 4), np.int64)), "int64 is refused")
report.finish()
