"""The pendulum's definition. Each part is imported when it is asked for, to start quickly."""

from collections.abc import Sequence
from typing import Any

from rlrobot.controllers import Baseline
from rlrobot.devices.protocol import Device
from rlrobot.robot import Connection, Robot, Sensitivity
from rlrobot.robots.pendulum.balance import Balance
from rlrobot.robots.pendulum.swing_up import SwingUp
from rlrobot.robots.pendulum.task import CartTask


class Pendulum(Robot):
    name = "cart"
    tasks = (Balance, SwingUp)

    def connect(self, task: CartTask[Any], connection: Connection) -> Device:
        from rlrobot.robots.pendulum.connecting import connect

        return connect(task, connection)

    def baseline(self, name: str, rig: Any) -> Baseline | None:
        from rlrobot.robots.pendulum.lqr import lqr

        return lqr(rig) if name == "lqr" else None

    def sensitivities(self, task: CartTask[Any]) -> Sequence[Sensitivity]:
        from rlrobot.robots.pendulum.sensitivities import sensitivities

        return sensitivities(task)


PENDULUM = Pendulum()
