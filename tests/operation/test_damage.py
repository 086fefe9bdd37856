"""Damaged and oversized footage: what came before is kept, and the cause is told."""

from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from evaluation.scenes import mots
from mots import MotsError
from mots.io.sources import open_source
from operation.footage import QUICK, records, times, visible, write_walk


def packet_spans(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {"muxer": {"movflags": "faststart"}}),
        ("fragments.mp4", {"muxer": {"movflags": "empty_moov"}}),
        ("a.mkv", {}),
        ("a.avi", {"codec": "mpeg4"}),
    ],
)
def test_a_cut_anywhere_is_noticed_and_the_frames_before_it_are_right(name, options):
    whole = {round(frame.time_seconds, 3): frame.image for frame in open_source(write_walk(name, **options))}
    data, spans = Path(name).read_bytes(), packet_spans(name)
    anywhere = np.random.default_rng(0).integers(spans[5][0], spans[-1][0], 8).tolist()
    for cut in [*anywhere, *(start for start, _ in spans[5::6])]:
        Path(name).write_bytes(data[:cut])
        frames = []
        with pytest.raises(MotsError, match="damaged at frame"):
            frames.extend(open_source(name))
        assert len(frames) >= sum(start + size <= cut for start, size in spans) - 3
        assert all(np.array_equal(frame.image, whole[round(frame.time_seconds, 3)]) for frame in frames)


def test_what_a_phone_appends_to_an_mp4_is_no_damage():
    with write_walk("a.mp4", 3).open("ab") as file:
        file.write(b"\0\1\0\0Image_UTC_Data1700000000SEFT")
    assert len(list(open_source("a.mp4"))) == 3


def test_a_broadcast_that_starts_between_key_frames_is_read_from_the_first():
    data = write_walk("a.ts", g="10", sc_threshold="0").read_bytes()
    Path("a.ts").write_bytes(data[packet_spans("a.ts")[4][0] :])
    assert len(list(open_source("a.ts"))) == 20


@pytest.mark.parametrize("packet", [15, 29])
def test_damage_keeps_the_results_before_it_and_says_where(packet):
    data = bytearray(write_walk("hurt.mp4", bf="0").read_bytes())
    start, size = packet_spans("hurt.mp4")[packet]
    data[start : start + size] = b"\xff" * size
    Path("hurt.mp4").write_bytes(data)
    assert f"hurt.mp4 is damaged at frame {packet} " in mots("run", "hurt.mp4", *QUICK).error
    assert visible("results") == ["hurt.partial.jsonl", "hurt.partial.mp4"]
    assert len(records("results/hurt.partial.jsonl")) == len(times("results/hurt.partial.mp4")) == packet


def test_a_frame_that_the_hevc_decoder_skips_in_silence_is_told():
    data = bytearray(write_walk("a.mp4", codec="libx265", **{"x265-params": "log-level=none:bframes=0"}).read_bytes())
    start, size = packet_spans("a.mp4")[15]
    data[start + 6 : start + size] = b"\x80" + b"\x03" * (size - 7)  # all but the unit's length and type
    Path("a.mp4").write_bytes(data)
    with pytest.raises(MotsError, match="damaged at frame 15 "):
        list(open_source("a.mp4"))


def test_frames_and_crowds_over_the_limits_are_refused():
    Path("huge").mkdir()
    Image.new("1", (10_000, 10_000)).save("huge/0.png")
    Path("huge.y4m").write_bytes(b"YUV4MPEG2 W9000 H9000 F25:1 C420\nFRAME\n")
    for name in ("huge", "huge.y4m"):
        assert all(word in mots("run", name, *QUICK).error for word in (name, "outside the limit"))
    Path("crowd.py").write_text(
        "import mots\ncrowd = lambda images: [mots.Detections(boxes_xyxy=[[0, 0, 9, 9]] * 2001)]"
    )
    assert "over the limit of 2000" in mots("run", write_walk("a.mp4", 1), "--detector", "crowd.py:crowd").error
    assert not Path("results").exists()
