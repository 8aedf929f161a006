"""Random numbers for kernels: xoshiro128++ (Blackman and Vigna, 2019), with its state in an array.

Its 32-bit words never overflow a 64-bit integer, so it gives the same numbers compiled or not.
"""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rlrobot.kernels import Ints, cache_padded, kernel

WORD = 0xFFFF_FFFF


class Use(IntEnum):
    """One seed gives each use a stream of its own."""

    DEVICE = 0
    LEARNER = 1
    VALIDATION = 2
    EVALUATION = 3
    SELECTION = 4


class RandomGenerator(NamedTuple):
    words: Ints

    @classmethod
    def seeded(cls, seed: int, use: Use = Use.DEVICE) -> "RandomGenerator":
        return cls(cache_padded(_first_words(seed, use)))

    @kernel
    def word(self) -> int:
        words = self.words
        a, b, c, d = int(words[0]), int(words[1]), int(words[2]), int(words[3])
        result = (_rotate((a + d) & WORD, 7) + a) & WORD
        c ^= a
        d ^= b
        words[0] = a ^ d
        words[1] = b ^ c
        words[2] = c ^ ((b << 9) & WORD)
        words[3] = _rotate(d, 11)
        return result

    @kernel
    def fraction(self) -> float:
        """Uniform on [0, 1)."""
        return self.word() * (1.0 / (WORD + 1))

    @kernel
    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.fraction()

    @kernel
    def below(self, count: int) -> int:
        """Uniform on 0 .. count - 1, for a count under 2^31."""
        return (self.word() * count) >> 32


@lru_cache(typed=True)  # Each validation of a run starts from the same.
def _first_words(seed: int, use: Use) -> Ints:
    return np.random.SeedSequence(seed, spawn_key=(int(use),)).generate_state(4).astype(np.int64)


@kernel
def _rotate(word: int, bits: int) -> int:
    return ((word << bits) & WORD) | (word >> (32 - bits))
