"""Puts results on disk so that nothing is destroyed, and a partial result never passes for a whole one."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mots.errors import MotsError


def partial_path(path: Path) -> Path:
    """Where a result lies while it is written. The suffix stays, so that an interrupted video still plays."""
    return path.with_name(f"{path.stem}.partial{path.suffix}")


def check_targets(targets: Iterable[Path], inputs: Iterable[Path], overwrite: bool) -> None:
    """Refuses, before any work is done, to write twice to one path, over an input, or over an earlier result."""
    protected = [path.resolve() for path in inputs]
    seen = set()
    for target in targets:
        if (key := str(target.resolve()).casefold()) in seen:
            raise MotsError(f"Two results would both be written to {target}. Run them with different -o folders.")
        seen.add(key)
        for path in filter(Path.exists, (target, partial_path(target))):
            if any(path.samefile(holder) for kept in protected for holder in (kept, *kept.parents) if holder.exists()):
                raise MotsError(f"Writing {path} would destroy an input. Choose another place with -o.")
            if path.is_dir() and any(inner.suffix != ".png" for inner in path.glob("[!.]*")):
                raise MotsError(f"{path} is a folder that holds more than a result. Choose another place with -o.")
            if not overwrite:
                raise MotsError(f"{path} already exists. Choose another place with -o, or pass --overwrite.")


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields the partial path to write (a file or a folder), and gives it its real name once the block succeeds."""
    partial = partial_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove(partial)
    yield partial
    if partial.is_dir():
        _remove(path)
    partial.replace(path)
