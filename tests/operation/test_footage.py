"""Footage as people bring it: the masks lie where a player shows the objects."""

import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from evaluation.scenes import mots
from mots import read_tracks
from mots.io.sources import open_source
from operation.footage import (
    QUICK,
    RED_HEIGHT,
    RED_TOP,
    RED_WIDTH,
    SIZE,
    add_video,
    encode,
    red_left,
    scene,
    times,
    write_walk,
)


def run(source, *options):
    outcome = mots("run", source, *QUICK, *options)
    assert (outcome.status, outcome.err) == (0, "")
    return list(read_tracks(f"results/{Path(source).stem}.jsonl"))


def red_box(t):
    return pytest.approx([red_left(t), RED_TOP, red_left(t) + RED_WIDTH, RED_TOP + RED_HEIGHT], abs=2)


def topmost(result):
    return min(result.boxes_xyxy.tolist(), key=lambda box: box[1])


@pytest.mark.parametrize(
    ("name", "video"),
    [
        ("ten-bit.mp4", {"codec": "libx265", "pixels": "yuv420p10le", "x265-params": "log-level=none"}),
        ("av1.mkv", {"codec": "libsvtav1"}),
        ("odd.webm", {"codec": "libvpx-vp9", "size": (97, 161)}),
        ("no duration.webm", {"codec": "libvpx-vp9", "muxer": {"live": "1"}}),
        ("full-range.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("bare.h264", {}),
        ("прогулка 散歩 50% a:b.mov", {}),
    ],
)
def test_codecs_containers_and_names(name, video):
    results = run(write_walk(name, 6, **video))
    assert [result.image_size for result in results] == [video.get("size", SIZE)] * 6
    assert topmost(results[5]) == red_box(5)
    assert times(f"results/{Path(name).stem}.mp4") == pytest.approx([t / 25 for t in range(6)])


def test_a_title_that_is_not_utf_8_is_no_obstacle():
    with av.open("old.mkv", "w") as container:
        container.metadata["title"] = "cafe"
        encode(container, add_video(container), [scene(0)])
    Path("old.mkv").write_bytes(Path("old.mkv").read_bytes().replace(b"cafe", b"caf\xe9"))
    assert len(list(open_source("old.mkv"))) == 1


def test_a_grey_video_gives_three_equal_channels():
    (frame,) = open_source(write_walk("grey.mkv", 1, codec="ffv1", pixels="gray"))
    assert frame.image.shape == (*SIZE, 3)
    assert frame.image[-1, -1].tolist() == pytest.approx([90] * 3, abs=2)


def test_an_uneven_rate_and_a_late_start_are_kept_in_the_overlay():
    milliseconds = [5000, 5040, 5080, 5400, 5410, 6000]
    results = run(write_walk("uneven.mkv", 6, milliseconds=milliseconds))
    expected = pytest.approx([(stamp - 5000) / 1000 for stamp in milliseconds])
    assert [result.time_seconds for result in results] == expected
    assert times("results/uneven.mp4") == expected


def test_the_tick_of_a_clock_is_not_taken_for_the_frame_rate():
    milliseconds = [50 * t + t * t % 7 for t in range(30)]
    path = write_walk("browser.webm", codec="libvpx-vp9", fps=1000, milliseconds=milliseconds)
    assert open_source(path).fps == pytest.approx(20, abs=1)


@pytest.mark.parametrize("claimed", [3, 500])
def test_a_wrong_frame_count_neither_cuts_nor_fails_the_run(claimed):
    data = bytearray(write_walk("count.avi", 10, codec="mpeg4").read_bytes())
    for tag, offset in ((b"avih", 24), (b"strh", 40)):
        struct.pack_into("<I", data, data.index(tag) + offset, claimed)
    Path("count.avi").write_bytes(data)
    assert open_source("count.avi").frame_count == claimed
    assert len(run("count.avi")) == 10


def test_pixels_that_are_not_square_are_made_so():
    with av.open("wide.mp4", "w") as container:
        stream = add_video(container)
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        encode(container, stream, [scene(10)] * 3)
    result = run("wide.mp4")[-1]
    assert result.image_size == (96, 240)
    assert topmost(result) == pytest.approx([36, 8, 60, 32], abs=2)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_every_turn_and_mirror_tag_is_applied(degrees, mirrored):
    with av.open("phone.mp4", "w") as container:
        stream = add_video(container)
        stream.set_display_rotation(degrees, hflip=mirrored)
        encode(container, stream, [scene(0)])
    (frame,) = open_source("phone.mp4")
    expected = np.rot90(scene(0), degrees // 90)[:, :: -1 if mirrored else 1]
    assert np.abs(frame.image - expected.astype(int)).mean() < 4


def test_a_change_of_size_keeps_each_frames_own_and_is_letterboxed():
    parts = [write_walk("a.ts", 8), write_walk("b.ts", 8, first=8, size=(192, 160))]
    Path("joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    results = run("joined.ts")
    assert [result.image_size for result in results] == [SIZE] * 8 + [(192, 160)] * 8
    assert topmost(results[15]) == red_box(15)
    assert times("results/joined.mp4") == pytest.approx([t / 25 for t in range(16)])
    *_, last = open_source("results/joined.mp4")
    assert last.image[80, [20, 80, 140], 0].tolist() == pytest.approx([0, 90, 0], abs=6)


def write_with_beep(path, codec, rate, layout, video_start_ms=0, sound_start_seconds=0.0):
    """Two seconds of video, and three of sound with a beep at second 1 of the file's clock."""
    with av.open(path, "w") as container:
        video, sound = add_video(container), container.add_stream(codec, rate, layout=layout)
        video.codec_context.time_base = Fraction(1, 1000)
        seconds = sound_start_seconds + np.arange(3 * rate) / rate
        wave = 0.5 * np.sin(2000 * np.pi * seconds) * ((seconds >= 1) & (seconds < 1.2))
        frame = av.AudioFrame.from_ndarray(
            np.tile(wave, (sound.codec_context.channels, 1)).astype(np.float32), "fltp", layout
        )
        frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), round(sound_start_seconds * rate)
        container.mux([*sound.encode(frame), *sound.encode(None)])
        encode(container, video, map(scene, range(50)), [video_start_ms + 40 * t for t in range(50)])


def beep_and_length_seconds(path):
    with av.open(path) as container:
        frames = list(container.decode(audio=0))
        assert container.streams.audio[0].codec_context.name == "aac"
    wave = np.concatenate([frame.to_ndarray()[0] for frame in frames])
    return frames[0].time + np.argmax(np.abs(wave) > 0.1) / 48_000, len(wave) / 48_000


@pytest.mark.parametrize(
    ("name", "sound", "beep_seconds"),
    [
        ("plain.mp4", ("aac", 44_100, "stereo"), 1.0),
        ("late-pictures.mkv", ("libopus", 48_000, "mono", 400), 0.6),
        ("late-sound.mkv", ("pcm_s16le", 8000, "mono", 0, 0.5), 1.0),
        ("surround.ts", ("ac3", 48_000, "5.1(side)"), 1.0),
    ],
)
def test_the_overlay_has_the_sound_in_step_with_the_pictures(name, sound, beep_seconds):
    write_with_beep(name, *sound)
    run(name)
    heard = beep_and_length_seconds(f"results/{Path(name).stem}.mp4")
    assert heard == pytest.approx((beep_seconds, 2), abs=0.025)


def test_render_carries_the_sound_as_far_as_the_frames_go():
    write_with_beep("talk.mp4", "aac", 48_000, "stereo")
    run("talk.mp4", "--format", "jsonl")
    assert mots("render", "talk.mp4", "results/talk.jsonl", "-o", "drawn.mp4", "--frames", 35).status == 0
    assert beep_and_length_seconds("drawn.mp4") == pytest.approx((1, 1.4), abs=0.025)


def test_images_are_read_upright_whatever_their_depth_and_alpha(recwarn):
    image, exif = Image.fromarray(scene(0)), Image.Exif()
    exif[0x0112] = 6
    Path("stills").mkdir()
    image.rotate(90, expand=True).save("stills/1.JPG", exif=exif, quality=95)
    image.convert("RGBA").save("stills/2.png")
    image.quantize().save("stills/3.png", transparency=bytes([255, 254]))
    image.convert("CMYK").save("stills/4.tif")
    av.VideoFrame.from_ndarray(scene(0).astype(np.uint16) * 257, format="rgb48le").save("stills/10.png")
    frames = list(open_source("stills"))
    assert [frame.name for frame in frames] == ["1", "2", "3", "4", "10"]
    assert max(np.abs(frame.image - scene(0).astype(int)).mean() for frame in frames) < 2
    assert not recwarn.list
