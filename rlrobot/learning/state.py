"""A learner's state, as its parts declare it: what is saved, what counts steps, what is a model.

A learner is a named tuple of arrays and further named tuples, or a plain object that has such.
Every array is saved with a policy, unless a field on the way to it is declared `Unsaved`, as in
`traces: Unsaved[Floats]`.
"""

import sys
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from functools import cache
from typing import Annotated, Any, TypeAlias, TypeVar, get_type_hints

import numpy as np
from numpy.typing import NDArray

from rlrobot.errors import BadInput
from rlrobot.randomness import RandomGenerator


class Role(Enum):
    UNSAVED = auto()
    COUNTER = auto()
    MODEL = auto()


Part = TypeVar("Part")
Unsaved: TypeAlias = Annotated[Part, Role.UNSAVED]  # It holds nothing between episodes.
Counter: TypeAlias = Annotated[Part, Role.COUNTER]  # It counts real steps, and not replayed ones.
Model: TypeAlias = Annotated[Part, Role.MODEL]  # Learned transitions. It has `is_sound()`.


def saved_state(learner: object) -> dict[str, NDArray[Any]]:
    """The arrays that last from one episode to the next, by dotted name. They are not copies."""
    return {
        name: part
        for name, part, roles in _parts(learner)
        if isinstance(part, np.ndarray) and not part.dtype.hasobject and Role.UNSAVED not in roles
    }


def restore_state(learner: object, stored: Mapping[str, NDArray[Any]], *, same_seed: bool) -> None:
    """Take over what `stored` has of the learner's state. A new seed keeps its own generators."""
    generators = [part.words for _, part, _ in _parts(learner) if isinstance(part, RandomGenerator)]
    has_learned = False
    for name, array in saved_state(learner).items():
        is_generator = any(array is words for words in generators)
        if name not in stored or (is_generator and not same_seed):
            continue
        if (stored[name].shape, stored[name].dtype) != (array.shape, array.dtype):
            raise BadInput(f"Cannot resume: the stored learner.{name} does not fit these settings.")
        array[...] = stored[name]
        has_learned |= not is_generator
    if not all(getattr(learner, field).is_sound() for field in _models(type(learner))):
        raise BadInput("Cannot resume: the stored model is damaged. Train anew.")
    if not has_learned:
        raise BadInput(
            "Cannot resume with this learner: the policy holds nothing that it could go on from. "
            "Train anew without --resume."
        )


@contextmanager
def counters_held(learner: object) -> Iterator[None]:
    """Whatever is learned within this leaves the schedules and counts of visits as they were."""
    counters = [
        (part, part.copy())
        for _, part, roles in _parts(learner)
        if isinstance(part, np.ndarray) and Role.COUNTER in roles
    ]
    try:
        yield
    finally:
        for counter, before in counters:
            counter[...] = before


def learns_a_model(learner: object) -> bool:
    """Whether a learner, or its class, counts transitions. It then needs a grid, and no replay."""
    return bool(_models(learner if isinstance(learner, type) else type(learner)))


def _models(kind: type) -> list[str]:
    return [field for field, roles in _roles(kind).items() if Role.MODEL in roles]


def _parts(
    whole: object, prefix: str = "", inherited: tuple[object, ...] = ()
) -> Iterator[tuple[str, Any, tuple[object, ...]]]:
    """Every part within, with its dotted name and the roles declared on the way to it."""
    kind: type = type(whole)
    is_plain = not (prefix or isinstance(whole, tuple))
    for field, own in (dict.fromkeys(vars(whole), ()) if is_plain else _roles(kind)).items():
        part, roles = getattr(whole, field), inherited + own
        yield prefix + field, part, roles
        yield from _parts(part, f"{prefix}{field}.", roles)


def hints_of(kind: type) -> dict[str, Any]:
    """A user's file is no module, so the names in its annotations are found through a method."""
    methods = (each for base in reversed(kind.__mro__) for each in vars(base).values())
    scopes = (getattr(each, "__globals__", {}) for each in methods)
    names = None if kind.__module__ in sys.modules else dict(ChainMap(*scopes))
    return get_type_hints(kind, localns=names, include_extras=True)


@cache
def _roles(kind: type) -> dict[str, tuple[object, ...]]:
    fields = getattr(kind, "_fields", ())
    hints = hints_of(kind) if fields else {}
    return {field: getattr(hints.get(field), "__metadata__", ()) for field in fields}
