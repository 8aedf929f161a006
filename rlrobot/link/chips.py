"""The boards, and what each pin of their chips can do. Pins have Arduino's numbers.

firmware/cart/src/boards has the same tables for the compiler.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple, TypeAlias

BoardName: TypeAlias = Literal["uno", "nano", "mega"]
Need: TypeAlias = Literal["digital", "pwm", "edges", "analog"]

LED_PIN = 13
RESERVED = {0: "USB uses it", 1: "USB uses it", LED_PIN: "the bootloader blinks it"}


class BoardType(NamedTuple):
    title: str
    mcu: str
    fqbn: str  # its name to Arduino's tools
    ports: list[str]  # Each digital pin's port and bit, such as B1.
    analog: range
    pwm: dict[int, str]  # timer and channel, such as 1A
    edges: dict[int, str]  # the interrupt that a change of level calls
    sda: int
    scl: int

    def label(self, pin: int) -> str:
        """As printed on the board."""
        return f"A{pin - self.analog.start}" if pin >= self.analog.start else f"D{pin}"

    def number(self, pin: int | str) -> int:
        """Of 9, "D9" or "A0". The board may have no such pin."""
        if isinstance(pin, int):
            return pin
        return int(pin.lstrip("AD")) + (self.analog.start if pin.startswith("A") else 0)

    def serving(self, need: Need) -> list[int]:
        able = {"digital": range(len(self.ports)), "analog": self.analog}
        pins: Iterable[int] = {**able, "pwm": self.pwm, "edges": self.edges}[need]
        return sorted(set(pins) - RESERVED.keys())

    def listed(self, pins: Iterable[int]) -> str:
        """Such as "D3, D22 to D53, A0"."""
        words = []
        for _, run in groupby(enumerate(pins), lambda at: (at[1] - at[0], at[1] in self.analog)):
            labels = [self.label(pin) for _, pin in run]
            words += [f"{labels[0]} to {labels[-1]}"] if len(labels) > 3 else labels
        return ", ".join(words)

    def timer_of(self, pin: int) -> int:
        return int(self.pwm[pin][0])

    def tick_timer(self, pwm_pins: Iterable[int]) -> int:
        """A timer that these pins leave free, to count milliseconds."""
        taken = set(map(self.timer_of, pwm_pins))
        return next(timer for timer in (2, 0, 1) if timer not in taken)


def _ports(runs: str) -> list[str]:
    return [run[0] + bit for run in runs.split() for bit in run[1:]]


def _group(interrupt: str, pins: Iterable[int]) -> dict[int, str]:
    return dict.fromkeys(pins, interrupt)


_UNO = BoardType(
    title="Uno",
    mcu="atmega328p",
    fqbn="arduino:avr:uno",
    ports=_ports("D01234567 B012345 C012345"),
    analog=range(14, 20),
    pwm={3: "2B", 5: "0B", 6: "0A", 9: "1A", 10: "1B", 11: "2A"},
    edges={2: "INT0", 3: "INT1"}
    | _group("PCINT2", range(4, 8))
    | _group("PCINT0", range(8, 14))
    | _group("PCINT1", range(14, 20)),
    sda=18,
    scl=19,
)
_MEGA = BoardType(
    title="Mega 2560",
    mcu="atmega2560",
    fqbn="arduino:avr:mega:cpu=atmega2560",
    ports=_ports(
        "E0145 G5 E3 H3456 B4567 J10 H10 D3210 A01234567 C76543210 D7 G210 L76543210 B3210 "
        "F01234567 K01234567"
    ),
    analog=range(54, 70),
    pwm=dict(
        zip(
            [*range(2, 14), 44, 45, 46],
            "3B 3C 0B 3A 4A 4B 4C 2B 2A 1A 1B 0A 5C 5B 5A".split(),  # noqa: SIM905
            strict=True,
        )
    ),
    edges={2: "INT4", 3: "INT5", 18: "INT3", 19: "INT2", 20: "INT1", 21: "INT0"}
    | _group("PCINT0", [*range(10, 14), *range(50, 54)])
    | _group("PCINT1", [14, 15])
    | _group("PCINT2", range(62, 70)),
    sda=20,
    scl=21,
)
BOARD_TYPES: dict[BoardName, BoardType] = {
    "uno": _UNO,
    "nano": _UNO._replace(title="Nano", analog=range(14, 22)),  # A6 and A7 are analog only.
    "mega": _MEGA,
}
