import math

import numpy as np
import pytest

from rlrobot import load_rig
from rlrobot.randomness import RandomGenerator
from rlrobot.robots.pendulum.observer import TRIM, TURN, CartObserver
from rlrobot.robots.pendulum.simulator import CartSimulator, Randomization, Starts

RIG, PERIOD_S = load_rig("israilov"), 0.025
PUSH = np.array([0.4])


def estimator(trim_s=2.0):
    return CartObserver.create(RIG, PERIOD_S, filter_s=0.06, trim_s=trim_s)


def balance(observer, ticks, zero_rad=0.0):
    """Yields the estimated lean and the true one, under a hand-made switching rule."""
    starts = Starts.from_a_hand(RIG)
    cart = CartSimulator.create(RIG, PERIOD_S, Randomization(), starts, RandomGenerator.seeded(1))
    units, w = np.array(observer.units(PERIOD_S)), RIG.pole.frequency_rad_s
    x, angle = cart.restart()
    observation = observer.begin((x, angle + zero_rad))
    for _ in range(ticks):
        position, velocity, _, _, lean, _ = observation * units
        command = PUSH * np.sign(lean + 0.1 * position - 0.1 * velocity + 1e-9)
        (x, angle), _ = cart.advance(command)
        observation = observer.observe((x, angle + zero_rad), 1, command)
        _, v, angle, rate = cart.true_state()
        yield observation[4] * units[4], angle + (rate + v / RIG.pole.length_m) / w


def test_lean_is_found_to_within_one_count_of_a_coarse_encoder():
    estimated, true = np.array(list(balance(estimator(), 400))).T
    assert np.sqrt(np.mean((estimated - true) ** 2)) < 0.6 * math.tau / 1000


@pytest.mark.parametrize(("trim_s", "expected_counts"), [(2.0, 3), (0.0, 0)])
def test_the_zero_is_trimmed(trim_s, expected_counts):
    observer = estimator(trim_s)
    list(balance(observer, 600, zero_rad=3 * math.tau / 1000))
    assert observer.memory[TRIM] / TURN * 1000 == pytest.approx(expected_counts, abs=0.3)


def test_mirrored_readings_give_mirrored_integers():
    random = np.random.default_rng(0)
    one, other = estimator(), estimator()
    readings = np.cumsum(random.normal(0, [0.003, 0.1], (500, 2)), axis=0)
    one.begin((0.0, 0.0)), other.begin((0.0, 0.0))
    for reading, ticks in zip(readings, random.integers(1, 4, 500).tolist(), strict=True):
        observation = np.array(one.observe(tuple(reading), ticks, PUSH))
        assert np.array_equal(observation, observation.round())
        assert np.array_equal(-observation, other.observe(tuple(-reading), ticks, -PUSH))


def test_rates_divide_by_the_ticks_that_passed_and_cross_the_wrap():
    observer = estimator()
    count = math.tau / 1000
    observer.begin((0.0, 490 * count))
    observation = observer.observe((0.01, -490 * count), 2, PUSH)
    _, velocity, _, sway, *_ = np.multiply(observation, observer.units(PERIOD_S))
    expected_sway = 20 * count / 0.05 - 0.2 / RIG.pole.length_m
    assert (velocity, sway) == pytest.approx((0.2, expected_sway), rel=2e-3)
