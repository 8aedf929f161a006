"""The walker's definition."""

from rlrobot.robot import Robot
from rlrobot.robots.walker.walk import Walk


class WalkerRobot(Robot):
    name = "walker"
    tasks = (Walk,)


WALKER = WalkerRobot()
