"""The host's side of ball.ino: lift the ball off its grille, and hold it halfway up.

rlrobot train ball.py:lift --algo q-learning --set gamma=0.9 --out lift.npz
rlrobot deploy lift.npz --task ball.py:lift --port "emu://?rig=ball.py:tube" --record lift.csv
"""

import math
from pathlib import Path

import numpy as np

from rlrobot import Channel, DeviceSpec, DeviceTask, ModelledDevice
from rlrobot.emulator.wiring import Wiring

SPEC = DeviceSpec(
    robot="ball",
    sensors=(Channel("height_m", "m"), Channel("speed_m_s", "m/s")),
    commands=(Channel("fan", "", low=0.0, high=1.0),),
    period_s=0.05,
)


def start(random):
    return max(random.uniform(-0.3, 0.7), 0.0), 0.0


def advance(state, command, random):
    (height, speed), (fan,) = state, command
    speed += (5.0 * fan - 2.0 - 0.5 * speed + random.normal(0, 0.5)) * SPEC.period_s
    height += speed * SPEC.period_s
    return (height, speed) if height > 0 else (0.0, 0.0)


lift = DeviceTask(
    "lift",
    simulator=lambda: ModelledDevice(SPEC, start, advance),
    actions=[(0.1,), (0.4,), (0.7,)],
    edges={"height_m": np.linspace(0.2, 0.8, 7), "speed_m_s": np.linspace(-0.5, 0.5, 6)},
    failed=lambda sensors: sensors.height_m > 0.9,
    # The most for coming to rest at 0.5 m, the more slowly the nearer.
    reward=lambda sensors: 1 - abs(2 * sensors.height_m + sensors.speed_m_s - 1),
    episode_s=5.0,
)


def blow(state, pins, seconds):
    """The emulated tube differs from the simulator: its fan lags, and its drag is quadratic."""
    height, speed, air = state
    air += (pins[9] - air) * -math.expm1(-seconds / 0.04)
    speed += (4.7 * air - 2.0 - 0.8 * speed * abs(speed)) * seconds
    height += speed * seconds
    return (height, speed, air) if height > 0 else (0.0, 0.0, air)


tube = Wiring(
    sketch=Path(__file__).parent,
    start=(0.0, 0.0, 0.0),
    advance=blow,
    outputs=[9],
    analog={"A0": lambda state: 5 * state[0]},
)
