#!/usr/bin/python3
"""Check tools/accuracy on made-up data whose scores are known."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from tap import Report, cases_in
from under_test import ROOT, skip_all_without

TOOL = ROOT / "tools/accuracy/measure.py"
sys.path.insert(0, str(TOOL.parent))
import camera_paths
import point_tracks
import steadiness
from running import PosedClip

RANDOM = np.random.default_rng(1)
SCENE = cv2.resize(RANDOM.integers(0, 256, (40, 50), np.uint8), None, fx=6, fy=6)


def view(x, y):
    return cv2.warpAffine(SCENE, np.array([[1.0, 0, -30 - x], [0, 1, -30 - y]]), (202, 150))


def measure(data, *names):
    command = [TOOL, data, "--only", *names]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def row_of(text, name):
    line = next(line for line in text.splitlines() if line.startswith(f"| {name} |"))
    return [float(cell) for cell in line.split("|")[2:] if cell.strip()]


def test_a_wrong_truth_halves_the_scores_of_pairs_and_stereo(folder):
    data = folder / "my data!"
    (pairs := data / "pairs/wall").mkdir(parents=True)
    cv2.imwrite(f"{pairs}/img1.png", view(0, 0))
    for number, claimed in (2, 9), (3, 30):
        cv2.imwrite(f"{pairs}/img{number}.png", view(9, 0))
        np.savetxt(pairs / f"H1to{number}.txt", [[1, 0, -claimed], [0, 1, 0], [0, 0, 1]])
        (stereo := data / f"stereo/{number}").mkdir(parents=True)
        truth = np.full((150, 202), 16 * claimed, np.uint16)
        for name, picture in ("left", view(0, 0)), ("right", view(9, 0)), ("truth", truth):
            cv2.imwrite(f"{stereo}/{name}.png", picture)
    result = measure(data, "pairs", "stereo")
    assert result.returncode == 0, result.stderr
    count, correct, distinct, *shares = row_of(result.stdout, "gst-latch")
    assert count == 2 and correct >= distinct > 20 and np.allclose(shares, 0.5, atol=0.03)
    for method in "block", "sgm", "StereoSGBM":
        count, known, wrong, right = row_of(result.stdout, method)
        assert count == 2 and known > 0.85 and np.allclose([wrong, right], 0.5, atol=0.08)


def test_missing_data_gets_one_line(folder):
    (folder / "pairs/wall").mkdir(parents=True)
    (folder / "pairs/wall/H1to2.txt").touch()
    for name, words in ("pairs", "img1.png is missing"), ("tracks", "no data for tracks"):
        result = measure(folder, name)
        assert result.returncode == 1 and result.stderr.count("\n") == 1, result.stderr
        assert words in result.stderr, result.stderr


def test_a_track_that_slips_off_its_point_strays(folder):
    poses = [np.c_[np.eye(3), [0.1 * step, 0, 0]].ravel().tolist() for step in range(6)]
    truth = folder / "slide.json"
    truth.write_text(json.dumps({"fx": 100, "fy": 100, "cx": 0, "cy": 0, "poses": poses}))
    points = np.array([[0, 0, 2], [1, 1, 5], [-1, 2, 3], [2, -1, 4]])
    video = []
    for step in range(len(poses)):
        places = 100 * (points[:, :2] - [0.1 * step, 0]) / points[:, 2:]
        places[0, 1] += 8 * (step == 5)
        video.append(point_tracks.Frame(np.arange(len(points)), places))
    assert list(point_tracks.score(PosedClip(truth), video).values()) == [3, 0, 0.25, 1]


def test_paths_and_poses_are_scored_by_their_known_errors(_folder):
    turn = cv2.Rodrigues(np.array([0, np.radians(2), 0]))[0]
    truth = np.cumsum(RANDOM.normal(size=(2000, 3)), axis=0)
    path = (truth + RANDOM.normal(0, 0.1, truth.shape)) @ turn / 4 + 7
    assert np.allclose(camera_paths.fit_similarity(path, truth), [0.1 * 3**0.5, 4], rtol=0.03)
    step = np.c_[np.eye(3), [0, 0, 5]]
    line = {"pose": {"R": turn.ravel(), "t": [0.5, 0, 0.75**0.5]}}
    assert np.allclose(camera_paths.pose_errors(line, step), [2, 30])


def test_a_pan_is_steady_and_a_rocking_camera_is_not(_folder):
    frames = np.arange(82)
    pan, rocking = 0.3 * frames, 5 * np.sin(2 * np.pi * frames / 10)
    assert np.allclose(steadiness.shake_of(np.array([view(x, 0) for x in pan])), 0, atol=0.1)
    expected = np.diff(rocking, 2).std(), rocking.std()
    shake = steadiness.shake_of(np.array([view(0, y) for y in rocking]))
    assert np.allclose(shake, expected, rtol=0.05), shake


def main():
    skip_all_without("GStreamer")
    report = Report()
    for test in cases_in(globals()):
        with tempfile.TemporaryDirectory() as folder:
            report.run(test, Path(folder))
    report.finish()


if __name__ == "__main__":
    main()
