"""Worlds: each state's value and action, on the map where there is one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.policy import Policy
from rlrobot.workflows.drawings import Request, Shown
from rlrobot.worlds.world import World

ARROWS = {"U": "↑", "R": "→", "D": "↓", "L": "←"}
MOST_COLUMNS, MOST_ARROWS, MOST_ROWS = 20, 60, 64  # For a terminal.


def draw_policy(policy: Policy, request: Request) -> Shown:
    from rlrobot.worlds.grid_figures import grid_figure, states_figure

    if request.animated:
        raise BadInput("A GIF needs a walker or a cart. Draw this world as a .png instead.")
    world = world_of(policy)
    table = world.table_of(policy.stages[-1])
    values, title = values_of(world, table), title_of(policy)
    curve = [(point.steps, point.mean_reward) for point in policy.training.curve]
    if (marks := world.marks) is None:
        figure = states_figure(title, values, curve)
    else:
        headings = [heading or "" for heading in _headings(world, table)]
        maps = (np.reshape(each, world.shape) for each in (headings, marks))
        figure = grid_figure(title, values.reshape(world.shape), *maps, curve=curve)
    return request.picture(figure, text_of(world, table))


def text_of(world: World[Any], table: Floats) -> str:
    values, marks, (height, width) = values_of(world, table), world.marks, world.shape
    too_large = "The world is too large to print whole. Draw it as a picture, or ask for --json."
    start = f"Value at the start: {np.nansum(world.model.start * values):.6g}"
    if height > MOST_ROWS or width > (MOST_ARROWS if marks else 1):
        return f"{start}\n{too_large}"
    if marks is None:
        return f"{listing(world, table)}\n\n{start}"

    def blocks(cells: Sequence[str], gap: str) -> str:
        size = max(map(len, cells))
        rows = (cells[first : first + width] for first in range(0, len(cells), width))
        return "\n".join(gap.join(cell.rjust(size) for cell in row) for row in rows)

    numbers = [number or mark for number, mark in zip(_numbers(values), marks, strict=True)]
    parts = [blocks(numbers, "  ") if width <= MOST_COLUMNS else too_large]
    if any(headings := _headings(world, table)):
        pairs = zip(headings, marks, strict=True)
        parts.append(blocks([ARROWS[to] if to else mark for to, mark in pairs], " "))
    return "\n\n".join([*parts, start])


def listing(world: World[Any], table: Floats) -> str:
    """A line for each state."""
    numbers = _numbers(values_of(world, table))
    names = [world.model.name_of(state) for state in range(len(numbers))]
    left, right = max(map(len, names)), max(map(len, numbers))
    return "\n".join(
        f"{name:{left}}  {number:>{right}}  {'' if action is None else action}".rstrip()
        for name, number, action in zip(names, numbers, world.choices(table), strict=True)
    )


def world_of(policy: Policy) -> World[Any]:
    world = policy.task()
    assert isinstance(world, World)
    return world


def values_of(world: World[Any], table: Floats) -> Floats:
    return np.where(world.model.live, table.max(axis=1), world.model.worth)


def title_of(policy: Policy) -> str:
    name = policy.options.get("name", policy.task_name)
    title = f"{name}, {policy.training.settings['algo']}, gamma {policy.options['gamma']:g}"
    if (horizon := policy.training.settings.get("horizon")) is not None:
        title += f", horizon {horizon}"
    if followed := policy.options["policy"]:
        title += f": {'the random' if followed == 'random' else 'a fixed'} policy"
    return title


def _headings(world: World[Any], table: Floats) -> list[str | None]:
    headings = dict(zip(world.action_names, world.headings, strict=True))
    return [None if choice is None else headings[choice] for choice in world.choices(table)]


def _numbers(values: Floats) -> list[str]:
    decimals = 0 if np.nanmax(np.abs(values - values.round())) < 5e-4 else 3
    return ["" if math.isnan(value) else f"{value:z.{decimals}f}" for value in values.tolist()]
