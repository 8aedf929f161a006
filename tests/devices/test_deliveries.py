"""A user's own device says only what it applied."""

import numpy as np
import pytest

from rlrobot import Channel, Device, DeviceSpec, Reading
from rlrobot.devices.simulated import DevicePlant
from rlrobot.tasks.environment import AsSensed, RobotEnvironment, RobotScenario


class Fan(Device):
    """It has 255 steps, takes `lag` periods, and drops its seventh command."""

    spec = DeviceSpec("fan", (Channel("height_m", "m"),), (Channel("fan", "", 0.0, 1.0),), 0.1)

    def __init__(self, lag):
        self.queue, self.ticks = [0.0] * lag, 0

    def reset(self, seed=None):
        return Reading(0.0, (0.0,), (0.0,))

    def step(self, command):
        self.ticks += 1
        self.queue.append(0.0 if self.ticks == 7 else int(command[0] * 255) / 255)
        return Reading(self.ticks * 0.1, (0.0,), (self.queue.pop(0),))

    def stop(self):
        pass


class Endless:
    def begin(self, sensors):
        pass

    def judge(self, sensors, ticks, command):
        return 0.0, False


@pytest.mark.parametrize("lag", [0, 1])
def test_only_the_step_of_a_dropped_command_is_spoilt(lag):
    commands, elapsed = np.array([[0.3], [0.7]]), np.zeros(1, dtype=np.int64)
    robot = RobotEnvironment(
        RobotScenario(DevicePlant(Fan(lag)), Endless(), 99, elapsed), AsSensed(), commands
    )
    robot.reset()
    assert [tick for tick in range(1, 13) if not robot.step(tick % 2).intact] == [7 + lag]
