#!/usr/bin/python3
"""Use the Python package as a program does: its results, its refusals, threads and forks."""

import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from package_support import assert_same, coloured, liblatch, raises, render
from tap import Report, Skip
from under_test import lacking

os.environ["LATCH_DEVICE"] = "cpu"
PATIENCE = 60  # seconds; only a failing test waits this long
WIDTH, HEIGHT = 320, 240
temporary = tempfile.TemporaryDirectory()
FOLDER = Path(temporary.name)
LEFT, RIGHT = render("walk", FOLDER, WIDTH, HEIGHT, frames=8, rate=10, baseline=0.3, noise=1)
RIG = FOLDER / "rig.yml"


def launch(line):
    """What the line writes, with {left} and {right} as its sources."""
    if reason := lacking("GStreamer"):
        raise Skip(reason)
    parse = f"rawvideoparse format=gray8 width={WIDTH} height={HEIGHT} framerate=30/1"
    sources = {}
    for name, frames in ("left", LEFT), ("right", RIGHT):
        frames.tofile(FOLDER / name)
        sources[name] = f"filesrc location={FOLDER / name} ! {parse}"
    line = f"{line.format(**sources)} ! filesink location={FOLDER}/output"
    subprocess.run(["gst-launch-1.0", "-q", *line.split()], check=True, timeout=PATIENCE)
    return (FOLDER / "output").read_bytes()


def results_of(line):
    return [json.loads(text) for text in launch(f"{line} ! latchjsonenc").splitlines()]


def follow(video, frames=LEFT):
    return [video.update(frame) for frame in frames]


def steady(stabilizer, frames=LEFT):
    return [one for ready in follow(stabilizer, frames) for one in ready] + stabilizer.flush()


def features_and_matches_equal_those_of_the_elements():
    before, now = results_of("{left} ! latchdescribe ! cudamatch")[:2]
    there, here = liblatch.describe(LEFT[0]), liblatch.describe(LEFT[1])
    np.testing.assert_allclose(there.keypoints[:, :5], before["keypoints"], atol=0.001)
    assert len(now["matches"]) > 50 and liblatch.match(here, there).tolist() == now["matches"]


def tracks_equal_those_of_the_elements():
    lines = results_of("{left} ! latchdescribe ! cudamatch ! latchtrack")
    all_tracks = follow(liblatch.Tracker())
    for tracks, line in zip(all_tracks, lines, strict=True):
        assert tracks.ids.tolist() == line["tracks"] and tracks.ages.tolist() == line["ages"]
        np.testing.assert_allclose(tracks.points, np.array(line["keypoints"])[:, :2], atol=0.001)
    before, now = all_tracks[-2:]
    places = dict(zip(before.ids, before.points, strict=True))
    assert len(places.keys() & set(now.ids)) > 50
    np.testing.assert_equal(now.previous, [places.get(id, [np.nan] * 2) for id in now.ids])


def steadied_frames_equal_those_of_the_elements():
    expected = launch("{left} ! latchstabilize look-ahead=3")
    assert (
        np.array(steady(liblatch.Stabilizer(look_ahead=3))).tobytes() == expected != LEFT.tobytes()
    )


def depth_equals_that_of_the_element():
    rig = liblatch.Rig(RIG, millimetres_per_unit=1000)
    element = f"latchstereo name=s calibration-location={RIG} calibration-unit=1000"
    for output in "disparity", "depth":
        expected = launch(f"{{left}} ! s.left {{right}} ! s.right {element} output={output}")
        found = liblatch.stereo(LEFT[0], RIGHT[0], rig, output=output)
        assert found.shape == (HEIGHT, WIDTH) and expected.startswith(found.tobytes())
    points, known = liblatch.stereo(LEFT[0], RIGHT[0], rig, output="points"), found > 0
    assert known.mean() > 0.3
    np.testing.assert_allclose(points[known, 2], found[known], atol=1)


