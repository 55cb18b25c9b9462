#!/usr/bin/python3
"""Run each job of the installed gst-latch, on files with awkward names.

With --system it is the one on PATH, as tests/on-package installs it. Otherwise the build is
installed into an empty prefix, of which the command is told nothing.
"""

import os
import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from command_support import (
    AWKWARD,
    FOCAL_LENGTH,
    HEIGHT,
    MATRIX,
    STEP,
    WIDTH,
    InPlace,
    difference,
    pan,
    read_lines,
    read_rows,
    read_video,
    run_cases,
    save_camera,
    save_clip,
    shifts_in,
    texture,
)
from installation import Installation
from tap import cases_in
from under_test import ROOT

JOBS = "track", "motion", "find", "stabilize", "undistort", "odometry", "depth"
BASELINE = 0.1  # metres
DISPARITIES = 4, 8, 12  # of three walls, one above the other


def install(folder):
    if "--system" in sys.argv:
        command = InPlace(folder, {"PATH": "/usr/bin", "HOME": str(folder)})
        command.prefix = Path("/usr")
        return command
    command = Installation(folder)
    command.environment["PATH"] = f"{command.prefix}/bin:{os.environ['PATH']}"
    if command.options["prefix"] != "/usr":
        del command.environment["GST_PLUGIN_PATH"], command.environment["LD_LIBRARY_PATH"]
    return command


