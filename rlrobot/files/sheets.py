"""Tables of numbers in text files, as loggers print them and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats

MAX_BYTES = 200_000_000
MAX_COLUMNS = 200
MAX_LINE_CHARACTERS = 10_000
MAX_TITLE_LINES = 1000
SAMPLED_LINES = 200
SEPARATORS = "\t;|, "
INVALID_SHARE = 0.1  # of a column's cells, beyond which it is text and not numbers with glitches

_NUMBER = re.compile(r"[-+]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_COMMENT = re.compile(r'^[ \t]*"?(#(?![A-Z/0]+[!?]?[,;\t])|//|%).*', re.MULTILINE)
_UNIT = re.compile(r"[(\[]?(s|ms|us|µs|m|cm|mm|rad|deg|°|v|%|-|\w+/s\S*|)[)\]]?", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    name: str  # Empty without a header.
    values: Floats  # NaN where a cell holds no number.
    flaw: str | None  # Why it is no column of numbers.


def read_sheet(path: Path, *, ends_its_lines: bool = False) -> list[Column]:
    """The columns of a file. A last line without its end is kept only if it can be whole."""
    import pandas as pd

    text = _read_text(path)
    *lines, rest = text.split("\n", MAX_TITLE_LINES + SAMPLED_LINES)
    if "\n" not in rest:
        lines.append(rest)
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise BadInput(
            f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters. Is it a log?"
        )
    plain = [_COMMENT.sub("", line) for line in lines]
    sample = [line for line in plain if line.strip()][-SAMPLED_LINES:]
    separator = max(SEPARATORS, key=lambda each: _digits_in(sample, each))
    rows = [_cells(line, separator) for line in plain]
    first, width = _find_rows(rows, path)
    names = _find_names(lines[:first], separator, width, path)
    decimal = _decimal_mark(rows[first:], path)

    body = text.split("\n", first)[-1]
    whole, _, last = body.rpartition("\n")
    if last and (ends_its_lines or len(_cells(last[:MAX_LINE_CHARACTERS], separator)) < width):
        body = whole
    if any(mark in body for mark in ("#", "//", "%")):
        body = _COMMENT.sub("", body)
    try:
        frame = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            names=range(width),
            usecols=range(width),
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except ValueError as error:
        raise BadInput(f"Cannot read {path} as a table: {str(error).strip()}.") from error
    return [_column(name, frame[at], decimal, first + 1) for at, name in enumerate(names)]


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise BadInput(f"{path} is not a file of at most {MAX_BYTES // 10**6} MB.")
        # Only numbers matter, so a stray byte in a title or a serial capture does no harm.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if text[:1000].count("\0") > 10:
        raise BadInput(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    return text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


def _cells(line: str, separator: str) -> list[str]:
    """Without the empty ones with which spreadsheets pad a row."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    split = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip() for cell in split]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _numbers(cells: list[str]) -> list[str]:
    return [cell for cell in cells if _NUMBER.fullmatch(cell)]


def _digits_in(lines: list[str], separator: str) -> int:
    """The right separator leaves the most of each line in cells that are numbers."""
    rows = (_numbers(_cells(line, separator)) for line in lines)
    return sum(len("".join(row)) for row in rows if len(row) > 1)


def _find_rows(rows: list[list[str]], path: Path) -> tuple[int, int]:
    """The first line of numbers, and how many cells reach to a usual line's last number."""
    shapes = [tuple(at for at, cell in enumerate(row) if _NUMBER.fullmatch(cell)) for row in rows]
    usual = Counter(shape for shape in shapes if len(shape) > 1).most_common(1)
    if not usual:
        raise BadInput(
            f"{path} has no row of two or more numbers in its first {MAX_TITLE_LINES:,} lines. "
            "A log has a row for each moment, with commas, semicolons, tabs, bars or spaces "
            "between plain numbers."
        )
    shape = usual[0][0]
    first = shapes.index(shape)
    width = max(len(rows[first]), shape[-1] + 1)
    # Rows with a cell missing may come first.
    while first and len(shapes[first - 1]) > 1 and len(rows[first - 1]) == width:
        first -= 1
    if width > MAX_COLUMNS:
        raise BadInput(f"{path} has over {MAX_COLUMNS} columns. Keep those that matter.")
    longer = [at for at, each in enumerate(shapes) if at > first and each and each[-1] >= width]
    if len(longer) > INVALID_SHARE * (len(rows) - first) and not first:
        raise BadInput(_ragged(path, longer[0] + 1, len(rows[longer[0]]), "line 1", width))
    return first, width


def _find_names(above: list[str], separator: str, width: int, path: Path) -> list[str]:
    """The nearest line above the numbers that names each column, past any row of units."""
    names = [""] * width
    short = None
    for number, line in reversed(list(enumerate(above, 1))):
        # A unit in brackets belongs to the name before it, even where spaces divide cells.
        cells = _cells(re.sub(r"(?<=\w) +(?=[(\[])", "", line.lstrip("#%/ ")), separator)
        named = [cell for cell in cells if cell]
        if len(named) < 2 or len(_numbers(cells)) > len(named) / 2:
            continue
        if all(map(_UNIT.fullmatch, cells)) and not any(names):
            names = (cells + names)[:width]
        elif len(cells) == width or (len(cells) > width and not _COMMENT.match(line)):
            return cells[:width]
        elif separator == "," and number == len(above) and not _COMMENT.match(line):
            short = _ragged(path, number + 1, width, "the header", len(cells))
    if short:
        raise BadInput(short)
    return names


def _ragged(path: Path, line: int, cells: int, other: str, expected: int) -> str:
    return (
        f"Line {line} of {path} has {cells} cells, but {other} has {expected}. If commas both "
        "separate cells and mark decimals, save it with semicolons or with decimal points."
    )


def _decimal_mark(rows: list[list[str]], path: Path) -> str:
    numbers = [number for row in rows for number in _numbers(row)]
    commas = [number for number in numbers if "," in number]
    if len(commas) <= sum("." in number for number in numbers):
        return "."
    if all(map(_THOUSANDS.fullmatch, commas)):
        raise BadInput(
            f"In {path}, the comma of {commas[0]} could mark decimals or thousands. "
            "Save the numbers with decimal points and no thousands marks."
        )
    return ","


def _column(name: str, cells: Any, decimal: str, first_line: int) -> Column:
    import pandas as pd

    numbers, flaw = cells, None
    if cells.dtype.kind not in "iuf":
        cells = cells.dropna().astype(str).str.strip()
        text = cells.str.translate(str.maketrans(",.", ".,")) if decimal == "," else cells
        parsed = pd.to_numeric(text, errors="coerce")
        invalid = cells[parsed.isna() & (cells != "") & (cells != name)]
        # A number in another notation is no glitch: leaving it out would thin the log unseen.
        foreign = invalid[
            invalid.str.fullmatch(r"[-+]?\d+([,.' ]\d{3})+([.,]\d+)?|[-+]?\d+[.,]\d+")
        ]
        if len(invalid) > INVALID_SHARE * len(cells) + 1 or len(foreign) > 1 or parsed.isna().all():
            shown = foreign if len(foreign) else invalid
            if len(shown):
                flaw = f"line {shown.index[0] + first_line} has {shown.iloc[0]!r:.40} there"
        numbers = parsed.reindex(numbers.index)
    values = numbers.to_numpy(dtype=float, na_value=np.nan, copy=True)
    values[np.isinf(values)] = np.nan
    return Column(name, values, flaw or ("it is empty" if np.isnan(values).all() else None))
