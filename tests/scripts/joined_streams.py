#!/usr/bin/python3
"""Two H.264 streams of different sizes, joined end to end, give the results that each gives alone.

The decoder then changes size with no DISCONT, no new stream and no timestamps.
"""

import json
import os
import subprocess

from tap import Report
from under_test import skip_all_without

FRAMES = 4
KEYS = "width", "height", "keypoints", "descriptors", "matches", "ages"


def launch(line, given=b"", **options):
    command = ["gst-launch-1.0", "-q", *line.split(), "!", "fdsink"]
    return subprocess.check_output(
        command, input=given, env=os.environ | {"LATCH_DEVICE": "cpu"}, **options
    )


def encode(width, height):
    return launch(
        f"videotestsrc num-buffers={FRAMES} horizontal-speed=2 pattern=circular "
        f"! video/x-raw,width={width},height={height} ! openh264enc",
        stderr=subprocess.DEVNULL,  # it complains of every end of stream
    )


def results(stream):
    lines = launch(
        "fdsrc ! h264parse ! avdec_h264 ! latchupload ! latchdescribe max-keypoints=50 "
        "! cudamatch ! latchtrack ! latchjsonenc descriptors=true",
        stream,
    )
    return [[line[key] for key in KEYS] for line in map(json.loads, lines.splitlines())]


skip_all_without("GStreamer")
report = Report()
DESCRIPTION = "each part of a joined stream equals a fresh run"
NEEDED = "openh264enc", "avdec_h264"
if any(
    subprocess.run(["gst-inspect-1.0", name], capture_output=True).returncode for name in NEEDED
):
    report.skip(DESCRIPTION, f"it needs {', '.join(NEEDED)}")
else:
    first, second = encode(160, 128), encode(256, 144)
    apart = results(first) + results(second)
    is_telling = len(apart) == 2 * FRAMES and apart[-1][KEYS.index("matches")]
    report.check(bool(is_telling) and results(first + second) == apart, DESCRIPTION)
report.finish()
