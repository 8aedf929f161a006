import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from rlrobot.policy import Checkpoint
from rlrobot.workflows.compare.runs import Run
from rlrobot.workflows.compare.statistics import Standing, bootstrap, estimate, quartiles


def test_many_seeds_give_students_interval():
    values = np.random.default_rng(1).normal(3, 2, 200)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(values) == pytest.approx((values.mean(), *expected), abs=0.02)


def test_intervals_from_ten_seeds_cover_the_truth():
    """Plain percentiles would cover it 90% of the time."""
    _, low, high = bootstrap(np.random.default_rng(2).normal(size=(10, 1500)))
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.95, abs=0.02)


def test_one_seed_gives_no_interval():
    assert estimate([0.5]) == pytest.approx((0.5, math.nan, math.nan), nan_ok=True)


def run_with(*success_rates):
    points = enumerate(success_rates, start=1)
    return Run(
        0,
        {"success_rate": success_rates[-1]},
        tuple(Checkpoint(100 * n, 9, n, 0.0, 0.0, rate) for n, rate in points),
    )


def test_effort_is_counted_up_to_the_first_table_that_passes():
    assert run_with(0.1, 0.94, 0.96, 0.5, 1.0).to_solve == (300, 1 + 2 + 3)


def test_a_curve_is_the_mean_of_the_runs_round_by_round():
    rates = np.linspace(0, 0.9, 10)
    standing = Standing.of(SimpleNamespace(name=""), [run_with(*rates), run_with(*rates / 2)])
    steps, ((mean,), (low,), (high,)) = standing.curves(["success_rate"])
    assert steps == pytest.approx(range(100, 1001, 100))
    assert np.array([low, mean, high]) == pytest.approx(np.outer([0.5, 0.75, 1], rates))


def test_unsolved_runs_are_not_left_out_of_the_median():
    steps = [run_with(rate).to_solve[0] for rate in (1.0, 1.0, 0.0, 0.0, 0.0)]
    assert quartiles(np.array(steps)) == (100, math.inf, math.inf)
