"""A user's own learner: the class to begin from, and how the learning loop calls it."""

from collections import namedtuple
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from inspect import get_annotations, isfunction
from typing import Any, NamedTuple, Self, cast

from pydantic import create_model

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats, PythonFunction, call_python, is_kernel, is_marked, kernel
from rlrobot.learning.discretizers import Cells
from rlrobot.learning.exploration import Exploration
from rlrobot.learning.learners.one_step import StepSettings
from rlrobot.learning.protocol import Transition
from rlrobot.learning.settings import Parts
from rlrobot.learning.state import hints_of
from rlrobot.learning.table import Table
from rlrobot.usercode import CodeError, failure, is_ours, place_of

IN_THE_LOOP = ("act", "update", "end_episode")
OUTSIDE_THE_LOOP = ("setup", "action_values", "is_sound")


class Learner:
    """Subclass this, and define `update`. See docs/own-learner.md.

    An annotated attribute with a default, such as `trust: float = 0.5`, is a setting.
    """

    def __init__(self, parts: Parts[StepSettings]) -> None:
        settings = parts.settings
        self.gamma, self.schedule = settings.gamma, parts.schedule(settings.alpha)
        vars(self).update({name: getattr(settings, name) for name in declared(type(self))})
        self.table, self.exploration = parts.table(), parts.exploration()
        self.random = parts.second_generator()

    @property
    def q(self) -> Floats:
        """Weights, by cell and action."""
        return self.table.weights

    @q.setter
    def q(self, weights: Floats) -> None:
        self.table.weights[...] = weights

    def setup(self) -> None:
        """Make whatever more it keeps."""

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)

    def update(self, step: Transition) -> None:
        raise NotImplementedError("a learner must define update(self, step)")

    @kernel
    def end_episode(self) -> None:
        pass

    def action_values(self) -> Floats:
        return self.q

    @kernel
    def value(self, cells: Cells, action: int) -> float:
        return self.table.value(cells, action)

    @kernel
    def future(self, step: Transition) -> float:
        """The best value of the next state, or 0 after a terminal one."""
        return 0.0 if step.terminated else self.exploration.best_value(self.table, step.next_cells)

    @kernel
    def step_size(self, step: Transition) -> float:
        """The setting `alpha`, which may be a schedule, as it is now."""
        return self.schedule.at(self.table.clock[0], self.table.tries(step.cells, step.action))

    @kernel
    def add(self, cells: Cells, action: int, change: float) -> None:
        for cell in cells:
            self.table.weights[cell, action] += change

    @classmethod
    def settings_model(cls) -> type[StepSettings]:
        return _settings_model(cast(Any, cls))

    @classmethod
    def create(cls, parts: Parts[Any]) -> Self:
        learner = cls(parts)
        learner.setup()
        return learner


def declared(kind: type) -> list[str]:
    """The settings that a user gave this class. Their defaults go before a task's."""
    if issubclass(kind, Learner):
        return [name for name in hints_of(kind) if hasattr(kind, name)]
    models = (each for each in kind.settings_model().__mro__ if not is_ours(each))  # type: ignore[attr-defined]
    return [name.rstrip("_") for model in models for name in get_annotations(model)]


@cache
def _settings_model(kind: type) -> type[StepSettings]:
    names, hints = declared(kind), hints_of(kind)
    if odd := [name for name in names if name != name.lower().strip("_")]:
        raise BadInput(f"{kind.__name__}.{odd[0]}: name a setting in lower case, with no outer _.")
    fields: Any = {name: (hints[name], getattr(kind, name)) for name in names}
    model: Any = create_model(kind.__name__, __base__=StepSettings, **fields)
    model.__reduce_ex__ = lambda self, _: (_settings, (kind, dict(self)))  # It has no module.
    return model  # type: ignore[no-any-return]


def _settings(kind: type, values: dict[str, Any]) -> StepSettings:
    return _settings_model(kind).model_construct(**values)


def is_written_as_kernels(kind: type) -> bool:
    """Whether the user marked the methods that the loop calls, or wrote none that it could."""
    written = [
        method
        for base in kind.__mro__
        for name, method in vars(base).items()
        if isfunction(method) and not (is_ours(base) or name[0] == "_" or name in OUTSIDE_THE_LOOP)
    ]
    is_in_the_loop = all(is_marked(getattr(kind, name)) for name in IN_THE_LOOP)
    return is_in_the_loop and (not written or any(map(is_marked, written)))


