"""Reading logs of signals over time."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.recordings import sidecar_of
from rlrobot.kernels import Floats


@dataclass(frozen=True)
class Log:
    time_s: Floats
    signals: dict[str, Floats]
    about: dict[str, Any]  # The sidecar, if there is one.

    def between(self, start_s: float, seconds: float) -> "Log":
        since = self.time_s - self.time_s[0]
        rows = (since >= start_s) & (since <= start_s + seconds)
        if not rows.any():
            raise BadInput(f"The log lasts {since[-1]:g} s, and has nothing from {start_s:g} s on.")
        signals = {name: values[rows] for name, values in self.signals.items()}
        return Log(self.time_s[rows], signals, self.about)


def read_log(path: Path) -> Log:
    """A recording. A last line that was torn by a crash is left out."""
    try:
        header, *lines, _torn = path.read_text(encoding="utf-8-sig").split("\n")
        if not lines:
            raise ValueError("it has no rows")
        columns = dict(
            zip(header.split(","), np.loadtxt(lines, delimiter=",", ndmin=2).T, strict=True)
        )
        sidecar = sidecar_of(path)
        about = json.loads(sidecar.read_text()) if sidecar.exists() else {}
        return Log(columns.pop("time_s"), columns, about)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError) as error:
        raise BadInput(f"{path} is not a recording: {error}.") from error
