import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import rlrobot
from rlrobot import load_policy
from rlrobot.files.logs import read_log
from rlrobot.learning.episodes import Budget
from rlrobot.paths import SIM
from rlrobot.robots.walker.walk import Walk, WalkOptions
from rlrobot.training.experiment import Experiment
from rlrobot.training.simulated import InSimulator
from rlrobot.training.trainer import Trainer

COMPASS = (SIM / "walkers" / "compass.toml").read_text()


@pytest.fixture(scope="module")
def walk_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("walk") / "walk.npz"
    rlrobot.train("walk", out=path)
    return path


def sensors(stance=0.0, swing=0.0, rate=1.0, foot_m=0.0, steps=0.0, slipped=0.0):
    return stance, swing, rate, 0.0, foot_m, steps, slipped


@pytest.mark.parametrize(
    ("readings", "fails"),
    [
        ([sensors(), sensors(0.59, -1.19, foot_m=0.31, steps=1)], False),
        ([sensors(), sensors(stance=-0.61)], True),
        ([sensors(), sensors(swing=1.21)], True),
        ([sensors(), sensors(slipped=1)], True),
        ([sensors(), sensors(foot_m=0.29, steps=1)], True),
        ([sensors(rate=0), sensors(foot_m=0.1, steps=1)], False),
        ([sensors(rate=0), sensors(foot_m=0.1, steps=1), sensors(foot_m=0.39, steps=2)], True),
        ([sensors()] * 21, True),
        ([sensors()] * 20 + [sensors(foot_m=0.4, steps=1)] * 20, False),
    ],
)
def test_only_failure_is_rewarded(readings, fails):
    rules = Walk(WalkOptions()).rules()
    rules.begin(readings[0])
    *earlier, last = (rules.judge(each, 1, [0.0, 0.0]) for each in readings[1:])
    assert set(earlier) <= {(0, False)}
    assert last == (-fails, fails)


def test_it_learns_to_walk_100_m_and_to_start_from_rest(walk_file, cli):
    figures = cli("eval", walk_file, "--episodes", 50, "--seed", 5, "--json").json
    assert figures["success_rate"] >= 0.98
    assert figures["median_distance_m"] > 100
    assert figures["speed_m_s"] >= 0.6
    assert rlrobot.evaluate(walk_file, start="standstill", seconds=20).success_rate >= 0.9


def test_a_random_table_gets_nowhere(walk_file):
    policy = load_policy(walk_file)
    weights = np.random.default_rng(0).random(policy.stages[0].weights.shape)
    random = replace(policy, stages=(policy.stages[0]._replace(weights=weights),))
    assert rlrobot.evaluate(random).log["distance_m"].max() < 5


@pytest.mark.parametrize("hardship", [("--push", 15), ("--slope", -5), ("--slope", 8)])
def test_pushes_and_slopes_bring_it_down(walk_file, cli, hardship):
    assert cli("eval", walk_file, *hardship, "--json").json["success_rate"] < 0.1


def test_compiled_and_plain_learning_agree_exactly():
    tables = []
    for compiled in (True, False):
        trainer = Trainer(Experiment.of("walk", {"compiled": compiled}))
        log = InSimulator(trainer).run(Budget(40))
        tables.append(np.append(trainer.learner.action_values(), log.rows))
    assert np.array_equal(*tables)


def test_a_recording_bears_out_the_figures_of_eval(walk_file, cli, tmp_path):
    assert cli("deploy", walk_file, "--port", "sim", "--record", "run.csv").status == 0
    signals = read_log(tmp_path / "run.csv").signals
    summary = rlrobot.evaluate(walk_file, episodes=20).summary
    walked_m = signals["foot_m"][-1]
    assert walked_m / 60 == pytest.approx(summary["speed_m_s"], rel=0.05)
    assert walked_m / signals["steps"][-1] == pytest.approx(summary["step_length_m"], rel=0.05)
    # Away from strikes, a motor's work is its torque times the turn of its joint.
    smooth = np.diff(signals["steps"]) == 0
    ankle_j = signals["ankle_n_m"][:-1] * np.diff(signals["stance_rad"])
    hip_j = signals["hip_n_m"][:-1] * np.diff(signals["stance_rad"] - signals["swing_rad"])
    cost = (ankle_j.clip(0) + hip_j.clip(0))[smooth].sum() / (20 * 9.81 * walked_m)
    assert cost < summary["cost_of_transport"] < 1.5 * cost


def test_it_is_drawn_and_animated(walk_file, cli, tmp_path):
    cli("deploy", walk_file, "--port", "sim", "--rig", "desktop", "--record", "fall.csv")
    assert json.loads((tmp_path / "fall.csv.json").read_text())["robot"] == "walker"
    assert cli("show", "fall.csv").status == 0
    assert cli("show", walk_file, "--out", "walk.gif", "--seconds", 1).status == 0
    with Image.open(tmp_path / "walk.gif") as gif:
        assert gif.n_frames == 26


def test_a_walkers_policy_is_never_sent_to_a_cart(walk_file, cli):
    for options in (
        ("--port", "emu://?rig=reference"),
        ("--port", "sim", "--rig", SIM / "rigs" / "reference.toml"),
    ):
        finished = cli("deploy", walk_file, *options)
        assert finished.status == 2
        assert "walker" in finished.err
        assert "cart" in finished.err


@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ("leg_mass_kg = 5.0", "leg_mass_kg = -5", "leg_mass_kg"),
        ("leg_centre_m = 0.5", "leg_centre_m = 1.5", "must lie on the leg"),
        ("toe_m = 0.16", "toe_m = 16", "over half of leg_m"),
        ("hip_n_m = 4.0", "hip_n_m = 4000", "hip_n_m must be under"),
        ("friction = 1.0", "friction = nan", "finite"),
        ("slope_deg", "slope", "ground.slope_deg"),
    ],
)
def test_an_impossible_walker_is_refused(cli, tmp_path, good, bad, cause):
    (tmp_path / "mine.toml").write_text(COMPASS.replace(good, bad))
    finished = cli("train", "walk", "--rig", "mine.toml")
    assert finished.status == 2
    assert cause in finished.err
