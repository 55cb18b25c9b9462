#!/usr/bin/python3
"""Run the examples against gst-rtsp-server on the loopback address."""

import itertools
import json
import signal
import socket
import statistics
import threading
import time
from collections import defaultdict, namedtuple
from contextlib import contextmanager
from pathlib import Path

from installation import PATIENCE, output_of, run_cases, without_decoders_of
from rtsp_camera import SIZES, STEP, Camera
from tap import Skip
from under_test import STANDIN, lacking

ENOUGH = 15  # frames
OUTAGES = 100
SETTLING = 3  # frames; matching and tracking take a megabyte more once there is a frame before
# What GStreamer's rtspsrc logs if a camera's first packet arrives while it is being stopped.
STOPPED_WHILE_CONNECTING = "gst_event_set_seqnum: assertion 'seqnum != GST_SEQNUM_INVALID' failed"

Frame = namedtuple("Frame", "number size step")


class Application:
    def __init__(self, process):
        self.process = process
        self.frames, self.keypoints, self.messages = defaultdict(list), {}, []
        self.changed = threading.Condition()
        self.readers = [
            threading.Thread(target=self.read, args=arguments)
            for arguments in ((process.stdout, self.add), (process.stderr, self.messages.append))
        ]
        for reader in self.readers:
            reader.start()

    def read(self, pipe, keep):
        for line in pipe:
            with self.changed:
                keep(line)
                self.changed.notify_all()

    def add(self, line):
        try:
            frame = json.loads(line)
        except ValueError:
            self.frames["broken lines"].append(line)
            return
        label, points = frame["label"], frame["keypoints"]
        before, self.keypoints[label] = self.keypoints.get(label), points
        steps = [before[there][0] - points[here][0] for here, there, _ in frame.get("matches", [])]
        size = frame["width"], frame["height"]
        self.frames[label].append(Frame(frame["frame"], size, statistics.median(steps or [0])))

    def wait_until(self, condition):
        with self.changed:
            in_time = self.changed.wait_for(condition, PATIENCE)
        assert in_time, (f"exit status {self.process.poll()}", self.messages[-5:])

    def wait_for_frames(self, label, count=1):
        wanted = len(self.frames[label]) + count
        self.wait_until(lambda: len(self.frames[label]) >= wanted)

    def wait_for_message(self, words):
        self.wait_until(lambda: any(words in message for message in self.messages))

    def wait_for_size(self, label, size):
        frames = self.frames[label]
        self.wait_until(lambda: frames and frames[-1].size == size)

    def tell(self, *commands):
        print(*commands, sep="\n", file=self.process.stdin, flush=True)

    def holdings(self, gauge):
        """Allocated KiB, threads and open files."""
        folder = Path(f"/proc/{self.process.pid}")
        gauge.send(b"?")
        heap = int(gauge.recv(100)) >> 10
        return heap, len(list(folder.glob("task/*"))), len(list(folder.glob("fd/*")))


@contextmanager
def playing(installed, *arguments, **environment):
    """Run the example, and end it with Ctrl-C, which must leave whole lines.

    Criticals are fatal, so wait for a camera's first frame before anything stops it.
    """
    with installed.start("./cameras", "--latency=0", *arguments, **environment) as process:
        application = Application(process)
        try:
            yield application
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE) == 0, application.messages[-5:]
        finally:
            process.kill()
            for reader in application.readers:
                reader.join()
    assert "broken lines" not in application.frames


def assert_nothing_lost(frames):
    """A frame lost anywhere between the camera and the output would double a step."""
    assert len(frames) > ENOUGH and [frame.number for frame in frames] == list(range(len(frames)))
    jumps = [frame for frame in frames[1:] if abs(frame.step - STEP) > 0.5]
    assert not jumps, jumps


def one_of_four_drops_out_a_hundred_times(installed):
    steady = {name: Camera() for name in "abc"}
    flaky = Camera(rate=60)
    arguments = [f"{name}={camera.uri}" for name, camera in steady.items()]
    library, address = installed.folder / "gauge.so", str(installed.folder / "gauge")
    output_of("cc", "-shared", "-fPIC", Path(__file__).with_name("heap_gauge.c"), "-o", library)
    gauged = {"LD_PRELOAD": str(library), "HEAP_GAUGE": address, "G_SLICE": "always-malloc"}
    with (
        socket.create_server(address, family=socket.AF_UNIX) as server,
        playing(installed, *arguments, f"flaky={flaky.uri}", **gauged) as application,
        server.accept()[0] as gauge,
    ):
        holdings = []
        changes = itertools.cycle((SIZES, SIZES[::-1]))
        for size, following in itertools.islice(changes, OUTAGES):
            application.wait_for_size("flaky", size)
            application.wait_for_frames("flaky", SETTLING)
            holdings.append(application.holdings(gauge))
            flaky.mount(following)
            flaky.hang_up()
        application.wait_for_size("flaky", following)
        for name in steady:
            application.wait_until(lambda name=name: len(application.frames[name]) > ENOUGH)
    for name in steady:
        assert_nothing_lost(application.frames[name])
    assert all(" flaky: " in message for message in application.messages), set(application.messages)

    quarter = OUTAGES // 4
    early, late = (
        [statistics.median_low(column) for column in zip(*part, strict=True)]
        for part in (holdings[quarter : 2 * quarter], holdings[-quarter:])
    )
    print(f"# allocated KiB, threads and files: {early} early, {late} late")
    assert all(a - b <= slack for a, b, slack in zip(late, early, (512, 2, 2), strict=True))


