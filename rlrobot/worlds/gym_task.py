"""`gym:ID`: any Gymnasium environment with discrete actions and a small observation.

One that publishes its model, as the toy-text environments do in `P`, is a world like any other,
provided that its `step` keeps to that model.
"""

import math
from collections.abc import Collection
from functools import cached_property
from itertools import product
from typing import Annotated, Any

import numpy as np
from pydantic import Field, JsonValue, field_validator

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Numbers
from rlrobot.learning.discretizers import Grid, check_table_size
from rlrobot.learning.episodes import Episodes
from rlrobot.learning.player import Stage
from rlrobot.learning.protocol import Environment, Outcome
from rlrobot.learning.tiles import Span
from rlrobot.randomness import RandomGenerator, Use
from rlrobot.registry import GYM_PREFIX
from rlrobot.settings import Scope
from rlrobot.tasks.task import Feature, Summary, Trial
from rlrobot.worlds import gym_bridge, gym_model
from rlrobot.worlds.gym_survey import RewardProfile, Step, random_steps
from rlrobot.worlds.mdp import FiniteMdp
from rlrobot.worlds.returns import SampledReturns
from rlrobot.worlds.world import World, WorldOptions, tabular_defaults

DEFAULT_STEPS = 200_000
DEFAULT_TIME_LIMIT = 1000
UNBOUNDED = 1e6  # Environments write "no bound" as infinity, or as the largest float.
OPTIMISTIC_LEARNERS = (
    "td-lambda",
    "q-lambda",
    "q-learning",
    "sarsa",
    "expected-sarsa",
    "active-td",
)
MAX_OPTIMISTIC_GAMMA = 0.999  # Undiscounted, a loop keeps its optimistic value for ever.
HEADINGS = {"FrozenLakeEnv": "LDRU", "CliffWalkingEnv": "URDL"}


