"""Each kind of robot or world has a module here, which hands plain data to `rlrobot.plots`.

A module has `draw_policy` and, if the robot can be recorded, `draw_log`.
"""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple, Protocol, cast

from rlrobot.files.logs import Log
from rlrobot.policy import Policy


class Request(NamedTuple):
    """Where to draw, and which stretch of a run."""

    path: Path
    start_s: float
    seconds: float

    @property
    def animated(self) -> bool:
        return self.path.suffix.lower() == ".gif"


class Drawings(Protocol):
    def draw_policy(self, policy: Policy, request: Request) -> str | None:
        """Return what is also worth printing in a terminal."""

    def draw_log(self, log: Log, title: str, request: Request) -> None: ...


def drawings_for(kind: str) -> Drawings:
    """`kind` is a task's `drawn_as`."""
    return cast(Drawings, import_module(f"{__name__}.{kind}"))
