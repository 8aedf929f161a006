"""Hardware tests of your own.

pytest -p rlrobot.hil examples/test_my_cart.py                              # emulated
pytest -p rlrobot.hil examples/test_my_cart.py --port auto --rig mine.toml  # on your cart
"""

import pytest

import rlrobot


def push(cart, duty, seconds):
    """The position afterwards."""
    for _ in range(round(seconds / cart.spec.period_s)):
        reading = cart.step((duty,))
    return reading.sensors[0]


def test_the_rail_is_level(cart):
    cart.reset()
    forward_m = push(cart, 0.3, 0.4)
    cart.reset()
    assert push(cart, -0.3, 0.4) == pytest.approx(-forward_m, abs=0.02)


def test_a_jammed_belt_cuts_the_motor(cart, world):
    cart.reset()
    world.inject("jam")
    with pytest.raises(rlrobot.DeviceFault, match="encoder does not follow"):
        push(cart, 0.5, 1.0)
    assert world.duty == 0


@pytest.mark.emulated(unplug_s=0.1)
def test_a_pulled_cable_is_noticed(cart):
    cart.reset()
    with pytest.raises(rlrobot.DeviceFault, match="lost"):
        push(cart, 0.2, 1.0)
