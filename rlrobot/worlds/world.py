"""Worlds: tasks with a finite model, which planners read and learners only get to sample."""

import copy
import math
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeAlias, TypeVar

import numpy as np
from pydantic import Field

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Ints, cache_padded
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.episodes import Episodes
from rlrobot.learning.player import Stage
from rlrobot.learning.protocol import Environment
from rlrobot.learning.tiles import Span, weights_on
from rlrobot.plots.scene import Drawing, Picture, Request
from rlrobot.policy import Training
from rlrobot.randomness import RandomGenerator
from rlrobot.settings import Settings
from rlrobot.tasks.environment import ActionScenario, Scenario
from rlrobot.tasks.task import Summary, Task, Trial
from rlrobot.worlds.environment import WorldEnvironment
from rlrobot.worlds.mdp import FiniteMdp

if TYPE_CHECKING:
    from rlrobot.worlds.exact import ExactValues

SMALL_STATES = 100

Reward: TypeAlias = Annotated[float, Field(ge=-1e9, le=1e9)]


class WorldOptions(Settings):
    gamma: float = Field(default=1.0, ge=0, le=1)
    episode_steps: int | None = Field(default=None, ge=1, le=10**9)
    policy: str | tuple[int, ...] | None = None  # To follow: "random", or each state's action.


Options = TypeVar("Options", bound=WorldOptions)


