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
PINS = {
    name: pin if "A" in pin else f"D{pin}"
    for name, pin in re.findall(r"(\w+) = Pin<(\w+)>", SOURCE)
}


def test_the_table_and_the_picture_name_the_firmware_s_pins():
    wired = {
        "cart encoder": ["CartA", "CartB"],
        "pole encoder": ["PoleA", "PoleB"],
        "end switches": ["SwitchA", "SwitchB"],
        "stop button": ["Stop"],
        "start button": ["Start"],
        "bridge direction": ["Direction"],
        "bridge PWM": ["Pwm"],
        "bridge reverse PWM": ["ReversePwm"],
        "cue": ["Cue"],
        "board LED": ["Led"],
    }
    assert {part: [PINS[name] for name in names] for part, names in wired.items()} == TABLE
    listed = set(PINS.values())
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
