#!/usr/bin/python3
"""Compare fits with those of OpenCV's USAC_ACCURATE, on the same made-up matches.

Accuracy is checked. CPU times on one core are medians of interleaved runs, and are only reported.
"""

import time

import cv2
import numpy as np
from fitting import fit, make_camera
from tap import Report

SIZE = (1920, 1080)
MATCHES = 2000
TRIALS = 21
NOISE = 0.4
HOMOGRAPHY = np.array([[0.8, -0.1, 200], [0.1, 0.8, 20], [5e-5, -4e-5, 1]])
CAMERA = np.array([[1200.0, 0, 960], [0, 1200, 540], [0, 0, 1]])
TURN, STEP = np.array([0.02, -0.05, 0.01]), np.array([0.2, 0.05, -0.5])
CORNERS = np.array([[[0.0, 0], [SIZE[0], 0], SIZE, [0, SIZE[1]]]])


def make_matches(model, share, random):
    there = random.uniform((0, 0), SIZE, (MATCHES, 2))
    if model == "homography":
        here = cv2.perspectiveTransform(there[None], HOMOGRAPHY)[0]
    else:
        rays = np.c_[there, np.ones(MATCHES)] @ np.linalg.inv(CAMERA).T
        points = rays * random.uniform(4, 20, (MATCHES, 1))
        here = cv2.projectPoints(points, TURN, STEP, CAMERA, None)[0][:, 0]
    wrong = random.random(MATCHES) >= share
    here[wrong] = random.uniform((0, 0), SIZE, (wrong.sum(), 2))
    return [np.float32(p + random.normal(0, NOISE, p.shape)) for p in (here, there)]


def fit_with_opencv(model, here, there):
    """Recovering the pose from the essential matrix is left out of OpenCV's time."""
    start = time.thread_time()
    if model == "homography":
        return cv2.findHomography(there, here, cv2.USAC_ACCURATE, 3)[0], time.thread_time() - start
    essential, mask = cv2.findEssentialMat(there, here, CAMERA, cv2.USAC_ACCURATE, 0.999, 1)
    seconds = time.thread_time() - start
    return cv2.recoverPose(essential, there, here, CAMERA, mask=mask)[1], seconds


def error_of(model, numbers):
    """The corners' mean error in pixels, or the rotation's in degrees."""
    if numbers is None:
        return np.inf
    matrix = numbers.ravel()[:9].reshape(3, 3)
    if model == "pose":
        return np.degrees(np.linalg.norm(cv2.Rodrigues(matrix.T @ cv2.Rodrigues(TURN)[0])[0]))
    ours, true = (cv2.perspectiveTransform(CORNERS, h) for h in (matrix, HOMOGRAPHY))
    return np.linalg.norm(ours - true, axis=2).mean()


def compare(report, model, share, trials=TRIALS):
    random = np.random.default_rng(1)
    camera = make_camera(*CAMERA[[0, 1, 0, 1], [0, 1, 2, 2]]) if model == "pose" else None
    runs = []
    for _ in range(trials):
        here, there = make_matches(model, share, random)
        fits = (
            fit(model, here, there, (SIZE, SIZE), camera=camera),
            fit_with_opencv(model, here, there),
        )
        runs.append([(error_of(model, numbers), seconds * 1000) for numbers, seconds in fits])
    (error, ms), (their_error, their_ms) = np.median(runs, axis=0)
    if share:
        # A least-squares fit is as good as any on such noise, so the two may well tie.
        report.check(
            error < 1.2 * their_error, f"{model}: error {error:.4f}, OpenCV's {their_error:.4f}"
        )
    print(f"# {model}, {share:.0%} inliers: {ms:.3f} ms, OpenCV {their_ms:.3f} ms")


def main():
    cv2.setNumThreads(1)
    report = Report()
    for model in "homography", "pose":
        compare(report, model, 0.8)
        compare(report, model, 0.4, TRIALS // 2)
        compare(report, model, 0, 3)
    report.finish()


if __name__ == "__main__":
    main()
