"""Puts results on disk so that nothing is destroyed, and a partial result never passes for a whole one."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mots.errors import MotsError


def partial_path(path: Path) -> Path:
    """Where a result lies while it is written. The suffix stays, so that an interrupted video still plays."""
    return path.with_name(f"{path.stem}.partial{path.suffix}")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def check_targets(targets: Iterable[Path], inputs: Iterable[Path | str], overwrite: bool) -> None:
    """Refuses, before any work is done, to write twice to one path, over an input, or over an earlier result."""
    kept = [Path(path).resolve() for path in inputs if os.path.exists(path)]  # noqa: PTH110
    protected = set(map(_identity, {holder for path in kept for holder in (path, *path.parents)}))
    seen = set()
    for target in targets:
        if not target.name:
            raise MotsError(f"The result would replace the folder '{target}' itself. Give it a name with -o.")
        for path in (target, partial_path(target)):
            if (key := str(path.resolve()).casefold()) in seen:
                raise MotsError(f"Two results would both be written to {path}. Run them with different -o folders.")
            seen.add(key)
            if not path.exists():
                continue
            if _identity(path) in protected:
                raise MotsError(f"Writing {path} would destroy an input. Choose another place with -o.")
            if path.is_dir() and any(inner.suffix != ".png" for inner in path.glob("[!.]*")):
                raise MotsError(f"{path} is a folder that holds more than a result. Choose another place with -o.")
            if not overwrite:
                raise MotsError(f"{path} already exists. Choose another place with -o, or pass --overwrite.")


def cleared(path: Path) -> Path:
    """`path`, with its folder made and nothing at it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
    return path


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yields the partial path to write (a file or a folder), and gives it its real name once the block succeeds."""
    partial = cleared(partial_path(path))
    yield partial
    if partial.is_dir():
        cleared(path)
    else:
        # After a power cut, the new name could otherwise be on the disk without the content.
        with suppress(PermissionError), partial.open("r+b") as file:
            os.fsync(file)
    partial.replace(path)