class World(Task[Options]):
    """Under a fixed policy a world has one action, to follow it: any learner then predicts."""

    _table: Stage | None = None

    @property
    def has_model(self) -> bool:
        return True

    @property
    @abstractmethod
    def model(self) -> FiniteMdp: ...

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """States are numbered row by row, and observed as (row, column)."""

    @property
    @abstractmethod
    def action_names(self) -> tuple[str | int, ...]: ...

    def under(self, conditions: Mapping[str, Any]) -> Self:
        world = super().under(conditions)
        world.check_given(conditions)
        if world.layout != self.layout:
            raise BadInput(
                "These settings make a world with other states or actions than the policy has. "
                "Train or solve again with them."
            )
        return world

    @property
    def layout(self) -> object:
        """Equal for worlds that one table fits."""
        return self.shape, self.action_names

    def check_model(self) -> None:
        """Refuse a model that is not what the world does."""

    def check_policy(self) -> None:
        policy, actions = self.options.policy, len(self.action_names)
        if policy == "random":
            return
        states = len(self.observations())
        if not isinstance(policy, tuple) or len(policy) != states:
            raise BadInput(f"The policy should be 'random', or fit the {states} states.")
        if not all(0 <= action < actions for action in policy):
            raise BadInput(f"The policy's actions should be from 0 to {actions - 1}.")

    def observations(self) -> list[Any]:
        """Each state, as a policy that is a function is given it."""
        height, width = self.shape
        return list(range(height) if width == 1 else np.ndindex(height, width))

    def progress(self, model: FiniteMdp, time_limit: int) -> tuple[Ints, int]:
        """What each outcome adds toward success, and how much an episode needs.

        Here, success is leaving by an exit that is no loss, or else by the least bad.
        """
        _, _, target, _, ends = model.outcomes
        enough = min(np.nanmax(model.exit_value[~model.live], initial=-np.inf), 0.0)
        return (ends & (model.exit_value[target] >= enough)).astype(np.int64), 1

    @property
    def marks(self) -> list[str] | None:
        """Where the states lie on a map: a letter or nothing for each."""
        return None

    @property
    def headings(self) -> tuple[str, ...]:
        """On a map, which of U, R, D and L each action is."""
        return tuple(map(str, self.action_names))

    @cached_property
    def acted_model(self) -> FiniteMdp:
        """The model as a learner or a planner meets it."""
        model, policy = self.model, self.options.policy
        if policy is None:
            return model
        self.check_policy()
        if policy == "random":
            return model.following(np.full((model.states, model.actions), 1 / model.actions))
        return model.taking(np.array(policy))

    @cached_property
    def exact(self) -> "ExactValues":
        from rlrobot.worlds.exact import ExactValues

        return ExactValues(self.acted_model, self.options.gamma)

    @property
    def actions(self) -> Floats:
        count = len(self.action_names) if self.options.policy is None else 1
        return np.arange(count, dtype=np.float64)[:, None]

    @property
    def longest_episode(self) -> int:
        return self.options.episode_steps or max(100, 10 * math.prod(self.shape))

    @property
    def longest_training_episode(self) -> int:
        return self.longest_episode

    def steps_for(self, episodes: int) -> int:
        return min(episodes * self.longest_training_episode, 10**12)

    @cached_property
    def is_small(self) -> bool:  # type: ignore[override]
        return math.prod(self.shape) <= SMALL_STATES

    @property
    def validation(self) -> Trial:  # type: ignore[override]
        return Trial(1 if self._is_certain else 10, self.longest_episode)

    @property
    def evaluation(self) -> Trial:  # type: ignore[override]
        return Trial(1 if self._is_certain else 200, self.longest_episode)

    @cached_property
    def _is_certain(self) -> bool:
        return bool(self.acted_model.start.max() == 1 == self.acted_model.outcomes.chance.min())

    def grid(self) -> Grid:
        return self._grid

    @cached_property
    def _grid(self) -> Grid:
        return Grid.with_edges([np.arange(0.5, count - 1, dtype=float) for count in self.shape])

    def spans(self) -> list[Span]:
        return [Span(-0.5, count - 0.5, math.ceil(count / 1.5)) for count in self.shape]

    def learner_defaults(self, algo: str) -> dict[str, Any]:
        model, gamma = self.acted_model, self.options.gamma
        steps = min(max(20_000, 300 * int(model.live.sum()) * model.actions), 50_000_000)
        best_step = max(model.outcomes.reward[~model.outcomes.ends].max(initial=0.0), 0.0)
        best_end = np.nanmax(model.exit_value, initial=model.total_rewards(1.0).max(initial=0.0))
        lifetime = min(1 / max(1 - gamma, 1e-9), self.longest_episode)
        return tabular_defaults(algo, self.options.policy is not None) | {
            "steps": steps,
            "gamma": gamma,
            "r_plus": min(float(2 * best_end + best_step * lifetime), 1e12),
        }

    def training(self, generator: RandomGenerator) -> Environment:
        self.exact  # noqa: B018  A world that never ends is refused before any learning.
        return self.environment(generator, self.longest_training_episode)

    def trial(self, generator: RandomGenerator, seconds: float) -> Scenario:
        environment = self.environment(generator, max(round(seconds), 1))
        return ActionScenario(environment, int(self.actions[0, 0]))

    def environment(self, generator: RandomGenerator, time_limit: int) -> Environment:
        """The arrays that no episode changes are made once for each time limit."""
        if time_limit not in self._environments:
            self._environments[time_limit] = self._environment(generator, time_limit)
        memory = cache_padded(np.zeros(3, dtype=np.int64))
        return self._environments[time_limit]._replace(memory=memory, generator=generator)

    @cached_property
    def _environments(self) -> dict[int, WorldEnvironment]:
        return {}

    def _environment(self, generator: RandomGenerator, time_limit: int) -> WorldEnvironment:
        model = self.acted_model
        _, chance, target, _, ends = model.outcomes
        return WorldEnvironment(
            model.actions,
            model.first,
            chance,
            target,
            model.total_rewards(self.options.gamma),
            ends,
            *self.progress(model, time_limit),
            starts=np.cumsum(model.start),
            places=np.indices(self.shape, dtype=np.float64).reshape(2, -1).T.copy(),
            time_limit=time_limit,
            memory=np.zeros(3, dtype=np.int64),
            generator=generator,
        )

    def table_of(self, stage: Stage) -> Floats:
        """A learned table, by state and action."""
        if isinstance(stage.discretizer, Grid):
            return stage.weights
        return weights_on(self.grid(), stage.discretizer, stage.weights)

    def choices(self, table: Floats) -> list[str | int | None]:
        """The action of each state that has one: the fixed policy's, or the table's best."""
        policy = self.options.policy
        if isinstance(policy, str):
            return [None] * len(table)
        actions = zip(policy or table.argmax(axis=1).tolist(), self.model.live, strict=True)
        return [self.action_names[action] if live else None for action, live in actions]

    def values(self, table: Floats) -> Floats:
        return np.where(self.model.live, table.max(axis=1), self.model.exit_value)

    def as_text(self, table: Floats) -> str:
        from rlrobot.worlds.drawing import text_of

        return text_of(self, table)

    def draw(self, table: Floats, training: Training, request: Request) -> Picture:
        from rlrobot.worlds.drawing import world_figure

        if request.animated:
            raise BadInput("A GIF needs a robot, or the world gait. Draw this one as a .png.")
        return world_figure(self, table, training)

    def drawing(self) -> Drawing | None:
        """What gives the scene of a state, from its features by name. A map has none."""
        return None

    def knowing(self, table: Stage) -> Self:
        known = copy.copy(self)
        known._table = table
        return known

    def summarize(self, episodes: Episodes) -> Summary:
        summary = super().summarize(episodes)
        return summary | self.accuracy(self._table) if self._table else summary

    def errors_of(self, table: Stage) -> Summary:
        """The part of `accuracy` that is cheap enough for every checkpoint."""
        return {"rms_error": self.exact.rms_error(self.table_of(table))}

    def accuracy(self, table: Stage) -> Summary:
        return self.exact.accuracy(self.table_of(table))

    def rank(self, summary: Summary) -> tuple[float, ...]:
        """All tables tie, so that the last is kept: it shows what the method arrives at."""
        return ()

    def objections(self, summary: Summary) -> list[str]:
        return []


def tabular_defaults(algo: str, predicts: bool) -> dict[str, Any]:
    """Schedules that follow each state's visits, and so suit a run of any length."""
    if predicts:
        alpha = {"monte-carlo": "1/t:1", "td-lambda": "1/t:1:5"}.get(algo, "1/t:1:15")
        return {"alpha": alpha}
    own: dict[str, dict[str, Any]] = {
        "double-q": {"alpha": "1/t:0.5:200"},  # Each table learns from half the steps.
        "monte-carlo": {"epsilon": "1/t:1:50"},
        "actor-critic": {
            "alpha": 0.05,
            "exploration": "softmax",
            "temperature": 1.0,
            "actor_lambda": 0.0,
        },
    }
    return {"alpha": "1/t:0.2:50", "epsilon": "1/t:1:200", "lambda": 0.5} | own.get(algo, {})
