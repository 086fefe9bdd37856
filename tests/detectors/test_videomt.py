"""Against transformers' own output, on a tiny VidEoMT with seeded random weights."""

import numpy as np
import pytest
import torch
import transformers as t

import mots
from mots.masks import to_dense
from scenes import STREET, texture

SIZE = (75, 121)
MIN_SCORE = 0.3


def saved(folder, **labels):
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "num_blocks": 1, "num_queries": 6}
    model = t.VideomtForUniversalSegmentation(t.VideomtConfig(image_size=64, initializer_range=0.3, **shape, **labels))
    model.save_pretrained(folder)
    return model.eval()


def load(folder, **options):
    return mots.Pipeline([{"name": f"videomt:{folder}", **options}], device="cpu")


@pytest.mark.parametrize("own_processor", [False, True])
def test_sequences_hold_the_librarys_instances_of_every_frame(tmp_path, own_processor):
    model = saved(tmp_path, id2label={0: "person", 1: "sedan", 2: "fish"})
    settings = {"image_mean": [0.2] * 3} if own_processor else {}
    processor = t.VideomtVideoProcessor(size={"height": 64, "width": 64}, **settings)
    if own_processor:
        processor.save_pretrained(tmp_path)
    images = [texture(seed, SIZE) for seed in range(4)]
    with torch.no_grad():
        outputs = model(**processor(videos=[np.stack(images)], return_tensors="pt"))
    expected = processor.post_process_instance_segmentation(outputs, [SIZE] * 4, threshold=MIN_SCORE)
    by_query = torch.nn.functional.interpolate(outputs.masks_queries_logits, SIZE, mode="bilinear").numpy() > 0

    found = load(tmp_path, min_score=MIN_SCORE).detection.clip_detector(images)
    assert len(found) >= 2 and set(found.class_names) <= {"person", "car", "fish"}
    queries = []
    for tube in found.tubes:  # each is one query throughout
        seen = [position for position, mask in enumerate(tube.masks) if mask]
        dense = to_dense([tube.masks[position] for position in seen], SIZE)
        (query,) = np.flatnonzero((by_query[seen] == dense[:, None]).all(axis=(0, 2, 3)))
        queries.append(query)
    segments = [[] for _ in queries]
    for position, frame in enumerate(expected):  # the library paints a frame's instances in the order of the queries
        rows, painted = [row for row in np.argsort(queries) if found.tubes[row].masks[position]], np.full(SIZE, -1)
        for row, segment in zip(rows, frame["segments_info"], strict=True):
            painted[found.tubes[row].masks[position].to_dense()] = segment["id"]
            segments[row].append(segment)
        np.testing.assert_array_equal(painted, frame["segmentation"])
    np.testing.assert_allclose(found.scores, [np.mean([s["score"] for s in own]) for own in segments], atol=1e-5)
    for name, own in zip(found.class_names, segments, strict=True):
        assert name in {("person", "car", "fish")[segment["label_id"]] for segment in own}


def test_it_tracks_a_video(tmp_path):
    saved(tmp_path, num_labels=2)
    options = {"clip_frames": 3, "overlap_frames": 2, "class_names": ["cat", "dog"], "confident_score": 0.3}
    results = list(load(tmp_path, **options).track(STREET, frames=4))
    assert len(results) == 4
    for result in results:
        assert len(result) and result.masks.sum(axis=0).max() == 1 and set(result.class_names) <= {"cat", "dog"}


def test_a_checkpoint_without_names_gets_those_of_its_data_set(tmp_path):
    for name, expected in (("small-ytvis2019", "car"), ("small-ytvis2021", "class 5")):
        saved(tmp_path / name, num_labels=40)
        assert load(tmp_path / name).detection.clip_detector.class_names[5] == expected


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "detr"}')
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(mots.MotsError, match="is a detr model, not VidEoMT"):
        list(load(tmp_path).track(STREET))
