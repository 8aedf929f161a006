import numpy as np
import pytest
from scipy.linalg import expm, solve_discrete_are

import rlrobot
from rlrobot.robots.pendulum.dynamics import State, advance, cart_pole_of
from rlrobot.robots.pendulum.lqr import _linear_model, _weights, regulator_gains


def test_the_linear_model_is_the_slope_of_the_physics():
    rig = rlrobot.load_rig("ini")
    model, length_m = cart_pole_of(rig)._replace(friction_m_s2=0.0), rig.pole.length_m
    x, v, angle, sway, duty = start = 1e-4 * np.array([1, 2, -3, 4, 5])
    end = advance(model, State(x, v, angle, sway - v / length_m), duty, 1e-6)
    moved = np.array([*end[:3], end.rate_rad_s + end.velocity_m_s / length_m, duty]) - start
    assert moved / 1e-6 == pytest.approx(_linear_model(rig) @ start, rel=1e-4)


@pytest.mark.parametrize("rig", ["reference", "israilov", "ini", "labcontrole"])
def test_it_balances_every_bundled_rig(rig):
    run = rlrobot.deploy(rlrobot.lqr(rig), "sim", seconds=10)
    assert run.outcome == "completed"


def test_eval_takes_it_by_name(cli):
    result = cli("eval", "lqr", "--episodes", 20, "--json").json
    assert result["success_rate"] == 1
    assert result["motor_load"] < 0.15


def test_weights_on_the_rate_give_the_regulator_of_a_model_in_the_rate():
    rig, q, r = rlrobot.load_rig(), np.diag([20.0, 1, 100, 3]), 4.0
    to_sway = np.eye(5)
    to_sway[3, 1] = 1 / rig.pole.length_m
    stepped = expm(np.linalg.solve(to_sway, _linear_model(rig) @ to_sway) * 0.024)
    a, b = stepped[:4, :4], stepped[:4, 4:]
    cost = solve_discrete_are(a, b, q, [[r]])
    expected = -(b.T @ cost @ a)[0] / (r + b.T @ cost @ b).item()
    gains = regulator_gains(rig, 0.024, *_weights(rig, q.diagonal(), r))
    assert gains @ to_sway[:4, :4] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ({"Q": [1, 2, 3]}, "Q should be"),
        ({"Q": [1, -1, 1, 1]}, "Q should be"),
        ({"Q": [1, np.nan, 1, 1]}, "Q should be"),
        ({"Q": [0, 0, 1, 0]}, "position a weight"),
        ({"R": 0}, "R should be"),
    ],
)
def test_bad_weights_are_named(weights, cause):
    with pytest.raises(rlrobot.BadInput, match=cause):
        rlrobot.lqr(**weights)
