"""`show`: draw a result, a policy or a log."""

import math
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any, overload

from pydantic import Field

from rlrobot.control.pairing import ControllerLike, Pairing, TaskGiven
from rlrobot.drawing import draw_policy
from rlrobot.errors import BadInput
from rlrobot.files.logs import Columns, Log, read_log
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike, check_writable
from rlrobot.plots.canvas import save_picture
from rlrobot.plots.scene import Request
from rlrobot.policy import Policy
from rlrobot.results import Result, Unprinted
from rlrobot.robot import Robot, own_task, robot_of, robot_of_log, without_details
from rlrobot.settings import given_settings
from rlrobot.tasks.task import Task
from rlrobot.usercode import is_reference

PICTURES = (".png", ".svg", ".pdf")
ANIMATED_S = 10.0
MAX_ANIMATED_S = 120.0
MAX_SIGNALS = 24


class Shown(Result):
    path: Path | None = Field(serialization_alias="picture")
    backup: Path | None  # A copy of the file that was at `path`.
    text: Unprinted[str | None]  # For a terminal: a world's drawing, or that the robot fell.
    figure: Unprinted[Any] = None  # Matplotlib's, unless it is an animation.


@overload
def show(source: ControllerLike | Result, *, out: PathLike, **options: Any) -> Shown: ...
@overload
def show(source: ControllerLike | Result, **options: Any) -> Any: ...
def show(
    source: Any,
    *,
    task: TaskGiven = None,
    out: PathLike | None = None,
    start_s: float = 0.0,
    seconds: float | None = None,
    time: str | None = None,
    position: str | None = None,
    angle: str | None = None,
    input: str | None = None,
    live: bool = False,
    **conditions: Any,
) -> Any:
    """The Matplotlib figure of `source`. With `out` it writes that file, and returns a `Shown`.

    A GIF of a policy shows it run in the simulator, under the `conditions` that `evaluate` takes.
    A file that is there already is copied first, unless it is a picture of the same source.
    With `live` it writes nothing, and plays the source on a page until Ctrl-C.
    """
    if isinstance(result := source, Result) and (source := result.drawn()) is None:
        raise BadInput(
            f"This {type(result).__name__} has nothing to draw. Show a policy, or record a run."
        )
    name, task = _name_of(source), own_task(task)
    is_file = isinstance(source, str | os.PathLike) and (bool(name.suffix) or name.exists())
    path = beside(source) if out is None else Path(out)
    animated = path.suffix.lower() == ".gif"
    if not (animated or path.suffix.lower() in PICTURES):
        raise BadInput(f"Cannot draw to {path}: end its name in .gif, {', '.join(PICTURES)}.")
    if seconds is None:
        seconds = ANIMATED_S if animated else math.inf
    if not (seconds > 0 and 0 <= start_s < math.inf) or (animated and seconds > MAX_ANIMATED_S):
        raise BadInput(
            "--start-s must be 0 or more, and --seconds above 0. "
            f"A GIF lasts {MAX_ANIMATED_S:g} s at most."
        )
    if live and out is not None:
        raise BadInput("--live shows a page, and writes no picture. Leave out that or --out.")
    if out is not None:
        check_writable(path)
    if out is not None and is_file and path.exists() and name.exists() and path.samefile(name):
        raise BadInput(f"Drawing to {path} would replace {name} itself. Choose another --out.")

    request, conditions = Request(animated, start_s, seconds), given_settings(conditions)
    if hasattr(source, "savefig"):
        if animated or live or conditions:
            raise BadInput("A comparison has only a still picture. Show its best_policy instead.")
        picture, text, source = source, None, result
    elif not is_file or name.suffix.lower() == ".npz" or zipfile.is_zipfile(name):
        if live:
            return _played(Pairing.of(source, task, conditions), name.name)
        picture, text = draw_policy(source, request, conditions, task)
    elif conditions:
        raise BadInput(
            f"{name} is a run that is over, so {', '.join(conditions)} cannot change. "
            "Show its policy, or record again."
        )
    else:
        log = read_log(name, Columns(time, position, angle, input))
        if len(without_details(log).signals) > MAX_SIGNALS:
            raise BadInput(
                f"{name} has over {MAX_SIGNALS} signals. "
                "Pick some with --position, --angle or --input."
            )
        robot = robot_of(task) if isinstance(task, Task) else robot_of_log(log)
        if (animated or live) and not log.about and (position or angle):
            log = robot.aligned(log, name.name)
        log = log.between(start_s, seconds)
        if live:
            return _played((log, robot), name.name)
        picture, text = robot.draw_log(without_details(log), name.name, request), None
    if out is None:
        return picture
    identity = identity_of(source) + (f" {sorted(conditions.items())}" if conditions else "")
    backup = save_picture(picture, path, identity)
    return Shown(path=path, backup=backup, text=text, figure=None if animated else picture)


def _played(source: Pairing | tuple[Log, Robot], title: str) -> Shown:
    from rlrobot.live.page import live_page

    if isinstance(source, Pairing) and not source.policy:
        raise BadInput("To watch a controller, use `rlrobot deploy` with --port sim --live.")
    with live_page(Monitor()) as page:
        page.replay(source, title)
    return Shown(path=None, backup=None, text=None)


def beside(source: ControllerLike) -> Path:
    """Where the command line draws by default."""
    name = _name_of(source)
    return name.parent / f"{name.stem}.png"


def _name_of(source: ControllerLike) -> Path:
    if is_reference(source):
        return Path(str(source).rpartition(":")[2] or "controller")
    return Path(source if isinstance(source, str | os.PathLike) else type(source).__name__.lower())


def identity_of(source: ControllerLike | Result) -> str:
    """What tells one picture's source from another's: a file's place, or a policy's tables."""
    if isinstance(source, str | os.PathLike):
        return os.path.realpath(source)
    if not isinstance(source, Policy):
        return source.model_dump_json() if isinstance(source, Result) else repr(source)
    return f"{source.task_name} {[zlib.crc32(stage.weights.tobytes()) for stage in source.stages]}"
