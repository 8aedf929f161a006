"""The walker's definition."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from rlrobot.errors import BadInput
from rlrobot.plots.scene import Drawing, Picture, Request, animation
from rlrobot.policy import Policy
from rlrobot.robot import Robot
from rlrobot.robots.walker.drawing import COLUMNS, Skeleton, resampled, walker_figure
from rlrobot.robots.walker.walk import Walk

if TYPE_CHECKING:
    from rlrobot.files.logs import Log

PICTURED_S = 12.0  # Of a run, unless more is asked for.
MAX_PICTURED_S = 120.0


class WalkerRobot(Robot):
    name = "walker"
    tasks = (Walk,)

    def drawing(self, task: Walk) -> Drawing:
        return Skeleton.of(task.walker).scene

    def draw_policy(
        self, policy: Policy, request: Request, simulate: "Callable[[Request], Log]"
    ) -> Picture:
        """Its gait says more than its tables."""
        from rlrobot.plots.tables import policy_title

        log = simulate(request._replace(seconds=_seconds(request)))
        return self.draw_log(log, policy_title(policy), request)

    def draw_log(self, log: "Log", title: str, request: Request) -> Picture:
        if not set(COLUMNS) <= log.signals.keys():
            return super().draw_log(log, title, request)
        log, task = log.between(0.0, _seconds(request)), self.task_of(log)
        if not request.animated:
            return walker_figure(title, log, task.walker)
        run = resampled(log, task.walker)
        return animation(Skeleton.of(task.walker, log).scene, run.time_s, run._asdict())


def _seconds(request: Request) -> float:
    if MAX_PICTURED_S < request.seconds < math.inf:
        raise BadInput(
            f"A walker's picture covers {MAX_PICTURED_S:g} s at most. Pick them with --start-s."
        )
    return PICTURED_S if math.isinf(request.seconds) else request.seconds


WALKER = WalkerRobot()
