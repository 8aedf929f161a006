"""The cart at the end of a wire. The firmware keeps it safe; this paces on its readings."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Thread

from rlrobot.devices.deliveries import Deliveries
from rlrobot.devices.link_stats import LinkStats
from rlrobot.devices.protocol import Device, Reading
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link.board import Board
from rlrobot.link.messages import FULL_DUTY, Action, Configure, Drive, Fault, Flag, Mode, Status
from rlrobot.link.ports import Port, is_emulated
from rlrobot.rig import Rig
from rlrobot.robots.pendulum.hardware.drift import PoleDrift
from rlrobot.robots.pendulum.hardware.faults import BoardFault
from rlrobot.robots.pendulum.hardware.limits import limits_of, span_m
from rlrobot.robots.pendulum.hardware.takeover import LIFT_PATIENCE_S, Takeover
from rlrobot.robots.pendulum.spec import Start, cart_spec

SETTLING_HINT_S = 3.0
NOTIFY_WAIT_S = 0.001
LATE_COMMANDS = 10  # in a row
MEASURING_S = 0.7


class SerialCart(Device):
    """Opening it moves nothing. `notify` gets what the person at the rig should know or do.

    `notify` is called in order but from other threads, so that a slow one delays no command.
    The firmware holds the motor to `max_duty`, and what `step` asks for to `max_command` too.
    With `check_link`, a link that holds readings back is refused.
    """

    needs_prompt_readings = True

    def __init__(
        self,
        port: str,
        rig: Rig,
        period_s: float,
        *,
        start: Start = "upright",
        max_duty: float = 1.0,
        max_command: float = 1.0,
        notify: Callable[[str], None] = lambda message: None,
        check_link: bool = True,
    ) -> None:
        self.limits = limits_of(rig, period_s, max_duty, max_command)
        self.spec = cart_spec(rig, period_s)
        self.rig, self.start = rig, start
        self.is_physical = not is_emulated(port)
        self.starts_by_hand = start == "upright"
        self.stats = LinkStats()
        self._deliveries = Deliveries(period_s, rig.link.delay_s)
        self._drift = PoleDrift(period_s)
        self._told_of_drift = False
        self._notify = notify
        self._notifier: Thread | None = None
        self._raised = Fault.NONE
        self._last: Status | None = None  # the status that the next command answers
        self._ticks = self._late_commands = 0
        self._closed = False
        self.port = Port(port)
        self.board = Board(self.port)
        try:
            self._connect()
            if check_link and self.needs_prompt_readings and (why := self.board.why_held_back()):
                raise BadInput(why)
        except BaseException:
            self.port.close()
            raise

    def reset(self, seed: int | None = None) -> Reading:
        """Home if need be, and wait for the pole. This clears a fault that has been raised."""
        if self._closed:
            raise DeviceFault("The cart is closed. Open it again.")
        with self._stopping_on_error():
            self._recover()
            if not self.board.status.flags & Flag.HOMED:
                self.home()
            elif self.start == "upright":
                self._manoeuvre(Action.CENTRE)
            if self.start == "upright":
                self._await_lift()
            else:
                self._tell("Bringing the pole to rest.")
                self._manoeuvre(Action.CALM)
            self._late_commands = 0
            self._deliveries.restart()
            self._drift.interrupt()
            return self._reading(self.board.status)

    def configure(self, limits: Configure) -> None:
        """Give the board other limits. It forgets its homing and its fault."""
        self.limits, self._last = limits, None
        self._connect()

    def home(self) -> None:
        self._tell("Homing: the cart creeps to both ends. Let the pole hang freely.")
        self._drift.rezero()
        with self._stopping_on_error():
            self._manoeuvre(Action.HOME)

    def measure_delay_s(self) -> float:
        """The median time from a sample to its command's arrival. Nothing moves."""
        delays = self.board.delays_s(math.ceil(MEASURING_S / self.spec.period_s))
        return delays[len(delays) // 2]

    def step(self, command: Sequence[float]) -> Reading:
        with self._stopping_on_error():
            if self._last is None:
                raise DeviceFault("The cart is stopped. Call reset() before step().")
            ticks, bad_frames = self._ticks, self.board.bad_frames
            status = self._answer(self._last, command)
            reading = self._reading(status)
            self.stats.add(status, self._ticks - ticks, self.board.bad_frames - bad_frames)
            self._check_delay(status)
            self._check_drift(reading.sensors[1])
            return reading

    def was_obeyed(self) -> bool:
        return self._deliveries.obeyed

    def delivered(self, reading: Reading) -> Sequence[Sequence[float]]:
        return [(duty,) for duty in self._deliveries.settled]

    def stop(self) -> None:
        self._last = None
        if self.board.connected and not self._closed:
            with suppress(DeviceFault):  # a board that cannot be told brakes by itself
                self.board.request(Action.STOP)

    def status(self) -> str:
        return f"bad {self.stats.bad_frames}  load {self.stats.motor_load:.2f}"

    def diagnostics(self) -> dict[str, float]:
        stats = self.stats
        figures = {
            "bad_frames": stats.bad_frames,
            "delay_median_s": stats.delay_s(50),
            "delay_p99_s": stats.delay_s(99),
            "delay_max_s": stats.delay_s(100),
            "motor_load": stats.motor_load,
            "angle_drift_rad": self._drift.drift_rad,
        }
        return {name: value for name, value in figures.items() if value is not None}

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._closed = True
            self.port.close()
        if self._notifier:
            self._notifier.join()

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stop()
            raise

    def _answer(self, last: Status, command: Sequence[float]) -> Status:
        """Answer the last status, and wait for the next."""
        (duty,) = self.spec.limited(command)
        self.board.send(Drive(last.sequence, round(duty * FULL_DUTY)))
        status = self.checked(self.board.next_status())
        self._deliveries.follow(last, duty, self.board.arrived)
        return status

    def _connect(self) -> None:
        self.board.connect(self.limits)
        self._time_ms = self.board.status.time_ms

    def _recover(self) -> None:
        self._last = None
        if not self.board.connected:
            self._connect()
        status = self.board.request(Action.STOP)
        # Silence and a fall only say how the last episode ended.
        if status.fault and status.fault in (self._raised, Fault.SILENCE, Fault.FELL):
            status = self.board.request(Action.CLEAR)
        self._raised = Fault.NONE
        if self.checked(status).flags & Flag.HOT:
            self._tell("The motor is hot. Resting it.")
            while self.checked(self.board.watch()).flags & Flag.HOT:
                pass

    def _manoeuvre(self, action: Action) -> None:
        """Have the board move the cart. The firmware bounds the time that it takes."""
        hint_s = self.port.clock_s() + SETTLING_HINT_S
        status = self.board.request(action)
        while self.checked(status).mode != Mode.IDLE:
            if status.mode == Mode.SETTLING and self.port.clock_s() > hint_s:
                self._tell("The pole is swinging widely. Steady it, and let it hang.")
                hint_s = math.inf
            status = self.board.watch()

    def _await_lift(self) -> None:
        self.checked(self.board.request(Action.ASK_FOR_LIFT))
        self._tell("Lift the pole upright and hold it still.")
        takeover = Takeover.of(self.rig, self.spec.period_s)
        angles: deque[int] = deque(maxlen=takeover.readings)
        hinted = False
        deadline_s = self.port.clock_s() + LIFT_PATIENCE_S
        while self.port.clock_s() < deadline_s:
            status = self.checked(self.board.watch())
            angles.append(self._from_upright(status.angle))
            if abs(angles[-1]) > takeover.tilt:
                angles.clear()
            elif len(angles) == angles.maxlen and max(angles) - min(angles) <= takeover.wobble:
                if abs(status.position) <= takeover.reach:
                    self._tell("Let go!")
                    return
                if not hinted:
                    self._tell("Slide the cart to mid-rail.")
                    hinted = True
        raise DeviceFault(
            f"The pole was not held upright and still within {LIFT_PATIENCE_S:.0f} s. "
            "If it was, check the rig's counts_per_rev. Then run again."
        )

    def checked(self, status: Status) -> Status:
        """`status`, unless it bears a fault."""
        if not status.fault:
            return status
        self._raised = Fault(status.fault)
        detail = ""
        if self._raised == Fault.WRONG_TRAVEL:
            found_m = self.board.survey().span / self.rig.cart.counts_per_m
            detail = f"The switches are {found_m:.3f} m apart, not {span_m(self.rig):.3f} m."
            if not self.is_physical:
                detail += ' To emulate another cart than the reference, use "emu://?rig=RIG".'
        elif self._raised == Fault.END_SWITCH and self._last and not status.flags & Flag.HOMED:
            short_m = span_m(self.rig) / 2 - abs(status.position) / self.rig.cart.counts_per_m
            detail = (
                f"The cart's encoder put it {short_m:.2f} m from a switch. If the cart was at one, "
                "that encoder has drifted: check the pulley's screws and the belt's tension."
            )
        raise BoardFault(self._raised, detail)

    def _check_drift(self, angle_rad: float) -> None:
        self._drift.add(angle_rad)
        if self._drift.is_noticeable and not self._told_of_drift:
            self._told_of_drift = True
            self._tell(
                "The pole's encoder drifts: upright no longer reads as it did. "
                "Check its shaft's coupling, its pull-ups and its ground."
            )

    def _check_delay(self, status: Status) -> None:
        if not status.delay_10us:
            return
        delay_ms = status.delay_10us / 100
        self._late_commands = self._late_commands + 1 if delay_ms >= self.limits.late_ms else 0
        if self._late_commands >= LATE_COMMANDS:
            raise DeviceFault(
                f"Commands reach the board {delay_ms:.0f} ms after their readings, too late to "
                "obey. Close busy programs, or set the rig's delay_s to that and train again."
            )

    def _reading(self, status: Status) -> Reading:
        self._ticks += (status.time_ms - self._time_ms) % 2**32 // self.limits.period_ms
        self._time_ms, self._last = status.time_ms, status
        position_m = status.position / self.rig.cart.counts_per_m
        angle_rad = self._from_upright(status.angle) / self.rig.pole.counts_per_rev * math.tau
        time_s = self._ticks * self.limits.period_ms / 1000
        return Reading(time_s, (position_m, angle_rad), (status.duty / FULL_DUTY,))

    def _from_upright(self, from_hanging: int) -> int:
        """In counts, wrapped as the angle is."""
        turn = self.rig.pole.counts_per_rev
        return turn // 2 - (-from_hanging) % turn

    def _tell(self, message: str) -> None:
        def deliver(earlier: Thread | None) -> None:
            if earlier:
                earlier.join()
            self._notify(message)

        self._notifier = Thread(target=deliver, args=(self._notifier,), daemon=True)
        self._notifier.start()
        self._notifier.join(NOTIFY_WAIT_S)
