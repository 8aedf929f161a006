"""The folder of a comparison: its outputs, and the finished runs. See docs/comparing.md."""

import csv
import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from rlrobot.errors import BadInput
from rlrobot.files.policies import save_policy
from rlrobot.paths import check_writable, replacing
from rlrobot.policy import Policy

VERSION = 1
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class ComparisonFolder:
    def __init__(self, path: Path) -> None:
        """Make the folder, or refuse one that holds somebody else's results."""
        self._path, self._runs = path, path / "finished-runs"
        self._contents = path / ".contents.json"  # The outputs' runs and hashes.
        self._outputs = path / "results.csv", path / "report.html", path / "best.npz"
        self.results, self.report, self.policy = self._outputs
        try:
            for output in self._outputs:
                if output.exists() and not (self._runs.is_dir() or self._contents.exists()):
                    raise BadInput(f"{output} is from no comparison. Choose another --out.")
            self._runs.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot use {path}: {error.strerror}. Choose another --out.") from error
        for output in self._outputs:
            check_writable(output)

    def kept(self, identity: str) -> Iterator[dict[str, Any]]:
        """A line that a kill or a power cut has torn is left out, and its run made again."""
        with suppress(FileNotFoundError), (self._runs / f"{identity}.jsonl").open("rb") as lines:
            for line in lines:
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    if (entry["version"], entry["identity"]) == (VERSION, identity):
                        yield entry["run"]

    def keep(self, identity: str, run: Mapping[str, Any]) -> None:
        path = self._runs / f"{identity}.jsonl"
        line = json.dumps({"version": VERSION, "identity": identity, "run": run})
        try:
            with path.open("a", encoding="ascii") as lines:
                lines.write(f"\n{line}")  # The break comes first, to close a torn line.
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}.") from error

    def write(
        self, rows: Sequence[Mapping[str, Any]], page: str, policy: Policy, runs: Set[str]
    ) -> Path | None:
        """Write the outputs of these `runs`. Return the folder that earlier ones were moved to."""
        try:
            self._runs.mkdir(parents=True, exist_ok=True)
            with FileLock(self._runs / ".lock"):  # Another sweep may end at the same moment.
                backup = self._set_aside() if self._holds_more_than(runs) else None
                self._write_results(rows)
                save_policy(policy, self.policy)
                _write_text(self.report, page)
                contents = {"runs": sorted(runs), "hashes": self._hashes()}
                _write_text(self._contents, json.dumps(contents))
        except OSError as error:
            raise BadInput(f"Cannot write to {self._path}: {error.strerror}.") from error
        return backup

    def _holds_more_than(self, runs: Set[str]) -> bool:
        """Whether the outputs have other runs in them, or have been changed by anyone else."""
        if not (hashes := self._hashes()):
            return False
        with suppress(OSError, ValueError, KeyError, TypeError):
            contents = json.loads(self._contents.read_bytes())
            return not (set(contents["runs"]) <= runs and set(hashes) <= set(contents["hashes"]))
        return True

    def _hashes(self) -> list[str]:
        present = filter(Path.exists, self._outputs)
        return [hashlib.sha256(output.read_bytes()).hexdigest() for output in present]

    def _set_aside(self) -> Path:
        folders = (self._path / f"backup-{number}" for number in count(1))
        backup = next(folder for folder in folders if not folder.exists())
        backup.mkdir()
        for output in filter(Path.exists, self._outputs):
            output.rename(backup / output.name)
        return backup

    def _write_results(self, rows: Sequence[Mapping[str, Any]]) -> None:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        with replacing(self.results) as draft, draft.open("w", -1, "utf-8", "replace", "") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def _cell(value: Any) -> Any:
    """A spreadsheet takes no text for a formula once an apostrophe leads it."""
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value
