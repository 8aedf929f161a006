"""The picture of a policy, from its world or its robot."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlrobot.control.evaluation import trial_device
from rlrobot.control.loop import control
from rlrobot.control.pairing import ControllerLike, Pairing, TaskGiven
from rlrobot.devices.protocol import Device, Reading
from rlrobot.devices.simulated import DevicePlant
from rlrobot.errors import BadInput
from rlrobot.files.logs import Log
from rlrobot.kernels import Floats, Numbers
from rlrobot.learning.episodes import Budget
from rlrobot.plots.scene import Picture, Request
from rlrobot.robot import robot_of
from rlrobot.tasks.task import RobotTask
from rlrobot.worlds.world import World

SHOWN_S, MAX_SHOWN_S = 10.0, 600.0  # Of a controller's run.


def draw_policy(
    source: ControllerLike,
    request: Request,
    conditions: Mapping[str, Any] | None = None,
    given: TaskGiven = None,
) -> tuple[Picture, str | None]:
    """The picture, and for a world the same as text, or for a run that failed, when."""
    pairing = Pairing.of(source, given, conditions or {})
    task, endings = pairing.task, list[str | None]()
    as_evaluated = any(key != "rig" for key in conditions or ())

    def simulate(request: Request) -> Log:
        log, failed = _simulate(pairing, request.start_s + request.seconds, as_evaluated)
        endings.append(f"It fell after {log.time_s[-1]:.1f} s." if failed else None)
        return log.between(request.start_s, request.seconds)

    if not (policy := pairing.policy):  # A controller has no tables: only a run to show.
        if not isinstance(task, RobotTask):
            raise BadInput(f"'{task.name}' has no robot on which to show a controller.")
        log = simulate(
            request._replace(
                seconds=min(request.seconds, MAX_SHOWN_S) if request.seconds < math.inf else SHOWN_S
            )
        )
        return robot_of(task).draw_log(log, task.name, request), endings[0]
    policy.check_whole()
    if isinstance(task, World) and task.has_model:
        table = task.table_of(policy.stages[-1])
        picture = task.draw(table, policy.training, request)
        text: str | None = task.as_text(table)
    else:
        picture, text = robot_of(task).draw_policy(policy, request, simulate), None
    if conditions and not endings:
        raise BadInput(
            f"This picture shows the policy's tables, which {', '.join(conditions)} cannot change. "
            "A robot's run is drawn in a .gif."
        )
    return picture, endings[0] if endings else text


class _LoggedPlant(DevicePlant):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.answered: list[Reading] = []

    def advance(self, command: Floats) -> tuple[Numbers, int]:
        self.answered.append(self.reading)
        return super().advance(command)


def _simulate(pairing: Pairing, seconds: float, as_evaluated: bool) -> tuple[Log, bool]:
    """What `deploy` would record on the port `sim`, and whether that ends in a failure."""
    task = pairing.task
    assert isinstance(task, RobotTask)
    with trial_device(task, seconds) if as_evaluated else task.simulated_device() as device:
        plant = _LoggedPlant(device)
        scenario = task.scenario(plant, task.at_least(seconds))
        failed = bool(control(scenario, pairing.law(), Budget(1), task.measures).falls)
    times, sensors, applied = zip(*plant.answered, plant.reading, strict=True)
    columns = np.hstack([sensors, np.roll(applied, -1, axis=0)]).T  # A row has its answer.
    names = [channel.name for channel in device.spec.sensors + device.spec.commands]
    options = task.options.model_dump(mode="json")
    about = {"robot": device.spec.robot, "task": task.name, "options": options}
    return Log(np.round(times, 6), dict(zip(names, columns, strict=True)), about), failed
