import signal

import numpy as np
import pytest

import rlrobot
from rlrobot import BadInput, Monitor, load_policy, load_rig
from rlrobot.robots.pendulum.balance import Balance


def latest_table(result):
    return result.policy.training.state["learner.table.weights"]


def test_defaults_balance_within_the_rigs_load(policy_file):
    result = rlrobot.evaluate(policy_file, episodes=200, seed=7)
    assert result.success_rate >= 0.99
    assert 0.05 < result.summary["highest_motor_load"] <= 0.25
    assert not result.objections


def test_an_untrained_policy_falls_and_is_called_unfit():
    result = rlrobot.train("balance", steps=1)
    assert result.success_rate == 0
    assert "succeeds in 0.0%" in result.evaluation.objections[0]


def test_a_motor_that_would_overheat_is_reported():
    rig = load_rig()
    rig = rig.model_copy(update={"cart": rig.cart.model_copy(update={"max_load": 0.1})})
    (objection,) = rlrobot.train(
        "balance", rig=rig, actions=2, duty=0.4, steps=500_000
    ).evaluation.objections
    assert "only above the rig's max_load of 0.1" in objection


def test_seeds_decide_the_table():
    first, again, other = (rlrobot.train("classic", steps=20_000, seed=s) for s in (1, 1, 2))
    assert np.array_equal(latest_table(first), latest_table(again))
    assert not np.array_equal(latest_table(first), latest_table(other))


def test_the_best_table_is_kept():
    result = rlrobot.train("classic", steps=200_000, alpha=0.5, epsilon=0.02, seed=3)
    rates = [point.success_rate for point in result.policy.training.curve]
    assert max(rates) - rates[-1] > 0.3, "this run should regress"
    assert result.success_rate == pytest.approx(max(rates), abs=0.15)


class PressesCtrlC(Monitor):
    def progress(self, done, total, status):
        if status.startswith("learning") and done > total / 2:
            signal.raise_signal(signal.SIGINT)


def test_ctrl_c_saves_and_resume_ends_where_an_unbroken_run_does(tmp_path):
    path = tmp_path / "policy.npz"
    broken = rlrobot.train("classic", steps=400_000, out=path, monitor=PressesCtrlC())
    assert broken.interrupted
    assert 200_000 < load_policy(path).training.steps < 400_000
    resumed = rlrobot.train("classic", resume=path)
    assert resumed.policy.training.steps == broken.steps + resumed.steps == 400_000
    assert np.array_equal(
        latest_table(resumed), latest_table(rlrobot.train("classic", steps=400_000))
    )


def test_resuming_cannot_change_what_the_table_means(policy_file):
    with pytest.raises(BadInput, match="Cannot change lean_bins"):
        rlrobot.train("balance", resume=policy_file, lean_bins=5)
    with pytest.raises(BadInput, match="is for 'balance'"):
        rlrobot.train("classic", resume=policy_file)


def test_options_come_before_the_file_and_the_file_before_defaults(tmp_path):
    (tmp_path / "mine.toml").write_text('Task = "classic"\ngamma = 0.9\nlambda = 0.3\nsteps = 10\n')
    settings = rlrobot.train(tmp_path / "mine.toml", gamma=0.8).policy.training.settings
    assert (settings["gamma"], settings["lambda"], settings["steps"]) == (0.8, 0.3, 10)


def test_resuming_with_the_experiment_file_finishes_the_run(tmp_path):
    (path := tmp_path / "long.toml").write_text('task = "classic"\nsteps = 4_000_000\n')
    broken = rlrobot.train(path, monitor=PressesCtrlC())
    finished = rlrobot.train(path, resume=broken.policy)
    assert (broken.interrupted, finished.policy.training.steps) == (True, 4_000_000)
    assert rlrobot.train(path, resume=finished.policy).steps == 4_000_000


def test_steps_take_the_place_of_the_stored_episodes():
    short = rlrobot.train("balance", port="sim", episodes=1).policy
    assert rlrobot.train("balance", resume=short, steps=10_000).steps == 10_000


def test_tiles_on_a_feature_that_the_grid_ignores_span_its_range():
    settings = {"discretizer": "tiles", "tiles": [3, 3, 12, 12, 0, 0], "steps": 1_000_000}
    assert rlrobot.train("balance", **settings).success_rate > 0.95


def test_the_interval_is_wilsons():
    from scipy.stats import binomtest

    result = rlrobot.train("classic", steps=20_000).evaluation
    successes = round(result.success_rate * result.episodes)
    expected = binomtest(successes, result.episodes).proportion_ci(method="wilson")
    assert result.success_interval == pytest.approx(expected, abs=1e-4)


def test_the_reported_episodes_had_no_part_in_picking_an_attempt(monkeypatch):
    seen = []
    monkeypatch.setattr(Balance, "retry_settings", lambda _, summary: seen.append(summary) or {})
    result = rlrobot.train("balance", episodes=3000)
    assert seen[0] != result.evaluation.summary == rlrobot.evaluate(result.policy).summary
