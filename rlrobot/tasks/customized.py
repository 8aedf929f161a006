"""Any robot's task with a user's reward, features or bins. It wraps the task, and knows none."""

import math
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlrobot.errors import BadInput, suggest
from rlrobot.kernels import Floats, Numbers, PythonFunction, call_python, kernel
from rlrobot.learning.discretizers import Grid, check_table_size
from rlrobot.learning.player import Stage
from rlrobot.learning.protocol import Environment, Outcome
from rlrobot.learning.tiles import Span
from rlrobot.tasks.environment import Extended, Observer
from rlrobot.tasks.task import Feature, RobotTask, Task
from rlrobot.usercode import CodeError, arguments_taken, failure, place_of


class Changes(NamedTuple):
    reward: Callable[..., float] | None
    features: Mapping[str, Callable[[Any], float]]
    edges: Mapping[str, Sequence[float] | Floats]


class Rewarded(NamedTuple):
    """Adds to the reward of each step but a terminal one."""

    environment: Environment
    reward: PythonFunction

    @kernel
    def reset(self) -> Numbers:
        return self.environment.reset()

    @kernel
    def step(self, action: int) -> Outcome:
        observation, reward, terminated, truncated, intact = self.environment.step(action)
        if not terminated:
            reward += call_python(self.reward, (observation, action), 0.0)
        return Outcome(observation, reward, terminated, truncated, intact)

    @kernel
    def conclude(self, last: Outcome, measures: Floats) -> bool:
        return self.environment.conclude(last, measures)


def customized(kind: type[RobotTask[Any]], changes: Changes) -> type[RobotTask[Any]]:
    """A subclass, so that its robot still knows it, and its settings can still be changed."""
    members = {"changes": changes, "original_class": kind, "__module__": "<customized>"}
    return type(kind.__name__, (_Customized, kind), members)


class _Customized(RobotTask[Any]):
    changes: Changes
    original_class: Any

    @cached_property
    def original(self) -> RobotTask[Any]:
        task: RobotTask[Any] = self.original_class(self.options)
        return task

    @property
    def own_parts(self) -> dict[str, Any]:
        reward, features, edges = self.changes
        bins = {name: list(map(float, axis)) for name, axis in edges.items()}
        return {"reward": bool(reward), "features": list(features), "edges": bins}

    @property
    def features(self) -> tuple[Feature, ...]:
        """All of an observation. What follows the task's own features is the rest of a reading."""
        if not self.changes.edges:
            return self.original.features
        return *self._observed, *map(Feature, self.changes.features)

    @cached_property
    def _observed(self) -> tuple[Feature, ...]:
        features, width = self.original.features, len(self.original.grid().bins)
        rest = self.spec.sensors[len(features) : width]
        named = *features, *(Feature(channel.name, channel.unit) for channel in rest)
        return *named, *(Feature(f"unused_{place}") for place in range(len(named), width))

    @property
    def scales(self) -> Floats:
        return self._scales(len(self.features))

    def _scales(self, count: int) -> Floats:
        scales = self.original.scales
        return np.append(scales, np.ones(count - len(scales)))

    def grid(self) -> Grid:
        if not (edges := self.changes.edges):
            return self.original.grid()
        names = [feature.name for feature in self.features]
        if unknown := [name for name in edges if name not in names]:
            raise BadInput(f"edges: '{unknown[0]}' is no feature. {suggest(unknown[0], names)}")
        axes = (edges.get(name, ()) for name in names)
        grid = Grid.with_edges(list(map(np.divide, axes, self.scales)))
        check_table_size(grid.size, len(self.actions))
        return grid

    def spans(self) -> Sequence[Span | None]:
        return Task.spans(self) if self.changes.edges else self.original.spans()

    def symmetry(self) -> Any:
        """Nothing says that the user's reward and features have a mirror image."""
        return None

    def device_defaults(self, from_empty: bool) -> dict[str, Any]:
        defaults = self.original.device_defaults(from_empty)
        return defaults | ({"tiles": None} if self.changes.edges else {})

    def building_on(self, stages: tuple[Stage, ...]) -> Any:
        return super().building_on(tuple(map(self._widened, stages)))

    def _widened(self, stage: Stage) -> Stage:
        """A table that was learned without the user's features ignores them."""
        if not (self.changes.features and isinstance(grid := stage.discretizer, Grid)):
            return stage
        more = len(self.features) - len(grid.bins)
        edges = np.pad(grid.edges, [(0, more), (0, 0)], constant_values=np.nan)
        bins = np.pad(grid.bins, (0, more), constant_values=1)
        return stage._replace(discretizer=Grid(edges, bins))

    def observer(self) -> Observer:
        return self.completing(self.original.observer())

    def completing(self, observer: Observer) -> Observer:
        if not (features := self.changes.features):
            return observer
        state_of, functions = self._reader(self._observed), list(features.values())

        def extend(observation: Numbers) -> Numbers:
            state = state_of(observation)
            return tuple([_number(function, state) for function in functions])

        inner = observer.observer if isinstance(observer, Extended) else observer
        return Extended(inner, PythonFunction(extend), (0.0,) * len(functions))

    def rewarded(self, environment: Environment) -> Environment:
        if not (reward := self.changes.reward):
            return environment
        state_of = self._reader((*self._observed, *map(Feature, self.changes.features)))
        named = namedtuple("Command", [channel.name for channel in self.spec.commands])  # type: ignore[misc]
        sees_command = arguments_taken(reward) > 1
        commands = [(named(*row),) * sees_command for row in self.actions.tolist()]

        def earned(observation: Numbers, action: int) -> float:
            return _number(reward, state_of(observation), *commands[action])

        return Rewarded(environment, PythonFunction(earned))

    def _reader(self, features: Sequence[Feature]) -> Callable[[Numbers], Any]:
        """From an observation to a named tuple in SI units."""
        kind = namedtuple("State", [feature.name for feature in features])  # type: ignore[misc]
        scales, new, times = self._scales(len(features)).tolist(), tuple.__new__, float.__mul__
        return lambda observation: new(kind, map(times, scales, observation))


def _number(function: Callable[..., float], *arguments: Any) -> float:
    try:
        number = function(*arguments)
    except Exception as error:
        raise CodeError(failure(f"Given {arguments[0]}, your function", error)) from error
    try:
        if math.isfinite(number):
            return float(number)
    except TypeError:
        pass
    raise CodeError(
        f"{place_of(function)} must return a finite number, and gave {number!r} for {arguments[0]}."
    )
