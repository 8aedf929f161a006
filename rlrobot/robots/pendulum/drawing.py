"""Carts: the general pictures, and an animation."""

import math
from typing import Any

import numpy as np

from rlrobot.files.logs import Log
from rlrobot.plots.scene import Drawing
from rlrobot.policy import Policy
from rlrobot.rig import Rig, load_rig
from rlrobot.robots.pendulum.scene import Cart
from rlrobot.robots.pendulum.task import CartTask
from rlrobot.robots.textbook_cart.classic import END_M, Classic
from rlrobot.robots.textbook_cart.dynamics import HALF_POLE_M
from rlrobot.tasks.task import Task
from rlrobot.workflows.drawings import Request, Shown, general

ROD_PER_PENDULUM = 1.5  # A uniform rod swings like a simple pendulum two thirds as long.
FALLEN_RAD = 0.5
TEXTBOOK = Cart(END_M, 2 * HALF_POLE_M, FALLEN_RAD)


def drawing(task: Task[Any]) -> Drawing:
    if not isinstance(task, CartTask):
        return TEXTBOOK.scene
    return _cart(task.rig, FALLEN_RAD if task.start == "upright" else math.pi).scene


def draw_policy(policy: Policy, request: Request) -> Shown:
    if request.animated:
        return draw_log(general.simulated_run(policy, request), policy.task_name, request)
    return general.draw_policy(policy, request)


def draw_log(log: Log, title: str, request: Request) -> Shown:
    signals = log.signals
    if not (request.animated and {"position_m", "angle_rad"} <= signals.keys()):
        return general.draw_log(log, title, request)
    cart = TEXTBOOK if log.about.get("task") == Classic.name else _cart(log.rig() or load_rig())
    cart = cart._replace(
        end_m=max(cart.end_m, np.abs(signals["position_m"]).max()),
        tilt_rad=math.acos(np.cos(signals["angle_rad"]).min()),
    )
    return general.animate(cart.scene, {"time_s": log.time_s, **signals}, request)


def _cart(rig: Rig, tilt_rad: float = math.pi) -> Cart:
    return Cart(rig.cart.travel_m / 2, ROD_PER_PENDULUM * rig.pole.length_m, tilt_rad)
