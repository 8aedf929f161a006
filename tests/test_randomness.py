import numpy as np
from scipy import stats

from rlrobot.randomness import RandomGenerator, Use


def test_matches_the_reference_implementation():
    generator = RandomGenerator(np.array([1, 2, 3, 4]))
    assert [generator.word() for _ in range(5)] == [641, 1573767, 3222811527, 3517856514, 836907274]


def test_is_uniform():
    generator = RandomGenerator.seeded(1)
    assert stats.kstest([generator.fraction() for _ in range(5000)], "uniform").pvalue > 0.01
    assert stats.chisquare(np.bincount([generator.below(7) for _ in range(5000)])).pvalue > 0.01


def test_each_use_has_its_own_stream():
    assert len({RandomGenerator.seeded(0, use).word() for use in Use}) == len(Use)
