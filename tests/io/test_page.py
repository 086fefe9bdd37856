"""The `html` format, in headless Chromium. Without one the browser tests skip, unless MOTS_REQUIRE_BROWSER is set."""

import json
import os
import re
import shutil
import tracemalloc
from contextlib import closing, contextmanager
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

import mots
from mots.cli import app
from mots.evaluation import evaluate
from mots.io.formats import get_format
from mots.io.writer import SequenceInfo
from mots.overlay import colour_of
from scenes import box, texture

SIZE = (120, 320)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
MARKUP = "</script><!--<img src=x onerror=alert(1)>$style猫"
PIXEL_SCRIPT = """([x, y]) => {
  const canvas = new OffscreenCanvas(320, 120).getContext("2d");
  canvas.drawImage(document.querySelector("video"), 0, 0);
  return [...canvas.getImageData(x, y, 1, 1).data].slice(0, 3);
}"""


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable or not find_spec("playwright"):
        (pytest.fail if os.environ.get("MOTS_REQUIRE_BROWSER") else pytest.skip)("It needs Chromium and playwright.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=[*QUIET, "--disable-gpu", "--no-first-run"])


@contextmanager
def opened(browser, path):
    """The page, which must raise no error, open no dialog and ask for no other file."""
    with browser.new_page(viewport={"width": 1280, "height": 900}, offline=True) as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        own = (path.as_uri(), "blob:", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.goto(path.as_uri())
        yield page
        assert faults == []


def video_seconds(page):
    page.wait_for_function("() => { const v = document.querySelector('video'); return !v.seeking && v.readyState > 1 }")
    return page.locator("video").evaluate("video => video.currentTime")


def walker(track_id, t, top=40, name="person"):
    return mots.TrackedObject(track_id, name, 0.9, box(10 + 12 * t, top, 12, 30, SIZE))


def write(path, format, frames, name="walk", truth=None, fps=10, image=None):
    image = np.zeros((*SIZE, 3), np.uint8) if image is None else image
    with closing(get_format(format).open_writer(path, SequenceInfo(name, fps, truth=truth))) as writer:
        for t, objects in enumerate(frames):
            writer.write(mots.FrameResult(t, t / fps, image.shape[:2], objects), mots.Frame(t, t / fps, image))
    return path


def summary_of(path):
    return json.loads(re.search(r"<script>start\((.*)\)</script>", path.read_text())[1])


TRUE = [[walker(1, t), walker(2, t, 85)] for t in range(20)]
SWITCHED = [[walker(1 if t < 13 else 3, t), walker(2, t, 85)] for t in range(20)]


def test_a_click_on_a_track_or_a_switch_shows_that_frame(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk").mkdir()
    for t in range(20):
        Image.new("RGB", SIZE[::-1]).save(f"walk/{t}.png")
    truth, result = write(tmp_path / "truth.txt", "mots", TRUE), write(tmp_path / "result.txt", "mots", SWITCHED)
    command = "render walk result.txt -o walk.html --truth truth.txt --fps 10"
    app(command.split(), standalone_mode=False)
    with opened(browser, tmp_path / "walk.html") as page:
        assert page.locator(".label strong").all_text_contents() == ["person 1", "person 2", "person 3"]
        assert page.locator(".track img").evaluate_all("images => images.map(i => i.naturalWidth)") == [80] * 3
        assert page.locator("#peak").inner_text().endswith("at most 2")
        expected = evaluate(truth, result).to_dict()["pedestrian"]
        headline = [f"{expected[name]:.1f}" for name in ("HOTA", "sMOTSA", "IDF1")]
        assert page.locator(".headline dd").all_inner_texts() == [*headline, "1"]
        assert "frame 14, true id 1" in page.locator(".switch").inner_text()
        for target in (".switch", ".label >> nth=2", ".mark"):
            page.locator(".label").first.click()
            assert video_seconds(page) == pytest.approx(0, abs=0.01)
            page.locator(target).click()
            assert video_seconds(page) == pytest.approx(1.3, abs=0.01)
            # The walker moves by its own width, so only frame 13 has it here.
            assert page.evaluate(PIXEL_SCRIPT, [172, 55]) == pytest.approx(0.4 * np.array(colour_of(3)), abs=30)
        page.locator("#chart").click()
        assert video_seconds(page) == pytest.approx(1, abs=0.02)
        assert page.locator("#in-view").inner_text() == "2 objects in view"


def test_names_stay_text(browser, tmp_path):
    frames = [[walker(1, 0, name=MARKUP), walker(2, 0, 85, "__proto__")]]
    truth = write(tmp_path / "<img src=x>.jsonl", "jsonl", frames)
    with opened(browser, write(tmp_path / "a.html", "html", frames, MARKUP, truth)) as page:
        assert page.locator("h1").text_content() == MARKUP and page.title().startswith(MARKUP)
        assert page.locator(".label strong").all_text_contents() == [f"{MARKUP} 1", "__proto__ 2"]
        assert MARKUP in page.locator("h3").all_text_contents()
        assert page.locator("#truth-name").text_content() == "against <img src=x>.jsonl"
        assert page.locator("img:not(.thumbnail)").count() == 0
        page.locator("#classes button").first.click()
        assert page.locator(".track").count() == 1


def test_a_long_run_with_thousands_of_tracks_says_what_it_left_out(browser, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("mots.page.writer.MAX_VIDEO_BYTES", 1)
    monkeypatch.setattr("mots.page.timeline.MAX_THUMBNAILS", 50)
    image, regular = texture(0, SIZE, grain_px=1), walker(0, 0, 85)
    frames = [[regular] * (t % 3 == 0) + [walker(10 * t + k + 1, k) for k in range(10)] for t in range(300)]
    path = write(tmp_path / "long.html", "html", frames, fps=0.25, image=image)
    whole = write(tmp_path / "long.mp4", "video", [[]] * 300, fps=0.25)
    assert "The page holds the first" in caplog.text
    with opened(browser, path) as page:
        assert page.locator("#warnings p").count() == 2
        assert page.locator("#track-count").inner_text() == "3,001" and page.locator(".track").count() < 40
        assert page.locator(".track").first.locator(".bar").count() == 100  # its pieces are one row again
        page.locator("#chart").click()  # in the middle, to which the list then scrolls
        page.get_by_text(re.compile(r"person 1(49|50)\d")).first.wait_for()
        page.locator("#tracks").evaluate("list => list.scrollTop = list.scrollHeight")
        page.get_by_text("person 3000").click()
        assert "holds the video up to" in page.locator("#beyond").inner_text()
        page.select_option("#zoom", label="1 minute")
        assert page.locator("#track-count").inner_text() == "151 of 3,001"
        page.set_input_files("#video-file", whole)
        page.locator("#beyond").wait_for(state="hidden")
        assert video_seconds(page) == pytest.approx(1196, abs=0.01)
        page.fill("#find", "17")
        assert page.locator(".label strong").all_text_contents() == ["person 17"]


def test_an_empty_result_and_an_unfinished_page_say_so(browser, tmp_path):
    path = write(tmp_path / "a.html", "html", [[]] * 3)
    with opened(browser, path) as page:
        assert page.locator("#tracks").inner_text() == "Nothing was tracked." and page.locator("#truth").is_hidden()
        path.write_text(path.read_text().partition("<script>start(")[0])
        page.reload()
        assert "incomplete" in page.locator("#status").inner_text()


def test_memory_does_not_grow_with_the_video(tmp_path):
    used_bytes = []

    def frames():
        for t in range(400):
            if t in (100, 399):
                used_bytes.append(tracemalloc.get_traced_memory()[0])
            yield [mots.TrackedObject(t, "person", 0.9, box(0, 0, 8, 8, (16, 16)))]

    tracemalloc.start()
    try:
        write(tmp_path / "a.html", "html", frames(), fps=1, image=np.zeros((16, 16, 3), np.uint8))
    finally:
        tracemalloc.stop()
    assert used_bytes[1] - used_bytes[0] < 100_000


def test_html_and_video_are_written_together_and_leave_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "walk").mkdir()
    for t in range(3):
        Image.new("RGB", SIZE[::-1]).save(f"walk/{t}.png")
    write(tmp_path / "found.jsonl", "jsonl", TRUE[:3])
    command = "run walk --detections found.jsonl --set associator=motion --format html,video,csv,cvat"
    app(command.split(), standalone_mode=False)
    written = {path.name for path in (tmp_path / "results").iterdir() if path.is_file()}
    assert written == {"walk.html", "walk.mp4", "walk.csv", "walk.xml"}
    assert summary_of(tmp_path / "results/walk.html")["frames"] == 3


@pytest.mark.parametrize(("format", "metric"), [("kitti-mots", "sMOTSA"), ("mot", "MOTA"), ("davis", "J&F")])
def test_each_kind_of_truth_gives_scores_and_switches_as_far_as_the_run_went(tmp_path, format, metric):
    (tmp_path / "truth").mkdir()
    write(tmp_path / "truth" / f"walk{get_format(format).suffix}", format, TRUE)
    scores = summary_of(write(tmp_path / "a.html", "html", SWITCHED[:15], truth=tmp_path / "truth"))["scores"]
    assert 90 < scores["metrics"][-1][1][metric] < 100 and "ends after 15 frames" in scores["notes"][0]
    assert [(event["time"], event["previous_id"], event["id"]) for event in scores["switches"]] == [(1.3, "1", "3")]


def test_bad_truth_fails_before_anything_is_written(tmp_path):
    (tmp_path / "folder").mkdir()
    write(tmp_path / "folder/other.txt", "mots", TRUE)
    write(tmp_path / "overlapping.txt", "mots", [[walker(1, 0), walker(2, 0)]])
    for name, message in (("absent", "does not exist"), ("folder", "only for other"), ("overlapping.txt", "overlaps")):
        with pytest.raises(mots.MotsError, match=message):
            get_format("html").open_writer(tmp_path / "a.html", SequenceInfo("walk", 10, truth=tmp_path / name))
    assert not list(tmp_path.glob("*html*"))
    with pytest.raises(mots.MotsError, match="masks of 320x120, but the frames are 16x16"):
        write(tmp_path / "a.html", "html", [[]], "other", tmp_path / "folder", image=np.zeros((16, 16, 3), np.uint8))


def test_a_result_that_cannot_be_scored_keeps_its_page(tmp_path, caplog):
    truth = write(tmp_path / "truth.txt", "mots", TRUE)
    summary = summary_of(write(tmp_path / "a.html", "html", [[walker(1, 0), walker(2, 0)]], truth=truth))
    assert summary["frames"] == 1 and "There are no scores" in summary["warnings"][0] and "overlaps" in caplog.text
