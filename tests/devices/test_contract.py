"""One contract for every device, and a check that notices each way to break it."""

import itertools
import math

import pytest

from rlrobot import BadInput, Channel, DeviceSpec, Monitor
from rlrobot.devices.modelled import ModelledDevice
from rlrobot.registry import task_class
from rlrobot.testing import BrokenContract, check_device
from tests.hil.bench import emulated, rig_file

SPEC = DeviceSpec("slider", [Channel("x_m", "m", -9, 9)], [Channel("u", "", -1, 1)], 0.1)


class Slider(ModelledDevice):
    def __init__(self):
        super().__init__(SPEC, lambda random: (random.random(),), lambda x, u, _: (x[0] + u[0],))


@pytest.mark.parametrize("name", ["balance", "classic", "walk"])
def test_simulated_robots_keep_the_contract(name):
    kind = task_class(name)
    check_device(kind(kind.options_model()).simulated_device())


def test_the_serial_cart_keeps_the_contract(tmp_path):
    check_device(emulated("", rig_file(tmp_path, travel_m=0.25)))


def test_a_robot_of_plain_functions_keeps_the_contract():
    check_device(Slider())


def altered(**fields):
    """A `step` whose reading has these fields."""
    return lambda self, command: Slider.step(self, command)._replace(**fields)


def closes_once(self):
    del self._advance
    self.stop()


SEEDS = itertools.count()
FAULTS = {
    "must return a Reading": {"step": lambda self, command: tuple(Slider.step(self, command))},
    "must add period_s": {"step": altered(time_s=0.0)},
    r"must be a tuple of \(x_m\)": {"step": altered(sensors=(0.0, 0.0))},
    "x_m is nan": {"step": altered(sensors=(math.nan,))},
    "x_m is 10": {"step": altered(sensors=(10,))},
    "must follow the command": {"step": altered(applied=(0.0,))},
    "u is 1.01": {"step": lambda self, u: Slider.step(self, u)._replace(applied=tuple(u))},
    "must raise BadInput": {"step": lambda self, command: Slider.step(self, command[:1])},
    "same seed": {"reset": lambda self, seed=None: Slider.reset(self, next(SEEDS))},
    r"DeviceFault after stop\(\)": {"stop": lambda self: None},
    r"DeviceFault after close\(\)": {"close": lambda self: None},
    r"close\(\) may be called after": {"close": closes_once},
}


@pytest.mark.parametrize("rule", FAULTS)
def test_a_broken_rule_is_named(rule):
    with pytest.raises(BrokenContract, match=rule):
        check_device(type("Broken", (Slider,), FAULTS[rule])())


def test_a_physical_robot_is_checked_only_once_the_user_agrees(monkeypatch):
    def refuse(self, message):
        raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "confirm", refuse)
    physical = {"is_physical": True, "reset": lambda *_, **__: pytest.fail("it moved")}
    with pytest.raises(KeyboardInterrupt):
        check_device(type("Physical", (Slider,), physical)())


@pytest.mark.parametrize("name", ["=1+1", "a,b", "time_s", "u", "class", ""])
def test_a_channels_name_must_suit_a_column(name):
    with pytest.raises(BadInput, match="cannot be named"):
        DeviceSpec("slider", [Channel(name, "")], SPEC.commands, 0.1)
