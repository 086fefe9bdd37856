import pytest

import mots
from mots.config import load_config, preset_names
from mots.errors import MotsError
from scenes import ROOT, box, found


def test_changes_apply_over_a_file_in_order(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_bytes(b"\xef\xbb\xbfclasses: person, car\r\nfusion:\r\n  threshold: 0.5\r\n  measure: iou\r\n")
    config = load_config(path, ["fusion.threshold=0.4", "detectors.0.min_score=0.7"], device="cpu")
    assert (config.classes, config.device) == (["person", "car"], "cpu")
    assert (config.fusion.threshold, config.fusion.measure) == (0.4, "iou")
    assert config.detectors[0].options == {"min_score": 0.7}


@pytest.mark.parametrize("base", [*preset_names(), *sorted((ROOT / "configs").glob("*.yaml"))], ids=str)
def test_shipped_configs_are_valid_and_survive_a_round_trip(base):
    config = mots.Tracker(config=base).config
    assert load_config(config.model_dump()) == config


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("fusion.treshold=0.5", "Did you mean 'fusion.threshold'"),
        ("clases=person", "Did you mean 'classes'"),
        ("threshold=0.5", "Did you mean 'fusion.threshold'"),
        ("associator.max_lost_seconds=3", "Did you mean 'associator.life.max_lost_seconds'"),
        ("associator.life.max_lost_second=3", "Did you mean 'associator.life.max_lost_seconds'"),
        ("associator.cues.siamse=1", "Did you mean 'siamese'"),
        ("associator.cues.siamse=0", "Did you mean 'siamese'"),
        ("associator=motoin", "Did you mean 'motion'"),
        ("fusion.threshold=2", "less than or equal to 1"),
        ("fusion.threshold=.nan", "fusion.threshold"),
        ("device=tpu", "'auto', 'cpu', 'cuda' or 'mps'"),
        ("detectors.3.min_score=1", "position from 0 to 0"),
        ("fusion", "KEY=VALUE"),
        ("classes=[", "not valid YAML"),
    ],
)
def test_a_mistake_is_explained(assignment, message):
    with pytest.raises(MotsError, match=message):
        mots.Tracker(config=load_config(None, [assignment]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [", "not valid YAML"),
        ("- 1", "key: value"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("classes: [2024-13-45]", "not valid YAML"),
        ("fusion: {threshold: 0.3}\ndevice: cpu\nfusion: {vote: false}", "line 3 .*'fusion' is given twice"),
        ("fusion.threshold: 0.4", "Nest it here: fusion: {threshold: VALUE}"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(MotsError, match=message):
        load_config(tmp_path / "bad.yaml")


def test_an_unknown_preset_suggests_the_right_one():
    with pytest.raises(MotsError, match="Did you mean 'default'"):
        load_config("defualt")


def test_a_key_may_override_one_that_was_merged_in(tmp_path):
    (tmp_path / "a.yaml").write_text("detectors: [&first {name: default, flip: false}, {<<: *first, flip: true}]")
    assert [detector.flip for detector in load_config(tmp_path / "a.yaml").detectors] == [False, True]


def test_classes_of_ones_own_are_chosen_in_any_letter_case():
    detections = found(box(10, 10), box(200, 10), name=["Widget", "gadget"])
    assert mots.Tracker(classes=["widget"]).update(detections).class_names == ["Widget"]


def test_changes_apply_to_detectors_that_are_given_as_callables():
    def nothing(images):
        return [mots.Detections() for _ in images]

    pipeline = mots.Pipeline.from_config(None, ["detectors.0.flip=true"], detectors=[nothing])
    assert pipeline.config.detectors[0].flip
    assert [member.name for member in pipeline.detection.members] == ["nothing"]
