"""`gym:ID`: any Gymnasium environment with discrete actions and a small observation.

One that publishes its model, as the toy-text environments do in `P`, is a world like any other.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field, JsonValue, field_validator

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, Numbers
from rlrobot.learning.discretizers import Grid, check_table_size
from rlrobot.learning.loop import Episodes
from rlrobot.learning.protocol import Environment, Outcome
from rlrobot.learning.tiles import Span
from rlrobot.planning.model import Model, Outcomes
from rlrobot.streams import Stream
from rlrobot.tasks import GYM_PREFIX, gym_bridge
from rlrobot.tasks.task import Feature, Summary, Task, Trial
from rlrobot.tasks.world import World, WorldOptions, tabular_defaults

DEFAULT_TIME_LIMIT = 1000
UNBOUNDED = 1e6  # Environments write "no bound" as infinity, or as the largest float.
SURVEY_STEPS = 2000
HEADINGS = {"FrozenLakeEnv": "LDRU", "CliffWalkingEnv": "URDL"}


class GymOptions(WorldOptions):
    id: str
    make: dict[str, JsonValue] = Field(default_factory=dict)  # Keywords for `gymnasium.make`.
    gamma: float = Field(default=0.99, ge=0, le=1)
    bins: int | None = Field(default=None, ge=2, le=10_000)  # Along each number of a Box.
    ranges: tuple[tuple[float, float], ...] | None = None

    @field_validator("make")
    @classmethod
    def _moves_nothing(cls, keywords: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if "port" in keywords:
            raise ValueError("should name no port. Learn on a cart with `train balance --port`")
        return keywords


class GymEnvironment:
    def __init__(self, task: "GymTask", stream: Stream, time_limit: int) -> None:
        self.env = gym_bridge.make(task.options.id, task.options.make, time_limit)
        self.actions, self.policy, self.stream = task.action_names, task.options.policy, stream
        self.is_world, self.seeded = task.has_model, False

    def reset(self) -> Numbers:
        seed, self.seeded = None if self.seeded else self.stream.word(), True
        self.observation, self.total = self.env.reset(seed=seed)[0], 0.0
        return gym_bridge.numbers_of(self.observation)

    def step(self, action: int) -> Outcome:
        if isinstance(self.policy, str):
            action = self.stream.below(len(self.actions))
        elif self.policy:
            action = self.policy[self.observation]
        self.observation, reward, ended, cut, self.info = self.env.step(self.actions[action])
        self.total += reward
        seen = gym_bridge.numbers_of(self.observation)
        return Outcome(seen, float(reward), bool(ended), bool(cut and not ended), True)

    def conclude(self, last: Outcome, measures: Floats) -> bool:
        """By the environment's own word, or its reward threshold, or else by a gain or an exit."""
        threshold = self.env.spec.reward_threshold
        reached = self.total > 0 or (self.is_world and last.terminated)
        if threshold is not None:
            reached = self.total >= threshold
        return bool(self.info.get("is_success", reached))


