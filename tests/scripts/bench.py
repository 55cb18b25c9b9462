#!/usr/bin/python3
"""Run latch-bench on a small picture. What it reports must be complete and consistent."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from tap import Report, cases_in
from under_test import BUILD, skip_all_without

SHRINK = 8
RIG_FRAMES = 10
QUICKLY = f"--shrink={SHRINK}", "--seconds=0", f"--python={sys.executable}", "--json=report.json"
RIG = "--rig=rig/rig.yml", "--rig-left=left.h264", "--rig-right=right.h264"
CALIBRATION = "--calibration=rig/camera.yml"


def run(*arguments, **environment):
    command = [BUILD / "tools" / "latch-bench", *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )


def measure(*arguments, pictures=("blocks.png",), exit_status=0, **environment):
    """The rows of the JSON report, by name, and the printed table."""
    Path("report.json").unlink(missing_ok=True)
    result = run(*QUICKLY, *pictures, *arguments, **environment)
    assert result.returncode == exit_status, result.stdout + result.stderr
    report = json.loads(Path("report.json").read_text())
    return {row["name"]: row for row in report["rows"]}, result.stdout


def test_every_listed_row_is_reported():
    rows, table = measure("--video=100% blocks.h264", CALIBRATION, *RIG)
    assert list(rows) == [line.split()[0] for line in run("--list").stdout.splitlines()]
    lines = {line.split()[0]: line.split()[1:] for line in table.splitlines() if line}
    for name, row in rows.items():
        if name.startswith(("peer/npp", "peer/nvcodec", "peer/torch")):
            continue
        assert row["outcome"] == "measured", row
        assert row["median_us"] <= row["p99_us"], row
        assert abs(float(lines[name][0]) - row["median_us"]) < 0.051, (lines[name], row)
        if not name.startswith("stage/descriptors"):  # a difference, which noise can outweigh
            assert row["median_us"] > 0, row
        if name.startswith(("pipeline/", "latency/")):
            assert rows[row["ceiling"]]["outcome"] == "measured", row
            assert row["keypoints"] == 0 or row["notes"]["matches"] > row["keypoints"] / 4, row
        if name.startswith("decoded/"):
            assert row["per_second"] > 0 and row["ceiling"].startswith("ceiling/decoder"), row
    assert rows["stage/describe-4096"]["notes"]["keypoints_found"] == 4096 / SHRINK**2
    assert "drops" in rows["latency/live-pinned-x64"]["notes"]


def test_a_video_alone_gives_every_frame_and_poses():
    rows, table = measure(
        "--video=left.h264", CALIBRATION, *RIG, "--rows=pose|odometry", "--shrink=1", pictures=()
    )
    assert f"{RIG_FRAMES} frames of video" in table
    assert rows["ceiling/device-copy"]["width"] == 320
    for name in "pipeline/pose", "pipeline/odometry":
        assert rows[name]["notes"]["percent_posed"] > 50, rows[name]


def test_a_picture_alone_is_driven_into():
    rows, _ = measure("--rows=pipeline/(device|pose)$", CALIBRATION, "--shrink=4")
    moving = rows["pipeline/device"]
    assert 0.25 < moving["notes"]["matches"] / moving["keypoints"] < 0.9, moving
    assert rows["pipeline/pose"]["notes"]["percent_posed"] > 50, rows["pipeline/pose"]


def test_a_row_brings_its_ceiling_scaled_to_its_size():
    rows, _ = measure("--rows=describe-8k")
    copy, large = rows.values()
    assert large["ceiling"] == copy["name"] == "ceiling/device-copy"
    scale = large["width"] * large["height"] / (copy["width"] * copy["height"])
    assert np.isclose(large["ceiling_us"], scale * copy["median_us"], rtol=0.01)


def test_a_stereo_pair_is_used_at_its_own_size():
    rows, _ = measure("--rows=stereo", "small.png", "small.png")
    assert rows["pipeline/stereo"]["width"] == rows["stage/stereo"]["width"] == 400 / SHRINK


def test_what_is_absent_is_skipped_with_a_reason():
    rows, table = measure(
        "--rows=latency/pinned|opencv|decoded/match|pose|odometry",
        "--python=absent-python",
        GST_PLUGIN_PATH="",
        GST_REGISTRY=str(Path("registry.bin").resolve()),
        GST_PLUGIN_LOADING_WHITELIST="gstreamer:gst-plugins-base",
    )
    for name, word in (
        ("latency/pinned", "latchdescribe"),
        ("peer/opencv-orb", "absent-python"),
        ("decoded/match", "--video"),
        ("pipeline/pose", "--calibration"),
        ("pipeline/odometry", "--rig"),
    ):
        assert rows[name]["outcome"] == "skipped"
        assert word in rows[name]["reason"]
        assert rows[name]["reason"] in table


def test_a_failed_row_does_not_stop_the_others():
    rows, _ = measure("--rows=opencv|torch", "--python=false", exit_status=1)
    assert [row["outcome"] for row in rows.values()] == ["failed"] * 3


def test_bad_input_is_refused_by_name():
    for words, *arguments in (
        ("give one picture",),
        ("absent.png", "absent.png"),
        ("differ in size", "blocks.png", "blocks.png", "small.png"),
        ("no row matches", "blocks.png", "--rows=nothing"),
        ("--seconds", "blocks.png", "--seconds=-1"),
        ("--video", "blocks.png", "--video=absent.h264"),
        ("rig.yml", "--video=rig/rig.yml"),
        ("not a video", "--video=small.png"),
        ("--rig-right", "blocks.png", *RIG[:2]),
        ("absent.h264", "blocks.png", *RIG, "--rig-left=absent.h264"),
        ("--shrink", "blocks.png", "--shrink=0"),
        ("abacus", "blocks.png", "--device=abacus"),
        ("absent/report.json", "blocks.png", "--rows=copy", *QUICKLY, "--json=absent/report.json"),
    ):
        result = run(*arguments)
        assert result.returncode > 0 and words in result.stderr, (arguments, result.stderr)


def write_video(name, frames):
    video = cv2.VideoWriter(name, cv2.VideoWriter_fourcc(*"H264"), 30, frames[0].shape[1::-1])
    for frame in frames:
        video.write(frame)
    video.release()


def write_pictures():
    blocks = np.random.default_rng(1).integers(0, 256, (150, 200), np.uint8)
    picture = cv2.resize(blocks, None, fx=8, fy=8, interpolation=cv2.INTER_NEAREST)
    cv2.imwrite("blocks.png", picture)
    cv2.imwrite("small.png", picture[:240, :400])
    large = cv2.resize(picture[:400, :500], None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    views = [cv2.cvtColor(large[:960, x : x + 1280], cv2.COLOR_GRAY2BGR) for x in range(0, 48, 8)]
    write_video("blocks.h264", views)
    Path("blocks.h264").rename("100% blocks.h264")
    settings = f"frames={RIG_FRAMES}", "width=320", "height=240", "baseline=0.5"
    subprocess.run([BUILD / "tests" / "render-clip", "drive", "rig", *settings], check=True)
    for eye in "left", "right":  # GStreamer 1.28's decodebin sometimes hangs on Y4M
        rendered = cv2.VideoCapture(f"rig/{eye}.y4m")
        write_video(f"{eye}.h264", [rendered.read()[1] for _ in range(RIG_FRAMES)])


def main():
    skip_all_without("GStreamer")
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_pictures()
        for test in cases_in(globals()):
            report.run(test)
    report.finish()


if __name__ == "__main__":
    main()
