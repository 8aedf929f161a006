"""Importing this registers each robot's task with Gymnasium, such as `rlrobot/Balance-v0`."""

import math
from typing import Any

from rlrobot.devices.protocol import Device
from rlrobot.errors import BadInput
from rlrobot.tasks import TASKS, task_class
from rlrobot.tasks.gym_bridge import RobotEnv, register
from rlrobot.tasks.task import RobotTask
from rlrobot.workflows.experiment import given_settings
from rlrobot.workflows.monitor import Monitor

IDS = {
    name: f"rlrobot/{name.title().replace('-', '')}-v0"
    for name in TASKS
    if issubclass(task_class(name), RobotTask)
}


def make_env(
    task: str,
    *,
    port: str = "sim",
    seconds: float | None = None,
    yes: bool = False,
    monitor: Monitor | None = None,
    render_mode: None = None,
    **settings: Any,
) -> RobotEnv:
    """What `gymnasium.make` calls. Any setting of the task is a keyword, such as `rig`.

    On a real port the first `reset` waits for Enter, unless `yes`.
    """
    kind = task_class(task)
    robot = kind(kind.options_model.checked(given_settings(settings), f"the settings of {task}"))
    assert isinstance(robot, RobotTask)
    seconds = robot.evaluation.seconds if seconds is None else seconds
    if not 0 < seconds < math.inf:
        raise BadInput(f"seconds must be above 0, not {seconds}.")
    if render_mode is not None:
        raise BadInput("These environments do not render. Leave out render_mode.")
    person = monitor or Monitor()

    def connect() -> Device:
        device = robot.device(port, person.instruct)
        try:
            if device.is_physical and not yes:
                person.confirm("The robot is about to move. Clear the space that it sweeps.")
        except BaseException:
            device.close()
            raise
        return device

    return RobotEnv(robot, seconds, None if port.lower() == "sim" else connect)


for _name, _id in IDS.items():
    register(_id, f"{__name__}:make_env", task=_name)
