"""`check_device`: the contract that every device keeps, as a check for your own."""

import math
from collections.abc import Sequence
from contextlib import suppress

from rlrobot.control.operation import confirm_motion
from rlrobot.devices.protocol import Channel, Device, DeviceSpec, Reading
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.monitor import Monitor

HELD_PERIODS = 2  # A command may take a period to arrive.
CLOCK_TOLERANCE = 0.25  # Of a period.


class BrokenContract(AssertionError):
    """A device does not behave as training and deployment assume."""


def check_device(device: Device, *, yes: bool = False) -> None:
    """Raise `BrokenContract` at the first rule that a newly made `device` breaks. It is closed.

    This resets the robot, and drives every command to each limit for two periods.
    So for a physical device it first waits for Enter, unless `yes`.
    """
    _require(isinstance(device, Device), f"Pass an instance of rlrobot.Device, not {device!r}.")
    try:
        spec = getattr(device, "spec", None)
        _require(isinstance(spec, DeviceSpec), "A device needs a `spec`, which is a DeviceSpec.")
        confirm_motion(device, Monitor(), yes, "It is briefly at full power: stand clear.")
        _check_stopped(device, "before the first reset()")
        _check_driving(device)
        _check_bad_commands(device)
        if device.is_seeded:
            _check_seeding(device)
        device.reset()
        _check_harmless(device, "stop", "while it runs")
        _check_stopped(device, "after stop()")
        _check_harmless(device, "stop", "twice")
        device.reset()
        _check_harmless(device, "close", "while it runs")
        _check_stopped(device, "after close()")
        for method in ("close", "stop", "diagnostics"):
            _check_harmless(device, method, "after close()")
    finally:
        with suppress(Exception):  # It must not hide the rule that was broken.
            device.close()


def _check_driving(device: Device) -> list[Reading]:
    """Rest, then ask for more than each limit. Return what was read."""
    spec = device.spec
    readings = [device.reset(seed=1)]
    _check_reading(spec, readings[0], "reset()")
    held = []
    for command in (_rest(spec), _beyond(spec, +1), _beyond(spec, -1)):
        for _ in range(HELD_PERIODS):
            readings.append(device.step(command))
            _check_reading(spec, readings[-1], f"step({command})")
            periods = (readings[-1].time_s - readings[-2].time_s) / spec.period_s
            _require(
                round(periods) >= 1 and abs(periods - round(periods)) <= CLOCK_TOLERANCE,
                f"Each step must add period_s to time_s, or a multiple after a missed tick. "
                f"One added {periods:.3g} periods.",
            )
        held.append(readings[-1].applied)
    device.stop()
    for channel, most, least in zip(spec.commands, held[1], held[2], strict=True):
        _require(
            most > least or channel.low == channel.high,
            f"`applied` must follow the command, but {channel.name} was {most} when asked for "
            f"the most, and {least} when asked for the least.",
        )
    return readings


def _check_reading(spec: DeviceSpec, reading: Reading, call: str) -> None:
    _require(isinstance(reading, Reading), f"{call} must return a Reading, not {reading!r}.")
    _require(math.isfinite(reading.time_s), f"{call} gave a time_s of {reading.time_s}.")
    _check_values(spec.sensors, reading.sensors, f"The sensors from {call}")
    is_start = call == "reset()"  # Nothing has been applied yet, whatever the limits are.
    commands = [Channel(*each[:2]) if is_start else each for each in spec.commands]
    _check_values(commands, reading.applied, f"`applied` from {call}")


def _check_values(channels: Sequence[Channel], values: tuple[float, ...], what: str) -> None:
    _require(
        isinstance(values, tuple) and len(values) == len(channels),
        f"{what} must be a tuple of ({', '.join(each.name for each in channels)}), not {values!r}.",
    )
    for (name, _, low, high), value in zip(channels, values, strict=True):
        _require(
            math.isfinite(value) and low <= value <= high,
            f"{what} must be finite and within limits, but {name} is {value}: not {low} to {high}.",
        )


def _check_bad_commands(device: Device) -> None:
    rest = _rest(device.spec)
    for command in ((math.nan, *rest[1:]), (*rest, 0.0)):
        device.reset()
        _check_refused(
            device,
            command,
            BadInput,
            f"step({command}) must raise BadInput. Begin it with self.spec.limited(command).",
        )


def _check_seeding(device: Device) -> None:
    first, second = ([each.sensors for each in _check_driving(device)] for _ in range(2))
    _require(
        first == second, "A seeded device must repeat itself after reset() with the same seed."
    )


def _check_stopped(device: Device, when: str) -> None:
    rule = f"step() must raise DeviceFault {when}, so that nothing moves."
    _check_refused(device, _rest(device.spec), DeviceFault, rule)


def _check_refused(
    device: Device, command: Sequence[float], refusal: type[Exception], rule: str
) -> None:
    try:
        device.step(command)
    except refusal:
        return
    except Exception as error:
        raise BrokenContract(f"{rule} It raised {error!r}.") from error
    raise BrokenContract(rule)


def _check_harmless(device: Device, method: str, when: str) -> None:
    try:
        getattr(device, method)()
    except Exception as error:
        raise BrokenContract(f"{method}() may be called {when}, but raised {error!r}.") from error


def _rest(spec: DeviceSpec) -> tuple[float, ...]:
    return spec.limited((0.0,) * len(spec.commands))


def _beyond(spec: DeviceSpec, side: int) -> tuple[float, ...]:
    """A little past the upper or lower limits, or 1 from rest where there is none."""
    commands = []
    for channel, rest in zip(spec.commands, _rest(spec), strict=True):
        limit = channel.high if side > 0 else channel.low
        commands.append(
            limit + side * 0.01 * (abs(limit) or 1) if math.isfinite(limit) else rest + side
        )
    return tuple(commands)


def _require(holds: bool, rule: str) -> None:
    if not holds:
        raise BrokenContract(rule)
