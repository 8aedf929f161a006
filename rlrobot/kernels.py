"""The marker for code that runs both as plain Python and compiled.

A kernel is a plain function, or a method of a named tuple, over numbers, arrays and named tuples.
It allocates nothing: what changes is written into arrays that it was given.
Marking costs nothing, so that a program that only runs a policy never imports Numba;
`rlrobot.learning.compiler` turns marked code into machine code.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Numbers: TypeAlias = tuple[float, ...]
Function = TypeVar("Function", bound=Callable[..., Any])

PADDING = 16  # Numbers of 8 bytes: the longest cache line in use.
KERNELS: list[Callable[..., Any]] = []


def kernel(function: Function) -> Function:
    KERNELS.append(function)
    return function


def is_kernel(part: object) -> bool:
    """Whether `part` holds nothing but numbers, arrays and tuples, and so can be compiled."""
    if isinstance(part, tuple):
        return all(map(is_kernel, part))
    return isinstance(part, int | float | np.ndarray | np.number)


def cache_padded(part: Any) -> Any:
    """A deep copy. An array, alone or in named tuples, shares no cache line with anything else.

    NumPy allocates small arrays side by side, even for different threads. That false sharing slows
    threads that write to them at every step by a fifth.
    """
    if isinstance(part, np.ndarray):
        padded = np.empty(part.size + 2 * PADDING, part.dtype)
        inner = padded[PADDING:-PADDING].reshape(part.shape)
        inner[...] = part
        return inner
    return part._make(map(cache_padded, part)) if hasattr(part, "_make") else deepcopy(part)


def arrays_of(part: object, name: str = "") -> dict[str, NDArray[Any]]:
    """The arrays in nested named tuples, by their dotted names: all the state that there is."""
    if isinstance(part, np.ndarray):
        return {name: part}
    arrays: dict[str, NDArray[Any]] = {}
    for field in getattr(part, "_fields", ()):
        arrays |= arrays_of(getattr(part, field), f"{name}.{field}".lstrip("."))
    return arrays
