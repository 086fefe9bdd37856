"""Scores, events and faults, as a person reads them."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_LEFT_TO_JSON = ("LocA", "TP", "MT", "ML", "Frag")


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Warning: {note}", file=sys.stderr)


def _print_table(rows: Sequence[Sequence[Any]], text_columns: int) -> None:
    cells = [[f"{v:.1f}" if isinstance(v, float) else "-" if v is None else str(v) for v in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i]) for i, cell in enumerate(row))
        print("  ".join(padded))


def print_scores(classes: Mapping[str, Mapping[str, Any]], sequence_names: Sequence[str]) -> None:
    """Prints what `Report.to_dict` gives."""
    columns = [name for name in next(iter(classes.values()), ()) if name not in (*_LEFT_TO_JSON, "sequences", "events")]
    pooled = sequence_names[0] if len(sequence_names) == 1 else f"all {len(sequence_names)}"
    events = [[kind, *event.values()] for kind, entry in classes.items() for event in entry.get("events", ())]
    if events:
        ordered = [[kind, sequence, event, frame, *ids] for kind, sequence, frame, event, *ids in events]
        _print_table(
            [["class", "sequence", "event", "frame", "true id", "id", "previous id"], *ordered], text_columns=3
        )
        print()
    rows = [["class", "sequence", *columns]]
    for kind, entry in classes.items():
        separate = entry.get("sequences", {}) if len(sequence_names) > 1 else {}
        rows += [[kind, name, *(metrics[c] for c in columns)] for name, metrics in (*separate.items(), (pooled, entry))]
    _print_table(rows, text_columns=2)


def print_faults(faults: Sequence[str], most: int | None) -> None:
    """Each file's first `most` faults of a kind, so that one systematic mistake does not bury the others."""
    by_kind: dict[tuple[str, str], list[str]] = {}
    for fault in faults:
        place, _, cause = fault.partition(": ")
        by_kind.setdefault((place.partition(", ")[0], "".join(filter(str.isalpha, cause))), []).append(fault)
    for same in by_kind.values():
        print(*same[:most], sep="\n")
        if most and len(same) > most:
            print(f"  ... and {len(same) - most} more like it; `mots check --all` lists them.")
