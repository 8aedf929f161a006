"""What the classroom walker does from standing: as text, as an animation and as a figure."""

import math
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.plots.canvas import draw_scene, new_figure
from rlrobot.plots.scene import (
    ACCENT,
    FAINT,
    FRAME_S,
    INK,
    SECOND,
    Circle,
    Line,
    Request,
    Scene,
    Shape,
    Signals,
    Text,
    View,
)
from rlrobot.policy import Training
from rlrobot.worlds import gait
from rlrobot.worlds.drawing import draw_values, listing, title_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOVE_S = 0.32
REACH, LIFT, HIP, BONE = 0.26, 0.24, 0.92, 0.485  # A foot's travel; the hip's height; half a leg.
LIMB = 0.05
VIEW = View(-1.45, 1.45, -0.25, 1.85)


def text_of(world: gait.Gait, table: Floats) -> str:
    approach, cycle = _path(world, table)
    moves = ", ".join(_captions(cycle + cycle[:1] or approach)[1:])
    return f"{listing(world, table)}\n\n{_verdict(approach, cycle)}\n{moves}".rstrip()


def animate(world: gait.Gait, table: Floats, request: Request) -> list[Scene]:
    """The view follows the walker, so that it is the ground that moves."""
    approach, cycle = _path(world, table)
    if not (approach or cycle):
        raise BadInput("The random policy has no gait to animate. Draw its values as a .png.")
    count = math.ceil((request.start_s + request.seconds) / MOVE_S)
    if count > 100_000:
        raise BadInput("--start-s is too far in: this walker only repeats its cycle.")
    states = (approach + cycle * (count + 1))[: count + 1]
    captions, last = _captions(states), len(states) - 1
    pushes = accumulate(caption.startswith("push") for caption in captions)
    poses = np.column_stack([2 * REACH * np.array([*pushes]), [*map(_pose, states)]])

    def scene(time_s: float) -> Scene:
        moves = min(time_s / MOVE_S, last)
        done = min(int(moves), last - 1)
        share = (1 - math.cos(math.pi * (moves - done))) / 2
        x, *pose = (1 - share) * poses[done] + share * poses[done + 1]
        stones = np.arange(-3, 5) * 2 * REACH - x % (2 * REACH)
        marks = [Line([(at, -0.04), (at, -0.11)], 0.02, FAINT) for at in stones]
        caption = VIEW.caption(captions[done + 1])
        return Scene([_ground(VIEW), *marks, *_body(0.0, *pose), caption], VIEW)

    seconds = min(request.seconds, last * MOVE_S + 1 - request.start_s)
    return [*map(scene, request.start_s + FRAME_S * np.arange(max(round(seconds / FRAME_S), 1)))]


def gait_figure(world: gait.Gait, table: Floats, training: Training) -> "Figure":
    """A film strip, and the path among the 16 states."""
    approach, cycle = _path(world, table)
    states, values = approach + cycle + cycle[:1], world.values(table).reshape(world.shape)
    title = f"{title_of(world, training)}. {_verdict(approach, cycle)}"
    figure = new_figure(11, 7.4 if states else 5, title)
    if states:
        strip, portrait = figure.subplots(2, height_ratios=(1, 2))
        draw_scene(strip, _strip(states))
    else:
        portrait = figure.subplots()
    draw_values(portrait, values, pad=0.02)
    portrait.invert_yaxis()
    portrait.set_xticks(range(4), [name.replace("-", "\n") for name in gait.POSES])
    portrait.set_yticks(range(4), gait.POSES)
    portrait.set_xlabel("right leg", color=ACCENT)
    portrait.set_ylabel("left leg", color=SECOND)
    for (left, right), value in np.ndenumerate(values):
        portrait.text(right, left, f"{value:z.3g}", ha="center", va="center", color=INK)
    for index, pair in enumerate(pairwise(states)):
        before, after = (divmod(state, 4)[::-1] for state in pair)
        arrow = {
            "arrowstyle": "-|>",
            "color": FAINT if index < len(approach) else INK,
            "linewidth": 2,
            "shrinkA": 17,
            "shrinkB": 17,
            "connectionstyle": "arc3,rad=0.2",
        }
        portrait.annotate("", after, before, arrowprops=arrow)
    return figure


def scene_of(signals: Signals) -> Scene:
    state = round(4 * signals["left"] + signals["right"])
    shapes = [_ground(VIEW), *_body(0.0, *_pose(state)), VIEW.caption(gait.name_of(state))]
    return Scene(shapes, VIEW)


def _path(world: gait.Gait, table: Floats) -> tuple[list[int], list[int]]:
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


def _captions(states: list[int]) -> list[str]:
    """How each state was reached."""
    return ["standing", *map(_described, states, states[1:])]


def _pose(state: int) -> list[float]:
    """The hip's height, and then each foot's place: from under the hip, and from the ground."""
    if gait.has_fallen(state):
        return [0.12, 0.8, 0.1, 0.9, 0.02]
    feet = [(REACH * (2 * leg.forward - 1), LIFT * leg.up) for leg in gait.legs_of(state)]
    return [HIP, *feet[0], *feet[1]]


def _strip(states: list[int]) -> Scene:
    spacing = 1.25
    view = View(-0.7, spacing * max(len(states), 9) - 0.3, -0.35, 1.75)
    shapes: list[Shape] = [_ground(view)]
    for index, (state, caption) in enumerate(zip(states, _captions(states), strict=True)):
        shapes += _body(index * spacing, *_pose(state))
        shapes.append(Text((index * spacing, -0.28), caption, 0.16, centred=True))
    return Scene(shapes, view)


def _ground(view: View) -> Line:
    return Line([(view.left, -0.035), (view.right, -0.035)], 0.02, FAINT)


def _body(x: float, hip: float, *feet: float) -> list[Shape]:
    legs = []
    for colour, (ahead, up) in ((SECOND, feet[:2]), (ACCENT, feet[2:])):
        drop = hip - up
        bend = math.sqrt(max(BONE**2 / (ahead**2 + drop**2) - 0.25, 0.0))
        knee = x + ahead / 2 + bend * drop, hip - drop / 2 + bend * ahead
        legs.append(Line([(x, hip), knee, (x + ahead, up), (x + ahead + 0.1, up)], LIMB, colour))
    tilt = 1.5 * (HIP - hip) / (HIP - 0.12)  # It falls on its back.
    neck, head = ((x - math.sin(tilt) * up, hip + math.cos(tilt) * up) for up in (0.5, 0.62))
    return [*legs, Line([(x, hip), neck], LIMB), Circle(head, 2 * LIMB)]
