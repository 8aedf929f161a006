"""What the tests of the emulated board share."""

import math
import os
from contextlib import contextmanager

import pytest
import tomlkit

from benchmarks._emulated import Moment, Scope
from rlrobot.devices.serial_cart import SerialCart
from rlrobot.link.build import MissingToolchain
from rlrobot.link.frames import FrameReader
from rlrobot.link.messages import FULL_DUTY, unpack
from rlrobot.rig import Rig, load_rig
from rlrobot.robots import GRAVITY_M_S2
from rlrobot.robots.pendulum.dynamics import wrap
from rlrobot.robots.pendulum.hardware.messages import Mode, Status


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
    return Wiretap(cart) if cart.is_physical else Scope(cart.port.world)


class Wiretap(Scope):
    """A real cart has no truth to read, so this takes every status that its board sends."""

    def __init__(self, cart):
        self._cart, self._frames, self._read = cart, FrameReader(), cart.port.read
        self._first = self._last = cart.board.status
        self._add(self._first)
        cart.port.read = self._tap

    def _tap(self, *, wait):
        data = self._read(wait=wait)
        for payload in self._frames.feed(data):
            if status := unpack(payload, [Status]):
                self._add(status)
        return data

    def _add(self, status):
        rig, last = self._cart.rig, self._last
        time_s = (status.time_ms - self._first.time_ms) % 2**32 / 1000
        speed = 0.0
        # Homing moves the zero as it changes mode.
        if self and status.mode == last.mode:
            moved_m = (status.position - last.position) / rig.cart.counts_per_m
            speed = moved_m / (time_s - self[-1].time_s)
        position_m = status.position / rig.cart.counts_per_m
        angle_rad = wrap(math.pi + status.angle / rig.pole.counts_per_rev * math.tau)
        cue = status.mode == Mode.RUNNING
        self.append(Moment(time_s, status.duty / FULL_DUTY, position_m, speed, angle_rad, cue))
        self._last = status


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
