"""The marker for code that runs both as plain Python and compiled.

A kernel is a plain function, or a method of a named tuple, over numbers, arrays and named tuples.
It allocates nothing: what changes is written into arrays that it was given.
Marking costs nothing, so that a program that only runs a policy never imports Numba;
`rlrobot.learning.compiler` turns marked code into machine code.
"""

from collections.abc import Callable
from copy import deepcopy
from ctypes import CFUNCTYPE, c_int64, c_void_p
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Numbers: TypeAlias = tuple[float, ...]
Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

PADDING = 16  # Numbers of 8 bytes: the longest cache line in use.
LEAVES = (np.ndarray, int, float, np.number)
KERNELS: list[Callable[..., Any]] = []  # Ours. A user's are found through their classes.


def kernel(function: Function) -> Function:
    function.is_marked = True  # type: ignore[attr-defined]
    if function.__module__.startswith(f"{__package__}."):
        KERNELS.append(function)
    return function


def is_marked(function: object) -> bool:
    return hasattr(function, "is_marked")


class PythonFunction(int):
    """A plain function that a kernel can hold, and give to `call_python`. It is its address."""

    function: Callable[..., Any]

    def __new__(cls, function: Callable[..., Any]) -> "PythonFunction":
        address = super().__new__(cls, id(function))
        address.function = function
        return address

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function,)


def call_python(function: PythonFunction, arguments: tuple[Any, ...], like: Result) -> Result:
    """Leave compiled code for one call, which must return numbers just `like` these."""
    given = (each.tolist() if isinstance(each, np.ndarray) else each for each in arguments)
    return cast(Result, function.function(*given))


def call_native(address: int, number: int, first: NDArray[Any], second: NDArray[Any]) -> int:
    """Call machine code that `compiler.native` made."""
    prototype = CFUNCTYPE(c_int64, c_int64, c_void_p, c_void_p)
    return int(prototype(address)(number, first.ctypes.data, second.ctypes.data))


def tuple_like(like: Numbers, numbers: Floats) -> Numbers:
    """As many of the first `numbers`. Compiled code can make a tuple only of a known length."""
    return tuple(numbers[: len(like)].tolist())


def count_of_four(numbers: Floats, start: int, value: float) -> int:
    """How many of four numbers are at or below `value`. Compiled code compares them at once."""
    return sum([value >= number for number in numbers[start : start + 4].tolist()])


def calls_python(part: object) -> bool:
    """If so, it needs the interpreter's lock, and gains nothing from threads."""
    if isinstance(part, tuple):
        return any(map(calls_python, part))
    return isinstance(part, PythonFunction)


def is_kernel(part: object) -> bool:
    """Whether `part` holds nothing but numbers, arrays and tuples, and so can be compiled."""
    if isinstance(part, tuple):
        return all(map(is_kernel, part))
    return isinstance(part, LEAVES)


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
    if isinstance(part, PythonFunction):
        return part
    return part._make(map(cache_padded, part)) if hasattr(part, "_make") else deepcopy(part)


def arrays_of(part: object, name: str = "") -> dict[str, NDArray[Any]]:
    """The arrays in nested named tuples, by their dotted names: all the state that there is."""
    if isinstance(part, np.ndarray):
        return {name: part}
    arrays: dict[str, NDArray[Any]] = {}
    for field in getattr(part, "_fields", ()):
        arrays |= arrays_of(getattr(part, field), f"{name}.{field}".lstrip("."))
    return arrays
