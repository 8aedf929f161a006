"""Carts: the general pictures, and an animation."""

import numpy as np

from rlrobot.files.logs import Log
from rlrobot.plots.cart import animate_cart
from rlrobot.policy import Policy
from rlrobot.rig import load_rig
from rlrobot.workflows.drawings import Request, general

ROD_PER_PENDULUM = 1.5  # A uniform rod swings like a simple pendulum two thirds as long.


def draw_policy(policy: Policy, request: Request) -> None:
    if request.animated:
        draw_log(general.simulated_run(policy, request), policy.task_name, request)
    else:
        general.draw_policy(policy, request)


def draw_log(log: Log, title: str, request: Request) -> None:
    signals = log.signals
    if not (request.animated and {"position_m", "angle_rad"} <= signals.keys()):
        general.draw_log(log, title, request)
        return
    rig = log.rig() or load_rig()
    animate_cart(
        log.time_s,
        signals["position_m"],
        signals["angle_rad"],
        signals.get("duty", np.zeros_like(log.time_s)),
        travel_m=rig.cart.travel_m,
        pole_m=ROD_PER_PENDULUM * rig.pole.length_m,
        path=request.path,
    )
