#!/usr/bin/python3
"""Give gst-latch each kind of input, and check what it keeps of it."""

import os
import struct
from pathlib import Path

import cv2
import gi
import numpy as np
from command_support import (
    HEIGHT,
    JPEG,
    STEP,
    WIDTH,
    difference,
    pan,
    read_rows,
    read_video,
    run_cases,
    samples_of,
    save_camera,
    save_clip,
    shifts_in,
    texture,
)
from tap import Skip, cases_in

gi.require_version("Gst", "1.0")
gi.require_version("GstPbutils", "1.0")
from gi.repository import Gst, GstPbutils

Gst.init(None)
TONE = "audiotestsrc num-buffers=5 samplesperbuffer=4800 ! audio/x-raw,rate=48000 ! audioconvert"


def copy(command, source, output, *options, **environment):
    """A lens without distortion leaves the pictures as the input and the output make them."""
    calibration = "--calibration", save_camera()
    words = "gst-latch", "undistort", source, *calibration, "-o", output, *options
    command.lines(*words, **environment)


def times_in(command, name):
    rows = read_rows(command.lines("gst-latch", "motion", name, "-o", "-"))
    return tuple(round(1000 * float(row["time"])) for row in rows)


def discover(name):
    return GstPbutils.Discoverer.new(60 * Gst.SECOND).discover_uri(Path(name).absolute().as_uri())


def test_pictures_come_in_natural_order_without_strays(command):
    Path("frames/inner.png").mkdir(parents=True)
    names = [f"take {number}.PNG" for number in (8, 9, 10, 12)]
    for name, frame in zip(names, pan(4), strict=True):
        cv2.imwrite(f"frames/{name}", frame)
    for stray in "notes.txt", "._take 8.PNG", "Thumbs.db":
        Path("frames", stray).write_text("no picture")
    for source in "frames", "frames/take %d.PNG":
        rows = read_rows(command.lines("gst-latch", "motion", source, "--rate=25/2", "-o", "-"))
        assert [row["file"] for row in rows] == names
        assert [float(row["time"]) for row in rows] == [0, 0.08, 0.16, 0.24]
        assert np.allclose(shifts_in(rows[1:]), STEP, atol=0.1), rows


def test_a_name_from_the_web_is_no_pattern(command):
    cv2.imwrite("my%20dog.png", texture())
    copy(command, "my%20dog.png", "our%20dog.png")
    assert difference(cv2.imread("our%20dog.png", cv2.IMREAD_GRAYSCALE), texture()) == 0


def test_a_uri_and_a_pipe_give_what_the_file_does(command):
    clip = save_clip("door-12:30.mkv", pan(3))
    rows = command.lines("gst-latch", "motion", clip, "-o", "-")
    assert len(rows) == 4
    assert command.lines("gst-latch", "motion", clip.absolute().as_uri(), "-o", "-") == rows
    assert command.lines("sh", "-c", f"cat {clip} | gst-latch motion - -o -") == rows


def test_phone_video_is_turned_upright_once(command):
    clip = save_clip("phone.mov", [np.rot90(frame) for frame in pan(2)], f"{JPEG} ! qtmux")
    one = 1 << 16
    level, turned = struct.pack(">5i", one, 0, 0, 0, one), struct.pack(">5i", 0, one, 0, -one, 0)
    start, track = clip.read_bytes().split(b"tkhd")
    clip.write_bytes(start + b"tkhd" + track.replace(level, turned, 1))
    copy(command, clip, "upright.mp4")
    assert difference(read_video("upright.mp4")[0], texture()) < 5
    assert turned not in Path("upright.mp4").read_bytes()


def test_a_photograph_is_turned_as_its_exif_says(command):
    clockwise = struct.pack(">6s4sIHHHIHHI", b"Exif", b"MM\0*", 8, 1, 0x112, 3, 1, 6, 0, 0)
    segment = b"\xff\xe1" + struct.pack(">H", len(clockwise) + 2) + clockwise
    stored = cv2.imencode(".jpg", np.rot90(texture()))[1].tobytes()
    Path("phone.jpg").write_bytes(stored[:2] + segment + stored[2:])
    copy(command, "phone.jpg", "upright.jpg")
    assert difference(cv2.imread("upright.jpg", cv2.IMREAD_GRAYSCALE), texture()) < 3


