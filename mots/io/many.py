"""Opens all the sources of one command, under names that differ."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path

from mots.errors import MotsError
from mots.io.sources import IMAGE_SUFFIXES, FolderSource, Source, expand_source, open_source, sequence_folder


def open_sources(
    patterns: Iterable[str], fps: float | None, fallback_fps: float
) -> tuple[list[Source], list[MotsError]]:
    """The sources that open, and why the others do not."""
    sources: dict[int, Source] = {}
    failures, places = [], []
    for number, group in enumerate(_grouped(place for pattern in patterns for place in expand_source(pattern))):
        images = [Path(image) for image in group] if len(group) > 1 else []
        place = images[0].parent if images else group[0]
        try:
            if images:
                sources[number] = FolderSource(Path(place), fps, fallback_fps, images)
            else:
                sources[number] = open_source(place, fps, fallback_fps)
        except MotsError as error:
            failures.append(error)
        except OSError as error:
            failures.append(MotsError(f"{place} cannot be read: {error.strerror}."))
        # A file that fails has its say in the names too, so that repairing it does not rename the others' results.
        places.append(place if isinstance(place, Path) else sources[number].name if number in sources else "")
    for number, name in enumerate(distinct_names(places)):
        if number in sources:
            sources[number].name = name
    return list(sources.values()), failures


def _grouped(places: Iterable[Path | str]) -> list[list[Path | str]]:
    """Each place once, however spelled. Images of one folder, as from `frames/*.jpg`, are one sequence together."""
    groups: dict[object, dict[str, Path | str]] = {}
    for place in places:
        if isinstance(place, str):
            groups[place] = {place: place}
        else:
            is_image = place.suffix.lower() in IMAGE_SUFFIXES and place.is_file()
            key = place.parent.resolve(), None if is_image else place.name
            groups.setdefault(key, {}).setdefault(place.name, place)
    return [list(group.values()) for group in groups.values()]


def _key(name: str) -> str:
    """Equal for names that some file systems take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _candidates(place: Path | str) -> list[list[str]]:
    """The parts of ever longer names, starting with the plain one."""
    if isinstance(place, str):
        return [[place]]
    path = sequence_folder(place) if place.is_dir() else place.absolute()
    stem, kind = (path.name, []) if place.is_dir() else (path.stem, [path.suffix[1:]])
    folders = [part for part in path.parent.parts[1:] if part != ".."]
    return [[*folders[len(folders) - n :], stem, *end] for n in range(len(folders) + 1) for end in ([], kind)]


def distinct_names(places: Sequence[Path | str]) -> list[str]:
    """Each place's stem. Where stems are equal, the suffix or the folders that tell them apart are added."""
    candidates = [["-".join(filter(None, parts)) for parts in _candidates(place)] for place in places]
    names = [own[0] for own in candidates]
    groups: dict[str, list[int]] = {}
    for number, name in enumerate(names):
        groups.setdefault(_key(name), []).append(number)
    taken = set(groups)
    for _, group in sorted(groups.items()):
        if len(group) > 1:
            group.sort(key=lambda number: str(places[number]))  # so that the order of the arguments does not matter
            for attempt in _attempts([candidates[number] for number in group]):
                if len(keys := set(map(_key, attempt))) == len(group) and keys.isdisjoint(taken):
                    break
            taken |= keys
            for number, name in zip(group, attempt, strict=True):
                names[number] = name
    return names


def _attempts(candidates: list[list[str]]) -> Iterator[list[str]]:
    for level in range(max(map(len, candidates))):
        yield [own[min(level, len(own) - 1)] for own in candidates]
    for first in count(1):
        yield [f"{own[0]}-{number}" for number, own in enumerate(candidates, first)]
