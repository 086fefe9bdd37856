import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import mots
from mots.classes import canonical
from mots_detectors.child_process import ChildProcess, find_python
from scenes import ROOT


def _forbid_skipping(report):
    if report.skipped and os.environ.get("MOTS_REQUIRE_FRAMEWORKS"):
        report.outcome, report.longrepr = "failed", f"Skipped, but MOTS_REQUIRE_FRAMEWORKS is set: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skipping((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skipping((yield))


@pytest.fixture(scope="session")
def images():
    """Two frames of KITTI's odd size, with an upright one between them."""
    sample = np.array(Image.open(ROOT / "mots/cli/sample.jpg"))
    views = [(sample, (1242, 375)), (sample[:, 200:420], (201, 333)), (sample[100:, 100:], (1242, 375))]
    return [cv2.resize(view, size) for view, size in views]


@pytest.fixture(scope="session")
def load():
    """Builds a detector as `--detector` and `--set` do, and returns a function from images to its detections."""

    def build(name, **options):
        (member,) = mots.Pipeline([{"name": name, **options}], device="cpu").detection.members
        return lambda images: member.for_source(None)([mots.Frame(i, i, image) for i, image in enumerate(images)])

    return build


class Library:
    """Has the methods of `Model` in `children/own_NAME.py`, and runs them in the framework's environment."""

    def __init__(self, name, python):
        self.python = find_python(python)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(Path(__file__).with_name("children")))
            self._child = ChildProcess(self.python, f"own_{name}")

    def __getattr__(self, method):
        def call(**arguments):
            plain = {name: str(value) if isinstance(value, Path) else value for name, value in arguments.items()}
            return self._child.call(method, 300, **plain)

        return call


@pytest.fixture(scope="session")
def framework():
    """A framework's own inference, in the environment that MOTS_TEST_DETECTRON2 or MOTS_TEST_MMDET names."""

    def find(name):
        if not (python := os.environ.get(variable := f"MOTS_TEST_{name.upper()}")):
            pytest.skip(f"needs {variable}")
        return Library(name, python)

    return find


@pytest.fixture(scope="session")
def assert_parity(images):
    """Compares `detect`, singly and batched, with a library's own (masks or boxes, scores, names) for each image."""

    def check(detect, reference):
        expected = [reference(image) for image in images]
        singly = [detect([image])[0] for image in images]
        # A batch takes other paths through the convolutions, so a pixel on a mask's edge may fall either way.
        for results, wrong_share in ((singly, 0), (detect(images), 0.002)):
            for found, (shapes, scores, names) in zip(results, expected, strict=True):
                shapes, scores = np.asarray(shapes), np.asarray(scores)
                assert len(found) == len(scores) >= 2
                assert found.boxes_only == (shapes.ndim == 2)
                ours, theirs = (np.argsort(column, kind="stable") for column in (found.scores, scores))
                np.testing.assert_allclose(found.scores[ours], scores[theirs], atol=1e-4)
                assert [found.class_names[i] for i in ours] == [canonical(names[i]) for i in theirs]
                if found.boxes_only:
                    np.testing.assert_allclose(found.boxes_xyxy[ours], shapes[theirs], atol=0.05)
                else:
                    assert shapes.any() and not shapes.all()
                    wrong = (found.masks[ours] != shapes[theirs].astype(bool)).sum()
                    assert wrong <= wrong_share * np.count_nonzero(shapes)

    return check


@pytest.fixture
def trap(tmp_path):
    """An object whose unpickling creates the file `trap.sprung`."""

    class Trap:
        sprung = tmp_path / "sprung"

        def __reduce__(self):
            return open, (str(self.sprung), "w")

    return Trap()
