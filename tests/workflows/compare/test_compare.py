import csv
import shlex
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import rlrobot
from rlrobot.comparison import workers
from rlrobot.paths import SIM
from rlrobot.training.trainer import Trainer

SHORT = {"algo": "q-learning", "steps": 30_000, "seeds": 4}


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("rlrobot.comparison.report.report_of", lambda _: "")


def table(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_run_is_what_train_gives_for_that_seed():
    result = rlrobot.compare("classic", grid={"alpha": [0.0, 0.2]}, **SHORT)
    learning, idle = result.standings
    assert (learning.name, idle.success.mean) == ("q-learning, alpha=0.2", 0)
    trained = [
        rlrobot.train("classic", algo="q-learning", steps=30_000, alpha=0.2, seed=seed)
        for seed in range(4)
    ]
    assert [run.summary for run in learning.runs] == [each.evaluation.summary for each in trained]
    best = max(trained, key=lambda each: tuple(each.evaluation.summary.values()))
    assert np.array_equal(result.best_policy.stages[0].weights, best.policy.stages[0].weights)


def test_threads_and_processes_give_what_one_core_does(monkeypatch):
    alone = rlrobot.compare("classic", jobs=1, **SHORT).rows()
    assert rlrobot.compare("classic", jobs=2, **SHORT).rows() == alone
    monkeypatch.setattr(workers, "MOST_THREADS", 1)
    assert rlrobot.compare("classic", jobs=2, **SHORT).rows() == alone


def test_an_interrupted_sweep_goes_on_where_it_stopped(tmp_path, no_report):
    class Impatient(rlrobot.Monitor):
        def progress(self, done, total, status):
            if done == 3:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rlrobot.compare("classic", out=tmp_path, monitor=Impatient(), **SHORT)
    (kept,) = (tmp_path / "finished-runs").iterdir()
    kept.write_bytes(kept.read_bytes()[:-20])  # As a kill tears a line.

    whole = rlrobot.compare("classic", **SHORT)
    for reused in (2, 4):
        resumed = rlrobot.compare("classic", out=tmp_path, **SHORT)
        assert (resumed.reused, resumed.rows()) == (reused, whole.rows())
        saved = rlrobot.load_policy(resumed.policy)
        assert np.array_equal(saved.stages[0].weights, whole.best_policy.stages[0].weights)


def test_only_runs_of_the_same_settings_and_code_are_reused(tmp_path, no_report, monkeypatch):
    def reused(**changes):
        result = rlrobot.compare("classic", out=tmp_path, **SHORT | changes)
        assert [int(row["seed"]) for row in table(result.results)] == list(result.seeds)
        return result.reused

    assert [reused(), reused(seeds=6), reused(seed=5, seeds=2)] == [0, 4, 1]
    assert [reused(gamma=0.9), reused(steps=20_000), reused(episode_s=5), reused()] == [0, 0, 0, 4]
    monkeypatch.setattr("rlrobot.comparison.runs.source_digest", lambda: "another")
    assert reused() == 0


def test_runs_on_a_rig_file_that_has_changed_are_not_reused(tmp_path, no_report):
    rig, text = tmp_path / "rig.toml", (SIM / "rigs/reference.toml").read_text()
    travel_m = f"travel_m = {rlrobot.load_rig().cart.travel_m}"

    def reused(text):
        rig.write_text(text)
        return rlrobot.compare("balance", "td-lambda", rig=rig, steps=99, seeds=1, out=tmp_path)

    texts = text, f"# A note\n{text}", text.replace(travel_m, f"{travel_m}1")
    assert [reused(text).reused for text in texts] == [0, 1, 0]


def outputs(folder):
    return [(folder / name).read_bytes() for name in ("results.csv", "report.html", "best.npz")]


@pytest.mark.parametrize(
    "other", [{"task": "grid4x3"}, {"gamma": 0.9}, {"seeds": 2}, {"algo": "sarsa"}], ids=str
)
def test_the_outputs_of_another_sweep_are_kept(tmp_path, no_report, other):
    first = {"task": "classic", "out": tmp_path, **SHORT}
    rlrobot.compare(**first)
    before = outputs(tmp_path)
    assert outputs(rlrobot.compare(**first | other).backup) == before != outputs(tmp_path)


def test_going_on_keeps_no_copy_unless_an_output_was_edited(cli, no_report):
    def compared(*options):
        return cli("compare", "classic", "--algo", "q-learning", "--steps", 3000, *options)

    compared("--seeds", 2)
    shutil.rmtree("comparison/finished-runs")
    for more in (("--seeds", 2), ("--seeds", 3), ("--seeds", 3, "--algo", "sarsa")):
        assert compared(*more, "--json").json["backup"] is None
    Path("comparison/results.csv").write_text("my notes")
    assert str(Path("comparison/backup-1")) in compared(*more).err
    assert Path("comparison/backup-1/results.csv").read_text() == "my notes"


def test_two_sweeps_that_end_together_in_one_folder_both_survive(tmp_path, monkeypatch):
    def report(comparison):
        together.wait(60)
        return str(comparison.seeds[0])

    def compared(seed):
        return rlrobot.compare("classic", out=tmp_path, seed=seed, jobs=1, **SHORT)

    together = threading.Barrier(2)
    monkeypatch.setattr("rlrobot.comparison.report.report_of", report)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(compared, (0, 10)))
    found = {
        (
            int(table(folder / "results.csv")[0]["seed"]),
            int((folder / "report.html").read_text()),
            rlrobot.load_policy(folder / "best.npz").training.settings["seed"] // 10 * 10,
        )
        for folder in (tmp_path, tmp_path / "backup-1")
    }
    assert found == {(0, 0, 0), (10, 10, 10)}