class GymOptions(WorldOptions):
    id: Annotated[str, Scope.POLICY]
    make: dict[str, JsonValue] = Field(default_factory=dict)  # Keywords for `gymnasium.make`.
    gamma: float = Field(default=0.99, ge=0, le=1)
    bins: Annotated[int | None, Scope.BINS] = Field(default=None, ge=2, le=10_000)  # On each axis.
    ranges: Annotated[tuple[tuple[float, float], ...] | None, Scope.BINS] = None

    @field_validator("make")
    @classmethod
    def _names_no_port(cls, keywords: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if "port" in keywords:
            raise ValueError("should name no port. Learn on a robot with `train TASK --port`")
        return keywords


class GymEnvironment:
    def __init__(self, task: "GymTask", generator: RandomGenerator, time_limit: int) -> None:
        self.env = gym_bridge.make(task.options.id, task.options.make, time_limit)
        self.actions, self.policy, self.generator = (
            task.action_names,
            task.options.policy,
            generator,
        )
        self.task, self.seeded, self.grid = task, False, task.grid()

    def reset(self) -> Numbers:
        seed, self.seeded = None if self.seeded else self.generator.word(), True
        self.seen, self.total = gym_bridge.numbers_of(self.env.reset(seed=seed)[0]), 0.0
        return self.seen

    def step(self, action: int) -> Outcome:
        if isinstance(self.policy, str):
            action = self.generator.below(len(self.actions))
        elif self.policy:
            action = self.policy[self.grid.cells(self.seen, self.grid.bins)[0]]
        observation, reward, ended, cut, self.info = self.env.step(self.actions[action])
        self.total += float(reward)
        self.seen = gym_bridge.numbers_of(observation)
        return Outcome(self.seen, float(reward), bool(ended), bool(cut and not ended), True)

    def conclude(self, last: Outcome, measures: Floats) -> bool:
        if "is_success" in self.info:
            return bool(self.info["is_success"])
        rewards = self.task.rewards
        return (
            rewards.ended_well(last.reward) if last.terminated else rewards.lasted_well(self.total)
        )


class GymTask(World[GymOptions]):
    options_model = GymOptions
    is_small = True

    def __init__(self, options: GymOptions) -> None:
        self.name = GYM_PREFIX + options.id
        self.env = gym_bridge.make(options.id, options.make)
        self.axes = gym_bridge.axes_of(self.env.observation_space)
        self._actions = tuple(gym_bridge.actions_of(self.env))
        self.is_discrete = all(axis.whole for axis in self.axes)
        super().__init__(options)
        if not self.is_discrete:
            ranges = self._surveyed_ranges() if options.ranges is None else options.ranges
            if len(ranges) != len(self.axes) or any(low >= high for low, high in ranges):
                raise BadInput(f"ranges takes {len(self.axes)} pairs of [low, high], low first.")
            bins = options.bins or {1: 32, 2: 18, 3: 12, 4: 12, 5: 8, 6: 8}.get(len(ranges), 4)
            self.options = options.model_copy(update={"ranges": ranges, "bins": bins})
        check_table_size(math.prod(bins for _, _, bins in self._boxes()), len(self._actions))
        if options.policy is not None:
            self.check_policy()

    def check_given(self, keys: Collection[str]) -> None:
        options = self.options
        if self.is_discrete and (idle := {"bins", "ranges"}.intersection(keys)):
            raise BadInput(
                f"{options.id} has discrete observations, with a cell for each. "
                f"Leave out '{min(idle)}', which divides a Box."
            )
        if {"episode_steps", "make"} <= set(keys) and "max_episode_steps" in options.make:
            raise BadInput("Give either episode_steps or make's max_episode_steps, not both.")
        for index, (low, high) in enumerate(options.ranges or () if "ranges" in keys else ()):
            axis = self.axes[index]
            overlaps = low < axis.high and axis.low < high
            if not ((low, high) == axis[:2] if axis.whole else overlaps):
                raise BadInput(
                    f"ranges gives [{low:g}, {high:g}] for observation {index}, but that takes "
                    f"{'the whole ' * axis.whole}numbers from {axis.low:g} to {axis.high:g}."
                )

    @cached_property
    def model(self) -> FiniteMdp:
        """As published. `check_model` tells whether it is true."""
        if not self._publishes_model:
            raise BadInput(
                f"{self.options.id} publishes no model, so there are no exact values. "
                "Train on it, or choose one with a table P, such as gym:FrozenLake-v1."
            )
        with self._headless() as env:
            return gym_model.published_model(env)

    def check_model(self) -> None:
        if contradiction := gym_model.contradiction_of(self.model, self._survey):
            raise BadInput(
                f"The model P of {self.options.id} is not what its step does: {contradiction}. "
                "So there are no exact values. Train on it instead."
            )

    @cached_property
    def has_model(self) -> bool:
        try:
            self.check_model()
        except BadInput:
            return False
        return True

    @cached_property
    def rewards(self) -> RewardProfile:
        return RewardProfile.of(self._survey)

    @property
    def shape(self) -> tuple[int, int]:
        env = self.env.unwrapped
        if type(env).__name__ not in HEADINGS:
            return round(self.axes[0].high) + 1, 1
        rows, columns = env.desc.shape if hasattr(env, "desc") else env.shape
        return rows, columns

    @property
    def layout(self) -> object:
        return [axis.whole and axis for axis in self.axes], self._actions

    @property
    def marks(self) -> list[str] | None:
        env = self.env.unwrapped
        if type(env).__name__ not in HEADINGS:
            return None
        if hasattr(env, "desc"):
            return [letter.decode().strip("F") for letter in env.desc.flat]
        return [""] * math.prod(self.shape)

    @property
    def headings(self) -> tuple[str, ...]:
        return tuple(HEADINGS[type(self.env.unwrapped).__name__])

    @property
    def action_names(self) -> tuple[int, ...]:
        return self._actions

    @property
    def actions(self) -> Floats:
        return super().actions + self._actions[0]

    def observations(self) -> list[Any]:
        if not self.is_discrete:
            raise BadInput(
                f"{self.options.id} has continuous observations, so a table of actions would only "
                "approximate that policy. Estimate the values of 'random'."
            )
        space = self.env.observation_space
        numbers = product(*(range(round(low), round(high) + 1) for low, high, _ in self.axes))
        return [gym_bridge.observation_in(space, iter(each)) for each in numbers]

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(Feature(f"observation {index}") for index in range(len(self.axes)))

    @property
    def longest_episode(self) -> int:
        return self.options.episode_steps or self.env.spec.max_episode_steps or DEFAULT_TIME_LIMIT

    @property
    def validation(self) -> Trial:  # type: ignore[override]
        return Trial(10 if self.is_discrete else 5, self.longest_episode)

    @property
    def evaluation(self) -> Trial:  # type: ignore[override]
        return Trial(200 if self.is_discrete else 30, self.longest_episode)

    def grid(self) -> Grid:
        boxes = self._boxes()
        return Grid.with_edges([np.linspace(low, high, n + 1)[1:-1] for low, high, n in boxes])

    def spans(self) -> list[Span]:
        """Tiles are twice as wide as bins, except on discrete axes, which have no order."""
        return [
            Span(low, high, bins if axis.whole else bins // 2)
            for (low, high, bins), axis in zip(self._boxes(), self.axes, strict=True)
        ]

    def learner_defaults(self, algo: str) -> dict[str, Any]:
        common = {"steps": DEFAULT_STEPS, "gamma": self.options.gamma}
        if not self.is_discrete:
            schedules = {"alpha": "decay:0.3:0.02", "epsilon": "decay:0.1:0"}
            return common | schedules | {"discretizer": "tiles", "tilings": 8}
        predicts = self.options.policy is not None
        own = super().learner_defaults(algo) if self.has_model else tabular_defaults(algo, predicts)
        optimistic = algo in OPTIMISTIC_LEARNERS and self.options.gamma <= MAX_OPTIMISTIC_GAMMA
        if predicts or not (optimistic and self.rewards.is_sparse):
            return own | common | {"epsilon": "decay:1:0"}
        # Random actions seldom reach a distant reward. Optimistic initial values explore instead.
        prize = self.rewards.best_ending if self.rewards.best_ending > 0 else 1.0
        schedules = {"alpha": "1/t:0.3:300", "epsilon": "decay:0.02:0"}
        return own | common | schedules | {"initial_value": prize, "lambda": 0.2}

    def steps_for(self, episodes: int) -> int:
        return max(super().steps_for(episodes), DEFAULT_STEPS)

    def environment(self, generator: RandomGenerator, time_limit: int) -> Environment:
        return GymEnvironment(self, generator, time_limit)

    def training(self, generator: RandomGenerator) -> Environment:
        if self.has_model:
            return super().training(generator)
        return self.environment(generator, self.longest_episode)

    def summarize(self, episodes: Episodes) -> Summary:
        summary = super().summarize(episodes)
        threshold = self.env.spec.reward_threshold
        return summary if threshold is None else summary | {"reward_threshold": float(threshold)}

    def accuracy(self, table: Stage) -> Summary:
        if self.has_model:
            return super().accuracy(table)
        return {} if self.options.policy is None else self._returns.accuracy(table)

    def errors_of(self, table: Stage) -> Summary:
        return super().errors_of(table) if self.has_model else self.accuracy(table)

    def rank(self, summary: Summary) -> tuple[float, ...]:
        return () if self.is_discrete else (summary["mean_reward"],)

    @cached_property
    def _returns(self) -> SampledReturns:
        generator = RandomGenerator.seeded(0, Use.SELECTION)  # No run learns from this stream.
        environment = self.environment(generator, self.longest_episode)
        return SampledReturns(environment, self.options.gamma)

    @property
    def _publishes_model(self) -> bool:
        space = self.env.observation_space
        is_numbered = isinstance(space, gym_bridge.spaces.Discrete) and space.start == 0
        return bool(is_numbered and self.env.has_wrapper_attr("P"))

    def _headless(self) -> Any:
        """Another of the environment, which opens no window and waits for no frame."""
        keywords = {key: value for key, value in self.options.make.items() if key != "render_mode"}
        return gym_bridge.make(self.options.id, keywords, self.longest_episode)

    @cached_property
    def _survey(self) -> list[Step]:
        with self._headless() as env:
            try:
                model = self.model
            except BadInput:
                return random_steps(env)
            return gym_model.searching_steps(env, model)

    def _boxes(self) -> list[tuple[float, float, int]]:
        """Each axis's range, and the boxes across it."""
        ranges, bins = self.options.ranges or (), self.options.bins or 0
        return [
            (low - 0.5, high + 0.5, round(high - low) + 1) if whole else (*ranges[index], bins)
            for index, (low, high, whole) in enumerate(self.axes)
        ]

    def _surveyed_ranges(self) -> tuple[tuple[float, float], ...]:
        """The space's bounds, and where it has none, as far as random actions get."""
        lows, highs = np.array([axis[:2] for axis in self.axes]).T
        if max(-lows.min(), highs.max()) >= UNBOUNDED:
            numbers = np.array([(step.before, step.after) for step in self._survey])
            lows = np.where(-lows < UNBOUNDED, lows, numbers.min(axis=(0, 1)))
            highs = np.where(highs < UNBOUNDED, highs, numbers.max(axis=(0, 1)))
        highs = np.where(highs > lows, highs, lows + 1)
        return tuple(zip(lows.tolist(), highs.tolist(), strict=True))
