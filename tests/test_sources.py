import subprocess
import sys
import time
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from mots.errors import MotsError
from mots.io.sources import expand_source, open_source
from mots.streaming import batches, read_ahead
from scenes import STREET


def write_video(path, images, milliseconds, rotation=0):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", rate=25)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for image, pts in zip(images, milliseconds, strict=True):
            picture = av.VideoFrame.from_ndarray(image, format="rgb24")
            picture.pts, picture.time_base = pts, Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode(None))


def red_corner():
    image = np.zeros((32, 64, 3), np.uint8)
    image[:16, :16, 0] = 255
    return image


def test_a_video_gives_rgb_frames_on_its_own_clock(tmp_path):
    write_video(tmp_path / "uneven.mp4", [red_corner()] * 4, [0, 40, 200, 240])
    frames = list(open_source(tmp_path / "uneven.mp4", fps=5))
    assert [frame.time_seconds for frame in frames] == pytest.approx([0, 0.04, 0.2, 0.24])
    assert frames[0].image[4, 4].tolist() == pytest.approx([255, 0, 0], abs=8)


@pytest.mark.parametrize(("degrees", "corner"), [(90, (-4, 4)), (-90, (4, -4)), (180, (-4, -4))])
def test_a_rotation_tag_is_applied(tmp_path, degrees, corner):
    write_video(tmp_path / "phone.mp4", [red_corner()], [0], rotation=degrees)
    (frame,) = open_source(tmp_path / "phone.mp4")
    assert frame.image.shape[:2] == ((32, 64) if degrees == 180 else (64, 32))
    assert frame.image[corner][0] > 200


def test_a_cut_off_video_gives_its_first_frames_and_then_says_so(tmp_path):
    (tmp_path / "cut.mp4").write_bytes(STREET.read_bytes()[:250_000])
    frames = []
    with pytest.raises(MotsError, match="damaged at frame") as error:
        frames.extend(open_source(tmp_path / "cut.mp4"))
    assert 5 < len(frames) < 40
    assert f"frame {len(frames)} " in str(error.value)


def test_a_folder_is_read_in_natural_order_without_its_stray_files(tmp_path):
    folder = tmp_path / "walk" / "img1"
    folder.mkdir(parents=True)
    for number in (10, 2, 1):
        Image.new("L", (8, 6), number).save(folder / f"{number}.{'PNG' if number == 2 else 'png'}")
    (folder / "._1.png").write_text("resource fork")
    (folder / "notes.txt").write_text("notes")
    (folder.parent / "seqinfo.ini").write_text("[Sequence]\nframeRate=14\n")
    for path in (folder, folder.parent):
        source = open_source(path)
        assert (source.name, source.fps, open_source(path, fps=7).fps) == ("walk", 14, 7)
        assert [frame.image[0, 0].tolist() for frame in source] == [[1] * 3, [2] * 3, [10] * 3]


def test_sixteen_bit_grey_keeps_its_tones(tmp_path):
    Image.fromarray(np.array([[0, 32768, 65535]], np.uint16)).save(tmp_path / "0.png")
    assert next(iter(open_source(tmp_path))).image[0, :, 1].tolist() == [0, 128, 255]


def test_a_folder_of_videos_and_a_glob_stand_for_their_videos(tmp_path):
    for name in ("b10.mp4", "b9.MOV", "[a].mp4"):
        (tmp_path / name).touch()
    assert [path.name for path in expand_source(str(tmp_path))] == ["[a].mp4", "b9.MOV", "b10.mp4"]
    assert [path.name for path in expand_source(f"{tmp_path}/b*")] == ["b9.MOV", "b10.mp4"]
    assert expand_source(f"{tmp_path}/[a].mp4") == [tmp_path / "[a].mp4"]


def test_read_ahead_is_bounded():
    produced = []
    stream = read_ahead((produced.append(i) or i for i in range(1000)), depth=3)
    assert next(stream) == 0
    time.sleep(0.05)
    stream.close()
    assert len(produced) <= 4


def test_what_came_before_an_error_is_not_lost():
    def failing():
        yield from range(5)
        raise MotsError("damaged")

    got = []
    with pytest.raises(MotsError, match="damaged"):
        got.extend(read_ahead(batches(failing(), 3), depth=2))
    assert got == [[0, 1, 2], [3, 4]]


def test_a_reader_left_open_does_not_keep_python_from_exiting():
    code = "from mots.io.sources import *; from mots.streaming import *"
    code += f"; reader = read_ahead(open_source({str(STREET)!r}), 2); next(reader)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
