"""The batched arithmetic that runs on NumPy arrays on a CPU and on tensors on a GPU, against plain versions of it."""

import os

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

import mots
from devices import LikeAGpu
from mots.appearance import siamese
from mots.appearance.embedder import AppearanceSettings, Embedder, View, unit
from mots.masks import boxes_of, intersections
from mots.runtime import Runtime
from mots.runtime.arrays import Arrays
from mots.runtime.torch_arrays import TorchArrays
from mots.runtime.torch_backend import TorchBackend
from mots.upsampling import Planes, upsample
from scenes import box, painted

NO_CUDA = not torch.cuda.is_available() and not os.environ.get("MOTS_REQUIRE_GPU")
DEVICES = ["numpy", "cpu", pytest.param("cuda", marks=pytest.mark.skipif(NO_CUDA, reason="needs CUDA"))]


def arrays_on(device):
    return Arrays() if device == "numpy" else TorchArrays(device)


@pytest.mark.parametrize("device", DEVICES)
@given(st.integers(0, 10**6), st.sampled_from([1, 4]), st.lists(st.integers(0, 6), min_size=1, max_size=3))
def test_upsampled_masks_and_their_overlaps_are_exact(device, seed, side, counts):
    random, arrays = np.random.default_rng(seed), arrays_on(device)
    size, grid_xy, corner = tuple(random.integers(1, 260, 2).tolist()), random.integers(1, 20, 2), random.random(2)
    cells_per_px, total = grid_xy / size[::-1], sum(counts)
    first, extent = random.integers(0, grid_xy, (total, 2)), random.integers(1, grid_xy + 1, (total, 2))
    boxes = np.sort(random.integers(-20, 280, (total, 2, 2)), axis=1).reshape(-1, 4)
    cells = [random.normal(size=(rows, columns, side, side)) for columns, rows in extent]
    logits, starts = np.concatenate([[], *map(np.ravel, cells)]), np.cumsum([0, *map(np.size, cells)])
    planes = Planes(
        arrays.floats(logits), starts, np.hstack([first, first + extent]), side, cells_per_px, tuple(corner)
    )
    with LikeAGpu():
        frames = upsample(arrays, planes, np.split(boxes, np.cumsum(counts)[:-1]), size)

    assert [len(frame) for frame in frames] == counts
    pixels_xy = np.indices(size)[::-1].transpose(1, 2, 0)
    for mask, own, start, bounds in zip((m for f in frames for m in f), cells, first, boxes, strict=True):
        plane = own.swapaxes(1, 2).reshape(side * len(own), -1)
        at_xy = side * ((pixels_xy + 0.5) * cells_per_px + corner - start) - 0.5
        expected = map_coordinates(plane, at_xy.transpose(2, 0, 1)[::-1], order=1, mode="nearest")
        in_box = ((pixels_xy >= bounds[:2]) & (pixels_xy < bounds[2:])).all(axis=2)
        assert (mask.to_dense() == (expected > 0) & in_box)[abs(expected) > 1e-4].all()
    for masks in frames:
        found = mots.Detections(masks)
        order = random.permutation(len(masks))[1:]
        assert found.with_masks(masks, masks.shared_px)[order].overlapping_pairs() == found[order].overlapping_pairs()


@pytest.mark.parametrize("device", DEVICES)
def test_more_objects_and_frames_add_no_waits(device):
    arrays, waits = arrays_on(device), []
    for frame_count, pair_count in ((1, 1), (8, 7)):
        count = 2 * frame_count * pair_count
        planes = Planes(
            arrays.floats(np.ones(1)), np.zeros(count, int), np.tile([0, 0, 1, 1], (count, 1)), 1, np.full(2, 1e-3)
        )
        boxes = np.array([[10 * i, 0, 10 * i + 128, 100] for i in range(2 * pair_count)])
        with LikeAGpu() as gpu:
            masks = upsample(arrays, planes, [boxes] * frame_count, (100, 900))[-1]
        assert np.array_equal(masks.shared_px + 12_800 * np.eye(len(masks)), intersections(masks, masks))
        waits.append(gpu.waits)
    assert waits[0] == waits[1] <= 2


def plain_similarity(a, b):
    def best_matches(one, other):
        for row, column in np.argwhere(one.coverage >= one.coverage.max() / 2):
            distances = ((other.colours - one.colours[row, column]) ** 2).sum(axis=2)
            matches = other.cells @ one.cells[row, column] / (1 + distances / 0.15**2)
            matches[abs(np.arange(len(matches)) - row) > 0.2 * len(matches)] = 0
            yield matches[other.coverage >= other.coverage.max() / 2].max()

    return (np.mean(list(best_matches(a, b))) + np.mean(list(best_matches(b, a)))) / 2


@pytest.mark.parametrize("device", DEVICES)
@given(st.integers(0, 10**6), st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=20))
def test_siamese_similarity_does_not_depend_on_the_batch(device, seed, pairs):
    random, arrays = np.random.default_rng(seed), arrays_on(device)
    shapes = ((8, 4, 6), (8, 4), (8, 4, 3))
    made = [[random.random(shape, np.float32) for shape in shapes] for _ in range(5)]
    plain = [
        View(None, unit(cells - 0.5), coverage**n, colours / 4) for n, (cells, coverage, colours) in enumerate(made)
    ]
    with arrays.express():
        views = [View(None, arrays.upload(view.cells), view.coverage, view.colours) for view in plain]
    with LikeAGpu() as gpu:
        found = siamese.similarities(arrays, [(views[a], views[b]) for a, b in pairs])
    assert found == pytest.approx([plain_similarity(plain[a], plain[b]) for a, b in pairs], abs=1e-4)
    assert gpu.waits <= 1


@pytest.mark.parametrize("device", DEVICES[1:])
def test_embedding_and_search_agree_with_the_cpus_and_wait_once_for_all_objects(device):
    runtime = Runtime(device, "fp32")
    runtime.backend, runtime.arrays = TorchBackend(device, "fp32"), TorchArrays(device)
    on_cpu, on_gpu = (Embedder(AppearanceSettings(), each) for each in (Runtime("cpu", "fp32"), runtime))
    masks = [box(30 + 100 * i, 60, 40, 100) for i in range(6)]
    image, guesses = painted(dict(enumerate(masks))), boxes_of(masks) + np.array([5, -6, 5, -6])

    def measure(embedder, count):
        views = embedder.views(image, masks[:count])
        found = siamese.search(embedder, image, views, guesses[:count])
        return np.stack([view.parts.features for view in views]), np.array([np.hstack(each) for each in found])

    for expected, got in zip(measure(on_cpu, 6), measure(on_gpu, 6), strict=True):
        assert got == pytest.approx(expected, abs=0.02)
    assert abs(got[:, :2] - (-5, 6)).max() < 2
    waits = []
    for count in (1, 6):
        with LikeAGpu() as gpu:
            measure(on_gpu, count)
        waits.append(gpu.waits)
    assert waits[0] == waits[1]
