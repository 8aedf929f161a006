"""What travels in a frame. firmware/cart/src/messages.h is the board's side."""

from enum import IntEnum, IntFlag, auto
from struct import Struct
from typing import NamedTuple, TypeAlias

VERSION = 2
BAUD = 500_000
FULL_DUTY = 800
BRIDGES = ("pwm-dir", "two-pwm")  # by `Hello.two_pwm_inputs`


class Action(IntEnum):
    RESTART = 0
    STOP = auto()
    CLEAR = auto()
    HOME = auto()
    CENTRE = auto()
    CALM = auto()
    ASK_FOR_LIFT = auto()
    REPORT = auto()
    PLAY = auto()


class Mode(IntEnum):
    IDLE = 0
    RUNNING = auto()
    SETTLING = auto()
    NUDGING = auto()
    BACKING = auto()
    SEEKING_HIGH = auto()
    SEEKING_LOW = auto()
    LAUNCHING = auto()
    SLIDING = auto()
    STOPPING = auto()
    CENTRING = auto()
    ZEROING = auto()
    CALMING = auto()


class Fault(IntEnum):
    NONE = 0
    SILENCE = auto()
    STOP_BUTTON = auto()
    END_SWITCH = auto()
    STALL = auto()
    CART_JUMP = auto()
    POLE_JUMP = auto()
    HOT = auto()
    NO_SWITCH = auto()
    WRONG_TRAVEL = auto()
    POLE_STUCK = auto()
    POLE_RESTLESS = auto()
    NOT_HOMED = auto()
    POLE_FROZEN = auto()
    FELL = auto()
    GAVE_UP = auto()
    WRONG_WAY = auto()
    COASTS = auto()


class Flag(IntFlag):
    SWITCH_A = auto()
    SWITCH_B = auto()
    STOP_BUTTON = auto()
    HOMED = auto()
    HOT = auto()


class Wiring(IntFlag):
    CART_REVERSED = auto()
    POLE_REVERSED = auto()
    SWITCH_A_IS_HIGH = auto()


class Hello(NamedTuple):
    """From a board that waits for `Configure`. Every version starts with these two bytes."""

    version: int
    two_pwm_inputs: int
    policy: int = 0  # the built-in policy's fingerprint


class Status(NamedTuple):
    """From the board, each period. Once homed, counts start at mid-rail and at hanging."""

    sequence: int
    time_ms: int
    position: int
    angle: int
    duty: int
    delay_10us: int
    load_squared: int
    mode: int
    fault: int
    flags: int
    acknowledged: int
    bad_frames: int


class Survey(NamedTuple):
    """What homing found: the counts from switch to switch, and the `Wiring`."""

    span: int
    wiring: int


class Configure(NamedTuple):
    """A rig's limits. Lengths are in the cart's counts, and duties in parts of `FULL_DUTY`."""

    period_ms: int
    late_ms: int
    max_command: int
    creep_duty: int
    stall_duty: int
    dead_band: int
    max_load: int
    shortest_span: int
    longest_span: int
    brake_line: int
    braking_ms: int
    stall_ms: int
    centimetre: int
    cart_jump: int
    coupling: int
    launch_duty: int
    launch_moved: int
    longest_slide: int
    revolution: int
    swing_ms: int
    creep_speed: float
    duty_per_speed: float
    servo_per_s: float
    swing_per_count: float


class Request(NamedTuple):
    """Sent until a `Status` acknowledges its number, and obeyed once."""

    number: int
    action: int


class Drive(NamedTuple):
    """The answer to the `Status` with this sequence number. It is never sent again."""

    sequence: int
    duty: int


class Ping(NamedTuple):
    """Says only that the host is alive."""


class Echo(NamedTuple):
    """Answers a `Status` as a `Drive` would, so that the delay is measured with the motor off."""

    sequence: int


Message: TypeAlias = Hello | Status | Survey | Configure | Request | Drive | Ping | Echo

# In the order of their kinds, which count from 1.
LAYOUTS: dict[type[Message], Struct] = {
    Hello: Struct("<BBI"),
    Status: Struct("<HIiihHHBBBBB"),
    Survey: Struct("<iB"),
    Configure: Struct("<BBhhhhhiiiHHhhhhhiiHffff"),
    Request: Struct("<BB"),
    Drive: Struct("<Hh"),
    Ping: Struct("<"),
    Echo: Struct("<H"),
}
_KINDS = {message: bytes([kind]) for kind, message in enumerate(LAYOUTS, start=1)}
_MESSAGES = {kind: message for message, kind in _KINDS.items()}


def pack(message: Message) -> bytes:
    return _KINDS[type(message)] + LAYOUTS[type(message)].pack(*message)


def unpack(payload: bytes) -> Message | None:
    """The message, or None if its kind or its length is unknown."""
    message = _MESSAGES.get(payload[:1])
    if message is Hello and len(payload) > 2 and payload[1] != VERSION:
        return Hello(payload[1], int(payload[2] == 1))
    if message is None or len(payload) != 1 + LAYOUTS[message].size:
        return None
    return message._make(LAYOUTS[message].unpack_from(payload, 1))
