"""What a results folder remembers of a sequence: a journal while it is unfinished, and then a receipt per result."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mots.errors import MotsError
from mots.io.outputs import check_targets
from mots.running import fingerprints
from mots.running.journal import Journal, read_header

VERSION = 1
FOLDER_NAME = ".mots"
_DIFFERENCES = {"version": "in a later format", "source": "from another source", "settings": "with other settings"}


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    name: str
    formats: Mapping[Path, str]
    """The name of each result's format."""
    source_fingerprint: str
    settings_fingerprint: str

    @property
    def _journal_path(self) -> Path:
        return self.folder / FOLDER_NAME / f"{self.name}.journal"

    @property
    def _identity(self) -> dict[str, Any]:
        return {"version": VERSION, "source": self.source_fingerprint, "settings": self.settings_fingerprint}

    def _difference(self, header: dict[str, Any]) -> str | None:
        return next((_DIFFERENCES[key] for key, value in self._identity.items() if header.get(key) != value), None)

    def _receipt(self, target: Path) -> tuple[Path, bytes]:
        """Where it lies, and what it says if this run made `target` as that now is."""
        content = {**self._identity, "format": self.formats[target], "content": fingerprints.of_content(target)}
        return self.folder / FOLDER_NAME / f"{target.name}.done", json.dumps(content).encode() + b"\n"

    def _has_made(self, target: Path) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            path, content = self._receipt(target)
            return path.read_bytes() == content
        return False

    def is_finished(self) -> bool:
        return read_header(self._journal_path) is None and all(map(self._has_made, self.formats))

    def check(self, resume: bool) -> None:
        """Refuses a run that would destroy the work of a different one."""
        header = read_header(self._journal_path)
        where = f"'{self.name}' in {self.folder}"
        if not resume:
            if header:
                raise MotsError(
                    f"An earlier run of {where} is unfinished. Pass --resume, or --overwrite to start anew."
                )
            return check_targets(self.formats, [], overwrite=False)
        advice = "Give the same as then, choose another place with -o, or add --overwrite to start anew."
        if header and (difference := self._difference(header)):
            raise MotsError(f"The checkpoint of {where} was made {difference}. {advice}")
        claimed = header.get("results", ()) if header else ()
        for target in filter(Path.exists, self.formats):
            if target.name not in claimed and not self._has_made(target):
                raise MotsError(f"{target} exists, but was not made from this source with these settings. {advice}")

    @contextmanager
    def journal(self, resume: bool) -> Iterator[Journal]:
        """For the block that writes the results. If that succeeds, receipts take the journal's place."""
        earlier = read_header(self._journal_path) if resume else None
        header = {**self._identity, "results": [target.name for target in self.formats]}
        replay = earlier is not None and not self._difference(earlier)
        with closing(Journal(self._journal_path, header, replay)) as journal:
            yield journal
            journal.begin()
            for path, content in map(self._receipt, self.formats):
                path.write_bytes(content)
        self._journal_path.unlink(missing_ok=True)