def for_the_loop(learner: Any, compiled: bool) -> Any:
    """A named tuple of kernels that changes the learner's own state."""
    kind = type(learner)
    if is_ours(kind):
        return learner
    as_kernels = compiled and is_written_as_kernels(kind)
    actor = updater = _as_tuple(learner) if as_kernels else InPython.of(learner)
    if kind.act is Learner.act:
        actor = Explorer(learner.table, learner.exploration)
    counts = isinstance(learner, Learner)
    table = learner.table if counts else Table.filled(1, 1)
    return Guarded(actor, updater, learner.action_values().shape[1], table, counts)


@contextmanager
def checking_indices(learner: Any) -> Iterator[None]:
    """Machine code knows of a bad index in a user's kernel, but not of its line."""
    try:
        yield
    except IndexError as error:
        if not isinstance(learner, Guarded) or isinstance(learner.updater, InPython):
            raise
        raise CodeError(
            f"A kernel of {type(learner.updater).__name__} failed: {error}. "
            "Train with the setting compiled=false to see the line."
        ) from error


class Guarded(NamedTuple):
    """Compiled code checks no index, so an action is checked here. Steps are counted here too."""

    actor: Any
    updater: Any
    actions: int
    table: Table
    counts: bool

    @kernel
    def act(self, cells: Cells) -> int:
        action = int(self.actor.act(cells))
        if not 0 <= action < self.actions:
            raise IndexError("act returned the number of no action")
        return action

    @kernel
    def update(self, step: Transition) -> None:
        self.updater.update(step)
        if self.counts:
            self.table.tally(step.cells, step.action)

    @kernel
    def end_episode(self) -> None:
        self.updater.end_episode()


class Explorer(NamedTuple):
    table: Table
    exploration: Exploration

    @kernel
    def act(self, cells: Cells) -> int:
        return self.exploration.choose(self.table, cells)


class InPython(NamedTuple):
    """Calls a plain learner. It gets cells as tuples, which it may keep."""

    acting: PythonFunction
    updating: PythonFunction
    ending: PythonFunction

    @classmethod
    def of(cls, learner: Any) -> Self:
        actions = range(learner.action_values().shape[1])

        def act(cells: Cells) -> int:
            action = _blaming(learner.act, tuple(cells))
            if action not in actions:
                raise CodeError(
                    f"{place_of(learner.act)} returned {action}. "
                    f"It must return an action's number, from 0 to {actions[-1]}."
                )
            return int(action)

        def update(cells: Any, action: int, reward: float, after: Any, *rest: Any) -> int:
            _blaming(learner.update, Transition(tuple(cells), action, reward, tuple(after), *rest))
            return 0

        def end_episode(_: int) -> int:
            _blaming(learner.end_episode)
            return 0

        return cls(PythonFunction(act), PythonFunction(update), PythonFunction(end_episode))

    @kernel
    def act(self, cells: Cells) -> int:
        return call_python(self.acting, (cells,), int(self.acting))

    @kernel
    def update(self, step: Transition) -> None:
        call_python(self.updating, step, int(self.updating))

    @kernel
    def end_episode(self) -> None:
        call_python(self.ending, (0,), int(self.ending))


def _blaming(method: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return method(*arguments)
    except Exception as error:
        raise CodeError(failure("Your learner", error)) from error


def _as_tuple(learner: Any) -> Any:
    """Its methods, and those of its attributes that a kernel can use."""
    if isinstance(learner, tuple):
        if odd := [name for name in learner._fields if not is_kernel(getattr(learner, name))]:  # type: ignore[attr-defined]
            raise BadInput(
                f"{type(learner).__name__}.{odd[0]} is no number, array or tuple, so kernels "
                "cannot use it. Change it, or leave out @kernel."
            )
        return learner
    state = vars(learner) | {
        "q": learner.action_values() if not hasattr(learner, "q") else learner.q
    }
    state = {name: part for name, part in state.items() if is_kernel(part) and name[0] != "_"}
    return _tuple_class(learner.__class__, tuple(state))(**state)


@cache
def _tuple_class(kind: type, fields: tuple[str, ...]) -> type:
    members = {name: getattr(kind, name) for name in dir(kind) if not name.startswith("__")}
    methods = {name: member for name, member in members.items() if is_marked(member)}
    base = namedtuple(kind.__name__, fields, module=kind.__module__)  # type: ignore[misc]
    return type(kind.__name__, (base,), methods | {"__module__": kind.__module__})
