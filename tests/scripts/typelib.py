#!/usr/bin/python3
"""Read results through the typelib, and compare them with what latchjsonenc writes."""

import base64
import json
import os
import tempfile

import cv2
import numpy as np
from tap import Report
from under_test import skip_all_without

skip_all_without("GStreamer", "introspection")

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstLatch", "1.0")
from gi.repository import GLib, Gst, GstLatch

WIDTH, HEIGHT = 320, 240
MATRIX = "[300, 0, 160, 0, 300, 120, 0, 0, 1]"
CAMERA = f"camera_matrix: {MATRIX}\ndist_coeffs: [0, 0, 0, 0]\n"
NOISE = np.random.default_rng(1).integers(0, 256, (HEIGHT // 4, WIDTH // 4), np.uint8)
SCENE = cv2.resize(NOISE, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
BLACK = np.zeros_like(SCENE)


def buffer_of(picture):
    return Gst.Buffer.new_wrapped(picture.tobytes())


def play(elements, buffers, context=None):
    """Each frame's results and its JSON. The pipeline is gone when they are read."""
    pipeline = Gst.parse_launch(
        f"appsrc name=source caps=video/x-raw,format=GRAY8,width={WIDTH},height={HEIGHT} "
        f"! {elements} ! tee name=tee ! appsink name=video sync=false async=false "
        "tee. ! latchjsonenc descriptors=true ! appsink name=text sync=false async=false"
    )
    if context:
        pipeline.set_context(context)
    pipeline.set_state(Gst.State.PLAYING)
    frames = []
    for buffer in buffers:
        pipeline.get_by_name("source").emit("push-buffer", buffer)
        video, text = (
            pipeline.get_by_name(sink).emit("try-pull-sample", 60 * Gst.SECOND).get_buffer()
            for sink in ("video", "text")
        )
        line = json.loads(text.extract_dup(0, text.get_size()))
        frames.append((GstLatch.buffer_get_results(video), line))
    pipeline.set_state(Gst.State.NULL)
    return frames


def keypoints_of(results):
    return np.frombuffer(results.get_keypoints(), GstLatch.KEYPOINT_DTYPE)


def every_array_is_what_json_says():
    elements = "latchdescribe label=door ! cudamatch ! latchgeometry ! videoscale"
    pictures = SCENE, np.roll(SCENE, 5, axis=1)
    (first, _), (results, line) = play(
        f"{elements} ! video/x-raw,width=160,height=120", map(buffer_of, pictures)
    )
    tracks = np.frombuffer(results.get_tracks(), GstLatch.TRACK_DTYPE)
    descriptors = np.frombuffer(results.get_descriptors(), GstLatch.DESCRIPTOR_DTYPE)
    corners = np.reshape(results.get_corners(), (4, 2))
    assert len(line["inliers"]) > 100
    assert (results.get_frame(), results.get_label(), results.get_width()) == (1, "door", 160)
    assert np.allclose(keypoints_of(results)[:, :5], line["keypoints"], rtol=1e-3, atol=0.06)
    assert np.frombuffer(results.get_matches(), GstLatch.MATCH_DTYPE).tolist() == line["matches"]
    assert np.frombuffer(results.get_inliers(), GstLatch.INLIER_DTYPE).tolist() == line["inliers"]
    assert tracks.T.tolist() == [line["tracks"], line["ages"]]
    assert descriptors.shape == (len(tracks), 64)
    assert descriptors.tobytes() == base64.b64decode(line["descriptors"])
    assert np.allclose(results.get_homography(), line["homography"])
    assert np.allclose(corners, [(2, -0.5), (162, -0.5), (162, 119.5), (2, 119.5)], atol=0.5)
    assert results.get_other().get_keypoints() == first.get_keypoints()


def a_pose_is_what_json_says():
    with open(os.memfd_create("camera"), "w") as file:
        file.write(CAMERA)
        file.flush()
        geometry = f"latchgeometry model=pose calibration-location=/dev/fd/{file.fileno()}"
        turned = cv2.warpAffine(SCENE, cv2.getRotationMatrix2D((160, 120), 3, 1), (WIDTH, HEIGHT))
        frames = play(f"latchdescribe ! cudamatch ! {geometry}", map(buffer_of, (SCENE, turned)))
    results, line = frames[1]
    assert np.allclose(results.get_pose(), line["pose"]["R"] + line["pose"]["t"], atol=1e-6)


def tracks_are_reached_after_a_second_matcher():
    track = "latchdescribe ! cudamatch ! latchtrack ! latchgeometry"
    pictures = SCENE, np.roll(SCENE, 5, axis=1)
    _, (_, line) = play(track, map(buffer_of, pictures))
    with tempfile.NamedTemporaryFile(suffix=".png") as photograph:
        cv2.imwrite(photograph.name, SCENE)
        elements = f"{track} ! cudamatch reference-location={photograph.name}"
        _, (results, latest) = play(elements, map(buffer_of, pictures))
    tracked = results.select(GstLatch.Against.PREVIOUS)
    tracks = np.frombuffer(tracked.get_tracks(), GstLatch.TRACK_DTYPE)
    assert latest["against"] == "reference"
    assert tracks.T.tolist() == [line["tracks"], line["ages"]]
    assert tracked.get_homography() == line["homography"]
    assert results.select(GstLatch.Against.KEYFRAME) is None


def a_camera_and_its_landmarks_are_what_json_says():
    """The right view is the left moved by 6 pixels, which puts the scene at 5 m."""
    with tempfile.NamedTemporaryFile("w") as rig:
        rig.write(f"M1: {MATRIX}\nM2: {MATRIX}\nR: [0, 0, 0]\nT: [-0.1, 0, 0]\n")
        rig.flush()
        elements = (
            "tee name=views ! queue ! latchwarp homography=1,0,-6,0,1,0,0,0,1 ! odometry.right "
            "views. ! queue ! latchdescribe ! cudamatch ! latchtrack "
            f"! latchodometry name=odometry calibration-location={rig.name}"
        )
        _, (results, line), (lost, _) = play(elements, map(buffer_of, (SCENE, SCENE, BLACK)))
    ((rotation, translation, *rest),) = np.frombuffer(results.get_camera(), GstLatch.CAMERA_DTYPE)
    landmarks = np.frombuffer(results.get_landmarks(), GstLatch.LANDMARK_DTYPE)
    camera = line["camera"]
    assert np.allclose(rotation.ravel(), camera["R"], atol=1e-5)
    assert np.allclose(translation, camera["t"], atol=1e-5)
    assert rest[:2] == [camera["segment"], camera["inliers"]]
    assert len(landmarks) > 100
    assert np.isin(landmarks["f0"], line["tracks"]).mean() > 0.9
    assert abs(np.median(landmarks["f1"][:, 2]) - 5) < 0.05
    assert not lost.get_camera()
    assert not lost.get_landmarks()


def what_is_absent_is_empty():
    ((results, _),) = play("latchdescribe", [buffer_of(BLACK)])
    arrays = "descriptors", "matches", "tracks", "inliers", "homography", "corners", "pose"
    assert keypoints_of(results).shape == (0, 6)
    assert all(len(getattr(results, f"get_{name}")()) == 0 for name in arrays)
    assert results.get_other() is None
    assert not results.is_found()
    assert not results.is_cut()
    assert results.get_confidence() == 0
    assert GstLatch.buffer_get_results(buffer_of(BLACK)) is None


def supplied_keypoints_are_described_in_order():
    supplied = np.zeros(3, GstLatch.KEYPOINT_DTYPE)
    supplied[:, :2] = (200, 100), (np.nan, 0), (100, 150)
    buffer = buffer_of(SCENE)
    GstLatch.buffer_set_keypoints(buffer, supplied.tobytes())
    ((results, _),) = play("latchdescribe", [buffer])
    keypoints = keypoints_of(results)
    flags = keypoints[:, 5].view(np.uint32)
    assert flags.tolist() == [0, 1, 0]
    assert np.array_equal(keypoints[::2, :2], supplied[::2, :2])


def fails_with(words, function, *arguments):
    try:
        function(*arguments)
    except GLib.Error as error:
        return words in error.message
    return False


def keypoints_of_another_shape_are_refused():
    points = np.zeros((4, 2), np.float32).tobytes()
    assert fails_with("six", GstLatch.buffer_set_keypoints, buffer_of(SCENE), points)


def a_pipeline_takes_the_device_it_is_given():
    os.environ["LATCH_DEVICE"] = "abacus"  # would be an error, if it were asked
    ((results, _),) = play("latchdescribe", [buffer_of(SCENE)], GstLatch.context_open("cpu"))
    os.environ["LATCH_DEVICE"] = "cpu"
    assert len(keypoints_of(results)) > 0
    assert fails_with("abacus", GstLatch.context_open, "abacus")


def main():
    os.environ["LATCH_DEVICE"] = "cpu"
    Gst.init(None)
    report = Report()
    for case in (
        every_array_is_what_json_says,
        a_pose_is_what_json_says,
        tracks_are_reached_after_a_second_matcher,
        a_camera_and_its_landmarks_are_what_json_says,
        what_is_absent_is_empty,
        supplied_keypoints_are_described_in_order,
        keypoints_of_another_shape_are_refused,
        a_pipeline_takes_the_device_it_is_given,
    ):
        report.run(case)
    report.finish()


main()
