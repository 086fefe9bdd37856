"""The benchmarks: their formats, official splits, and where their downloads keep frames and ground truth."""

from collections.abc import Mapping
from dataclasses import dataclass

from mots.errors import unknown
from mots.io.mots_text import KITTI_SIZES
from mots.masks import Size

Split = Mapping[str, int | None]
"""Sequence names with their frame counts. Empty where only the download lists the sequences."""
_SPLIT_ALIASES = {"valid": "val", "validation": "val", "training": "train", "testing": "test"}


@dataclass(frozen=True)
class Benchmark:
    name: str
    format: str
    first_frame: int
    splits: Mapping[str, Split]
    """In the order in which `mots submit` looks for them."""
    frame_places: tuple[str, ...]
    """Below the root. {video} is a name without MOT17's detector, {number} a MOTS20 name's four-digit form."""
    truth_places: tuple[str, ...]
    hidden_splits: tuple[str, ...] = ("test", "all")
    """Those that only a server can score."""

    def sizes(self, sequence: str) -> frozenset[Size]:
        """What the sequence's images may measure, as far as that is known without them."""
        if self.format == "mots":
            return frozenset({(480, 640) if sequence[-2:] in ("05", "06") else (1080, 1920)})
        return KITTI_SIZES if self.format == "kitti-mots" else frozenset()

    def split_named(self, name: str) -> str:
        split = _SPLIT_ALIASES.get(name.lower(), name.lower())
        if split not in self.splits:
            raise unknown(f"{self.name} split", name, self.splits)
        return split

    def training_length(self, sequence: str) -> int | None:
        return {**self.splits["train"], **self.splits.get("val", {})}.get(sequence)


def _named(pattern: str, lengths: Mapping[int, int]) -> Split:
    return {pattern.format(number): length for number, length in lengths.items()}


def _mot17(lengths: Mapping[int, int]) -> Split:
    """MOT17 lists each video once for each of its three public detectors."""
    return {f"MOT17-{n:02d}-{kind}": length for n, length in lengths.items() for kind in ("DPM", "FRCNN", "SDP")}


def _challenge(name: str, format: str, test: Split, train: Split) -> Benchmark:
    folders = [f"{parent}{leaf}" for leaf in ("{video}", "{video}-DPM", "{name}") for parent in ("{part}/", "")]
    frames = [f"{folder}/{leaf}" for folder in folders for leaf in ("img1", "{video}.mp4", "{video}.avi")]
    truths = [f"{folder}/gt/gt.txt" for folder in folders]
    splits = {"test": test, "train": train, "all": {**train, **test}}
    return Benchmark(name, format, 1, splits, (*frames, *_RWTH_FRAMES), (*truths, *_RWTH_TRUTHS))


_RWTH_FRAMES = ("{part}/images/{number}", "images/{number}")
_RWTH_TRUTHS = tuple(
    parent + leaf
    for leaf in ("instances_txt/{number}.txt", "instances/{number}")
    for parent in ("", "{part}/", "{part}ing/")
)
_MOTS_TRAIN = {2: 600, 5: 837, 9: 525, 11: 900}