def cameras_come_and_go_while_one_plays(installed):
    first, second = Camera(rate=30), Camera(rate=30)
    with playing(installed, f"first={first.uri}") as application:
        application.wait_for_frames("first")
        application.tell(f"add  back door={second.uri}\r", f"add first={second.uri}", "dance")
        application.wait_for_frames("back door")
        application.tell("remove back door", "remove back door")
        application.wait_for_message("no camera named back door")
        application.wait_for_frames("first", ENOUGH)
        count = len(application.frames["back door"])
        application.wait_for_frames("first", 5)
    assert len(application.frames["back door"]) == count
    assert len(application.messages) == 3, application.messages
    assert_nothing_lost(application.frames["first"])


def a_camera_can_be_removed_while_it_connects(installed):
    first, second = Camera(), Camera(rate=30)
    with playing(installed, f"first={first.uri}", G_DEBUG="") as application:
        application.wait_for_frames("first")
        for milliseconds in range(0, 60, 2):
            application.tell(f"add brief={second.uri}")
            time.sleep(milliseconds / 1000)
            application.tell("remove brief")
        application.tell(f"add lasting={second.uri}")
        application.wait_for_frames("lasting")
        application.wait_for_frames("first", ENOUGH)
    said = [message for message in application.messages if message.strip()]
    assert all(STOPPED_WHILE_CONNECTING in message for message in said), said
    assert_nothing_lost(application.frames["first"])


def a_silent_camera_and_a_late_one_are_called_again(installed):
    silent, late = Camera(), Camera()
    late.unmount()
    arguments = "--timeout=1000", f"silent={silent.uri}", f"late={late.uri}"
    with playing(installed, *arguments) as application:
        application.wait_for_message("late: ")
        late.mount(SIZES[0])
        application.wait_for_frames("silent")
        silent.mount(SIZES[1])
        silent.cable.props.drop = True
        application.wait_for_message("silent: no frame came in time")
        application.wait_for_size("silent", SIZES[1])
        application.wait_for_frames("late")


def with_two_gpus(installed):
    if reason := lacking("CUDA"):
        raise Skip(reason)
    return {"LATCH_DEVICE": "", "LD_LIBRARY_PATH": f"{STANDIN}:{installed.libdir}"}


def a_lost_gpu_ends_the_process(installed):
    fault = with_two_gpus(installed) | {"STANDIN_FAULT_KERNEL": "100"}
    status, output, errors = installed.run("./cameras", f"door={Camera().uri}", **fault)
    assert status == 1 and output and len(errors) == 1, (status, len(output), errors)


def cameras_are_spread_over_the_gpus(installed):
    two_gpus, uri = with_two_gpus(installed), Camera(rate=2).uri
    with playing(installed, f"a={uri}", f"b={uri}", f"c={uri}", **two_gpus) as application:
        application.wait_for_frames("b")
        application.tell("remove b", f"add d={uri}", "stats")
        for name, gpu in ("a", 0), ("c", 0), ("d", 1):
            application.wait_for_frames(name)
            application.wait_for_message(f"{name}: latch-stats")
            (stats,) = (line for line in application.messages if f"{name}: latch-stats" in line)
            assert f"cuda:{gpu}" in stats, stats


def a_start_that_cannot_work_gets_one_line(installed):
    camera = Camera()
    installed.refuses("door: ", "./cameras", f"door={camera.uri}-absent")
    installed.refuses("door: ", "./cameras", f"door={installed.folder.as_uri()}/absent.mp4")
    installed.refuses("NAME=URI", "./cameras", camera.uri)
    installed.refuses("no camera", "./cameras")
    installed.refuses("abacus", "./cameras", f"door={camera.uri}", LATCH_DEVICE="abacus")
    installed.refuses("JPEG", "./cameras", f"door={camera.uri}", **without_decoders_of("jpeg"))
    installed.refuses("written", "sh", "-c", f"exec ./cameras door={camera.uri} >/dev/full")


def ctrl_c_ends_the_other_examples_quietly(installed):
    installed.compile("track")
    for example in "./track", "./track.py", "./with_opencv.py":
        with installed.start(example, Camera().uri) as process:
            first = process.stdout.readline()
            process.send_signal(signal.SIGINT)
            output, errors = first + process.stdout.read(), process.stderr.read()
        assert process.returncode == 0 and not errors, (example, process.returncode, errors)
        assert output.startswith("frame 0: ") and output.endswith("\n"), output


run_cases(
    cameras_come_and_go_while_one_plays,
    a_camera_can_be_removed_while_it_connects,
    a_silent_camera_and_a_late_one_are_called_again,
    one_of_four_drops_out_a_hundred_times,
    a_start_that_cannot_work_gets_one_line,
    ctrl_c_ends_the_other_examples_quietly,
    cameras_are_spread_over_the_gpus,
    a_lost_gpu_ends_the_process,
    set_up=lambda installed: installed.compile("cameras"),
)
