import shlex

import numpy as np
import pytest

from rlrobot import BadInput, load_rig
from rlrobot.cli.options import settings_from
from rlrobot.comparison.runs import identity
from rlrobot.comparison.sweep import Sweep
from rlrobot.paths import SIM

FILE = """
task = "classic"
gamma = 0.9
seeds = 3
seed = 5

[Grid]
Algo = ["SARSA", "q-learning", "sarsa"]
alpha = [0.1, "1/t:0.5"]
steps = 700
"""


@pytest.fixture
def sweep_file(tmp_path):
    path = tmp_path / "sweep.toml"
    path.write_text(FILE)
    return path


def names(sweep):
    return [variant.name for variant in sweep.variants]


def test_a_file_gives_each_combination_once(sweep_file):
    sweep = Sweep.of(sweep_file, {})
    assert sweep.seeds == range(5, 8)
    settings = [variant.experiment.settings for variant in sweep.variants]
    assert [(each.algo, each.alpha, each.gamma, each.steps) for each in settings] == [
        (algo, alpha, 0.9, 700) for algo in ("sarsa", "q-learning") for alpha in (0.1, "1/t:0.5")
    ]


def test_options_take_the_place_of_the_file(sweep_file):
    options = {"algo": ["td-lambda"], "alpha": 0.3, "grid": {"gamma": np.array([0.5, 1])}}
    assert names(Sweep.of(sweep_file, options)) == ["td-lambda, gamma=0.5", "td-lambda, gamma=1.0"]


def test_with_nothing_to_vary_the_usual_learners_are_compared():
    assert names(Sweep.of("classic", {})) == ["q-learning", "sarsa", "td-lambda"]


def test_a_setting_goes_only_to_the_learners_that_have_it():
    learners = {"algo": ["q-learning", "td-lambda"], "traces": "accumulating"}
    sweep = Sweep.of("classic", {**learners, "grid": {"lambda": [0.5, 0.9]}})
    assert names(sweep) == ["q-learning", "td-lambda, lambda=0.5", "td-lambda, lambda=0.9"]
    last = sweep.variants[-1].experiment.settings
    assert (last.traces, last.lambda_) == ("accumulating", 0.9)


def test_the_command_needs_no_quotes_within_its_words():
    sweep = Sweep.of("balance", {"rig": "ini", "grid": {"alpha": [0.1, "1/t:0.5"]}})
    assert (
        sweep.command == "rlrobot compare balance --grid alpha=0.1,1/t:0.5 --set rig=ini --seeds 10"
    )


def test_rigs_in_a_grid_are_found_beside_the_file(tmp_path):
    (tmp_path / "mine.toml").write_text((SIM / "rigs/ini.toml").read_text())
    (tmp_path / "rigs.toml").write_text('task = "balance"\ngrid.rig = ["mine.toml", "reference"]')
    rigs = [each.experiment.task.rig for each in Sweep.of(tmp_path / "rigs.toml", {}).variants]
    assert [rig.cart for rig in rigs] == [load_rig("ini").cart, load_rig("reference").cart]


def test_the_command_spells_out_a_rig_made_in_python():
    sweep = Sweep.of("balance", {"algo": "sarsa", "rig": load_rig("ini")})
    words = shlex.split(sweep.command)
    again = Sweep.of("balance", settings_from([words[words.index("--set") + 1]], algo="sarsa"))
    assert identity(again.variants[0].experiment) == identity(sweep.variants[0].experiment)


@pytest.mark.parametrize("path", sorted((SIM / "experiments").glob("*.toml")), ids=lambda p: p.name)
def test_the_examples_are_sweeps(path):
    assert len(Sweep.of(path, {}).variants) > 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"grid": {"alpah": [0.1]}}, "Did you mean 'alpha'"),
        ({"grid": {"gamma": [0.5, 2]}}, "gamma = 2"),
        ({"grid": {"gamma": []}}, "no value for 'gamma'"),
        ({"grid": {"seed": [1, 2]}}, "Seeds are no part"),
        ({"grid": {"gamma": [1]}, "gamma": 1}, "both in the grid and outside"),
        ({"grid": [1]}, "should be a table"),
        ({"algo": ["sarsa", "q-learning"], "grid": {"lambda": [0.5, 0.9]}}, "'lambda'"),
        ({"algo": ["td-lambda", "sarsa"], "lambda": 0.5, "backups": 3}, "'backups'"),
        ({"seeds": 0}, "seeds = 0"),
        ({"grid": {key: range(1000) for key in "abcdef"}}, "Split the sweep"),
        ({"grid": {"n_e": range(11)}, "seeds": 10_000}, "110,000 runs"),
    ],
)
def test_a_bad_grid_is_refused(options, cause):
    with pytest.raises(BadInput, match=cause):
        Sweep.of("classic", options)
