import json
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import rlrobot
from rlrobot import load_policy
from rlrobot.files.logs import read_log
from rlrobot.learning.episodes import Budget
from rlrobot.paths import SIM
from rlrobot.randomness import RandomGenerator
from rlrobot.robots.walker.drawing import Skeleton
from rlrobot.robots.walker.dynamics import Drive, advance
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


@pytest.mark.parametrize("ground", [{"slope_deg": -2}, {"slope_deg": 3}, {"roughness_m": 0.01}])
def test_the_same_policy_walks_100_m_on_slopes_and_steps(walk_file, ground):
    log = rlrobot.evaluate(walk_file, episodes=100, seconds=200, seed=5, **ground).log
    assert (log["distance_m"] >= 100).mean() >= 0.9


def test_a_random_table_gets_nowhere(walk_file):
    policy = load_policy(walk_file)
    weights = np.random.default_rng(0).random(policy.stages[0].weights.shape)
    random = replace(policy, stages=(policy.stages[0]._replace(weights=weights),))
    assert rlrobot.evaluate(random).log["distance_m"].max() < 5


@pytest.mark.parametrize(
    "hardship", [("--push", 15), ("--slope", -5), ("--slope", 8), ("--rough", 0.04)]
)
def test_what_brings_it_down_can_be_filmed(walk_file, cli, hardship):
    assert cli("eval", walk_file, *hardship, "--json").json["success_rate"] < 0.1
    assert "It fell after" in cli("show", walk_file, *hardship, "--seconds", 120).out


def test_the_picture_has_the_ground_under_both_feet():
    task = Walk(WalkOptions(roughness_m=0.02, slope_deg=3))
    skeleton = Skeleton.of(task.walker)._replace(footfalls_m=(0.0, 0.5, 1.01, 1.52))
    treads = skeleton.treads({})
    heights = [treads.at(foot_m).imag for foot_m in skeleton.footfalls_m]
    assert np.abs(np.diff(heights)) == pytest.approx([0, 0.02, 0.02])
    signals = dict(zip(task.sensors, sensors(0.1, -0.1, foot_m=1.01, steps=2), strict=True))
    ground, standing_leg, *_ = skeleton.pose(signals, 0, 1)
    (x, y), (ankle_x, ankle_y) = np.transpose(ground.points), standing_leg.points[1]
    tread = np.searchsorted(x, ankle_x)
    assert np.interp(ankle_x, x[tread - 1 : tread + 1], y[tread - 1 : tread + 1]) == pytest.approx(
        ankle_y
    )


def test_sensors_count_and_are_noisy_and_a_command_comes_late():
    simulator = Walk(WalkOptions()).simulator(RandomGenerator.seeded(0))
    read = np.array([(simulator.restart()[0], simulator.true_state()[0]) for _ in range(200)])
    counts, count_rad = read[:, 0] * 4096 / math.tau, math.tau / 4096
    assert counts == pytest.approx(counts.round())
    assert count_rad < np.abs(np.diff(read)).max() <= 0.002 + count_rad / 2
    waited = advance(simulator.model(), simulator.true_state(), Drive(0, 0, 0), 0.01)
    simulator.advance(np.array([4.0, 10.0]))
    driven = advance(simulator.model(), waited, Drive(4, 10, 0), 0.09)
    assert simulator.true_state() == pytest.approx(driven)


def test_a_file_that_names_no_sensors_has_exact_ones(tmp_path):
    (path := tmp_path / "exact.toml").write_text(COMPASS.partition("roughness_m")[0])
    simulator = Walk(WalkOptions(rig=path)).simulator(RandomGenerator.seeded(0))
    assert simulator.restart() == simulator.true_state()[:7]


def test_each_trial_has_a_body_of_its_own():
    simulator = Walk(WalkOptions()).trial(RandomGenerator.seeded(0), 1).plant
    masses = [simulator.restart() and simulator.model().mass_kg for _ in range(300)]
    assert 18 < min(masses) < 18.5 < 21.5 < max(masses) < 22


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
        ("roughness_m = 0.0", "roughness_m = 1", "in metres"),
        ("delay_s = 0.01", "delay_s = 0.2", "at most period_s"),
        ("slope_deg", "slope", "ground.slope_deg"),
    ],
)
def test_an_impossible_walker_is_refused(cli, tmp_path, good, bad, cause):
    (tmp_path / "mine.toml").write_text(COMPASS.replace(good, bad))
    finished = cli("train", "walk", "--rig", "mine.toml")
    assert finished.status == 2
    assert cause in finished.err
