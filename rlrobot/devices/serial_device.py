"""A robot at the end of a wire. Its firmware keeps it safe, and this paces on its readings."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import Thread
from typing import Generic, Literal, TypeAlias

from rlrobot.devices.deliveries import Deliveries
from rlrobot.devices.link_stats import LinkStats
from rlrobot.devices.protocol import Device, DeviceSpec, Reading
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.kernels import Numbers
from rlrobot.link.board import Board
from rlrobot.link.messages import FULL_DUTY, Action, Configure, Drive, RobotStatus
from rlrobot.link.ports import HeldPort, Port, is_emulated

NOTIFY_WAIT_S = 0.001
LATE_COMMANDS = 10  # in a row
MEASURING_S = 0.7

# What commands the motor. Unless it is the host, `step` ignores its command and only listens.
Driver: TypeAlias = Literal["host", "board", "none"]


class SerialDevice(Device, Generic[RobotStatus]):
    """Opening it moves nothing. `notify` gets what the person at the rig should know or do.

    `notify` is called in order but from other threads, so that a slow one delays no command.
    With `check_link`, a link that holds readings back is refused.
    """

    status_type: type[RobotStatus]
    endings: tuple[int, ...] = ()  # Faults by which the board ends its own policy's episode.

    def __init__(
        self,
        port: str,
        spec: DeviceSpec,
        limits: Configure,
        expected_delay_s: float,
        driver: Driver,
        notify: Callable[[str], None],
        check_link: bool,
    ) -> None:
        self.spec, self.driver, self._notify = spec, driver, notify
        self.is_physical = not is_emulated(port)
        self.stats = LinkStats()
        self._deliveries = Deliveries(spec.period_s, expected_delay_s)
        self._notifier: Thread | None = None
        self._ticks = self._late_commands = 0
        self._closed = False
        # It gets the sensors and the command at each tick of `reset`, and must be quick.
        self.while_preparing: Callable[[Numbers, Numbers], None] | None = None
        self._owns_port = not isinstance(port, HeldPort)
        self.port = port.borrow() if isinstance(port, HeldPort) else Port(port)
        self.board = Board(self.port, self.status_type)
        try:
            self.configure(replace(limits, resumes=self.port.is_resumed))
            if check_link and driver != "board" and (why := self.board.why_held_back()):
                raise BadInput(why)
        except BaseException:
            self._leave_port()
            raise

    @abstractmethod
    def prepare(self) -> None:
        """Bring the robot to the start of an episode. With the board as driver, start that."""

    @abstractmethod
    def sensors(self, status: RobotStatus) -> tuple[float, ...]:
        """In the units of `spec`."""

    @abstractmethod
    def checked(self, status: RobotStatus) -> RobotStatus:
        """`status`, unless it has a fault to raise."""

    def configure(self, limits: Configure) -> None:
        """Give the board these limits. Unless they resume, it forgets its homing and its fault."""
        self.limits = replace(limits, resumes=0)
        self._last: RobotStatus | None = None  # the status that the next command answers
        self.board.connect(limits)
        self._time_ms = self.board.status.time_ms

    def reset(self, seed: int | None = None) -> Reading:
        if self._closed:
            raise DeviceFault(f"The {self.spec.robot} is closed. Open it again.")
        with self._stopping_on_error():
            self._last, self._late_commands = None, 0
            self._deliveries.restart()
            if not self.board.connected:
                self.configure(self.limits)
            if self.driver == "none":
                self.board.watch()
            else:
                self.board.listener = self._report_preparation
                try:
                    self.prepare()
                finally:
                    self.board.listener = None
            return self._reading(self.board.status)

    def step(self, command: Sequence[float]) -> Reading:
        with self._stopping_on_error():
            if self._last is None:
                raise DeviceFault(f"The {self.spec.robot} is stopped. Call reset() before step().")
            ticks, bad_frames = self._ticks, self.board.bad_frames
            status = self._next_status(self._last, command)
            reading = self._reading(status)
            self.stats.add(status, self._ticks - ticks, self.board.bad_frames - bad_frames)
            self._check_delay(status)
            return reading

    def stop(self) -> None:
        self._last = None
        if self.board.connected and not self._closed:
            with suppress(DeviceFault):  # A board that cannot be told brakes by itself.
                self.board.request(Action.STOP)

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._closed = True
            self._leave_port()
        if self._notifier:
            self._notifier.join()

    def was_obeyed(self) -> bool:
        return self._deliveries.obeyed

    def delivered(self, reading: Reading) -> Sequence[Sequence[float]]:
        if self.driver == "host":
            return [(duty,) for duty in self._deliveries.settled]
        return [(self.board.arrived[0].duty / FULL_DUTY,)]

    def status(self) -> str:
        return f"bad {self.stats.bad_frames}  load {self.stats.motor_load:.2f}"

    def diagnostics(self) -> dict[str, float]:
        return self.stats.summary()

    def gauges(self) -> dict[str, float]:
        """Of the last period. The delay is 0 if no command arrived in it."""
        status = self.board.status
        return {"load": math.sqrt(status.load_squared) / 100, "delay_s": status.delay_10us / 1e5}

    def poke(self, strength: float) -> None:
        self.port.poke(strength)

    def measure_delay_s(self) -> float:
        """The median time from a sample to its command's arrival. Nothing moves."""
        delays = self.board.delays_s(math.ceil(MEASURING_S / self.spec.period_s))
        return delays[len(delays) // 2]

    def tell(self, message: str) -> None:
        def deliver(earlier: Thread | None) -> None:
            if earlier:
                earlier.join()
            self._notify(message)

        self._notifier = Thread(target=deliver, args=(self._notifier,), daemon=True)
        self._notifier.start()
        self._notifier.join(NOTIFY_WAIT_S)

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stop()
            raise

    def _leave_port(self) -> None:
        if self._owns_port:
            self.port.close()

    def _report_preparation(self, status: RobotStatus) -> None:
        if self.while_preparing:
            self.while_preparing(self.sensors(status), (status.duty / FULL_DUTY,))

    def _next_status(self, last: RobotStatus, command: Sequence[float]) -> RobotStatus:
        if self.driver == "none":  # No fault matters: a hand may well press a switch.
            return self.board.watch()
        if self.driver == "board":
            self.checked(last)  # The task has not seen the episode end, and so it is a fault.
            status = self.board.watch()
            return status if status.fault in self.endings else self.checked(status)
        (duty,) = self.spec.limited(command)
        self.board.send(Drive(last.sequence, round(duty * FULL_DUTY)))
        status = self.checked(self.board.next_status())
        self._deliveries.follow(last, duty, self.board.arrived)
        return status

    def _check_delay(self, status: RobotStatus) -> None:
        if not status.delay_10us:
            return
        delay_ms = status.delay_10us / 100
        self._late_commands = self._late_commands + 1 if delay_ms >= self.limits.late_ms else 0
        if self._late_commands >= LATE_COMMANDS:
            raise DeviceFault(
                f"Commands reach the board {delay_ms:.0f} ms after their readings, too late to "
                "obey. Close busy programs, or set the rig's delay_s to that and train again."
            )

    def _reading(self, status: RobotStatus) -> Reading:
        self._ticks += (status.time_ms - self._time_ms) % 2**32 // self.limits.period_ms
        self._time_ms, self._last = status.time_ms, status
        time_s = self._ticks * self.limits.period_ms / 1000
        return Reading(time_s, self.sensors(status), (status.duty / FULL_DUTY,))
