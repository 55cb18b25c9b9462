#!/usr/bin/python3
"""Hand each frame's descriptors and matches to OpenCV.

Usage: with_opencv.py FILE|URI|/dev/videoN

OpenCV matches the descriptors again, to the same distances, and fits a motion to our matches.
"""

import cv2
import numpy as np
import numpy.typing as npt
from track import GstLatch, play, read_command_line


def points_of(results: GstLatch.Results) -> npt.NDArray[np.float32]:
    return np.frombuffer(results.get_keypoints(), GstLatch.KEYPOINT_DTYPE)[:, :2]


def descriptors_of(results: GstLatch.Results) -> npt.NDArray[np.uint8]:
    return np.frombuffer(results.get_descriptors(), GstLatch.DESCRIPTOR_DTYPE)


def compare(results: GstLatch.Results) -> str:
    here, there, distances = np.frombuffer(results.get_matches(), GstLatch.MATCH_DTYPE).T
    if len(here) < 2:
        return "too few matches"
    other = results.get_other()

    matcher = cv2.BFMatcher(cv2.NORM_HAMMING)
    nearest = matcher.match(descriptors_of(results)[here], descriptors_of(other))
    same = np.count_nonzero(distances == [match.distance for match in nearest])
    line = f"{len(here)} matches, {same} at OpenCV's distance"

    motion, _inliers = cv2.estimateAffinePartial2D(
        points_of(other)[there], points_of(results)[here]
    )
    if motion is not None:
        line += f", shift {motion[0, 2]:+.1f} {motion[1, 2]:+.1f}"
    return line


def main() -> None:
    for results in play(read_command_line(), "latchdescribe ! cudamatch"):
        print(f"frame {results.get_frame()}: {compare(results)}", flush=True)


if __name__ == "__main__":
    main()