def poses_equal_those_of_the_elements():
    lines = results_of(
        "{left} ! latchdescribe ! cudamatch ! latchtrack ! queue ! o.left "
        f"{{right}} ! queue ! o.right latchodometry name=o calibration-location={RIG}"
    )
    odometry = liblatch.Odometry(liblatch.Rig(RIG))
    for left, right, line in zip(LEFT, RIGHT, lines, strict=True):
        pose = odometry.update(left, right)
        np.testing.assert_allclose(pose.rotation.ravel(), line["camera"]["R"], atol=1e-5)
        np.testing.assert_allclose(pose.translation, line["camera"]["t"], atol=1e-5)
    assert abs(pose.translation[2] - 0.84) < 0.05  # 0.7 s at 1.2 m/s


def one_camera_gives_the_direction_of_travel():
    (frames,) = render("drive", FOLDER / "drive", WIDTH, HEIGHT, frames=12, rate=20)
    pose = follow(liblatch.Odometry(liblatch.Camera(FOLDER / "drive/camera.yml")), frames)[-1]
    assert pose.translation[2] > 0.99 * np.linalg.norm(pose.translation) > 0


def stored_descriptors_match_as_new_ones():
    here, there = liblatch.describe(LEFT[1]), liblatch.describe(LEFT[0])
    np.savez(FOLDER / "stored.npz", **vars(there))
    matches = liblatch.match(here, there)
    assert_same(liblatch.match(here, liblatch.Features(**np.load(FOLDER / "stored.npz"))), matches)
    bare = liblatch.match(here.descriptors, np.asfortranarray(there.descriptors), ratio=1)
    assert_same(bare, liblatch.match(here, there, ratio=1))
    bits = np.unpackbits(here.descriptors[matches[:, 0]] ^ there.descriptors[matches[:, 1]], axis=1)
    assert len(matches) > 50 and (bits.sum(axis=1) == matches[:, 2]).all()
    assert liblatch.match(here, there.descriptors[:0]).shape == (0, 3)
    with raises(ValueError, "arrangement"):
        liblatch.match(here, liblatch.Features(there.keypoints, there.descriptors, "0" * 16))
    with raises(ValueError, "(N, 64)"):
        liblatch.match(here, there.descriptors[:, :32])
    with raises(TypeError, "uint8"):
        liblatch.match(here, there.descriptors.astype(np.float32))


class HostTensor:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def any_strides_give_the_same_features():
    colour = coloured(LEFT[0])
    planar = np.ascontiguousarray(colour.transpose(2, 0, 1)).transpose(1, 2, 0)
    views = (
        colour[7:-9, 5:-3],
        colour[::-1, ::-1, ::-1],
        colour[::2, ::2],
        colour[..., 1],
        LEFT[0].T,
    )
    for view in *views, planar:
        expected = liblatch.describe(view.copy(order="C"))
        assert len(expected) > 50
        assert_same(liblatch.describe(view), expected)
    assert_same(liblatch.describe(HostTensor(colour)), liblatch.describe(colour))
    assert_same(liblatch.describe(np.dstack([colour, LEFT[1]])), liblatch.describe(colour))
    assert not liblatch.describe(np.broadcast_to(np.uint8(9), (HEIGHT, WIDTH, 3)))


def blue_comes_first():
    black = np.zeros_like(LEFT[0])
    blue, red = np.dstack([LEFT[0], black, black]), np.dstack([black, black, LEFT[0]])
    responses = [liblatch.describe(frame).keypoints[:, 4].max() for frame in (blue, red)]
    assert responses[1] > 2 * responses[0], responses


def boxes_hide_what_is_in_them():
    boxes = np.array([[-1e30, -np.inf, 100.5, 120.5, 0.9], [200, 100, 1e30, 400, 0.8]])
    for find in liblatch.describe, liblatch.Tracker().update:
        x, y = find(LEFT[0], boxes).points.T
        assert len(x) > 50 and not ((x < 100) & (y < 120) | (x > 200) & (y > 100)).any()
    assert_same(liblatch.describe(LEFT[0], []), liblatch.describe(LEFT[0]))
    with raises(ValueError, "x1, y1, x2, y2"):
        liblatch.describe(LEFT[0], [1, 2, 3, 4])
    with raises(ValueError, "not a number"):
        liblatch.describe(LEFT[0], [[1, 2, np.nan, 4]])


