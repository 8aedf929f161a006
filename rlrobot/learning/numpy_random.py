"""`numpy.random.default_rng(seed)` for compiled code: the same numbers, seeded without Python.

Numba has a generator's methods, but cannot make one, and Python takes longer to seed one than
compiled code takes for an episode. NumPy promises never to change the two algorithms here:
PCG64 (O'Neill, 2014), and the hash by which `SeedSequence` spreads a seed.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.cgutils import ir
from numba.extending import intrinsic, register_jitable

WORD = 0xFFFF_FFFF
MULTIPLIER = 0x2360ED051FC65DA4_4385DF649FCCF645
# Where a state has its 128-bit numbers, low half first, an unused half word, and the hash's pool.
STATE, INCREMENT, HAS_SPARE, SPARE, POOL, SIZE = 0, 2, 4, 5, 6, 10
DRAWS = ("uint64", "uint32", "double")
_jitable = register_jitable(_nrt=False, forceinline=True)


def new_state() -> Any:
    """A generator's state, followed by the addresses of the functions that draw from it."""
    return np.array([0] * SIZE + [draw.address for draw in _draws()], dtype=np.uint64)


def _advance(_: Any, state: Any, multiplying: Any) -> Any:
    """state = state * multiplier + increment. Without `multiplying`, only the sum."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        wide = ir.IntType(128)
        data = context.make_array(state)(context, builder, values[0]).data
        place = builder.bitcast(data, wide.as_pointer())
        increment = builder.load(cgutils.gep(builder, place, 1), align=8)
        factor = builder.select(values[1], wide(MULTIPLIER), wide(1))
        product = builder.mul(builder.load(place, align=8), factor)
        builder.store(builder.add(product, increment), place, align=8)

    return types.void(state, types.boolean), generate


def _generator(_: Any, state: Any) -> Any:
    kind = numba.typeof(np.random.default_rng(0))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(state)(context, builder, values[0]).data
        bits = cgutils.create_struct_proxy(numba.typeof(np.random.PCG64(0)))(context, builder)
        bits.state = builder.ptrtoint(data, cgutils.intp_t)
        for place, draw in enumerate(DRAWS, start=SIZE):
            setattr(bits, f"fnptr_next_{draw}", builder.load(cgutils.gep(builder, data, place)))
        generator = cgutils.create_struct_proxy(kind)(context, builder)
        generator.bit_generator = bits._getvalue()
        return generator._getvalue()

    return kind(state), generate


advance, generator_of = intrinsic(_advance), intrinsic(_generator)


def _hashed(value: int, factor: int, growth: int) -> tuple[int, int]:
    grown = factor * growth & WORD
    value = (value ^ factor) * grown & WORD
    return value ^ value >> 16, grown


def seed(state: Any, word: int) -> None:
    """For a seed of 32 bits."""
    pool, factor = state[POOL:SIZE], 0x43B0D7E5
    for place in range(4):
        pool[place], factor = _hashed(0 if place else word, factor, 0x931E8875)
    for source in range(4):
        for place in range(4):
            if place != source:
                other, factor = _hashed(np.int64(pool[source]), factor, 0x931E8875)  # type: ignore[arg-type]
                mixed = (0xCA01F9DD * np.int64(pool[place]) - 0x4973F715 * other) & WORD
                pool[place] = mixed ^ mixed >> 16
    factor = 0x8B51F9DD
    for place in range(4):
        low, factor = _hashed(np.int64(pool[2 * place % 4]), factor, 0x58F38DED)  # type: ignore[arg-type]
        high, factor = _hashed(np.int64(pool[2 * place % 4 + 1]), factor, 0x58F38DED)  # type: ignore[arg-type]
        state[place ^ 1] = high << 32 | low
    one = np.uint64(1)
    state[INCREMENT + 1] = state[INCREMENT + 1] << one | state[INCREMENT] >> np.uint64(63)
    state[INCREMENT], state[HAS_SPARE] = state[INCREMENT] << one | one, 0
    advance(state, False)
    advance(state, True)


def _next(state: Any) -> Any:
    advance(state, True)
    folded, turn = state[STATE] ^ state[STATE + 1], state[STATE + 1] >> np.uint64(58)
    return folded >> turn | folded << (np.uint64(64) - turn & np.uint64(63))


def _uint64(state: Any) -> Any:
    return _next(numba.carray(state, SIZE))


def _uint32(address: Any) -> Any:
    state = numba.carray(address, SIZE)
    state[HAS_SPARE] ^= np.uint64(1)
    if not state[HAS_SPARE]:
        return state[SPARE]
    drawn = _next(state)
    state[SPARE] = drawn >> np.uint64(32)
    return drawn


def _double(state: Any) -> Any:
    return np.int64(_next(numba.carray(state, SIZE)) >> np.uint64(11)) * 2.0**-53


@cache
def _draws() -> list[Any]:
    state = types.CPointer(types.uint64)
    kinds = {_uint64: types.uint64, _uint32: types.uint32, _double: types.double}
    return [numba.cfunc(kind(state))(draw) for draw, kind in kinds.items()]


for _function in (_hashed, seed, _next):
    _jitable(_function)
