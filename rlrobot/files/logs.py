"""Logs of signals over time: our recordings, and other people's."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlrobot.errors import BadInput, suggest
from rlrobot.files.recordings import read_sidecar
from rlrobot.files.sheets import Column, read_sheet
from rlrobot.kernels import Floats
from rlrobot.registry import robots

SHORTEST_GAP_S = 0.1
GAP_PERIODS = 3.5


class Columns(NamedTuple):
    """Where a log keeps each signal, as `COL:UNIT`. For the input it is `COL:FULL_SCALE`."""

    time: str | None = None
    position: str | None = None
    angle: str | None = None
    input: str | None = None


class Role(NamedTuple):
    """What one of `Columns` means for a robot. One with no units is given by its full scale."""

    signal: str  # Its name in a recording.
    units: Mapping[str, float]
    example: str


TIME = Role("time_s", {"s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}, "ms")


@dataclass(frozen=True, eq=False)
class Log:
    time_s: Floats  # Always rising.
    signals: dict[str, Floats]  # NaN where a row has no value.
    about: dict[str, Any]  # The sidecar, if there is one.
    left_out: int = 0  # Rows of numbers that are not here.
    path: Path = Path()

    def between(self, start_s: float, seconds: float) -> "Log":
        since = self.time_s - self.time_s[0]
        rows = (since >= start_s) & (since <= start_s + seconds)
        if not rows.any():
            raise BadInput(f"The log lasts {since[-1]:g} s, and has nothing from {start_s:g} s on.")
        return self.only(rows)

    def only(self, rows: Any) -> "Log":
        signals = {name: values[rows] for name, values in self.signals.items()}
        time_s = self.time_s[rows]
        left_out = self.left_out + len(self.time_s) - len(time_s)
        return replace(self, time_s=time_s, signals=signals, left_out=left_out)

    def complete(self) -> "Log":
        """The rows that have every signal."""
        return self.only(np.logical_and.reduce([*map(np.isfinite, self.signals.values())]))

    def runs(self) -> list[slice]:
        """The rows between one gap in time and the next."""
        steps = np.diff(self.time_s)
        edges = [0, *np.flatnonzero(steps > _gap_s(steps)) + 1, len(self.time_s)]
        return list(map(slice, edges, edges[1:]))

    @property
    def rig(self) -> Any:
        """The tables of the rig with which this was recorded, unchecked, or None."""
        options = self.about.get("options")
        return options.get("rig") if isinstance(options, dict) else None


def read_log(path: Path, columns: Columns | None = None) -> Log:
    """A log in SI units: the signals that `columns` names, or else every column of numbers."""
    columns = columns or Columns()
    about = read_sidecar(path)
    sheet = read_sheet(path, ends_its_lines=bool(about))
    # The first robot gives the columns their meaning, unless the recorded one has its own.
    own = (each.roles for each in robots() if about and each.name == about.get("robot"))
    roles: dict[str, Role] = {"time": TIME} | dict(next(own, {}) or next(robots()).roles)
    signals: dict[str, Floats] = {}
    taken: dict[int, str] = {}
    for option, typed in columns._asdict().items():
        if typed is None and (typed := _self_named(sheet, option, roles[option], path)) is None:
            continue
        at, name, unit = _locate(sheet, option, typed, path)
        factor = _factor(option, roles[option], name, unit, _key(sheet[at].name))
        if taken.setdefault(at, option) != option:
            raise BadInput(f"--{taken[at]} and --{option} are both column {at + 1} of {path}.")
        signals[roles[option].signal] = sheet[at].values * factor
    if "time_s" not in signals:
        raise BadInput(
            f"Name the column of time in {path} and its unit, as in --time 1:ms. {_listing(sheet)}"
        )
    if not any(columns[1:]):
        signals = _with_the_rest(signals, sheet, dict(zip(taken, signals, strict=True)))
    return _in_order(Log(signals.pop("time_s"), signals, about, path=path))


def _key(name: str) -> str:
    """`Time (s)`, `TIME_S` and `time-s` are one name."""
    return re.sub(r"[\W_]+", "_", name.lower().replace("°", " deg")).strip("_")


def _listing(sheet: list[Column]) -> str:
    if not any(column.name for column in sheet):
        return f"It has no header, so give a column's number, from 1 to {len(sheet)}."
    return f"Its columns are: {', '.join(repr(column.name[:40]) for column in sheet)}."


def _self_named(sheet: list[Column], option: str, role: Role, path: Path) -> str | None:
    """The column whose name gives both its role and its unit, as `time_ms` does."""
    keys = {role.signal, *(f"{option}_{unit}" for unit in role.units)}
    found = [str(at) for at, column in enumerate(sheet, 1) if _key(column.name) in keys]
    if len(found) > 1:
        raise BadInput(
            f"Columns {' and '.join(found)} of {path} could each be the {option}. "
            f"Choose one, as in --{option} {found[0]}."
        )
    return found[0] if found else None


def _locate(sheet: list[Column], option: str, typed: str, path: Path) -> tuple[int, str, str]:
    """A column's index, and its name and unit as they were typed."""
    keys = [_key(column.name) for column in sheet]
    name, colon, unit = (part.strip() for part in typed.rpartition(":"))
    if not colon:
        name, unit = unit, ""
    if name.isdecimal() and len(name) < 9 and 1 <= int(name) <= len(sheet):
        matches = [int(name) - 1]
    else:
        matches = [at for at, key in enumerate(keys) if key and key == _key(name)]
    if not matches:  # `t:ms` also names a column that is headed `t (ms)`.
        matches = [at for at, key in enumerate(keys) if key and key == _key(f"{name} {unit}")]
    if not matches:
        named = [key for key in keys if key]
        hint = suggest(name, named) if named and not name.isdecimal() else _listing(sheet)
        raise BadInput(f"--{option}: {path} has no column '{name}'. {hint}")
    if len(matches) > 1:
        numbers = " and ".join(str(at + 1) for at in matches)
        raise BadInput(f"--{option}: '{name}' heads columns {numbers} of {path}. Give a number.")
    (at,) = matches
    if flaw := sheet[at].flaw:
        raise BadInput(
            f"Cannot take the {option} from column {at + 1} of {path}: {flaw}. It needs plain "
            "numbers, with one kind of decimal mark and no units or thousands marks."
        )
    return at, name, unit.lower()


