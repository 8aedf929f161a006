"""The marker for code that runs both as it stands and compiled.

A kernel is a plain function, or a method of a named tuple, over numbers, arrays and named tuples.
It allocates nothing and returns no array: what changes is written into arrays that it was given.
Marking costs nothing, so that a program that only runs a policy never imports Numba;
`rlrobot.learning.compiler` turns marked code into machine code.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])

KERNELS: list[Callable[..., Any]] = []


def kernel(function: Function) -> Function:
    KERNELS.append(function)
    return function
