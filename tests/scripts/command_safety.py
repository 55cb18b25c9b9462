#!/usr/bin/python3
"""Check that gst-latch loses nothing to a mistake, a failure or Ctrl-C, and says what happened."""

import contextlib
import os
import pty
import re
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import cv2
import gi
from command_support import (
    launch,
    pan,
    read_lines,
    read_video,
    run_cases,
    samples_of,
    save_camera,
    save_clip,
    texture,
)
from installation import PATIENCE, without_decoders_of
from tap import cases_in

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def refuses(command, words, line, **environment):
    """One line, a failing status, and no file added or changed."""
    before = snapshot()
    command.refuses(words, "gst-latch", *line.split(), **environment)
    assert snapshot() == before


def test_bad_input_leaves_the_earlier_output(command):
    Path("out.mp4").write_text("earlier")
    Path("empty.mp4").touch()
    Path("notes.txt").write_text("This is no video.\n" * 100)
    Path("cut.mov").write_bytes(
        save_clip("clip.mov", pan(4), "jpegenc ! qtmux").read_bytes()[:9000]
    )
    launch("audiotestsrc num-buffers=4 ! wavenc ! filesink location=sound.wav")
    os.mkdir("bare")
    for source, words in {
        "absent.mp4": "absent.mp4 cannot be read",
        "empty.mp4": "empty.mp4 is empty",
        "notes.txt": "notes.txt: it holds no video",
        "sound.wav": "sound.wav: it holds no video",
        "cut.mov": "cut.mov: ",
        "bare": "bare holds no picture",
        "%04d.png": "matches no file",
        "/dev/null": "/dev/null: ",
    }.items():
        # Without a GPU, the warning about the CPU must not make a second line.
        refuses(command, words, f"stabilize {source} -o out.mp4", LATCH_DEVICE="")
    refuses(command, "no JPEG decoder", "track clip.mov -o out.mp4", **without_decoders_of("jpeg"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        uri = f"rtsp://127.0.0.1:{deaf.getsockname()[1]}/camera"
        refuses(command, uri, f"track {uri} -o out.mp4")


def test_a_failure_on_the_way_leaves_nothing(command):
    for kind in "png", "jpg":
        os.mkdir(kind)
        for number, frame in enumerate(pan(12)):
            cv2.imwrite(f"{kind}/{number}.{kind}", frame)
        os.truncate(f"{kind}/11.{kind}", 3000)
        refuses(command, f"11.{kind} is cut short", f"track {kind} -o a.jsonl -o a.mkv -o %d.png")
    os.replace("png/0.png", "jpg/11.jpg")
    refuses(command, "two types", "motion jpg -o a.csv")
    still = save_clip("still.mkv", [texture()] * 2)
    line = f"odometry {still} --calibration {save_camera()} -o a.tum -o a.svg -o model"
    refuses(command, "no frame has a pose", line)


def test_a_full_disk_is_named(command):
    clip = save_clip("clip.mkv", pan(3))
    for output in "a.jsonl", "a.mkv", "a.png":
        command.refuses(output, "sh", "-c", f"ulimit -f 4; gst-latch track {clip} -o {output}")
    assert os.listdir() == [clip.name]


def test_a_recording_that_is_cut_short_gets_a_warning(command):
    clip = save_clip("clip.mkv", pan(12))
    os.truncate(clip, clip.stat().st_size // 2)
    status, rows, (warning,) = command.run("gst-latch", "motion", clip, "-o", "-")
    assert status == 0 and 3 < len(rows) < 9 and "of its 1.2 seconds" in warning, warning


def test_printing_to_a_file_keeps_what_other_commands_print_there(command):
    line = '{ echo before; gst-latch track "$0" -o -; echo after; } >all.txt'
    command.lines("sh", "-c", line, save_clip("clip.mkv", pan(2)))
    before, *frames, after = Path("all.txt").read_text().splitlines()
    assert (before, after) == ("before", "after") and [row[0] for row in frames] == ["{", "{"]


def test_no_input_is_written_over(command):
    clip = save_clip("clip.mkv", pan(2))
    os.symlink(clip, "soft.mkv")
    os.link(clip, "hard.mkv")
    os.mkdir("frames")
    cv2.imwrite("frames/07.png", texture())
    for line in (
        "stabilize clip.mkv -o frames/../clip.mkv",
        "stabilize clip.mkv -o soft.mkv",
        f"stabilize {clip.absolute().as_uri()} -o hard.mkv",
        "track frames -o frames/%02d.png",
        "find frames/07.png clip.mkv -o frames/07.png",
        f"odometry clip.mkv --calibration {save_camera('calib.txt')} -o calib.txt",
    ):
        refuses(command, "is an input", line)
    refuses(command, "name a new folder", "odometry clip.mkv --calibration calib.txt -o frames")


def test_an_output_keeps_its_link_and_permissions(command):
    Path("private.csv").write_text("earlier")
    os.chmod("private.csv", 0o600)
    os.symlink("private.csv", "link.csv")
    command.lines("gst-latch", "motion", save_clip("clip.mkv", pan(2)), "-o", "link.csv")
    assert Path("link.csv").is_symlink() and Path("private.csv").read_text().startswith("frame,")
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir()) == ["clip.mkv", "link.csv", "private.csv"]


def test_mistakes_in_the_command_line_are_named(command):
    save_clip("clip.mkv", pan(1))
    for line, words in {
        "steady clip.mkv": "is no job",
        "stabilize clip.mkv": "needs --show, or -o",
        "stabilize -o a.mp4": "usage:",
        "stabilize clip.mkv -o a.csv": ".mp4",
        "stabilize clip.mkv -o a.mp4 -o b.mkv": "same kind",
        "stabilize clip.mkv -o absent/a.mp4": "folder does not exist",
        "stabilize clip.mkv -o a.mp4 --crop 0,2": "from 0 to 0.5",
        "stabilize clip.mkv -o a.mp4 --mode=still": "follow tripod",
        "stabilize clip.mkv -o a.mp4 --set latchstabilize.zoom=2": "no such property",
        "stabilize clip.mkv -o a.mp4 --set latchtrack.spacing=2": "has no latchtrack",
        "stabilize clip.mkv -o a.mp4 --device abacus": "abacus",
        "stabilize clip.mkv -o a.webm --encoder jpegenc": "cannot hold",
        "motion clip.mkv -o a.jsonl --keys frame,zoom": "joined by +",
        "undistort clip.mkv -o a.mp4": "needs --calibration",
        "undistort clip.mkv -o a.mp4 --calibration absent.yml": "absent.yml",
        "depth clip.mkv -o a.mp4 -o a.png": "16 bits",
    }.items():
        refuses(command, words, line)


def test_a_reader_that_leaves_ends_it_quietly(command):
    clip = save_clip("clip.mkv", pan(30))
    assert len(command.lines("sh", "-c", f"gst-latch track {clip} -o - -o a.mkv | head -1")) == 1
    assert os.listdir() == [clip.name]


def read_terminal(terminal, until):
    text = ""
    with contextlib.suppress(OSError):  # its end
        while not re.search(until, text):
            text += os.read(terminal, 1000).decode()
    return text


def test_a_terminal_shows_progress_and_ctrl_c_leaves_whole_files(command):
    launch(
        "videotestsrc num-buffers=9000 ! video/x-raw,format=I420,width=64,height=48 ! jpegenc "
        "! matroskamux name=mux ! filesink location=long.mkv "
        "audiotestsrc num-buffers=2400 samplesperbuffer=1000 ! audio/x-raw,rate=8000 ! mux."
    )
    terminal, its_end = pty.openpty()
    line = "gst-latch track long.mkv -o a.mp4 -o a.jsonl"
    with subprocess.Popen(line.split(), env=command.environment, stderr=its_end) as process:
        os.close(its_end)
        text = read_terminal(terminal, r"frame \d\d+, .* left")
        process.send_signal(signal.SIGINT)
        text += read_terminal(terminal, "on cpu")
    assert process.returncode == 0 and re.search(
        r"\d%  frame \d+, [\d.]+ frames/s, \d+:\d\d left", text
    )
    count = len(read_lines("a.jsonl"))
    assert count < 9000 and len(read_video("a.mp4")) == count and f"{count} frames in" in text
    assert abs(len(samples_of("a.mp4")) / 8000 - count / 30) < 0.5


def test_a_live_camera_is_recorded_until_a_signal(command):
    Gst.init(None)
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(
        "videotestsrc is-live=true ! video/x-raw,format=I420,width=96,height=64,framerate=10/1 "
        "! jpegenc ! rtpjpegpay name=pay0 "
        "audiotestsrc is-live=true ! alawenc ! rtppcmapay name=pay1"
    )
    server.get_mount_points().add_factory("/live", factory)
    server.attach()
    threading.Thread(target=GLib.MainLoop().run, daemon=True).start()
    uri = f"rtsp://127.0.0.1:{server.get_bound_port()}/live"
    with command.start("gst-latch", "motion", uri, "-o", "-", "-o", "door.mkv") as process:
        rows = [process.stdout.readline() for _ in range(6)]
        process.terminate()
        rows += process.stdout.readlines()
        errors = process.stderr.read()
    assert process.returncode == 0, errors
    assert len(read_video("door.mkv")) == len(rows) - 1
    assert len(samples_of("door.mkv")) > 1000, errors


def test_ctrl_c_before_the_first_frame_leaves_nothing(command):
    with command.start("gst-latch", "track", "-", "-o", "a.mp4") as process:
        deadline = time.monotonic() + PATIENCE
        while not list(Path().glob(".*/a.mp4")) and time.monotonic() < deadline:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 128 + signal.SIGINT
    assert not os.listdir()


run_cases(cases_in(globals()))
