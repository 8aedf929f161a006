"""Each kind of robot or world has a module here, which hands plain data to `rlrobot.plots`.

A module has `draw_policy` and, if the robot can be recorded, `draw_log` and `drawing`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, cast

from rlrobot.files.logs import Log
from rlrobot.plots.scene import Drawing, Scene
from rlrobot.policy import Policy
from rlrobot.tasks.task import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure


MODULES = {
    "general": "workflows.drawings.general",
    "cart": "robots.pendulum.drawing",
    "walker": "robots.walker.drawing",
    "world": "worlds.drawing",
    "gait": "worlds.gait_drawing",
}


@dataclass(frozen=True)
class Shown:
    path: Path
    text: str | None = None  # The drawing for a terminal, where there is one.
    backup: Path | None = None  # A copy of the file that was at `path`.

    def as_json(self) -> dict[str, Any]:
        return {"picture": str(self.path), "backup": self.backup and str(self.backup)}


class Request(NamedTuple):
    """Where to draw, which stretch of a run, and from what."""

    path: Path
    start_s: float
    seconds: float
    source: str = ""

    @property
    def animated(self) -> bool:
        return self.path.suffix.lower() == ".gif"

    def picture(self, figure: "Figure", text: str | None = None) -> Shown:
        from rlrobot.plots.canvas import save_picture

        return Shown(self.path, text, save_picture(figure, self.path, self.source))

    def animation(self, scenes: Sequence[Scene], text: str | None = None) -> Shown:
        from rlrobot.plots.raster import save_animation

        return Shown(self.path, text, save_animation(scenes, self.path, self.source))


class Drawings(Protocol):
    def draw_policy(self, policy: Policy, request: Request) -> Shown: ...

    def draw_log(self, log: Log, title: str, request: Request) -> Shown: ...

    def drawing(self, task: Task[Any]) -> Drawing:
        """The task's robot, in a view that holds any episode."""


def drawings_for(kind: str) -> Drawings:
    """`kind` is a task's `drawn_as`."""
    return cast(Drawings, import_module(f"rlrobot.{MODULES[kind]}"))
