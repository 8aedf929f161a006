"""The pendulum's definition. Each part is imported when it is asked for, to start quickly."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlrobot.controllers import Baseline
from rlrobot.devices.protocol import Device
from rlrobot.plots.scene import Drawing, Picture
from rlrobot.policy import Policy
from rlrobot.rig import Rig, load_rig
from rlrobot.robot import Bench, Check, Connection, Measured, Robot, Sensitivity
from rlrobot.robots.pendulum.balance import Balance
from rlrobot.robots.pendulum.drawing import FALLEN_RAD, Cart, aligned
from rlrobot.robots.pendulum.swing_up import SwingUp
from rlrobot.robots.pendulum.task import CartTask

if TYPE_CHECKING:
    from rlrobot.files.logs import Log


class Pendulum(Robot):
    name = "cart"
    tasks = (Balance, SwingUp)
    rig_type = Rig

    def connect(self, task: CartTask[Any], connection: Connection) -> Device:
        from rlrobot.robots.pendulum.connecting import connect

        return connect(task, connection)

    def baseline(self, name: str, rig: Any) -> Baseline | None:
        from rlrobot.robots.pendulum.lqr import lqr

        return lqr(rig) if name == "lqr" else None

    def sensitivities(self, task: CartTask[Any]) -> Sequence[Sensitivity]:
        from rlrobot.robots.pendulum.sensitivities import sensitivities

        return sensitivities(task)

    def drawing(self, task: CartTask[Any]) -> Drawing:
        return Cart.of(task.rig, FALLEN_RAD if task.start == "upright" else math.pi).scene

    def animate(self, log: "Log", title: str) -> Picture:
        options = log.about.get("options")
        stored = options.get("rig") if isinstance(options, dict) else None
        rig = Rig.checked(stored, "the rig in the recording's sidecar") if stored else load_rig()
        return Cart.of(rig).animate(log, title)

    def aligned(self, log: "Log", title: str) -> "Log":
        return aligned(log, title)

    def emulated_rig(self, address: str) -> Any:
        from rlrobot.robots.pendulum.emulation.emulated_rig import EmulatedRig
        from rlrobot.robots.pendulum.emulation.options import parse_address

        return EmulatedRig(parse_address(address))

    def firmware(self, policy: Policy | None, rig: Any, bridge: str | None) -> Any:
        from rlrobot.robots.pendulum.hardware.flashing import CartFirmware

        return CartFirmware(policy, rig, bridge)

    def self_test(self, bench: Bench) -> list[Check]:
        from rlrobot.robots.pendulum.hardware.self_test import run_self_test

        return run_self_test(bench)

    def calibrate(self, bench: Bench, travel_m: float | None, out: Path, force: bool) -> Measured:
        from rlrobot.robots.pendulum.hardware.calibration import calibrate

        return calibrate(bench, travel_m, out, force)


PENDULUM = Pendulum()
