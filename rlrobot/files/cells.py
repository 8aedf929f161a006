"""Columns of a table, and the numbers or clock times in their cells."""

import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from rlrobot.kernels import Floats

MAX_COLUMNS = 200
MAX_ROWS = 20_000_000
INVALID_SHARE = 0.1  # of a column's cells, beyond which it is text and not numbers with glitches

NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*|,\d+)?|[.,]\d+)(?:[eE][-+]?\d+)?")
CLOCK = re.compile(
    r"(?:\w+[-/. ]\w+,?[-/. ]\d+[T ]+)?(?:(\d+):)?(\d+):(\d\d(?:[.,]\d+)?)"
    r"(?: ?(?:Z|[AP]M|[-+]\d\d:?\d\d))?"
)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_FOREIGN = r"[-+]?\d+([,.' ]\d{3})+([.,]\d+)?|[-+]?\d+[.,]\d+"


class Column(NamedTuple):
    values: Floats  # NaN where a cell holds no number. A clock's are seconds.
    flaw: str | None = None  # Why it is no column of numbers.


class Sheet(NamedTuple):
    """A table whose columns are read when they are asked for, since a log can be large."""

    names: list[str]  # Empty ones without a header.
    read: Callable[[Collection[int]], dict[int, Column]]
    clocks: Collection[int] = ()  # The columns of clock times.


class ColumnReader:
    """Takes a column's cells a pandas Series at a time, indexed by their lines in the file."""

    def __init__(self, name: str, decimal: str, clock: str | None) -> None:
        """`clock` is one of the cells, if they are clock times."""
        self._name, self._decimal, self._clock = name, decimal, clock
        self._cells = self._invalid = self._foreign = 0
        self._examples: dict[bool, str] = {}  # A glitch, and a number in another notation.
        self.parts: list[Floats] = []

    def parse(self, cells: Any) -> Floats:
        self._cells += int(cells.count())
        if cells.dtype.kind not in "iuf" or self._clock:
            text = cells.dropna().astype(str).str.strip()
            parsed = self._seconds(text, self._clock) if self._clock else self._numbers(text)
            invalid = text[parsed.isna() & (text != "") & (text != self._name)]
            # A number in another notation is no glitch: leaving it out would thin the log unseen.
            foreign = invalid[invalid.str.fullmatch(_FOREIGN)]
            self._invalid += len(invalid)
            self._foreign += len(foreign)
            for is_foreign, found in enumerate((invalid, foreign)):
                if len(found):
                    example = f"line {found.index[0]} has {found.iloc[0]!r:.40} there"
                    self._examples.setdefault(bool(is_foreign), example)
            cells = parsed.reindex(cells.index)
        values: Floats = cells.to_numpy(dtype=float, na_value=np.nan, copy=True)
        values[np.isinf(values)] = np.nan
        return values

    def column(self) -> Column:
        values = np.concatenate(self.parts)
        self.parts.clear()
        is_empty = not (known := np.isfinite(values)).any()
        if self._invalid > INVALID_SHARE * self._cells + 1 or self._foreign > 1 or is_empty:
            return Column(
                values, self._examples.get(True, self._examples.get(False, "it is empty"))
            )
        if self._clock:
            if not _ISO_DATE.match(self._clock):  # It goes round in an hour, or in 12 or 24.
                turn_s = 3600 if self._clock.count(":") == 1 else 12 * 3600
                values[known] = np.unwrap(values[known], period=turn_s)
            values -= values[known.argmax()]
            np.round(values, 6, out=values)
        return Column(values)

    def _numbers(self, text: Any) -> Any:
        import pandas as pd

        if self._decimal == ",":
            text = text.str.translate(str.maketrans(",.", ".,"))
        return pd.to_numeric(text, errors="coerce")

    @staticmethod
    def _seconds(text: Any, example: str) -> Any:
        import pandas as pd

        text = text.str.replace(",", ".")
        if _ISO_DATE.match(example):
            times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
            return (times - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        fields = text.str.extract(f"^{CLOCK.pattern}$").astype(float)
        return 3600 * fields[0].fillna(0) + 60 * fields[1] + fields[2]
