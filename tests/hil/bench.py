"""What the tests of the emulated board share."""

import os
from contextlib import contextmanager

import pytest
import tomlkit

from benchmarks._emulated import Scope
from rlrobot.devices.serial_cart import SerialCart
from rlrobot.link.build import MissingToolchain
from rlrobot.rig import Rig, load_rig
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.dynamics import wrap


@contextmanager
def toolchain():
    """Skip where the emulator cannot be built, but never in CI."""
    try:
        yield
    except MissingToolchain as error:
        if os.environ.get("CI") or "error:" in str(error).replace("fatal error:", ""):
            raise
        pytest.skip(str(error))


def emulated(keys="", rig="reference", period_s=0.02, believed=None, **options):
    """A cart on emu://. The host goes by `believed`, if that is not the true rig."""
    with toolchain():
        port = f"emu://?rig={rig}&{keys}"
        return SerialCart(port, load_rig(believed or rig), period_s, **options)


def rig_file(folder, base="reference", **changes):
    """A bundled rig with some figures changed, as a file."""
    tables = load_rig(base).model_dump(exclude_none=True)
    for key, value in changes.items():
        (table,) = [name for name in ("cart", "pole", "link") if key in tables[name]]
        tables[table][key] = value
    path = folder / f"rig{len(list(folder.iterdir()))}.toml"
    path.write_text(tomlkit.dumps(Rig.model_validate(tables).model_dump(exclude_none=True)))
    return path


def scope_on(cart):
    return Scope(cart.port.world)


def balance(cart, reading, seconds, duty=0.4):
    """Bang-bang control by a fixed rule. Returns the last reading; the true pole must stay up."""
    frequency = cart.rig.pole.frequency_rad_s
    before, end_s = reading, reading.time_s + seconds
    while reading.time_s < end_s:
        (position, angle), (last_position, last_angle) = reading.sensors, before.sensors
        elapsed_s = reading.time_s - before.time_s or 1.0
        rate, velocity = (angle - last_angle) / elapsed_s, (position - last_position) / elapsed_s
        lean = (
            angle + rate / frequency + 1.1 * velocity * frequency / GRAVITY_M_S2 + 0.15 * position
        )
        before, reading = reading, cart.step((duty if lean > 0 else -duty,))
        assert abs(wrap(cart.port.world.state.angle_rad)) < 0.21
    return reading


def drive(cart, duty, seconds):
    for _ in range(round(seconds / cart.spec.period_s)):
        reading = cart.step((duty,))
    return reading
