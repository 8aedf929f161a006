"""`doctor`: check a cart from its port to its motor, with the stop before anything moves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from rlrobot.devices.serial_cart import SerialCart
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.monitor import Monitor
from rlrobot.rig import RigLike, load_rig
from rlrobot.robots.pendulum.hardware.limits import limits_of
from rlrobot.robots.pendulum.hardware.self_test import SelfTest
from rlrobot.robots.pendulum.hardware.step_test import PERIOD_S

CHECKS: dict[str, Callable[[SelfTest], str]] = {
    "port": lambda self_test: self_test.cart.port.name,
    "firmware": SelfTest.firmware,
    "link": SelfTest.link,
    "delay": SelfTest.delay,
    "stop button": SelfTest.stop_button,
    "first switch": SelfTest.switch,
    "second switch": SelfTest.switch,
    "cart encoder": SelfTest.cart_encoder,
    "pole encoder": SelfTest.pole_encoder,
    "motor": SelfTest.motor,
}


class Check(NamedTuple):
    name: str
    result: Literal["ok", "failed", "skipped"]
    detail: str = ""


@dataclass
class Diagnosis:
    checks: list[Check] = field(default_factory=list)

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if check.result == "failed"]

    def as_json(self) -> dict[str, Any]:
        return {"ok": not self.failed, "checks": [check._asdict() for check in self.checks]}


def doctor(
    port: str, *, rig: RigLike | None = None, yes: bool = False, monitor: Monitor | None = None
) -> Diagnosis:
    """It asks the person at the rig to press and turn things. The motor runs only if all passed."""
    monitor, rig, diagnosis = monitor or Monitor(), load_rig(rig or "reference"), Diagnosis()
    limits_of(rig, PERIOD_S)  # A rig that no board can serve is not the port's fault.
    checks = diagnosis.checks
    try:
        cart = SerialCart(port, rig, PERIOD_S, notify=monitor.instruct, check_link=False)
    except BadInput as error:
        checks.append(Check("port", "failed", str(error)))
    except DeviceFault as fault:
        checks += [Check("port", "ok", port), Check("firmware", "failed", str(fault))]
    else:
        with cart:
            _examine(cart, diagnosis, yes, monitor)
    checks += [Check(name, "skipped") for name in list(CHECKS)[len(checks) :]]
    return diagnosis


def _examine(cart: SerialCart, diagnosis: Diagnosis, yes: bool, monitor: Monitor) -> None:
    self_test = SelfTest(cart, monitor.instruct)
    for name, check in CHECKS.items():
        if name == "motor":
            if diagnosis.failed:
                return
            if cart.is_physical and not yes:
                monitor.confirm("The cart is about to twitch. Put it mid-rail and stand clear.")
        if name == "second switch" and diagnosis.checks[-1].result == "failed":
            diagnosis.checks.append(Check(name, "skipped"))
            continue
        try:
            diagnosis.checks.append(Check(name, "ok", check(self_test)))
        except DeviceFault as fault:
            diagnosis.checks.append(Check(name, "failed", str(fault)))
        monitor.note(f"{name}: {diagnosis.checks[-1].result}")
        if not cart.board.connected or self_test.is_held_back:
            return
