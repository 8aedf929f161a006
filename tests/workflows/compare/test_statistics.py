import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from rlrobot.comparison.runs import Run
from rlrobot.comparison.statistics import Standing, bootstrap, mean_rate, quartiles
from rlrobot.policy import Checkpoint


def test_many_seeds_give_students_interval():
    values = np.random.default_rng(1).uniform(size=400)
    expected = values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()
    assert bootstrap(values[:, None])[:, 0] == pytest.approx(expected, abs=0.003)
    assert mean_rate(values) == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize(("good", "seeds"), [(10, 10), (0, 10), (7, 10), (2, 2), (45, 50)])
def test_seeds_that_succeed_or_fail_outright_give_the_exact_binomial_interval(good, seeds):
    expected = good / seeds, *stats.binomtest(good, seeds).proportion_ci()
    assert mean_rate([1.0] * good + [0.0] * (seeds - good)) == pytest.approx(expected, abs=0.015)


def test_the_interval_of_success_allows_for_a_failure_that_no_seed_met():
    """One seed in five fails. A bootstrap would miss the truth in a tenth of sweeps or more."""
    random = np.random.default_rng(3)
    sweeps = random.uniform(0.9, 1, (200, 10)) * (random.random((200, 10)) > 0.2)
    assert np.mean([low < 0.76 < high for _, low, high in map(mean_rate, sweeps)]) >= 0.95


def test_the_best_of_many_equal_rows_seldom_seems_to_lead():
    def seems_to_lead(rates, among):
        ranked = sorted(rates, key=np.mean)
        last, first = (SimpleNamespace(runs=list(map(run_with, ranked[at]))) for at in (0, -1))
        return Standing.lead_over(first, last, among).low > 0

    sweeps = np.random.default_rng(4).normal(0.5, 0.1, (300, 12, 10))
    assert np.mean([seems_to_lead(rates, among=12) for rates in sweeps]) <= 0.05
    assert np.mean([seems_to_lead(rates, among=2) for rates in sweeps]) > 0.3


def test_intervals_from_ten_seeds_cover_the_truth():
    """Plain percentiles would cover it 90% of the time."""
    _, low, high = bootstrap(np.random.default_rng(2).normal(size=(10, 1500)))
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.95, abs=0.02)


def test_one_seed_gives_no_interval():
    assert mean_rate([0.5]) == pytest.approx((0.5, math.nan, math.nan), nan_ok=True)


def run_with(*success_rates):
    points = enumerate(success_rates, start=1)
    return Run(
        0,
        {"success_rate": success_rates[-1]},
        tuple(Checkpoint(100 * n, 9, n, 0.0, 0.0, rate) for n, rate in points),
    )


def test_effort_is_counted_up_to_the_first_table_that_passes():
    assert run_with(0.1, 0.94, 0.96, 0.5, 1.0).to_solve == (300, 1 + 2 + 3)


def test_a_run_whose_policy_fails_has_not_solved_the_task_though_a_table_once_passed():
    assert run_with(0.1, 1.0, 0.73).to_solve == (math.inf, math.inf)


def test_a_curve_is_the_mean_of_the_runs_round_by_round():
    rates = np.linspace(0, 0.9, 10)
    standing = Standing.of(
        SimpleNamespace(name="", choices={}), [run_with(*rates), run_with(*rates / 2)]
    )
    steps, (mean, low, high) = standing.curve("success_rate")
    assert steps == pytest.approx(range(100, 1001, 100))
    assert np.array([low, mean, high]) == pytest.approx(np.outer([0.5, 0.75, 1], rates))


def test_unsolved_runs_are_not_left_out_of_the_median():
    steps = [run_with(rate).to_solve[0] for rate in (1.0, 1.0, 0.0, 0.0, 0.0)]
    assert quartiles(np.array(steps)) == (100, math.inf, math.inf)
