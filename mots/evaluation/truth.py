"""Completes ground truth with what its surroundings say: the frame base and the length of the video."""

from dataclasses import replace
from pathlib import Path

from mots.errors import MotsError
from mots.evaluation.benchmarks import BENCHMARKS, Benchmark, get_benchmark
from mots.evaluation.scoring import Truth
from mots.io import seqinfo
from mots.io.collection import find_sequences
from mots.io.mots_text import KITTI_SIZES
from mots.io.tracks import Tracks


def load_truth(path: str | Path, benchmark: str | None = None) -> Truth:
    """One sequence's MOTS masks or MOTChallenge boxes. `benchmark` fixes the frame base where the file does not."""
    found = find_sequences(Path(path), is_truth=True)
    if len(found.sequences) != 1:
        raise MotsError(f"{path} holds {len(found.sequences)} sequences. Give one, or use `evaluate` for them all.")
    (stored,) = found.sequences.values()
    return Truth(in_context(stored.load(), stored.path, get_benchmark(benchmark) if benchmark else None))


def in_context(tracks: Tracks, path: Path, benchmark: Benchmark | None) -> Tracks:
    if not tracks.complete().rows and tracks.format != "youtube-vis":
        raise MotsError(f"{tracks.origin} holds no objects, so it is no ground truth. TRUTH comes before RESULT.")
    if not tracks.numbers_frames_freely or tracks.frame_count:
        return tracks
    folder = path.absolute().parent
    declared = int(seqinfo.declared(folder.parent, "seqLength") or 0) if folder.name == "gt" else 0
    if benchmark:
        tracks = tracks.numbered_from(benchmark.first_frame)
    elif tracks.image_size in KITTI_SIZES:
        benchmark = BENCHMARKS["kitti-mots"]
    official = benchmark.training_length(path.stem) if benchmark else None
    return replace(tracks, frame_count=declared or (official if official and official >= tracks.length else None))
