#!/usr/bin/python3
"""Usage: package_tensors.py [torch|cupy]

Give the Python package tensors that are on a GPU. Without an argument, they are those of
standin_tensor.py, on the stand-in driver."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from package_support import assert_same, coloured, liblatch, raises, render
from tap import Report
from under_test import ON_STANDIN, skip_all_without


# Each library's upload() returns before its stream has written the tensor.
class Torch:
    def __init__(self):
        import torch

        self.torch = torch
        torch.cuda.set_stream(torch.cuda.Stream())

    def upload(self, array):
        ready = self.torch.tensor(array, device="cuda")
        late = self.torch.zeros_like(ready)
        self.torch.cuda._sleep(20_000_000)
        return late.copy_(ready)

    def download(self, tensor):
        return tensor.cpu().numpy()


class Cupy:
    def __init__(self):
        import cupy

        self.cupy, self.stream = cupy, cupy.cuda.Stream(non_blocking=True).use()
        spin = "for (long long end = clock64() + 20000000; clock64() < end;);"
        self.spin = cupy.RawKernel(f'extern "C" __global__ void spin() {{ {spin} }}', "spin")

    def upload(self, array):
        ready = self.cupy.asarray(np.ascontiguousarray(array))
        late = self.cupy.zeros_like(ready)
        self.spin((1,), (1,), ())
        late[...] = ready
        return late

    def download(self, tensor):
        return tensor.get()


def results_equal_those_from_numpy_arrays():
    for frames in LEFT, coloured(LEFT):
        assert_same(
            liblatch.describe(gpu.upload(frames[0]), **FEW),
            liblatch.describe(frames[0], device="cpu", **FEW),
        )
    for kind in liblatch.Tracker, liblatch.CameraMotion:
        on_gpu, on_cpu = kind(**FEW), kind(device="cpu", **FEW)
        for frame in coloured(LEFT):
            result = on_gpu.update(gpu.upload(frame), [[0, 0, 40, 40]])
            assert_same(result, on_cpu.update(frame, [[0, 0, 40, 40]]))
        assert result is not None and on_gpu.device == "cuda:0"


def poses_equal_those_from_numpy_arrays():
    on_gpu, on_cpu = (liblatch.Odometry(RIG, device=device, **FEW) for device in ("auto", "cpu"))
    for left, right in zip(LEFT, RIGHT, strict=True):
        pose = on_gpu.update(gpu.upload(left), gpu.upload(right))
        assert_same(pose, on_cpu.update(left, right))
    assert pose


def assert_is_on_the_gpu(tensor, like, expected):
    assert type(tensor) is type(like) and tensor.__dlpack_device__() == like.__dlpack_device__()
    assert_same(gpu.download(tensor), expected)


def pictures_stay_on_the_gpu():
    for output in "disparity", "points":
        views, settings = (
            (gpu.upload(LEFT[0]), gpu.upload(RIGHT[0])),
            {"output": output, "disparities": 16},
        )
        found = liblatch.stereo(*views, RIG, **settings)
        expected = liblatch.stereo(LEFT[0], RIGHT[0], RIG, device="cpu", **settings)
        assert_is_on_the_gpu(found, views[0], expected)
    on_gpu, on_cpu = (
        liblatch.Stabilizer(look_ahead=1),
        liblatch.Stabilizer(look_ahead=1, device="cpu"),
    )
    for frame in coloured(LEFT[:2]):
        found, expected = on_gpu.update(gpu.upload(frame)), on_cpu.update(frame)
    for tensor, array in zip(found + on_gpu.flush(), expected + on_cpu.flush(), strict=True):
        assert_is_on_the_gpu(tensor, views[0], array)


def bad_tensors_are_refused():
    for kind, words, array in (
        (TypeError, "uint8", LEFT[0].astype(np.float32)),
        (ValueError, "each side", np.zeros((1, 16385), np.uint8)),
    ):
        with raises(kind, words):
            liblatch.CameraMotion().update(gpu.upload(array))
    with raises(ValueError, "the work runs on cpu"):
        liblatch.describe(gpu.upload(LEFT[0]), device="cpu")


def views_need_whole_rows():
    expected = liblatch.describe(LEFT[0, 3:, 5:], device="cpu")
    assert_same(liblatch.describe(gpu.upload(LEFT[0])[3:, 5:]), expected)
    with raises(ValueError, "contiguous"):
        liblatch.describe(gpu.upload(LEFT[0])[:, ::2])


cases = [
    results_equal_those_from_numpy_arrays,
    poses_equal_those_from_numpy_arrays,
    pictures_stay_on_the_gpu,
    bad_tensors_are_refused,
]
if sys.argv[1:]:
    gpu = {"torch": Torch, "cupy": Cupy}[sys.argv[1]]()
    cases.append(views_need_whole_rows)
else:
    skip_all_without("CUDA")
    if os.environ.get("GST_REGISTRY") != ON_STANDIN["GST_REGISTRY"]:
        os.execve(__file__, sys.argv, os.environ | ON_STANDIN)
    import standin_tensor as gpu

FEW = {"max_keypoints": 100}
with tempfile.TemporaryDirectory() as folder:
    LEFT, RIGHT = render("walk", Path(folder), 192, 144, frames=3, baseline=0.3)
    RIG = liblatch.Rig(f"{folder}/rig.yml", millimetres_per_unit=1000)
report = Report()
for case in cases:
    report.run(case)
report.finish()
