"""Tables of numbers in text files, as loggers print them and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.cells import (
    CLOCK,
    INVALID_SHARE,
    MAX_COLUMNS,
    MAX_ROWS,
    NUMBER,
    Column,
    ColumnReader,
    Sheet,
)
from rlrobot.files.mats import open_mat

MAX_BYTES = 200_000_000
MAX_LINE_CHARACTERS = 10_000
MAX_TITLE_LINES = 1000
SAMPLED_LINES = 200
BLOCK_CHARACTERS = 2_000_000
SEPARATORS = "\t;|, "
STAMP = "stamp"  # The column of the serial monitor's times. It follows those that were printed.

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_COMMENT = re.compile(r'^[ \t]*"?(#(?![A-Z/0]+[!?]?[,;\t])|//|%).*', re.MULTILINE)
_UNIT = re.compile(r"[(\[]?(s|ms|[uµμ]s|m|cm|mm|rad|deg|°|v|%|-|\w+/s\S*|)[)\]]?", re.IGNORECASE)
_STAMP = re.compile(r"^(\d\d:\d\d:\d\d[.:]\d+) -> ?", re.MULTILINE)
_TORN = re.compile(r"[-+\d.,;\s]*\d[-+\d.,;\s]*$|\w+:[-\d]")
_LABELLED = r"(?<![^\s,;|])({}) *[:=] *([^\s,;|]*)"
_LABEL = re.compile(_LABELLED.format(r"[^\W\d][^\s:=,;|]*"))


class _Layout(NamedTuple):
    names: list[str]
    first: int  # The index of the first line of numbers.
    split: Callable[[str, Collection[int]], dict[int, Any]]  # Lines, into some columns' cells.
    is_whole: Callable[[str], bool]  # Whether a line has all its cells.
    decimal: str = "."
    clocks: Mapping[int, str] = {}  # A cell of each column of clock times.


def open_sheet(path: Path, *, ends_its_lines: bool = False, has_time: bool = True) -> Sheet:
    """A last line without its end is kept only if it can be whole."""
    try:
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise BadInput(f"{path} is not a file of at most {MAX_BYTES // 10**6} MB.")
        if path.suffix.lower() == ".mat":
            return open_mat(path)
        head = next(_blocks(path), "")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if head[:1000].count("\0") > 10:
        raise BadInput(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.")
    lines = head.split("\n")[: MAX_TITLE_LINES + SAMPLED_LINES]
    if max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise BadInput(
            f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters. Is it a log?"
        )
    stamps = [found[1] for found in map(_STAMP.match, lines) if found]
    is_stamped = len(stamps) > sum(map(bool, lines)) / 2
    lines = [_STAMP.sub("", line) for line in lines]
    layout = _labelled(lines) or _separated(lines, 2 if has_time and not is_stamped else 1, path)
    if len(layout.names) > MAX_COLUMNS:
        raise BadInput(f"{path} has over {MAX_COLUMNS} columns. Keep those that matter.")
    if is_stamped:
        layout = _stamped(layout, stamps[0])
    if ends_its_lines:
        layout = layout._replace(is_whole=lambda line: False)
    return Sheet(layout.names, partial(_read, path, layout, lines[: layout.first]), layout.clocks)


def _blocks(path: Path) -> Iterator[str]:
    """Whole lines, a few megabytes at a time."""
    # Only numbers matter, so a stray byte in a title or a serial capture does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while text := file.read(BLOCK_CHARACTERS) + file.readline(BLOCK_CHARACTERS):
            yield text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")


def _read(
    path: Path, layout: _Layout, above: list[str], wanted: Collection[int]
) -> dict[int, Column]:
    """Every line is a row, unless it is blank, a comment or a header again."""
    readers = {
        at: ColumnReader(layout.names[at], layout.decimal, layout.clocks.get(at)) for at in wanted
    }
    torn = takewhile(lambda text: _TORN.match(text), reversed(above))
    lost = np.full(len([*torn]), np.nan)  # Broken rows just above the first whole one count too.
    for reader in readers.values():
        reader.parts.append(lost)
    line, skipped = layout.first + 1, layout.first
    for block in _blocks(path):
        block, skipped = block.split("\n", skipped)[-1].replace("\0", "?"), 0
        whole, end, last = block.rpartition("\n")
        if last:
            block = (
                f"{whole}{end}{last if layout.is_whole(last[:MAX_LINE_CHARACTERS]) else 'NaN'}\n"
            )
        if any(mark in block for mark in ("#", "//", "%")):
            block = _COMMENT.sub("", block)
        if line + (count := block.count("\n")) > MAX_ROWS:
            raise BadInput(f"{path} has over {MAX_ROWS:,} lines. Split it.")
        try:
            cells = layout.split(block, wanted)
        except ValueError as error:
            raise BadInput(f"Cannot read {path} as a table: {str(error).strip()}.") from error
        numbers = range(line, line := line + count)
        values = [readers[at].parse(cells[at].set_axis(numbers)) for at in wanted]
        is_row = np.logical_or.reduce(np.isfinite(values))
        if not is_row.all():
            texts, titles = _STAMP.sub("", block).split("\n"), set(above)
            for at in np.flatnonzero(~is_row).tolist():
                is_row[at] = texts[at] not in titles and any(map(str.isalnum, texts[at]))
        for at, each in zip(wanted, values, strict=True):
            readers[at].parts.append(each[is_row])
    return {at: reader.column() for at, reader in readers.items()}


def _labelled(lines: list[str]) -> _Layout | None:
    """Lines such as `t:20,angle:2.74`, as Arduino's serial plotter takes them."""
    found = [
        tuple(label for label, value in _LABEL.findall(line) if NUMBER.fullmatch(value))
        for line in lines
    ]
    labels, count = Counter(
        found[at] for at, line in enumerate(lines) if line or not at
    ).most_common(1)[0]
    if not labels or count < 2:
        return None

    def split(block: str, wanted: Collection[int]) -> dict[int, Any]:
        rows = _series(block)
        return {at: rows.str.extract(_LABELLED.format(re.escape(labels[at])))[1] for at in wanted}

    return _Layout([*labels], found.index(labels), split, lambda line: labels[-1] in line)


