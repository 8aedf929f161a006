"""The classroom walker: what its policy does from standing."""

import math
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.plots.scene import FRAME_S
from rlrobot.policy import Policy
from rlrobot.workflows.drawings import Request, Shown
from rlrobot.worlds import gait
from rlrobot.worlds.drawing import listing, title_of, values_of, world_of
from rlrobot.worlds.world import World


def draw_policy(policy: Policy, request: Request) -> Shown:
    from rlrobot.worlds import gait_figures as plots

    world = world_of(policy)
    table = world.table_of(policy.stages[-1])
    approach, cycle = _path(world, table)
    if request.animated and not (approach or cycle):
        raise BadInput("The random policy has no gait to animate. Draw its values as a .png.")
    states = approach + cycle + cycle[:1]
    if request.animated:
        moves = math.ceil((request.start_s + request.seconds) / plots.MOVE_S)
        if moves > 100_000:
            raise BadInput("--start-s is too far in: this walker only repeats its cycle.")
        states = (approach + cycle * (moves + 1))[: moves + 1]
    events = ["", *map(gait.event_of, states, states[1:])]
    words = ["standing", *map(_described, states, states[1:])]
    poses = [
        plots.Pose(state, *gait.legs_of(state), pushes, word)
        for state, pushes, word in zip(
            states, np.cumsum([event == "push" for event in events]).tolist(), words, strict=False
        )
    ]
    text = text_of(world, table)
    if request.animated:
        seconds = min(request.seconds, (len(poses) - 1) * plots.MOVE_S + 1 - request.start_s)
        times = request.start_s + FRAME_S * np.arange(max(round(seconds / FRAME_S), 1))
        return request.animation([plots.gait_scene(poses, time_s) for time_s in times], text)
    values = values_of(world, table).reshape(world.shape)
    title = f"{title_of(policy)}. {_verdict(approach, cycle)}"
    return request.picture(plots.gait_figure(title, poses, len(approach), values, gait.POSES), text)


def text_of(world: World[Any], table: Floats) -> str:
    approach, cycle = _path(world, table)
    states = cycle + cycle[:1] if cycle else approach
    moves = ", ".join(map(_described, states, states[1:]))
    return f"{listing(world, table)}\n\n{_verdict(approach, cycle)}\n{moves}".rstrip()


def _path(world: World[Any], table: Floats) -> tuple[list[int], list[int]]:
    if world.options.policy == "random":
        return [], []
    return gait.path_of(np.array(world.options.policy or table.argmax(axis=1)))


def _verdict(approach: list[int], cycle: list[int]) -> str:
    if not cycle:
        return f"It falls after {len(approach) - 1} moves." if approach else ""
    pushes = list(map(gait.event_of, cycle, cycle[1:] + cycle[:1])).count("push")
    return f"A cycle of {len(cycle)} states, with {pushes} push{'es' * (pushes != 1)}."


def _described(state: int, next_state: int) -> str:
    legs, next_legs = gait.legs_of(state), gait.legs_of(next_state)
    moved = int(legs[0] == next_legs[0])
    verb: str = gait.event_of(state, next_state)
    if verb == "fall":
        return verb
    if verb == "move":
        verb = "lift" if not legs[moved].up else "swing" if next_legs[moved].up else "lower"
    return f"{verb} {('left', 'right')[moved]}"
