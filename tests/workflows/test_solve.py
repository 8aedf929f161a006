import json

import numpy as np
import pytest
from PIL import Image

import rlrobot

OPTIMAL_4X4 = [0, -1, -2, -3, -1, -2, -3, -2, -2, -3, -2, -1, -3, -2, -1, 0]
RANDOM_4X4 = [0, -14, -20, -22, -14, -18, -20, -20, -20, -20, -18, -14, -22, -20, -14, 0]
VALUES_4X3 = [
    *(0.811558, 0.867808, 0.917808, 1),
    *(0.761558, None, 0.660274, -1),
    *(0.705308, 0.655308, 0.611416, 0.387925),
]
POLICY_4X3 = ["R", "R", "R", None, "U", None, "U", None, "U", "L", "L", "L"]
PLANNERS = ["value-iteration", "policy-iteration"]


@pytest.mark.parametrize("method", PLANNERS)
def test_the_textbook_answers(cli, method):
    def solve(world):
        return cli("solve", world, "--method", method, "--json").json

    assert solve("grid4x4")["values"] == pytest.approx(OPTIMAL_4X4, abs=1e-6)
    assert solve("grid4x3")["values"] == pytest.approx(VALUES_4X3, abs=1e-6)
    assert solve("grid4x3")["policy"] == POLICY_4X3
    assert solve("cliff")["values"][36] == pytest.approx(-13, abs=1e-6)


@pytest.mark.parametrize("method", ["evaluate", "evaluate-iteratively"])
def test_the_random_policy(cli, method):
    result = cli("solve", "grid4x4", "--method", method, "--policy", "random", "--json").json
    assert result["values"] == pytest.approx(RANDOM_4X4, abs=1e-6)


def test_a_short_horizon_makes_the_risky_way_the_best():
    assert rlrobot.solve("grid4x3", horizon=3).policy[10] == "U"
    assert rlrobot.solve("grid4x3", horizon=100).policy[10] == "L"
    after_two = rlrobot.solve("grid4x4", policy="random", horizon=2).values
    assert after_two[:4].tolist() == [0, -1.75, -2, -2]


def test_an_exit_is_discounted_like_any_state():
    values = rlrobot.solve("grid4x3", gamma=0.5, slip=0).values
    assert values[1:4] == pytest.approx([-0.04 + 0.5 * 0.46, -0.04 + 0.5, 1])


@pytest.mark.parametrize(
    "text",
    [
        "R R R .\nU # U .\nU L L L\n",
        "\ufeffr,r,r,+\r\n\r\nu,#,u,-\r\nu,l,l,l",
        "→→→+\n↑#↑-\n↑←←←",
        json.dumps({"policy": POLICY_4X3}),
    ],
)
def test_a_policy_in_a_text_file(tmp_path, text):
    (tmp_path / "policy.txt").write_text(text, encoding="utf-8")
    solution = rlrobot.solve("grid4x3", policy=tmp_path / "policy.txt").model_dump(mode="json")
    assert solution["values"] == pytest.approx(VALUES_4X3, abs=1e-6)
    assert solution["policy"] == POLICY_4X3


def test_a_saved_solution_is_a_policy_like_any_other(cli):
    solved = cli("solve", "cliff", "--out", "best.npz").out
    assert "↑ C C C C C C C C C C G" in solved
    assert cli("eval", "best.npz", "--json").json["mean_steps"] == 13
    assert cli("solve", "cliff", "--policy", "best.npz", "--json").json["values"][36] == -13
    assert solved.split("\n\n")[1] in cli("show", "best.npz").out
    assert Image.open("best.png").width > 800
    assert "does not fit" in cli("solve", "grid4x4", "--policy", "best.npz").err


@pytest.mark.parametrize("name", ["policy.npz", "picture.png"])
def test_what_a_solution_replaces_is_kept(cli, tmp_path, name):
    assert rlrobot.solve("cliff", out=tmp_path / name).backup is None
    before = (tmp_path / name).read_bytes()
    said = cli("solve", "grid4x3", "--out", name).out
    (copy,) = (path for path in tmp_path.rglob("*.*") if path.name != name and path.name in said)
    assert copy.read_bytes() == before != (tmp_path / name).read_bytes()
    assert cli("solve", "grid4x3", "--out", name, "--json").json["backup"] is None