def everything_that_takes_a_frame():
    odometry = liblatch.Odometry(liblatch.Rig(RIG))
    return [
        liblatch.describe,
        lambda frame: liblatch.stereo(frame, frame),
        lambda frame: odometry.update(frame, RIGHT[0] if frame is None else frame),
        liblatch.Tracker().update,
        liblatch.CameraMotion().update,
        liblatch.Stabilizer(look_ahead=0).update,
    ]


def bad_frames_are_refused_and_cost_nothing():
    shapes = (), (9,), (0, 0), (0, 9, 3), (9, 9, 2), (3, 99, 99), (1, 9, 9, 3), (1, 16385)
    for take, untroubled in zip(*(everything_that_takes_a_frame() for _ in range(2)), strict=True):
        assert_same(take(LEFT[0]), untroubled(LEFT[0]))
        for frame in None, "frame.png", [[1]], LEFT[0] / 255, LEFT[0].astype(np.uint16):
            with raises(TypeError, "the frame"):
                take(frame)
        for shape in shapes:
            with raises(ValueError, "the frame"):
                take(np.zeros(shape, np.uint8))
        assert_same(take(LEFT[1]), untroubled(LEFT[1]))


def odd_sizes_give_a_result_unless_a_calibration_rules_them_out():
    noise = np.random.default_rng(1).integers(0, 256, (700, 700, 3), np.uint8)
    for take in everything_that_takes_a_frame():
        for height, width in (1, 1), (1, 700), (700, 1), (2, 3), (33, 47), (241, 243):
            for shift in range(2):
                try:
                    result = take(np.roll(noise[:height, :width], shift, axis=1))
                except ValueError as error:
                    assert "rig.yml is for frames of" in str(error), error
                    continue
                assert not isinstance(result, np.ndarray) or np.isfinite(result).all()


def a_change_of_size_is_a_fresh_start():
    small = LEFT[:, :-1, :-1]
    for make in liblatch.CameraMotion, lambda: liblatch.CameraMotion(halvings=2):
        motion = make()
        follow(motion, LEFT[:2, :-2, :-2])
        assert_same(follow(motion, small), follow(make(), small))
    tracker = liblatch.Tracker()
    before, after = tracker.update(LEFT[0]), tracker.update(small[0])
    assert len(after) > 50 and np.isnan(after.previous).all() and after.ids.min() > before.ids.max()
    stabilizer = liblatch.Stabilizer()
    follow(stabilizer, LEFT[:3])
    with raises(ValueError, "flush()"):
        stabilizer.update(small[0])
    frames = stabilizer.flush() + steady(stabilizer, small[:1])
    assert [len(frame) for frame in frames] == [HEIGHT] * 3 + [HEIGHT - 1]


def bad_settings_raise_with_liblatchs_message():
    for kind, words, call in (
        (ValueError, "must be from 1 to 64", lambda: liblatch.Tracker(spacing=0)),
        (ValueError, "out of range", lambda: liblatch.Tracker(memory=1 << 32)),
        (TypeError, "levels", lambda: liblatch.Tracker(levels=1.5)),
        (ValueError, "at least 1", lambda: liblatch.CameraMotion(max_keypoints=0)),
        (ValueError, "halvings", lambda: liblatch.CameraMotion(halvings=-1)),
        (ValueError, "similarity, homography", lambda: liblatch.CameraMotion(model="affine")),
        (ValueError, "crop", lambda: liblatch.Stabilizer(crop=np.nan)),
        (ValueError, "is not a device", lambda: liblatch.Tracker(device="abacus")),
        (liblatch.Error, "", lambda: liblatch.describe(LEFT[0], device="cuda:999")),
        (OSError, "absent.yml", lambda: liblatch.Camera(FOLDER / "absent.yml")),
        (ValueError, "liblatch.Rig", lambda: liblatch.stereo(LEFT[0], RIGHT[0], output="depth")),
        (ValueError, "", lambda: liblatch.stereo(LEFT[0], RIGHT[0, 1:])),
        (ValueError, "right view", lambda: liblatch.Odometry(liblatch.Rig(RIG)).update(LEFT[0])),
    ):
        with raises(kind, words):
            call()


