#!/usr/bin/python3
"""Compare latchwarp's pictures with OpenCV's, on a photograph of the package opencv-doc."""

import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
from tap import Report, Skip

SAMPLES = Path("/usr/share/doc/opencv-doc/examples/data")
SIZE = (640, 480)


def photograph():
    if not SAMPLES.is_dir():
        raise Skip("opencv-doc is not installed")
    return cv2.imread(str(SAMPLES / "left01.jpg"), cv2.IMREAD_GRAYSCALE)


def check_mean_difference(folder, expected, *properties):
    photograph().tofile(folder / "in")
    line = ["filesrc", "location=in", "!", "rawvideoparse", "format=gray8"]
    line += [f"width={SIZE[0]}", f"height={SIZE[1]}", "!", "latchwarp", *properties]
    line += ["!", "filesink", "location=out"]
    subprocess.run(["gst-launch-1.0", "-q", *line], cwd=folder, check=True, timeout=60)
    ours = np.fromfile(folder / "out", np.uint8).reshape(expected.shape)
    difference = cv2.absdiff(ours, expected).mean()
    print(f"# a mean of {difference:.3f} grey levels")
    assert difference < 0.5


def undistortion_agrees_with_opencv(folder):
    picture, path = photograph(), SAMPLES / "left_intrinsics.yml"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_READ)
    camera, lens = (storage.getNode(k).mat() for k in ("camera_matrix", "distortion_coefficients"))
    expected = cv2.undistort(picture, camera, lens)
    check_mean_difference(folder, expected, f"calibration-location={path}")


def fisheye_undistortion_agrees_with_opencv(folder):
    camera = np.array([[260.0, 0, 322], [0, 262, 236], [0, 0, 1]])
    lens = np.array([0.03, -0.01, 0.004, -0.001])
    (folder / "fisheye.yml").write_text(
        f"K: {camera.ravel().tolist()}\nD: {lens.tolist()}\ndistortion_model: equidistant\n"
    )
    expected = cv2.fisheye.undistortImage(photograph(), camera, lens, Knew=camera)
    check_mean_difference(folder, expected, "calibration-location=fisheye.yml")


def a_homography_agrees_with_opencv(folder):
    homography = np.array([[1.1, 0.08, -40], [-0.05, 1.2, -20], [1e-4, 2e-4, 1]])
    expected = cv2.warpPerspective(photograph(), homography, SIZE, borderMode=cv2.BORDER_REPLICATE)
    numbers = ",".join(map(str, homography.ravel()))
    check_mean_difference(folder, expected, f"homography={numbers}", "border=repeat")


report = Report()
with tempfile.TemporaryDirectory() as temporary:
    for case in (
        undistortion_agrees_with_opencv,
        fisheye_undistortion_agrees_with_opencv,
        a_homography_agrees_with_opencv,
    ):
        report.run(case, Path(temporary))
report.finish()
