"""liblatch through ctypes, and TAP, for the geometry_* comparisons.

The library is found as any other is: set LD_LIBRARY_PATH to use one that is not installed.
"""

import ctypes
import sys

liblatch = ctypes.CDLL("liblatch.so")


class Error(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("message", ctypes.c_char_p))


liblatch.latch_last_error.restype = ctypes.POINTER(Error)


def call(name, *arguments):
    if getattr(liblatch, name)(*arguments):
        raise RuntimeError(liblatch.latch_last_error().contents.message.decode())


def address(array):
    return ctypes.c_void_p(array.ctypes.data)


class Report:
    def __init__(self):
        self.results = []

    def check(self, passed, description):
        self.results.append(passed)
        print(f"{'ok' if passed else 'not ok'} {len(self.results)} - {description}")

    def skip(self, description, reason):
        self.check(True, f"{description} # SKIP {reason}")

    def finish(self):
        print(f"1..{len(self.results)}")
        sys.exit(not all(self.results))
