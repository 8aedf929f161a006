import numpy as np
import pytest

import rlrobot
from rlrobot.robots.pendulum.dynamics import State, advance, cart_pole_of
from rlrobot.robots.pendulum.lqr import _linear_model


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


def test_eval_takes_it_by_name_and_it_runs_cooler_than_bang_bang(cli, policy_file):
    result = cli("eval", "lqr", "--episodes", 20, "--json").json
    assert result["success_rate"] == 1
    assert result["motor_load"] < rlrobot.load_policy(policy_file).training.summary["motor_load"]
