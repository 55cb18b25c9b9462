"""Clips with known answers for the tests of gst-latch, and ways to read what it writes."""

import csv
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from installation import Installation
from tap import Report
from under_test import BUILD, skip_all_without

WIDTH, HEIGHT, FOCAL_LENGTH = 160, 120, 150
MATRIX = f"[{FOCAL_LENGTH}, 0, {(WIDTH - 1) / 2}, 0, {FOCAL_LENGTH}, {(HEIGHT - 1) / 2}, 0, 0, 1]"
STEP = 3, -2  # pixels by which a pan moves the picture in each frame
JPEG = "jpegenc quality=95 idct-method=islow"
AWKWARD = """ it's a "clip", 100% ! #1:2 é"""


class InPlace(Installation):
    """The command where it is already, with the environment that is given."""

    def __init__(self, folder, environment):
        self.folder = folder
        self.environment = environment | {"G_DEBUG": "fatal-criticals", "LATCH_DEVICE": "cpu"}


def in_build(folder):
    return InPlace(folder, os.environ | {"PATH": f"{BUILD / 'tools'}:{os.environ['PATH']}"})


def run_cases(cases, place=in_build):
    """Each case runs in an empty folder, and fails by raising."""
    if "--system" not in sys.argv:
        skip_all_without("GStreamer")
    report = Report()
    with tempfile.TemporaryDirectory() as name:
        command = place(Path(name))
        for case in cases:
            command.folder = Path(name, case.__name__)
            command.folder.mkdir()
            os.chdir(command.folder)
            report.run(case, command)
    report.finish()


def texture(seed=1):
    noise = np.random.default_rng(seed).integers(30, 226, (HEIGHT // 4, WIDTH // 4), np.uint8)
    return cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)


def pan(count):
    return [np.roll(texture(), np.multiply(STEP, frame), axis=(1, 0)) for frame in range(count)]


def launch(line):
    subprocess.run(["gst-launch-1.0", "-q", *shlex.split(line)], check=True, timeout=60)


def save_clip(name, frames, rest=f"{JPEG} ! matroskamux name=mux", sound="", raw="framerate=10/1"):
    """`raw` describes the frames, `rest` encodes them, and `sound` is a second branch."""
    height, width = frames[0].shape
    np.stack(frames).tofile("frames.raw")
    launch(
        f"filesrc location=frames.raw ! rawvideoparse format=gray8 width={width} height={height} "
        f"{raw} ! videoconvert ! video/x-raw,format=I420 ! {rest} "
        f"! filesink location=made {sound}"
    )
    os.remove("frames.raw")
    return Path("made").rename(name)


def save_camera(name="camera.yml", k1=0):
    Path(name).write_text(f"camera_matrix: {MATRIX}\ndistortion_coefficients: [{k1}, 0, 0, 0]\n")
    return name


def read_video(name):
    """The frames in grey, as FFmpeg decodes them."""
    video, frames = cv2.VideoCapture(str(name), cv2.CAP_FFMPEG), []
    while (frame := video.read()[1]) is not None:
        frames.append(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))
    return frames


def samples_of(name):
    decode = "decodebin caps=audio/x-raw expose-all-streams=false ! audioconvert"
    launch(f"filesrc location={name} ! {decode} ! audio/x-raw,format=S16LE ! filesink location=pcm")
    return np.fromfile("pcm", np.int16)


def read_lines(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def read_rows(lines):
    return list(csv.DictReader(lines))


def shifts_in(rows):
    return [(float(row["shift_x"]), float(row["shift_y"])) for row in rows]


def difference(a, b):
    assert a.shape == b.shape, (a.shape, b.shape)
    return np.abs(a.astype(int) - b).mean()