def test_interlaced_video_loses_its_combs(command):
    combed = texture()
    combed[1::2] = np.roll(combed, 6, axis=1)[1::2]
    raw = "framerate=25/1 interlaced=true top-field-first=true"
    encode = "avenc_mpeg4 flags=ildct+ilme pass=quant quantizer=2 ! matroskamux"
    copy(command, save_clip("tape.mkv", [combed] * 4, encode, raw=raw), "plain.mkv")
    frames = read_video("plain.mkv")
    assert times_in(command, "plain.mkv") == (0, 40, 80, 120)
    assert difference(frames[1], texture()) < 6 < difference(combed, texture()) / 3


def test_a_variable_frame_rate_is_kept(command):
    clip = save_clip("even.mkv", pan(8))
    line = f"filesrc location={clip} ! matroskademux name=source ! queue name=gate ! matroskamux"
    pipeline = Gst.parse_launch(f"{line} ! filesink location=uneven.mkv")
    kept = 0, 100, 400, 500, 700

    def thin_out(_pad, probe):
        is_kept = probe.get_buffer().pts // Gst.MSECOND in kept
        return Gst.PadProbeReturn.OK if is_kept else Gst.PadProbeReturn.DROP

    pipeline.get_by_name("gate").sinkpads[0].add_probe(Gst.PadProbeType.BUFFER, thin_out)
    pipeline.set_state(Gst.State.PLAYING)
    pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS)
    pipeline.set_state(Gst.State.NULL)
    for output in "both.mp4", "both.webm":
        command.lines("gst-latch", "stabilize", "uneven.mkv", "--compare", "-o", output)
        assert times_in(command, output) == kept


def test_sound_is_copied_or_else_encoded_again(command):
    clip = save_clip("talk.mkv", pan(5), sound=f"{TONE} ! flacenc ! flacparse ! mux.")
    original = samples_of(clip)
    for output in "same.mkv", "aac.mp4", "opus.webm":
        command.lines("gst-latch", "stabilize", clip, "-o", output)
        samples = samples_of(output)
        assert abs(len(samples) - len(original)) < 2400, (output, len(samples))
        assert abs(samples.std() / original.std() - 1) < 0.1
    assert np.array_equal(samples_of("same.mkv"), original)


def test_opus_is_copied_except_into_mp4(command):
    clip = save_clip("talk.mkv", pan(5), sound=f"{TONE} ! opusenc ! mux.")
    for output, kind in ("a.webm", "audio/x-opus"), ("a.mp4", "audio/mpeg"):
        command.lines("gst-latch", "stabilize", clip, "-o", output)
        assert discover(output).get_audio_streams()[0].get_caps().to_string().startswith(kind)
    assert np.array_equal(samples_of("a.webm"), samples_of(clip))


def test_surround_sound_keeps_its_channels(command):
    def with_sound(name, muxer, channels, mask, encoder):
        layout = f"audio/x-raw,channels={channels},channel-mask=(bitmask){mask}"
        sound = f"audiotestsrc num-buffers=9 ! {layout} ! {encoder} ! mux."
        return save_clip(name, pan(2), f"{JPEG} ! {muxer} name=mux", sound)

    at_the_sides = with_sound("ac3.mkv", "matroskamux", 6, "0xc0f", "audioconvert ! avenc_ac3")
    unplaced = with_sound("pcm.mov", "qtmux", 4, "0", "queue")
    for clip, output, channels in (at_the_sides, "a.webm", 6), (unplaced, "a.mp4", 4):
        command.lines("gst-latch", "stabilize", clip, "-o", output)
        assert discover(output).get_audio_streams()[0].get_channels() == channels
    many = with_sound("many.mov", "qtmux", 12, "0", "queue")
    command.refuses("name a .mkv file", "gst-latch", "stabilize", many, "-o", "b.mp4")
    command.lines("gst-latch", "stabilize", many, "-o", "b.mkv")