def test_an_export_does_not_replace_one_that_ended_meanwhile(cli, monkeypatch):
    Path("run.csv").write_text("time_s,duty\n0,1\n1,0\n")
    other = Path("run.mcap")
    monkeypatch.setattr("rlrobot.workflows.export.write_mcap", lambda *_: other.write_text("other"))
    assert "--force" in cli("export", "run.csv").err
    assert other.read_text() == "other"


def test_estimates_of_a_fixed_policy_are_ranked_by_their_error(cli, no_report):
    options = "--algo", "td-lambda", "--set", "policy=random", "--grid", "alpha=0,0.05"
    lines = cli("compare", "grid4x4", *options, "--steps", 5000, "--seeds", 2).out.splitlines()
    assert "RMS error" in lines[0]
    (learning, error), (_, idle_error) = (line.split()[1:3] for line in lines[1:3])
    assert learning == "alpha=0.05"
    # A table of zeros is off by the values themselves: Sutton and Barto, figure 4.1.
    exact = np.array([14] * 4 + [18] * 2 + [20] * 6 + [22] * 2)
    assert float(error) < float(idle_error) == pytest.approx(np.sqrt(np.mean(exact**2)), abs=0.05)


def test_a_run_that_diverges_counts_as_a_failure(monkeypatch):
    def diverge(trainer, *_):
        if trainer.settings.seed == 1:
            raise rlrobot.BadInput("Learning diverged.")
        learn(trainer, *_)

    learn = Trainer.train
    monkeypatch.setattr(Trainer, "train", diverge)
    result = rlrobot.compare("classic", **SHORT)
    rows = result.rows()
    assert [row["problem"] for row in rows] == ["", "Learning diverged.", "", ""]
    assert result.standings[0].success.mean == sum(row["success_rate"] for row in rows) / 4


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.sources = set(), [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def test_the_report_stands_alone_keeps_names_as_text_and_can_be_reproduced(cli, monkeypatch):
    name = "=1+$a_$<script>'.toml"
    Path(name).write_text((SIM / "rigs/reference.toml").read_text())
    options = "--algo", "td-lambda", "--grid", f"rig={name},ini", "--set", "gamma=0.9"
    result = cli("compare", "balance", *options, "--steps", 2000, "--seeds", 2, "--json").json

    page = Page(result["report"])
    assert f"td-lambda, rig={name}" in page.texts
    assert not page.tags & {"script", "link"}
    assert [source.split(";")[0] for source in page.sources] == [
        "data:image/svg+xml",
        "data:image/png",
    ]
    rows = table(result["results"])
    assert {row["rig"] for row in rows} == {f"'{name}", "ini"}
    assert float(rows[0]["mean_reward"]) < 0  # A number is left a number.

    monkeypatch.setattr("rlrobot.comparison.report.report_of", lambda _: "")
    (command,) = (text for text in page.texts if text.startswith("rlrobot compare"))
    again = cli(*shlex.split(command)[1:], "--out", "again")
    assert "td-lambda, rig=ini" in again.out
    assert table("again/results.csv") == rows


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--algo", "q-learning", "--algo", "sarsaa"), "Did you mean 'sarsa'"),
        (("--grid", "gamma"), "--grid takes"),
        (("--jobs", 0), "--jobs takes"),
        (("--cluster", " "), "--cluster takes"),
        (("--algo", "q-learning", "--out", "."), "results.csv is from no comparison"),
        (("--algo", "q-learning", "--out", "results.csv"), "Cannot use results.csv"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_lost(cli, options, cause):
    Path("results.csv").write_text("mine")
    finished = cli("compare", "classic", *options)
    assert (finished.status, cause in finished.err) == (2, True)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("results.csv", "mine")]


def test_runs_in_a_world_file_that_has_changed_are_not_reused(cli, no_report):
    def compared(row):
        Path("maze.toml").write_text(f'map = "{row}"\nsteps = 300\n[grid]\nalgo = ["sarsa"]')
        result = cli("compare", "maze.toml", "--seeds", 2, "--jobs", 1, "--json").json
        assert result["command"] == "rlrobot compare maze.toml --seeds 2"
        return result["reused"], result["standings"][0]["mean_steps"]

    assert [compared(row) for row in ("S.G", "S.G", "S..G")] == [(0, 2), (2, 2), (0, 3)]


def test_runs_of_a_users_own_environment_are_never_reused(tmp_path, no_report, monkeypatch):
    from gymnasium.envs.registration import EnvSpec, registry
    from gymnasium.envs.toy_text import FrozenLakeEnv

    def reused(name):
        return rlrobot.compare(name, "sarsa", steps=50, seeds=1, out=tmp_path).reused

    own = EnvSpec("Own-v0", lambda: FrozenLakeEnv(desc=["SG"]), max_episode_steps=5)
    monkeypatch.setitem(registry, own.id, own)
    assert [reused("gym:Own-v0"), reused("gym:Own-v0")] == [0, 0]
    assert [reused("gym:FrozenLake-v1"), reused("gym:FrozenLake-v1")] == [0, 1]


def test_a_sweep_in_which_every_run_fails_says_why(monkeypatch):
    def diverge(trainer, steps, *_):
        raise rlrobot.BadInput("Learning diverged.")

    monkeypatch.setattr(Trainer, "train", diverge)
    with pytest.raises(rlrobot.BadInput, match=r"No run gave a policy\. Learning diverged"):
        rlrobot.compare("classic", **SHORT)
