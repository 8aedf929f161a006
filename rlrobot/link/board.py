"""The host's side of the protocol: the handshake, requests, and the newest status."""

from collections.abc import Callable, Iterator
from statistics import median
from typing import Generic, TypeVar, cast

from rlrobot.errors import DeviceFault
from rlrobot.link import sketch_messages
from rlrobot.link.frames import FrameReader, frame
from rlrobot.link.latency import latency_advice
from rlrobot.link.messages import (
    FULL_DUTY,
    VERSION,
    Action,
    Configure,
    Drive,
    Echo,
    Hello,
    Message,
    Ping,
    Request,
    RobotStatus,
    pack,
    unpack,
)
from rlrobot.link.ports import Port

BOOT_S = 6.0  # opening a port resets the board, and its bootloader takes up to 2 s
SILENCE_S = 0.5
ANSWER_S = 2.0
RESEND_S = 0.06
PING_S = 0.015
TIMED_STATUSES = 16
TIMING_TRIES = 7
ALIKE = 1.25  # A latency timer holds alike in every try, and a busy computer does not.
LONGEST_HOLD_S = 0.007  # An Uno's bridge holds a status for up to 4.1 ms.

Reply = TypeVar("Reply", bound=Message)


class Board(Generic[RobotStatus]):
    """Every call that waits sends pings meanwhile, and raises `DeviceFault` on a timeout."""

    hello: Hello
    status: RobotStatus

    def __init__(self, port: Port, status_type: type[RobotStatus]) -> None:
        self.port, self._status_type = port, status_type
        self.connected = False
        self.bad_frames = 0  # in both directions
        self.arrived: list[RobotStatus] = []  # those read together, with the newest last
        self.listener: Callable[[RobotStatus], None] | None = None  # gets what `watch` does
        self._reader = FrameReader()
        self._sent_s = 0.0
        self._request_number = 0
        self._replies: dict[type[Message], Message | None] = {}

    def greet(self) -> Hello:
        """Wait for the firmware through the bootloader's silence and junk, and start it afresh."""
        self.connected = False
        for message in self._newest_messages():
            # Only the firmware is ever answered: a bootloader might take a frame for a command.
            if isinstance(message, Hello):
                self.hello = message
                self._check_version(message)
                return message
            if isinstance(message, self._status_type):
                self.send(Request((message.acknowledged + 1) % 256, Action.RESTART))
        raise DeviceFault(
            f"No rlrobot firmware answers on {self.port.name}. Check that this is the robot's "
            "port and that its cable is sound, and upload the firmware with `rlrobot flash`."
        )

    def connect(self, configure: Configure) -> None:
        """The board forgets its homing and its fault, and takes these limits."""
        is_sketch = self.greet().bridge == sketch_messages.Constant.BRIDGE
        if is_sketch and self._status_type is not sketch_messages.Status:
            raise DeviceFault(
                f"The board on {self.port.name} runs a sketch of your own. Give its --task, or "
                "upload this robot's firmware with `rlrobot flash`."
            )
        self.send(configure)
        for message in self._newest_messages():
            if isinstance(message, self._status_type):
                self.status, self.connected = message, True
                self._request_number = message.acknowledged
                return
            self.send(configure)
        raise self._deaf()

    def send(self, message: Message) -> None:
        self.port.write(frame(pack(message)))
        self._sent_s = self.port.clock_s()

    def next_status(self, patience_s: float = SILENCE_S) -> RobotStatus:
        """The newest status, waiting for one if all have been seen."""
        deadline_s = self.port.clock_s() + patience_s
        while not self._take(self._receive()):
            now_s = self.port.clock_s()
            if now_s > deadline_s:
                self.connected = False
                raise DeviceFault(
                    f"The board on {self.port.name} has gone silent: it has restarted, hung or "
                    "lost its cable. Check its power and the cable, then run again to home it."
                )
            if now_s - self._sent_s > PING_S:
                self.send(Ping())
        return self.status

    def watch(self, patience_s: float = SILENCE_S) -> RobotStatus:
        """`next_status`, for a host that has no command to send."""
        if self.port.clock_s() - self._sent_s > PING_S:
            self.send(Ping())
        status = self.next_status(patience_s)
        if self.listener:
            self.listener(status)
        return status

    def drive(self, duty: float) -> RobotStatus:
        """Answer the newest status with a command, and wait for the next."""
        self.send(Drive(self.status.sequence, round(duty * FULL_DUTY)))
        return self.next_status()

    def request(self, action: int) -> RobotStatus:
        """The first status after the board has taken the request."""
        self._request_number = (self._request_number + 1) % 256
        request = Request(self._request_number, action)
        self._repeat(lambda: self.send(request), lambda: self.status.acknowledged == request.number)
        return self.status

    def ask(self, action: int, reply: type[Reply]) -> Reply:
        """The message with which the board answers this request."""
        self._replies[reply] = None
        self._repeat(lambda: self.request(action), lambda: self._replies[reply] is not None)
        return cast(Reply, self._replies[reply])

    def delays_s(self, ticks: int) -> list[float]:
        """The delays that commands would have had in this many periods, shortest first."""
        delays, status = [], self.watch(ANSWER_S)
        for _ in range(ticks):
            self.send(Echo(status.sequence))
            status = self.next_status(ANSWER_S)
            delays += [each.delay_10us / 100_000 for each in self.arrived if each.delay_10us]
        if not delays:
            raise self._deaf()
        return sorted(delays)

    def why_held_back(self) -> str | None:
        """The cause and what to do, if statuses are held up on their way here. Nothing moves."""
        holds_s = []
        for _ in range(TIMING_TRIES):
            holds_s.append(self._hold_s())
            if holds_s[-1] <= LONGEST_HOLD_S:
                return None
        if (hold_s := median(holds_s)) > ALIKE * min(holds_s):
            return None
        return (
            f"Readings from {self.port.name} are held back by {hold_s * 1000:.0f} ms at times, too "
            "unevenly to drive or record by. Unless this computer is very busy, the cause is the "
            "latency timer of an FTDI USB bridge, as on a genuine Nano, which is 16 ms by default. "
            + latency_advice(self.port.name)
        )

    def _hold_s(self) -> float:
        """How much longer than the quickest status the slowest fifth take to come."""
        first_ms, ages_s = self.status.time_ms, list[float]()
        while len(ages_s) < TIMED_STATUSES:
            self.watch(ANSWER_S)
            now_s = self.port.clock_s()
            ages_s += [now_s - (each.time_ms - first_ms) % 2**32 / 1000 for each in self.arrived]
        return sorted(ages_s)[len(ages_s) * 4 // 5] - min(ages_s)

    def _deaf(self) -> DeviceFault:
        self.connected = False
        return DeviceFault(
            f"The board on {self.port.name} talks but does not hear, or hears far too late. "
            "Try another USB cable, and keep it away from the motor's wires."
        )

    def _newest_messages(self) -> Iterator[Message]:
        deadline_s = self.port.clock_s() + BOOT_S
        while self.port.clock_s() < deadline_s:
            yield from self._receive()[-1:]

    def _repeat(self, ask: Callable[[], object], answered: Callable[[], bool]) -> None:
        began_s = resend_s = self.port.clock_s()
        while not answered():
            now_s = self.port.clock_s()
            if now_s > began_s + ANSWER_S:
                raise self._deaf()
            if now_s >= resend_s:
                resend_s = now_s + RESEND_S
                ask()
            self.watch()

    def _receive(self) -> list[Message]:
        data = self.port.read(wait=True)
        while more := self.port.read(wait=False):  # a backlog may come in several pieces
            data += more
        before = self._reader.bad_frames
        expected: list[type[Message]] = [Hello, self._status_type, *self._replies]
        messages = [unpack(payload, expected) for payload in self._reader.feed(data)]
        self.bad_frames += self._reader.bad_frames - before + messages.count(None)
        return [message for message in messages if message is not None]

    def _take(self, messages: list[Message]) -> bool:
        """True if there is a new status among the messages."""
        self.arrived = []
        for message in messages:
            if isinstance(message, self._status_type) and message.sequence != self.status.sequence:
                self.bad_frames += (message.bad_frames - self.status.bad_frames) % 256
                self.status = message
                self.arrived.append(message)
            elif type(message) in self._replies:
                self._replies[type(message)] = message
            elif isinstance(message, Hello):
                self.connected = False
                raise DeviceFault(
                    "The board restarted and lost its homing. The usual causes are a dip in its "
                    "supply and noise from the motor. Check the grounds, then run again to home it."
                )
        return bool(self.arrived)

    def _check_version(self, hello: Hello) -> None:
        if hello.version != VERSION:
            raise DeviceFault(
                f"The firmware on {self.port.name} speaks version {hello.version} of the protocol, "
                f"and this rlrobot version {VERSION}. Upload its firmware with `rlrobot flash`."
            )
