"""The picture of a policy, from its world or its robot."""

from functools import partial

import numpy as np

from rlrobot.control.loop import control
from rlrobot.devices.protocol import Device, Reading
from rlrobot.devices.simulated import DevicePlant
from rlrobot.files.logs import Log
from rlrobot.kernels import Floats, Numbers
from rlrobot.learning.episodes import Budget
from rlrobot.plots.scene import Picture, Request
from rlrobot.policy import Policy
from rlrobot.robot import robot_of
from rlrobot.tasks.task import RobotTask
from rlrobot.worlds.world import World


def draw_policy(policy: Policy, request: Request) -> tuple[Picture, str | None]:
    """The picture, and for a world the same as text."""
    task = policy.task()
    if isinstance(task, World) and task.has_model:
        table = task.table_of(policy.stages[-1])
        return task.draw(table, policy.training, request), task.as_text(table)
    return robot_of(task).draw_policy(policy, request, partial(_simulate, policy)), None


class _LoggedPlant(DevicePlant):
    def __init__(self, device: Device) -> None:
        super().__init__(device)
        self.answered: list[Reading] = []

    def advance(self, command: Floats) -> tuple[Numbers, int]:
        self.answered.append(self.reading)
        return super().advance(command)


def _simulate(policy: Policy, request: Request) -> Log:
    """What `deploy` would record on the port `sim`."""
    task = policy.task()
    assert isinstance(task, RobotTask)
    with task.simulated_device() as device:
        plant, seconds = _LoggedPlant(device), task.at_least(request.start_s + request.seconds)
        control(task.scenario(plant, seconds), policy.law(), Budget(1), task.measures)
    times, sensors, applied = zip(*plant.answered, plant.reading, strict=True)
    columns = np.hstack([sensors, np.roll(applied, -1, axis=0)]).T  # A row has its answer.
    names = [channel.name for channel in device.spec.sensors + device.spec.commands]
    about = {"robot": device.spec.robot, "task": task.name, "options": dict(policy.options)}
    log = Log(np.round(times, 6), dict(zip(names, columns, strict=True)), about)
    return log.between(request.start_s, request.seconds)
