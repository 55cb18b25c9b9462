"""liblatch through ctypes, for the comparisons beside this.

The library is found as any other is: set LD_LIBRARY_PATH to use one that is not installed.
"""

import ctypes
from ctypes import byref, c_int, c_size_t, c_void_p

import numpy as np

liblatch = ctypes.CDLL("liblatch.so")
DEPTHS = [np.dtype(code) for code in ("u1", "i1", "u2", "i2", "i4", "f4", "f8")]  # as LatchDepth
DEVICE_CPU, MEMORY_HOST = 0, 2


class Shape(ctypes.Structure):
    _fields_ = tuple((name, c_int) for name in ("width", "height", "depth", "channels"))


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", ctypes.c_char_p))


liblatch.latch_last_error.restype = ctypes.POINTER(Error)


def call(name, *arguments):
    if getattr(liblatch, name)(*arguments):
        raise RuntimeError(liblatch.latch_last_error().contents.message.decode())


def address(array):
    return c_void_p(array.ctypes.data)


def shape_of(array):
    height, width, channels = np.atleast_3d(array).shape
    return Shape(width, height, DEPTHS.index(array.dtype), channels)


CPU = c_void_p()
call("latch_device_open", DEVICE_CPU, 0, byref(CPU))


def operate(name, *arguments):
    """Run an operation on the CPU to its end, with a matrix over each NumPy array."""
    matrices = []

    def wrap(array):
        matrix = c_void_p()
        layout = shape_of(array), address(array), c_size_t(array.strides[0])
        call("latch_matrix_wrap", CPU, MEMORY_HOST, *layout, None, None, byref(matrix))
        matrices.append(matrix)
        return matrix

    call(name, None, *(wrap(x) if isinstance(x, np.ndarray) else x for x in arguments))
    for matrix in matrices:
        liblatch.latch_matrix_unref(matrix)