def test_a_world_of_ones_own(tmp_path):
    (tmp_path / "own.toml").write_text(
        'Map = """\r\n  s.M.g\r\n\r\n  .###.\r\n  .....\r\n"""\r\n[cells]\r\nm = { reward = -9 }'
    )
    solution = rlrobot.solve(tmp_path / "own.toml")
    assert solution.values[:5].tolist() == [-8, -9, -10, -1, 0]
    assert solution.policy[:2] == ["D", "L"]


def test_left_and_right_are_as_the_mover_sees_them():
    solution = rlrobot.solve("world", map="G.", slip={"left": 1})
    assert solution.policy == [None, "U"]


@pytest.mark.parametrize("method", PLANNERS)
def test_where_moves_are_free_the_policy_still_gets_there(method):
    solution = rlrobot.solve("grid4x3", method=method, step_reward=0, slip=0)
    assert solution.values[8] == 1
    assert rlrobot.evaluate(solution.table).summary["mean_steps"] == 5


def test_of_equally_good_ways_the_quickest_is_taken_and_then_the_first():
    # Up, the first action, also gets out in the end: by slipping.
    free = rlrobot.solve("world", map="S...G", step_reward=0, slip=0.1)
    assert free.policy == ["R", "R", "R", "R", None]
    assert rlrobot.solve("world", map=["S.", ".G"]).policy == ["R", "D", "R", None]


@pytest.mark.parametrize("method", PLANNERS)
@pytest.mark.parametrize(
    ("world", "settings", "cause"),
    [
        ("gait", {}, "collected for ever"),
        ("grid4x3", {"step_reward": 0.1}, "collected for ever"),
        ("world", {"map": "..\n.."}, "no way to an end"),
        ("world", {"map": "G.#."}, "no way to an end from row 1, column 4"),
        ("grid4x3", {"map": "S.-", "step_reward": 0}, "best never to end"),
    ],
)
def test_a_world_that_never_ends_needs_a_discount(method, world, settings, cause):
    with pytest.raises(rlrobot.BadInput, match=cause):
        rlrobot.solve(world, method=method, gamma=1, **settings)
    assert np.isfinite(rlrobot.solve(world, method=method, gamma=0.9, **settings).values[0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('map = """\n...\n..\n..G"""', "ragged: row 2 has 2 cells"),
        ('map = "S.G"\nslip = { ahead = 0.8, left = 0.1 }', "sum to 0.9, not 1"),
        ('map = "S.G"\nslip = 0.7', "from 0 to 0.5"),
        ('map = "S?G"', "'?'"),
        ('map = "#S  G#"', "rather than a space"),
        ('map = ""', "no cell to stand on"),
        ('map = "S.G"\nsleep = 0.1', "Did you mean 'slip'"),
        ('map = "..X"\ncells.x = { restart = true }', "exactly one start"),
    ],
)
def test_a_bad_world_file_is_refused(cli, tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    status, _, message = cli("solve", "bad.toml")
    assert status == 2
    assert cause in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("classic", "no known model"),
        ("grid4x4 --method guess", "value-iteration"),
        ("grid4x4 --gamma 1.5", "gamma"),
        ("grid4x4 --horizon -1", "horizon"),
        ("grid4x4 --horizon 999999999999", "too long"),
        ("grid4x4 --method policy-iteration --tolerance 0.1", "no use for a tolerance"),
        ("grid4x4 --policy random --tolerance 0.1", "no use for a tolerance"),
        ("grid4x4 --horizon 3 --tolerance 0.1", "no use for a tolerance"),
        ("grid4x4 --set episode_steps=3", "--horizon"),
        ("grid4x4 --set cells={w={wall=true,reward=-1}}", "nothing is ever in a wall"),
        ("grid4x4 --policy missing.txt", "no file"),
        ("grid4x3 --policy up.txt", "16 entries"),
        ("grid4x4 --policy up.txt", "the policy finds no end from row 1, column 2"),
        ("grid4x4 --policy random --method value-iteration", "evaluate"),
    ],
)
def test_bad_options_are_refused(cli, tmp_path, arguments, cause):
    (tmp_path / "up.txt").write_text("U" * 16)
    status, _, message = cli("solve", *arguments.split())
    assert status == 2
    assert cause in message
