"""`mots convert`."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mots.cli import options
from mots.cli.scores import print_notes
from mots.errors import MotsError

if TYPE_CHECKING:
    from mots.io.tracks import Tracks
    from mots.io.writer import SequenceInfo

_FORMATS = "jsonl, mots, kitti-mots, mots-png, davis, mot, youtube-vis, csv or cvat"


def convert(
    source: Annotated[Path, Argument(metavar="RESULT", description="One sequence's result, or a folder of them.")],
    output: Annotated[Path, Option("--output", "-o", metavar="PATH", description="The file or folder to write.")],
    format: Annotated[str, Option("--format", "--to", metavar="F", description=f"{_FORMATS}.")],
    source_format: Annotated[
        str | None,
        Option("--from", metavar="mots|kitti-mots", description="Whether RESULT counts frames from 1 or from 0."),
    ] = None,
    classes: options.Classes = None,
    label: Annotated[
        str | None, Option("--label", metavar="CLASS", description="The class of objects that have none, as in DAVIS.")
    ] = None,
    annotations: Annotated[
        Path | None, Option("--annotations", metavar="FILE", description="YouTube-VIS's JSON of video ids and classes.")
    ] = None,
    fps: options.Fps = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write results in another format."""
    from mots.io import youtube_vis
    from mots.io.collection import find_sequences
    from mots.io.convert import write_tracks
    from mots.io.formats import FORMATS, existing, get_format
    from mots.io.outputs import check_targets, staged
    from mots.io.sources import DEFAULT_FPS
    from mots.io.writer import SequenceInfo
    from mots.tracker import check_fps

    form, format = get_format(format), format.lower()
    if form.needs_images:
        raise MotsError(f"The format '{format}' needs the frames. Use `mots render`, or choose from: {_FORMATS}.")
    catalog = youtube_vis.Document(existing(annotations)).catalog if annotations else None
    found = find_sequences(source, catalog=catalog, format=source_format)
    catalog = catalog or found.catalog
    videos = {video.name: video for video in catalog.videos.values()} if catalog else {}
    joined = format == "youtube-vis" and output.suffix.lower() == ".json"
    is_own_name = found.is_single and (output.suffix.lower() == form.suffix or not form.suffix)
    targets = {name: output if joined or is_own_name else output / f"{name}{form.suffix}" for name in found.sequences}
    names_a_file = output.suffix.lower() in {other.suffix for other in FORMATS.values() if other.suffix}
    if names_a_file and (output.suffix.lower() != form.suffix or output not in targets.values()):
        raise MotsError(
            f"{output} does not suit {len(targets)} sequence(s) in the format '{format}'. Give -o a folder."
        )
    check_targets(dict.fromkeys(targets.values()), [stored.path for stored in found.sequences.values()], overwrite)
    with TemporaryDirectory(prefix="mots-") as parts:
        for number, (name, stored) in enumerate(found.sequences.items(), 1):
            tracks = stored.load().complete()
            if videos and format == "youtube-vis":
                if name not in videos:
                    raise MotsError(f"The annotation file has no video '{name}'. Name each result as its video.")
                if tracks.length > (length := len(videos[name].file_names)):
                    raise MotsError(f"{tracks.origin} goes on past the {length} listed frames. Track only those.")
                number, tracks = videos[name].video_id, replace(tracks, frame_count=length)
            rate = check_fps(fps) if fps is not None else get_format(tracks.format).fps or DEFAULT_FPS
            sequence = SequenceInfo(name, rate, number, catalog.categories if catalog else None)
            tracks = _chosen(tracks, format, sequence, classes, label)
            # Written elsewhere first: half a conversion is of no use, and would stand in the way of the next try.
            print_notes(write_tracks(tracks, Path(parts, name), format, sequence))
            if not joined:
                with staged(targets[name]) as partial:
                    shutil.move(Path(parts, name), partial)
            read_as = f"{tracks.format}, frames from {tracks.first_frame}"
            print(f"{name}: {len(tracks.rows)} objects in {tracks.length} frames ({read_as}) -> {targets[name]}")
        if joined:
            with staged(output) as partial:
                youtube_vis.join([Path(parts, name) for name in found.sequences], partial)


def _chosen(tracks: Tracks, format: str, sequence: SequenceInfo, classes: str | None, label: str | None) -> Tracks:
    """The rows that the user wants and the format can hold."""
    from mots.classes import COCO_CLASSES, canonical, select_classes
    from mots.io.convert import held_classes, only_classes
    from mots.io.tracks import IGNORE

    if label:
        rows = [row._replace(class_name=canonical(label)) if row.class_name == "object" else row for row in tracks.rows]
        tracks = replace(tracks, rows=rows)
    present, held = {row.class_name for row in tracks.rows} - {IGNORE}, held_classes(format, sequence)
    if classes:
        wanted = select_classes(filter(str.strip, classes.split(",")), present.union(COCO_CLASSES, held or ()))
        tracks, _ = only_classes(tracks, wanted)
        if format == "mot":  # it stores no class, so it holds whichever the user picks
            return tracks
        present &= wanted
    if held and present and present.isdisjoint(held):
        advice = "Give them a class with --label" if "object" in present else "Use jsonl, or --classes for mot"
        raise MotsError(
            f"{tracks.origin} has only {', '.join(sorted(present))}, which '{format}' cannot hold. {advice}."
        )
    tracks, notes = only_classes(tracks, held)
    print_notes(notes)
    return tracks