class GymTask(World[GymOptions]):
    options_model = GymOptions
    is_small = False

    def __init__(self, options: GymOptions) -> None:
        self.name = GYM_PREFIX + options.id
        self.env = gym_bridge.make(options.id, options.make)
        self.axes = gym_bridge.axes_of(self.env.observation_space)
        self._actions = tuple(gym_bridge.actions_of(self.env))
        self.is_discrete = all(axis.whole for axis in self.axes)
        self.has_model = hasattr(self.env.unwrapped, "P") and [
            (axis.low, axis.whole) for axis in self.axes
        ] == [(0, True)]
        self.drawn_as = "world" if self.has_model else "general"
        if not self.is_discrete:
            ranges = options.ranges or self._surveyed_ranges()
            if len(ranges) != len(self.axes) or any(low >= high for low, high in ranges):
                raise BadInput(f"ranges takes {len(self.axes)} pairs of [low, high], low first.")
            bins = options.bins or {1: 32, 2: 18, 3: 12, 4: 12, 5: 8, 6: 8}.get(len(ranges), 4)
            options = options.model_copy(update={"ranges": ranges, "bins": bins})
        super().__init__(options)
        check_table_size(math.prod(bins for _, _, bins in self._boxes()), len(self._actions))
        if options.policy is not None:
            self.driven  # noqa: B018  It refuses a policy that does not fit.

    @cached_property
    def model(self) -> Model:
        if not self.has_model:
            raise BadInput(
                f"{self.options.id} publishes no model, so there are no exact values. "
                "Train on it, or choose one with a table P, such as gym:FrozenLake-v1."
            )
        env, states, actions = self.env.unwrapped, math.prod(self.shape), self._actions
        try:
            rows = [
                (state * len(actions) + index, float(chance), int(to), float(reward), bool(ends))
                for state in range(states)
                for index, action in enumerate(actions)
                for chance, to, reward, ends in env.P[state][action]
            ]
            outcomes = Outcomes._make(map(np.array, zip(*rows, strict=True)))
        except (LookupError, TypeError, ValueError) as error:
            raise BadInput(
                f"The model of {self.options.id} should list (probability, next state, reward, "
                f"terminated) in P[state][action] for every state and action: {error!r}."
            ) from error
        # A state whose every action ends there for nothing is an exit.
        idles = outcomes.ends & (outcomes.target == outcomes.pair // len(actions))
        live = np.unique(outcomes.pair[~idles | (outcomes.reward != 0)] // len(actions))
        live = np.union1d(live, outcomes.target[~outcomes.ends])
        outcomes = outcomes.where(np.isin(outcomes.pair // len(actions), live))
        start = getattr(env, "initial_state_distrib", np.full(states, 1 / states))
        return Model(len(actions), outcomes, np.asarray(start, dtype=float), np.zeros(states))

    @property
    def shape(self) -> tuple[int, int]:
        env = self.env.unwrapped
        if type(env).__name__ not in HEADINGS:
            return round(self.axes[0].high) + 1, 1
        rows, columns = env.desc.shape if hasattr(env, "desc") else env.shape
        return rows, columns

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
        """Tiles are wider than boxes, but whole numbers need not be alike for being near."""
        return [
            Span(low, high, bins if axis.whole else bins // 2)
            for (low, high, bins), axis in zip(self._boxes(), self.axes, strict=True)
        ]

    def learner_defaults(self, algo: str) -> dict[str, Any]:
        common = {"steps": 200_000, "gamma": self.options.gamma}
        if self.is_discrete:
            own = (
                super().learner_defaults(algo) if self.has_model else tabular_defaults(algo, False)
            )
            return own | common | {"epsilon": "decay:1:0"}
        schedules = {"alpha": "decay:0.3:0.02", "epsilon": "decay:0.1:0"}
        return common | schedules | {"discretizer": "tiles", "tilings": 8}

    def steps_for(self, episodes: int) -> None:
        """The default stays, as exploration decays over it."""

    def environment(self, stream: Stream, time_limit: int) -> Environment:
        return GymEnvironment(self, stream, time_limit)

    def training(self, stream: Stream) -> Environment:
        if self.has_model:
            return super().training(stream)
        return self.environment(stream, self.longest_episode)

    def summarize(self, episodes: Episodes) -> Summary:
        return super().summarize(episodes) if self.has_model else Task.summarize(self, episodes)

    def rank(self, summary: Summary) -> tuple[float, ...]:
        return () if self.is_discrete else (summary["mean_reward"],)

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
            stream, seen = Stream.seeded(0), [self.env.reset(seed=0)[0]]
            for _ in range(SURVEY_STEPS):
                action = self._actions[stream.below(len(self._actions))]
                observation, _, terminated, truncated, _ = self.env.step(action)
                seen.append(self.env.reset()[0] if terminated or truncated else observation)
            numbers = np.array([gym_bridge.numbers_of(each) for each in seen])
            lows = np.where(-lows < UNBOUNDED, lows, numbers.min(axis=0))
            highs = np.where(highs < UNBOUNDED, highs, numbers.max(axis=0))
        highs = np.where(highs > lows, highs, lows + 1)
        return tuple(zip(lows.tolist(), highs.tolist(), strict=True))
