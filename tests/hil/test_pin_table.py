"""hardware.md's pin table, held to the reference build and to the compiled firmware's pins."""

import re
from pathlib import Path

import pytest

from rlrobot.link.messages import Drive
from rlrobot.robots.pendulum.build import Board, Build
from tests.hil.bench import emulated

ROOT = Path(__file__).parents[2]
ROWS = re.findall(r"^\| ([AD]\d.*?) \| (.*?) \|", (ROOT / "hardware.md").read_text(), re.M)
TABLE = {part: pins.split(", ") for pins, part in ROWS}


def test_the_table_and_the_picture_name_the_reference_build_s_pins():
    wired = {
        "cart encoder": ["cart_a", "cart_b"],
        "pole encoder": ["pole_a", "pole_b"],
        "end switches": ["switch_a", "switch_b"],
        "stop button": ["stop"],
        "start button": ["start"],
        "bridge direction": ["dir"],
        "bridge PWM": ["pwm"],
        "bridge reverse PWM": ["in2"],
        "cue": ["cue"],
    }
    pins = Build().pins | Build(board=Board(driver="two-pwm")).pins
    labels = {part: [Build().chip.label(pins[key]) for key in keys] for part, keys in wired.items()}
    assert labels | {"board LED": ["D13"]} == TABLE
    drawn = re.findall(r">([AD]\d+)<", (ROOT / "docs" / "wiring.svg").read_text())
    assert set(drawn) == {label for each in labels.values() for label in each}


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
        shares = cart.port.world.outputs.shares
    assert [f"D{pin}" for pin in sorted(shares) if shares[pin]] == [TABLE[at][0] for at in parts]
