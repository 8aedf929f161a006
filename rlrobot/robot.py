"""A robot is one definition. General code asks the robot, and never which robot it is."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from rlrobot.controllers import Baseline
from rlrobot.devices.protocol import Device
from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.monitor import Monitor
from rlrobot.policy import Policy
from rlrobot.registry import ROBOTS, is_task, robots
from rlrobot.settings import ParametersLike
from rlrobot.tasks.task import RobotTask, Task


class Connection(NamedTuple):
    """What a device is opened for."""

    port: str
    monitor: Monitor
    commands: Floats | None = None  # Every command that it may get. With None, any.
    policy: Policy | None = None  # What is to drive it, if that is a policy,
    onboard: bool = False  # and whether its board is to run that.


class Sensitivity(NamedTuple):
    """A parameter whose margin can be found. Multiplied by `scale`, it is in `unit`."""

    key: str
    label: str
    unit: str
    scale: float
    nominal: float
    values: Floats  # To try first.
    conditions: Callable[[float], Mapping[str, Any] | None]  # None if no robot can have the value.


class Robot:
    """A subclass has a `name` and `tasks`, and overrides whatever more it offers.

    Each task brings its settings, with the robot's parameters as `rig`, and its simulator.
    """

    name: str  # As in its devices' spec.
    tasks: tuple[type[RobotTask[Any]], ...] = ()

    def connect(self, task: Any, connection: Connection) -> Device:
        """The robot on a port other than `sim`. Nothing moves until it is reset."""
        raise BadInput(
            f"The {self.name} has only a simulator, so '{connection.port}' leads to another robot, "
            f"such as a {default_robot().name}. Use --port sim."
        )

    def baseline(self, name: str, rig: ParametersLike | None) -> Baseline | None:
        """The designed controller of this name, such as `lqr`, if the robot has one."""
        return None

    def sensitivities(self, task: Any) -> Sequence[Sensitivity]:
        raise BadInput(f"Margins are about a rig's parameters, and the {self.name} offers none.")


class _OwnRobot(Robot):
    """That of a task which no robot lists, such as a `DeviceTask`. The task opens it."""

    name = "robot"

    def connect(self, task: Any, connection: Connection) -> Device:
        device: Device | None = task.own_device(connection.port)
        return device or super().connect(task, connection)


def register(robot: Robot) -> None:
    """Make a robot of your own known to every function, by the names of its tasks."""
    ROBOTS[:] = [each for each in ROBOTS if type(each).__qualname__ != type(robot).__qualname__]
    for task in robot.tasks:
        if is_task(task.name) or task.name != task.name.lower():
            raise BadInput(f"A task needs a lower-case name of its own, unlike '{task.name}'.")
    ROBOTS.append(robot)


def default_robot() -> Robot:
    robot: Robot = next(robots())
    return robot


def robot_of(task: Task[Any]) -> Robot:
    return next((robot for robot in robots() if isinstance(task, robot.tasks)), _OwnRobot())
