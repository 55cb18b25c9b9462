#!/usr/bin/env python3
"""Share GPU memory between liblatch and PyTorch, both ways and without a copy.

Needs PyTorch with CUDA, and liblatch where the dynamic linker finds it. The two functions that
deal with DLPack work with any library that speaks it.
"""

import ctypes
from ctypes import byref, c_char_p, c_double, c_int, c_void_p, py_object
from typing import Any

liblatch = ctypes.CDLL("liblatch.so.0")
liblatch.latch_matrix_data.restype = c_void_p
liblatch.latch_matrix_device.restype = c_void_p

capsule_new = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
capsule_rename = ctypes.PYFUNCTYPE(c_int, py_object, c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)
FRESH, USED = b"dltensor", b"used_dltensor"  # a capsule keeps only a pointer to its name
LATCH_MEMORY_DEVICE, LATCH_F32 = 0, 5


class Shape(ctypes.Structure):
    _fields_ = (("width", c_int), ("height", c_int), ("depth", c_int), ("channels", c_int))


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char_p))


def check(status: int) -> None:
    if status:
        liblatch.latch_last_error.restype = ctypes.POINTER(Error)
        raise RuntimeError(liblatch.latch_last_error().contents.message.decode())


def matrix_from_tensor(tensor: Any) -> c_void_p:
    """A matrix over the tensor's memory, which it keeps until latch_matrix_unref()."""
    capsule = tensor.__dlpack__()
    matrix = c_void_p()
    check(
        liblatch.latch_matrix_from_dlpack(c_void_p(capsule_pointer(capsule, FRESH)), byref(matrix))
    )
    capsule_rename(capsule, USED)
    return matrix


def capsule_from_matrix(matrix: c_void_p) -> object:
    """A capsule that keeps the matrix's memory. It must be handed to a from_dlpack()."""
    tensor = c_void_p()
    check(liblatch.latch_matrix_to_dlpack(None, matrix, byref(tensor)))
    return capsule_new(tensor, FRESH, None)


def main() -> None:
    import torch  # type: ignore[import-not-found,unused-ignore]

    height, width = 481, 641
    picture = torch.randint(0, 256, (height, width, 3), dtype=torch.uint8, device="cuda")
    torch.cuda.current_stream().synchronize()  # liblatch does not see PyTorch's work
    source = matrix_from_tensor(picture)

    device, target = c_void_p(liblatch.latch_matrix_device(source)), c_void_p()
    shape = Shape(width, height, LATCH_F32, 3)
    check(liblatch.latch_matrix_new(device, LATCH_MEMORY_DEVICE, shape, byref(target)))
    check(liblatch.latch_matrix_convert(None, source, c_double(1 / 128), c_double(-1), target))
    normalised = torch.from_dlpack(capsule_from_matrix(target))

    addresses = [liblatch.latch_matrix_data(matrix) for matrix in (source, target)]
    liblatch.latch_matrix_unref(source)
    liblatch.latch_matrix_unref(target)  # the tensor keeps the memory
    shared = addresses == [picture.data_ptr(), normalised.data_ptr()]
    equal = torch.equal(normalised, picture / 128 - 1)
    print(f"{tuple(normalised.shape)} on {normalised.device}: shared {shared}, equal {equal}")
    raise SystemExit(not (shared and equal))


if __name__ == "__main__":
    main()
