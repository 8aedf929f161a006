"""hardware.md's pin table, held to the firmware's source and to the compiled firmware's pins."""

import re
from pathlib import Path

import pytest

from rlrobot.link.build import SKETCH
from rlrobot.link.messages import Drive
from tests.hil.bench import emulated

ROOT = Path(__file__).parents[2]
ROWS = re.findall(r"^\| ([AD]\d.*?) \| (.*?) \|", (ROOT / "hardware.md").read_text(), re.M)
TABLE = {part: pins.split(", ") for pins, part in ROWS}
SOURCE = (SKETCH / "pins.h").read_text()


def pins_of(constant):
    """The Arduino names of a mask's bits. Port D is D0 to D7, B is D8 on, and C is A0 on."""
    bits = re.findall(r"P([BCD])(\d)", re.search(rf"{constant} = ([^,;]*)", SOURCE)[1])
    first = {"D": ("D", 0), "B": ("D", 8), "C": ("A", 0)}
    return [f"{first[port][0]}{first[port][1] + int(bit)}" for port, bit in bits]


def test_the_table_and_the_picture_name_the_firmware_s_pins():
    wired = {
        "kEncoders": TABLE["cart encoder"] + TABLE["pole encoder"],
        "kContacts": TABLE["end switches"] + TABLE["stop button"],
        "kStart": TABLE["start button"],
        "kDirection": TABLE["bridge direction"],
        "kForward": TABLE["bridge PWM"],
        "kReverse": TABLE["bridge reverse PWM"],
        "kCue": TABLE["cue"],
        "kLed": TABLE["board LED"],
    }
    assert {name: pins_of(name) for name in wired} == wired
    listed = {pin for pins in TABLE.values() for pin in pins}
    assert listed == {pin for pins in wired.values() for pin in pins}
    drawn = re.findall(r">([AD]\d+)<", (ROOT / "docs" / "wiring.svg").read_text())
    assert set(drawn) == listed - set(TABLE["board LED"])


@pytest.mark.parametrize(
    ("bridge", "parts"),
    [
        ("pwm-dir", ["bridge direction", "bridge PWM", "cue"]),
        ("two-pwm", ["bridge reverse PWM", "cue"]),
    ],
)
def test_driving_backward_raises_the_pins_that_the_table_gives(bridge, parts):
    with emulated(f"bridge={bridge}") as cart:
        cart.board.send(Drive(cart.board.next_status().sequence, -100))
        cart.board.next_status()
        outputs = cart.port.world.outputs
    levels = {f"D{pin}": outputs.is_high(pin) for pin in range(8, 14)}
    levels |= {"D9": outputs.d9, "D10": outputs.d10}
    assert [pin for pin, level in levels.items() if level] == [TABLE[part][0] for part in parts]
