"""Any robot whose board runs a sketch of its owner's, built on firmware/sketch/rlrobot.h."""

from collections.abc import Callable, Sequence
from struct import Struct
from typing import Any, NamedTuple

from rlrobot.devices.protocol import Channel, DeviceSpec, Reading
from rlrobot.devices.serial_device import SerialDevice
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link.messages import FULL_DUTY, Action, Configure, Hello
from rlrobot.link.ports import is_emulated
from rlrobot.link.sketch_messages import ChannelInfo, Constant, Drive, Fault, Status

SHORTEST_PERIOD_MS, LONGEST_PERIOD_MS = 10, 200
LATE_MS = 20  # after the period that a command was meant for
USUAL_DELAY_S = 0.005
READINGS, DUTIES = Struct(f"<{Constant.MAX_SENSORS}f"), Struct(f"<{Constant.MAX_COMMANDS}h")
FAULTS = {
    Fault.SILENCE: "it heard nothing from this computer for 100 ms. Close busy programs",
    Fault.TRIPPED: "its sketch called rlrobot::trip(). Remove the cause",
    Fault.NOT_A_NUMBER: "a sensor's function returned no finite number. Check that sensor",
    Fault.TIMER_TAKEN: "its sketch used timer 2, which keeps the deadline. Move analogWrite() "
    "off pins 3 and 11, or 9 and 10 on a Mega",
}


class Outline(NamedTuple):
    """What a sketch says in its `Hello`."""

    period_ms: int
    sensors: int
    commands: int

    @classmethod
    def of(cls, hello: Hello) -> "Outline":
        outline = cls(*Struct("<HBB").unpack_from(hello.build))
        outline.check("The sketch")
        return outline

    def check(self, whose: str) -> None:
        if not (
            SHORTEST_PERIOD_MS <= self.period_ms <= LONGEST_PERIOD_MS
            and 1 <= self.sensors <= Constant.MAX_SENSORS
            and 1 <= self.commands <= Constant.MAX_COMMANDS
        ):
            raise BadInput(
                f"{whose} has {self}. A board serves 1 to {Constant.MAX_SENSORS} sensors and 1 to "
                f"{Constant.MAX_COMMANDS} commands, every {SHORTEST_PERIOD_MS} to "
                f"{LONGEST_PERIOD_MS} ms."
            )

    def __str__(self) -> str:
        sensors, commands = (
            f"{count} {noun}{'s' * (count != 1)}"
            for count, noun in ((self.sensors, "sensor"), (self.commands, "command"))
        )
        return f"{sensors} and {commands}, every {self.period_ms} ms"


class SerialSketch(SerialDevice[Status]):
    """A board whose channels are not those of `spec` is refused. `reset` moves nothing."""

    status_type = Status
    poke: Any = None  # The emulated physics is the user's, and takes no knock.

    def __init__(self, port: str, spec: DeviceSpec, notify: Callable[[str], None] = print) -> None:
        period_ms = round(spec.period_s * 1000)
        Outline(period_ms, len(spec.sensors), len(spec.commands)).check(f"The {spec.robot}")
        self._full = [max(-each.low, each.high) for each in spec.commands]
        limits = Configure(period_ms, period_ms + LATE_MS, FULL_DUTY, resumes=0)
        super().__init__(port, spec, limits, USUAL_DELAY_S, "host", notify, check_link=True)

    def configure(self, limits: Configure) -> None:
        """The board is checked at each connection, since another may have been plugged in."""
        hello, name = self.board.greet(), self.port.name
        if hello.bridge != Constant.BRIDGE:
            emulate = "Name your own Wiring: emu://?rig=FILE.py:NAME."
            raise BadInput(
                f"The board on {name} runs another robot's firmware, and no sketch for the "
                f"{self.spec.robot}. "
                + (emulate if is_emulated(name) else "Upload yours: rlrobot flash --sketch DIR.")
            )
        outline = Outline.of(hello)
        super().configure(limits)
        channels = [self._channel(index) for index in range(outline.sensors + outline.commands)]
        found = _layout(
            channels[: outline.sensors], channels[outline.sensors :], outline.period_ms / 1000
        )
        if found != (wanted := _layout(self.spec.sensors, self.spec.commands, self.spec.period_s)):
            self.board.connected = False
            raise BadInput(
                f"The sketch on {name} has {found}, but the simulator has {wanted}. "
                "Make them the same, in the same order."
            )

    def prepare(self) -> None:
        self.checked(self.board.request(Action.CLEAR))

    def sensors(self, status: Status) -> tuple[float, ...]:
        return READINGS.unpack(status.readings)[: len(self.spec.sensors)]

    def checked(self, status: Status) -> Status:
        if status.fault:
            raise DeviceFault(
                f"The {self.spec.robot}'s board has turned everything off: "
                f"{FAULTS[Fault(status.fault)]}, then run again."
            )
        return status

    def was_obeyed(self) -> Any:
        return None  # `applied` is the judge, since it has every command.

    def delivered(self, reading: Reading) -> Sequence[Sequence[float]]:
        return [reading.applied]

    def status(self) -> str:
        return f"bad {self.stats.bad_frames}"

    def diagnostics(self) -> dict[str, float]:
        return {key: value for key, value in self.stats.summary().items() if key != "motor_load"}

    def _channel(self, index: int) -> Channel:
        info = self.board.ask(Constant.DESCRIBE + index, ChannelInfo)
        if info.index != index:  # a late answer to the question before
            return self._channel(index)
        return Channel(info.name.rstrip(b"\0").decode(errors="replace"), "", info.low, info.high)

    def _next_status(self, last: Status, command: Sequence[float]) -> Status:
        duties = [0] * Constant.MAX_COMMANDS
        for index, value in enumerate(self.spec.limited(command)):
            duties[index] = round(value and value / self._full[index] * FULL_DUTY)
        self.board.send(Drive(last.sequence, DUTIES.pack(*duties)))
        try:
            status = self.board.next_status()
        except DeviceFault as fault:
            raise DeviceFault(
                f"The board on {self.port.name} has restarted or gone silent. Its watchdog does "
                "that if loop() or the sensors take over 15 ms. Else, check its power and cable."
            ) from fault
        return self.checked(status)

    def _reading(self, status: Status) -> Reading:
        applied = zip(DUTIES.unpack(status.duties), self._full, self.spec.commands, strict=False)
        return (
            super()
            ._reading(status)
            ._replace(
                applied=tuple(
                    min(max(duty * full / FULL_DUTY, each.low), each.high) if duty else 0.0
                    for duty, full, each in applied
                )
            )
        )


def _layout(sensors: Sequence[Channel], commands: Sequence[Channel], period_s: float) -> str:
    """To five digits, which a board's floats keep."""
    limits = (f"{name} from {low + 0.0:.5g} to {high + 0.0:.5g}" for name, _, low, high in commands)
    names = ", ".join(channel.name for channel in sensors)
    return f"sensors ({names}), commands ({', '.join(limits)}) and a period of {period_s:g} s"
