#!/usr/bin/python3
"""Run latch-devices and the device layer's examples, on the CPU and on the stand-in driver."""

import json
import os
import re
import subprocess
import tempfile

import numpy as np
from tap import Report
from under_test import BUILD, ON_STANDIN, ROOT, lacking

WIDTH, HEIGHT = 160, 120


def run(*command, given=b"", **environment):
    return subprocess.run(
        command, input=given, capture_output=True, env=os.environ | environment, check=False
    )


def devices(**environment):
    tool = BUILD / "tools/latch-devices"
    as_json = json.loads(run(tool, "--json", **environment).stdout)
    return run(tool, **environment).stdout.decode(), as_json


def without_a_gpu_the_cpu_is_listed_with_the_reason():
    text, listed = devices(CUDA_VISIBLE_DEVICES="")
    (cpu,) = listed["devices"]
    assert cpu["usable"]
    assert cpu["name"] in text
    assert listed["cuda_problem"] in text


def an_unknown_option_is_refused():
    result = run(BUILD / "tools/latch-devices", "--jsn")
    assert result.returncode == 2
    assert b"--jsn" in result.stderr
    assert not result.stdout


def each_gpu_is_described():
    text, listed = devices(**ON_STANDIN, STANDIN_CAPABILITY="86")
    gpus = [(gpu["device"], gpu["capability"], gpu["usable"]) for gpu in listed["devices"][1:]]
    expected = [("cuda:0", 86, True), ("cuda:1", 86, True)]
    assert gpus == expected
    assert "capability 8.6" in text
    assert listed["cuda_problem"] is None


def each_reason_against_a_gpu_is_given():
    text, no_kernel = devices(**ON_STANDIN, STANDIN_NO_KERNEL_IMAGE="1")
    _, old = devices(**ON_STANDIN, STANDIN_DRIVER_VERSION="10020")
    _, hidden = devices(**ON_STANDIN | {"CUDA_VISIBLE_DEVICES": ""})
    assert "not usable: this build has no kernel" in text
    assert not no_kernel["devices"][1]["usable"]
    assert "too old" in old["cuda_problem"]
    assert 'CUDA_VISIBLE_DEVICES=""' in hidden["cuda_problem"]


def check(*arguments, **environment):
    result = run(BUILD / "tools/latch-devices", "--check", *arguments, **environment)
    return result.returncode, result.stdout.decode()


def the_check_passes_on_the_cpu_and_names_an_absent_device():
    status, text = check("cpu")
    absent_status, absent = check("cuda:99")
    sizes = [int(size) for size in re.findall(r"the same, (\d+) bytes", text)]
    assert status == 0 and len(sizes) >= 8 and min(sizes) > 1000, text
    assert absent_status == 1
    assert "FAILED: " in absent


def the_check_notices_a_wrong_result_on_one_device():
    """The preloaded fill does nothing once the plain code has had its turn."""
    source = """
        #include <dlfcn.h>
        #include <stdlib.h>
        int latch_matrix_fill(void *stream, void *values, void *mask, void *target) {
          __typeof__(latch_matrix_fill) *real = dlsym(RTLD_NEXT, "latch_matrix_fill");
          const char *level = getenv("LATCH_CPU_VECTORS");
          return level && *level == '0' ? real(stream, values, mask, target) : 0;
        }"""
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/broken.so"
        command = "cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-xc", "-", "-o", library
        assert run(*command, given=source.encode()).returncode == 0
        status, text = check("cpu", LD_PRELOAD=library, LATCH_CPU_VECTORS="1")
    assert status == 1
    assert re.findall(r"(\w+) +DIFFERENT", text) == ["matrices", "doubles"]


def the_check_reports_a_kernel_that_faults():
    status, text = check("cuda", **ON_STANDIN, STANDIN_FAULT_KERNEL="1")
    assert status == 1
    assert "FAILED on cuda:0" in text
    assert "bug report" in text


