import math
from dataclasses import replace

import numpy as np
import pytest

import rlrobot
from benchmarks._unlearned import rule_policy
from rlrobot.paths import PACKAGE
from rlrobot.robots.pendulum.dynamics import State, advance, cart_pole_of
from rlrobot.robots.pendulum.hardware.limits import limits_of
from rlrobot.training.experiment import Experiment
from tests.firmware.policies import random_policy


def task(name="balance", **settings):
    return Experiment.of(name, settings).task


@pytest.mark.parametrize("rig", ["reference", "israilov", "ini", "labcontrole"])
def test_edges_lie_between_integers_and_evenly_about_zero(rig):
    for edges in task(rig=rig).grid().axes:
        assert edges == pytest.approx(-edges[::-1], rel=1e-4)
        assert edges % 1 == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    ("position_m", "angle_deg", "expected"),
    [(0.349, 29.9, (0, False)), (0, -30.1, (-1, True)), (-0.35, 0, (-1, True))],
)
def test_only_failure_is_rewarded(position_m, angle_deg, expected):
    assert task().rules().judge((position_m, math.radians(angle_deg)), 1, [0.0]) == expected


def test_a_higher_duty_is_tried_only_after_failure():
    balance = task(rig="ini")
    summary = {"success_rate": 1.0, "highest_motor_load": 0.4}
    assert balance.retry_settings(summary) == {}
    assert balance.retry_settings(summary | {"success_rate": 0.97})["duty"] > balance.options.duty


def test_classic_has_the_162_boxes():
    assert task("classic").grid().size == 162


