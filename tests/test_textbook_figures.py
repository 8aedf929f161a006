"""The features that Sutton and Barto (2018) show or state."""

import numpy as np
import pytest

import rlrobot
from examples import textbook_figures as figures


def curves(experiment):
    """What the figure itself shows."""
    return {line.get_label(): line.get_xydata().T for line in experiment()[1].axes[0].lines}


def test_on_the_random_walk_a_middling_lambda_is_best_and_larger_ones_need_smaller_steps():
    lines = list(curves(figures.random_walk).values())  # By lambda: 0, 0.4, 0.8, 0.9, 0.95, 1.
    untaught = np.sqrt(np.mean(np.linspace(-0.9, 0.9, 19) ** 2))
    assert [errors[0] for _, errors in lines] == pytest.approx([untaught] * 6)
    least = [np.nanmin(errors) for _, errors in lines]
    assert least[:3] == pytest.approx([0.35, 0.3, 0.27], abs=0.02)
    assert np.argmin(least) in (2, 3)
    assert least[-1] > 0.45
    best_alphas = [alphas[np.nanargmin(errors)] for alphas, errors in lines]
    assert best_alphas == sorted(best_alphas, reverse=True)


def test_in_the_wind_the_best_path_has_15_steps_and_sarsa_speeds_up():
    assert rlrobot.solve("world", **figures.WINDY).values[30] == -15
    quarters = np.interp([0, 2000, 4000, 6000, 8000], *curves(figures.windy_gridworld)["sarsa"])
    assert (np.diff(quarters, 2) > 0).all()
    assert quarters[-1] == pytest.approx(170, abs=25)


def test_on_the_cliff_sarsa_earns_more_while_q_learning_finds_the_shortest_path():
    result, figure = figures.cliff()
    late = {line.get_label(): line.get_ydata()[200:].mean() for line in figure.axes[0].lines}
    assert late == pytest.approx({"sarsa": -27, "q-learning": -49}, abs=3)
    assert result.table().loc["q-learning", "mean_steps"].item() == 13


def test_in_the_maze_planning_cuts_25_episodes_to_5_and_3():
    lines = curves(figures.dyna_maze)
    steps = [lines[f"dyna-q, planning_steps={n}"][1] for n in (0, 5, 50)]
    assert steps[0][0] == steps[1][0] == steps[2][0] > 500
    needed = [1 + np.argmax(each < 25) for each in steps]
    assert needed == pytest.approx([25, 5, 3], rel=0.25)
    assert [each[-10:].mean() for each in steps] == pytest.approx([17] * 3, abs=2)