def _factor(option: str, role: Role, name: str, unit: str, key: str) -> float:
    if not unit and key == role.signal:
        return 1.0
    if (named := unit or key.rpartition("_")[2]) in role.units:
        return role.units[named]
    try:
        number = float(unit)
    except ValueError:
        number = math.nan
    if 1e-15 <= abs(number) <= 1e15 and (number > 0 or option != "time"):
        return number if role.units else 1 / number
    wanted = "the value that means full power"
    if role.units:
        wanted = f"its unit ({', '.join(role.units)}) or its factor to SI"
    raise BadInput(
        f"--{option} needs a column and {wanted}, as in --{option} {name}:{role.example}"
    )


def _with_the_rest(
    signals: dict[str, Floats], sheet: list[Column], taken: Mapping[int, str]
) -> dict[str, Floats]:
    """In the order of the file."""
    every = {}
    for at, column in enumerate(sheet):
        if at in taken:
            every[taken[at]] = signals[taken[at]]
        elif not column.flaw:
            name = _key(column.name) or "column"
            is_free = column.name and name not in signals and name not in every
            every[name if is_free else f"{name}_{at + 1}"] = column.values
    return every


def _in_order(log: Log) -> Log:
    """Drop rows that do not advance the clock. After a clock starts again, a new run follows."""
    if not log.signals:
        raise BadInput(f"{log.path} has no column of numbers besides its time.")
    filled = np.logical_or.reduce([np.isfinite(values) for values in log.signals.values()])
    log = replace(log.only(filled), left_out=0)
    log = log.only(np.isfinite(log.time_s))
    steps = np.diff(log.time_s)
    if not len(log.time_s) or (len(steps) > 2 and not steps.any()):
        raise BadInput(f"Time does not pass in {log.path}. Check which column --time names.")
    if (steps < 0).sum() > 0.9 * np.count_nonzero(steps):
        log, steps = log.only(slice(None, None, -1)), -steps[::-1]
    elif (steps < 0).sum() > 0.3 * len(steps) + 2:
        raise BadInput(
            f"Time goes back in {(steps < 0).mean():.0%} of the rows of {log.path}. "
            "Check which column --time names, or sort the rows by it."
        )
    gap_s = _gap_s(steps)
    time_s = log.time_s + np.cumsum(np.r_[0.0, np.where(steps < -gap_s, 2 * gap_s - steps, 0.0)])
    advances = np.r_[True, time_s[1:] > np.maximum.accumulate(time_s)[:-1]]
    return replace(log, time_s=time_s).only(advances)


def _gap_s(steps: Floats) -> float:
    rising = steps[steps > 0]
    return max(SHORTEST_GAP_S, GAP_PERIODS * float(np.median(rising)) if len(rising) else 0.0)
