"""A robot of your own, compiled and drawn: a fan holds a ball up in a tube.

rlrobot train own_robot.py:hover --steps 1e6 --out hover.npz
rlrobot show hover.npz --task own_robot.py:hover --out hover.gif
"""

import numpy as np

from rlrobot import Channel, DeviceSpec, DeviceTask, ModelledDevice
from rlrobot.plots.scene import ACCENT, FAINT, Box, Circle, Scene, View

SPEC = DeviceSpec(
    robot="ball",
    sensors=(Channel("height_m", "m"), Channel("speed_m_s", "m/s")),
    commands=(Channel("fan", "", low=0.0, high=1.0),),
    period_s=0.05,
)


def start(random):
    return random.uniform(0.4, 0.6), 0.0


def advance(state, command, random):
    (height, speed), (fan,) = state, command
    speed += (5.0 * fan - 2.0 - 0.5 * speed + random.normal(0, 0.5)) * SPEC.period_s
    return height + speed * SPEC.period_s, speed


def drawing(signals):
    tube, ball = Box((0, 0.5), 0.14, 1, FAINT), Circle((0, signals["height_m"]), 0.05, ACCENT)
    return Scene([tube, ball], View(-0.8, 0.8, 0, 1))


BALL = {
    "simulator": lambda: ModelledDevice(SPEC, start, advance),
    "actions": [(0.0,), (1.0,)],
    "edges": {"height_m": np.linspace(0.3, 0.7, 5), "speed_m_s": np.linspace(-0.4, 0.4, 5)},
    "failed": lambda sensors: not 0.2 < sensors.height_m < 0.8,
    "episode_s": 3.0,
    "drawing": drawing,
    "compiled": True,
}
hover = DeviceTask("hover", **BALL)

# Come to rest high up, with as little of the fan as it takes.
climb = DeviceTask(
    "climb",
    goal=lambda sensors: sensors.height_m > 0.7 and abs(sensors.speed_m_s) < 0.1,
    reward=lambda sensors, command: -0.01 * command.fan,
    **BALL,
)