def save_rig(count):
    """A rig that moves to the right by half its baseline in each frame."""
    walls = np.split(texture(), len(DISPARITIES))

    def view(halves):
        pairs = zip(walls, DISPARITIES, strict=True)
        return np.vstack([np.roll(wall, -halves * shift // 2, axis=1) for wall, shift in pairs])

    cameras = "".join(f"M{side}: {MATRIX}\nD{side}: [0, 0, 0, 0]\n" for side in (1, 2))
    Path(f"{AWKWARD}.yml").write_text(f"{cameras}R: [0, 0, 0]\nT: [-{BASELINE}, 0, 0]\n")
    left = save_clip(f"left{AWKWARD}.mkv", [view(frame) for frame in range(count)])
    right = save_clip(f"right{AWKWARD}.mkv", [view(frame + 2) for frame in range(count)])
    return left, right, "--calibration", f"{AWKWARD}.yml"


def test_track(command):
    clip = save_clip(f"{AWKWARD}.mkv", pan(5))
    outputs = "-o", f"{AWKWARD}.jsonl", "-o", f"{AWKWARD}.webm"
    command.lines("gst-latch", "track", clip, *outputs, "--label", AWKWARD, "--max-keypoints=50")
    lines = read_lines(f"{AWKWARD}.jsonl")
    assert [max(line["ages"]) for line in lines] == [0, 1, 2, 3, 4]
    assert lines[0]["label"] == AWKWARD and 25 < len(lines[0]["keypoints"]) <= 50
    drawn = read_video(f"{AWKWARD}.webm")
    assert len(drawn) == 5 and 3 < difference(drawn[-1], pan(5)[-1]) < 30


def test_a_leading_zero_does_not_make_a_number_octal(command):
    clip = save_clip("clip.mkv", pan(1))
    command.lines("gst-latch", "track", clip, "-o", "few.jsonl", "--max-keypoints", "010")
    assert len(read_lines("few.jsonl")[0]["keypoints"]) == 10


def test_motion(command):
    middle = (WIDTH - 1) / 2, (HEIGHT - 1) / 2
    last = cv2.warpAffine(pan(3)[-1], cv2.getRotationMatrix2D(middle, -2, 1.03), (WIDTH, HEIGHT))
    clip = save_clip(f"{AWKWARD}.mkv", [*pan(3), last])
    command.lines("gst-latch", "motion", clip, "-o", f"{AWKWARD}.csv", "-o", "small.jsonl")
    small = read_lines("small.jsonl")[1]
    assert "keypoints" not in small and np.allclose(small["shift"], STEP, atol=0.1), small
    first, *moved, turned = read_rows(Path(f"{AWKWARD}.csv").read_text().splitlines())
    assert (first["found"], first["shift_x"], turned["time"]) == ("false", "", "0.300000")
    assert np.allclose(shifts_in(moved), STEP, atol=0.1), moved
    assert abs(float(turned["angle"]) - 2) < 0.1 and abs(float(turned["zoom"]) - 1.03) < 0.003


def test_find(command):
    cv2.imwrite(f"{AWKWARD}.png", texture())
    present = cv2.resize(texture(2), None, fx=1.5, fy=1.5)
    absent = present.copy()
    present[30 : 30 + HEIGHT, 50 : 50 + WIDTH] = texture()
    clip = save_clip(f"{AWKWARD}.mkv", [absent, present])
    rows = read_rows(command.lines("gst-latch", "find", f"{AWKWARD}.png", clip, "-o", "-"))
    assert [row["found"] for row in rows] == ["false", "true"] and None not in rows[0].values()
    corners = [
        float(rows[1][f"{end}_{axis}"]) for end in ("top_left", "bottom_right") for axis in "xy"
    ]
    assert np.allclose(corners, [49.5, 29.5, 49.5 + WIDTH, 29.5 + HEIGHT], atol=1), corners


def test_stabilize(command):
    jolts = np.random.default_rng(1).integers(-3, 4, (8, 2))
    frames = [np.roll(texture(), jolt, axis=(0, 1)) for jolt in jolts]
    clip = save_clip(f"{AWKWARD}.mkv", frames)
    command.lines("gst-latch", "stabilize", clip, "--compare", "--crop=0.2", "-o", f"{AWKWARD}.mp4")
    before, after = np.split(np.stack(read_video(f"{AWKWARD}.mp4")), 2, axis=2)
    assert difference(before, np.stack(frames)) < 4
    assert difference(after[1:], after[:-1]) < difference(before[1:], before[:-1]) / 4
    assert after.std() > 30


def test_undistort(command):
    k1 = -0.3
    cv2.imwrite(f"{AWKWARD}.png", texture())
    calibration = "--calibration", save_camera(f"{AWKWARD}.yml", k1)
    command.lines("gst-latch", "undistort", f"{AWKWARD}.png", *calibration, "-o", f"2{AWKWARD}.png")
    matrix = np.array(MATRIX.strip("[]").split(","), float).reshape(3, 3)
    expected = cv2.undistort(texture(), matrix, np.array([k1, 0, 0, 0]))
    assert difference(cv2.imread(f"2{AWKWARD}.png", cv2.IMREAD_UNCHANGED), expected) < 1


def test_odometry(command):
    outputs = [f"--output={AWKWARD}{ending}" for ending in (".tum", ".ply", ".svg", "/")]
    rig = save_rig(6)
    command.lines("gst-latch", "odometry", *rig, *outputs)
    poses = Path(f"{AWKWARD}.tum").read_text().splitlines()
    expected = [(frame / 10, frame * BASELINE / 2, 0, 0) for frame in range(6)]
    assert np.allclose(np.loadtxt(poses)[:, :4], expected, atol=0.01), poses
    assert command.lines("gst-latch", "odometry", *rig, "-o", "-", "-o", AWKWARD) == poses

    landmarks = Path(f"{AWKWARD}.ply").read_text().split("end_header\n")[1].splitlines()
    depth = np.median(np.loadtxt(landmarks)[:, 2])
    assert abs(depth - FOCAL_LENGTH * BASELINE / DISPARITIES[1]) < 0.1, depth
    pictures = re.findall(r"\S+\.png", Path(AWKWARD, "sparse/0/images.txt").read_text())
    assert pictures and sorted(pictures) == sorted(os.listdir(Path(AWKWARD, "images")))
    assert sorted(os.listdir(AWKWARD)) == ["images", "sparse"]

    line = ElementTree.parse(f"{AWKWARD}.svg").find("{*}polyline").get("points")
    columns, rows = np.array([point.split(",") for point in line.split()], float).T
    assert np.allclose(np.diff(columns), 100, atol=10) and np.ptp(rows) < 20, line


def test_depth(command):
    rig = save_rig(2)
    command.lines("gst-latch", "depth", *rig, "--calibration-unit=1000", "-o", f"{AWKWARD}%02d.png")
    for frame in "00", "01":
        walls = np.split(cv2.imread(f"{AWKWARD}{frame}.png", cv2.IMREAD_UNCHANGED), 3)
        expected = [1000 * FOCAL_LENGTH * BASELINE / shift for shift in DISPARITIES]
        assert np.allclose([np.median(wall) for wall in walls], expected, rtol=0.03)
    command.lines("gst-latch", "depth", *rig, "-o", "colours.mkv")
    assert len(read_video("colours.mkv")) == 2


def test_the_manuals_have_every_job_option_and_output(command):
    (page,) = command.prefix.glob("share/man/man1/gst-latch.1*")
    manual = "\n".join(command.lines("zcat", "--force", page)).replace("\\-", "-")
    listing = "\n".join(command.lines("gst-latch", "--help"))
    assert tuple(re.findall(r"(?m)^  (\w+)  ", listing)) == JOBS
    words = set(JOBS)
    for job in JOBS:
        text = "\n".join(command.lines("gst-latch", job, "--help"))
        assert f"gst-latch {job} " in text.split("Examples:")[1]
        words |= set(re.findall(r"--[\w-]+|(?<= )\.\w+", text))
    for text in manual, (ROOT / "docs/command.md").read_text():
        missing = [word for word in words if not re.search(re.escape(word) + r"(?![\w-])", text)]
        assert not missing, missing


run_cases(cases_in(globals()), install)