def test_odd_and_changing_sizes_are_encoded(command):
    os.mkdir("frames")
    for number, frame in enumerate([texture()[:-1, :-1], texture()[:-1, :-1], texture()[:60]]):
        cv2.imwrite(f"frames/{number}.png", frame)
    command.lines("gst-latch", "stabilize", "frames", "--compare", "-o", "both.mp4")
    frames = read_video("both.mp4")
    assert len(frames) == 3 and frames[0].shape[1] == 2 * (WIDTH - 2)
    assert difference(frames[0][: HEIGHT - 2, : WIDTH - 2], texture()[:-2, :-2]) < 4


def test_ten_bits_and_sixteen_are_kept(command):
    for encode in "I420_10LE ! vp9enc deadline=1 ! webmmux", "I422_10LE ! avenc_prores ! qtmux":
        clip = save_clip("deep", pan(2), f"videoconvert ! video/x-raw,format={encode}")
        copy(command, clip, "kept.mkv")
        caps = discover("kept.mkv").get_video_streams()[0].get_caps().to_string()
        assert "bit-depth-luma=(uint)10" in caps, encode
    thermal = np.random.default_rng(1).integers(0, 1 << 16, (HEIGHT, WIDTH), np.uint16)
    cv2.imwrite("thermal.png", thermal)
    copy(command, "thermal.png", "kept.png")
    assert np.array_equal(cv2.imread("kept.png", cv2.IMREAD_UNCHANGED), thermal)


def test_each_container_gets_every_frame_with_its_brightness(command):
    frames = pan(30)
    clip = save_clip("clip.mkv", frames)
    expected = np.stack(read_video(clip))
    for output in "a.mp4", "a.mov", "a.mkv", "a.webm":
        copy(command, clip, output)
        assert difference(np.stack(read_video(output)), expected) < 3, output
    copy(command, clip, "own.mkv", "--encoder", "vp8enc deadline=1")
    assert b"V_VP8" in Path("own.mkv").read_bytes()


def test_a_window_gets_every_frame(command):
    if not Gst.ElementFactory.find("fakevideosink"):
        raise Skip("there is no fakevideosink to stand in for a window")
    words = "gst-latch", "motion", save_clip("clip.mkv", pan(8)), "--show", "-o", "-"
    assert len(command.lines(*words, GST_PLUGIN_FEATURE_RANK="fakevideosink:MAX")) == 9


def test_text_in_a_table_stays_text(command):
    os.mkdir("frames")
    cells = {"=1+1.png": "'=1+1.png", '@a,"b".png': '\'@a,"b".png', "b\n1.png": "b\n1.png"}
    for name, frame in zip(cells, pan(3), strict=True):
        cv2.imwrite(f"frames/{name}", frame)
    for label, cell in ("007", "'007"), ("-x", "'-x"), ("door 7", "door 7"):
        command.lines("gst-latch", "motion", "frames", f"--label={label}", "-o", "motion.csv")
        with open("motion.csv", newline="") as file:
            rows = read_rows(file)
        assert [(row["file"], row["label"]) for row in rows] == [(c, cell) for c in cells.values()]


def test_pandas_reads_each_model_as_it_is(command):
    try:
        import pandas
    except ImportError:
        raise Skip("pandas is not installed") from None
    clip, calibration = save_clip("clip.mkv", pan(3)), save_camera()
    for model, column in ("similarity", "zoom"), ("homography", "h33"), ("pose", "tz"):
        options = "--model", model, "--calibration", calibration
        command.lines("gst-latch", "motion", clip, *options, "-o", "m.csv", LC_ALL="de_DE.UTF-8")
        table = pandas.read_csv("m.csv")
        assert list(table.frame) == [0, 1, 2] and table.found.dtype == bool
        assert table[column].dtype == float and list(table[column].notna()) == list(table.found)
        assert all(kind.kind in "bif" for kind in table.dtypes), table.dtypes


run_cases(cases_in(globals()))
