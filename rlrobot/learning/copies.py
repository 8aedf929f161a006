"""Many copies of a named tuple of kernels, for one compiled loop to go through.

Copies differ only in what their arrays hold. Each has a row of one block of memory, so compiled
code gets any of them from the first, by moving its arrays' addresses on by so many rows.
"""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Part = TypeVar("Part")
ALIGNMENT = 8  # Bytes.


class Copies(Generic[Part]):
    """Compiled code is given `first` and `stride`. Copy n is `shifted(first, n * stride)`."""

    def __init__(self, like: Part, count: int) -> None:
        self._like, arrays = like, _arrays(like)
        sizes = [-(-array.nbytes // ALIGNMENT) * ALIGNMENT for array in arrays]
        self._starts, self.stride = np.cumsum([0, *sizes])[:-1].tolist(), sum(sizes)
        self._block = np.zeros((count, self.stride), dtype=np.uint8)
        self._view()

    def _view(self) -> None:
        arrays = _arrays(self._like)
        self._stacks = [
            self._block[:, start : start + array.nbytes]
            .view(array.dtype)
            .reshape(len(self._block), *array.shape)
            for start, array in zip(self._starts, arrays, strict=True)
        ]
        views = {id(old): stack[0, ...] for old, stack in zip(arrays, self._stacks, strict=True)}
        self.first: Part = _with_arrays(self._like, views)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copying or pickling parts the views from their block."""
        self.__dict__ = state
        self._view()

    def write(self, number: int, part: Part) -> None:
        """Make a copy hold what `part` does, which must be `alike`."""
        for stack, array in zip(self._stacks, _arrays(part), strict=True):
            stack[number] = array


def alike(one: object, other: object) -> bool:
    """Whether they differ only in what their arrays hold."""
    return list(map(_form, _leaves(one))) == list(map(_form, _leaves(other)))


def _form(leaf: Any) -> Any:
    return (leaf.dtype, leaf.shape) if isinstance(leaf, np.ndarray) else repr(leaf)


def _leaves(part: object) -> Iterator[Any]:
    if isinstance(part, tuple):
        for member in part:
            yield from _leaves(member)
    else:
        yield part


def _arrays(part: object) -> list[NDArray[Any]]:
    """Each once, though several members may share it."""
    return list({id(each): each for each in _leaves(part) if isinstance(each, np.ndarray)}.values())


def _with_arrays(part: Any, arrays: dict[int, NDArray[Any]]) -> Any:
    if isinstance(part, tuple):
        return getattr(part, "_make", tuple)(_with_arrays(member, arrays) for member in part)
    return arrays.get(id(part), part)


def _shifted(_: Any, part: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def moved(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                start = builder.bitcast(array.data, cgutils.voidptr_t)
                array.data = builder.bitcast(builder.gep(start, [values[1]]), array.data.type)
                return array._getvalue()
            for place, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
                inner = moved(member, builder.extract_value(value, place))
                value = builder.insert_value(value, inner, place)
            return value

        return moved(part, values[0])

    return part(part, types.int64), generate


shifted = intrinsic(_shifted)
