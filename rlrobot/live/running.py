"""Shows a device as it is run. For a real one, a tick costs one row in a ring buffer."""

import math
import time
from collections.abc import Callable, Sequence

from rlrobot.control.trace import Trace, offered
from rlrobot.devices.protocol import Device
from rlrobot.devices.serial_device import SerialDevice
from rlrobot.errors import BadInput
from rlrobot.kernels import Numbers
from rlrobot.live.heat_maps import heat_maps
from rlrobot.live.pace import Pace
from rlrobot.live.replay import visits_of
from rlrobot.live.simulation import window_s
from rlrobot.live.subject import TIME, Slider, Subject, drawing_of

ENDING_S = 1 / 3  # An episode's last pose is held for this long.


class Running:
    def __init__(self, device: Device, trace: Trace, is_watched: Callable[[], bool]) -> None:
        spec, task = device.spec, trace.task
        is_onboard = isinstance(device, SerialDevice) and device.driver == "board"
        target = None if is_onboard else _target_of(trace)
        trace.attach(spec, device)
        self._period_s, self._is_watched = spec.period_s, is_watched
        self._poke = None if device.is_physical else offered(device, "poke")
        self._unknown = (math.nan,) * len(trace.channels)
        self.driven = 0.0  # When the last tick came.
        source = "emulator" if isinstance(device, SerialDevice) else "simulator"
        self.subject = Subject(
            title=task.name if task else spec.robot,
            source=f"real {spec.robot}" if device.is_physical else source,
            channels=(TIME, *spec.sensors, *spec.commands, *trace.channels),
            drawing=drawing_of(task, task.sensors) if task else trace.drawing,
            window=window_s(spec.period_s),
            pace=None if device.is_physical else Pace(is_watched),
            can_poke=self._poke is not None,
            target=target,
            law=trace.law,
        )
        if task and (policy := trace.policy):
            self.subject.stages = heat_maps(task, policy.stages, visits_of(policy))
        if isinstance(device, SerialDevice):
            device.while_preparing = self._show_preparation

    def show(self, row: Sequence[float], ticks: int) -> None:
        """An episode's last row lasts no tick."""
        subject, seconds = self.subject, ticks * self._period_s or ENDING_S
        subject.add(row, seconds)
        self.driven = time.monotonic()
        if subject.pace:
            subject.pace.wait(seconds)
            subject.hand_over_pokes(self._poke)

    def _show_preparation(self, sensors: Numbers, applied: Numbers) -> None:
        self.subject.add((0.0, *sensors, *applied, *self._unknown), self._period_s)
        self.subject.pokes.clear()
        if self.subject.pace and self._is_watched():
            self.subject.pace.wait(self._period_s)


def _target_of(trace: Trace) -> Slider | None:
    """Whether a controller takes a target is found by giving it one, before anything moves."""
    if not (trace.task and trace.law and (span := trace.task.target_range)):
        return None
    target = getattr(trace.source, "target", 0.0) if trace.target is None else trace.target
    if not (isinstance(target, int | float) and span[0] <= target <= span[1]):
        return None
    try:
        trace.aim(span[1])
    except BadInput:
        return None
    trace.aim(target)
    return Slider(*span, lambda: trace.target or 0.0, trace.aim)
