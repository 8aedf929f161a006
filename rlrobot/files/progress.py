"""A folder of results, each made from another. It knows which are whole and up to date."""

import hashlib
import json
from itertools import count
from pathlib import Path

from rlrobot.errors import BadInput
from rlrobot.files.recordings import sidecar_of
from rlrobot.paths import replacing

INDEX = "progress.json"


class Progress:
    """Results of one `subject`. Nothing in the folder is ever written over or deleted."""

    def __init__(self, folder: Path, subject: str) -> None:
        self._index, self._subject = folder / INDEX, subject
        self._sources: dict[str, str] = {}  # For each result, the digest of what it was made from.
        earlier = (folder / f"earlier-{number}" for number in count(1))
        self.attic = next(each for each in earlier if not each.exists())
        if not self._index.exists():
            return
        try:
            index = json.loads(self._index.read_bytes())
            found, self._sources = index["subject"], dict(index["sources"])
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            raise BadInput(
                f"{self._index} is damaged, or another program's. Move it away to start afresh, "
                "or choose another --out."
            ) from None
        if self._sources and found != subject:
            raise BadInput(
                f"{folder} holds the results of {found}, and this is {subject}. "
                "Choose another --out."
            )

    def has(self, result: Path, source: Path) -> bool:
        made_from = self._sources.get(result.name)
        return result.is_file() and source.is_file() and made_from == _digest(source)

    def add(self, result: Path, source: Path) -> None:
        self._sources[result.name] = _digest(source)
        self._save()

    def forget(self, result: Path) -> None:
        if self._sources.pop(result.name, None):
            self._save()

    def make_room(self, result: Path) -> None:
        """Move what has this name into the attic."""
        self.forget(result)
        for path in filter(Path.exists, (result, sidecar_of(result))):
            try:
                self.attic.mkdir(exist_ok=True)
                path.rename(self.attic / path.name)
            except OSError as error:
                raise BadInput(f"Cannot move {path} to {self.attic}: {error.strerror}.") from error

    def _save(self) -> None:
        index = {"subject": self._subject, "sources": self._sources}
        with replacing(self._index) as draft:
            draft.write_text(json.dumps(index, indent=2), encoding="utf-8")


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
