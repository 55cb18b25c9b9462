#!/usr/bin/python3
"""Input past the limits is refused under a cap on memory and time, in a message that names it."""

import os
import resource
import struct
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from tap import Report
from under_test import ON_STANDIN, lacking, skip_all_without

# The test sees the peak of resident memory. The cap only keeps a failure from harming the machine.
MOST_RESIDENT_KIB = 100 << 10
CAP_BYTES = (1 << 30) + (os.cpu_count() << 24)
CAP_SECONDS = 5
SOURCE = "videotestsrc num-buffers=2 ! video/x-raw,format={},width={},height={}"
SMALL = SOURCE.format("GRAY8", 64, 64)
MATCH = f"{SMALL} ! latchdescribe ! cudamatch"
PICTURE_READERS = f"{SMALL} ! latchdescribe mask-location", f"{MATCH} reference-location"
CALIBRATION_READERS = (
    f"{MATCH} ! latchgeometry calibration-location",
    f"{MATCH} ! latchgeometry reference-calibration-location",
    f"{SMALL} ! latchstereo side-by-side=true calibration-location",
)
TEXT_READERS = f"{SMALL} ! latchdescribe arrangement-location", *CALIBRATION_READERS
KERNEL_READER = f"{SOURCE.format('RGBA', 64, 64)} ! latchkernel location"

# Plays each launch line in its arguments at once, and prints how each one ends.
PLAYER = """
import sys, gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
Gst.init(None)
pipelines = [Gst.parse_launch(line + " ! fakesink") for line in sys.argv[1:]]
for pipeline in pipelines:
    pipeline.set_state(Gst.State.PLAYING)
for pipeline in reversed(pipelines):
    end = pipeline.get_bus().timed_pop_filtered(
        60 * Gst.SECOND, Gst.MessageType.EOS | Gst.MessageType.ERROR)
    print("end" if end.type == Gst.MessageType.EOS else end.parse_error()[0].message)
    pipeline.set_state(Gst.State.NULL)
"""


def set_caps():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CAP_SECONDS, CAP_SECONDS))


def refuses(reader, path, words, **environment):
    *start, name = reader.split()
    with subprocess.Popen(
        ["gst-launch-1.0", "-q", *start, f"{name}={path}", "!", "fakesink"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"LATCH_DEVICE": "cpu", "LC_ALL": "C.UTF-8"} | environment,
        preexec_fn=set_caps,
    ) as process:
        said = process.stdout.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
    errors = said.split("ERROR: from element")[1:]
    named = len(errors) == 1 and str(path) in errors[0] and words in errors[0]
    passed = named and os.waitstatus_to_exitcode(status) > 0 and usage.ru_maxrss < MOST_RESIDENT_KIB
    if not passed:
        print(f"# {reader}: status {status}, {usage.ru_maxrss} KiB, {said!r}")
    return passed


def all_refuse(readers, path, words):
    return all(refuses(reader, path, words) for reader in readers)


def png_claiming(side):
    def chunk(contents):
        checksum = struct.pack(">I", zlib.crc32(contents))
        return struct.pack(">I", len(contents) - 4) + contents + checksum

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    rows = chunk(b"IDAT" + zlib.compress(bytes(100 * (side + 1))))
    return b"\x89PNG\r\n\x1a\n" + header + rows + chunk(b"IEND")


def jpeg_claiming(side):
    encode = ["gst-launch-1.0", "-q", *SMALL.split(), "!", "jpegenc", "!", "fdsink"]
    jpeg = bytearray(subprocess.check_output(encode))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, side, side)
    return jpeg


def a_picture_that_claims_a_huge_size_is_refused(path):
    for contents in png_claiming(16385), png_claiming(500_000), jpeg_claiming(65000):
        path.write_bytes(contents)
        if not all_refuse(PICTURE_READERS, path, "limit of 16384"):
            return False
    return True


def a_file_without_an_end_is_refused(_path):
    return all_refuse(TEXT_READERS, "/dev/zero", "16 MiB")


def a_calibration_that_multiplies_itself_is_refused(path):
    lines = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(20)]
    path.write_text("\n".join(["a0: &a0 [1, 1]", *lines, "K: *a20", "M1: *a20"]))
    return all_refuse(CALIBRATION_READERS, path, "")


def a_file_name_stays_text_in_messages(path):
    odd = path.with_name("%s%n%999999d-é-<b>$(x).png")
    if not all_refuse(PICTURE_READERS + TEXT_READERS, odd, "No such file"):
        return False
    odd.write_text("%s%n: %s%n")
    return all_refuse(PICTURE_READERS + TEXT_READERS, odd, "")


def a_kernel_without_an_end_is_refused(_path):
    return refuses(KERNEL_READER, "/dev/zero", "16 MiB", **ON_STANDIN)


def running_out_of_device_memory_fails_only_the_pipeline_that_asked(_path):
    track = " ! latchupload ! latchdescribe max-keypoints=12 ! cudamatch ! latchtrack"
    modest = SMALL.replace("num-buffers=2", "num-buffers=20") + track
    greedy = SOURCE.format("GRAY8", 4096, 4096) + track
    ends = subprocess.check_output(
        [sys.executable, "-c", PLAYER, modest, greedy, modest],
        env=os.environ | ON_STANDIN | {"STANDIN_MEMORY_MIB": "24"},
        text=True,
    ).splitlines()
    print(f"# {ends}")
    return ends[0] == ends[2] == "end" and "cuda:0" in ends[1] and "memory" in ends[1]


def main():
    skip_all_without("GStreamer")
    report = Report()
    anywhere = [
        a_picture_that_claims_a_huge_size_is_refused,
        a_file_without_an_end_is_refused,
        a_calibration_that_multiplies_itself_is_refused,
        a_file_name_stays_text_in_messages,
    ]
    with_cuda = [
        a_kernel_without_an_end_is_refused,
        running_out_of_device_memory_fails_only_the_pipeline_that_asked,
    ]
    for test in anywhere + with_cuda:
        if test in with_cuda and (reason := lacking("CUDA")):
            report.skip(test.__name__, reason)
        else:
            # Scanning the plugins must not count against the caps.
            scan = os.environ | (ON_STANDIN if test in with_cuda else {})
            subprocess.check_output(["gst-inspect-1.0", "latch"], env=scan)
            with tempfile.TemporaryDirectory() as folder:
                report.check(test(Path(folder, "input")), test.__name__)
    report.finish()


main()