# fmt: off
_KITTI_TRAIN = {0: 154, 1: 447, 3: 144, 4: 314, 5: 297, 9: 803, 11: 373, 12: 78, 15: 376, 17: 145, 19: 1059, 20: 837}
_KITTI_VAL = {2: 233, 6: 270, 7: 800, 8: 390, 10: 294, 13: 340, 14: 106, 16: 209, 18: 339}
_KITTI_TEST = dict(enumerate((
    465, 147, 243, 257, 421, 809, 114, 215, 165, 349, 1176, 774, 694, 152, 850, 701, 510, 305, 180, 404, 173, 203, 436,
    430, 316, 176, 170, 85, 175,
)))
_MOT15_TRAIN = {
    "ADL-Rundle-6": 525, "ADL-Rundle-8": 654, "ETH-Bahnhof": 1000, "ETH-Pedcross2": 837, "ETH-Sunnyday": 354,
    "KITTI-13": 340, "KITTI-17": 145, "PETS09-S2L1": 795, "TUD-Campus": 71, "TUD-Stadtmitte": 179, "Venice-2": 600,
}
_MOT15_TEST = {
    "ADL-Rundle-1": 500, "ADL-Rundle-3": 625, "AVG-TownCentre": 450, "ETH-Crossing": 219, "ETH-Jelmoli": 440,
    "ETH-Linthescher": 1194, "KITTI-16": 209, "KITTI-19": 1059, "PETS09-S2L2": 436, "TUD-Crossing": 201,
    "Venice-1": 450,
}
_DAVIS_TRAIN = (
    "bear", "bmx-bumps", "boat", "boxing-fisheye", "breakdance-flare", "bus", "car-turn", "cat-girl", "classic-car",
    "color-run", "crossing", "dance-jump", "dancing", "disc-jockey", "dog-agility", "dog-gooses", "dogs-scale",
    "drift-turn", "drone", "elephant", "flamingo", "hike", "hockey", "horsejump-low", "kid-football", "kite-walk",
    "koala", "lady-running", "lindy-hop", "longboard", "lucia", "mallard-fly", "mallard-water", "miami-surf",
    "motocross-bumps", "motorbike", "night-race", "paragliding", "planes-water", "rallye", "rhino", "rollerblade",
    "schoolgirls", "scooter-board", "scooter-gray", "sheep", "skate-park", "snowboard", "soccerball", "stroller",
    "stunt", "surf", "swing", "tennis", "tractor-sand", "train", "tuk-tuk", "upside-down", "varanus-cage", "walking",
)
_DAVIS_VAL = (
    "bike-packing", "blackswan", "bmx-trees", "breakdance", "camel", "car-roundabout", "car-shadow", "cows",
    "dance-twirl", "dog", "dogs-jump", "drift-chicane", "drift-straight", "goat", "gold-fish", "horsejump-high",
    "india", "judo", "kite-surf", "lab-coat", "libby", "loading", "mbike-trick", "motocross-jump",
    "paragliding-launch", "parkour", "pigs", "scooter-black", "shooting", "soapbox",
)
# fmt: on
DAVIS_TEST_SEQUENCE_COUNT = 30

_ALL = (
    _challenge(
        "mots20",
        "mots",
        _named("MOTS20-{:02d}", {1: 450, 6: 1194, 7: 500, 12: 900}),
        _named("MOTS20-{:02d}", _MOTS_TRAIN),
    ),
    Benchmark(
        "kitti-mots",
        "kitti-mots",
        0,
        {
            "test": _named("{:04d}", _KITTI_TEST),
            "val": _named("{:04d}", _KITTI_VAL),
            "train": _named("{:04d}", _KITTI_TRAIN),
        },
        ("{part}ing/image_02/{name}", "data_tracking_image_2/{part}ing/image_02/{name}", "{part}/images/{name}"),
        _RWTH_TRUTHS,
    ),
    Benchmark("mots-challenge", "mots", 1, {"train": _named("{:04d}", _MOTS_TRAIN)}, _RWTH_FRAMES, _RWTH_TRUTHS),
    Benchmark(
        "davis",
        "davis",
        0,
        {"test-dev": {}, "test-challenge": {}, "val": dict.fromkeys(_DAVIS_VAL), "train": dict.fromkeys(_DAVIS_TRAIN)},
        ("JPEGImages/480p/{name}",),
        ("Annotations_unsupervised/480p/{name}", "Annotations/480p/{name}"),
        ("test-dev", "test-challenge"),
    ),
    Benchmark(
        "youtube-vis",
        "youtube-vis",
        0,
        {"val": {}, "test": {}, "train": {}},
        ("{part}/JPEGImages/{name}", "JPEGImages/{name}"),
        (),
        ("val", "test"),
    ),
    _challenge("mot15", "mot", _MOT15_TEST, _MOT15_TRAIN),
    _challenge(
        "mot17",
        "mot",
        _mot17({1: 450, 3: 1500, 6: 1194, 7: 500, 8: 625, 12: 900, 14: 750}),
        _mot17({2: 600, 4: 1050, 5: 837, 9: 525, 10: 654, 11: 900, 13: 750}),
    ),
)
BENCHMARKS = {benchmark.name: benchmark for benchmark in _ALL}


def get_benchmark(name: str) -> Benchmark:
    if (key := name.lower().replace("_", "-")) not in BENCHMARKS:
        raise unknown("benchmark", name, BENCHMARKS)
    return BENCHMARKS[key]