def other_threads_run_during_a_call():
    """With switches turned off, the other thread can run only when a call lets go of the lock."""
    interval, large = sys.getswitchinterval(), np.tile(LEFT[0], (2, 2))
    for take in everything_that_takes_a_frame():
        take(large)
        go, has_run = threading.Event(), []
        other = threading.Thread(target=lambda go=go, log=has_run: log.append(go.wait()))
        sys.setswitchinterval(1000)
        try:
            other.start()
            go.set()
            for _ in range(50):
                if not has_run:
                    take(large)
            assert has_run, take
        finally:
            sys.setswitchinterval(interval)
            other.join()


def threads_get_the_results_of_one():
    with ThreadPoolExecutor(4) as pool:
        assert_same(list(pool.map(liblatch.describe, LEFT)), [liblatch.describe(f) for f in LEFT])
        shared = liblatch.Tracker()
        ages = sorted(tracks.ages.max() for tracks in pool.map(shared.update, [LEFT[0]] * 8))
    assert ages == list(range(8))


def in_a_child(inherited, sent):
    with raises(RuntimeError, "reset()"):
        inherited.update(LEFT[0])
    inherited.reset()
    sent.put((follow(inherited), liblatch.describe(LEFT[0])))


def a_forked_child_starts_again():
    tracker, forking = liblatch.Tracker(), multiprocessing.get_context("fork")
    expected, sent = (follow(tracker), liblatch.describe(LEFT[0])), forking.Queue()
    forking.Process(target=in_a_child, args=(tracker, sent), daemon=True).start()
    assert_same(sent.get(timeout=PATIENCE), expected)


def only_an_unused_object_is_pickled():
    odometry = liblatch.Odometry(liblatch.Rig(RIG), max_keypoints=300)
    copy = pickle.loads(pickle.dumps(odometry))
    assert_same(copy.update(LEFT[0], RIGHT[0]), odometry.update(LEFT[0], RIGHT[0]))
    with raises(TypeError, "reset()"):
        pickle.dumps(odometry)


def ctrl_c_ends_a_long_call():
    expected = liblatch.describe(LEFT[0])
    large = np.tile(LEFT[0], (8, 8))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    with raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        while True:
            liblatch.stereo(large, large, disparities=256)
    assert_same(liblatch.describe(LEFT[0]), expected)


def objects_leave_no_threads():
    threads = len(os.listdir("/proc/self/task"))
    for _ in range(20):
        for take in everything_that_takes_a_frame()[3:]:
            take(LEFT[0, :64, :64])
    assert len(os.listdir("/proc/self/task")) < threads + 10


report = Report()
for case in (
    features_and_matches_equal_those_of_the_elements,
    tracks_equal_those_of_the_elements,
    steadied_frames_equal_those_of_the_elements,
    depth_equals_that_of_the_element,
    poses_equal_those_of_the_elements,
    one_camera_gives_the_direction_of_travel,
    stored_descriptors_match_as_new_ones,
    any_strides_give_the_same_features,
    blue_comes_first,
    boxes_hide_what_is_in_them,
    bad_frames_are_refused_and_cost_nothing,
    odd_sizes_give_a_result_unless_a_calibration_rules_them_out,
    a_change_of_size_is_a_fresh_start,
    bad_settings_raise_with_liblatchs_message,
    other_threads_run_during_a_call,
    threads_get_the_results_of_one,
    a_forked_child_starts_again,
    only_an_unused_object_is_pickled,
    ctrl_c_ends_a_long_call,
    objects_leave_no_threads,
):
    report.run(case)
report.finish()