def _separated(lines: list[str], fewest: int, path: Path) -> _Layout:
    """Lines of cells, with `fewest` numbers or more."""
    plain = [_COMMENT.sub("", line) for line in lines]
    sample = [line for line in plain if line.strip()][-SAMPLED_LINES:]
    separator = max(SEPARATORS, key=lambda each: _digits_in(sample, each))
    rows = [_cells(line, separator) for line in plain]
    first, width = _find_rows(rows, fewest, path)
    names, decimal = (
        _find_names(lines[:first], separator, width, path),
        _decimal_mark(rows[first:], path),
    )
    # A quote that does not enclose a cell of its own line would swallow the lines below.
    edge = re.escape(separator)
    quotes = re.compile(rf'((?<![^{edge}\n]) *"(?:[^"\n]|"")*" *(?![^{edge}\n]))|"')

    def split(block: str, wanted: Collection[int]) -> dict[int, Any]:
        import pandas as pd

        header = separator.join(map(str, range(width)))
        block = quotes.sub(r"\1", block) if '"' in block else block
        frame = pd.read_csv(
            io.BytesIO(f"{header}\n{block}".encode()),
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            usecols=[*wanted],
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
        return {at: frame[str(at)] for at in wanted}

    clocks = {at: cell for at, cell in enumerate(rows[first]) if CLOCK.fullmatch(cell)}
    return _Layout(
        names, first, split, lambda line: len(_cells(line, separator)) >= width, decimal, clocks
    )


def _stamped(printed: _Layout, stamp: str) -> _Layout:
    """The same lines, behind the times that Arduino's serial monitor puts before them."""
    last = len(printed.names)

    def split(block: str, wanted: Collection[int]) -> dict[int, Any]:
        others = [at for at in wanted if at != last]
        cells = printed.split(_STAMP.sub("", block), others) if others else {}
        if last in wanted:
            stamps = _series(block).str.extract(_STAMP.pattern)[0]
            cells[last] = stamps.str.replace(r":(\d{3})$", r".\1", regex=True)
        return cells

    clocks = {**printed.clocks, last: stamp[:8]}
    return printed._replace(names=[*printed.names, STAMP], split=split, clocks=clocks)


def _series(block: str) -> Any:
    import pandas as pd

    return pd.Series(block.split("\n")[:-1], dtype=object)


def _cells(line: str, separator: str) -> list[str]:
    """Without the empty ones with which spreadsheets pad a row."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    split = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    cells = [cell.strip() for cell in split]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or CLOCK.fullmatch(cell))


def _numbers(cells: list[str]) -> list[str]:
    return [cell for cell in cells if _is_number(cell)]


def _digits_in(lines: list[str], separator: str) -> int:
    """The right separator leaves the most of each line in cells that are numbers."""
    rows = (_numbers(_cells(line, separator)) for line in lines)
    return sum(len("".join(row)) for row in rows if len(row) > 1)


def _find_rows(rows: list[list[str]], fewest: int, path: Path) -> tuple[int, int]:
    """The first line of numbers, and how many cells reach to a usual line's last number."""
    shapes = [tuple(at for at, cell in enumerate(row) if _is_number(cell)) for row in rows]
    usual = Counter(shape for shape in shapes if len(shape) >= fewest).most_common(1)
    if not usual:
        raise BadInput(
            f"{path} has no row of two or more numbers in its first {MAX_TITLE_LINES:,} lines. "
            "A log has a row for each moment, with commas, semicolons, tabs, bars or spaces "
            "between plain numbers. If it has no column of time, give --period."
        )
    shape = usual[0][0]
    first = shapes.index(shape)
    width = max(len(rows[first]), shape[-1] + 1)
    # Rows with a cell missing may come first.
    while (
        first
        and len(shapes[first - 1]) >= min(len(shape) - 1, 2) > 0
        and len(rows[first - 1]) == width
    ):
        first -= 1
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
        if len(named) < min(width, 2) or len(_numbers(cells)) > len(named) / 2:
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
    numbers = [number for row in rows for number in row if NUMBER.fullmatch(number)]
    commas = [number for number in numbers if "," in number]
    if len(commas) <= sum("." in number for number in numbers):
        return "."
    if all(map(_THOUSANDS.fullmatch, commas)):
        raise BadInput(
            f"In {path}, the comma of {commas[0]} could mark decimals or thousands. "
            "Save the numbers with decimal points and no thousands marks."
        )
    return ","
