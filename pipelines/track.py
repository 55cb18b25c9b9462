#!/usr/bin/python3
"""Track points through a video, and print one line a frame.

Usage: track.py FILE|URI|/dev/videoN
"""

import signal
import sys
from collections.abc import Iterator

import gi
import numpy as np

try:
    gi.require_version("Gst", "1.0")
    gi.require_version("GstLatch", "1.0")
except ValueError as absent:
    sys.exit(f"{sys.argv[0]}: {absent}: is it installed, or in GI_TYPELIB_PATH?")
from gi.repository import GLib, Gst, GstLatch

__all__ = ["GstLatch", "play", "read_command_line"]  # for with_opencv.py

SOURCE = "uridecodebin name=source caps=video/x-raw(ANY) expose-all-streams=false"
SINK = "appsink name=sink sync=false max-buffers=4"
POLL_INTERVAL = 100 * Gst.MSECOND


def print_frame(results: GstLatch.Results) -> None:
    keypoints = np.frombuffer(results.get_keypoints(), GstLatch.KEYPOINT_DTYPE)
    matches = np.frombuffer(results.get_matches(), GstLatch.MATCH_DTYPE)
    _ids, ages = np.frombuffer(results.get_tracks(), GstLatch.TRACK_DTYPE).T
    line = (
        f"frame {results.get_frame()}: {len(keypoints)} keypoints, {len(matches)} matches, "
        f"oldest track {ages.max(initial=0)}"
    )
    if motion := results.get_homography():
        line += f", shift {motion[2]:+.1f} {motion[5]:+.1f}"
    sys.stdout.write(line + "\n")
    sys.stdout.flush()


def to_uri(name: str) -> str:
    if Gst.uri_is_valid(name):
        return name
    if name.startswith(("/dev/video", "/dev/v4l/")):
        return f"v4l2://{name}"
    return str(Gst.filename_to_uri(name))


def read_error(bus: Gst.Bus, missing: list[str]) -> str | None:
    """Empty the bus, and return the first error on it.

    The error for a missing decoder does not say which it is, but a message before it does.
    """
    while message := bus.pop_filtered(Gst.MessageType.ERROR | Gst.MessageType.ELEMENT):
        if message.type == Gst.MessageType.ERROR:
            error, _debug = message.parse_error()
            if missing and error.domain == GLib.quark_to_string(Gst.CoreError.quark()):
                return f"install the GStreamer plugin with the {missing[0]}"
            return str(error.message).replace("\n", " ")
        if message.has_name("missing-plugin"):
            missing.append(message.get_structure().get_string("name"))
    return None


def play(name: str, elements: str) -> Iterator[GstLatch.Results]:
    """Yield what the elements find in each frame. A failure ends the program."""
    Gst.init(None)
    try:
        pipeline = Gst.parse_launch(f"{SOURCE} ! {elements} ! {SINK}")
    except GLib.Error as error:
        sys.exit(f"{sys.argv[0]}: {error.message}: is its plugin installed, or in GST_PLUGIN_PATH?")
    pipeline.get_by_name("source").props.uri = to_uri(name)
    sink = pipeline.get_by_name("sink")
    missing: list[str] = []
    ended = False
    try:
        pipeline.set_state(Gst.State.PLAYING)
        while not ended:
            if sample := sink.emit("try-pull-sample", POLL_INTERVAL):
                yield GstLatch.buffer_get_results(sample.get_buffer())
            ended = sink.props.eos
            if failure := read_error(pipeline.get_bus(), missing):
                sys.exit(f"{sys.argv[0]}: {name}: {failure}")
    finally:
        pipeline.set_state(Gst.State.NULL)


def read_command_line() -> str:
    """Return the video's name, and have Ctrl-C or a closed pipe end the program quietly."""
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(f"Usage: {sys.argv[0]} FILE|URI|/dev/videoN")
    signal.signal(signal.SIGINT, lambda *_: sys.exit())
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    return sys.argv[1]


def main() -> None:
    elements = "latchdescribe ! cudamatch ! latchtrack ! latchgeometry model=similarity"
    for results in play(read_command_line(), elements):
        print_frame(results)


if __name__ == "__main__":
    main()
