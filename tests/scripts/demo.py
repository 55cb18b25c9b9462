#!/usr/bin/python3
"""Run pipelines/demo and pipelines/webcam as their users do, on clips that are made here."""

import json
import os
import signal
import socket
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from tap import Report, cases_in
from under_test import ROOT, skip_all_without

PIPELINES = ROOT / "pipelines"
WIDTH, HEIGHT, FRAMES = 160, 120, 6
PATTERN = "videotestsrc pattern=smpte horizontal-speed=2"
SIZE = f"video/x-raw,format=I420,width={WIDTH},height={HEIGHT}"
PATIENCE = 120


def run(*command, **variables):
    return subprocess.run(
        command,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


def demo(source, **variables):
    return run(PIPELINES / "demo", "--output", "my output", source, **variables)


def summary_of(source):
    result = demo(source, LATCH_DEVICE="cpu")
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def make_clip(name, encoder="jpegenc ! matroskamux"):
    line = f"{PATTERN} num-buffers={FRAMES} ! {SIZE} ! {encoder} ! filesink location=made"
    assert run("gst-launch-1.0", *line.split()).returncode == 0
    return Path("made").rename(name)


def frames_of(name):
    video = cv2.VideoCapture(f"my output/{name}")
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) > 0, f"{name} was never finished"
    return [frame for _, frame in iter(lambda: video.retrieve() if video.grab() else None, None)]


def check_output(summary, is_steadied=True):
    """Returns the results, of which each video must have one for each frame."""
    results = [json.loads(line) for line in Path("my output/demo.jsonl").read_text().splitlines()]
    widths = {"demo.webm": 1, "steady.webm": 2} if is_steadied else {"demo.webm": 1}
    for name, views in widths.items():
        frames = frames_of(name)
        assert len(frames) == len(results) and frames[0].shape[1] == views * results[0]["width"]
        assert f"my output/{name}" in summary, summary
    assert f"{len(results)} frames in" in summary and "on cpu" in summary, summary
    assert sorted(os.listdir("my output")) == sorted(["demo.jsonl", *widths])
    return results


def check_refusal(result, words):
    assert result.returncode != 0
    assert len(result.stderr.splitlines()) == 1 and words in result.stderr, result.stderr


def test_a_file_of_any_name_or_its_uri_is_tracked_and_steadied():
    clip = make_clip('a "clip", 100% ! mine.mkv')
    for source in clip, clip.absolute().as_uri():
        results = check_output(summary_of(source))
        assert len(results) == FRAMES
        assert max(results[-1]["ages"]) == FRAMES - 1


def test_a_video_filmed_upright_is_turned():
    clip = make_clip("phone.mov", "jpegenc ! qtmux")
    one = 1 << 16
    level, turned = struct.pack(">5i", one, 0, 0, 0, one), struct.pack(">5i", 0, one, 0, -one, 0)
    start, track = clip.read_bytes().split(b"tkhd")
    clip.write_bytes(start + b"tkhd" + track.replace(level, turned, 1))
    assert check_output(summary_of(clip))[0]["width"] == HEIGHT


def test_the_sample_clip_comes_with_the_project():
    result = run(PIPELINES / "demo", "--output", "my output", LATCH_DEVICE="cuda:99")
    assert result.stdout.startswith(f"Tracking {ROOT}/"), result.stdout


def check_interrupt(send):
    command = [PIPELINES / "demo", "--output", "my output"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
    environment = os.environ | {"LATCH_DEVICE": "cpu"}
    with subprocess.Popen(command, env=environment, text=True, **options) as process:
        while process.poll() is None and not any(
            path.stat().st_size > 300_000 for path in Path("my output").rglob("*.jsonl")
        ):
            time.sleep(0.02)
        send(process.pid)
        summary = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0, summary
    whole_clip = 160
    assert 0 < len(check_output(summary, is_steadied=False)) < whole_clip


def test_ctrl_c_leaves_whole_files_of_the_sample_clip():
    check_interrupt(lambda group: os.killpg(group, signal.SIGINT))


def test_a_signal_to_the_script_alone_does_the_same():
    check_interrupt(lambda script: os.kill(script, signal.SIGTERM))


def test_bad_sources_get_one_line_and_leave_earlier_output():
    summary = summary_of(make_clip("clip.mkv"))
    Path("empty.mp4").touch()
    Path("notes.txt").write_text("This is no video.\n" * 100)
    check_refusal(demo("absent.mp4"), "absent.mp4 does not exist")
    check_refusal(demo("."), "holds no picture")
    check_refusal(demo("empty.mp4"), "empty.mp4")
    check_refusal(demo("notes.txt"), "notes.txt")
    check_refusal(demo("/dev/null"), "/dev/null")
    check_refusal(demo("clip.mkv", LATCH_DEVICE="cuda:99"), "cuda:99")
    check_output(summary)


def test_an_unreachable_camera_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"rtsp://127.0.0.1:{closed.getsockname()[1]}/camera"
        check_refusal(demo(uri), f"{uri}: ")


def test_a_missing_decoder_is_named():
    result = demo(
        make_clip("clip.webm", "vp8enc ! webmmux"),
        GST_PLUGIN_FEATURE_RANK="vp8dec:NONE,avdec_vp8:NONE,nvvp8dec:NONE,vavp8dec:NONE",
    )
    check_refusal(result, "no VP8 decoder")


def test_webcam_draws_on_raw_and_mjpeg_frames():
    for mode, camera in ("raw", SIZE.replace("I420", "YUY2")), ("mjpeg", f"{SIZE} ! jpegenc"):
        result = run(
            PIPELINES / "webcam",
            mode,
            WEBCAM_SOURCE=f"videotestsrc pattern=white num-buffers=1 ! {camera}",
            WEBCAM_SINK=f"video/x-raw,format=GRAY8 ! filesink location={mode}",
        )
        assert result.returncode == 0, result.stderr
        picture = np.fromfile(mode, np.uint8).reshape(HEIGHT, WIDTH)
        assert picture[: HEIGHT // 4].min() < 100 < picture[HEIGHT // 4 :].min(), "no count"
    check_refusal(run(PIPELINES / "webcam", "raw", "absent"), "absent is no camera")


def main():
    skip_all_without("GStreamer")
    report = Report()
    for test in cases_in(globals()):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            report.run(test)
    report.finish()


if __name__ == "__main__":
    main()
