"""The ensemble of ReMOTS in one command, each framework in its own environment, with seeded random weights."""

from functools import partial
from pathlib import Path

import yaml

import mots
from mots.config import load_config
from operation.footage import started
from scenes import ROOT, STREET, signature

CONFIDENT_SCORE = 0.001  # so that the guesses of random weights start tracks


def own_inference(library, images):
    return [mots.Detections(*library.infer(image=image)) for image in images]


def test_one_run_equals_the_fusion_of_the_libraries_own_results(framework, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config, references = load_config(ROOT / "configs/remots.yaml", ["associator=motion"]).model_dump(), []
    for detector, config_name in zip(config["detectors"], ("config.py", "config.yaml"), strict=True):
        kind, _, zoo_name = detector["name"].partition(":")
        (folder := tmp_path / kind).mkdir()
        (library := framework(kind)).write(folder=folder, zoo_name=zoo_name)
        library.open(folder=folder)
        detector |= {"name": f"{kind}:{folder / config_name}", "python": library.python, "min_score": 0}
        detector |= {"weights": f"{kind}/model.pth", "confident_score": CONFIDENT_SCORE}
        references.append(partial(own_inference, library))
        references[-1].confident_score = CONFIDENT_SCORE
    Path("both.yaml").write_text(yaml.safe_dump(config))

    with started("run", STREET, "--frames", 2, "--config", "both.yaml") as process:
        _, err = process.communicate(timeout=600)  # the children share this pipe, so it ends only when they have
    assert (process.returncode, err) == (0, "")
    fused = signature(mots.read_tracks("results/street.jsonl"))
    both, *alone = (
        signature(mots.Pipeline(chosen, config).track(STREET, frames=2))
        for chosen in (references, references[:1], references[1:])
    )
    assert fused == both and all(single[0] and single != both for single in alone)
