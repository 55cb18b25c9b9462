"""liblatch through ctypes, for the comparisons beside this.

The library is found as any other is: set LD_LIBRARY_PATH to use one that is not installed.
"""

import ctypes

liblatch = ctypes.CDLL("liblatch.so")


class Error(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("message", ctypes.c_char_p))


liblatch.latch_last_error.restype = ctypes.POINTER(Error)


def call(name, *arguments):
    if getattr(liblatch, name)(*arguments):
        raise RuntimeError(liblatch.latch_last_error().contents.message.decode())


def address(array):
    return ctypes.c_void_p(array.ctypes.data)