def effect(name, parameters, picture):
    line = (
        f"fdsrc ! rawvideoparse format=rgba width={WIDTH} height={HEIGHT} ! "
        f"latchkernel device=cuda parameters={parameters}"
    )
    command = ["gst-launch-1.0", "-q", *line.split(), f"location={ROOT}/pipelines/{name}.cu"]
    result = run(*command, "!", "fdsink", given=picture.tobytes(), **ON_STANDIN)
    return np.frombuffer(result.stdout, np.uint8).reshape(picture.shape)


def the_vignette_darkens_the_corners():
    result = effect("vignette", "p,strength=0.5", np.full((HEIGHT, WIDTH, 4), 200, np.uint8))
    centre, corner = result[HEIGHT // 2, WIDTH // 2], result[0, 0]
    assert list(centre) == [199, 199, 199, 200]
    assert list(corner) == [101, 101, 101, 200]


def the_ripple_shifts_rows_along_a_wave():
    ramp = np.broadcast_to(np.arange(WIDTH, dtype=np.uint8)[:, None], (HEIGHT, WIDTH, 4))
    result = effect("ripple", "p,amplitude=5,wavelength=4", ramp)
    assert list(result[:5, 80, 0]) == [80, 85, 80, 75, 80]


def tracking(device, frames, **environment):
    example = BUILD / "pipelines/track_features"
    return run(example, device, str(WIDTH), str(HEIGHT), given=frames, **environment)


def panning_frames():
    """Five frames of blocks, each three pixels to the right of the last."""
    blocks = np.random.default_rng(1).integers(0, 256, (HEIGHT // 6, WIDTH // 4), np.uint8)
    scene = blocks.repeat(6, 0).repeat(6, 1)
    return b"".join(scene[:, 3 * i : 3 * i + WIDTH].tobytes() for i in range(5))


def the_c_example_follows_a_pan():
    points = np.loadtxt(tracking("cpu", panning_frames()).stdout.splitlines())
    born = {track: (x, y) for frame, track, _, x, y in points if frame == 0}
    moves = np.array([np.subtract((x, y), born[t]) for _, t, age, x, y in points if age == 4])
    assert len(moves) >= 20
    assert np.allclose(np.median(moves, axis=0), (-12, 0), atol=0.25)


def the_c_example_refuses_half_a_frame():
    result = tracking("cpu", bytes(100))
    assert result.returncode == 1
    assert b"within a frame" in result.stderr


def the_c_example_reports_a_full_disk():
    example = BUILD / "pipelines/track_features"
    line = f'exec "$0" cpu {WIDTH} {HEIGHT} >/dev/full'
    result = run("sh", "-c", line, example, given=panning_frames())
    assert result.returncode == 1
    assert b"cannot be written" in result.stderr


def the_c_example_prints_the_same_on_a_gpu():
    on_gpu = tracking("cuda", panning_frames(), **ON_STANDIN).stdout
    assert on_gpu
    assert on_gpu == tracking("cpu", panning_frames()).stdout


def main():
    report = Report()
    anywhere = [
        without_a_gpu_the_cpu_is_listed_with_the_reason,
        an_unknown_option_is_refused,
        the_check_passes_on_the_cpu_and_names_an_absent_device,
        the_check_notices_a_wrong_result_on_one_device,
        the_c_example_follows_a_pan,
        the_c_example_refuses_half_a_frame,
        the_c_example_reports_a_full_disk,
    ]
    with_cuda = [
        each_gpu_is_described,
        the_check_reports_a_kernel_that_faults,
        each_reason_against_a_gpu_is_given,
        the_c_example_prints_the_same_on_a_gpu,
    ]
    with_plugin = [the_vignette_darkens_the_corners, the_ripple_shifts_rows_along_a_wave]
    for tests, parts in (anywhere, []), (with_cuda, ["CUDA"]), (with_plugin, ["CUDA", "GStreamer"]):
        for test in tests:
            if reason := lacking(*parts):
                report.skip(test.__name__, reason)
            else:
                report.run(test)
    report.finish()


main()
