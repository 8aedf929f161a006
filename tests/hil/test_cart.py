"""The acceptance tests that `rlrobot test` runs. With --port, these alone run, on that cart."""

from rlrobot.robots.pendulum.acceptance import *  # noqa: F403
