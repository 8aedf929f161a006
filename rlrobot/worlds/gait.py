"""`gait`: the classroom walker. Each leg is in one of four poses, and an action moves one leg."""

from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from rlrobot.kernels import Floats, Ints
from rlrobot.learning.player import Stage
from rlrobot.plots.scene import Drawing, Picture, Request
from rlrobot.policy import Training
from rlrobot.tasks.task import Feature, Summary, Trial
from rlrobot.worlds.mdp import FiniteMdp, Outcomes
from rlrobot.worlds.world import Reward, World, WorldOptions

POSES = ("back-down", "back-up", "forward-up", "forward-down")
ACTIONS = ("right-up-down", "right-back-forth", "left-up-down", "left-back-forth")
STATES = len(POSES) ** 2  # 4 * left + right
STANDING = 12  # The left foot is forward, the right is back, and both are down.
STEPS_A_PUSH = 4  # In walking: lift, swing, push and lower.

Event: TypeAlias = Literal["move", "push", "drag", "slide", "fall"]


class Leg(NamedTuple):
    forward: bool
    up: bool


def legs_of(state: int) -> tuple[Leg, Leg]:
    """The left leg and the right."""
    left, right = (Leg(pose >= 2, pose in (1, 2)) for pose in divmod(state, 4))
    return left, right


def after(state: int, action: int) -> int:
    return state ^ (0b0001, 0b0011, 0b0100, 0b1100)[action]


def event_of(state: int, next_state: int) -> Event:
    legs, next_legs = legs_of(state), legs_of(next_state)
    if all(leg.up for leg in next_legs):
        return "fall"
    moved = int(legs[0] == next_legs[0])
    leg, other = legs[moved], legs[1 - moved]
    if leg.up or next_legs[moved].up:
        return "move"
    if not leg.forward:
        return "slide"
    return "push" if other.up else "drag"


def has_fallen(state: int) -> bool:
    return all(leg.up for leg in legs_of(state))


def name_of(state: int) -> str:
    return f"left {POSES[state // 4]}, right {POSES[state % 4]}"


def path_of(actions: Ints) -> tuple[list[int], list[int]]:
    """From standing: the states on the way to a cycle, and the cycle. A fall leaves no cycle."""
    path = [STANDING]
    while not has_fallen(path[-1]):
        state = after(path[-1], int(actions[path[-1]]))
        if state in path:
            return path[: path.index(state)], path[path.index(state) :]
        path.append(state)
    return path, []


class GaitOptions(WorldOptions):
    """sim/worlds/gait.toml has the defaults, and says what each reward is for."""

    step_reward: Reward
    push_reward: Reward
    drag_reward: Reward
    slide_reward: Reward
    fall_reward: Reward


class Gait(World[GaitOptions]):
    name = "gait"
    options_model = GaitOptions
    shape = (4, 4)
    action_names = ACTIONS
    features = (Feature("left"), Feature("right"))

    @cached_property
    def model(self) -> FiniteMdp:
        options = self.options
        extra = {
            "push": options.push_reward,
            "drag": options.drag_reward,
            "slide": options.slide_reward,
        }
        fallen = np.array([has_fallen(state) for state in range(STATES)])
        rows = []
        for state, action in product(np.flatnonzero(~fallen).tolist(), range(len(ACTIONS))):
            target = after(state, action)
            reward = options.step_reward + extra.get(event_of(state, target), 0.0)
            rows.append((state * len(ACTIONS) + action, 1.0, target, reward, fallen[target]))
        outcomes = Outcomes._make(map(np.array, zip(*rows, strict=True)))
        start = ~fallen / (~fallen).sum()
        return FiniteMdp(len(ACTIONS), outcomes, start, fallen * options.fall_reward, name_of)

    @property
    def evaluation(self) -> Trial:  # type: ignore[override]
        return Trial(50, self.longest_episode)

    def learner_defaults(self, algo: str) -> dict[str, Any]:
        """Exploration lasts, or a learner may keep the first poor gait that it finds."""
        return super().learner_defaults(algo) | {"epsilon": "1/t:1:600"}

    def progress(self, model: FiniteMdp, time_limit: int) -> tuple[Ints, int]:
        """Success is walking: a push every four steps, once under way, with no scraping."""
        gains = {"move": 0, "push": 1, "drag": -1, "slide": -1, "fall": -time_limit}
        states = model.outcomes.pair // model.actions
        events = map(event_of, states.tolist(), model.outcomes.target.tolist())
        needed = max(time_limit // STEPS_A_PUSH - 2, 1)
        return np.array([gains[event] for event in events]), needed

    def accuracy(self, table: Stage) -> Summary:
        results = super().accuracy(table)
        if self.options.policy is None:
            results["cycle_states"] = len(path_of(self.table_of(table).argmax(axis=1))[1])
        return results

    def drawing(self) -> Drawing:
        from rlrobot.worlds.gait_drawing import scene_of

        return scene_of

    def as_text(self, table: Floats) -> str:
        from rlrobot.worlds.gait_drawing import text_of

        return text_of(self, table)

    def draw(self, table: Floats, training: Training, request: Request) -> Picture:
        from rlrobot.worlds.gait_drawing import animate, gait_figure

        if request.animated:
            return animate(self, table, request)
        return gait_figure(self, table, training)
