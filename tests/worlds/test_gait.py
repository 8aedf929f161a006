import numpy as np
import pytest
from PIL import Image

import rlrobot
from rlrobot.worlds import gait

WALK = [12, 13, 1, 2, 3, 7, 4, 8]


def path(solution):
    return gait.path_of(solution.table.stages[0].weights.argmax(axis=1))


def events(cycle):
    return list(map(gait.event_of, cycle, cycle[1:] + cycle[:1]))


def test_an_action_moves_one_leg_one_way():
    for state in range(16):
        (left, right), after = gait.legs_of(state), [gait.after(state, a) for a in range(4)]
        assert list(map(gait.legs_of, after)) == [
            (left, right._replace(up=not right.up)),
            (left, right._replace(forward=not right.forward)),
            (left._replace(up=not left.up), right),
            (left._replace(forward=not left.forward), right),
        ]


def test_the_best_gait_is_the_eight_state_walk():
    solution = rlrobot.solve("gait")
    assert path(solution) == ([], WALK)
    assert events(WALK) == ["move", "push", "move", "move"] * 2
    assert solution.values[13] == pytest.approx(1 / (1 - 0.9**4))  # About to push.
    assert solution.values[[5, 6, 9, 10]].tolist() == [-1] * 4


def test_free_sliding_gives_a_shuffle_that_is_no_success(tmp_path):
    file = tmp_path / "shuffle.toml"
    file.write_text('task = "gait"\nslide_reward = 0\n')
    solution = rlrobot.solve(file)
    assert sorted(events(path(solution)[1])) == ["push", "slide"]
    assert rlrobot.evaluate(solution.table).success_rate == 0
    assert rlrobot.evaluate(rlrobot.solve("gait").table).success_rate == 1


def test_when_every_move_hurts_it_falls_at_once(tmp_path):
    solution = rlrobot.solve("gait", step_reward=-5, out=tmp_path / "fall.gif")
    assert "It falls after 2 moves" in solution.text()


def test_a_learned_gait_is_drawn(cli):
    trained = cli("train", "gait", "--algo", "q-learning", "--steps", 5000, "--json").json
    assert (trained["success_rate"], trained["cycle_states"]) == (1, 8)
    assert "A cycle of 8 states, with 2 pushes." in cli("show", "policy.npz").out
    assert Image.open("policy.png").width > 1000
    cli("show", "policy.npz", "--out", "walk.gif", "--seconds", 0.6)
    with Image.open("walk.gif") as film:
        first = np.array(film.convert("L"))
        film.seek(12)
        assert (np.array(film.convert("L")) != first).sum() > 500
