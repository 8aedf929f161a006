"""The folder of a comparison: its outputs, and the finished runs. See docs/comparing.md."""

import csv
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlrobot.errors import BadInput
from rlrobot.files.policies import check_policy_output, save_policy
from rlrobot.paths import check_writable, replacing
from rlrobot.policy import Policy

VERSION = 1
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class ComparisonFolder:
    def __init__(self, path: Path) -> None:
        """Make the folder, or refuse one in which something would be lost."""
        self.results, self.report = path / "results.csv", path / "report.html"
        self.policy, self._runs = path / "best.npz", path / "finished-runs"
        try:
            for output in (self.results, self.report, self.policy):
                if output.exists() and not self._runs.is_dir():
                    raise BadInput(f"{output} is from no comparison. Choose another --out.")
            self._runs.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"Cannot use {path}: {error.strerror}. Choose another --out.") from error
        check_writable(self.results)
        check_writable(self.report)
        check_policy_output(self.policy, force=False)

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

    def write_results(self, rows: Sequence[Mapping[str, Any]]) -> None:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        with replacing(self.results) as draft, draft.open("w", -1, "utf-8", "replace", "") as file:
            writer = csv.writer(file)
            writer.writerow(columns)
            writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)

    def write_policy(self, policy: Policy) -> None:
        check_policy_output(self.policy, force=False)
        save_policy(policy, self.policy)

    def write_report(self, page: str) -> None:
        with replacing(self.report) as draft:
            draft.write_text(page, encoding="utf-8", errors="replace")


def _cell(value: Any) -> Any:
    """A spreadsheet takes no text for a formula once an apostrophe leads it."""
    if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS):
        return f"'{value}"
    return None if isinstance(value, float) and math.isnan(value) else value
