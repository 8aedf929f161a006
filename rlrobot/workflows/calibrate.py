"""`calibrate`: measure a robot of which only the sensors are known, and write its rig file."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer

from rlrobot.control.operation import confirm_motion
from rlrobot.monitor import Monitor
from rlrobot.paths import PathLike
from rlrobot.results import Result, Unprinted
from rlrobot.robot import Bench, robot_for
from rlrobot.settings import ParametersLike


class Calibration(Result):
    inlined = ("summary",)

    rig: Annotated[
        Any, PlainSerializer(lambda rig: rig.model_dump(exclude_none=True, exclude={"uncertainty"}))
    ]
    seconds: float  # by the board's clock
    summary: dict[str, float]
    lines: Unprinted[list[str]]
    path: Path


def calibrate(
    port: str,
    *,
    out: PathLike,
    rig: ParametersLike | None = None,
    travel_m: float | None = None,
    yes: bool = False,
    force: bool = False,
    monitor: Monitor | None = None,
) -> Calibration:
    """Measure the robot, at low speeds, well enough for its firmware to guard it.

    `rig` gives the sensors' parameters. `travel_m` is how far it goes from one switch's click to
    the other's, by a tape, and sets the encoder's scale.
    """
    monitor = monitor or Monitor()
    bench = Bench(port, rig, monitor, partial(confirm_motion, monitor=monitor, yes=yes))
    measured = robot_for(rig).calibrate(bench, travel_m, Path(out), force)
    return Calibration(**measured._asdict(), path=Path(out))
