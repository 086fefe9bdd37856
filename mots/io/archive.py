"""Zip archives: written the same way every time, and opened without trusting them."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from mots.errors import MotsError, first_line

MAX_MEMBERS = 100_000
MAX_UNPACKED_BYTES = 4 << 30
MAX_EXPANSION = 100  # real results shrink to between a half and a tenth
_ALWAYS_ALLOWED_BYTES = 16 << 20


@dataclass(frozen=True)
class Unpacked:
    path: Path
    original: Path

    def shown(self, message: str) -> str:
        """The message with the archive's name in place of the temporary folder's."""
        return message.replace(str(self.path), str(self.original))


def pack(folder: Path, path: Path) -> None:
    """The folder's files at the archive's root. They carry no dates, so equal results give equal archives."""
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            member = zipfile.ZipInfo(file.relative_to(folder).as_posix())
            member.external_attr = 0o100644 << 16
            archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED)


@contextmanager
def unpacked(path: Path) -> Iterator[Unpacked]:
    """A zip's content in a temporary folder. Any other path is passed through."""
    if path.is_dir() or path.suffix.lower() != ".zip":
        yield Unpacked(path, path)
        return
    with TemporaryDirectory(prefix="mots-") as folder:
        content = Unpacked(Path(folder), path)
        try:
            with zipfile.ZipFile(path) as archive:
                _refuse_unsafe(archive.infolist(), path)
                archive.extractall(folder)
        except MotsError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
            cause = content.shown(first_line(error))
            raise MotsError(f"{path} is not a readable zip archive ({cause}). Create it again.") from None
        try:
            yield content
        except MotsError as error:
            raise MotsError(content.shown(str(error))) from None


def _refuse_unsafe(members: list[zipfile.ZipInfo], path: Path) -> None:
    """Judges by the directory alone: `zipfile` never inflates a member beyond the size declared there."""
    if len(members) > MAX_MEMBERS:
        raise MotsError(f"{path} has {len(members)} files, over the limit of {MAX_MEMBERS}. Zip only the results.")
    limit = min(MAX_UNPACKED_BYTES, _ALWAYS_ALLOWED_BYTES + MAX_EXPANSION * path.stat().st_size)
    if (total := sum(member.file_size for member in members)) > limit:
        raise MotsError(
            f"{path} would expand to {total >> 20} MiB, over the limit of {limit >> 20} MiB for a zip of its size. "
            "Zip only the results."
        )
    for member in members:
        name = PureWindowsPath(member.filename)  # which takes both kinds of slash as separators
        if name.anchor or ".." in name.parts:
            raise MotsError(f"{path} has a path that leaves the archive: {member.filename!r}. Zip only the results.")
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise MotsError(f"{path}: {member.filename!r} is encrypted or not deflated. Create a plain zip.")
    for filename, count in Counter(member.filename for member in members).most_common(1):
        if count > 1:
            raise MotsError(f"{path} holds {filename!r} {count} times. Create the archive anew, not by appending.")
