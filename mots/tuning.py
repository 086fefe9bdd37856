"""Fits the associator's settings to labelled sequences, from saved detections."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

from mots import plugins
from mots.config import Config, load_config
from mots.errors import MotsError, unknown
from mots.evaluation import Scores, Truth, pool
from mots.evaluation.truth import in_context
from mots.io.collection import find_sequences
from mots.io.formats import existing
from mots.io.sources import Source, files_in
from mots.jobs import track_saved
from mots.pipeline import Pipeline

_HELD_OUT_EVERY = 3


@dataclass(frozen=True)
class Labelled:
    """A sequence, or a stretch of one, with its saved detections and its ground truth."""

    name: str
    detections: Path
    truth: Truth
    source: Source | None
    fps: float
    frames: range | None = None

    def score(self, pipeline: Pipeline) -> Scores:
        frames = self.frames or range(self.truth.tracks.length)
        results = track_saved(pipeline, self.detections, self.source, self.fps, frames.stop)
        return self.truth.score(result for _, result in results if result.frame_index in frames)

    def part(self, frames: range) -> Labelled:
        tracks = self.truth.tracks
        rows = [row for row in tracks.rows if row.frame - tracks.first_frame in frames]
        name = f"{self.name} (frames {frames.start} to {frames.stop - 1})"
        if not rows:
            raise MotsError(f"{name} has no ground truth, so nothing can be held out. Give more labelled frames.")
        return replace(self, name=name, truth=Truth(replace(tracks, rows=rows)), frames=frames)


def find_labelled(truth: Path, detections: Path, sources: Sequence[Source], fps: float) -> list[Labelled]:
    """Pairs each detections file with the ground truth, and the source if any are given, of the same name."""
    truths = find_sequences(truth, is_truth=True)
    files = files_in(detections, frozenset({".jsonl", ".txt"})) if existing(detections).is_dir() else [detections]
    by_name = {source.name: source for source in sources}
    found = []
    for file in files:
        alone = len(files) == 1
        stored = next(iter(truths.sequences.values())) if alone and truths.is_single else truths.find(file.stem)
        if stored is None:
            continue
        source = sources[0] if alone and len(sources) == 1 else by_name.get(file.stem)
        if sources and source is None:
            raise MotsError(f"No --source is called '{file.stem}', as {file} is. Give one for each sequence, or none.")
        labels = Truth(in_context(stored.load(), stored.path, None))
        found.append(Labelled(file.stem, file, labels, source, source.fps if source else fps))
    if not found:
        raise MotsError(f"No file in {detections} has the name of a sequence in {truth}. Name them alike.")
    return found


def split(sequences: list[Labelled], held_out_names: Collection[str]) -> tuple[list[Labelled], list[Labelled]]:
    """What to tune on, and what to hold out: the named sequences, or every third, or the last third of the only one."""
    names = [sequence.name for sequence in sequences]
    if missing := set(held_out_names).difference(names):
        raise unknown("sequence", min(missing), names)
    if len(sequences) == 1 and not held_out_names:
        length = sequences[0].truth.tracks.length
        cut = length - max(length // _HELD_OUT_EVERY, 1)
        return [sequences[0].part(range(cut))], [sequences[0].part(range(cut, length))]
    held_out = set(held_out_names or names[1::_HELD_OUT_EVERY])
    if len(held_out) == len(names):
        raise MotsError("Every sequence is held out, which leaves none to tune on. Name fewer with --hold-out.")
    return [s for s in sequences if s.name not in held_out], [s for s in sequences if s.name in held_out]


def mean_hota(pipeline: Pipeline, sequences: Sequence[Labelled]) -> float:
    """HOTA pooled over the sequences, and averaged over the classes that have ground truth."""
    classes = pool(sequence.score(pipeline) for sequence in sequences).values()
    return mean(metrics["HOTA"] for metrics in classes if metrics["TP"] + metrics["FN"])


def tune(
    config: Config, sequences: Sequence[Labelled], trials: int, seed: int, on_trial: Callable[[], None]
) -> tuple[Config, float, float]:
    """The best config found, the score of the given one, and its own. The first trial is the given one."""
    try:
        import optuna
    except ImportError:
        raise MotsError("Tuning needs Optuna. Install it with: pip install optuna") from None
    factory, _ = plugins.find("associator", config.associator.name)
    if not hasattr(factory, "search_space"):
        raise MotsError(f"The associator '{config.associator.name}' has no `search_space`, so it cannot be tuned.")
    with_images = any(sequence.source for sequence in sequences)
    space = {f"associator.{k}": v for k, v in factory.search_space(with_images, **config.associator.options).items()}
    space["fusion.threshold"] = (0.4, 0.8, config.fusion.threshold)
    base = Pipeline(config=config)

    def changed(values: Mapping[str, float]) -> Config:
        return load_config(config, [f"{key}={value:.4f}" for key, value in values.items()])

    def objective(trial: optuna.Trial) -> float:
        values = {
            key: trial.suggest_float(key, min(low, now), max(high, now)) for key, (low, high, now) in space.items()
        }
        return mean_hota(base.with_tracking(changed(values)), sequences)

    optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it prints each trial
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial({key: now for key, (_, _, now) in space.items()})
    study.optimize(objective, trials, callbacks=[lambda *_: on_trial()])
    return changed(study.best_params), study.trials[0].values[0], study.best_value