def test_a_table_stops_chattering_under_a_still_pole_before_the_firmware_would_step_in():
    policy = random_policy("balance", actions=2)
    task, grid = policy.task(), policy.task().grid()
    against_the_last_push = np.tile([[0.0, 1.0], [0.0, 1.0], [1.0, 0.0]], (grid.size // 3, 1))
    controller = replace(policy, stages=task.stages(grid, against_the_last_push)).controller()
    duties = [controller.step((0.0, 0.0))[0] for _ in range(30)]
    last_reversal_s = (np.flatnonzero(np.diff(duties))[-1] + 1) * policy.period_s
    assert 0.15 < last_reversal_s < 0.2
    assert controller.step((0.0, 0.003))[0] == -duties[-1]


def driven(controller, seconds, state):
    """The positions and duties of the reference cart, and its last state."""
    model, rows = cart_pole_of(rlrobot.load_rig()), []
    for _ in range(round(seconds / controller.period_s)):
        (duty,) = controller.step((state.position_m, state.angle_rad))
        state = advance(model, state, duty, controller.period_s)
        rows.append((state.position_m, duty))
    return *np.transpose(rows), state


@pytest.mark.parametrize("disturbance", [{"push": 0.8}, {"tilt_deg": 11.5}])
def test_it_recovers_where_lqr_does_and_the_unlearned_rule_never_does(policy_file, disturbance):
    learned, lqr, rule = (
        rlrobot.evaluate(each, episodes=60, seconds=9, seed=3, **disturbance).success_rate
        for each in (policy_file, "lqr", rule_policy())
    )
    assert min(learned, lqr) >= 0.9
    assert rule == 0


def test_nothing_recovers_from_more_than_the_motor_can_get_under(policy_file):
    for disturbance in ({"push": 1.8}, {"tilt_deg": 19}):
        assert rlrobot.evaluate(policy_file, episodes=20, **disturbance).success_rate == 0


def test_it_runs_cool_where_the_rule_does_not(policy_file):
    learned, rule = (
        rlrobot.evaluate(each, episodes=20).summary for each in (policy_file, rule_policy())
    )
    assert learned["success_rate"] == rule["success_rate"] == 1
    assert learned["motor_load"] < 0.6 * rule["motor_load"]
    controller = rlrobot.load_policy(policy_file).controller()
    _, duties, _ = driven(controller, 20, State(0, 0, 0.01, 0))
    assert np.count_nonzero(np.diff(np.sign(duties[duties != 0]))) <= 20 * 10


@pytest.mark.parametrize("name", ["policy", "lqr"])
def test_it_crosses_half_the_rail_in_5_s_and_stays_within_3_cm(policy_file, name):
    controller = rlrobot.lqr() if name == "lqr" else rlrobot.load_policy(policy_file).controller()
    state = State(0, 0, 0.01, 0)
    for target in (-0.175, 0.175):
        controller.target = target
        positions, _, state = driven(controller, 15, state)
        assert np.abs(positions[round(5 / controller.period_s) :] - target).max() < 0.03


@pytest.mark.parametrize("target", [0.35, -0.4, math.nan, "left", None, True])
def test_a_target_off_the_rail_is_refused_and_changes_nothing(target):
    controller = random_policy("balance").controller()
    controller.target = 0.1
    with pytest.raises(rlrobot.BadInput, match="must be on the rail"):
        controller.target = target
    assert (controller.target, controller.law.target[0]) == (0.1, 1500)


def test_a_table_that_holds_no_position_takes_no_target():
    with pytest.raises(rlrobot.BadInput, match="holds no position"):
        rule_policy().controller().target = 0.1


def test_a_duty_that_is_set_is_the_hardest_push():
    assert set(random_policy("balance", duty=0.3).commands.flat) == {-0.3, 0, 0.3}
    assert random_policy("balance", duty=0.3, catch_duty=0.8).commands.max() == 0.8
    assert random_policy("balance", actions=2).commands.ravel().tolist() == [-0.262, 0.262]


def test_a_stored_policy_keeps_its_12_degrees_and_its_one_table():
    stored = rlrobot.load_policy(PACKAGE.parent / "tests/files/version-1/balance.npz")
    resumed = rlrobot.train("balance", resume=stored, steps=100).policy
    for policy in (stored, resumed):
        assert policy.task().rules().fallen_rad == math.radians(12)
        assert len(policy.commands) == 2


def test_resuming_on_another_rig_keeps_every_grid_and_the_other_tables(policy_file):
    before = rlrobot.load_policy(policy_file)
    after = rlrobot.train("balance", resume=before, rig="israilov", steps=1000).policy
    for old, new in zip(before.stages, after.stages, strict=True):
        np.testing.assert_array_equal(old.discretizer.edges, new.discretizer.edges)
        np.testing.assert_array_equal(old.stay, new.stay)
    np.testing.assert_array_equal(before.stages[0].weights, after.stages[0].weights)


def test_a_rest_under_a_frozen_encoder_ends_in_a_push_that_is_kept_up():
    policy = random_policy("balance")
    resting = [
        each._replace(weights=0 * each.weights + [0, 1, 0], patience=8) for each in policy.stages
    ]
    controller = replace(policy, stages=tuple(resting)).controller()
    duties = [controller.step((0.0, 0.003))[0] for _ in range(40)]
    assert duties == [0] * 24 + [policy.options["duty"]] * 16


@pytest.mark.parametrize("loose_s", [2.3, 3.1])
def test_a_pole_encoder_that_comes_loose_is_a_fault(policy_file, loose_s):
    run = rlrobot.deploy(policy_file, f"emu://?pole_loose_s={loose_s}", seconds=8)
    assert run.outcome == "fault"
    assert "encoder" in run.fault


def test_a_learner_on_the_cart_fails_at_an_end_before_the_board_cuts_its_command():
    balance = task(rig="ini", actions=2, duty=0.8)
    pushing = balance.rig.cart.speed_m_s(0.8), balance.rig.cart.counts_per_m
    limits = limits_of(balance.rig, balance.period_s)
    cut_from_m = limits.brake_line / pushing[1] - pushing[0] * limits.braking_ms / 1000
    assert cut_from_m < balance.rules().end
    end_m = balance.on_device(None).scenario.rules.end
    assert end_m + pushing[0] * balance.period_s < cut_from_m


def test_stages_that_are_unfit_give_way_to_the_two_push_table():
    staged = task(rig="ini")
    changes = staged.retry_settings({"success_rate": 0.8, "highest_motor_load": 0.2})
    assert staged.changed(changes).options == task(rig="ini", actions=2).options
