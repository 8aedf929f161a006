"""What the page is sent, and what its controls do."""

import math
import time

import numpy as np
import pytest

import rlrobot
from rlrobot.files.logs import read_log
from rlrobot.learning.episodes import Episodes
from rlrobot.learning.player import Stage
from rlrobot.link.build import firmware_hex
from rlrobot.live.curve import Curve
from rlrobot.live.heat_maps import heat_maps
from rlrobot.live.pace import Pace
from rlrobot.live.subject import drawing_of
from rlrobot.training.experiment import Experiment
from tests.hil.bench import toolchain
from tests.live.conftest import Idle, Viewer, ball, hovering


def endless(port, **options):
    options |= {"seconds": math.inf, "task": hovering(), "live": True}
    return lambda: rlrobot.deploy(Idle(), port, **options)


def test_a_simulation_is_paused_stepped_poked_and_stopped(watch):
    def look(address):
        viewer = Viewer(address)
        viewer.until(lambda state: "rows" in state)
        viewer.send("pause", True)
        viewer.frames(4)
        before = len(viewer.rows)
        viewer.send("poke", 1)
        for step in (1, 2):
            viewer.send("step")
            viewer.until(lambda _, step=step: len(viewer.rows) >= before + step)
        viewer.send("step")
        viewer.frames(8)
        viewer.send("stop")
        return viewer.rows[before:]

    run, stepped = watch(endless("sim"), look)
    assert run.interrupted
    assert len(stepped) == 3
    assert (stepped[0][1], stepped[-1][1]) == (0, pytest.approx(0.05))


def test_a_real_robot_can_be_stopped_but_not_paused_or_poked(watch):
    def look(address):
        viewer = Viewer(address)
        viewer.until(lambda state: "rows" in state)
        for command in (("pause", True), ("speed", 0.1), ("poke", 1), ("step", None)):
            viewer.send(*command)
        clock = viewer.frames(3)["rows"][-1][0]
        viewer.until(lambda state: state["rows"][-1][0] > clock + 10)
        viewer.send("stop")
        return viewer

    run, viewer = watch(endless("COM3", yes=True), look)
    assert run.interrupted
    assert not viewer.state["layout"]["paced"]
    assert {row[1] for row in viewer.rows} == {0}


def test_the_page_cannot_start_a_robot(watch, monkeypatch):
    def look(address):
        viewer = Viewer(address)
        viewer.until(lambda state: "Press Enter in the terminal" in state["instruction"])
        for command in ("step", "start", "confirm"):
            viewer.send(command)
        viewer.send("pause", False)
        viewer.frames(3)
        viewer.send("stop")

    monkeypatch.setattr("builtins.input", lambda: time.sleep(60))
    monkeypatch.setattr(rlrobot.ModelledDevice, "step", lambda *_: pytest.fail("it moved"))
    with pytest.raises(KeyboardInterrupt):
        watch(endless("COM3"), look)


def test_a_run_goes_on_without_a_page_that_has_stalled_or_gone(watch, monkeypatch):
    def look(address):
        stalled = Viewer(address)
        stalled.until(lambda state: "rows" in state)
        stalled.send("pause", True)
        stalled.send("next")
        stalled.link.close_socket()

    monkeypatch.setattr("rlrobot.live.page.RELOAD_S", 0.1)
    options = {"seconds": 1, "task": hovering(), "live": True}
    run, _ = watch(lambda: rlrobot.deploy(Idle(), "sim", **options), look)
    assert (run.outcome, run.seconds) == ("completed", 1)


def test_the_target_is_moved_within_the_rail_and_recorded(watch):
    def look(address):
        viewer = Viewer(address)
        viewer.until(lambda state: "rows" in state)
        for target in (0.05, math.nan, "far", 1e9):
            viewer.send("target", target)
        viewer.send("speed", 30)
        furthest = viewer.state["layout"]["target"][1]
        viewer.until(lambda _: abs(viewer.rows[-1][1] - furthest) < 0.01)
        viewer.send("stop")
        return furthest

    options = {"seconds": math.inf, "record": "run.csv", "live": True}
    run, furthest = watch(lambda: rlrobot.deploy("lqr", "sim", **options), look)
    assert read_log(run.recording).signals["target"][[0, -1]] == pytest.approx([0, furthest])


def test_an_emulated_learner_shows_its_instructions_and_its_fault(watch):
    def look(address):
        viewer = Viewer(address)
        viewer.until(lambda state: "Homing" in state["instruction"] and "rows" in state)
        viewer.send("speed", None)
        viewer.until(lambda state: state["ending"])
        return viewer.state

    with toolchain():
        firmware_hex()
    options = {"port": "emu://?unplug_s=0.2", "compiled": False, "live": True}
    result, state = watch(lambda: rlrobot.train("balance", **options), look)
    assert "Check the USB cable" in result.fault
    assert (state["fault"], state["curve"]["episodes"]) == (result.fault, 1)
    assert state["cell"]


def one_ball():
    device = ball()
    return hovering(lambda: device)


@pytest.mark.parametrize("task", [lambda: "gait", lambda: "classic", hovering, one_ball])
def test_watching_at_any_speed_changes_nothing_that_is_learned(watch, task):
    def look(address):
        viewer = Viewer(address)
        viewer.until(lambda state: "table" in state)
        viewer.send("speed", 7)
        viewer.until(lambda state: state.get("curve") and state["curve"]["episodes"] > 1)
        viewer.send("speed", 110)
        viewer.frames(5)
        viewer.send("speed", None)
        viewer.until(lambda state: state["ending"])
        return viewer.state

    usual = rlrobot.train(task(), steps=4000)
    watched, state = watch(lambda: rlrobot.train(task(), steps=4000, live=True), look)
    np.testing.assert_equal(dict(watched.policy.training.state), dict(usual.policy.training.state))
    assert state["curve"]["episodes"] == len(usual.episodes)
    assert state["curve"]["falls"] == sum(point.falls for point in usual.policy.training.curve)
    assert state["scene"]["shapes"]


def test_a_paused_learner_is_stopped_and_saved(watch, tmp_path):
    def look(address):
        viewer = Viewer(address)
        viewer.until(lambda state: "rows" in state)
        viewer.send("pause", True)
        viewer.until(lambda state: state["paused"])
        viewer.send("stop")
        viewer.until(lambda state: state["ending"])

    result, _ = watch(lambda: rlrobot.train("grid4x4", out="policy.npz", live=True), look)
    assert result.interrupted
    assert (tmp_path / "policy.npz").exists()


def test_a_subtask_is_drawn_as_its_robot():
    task = Experiment.of("balance", {}).task
    reading = {"time_s": 0.0, "position_m": 0.1, "angle_rad": 0.2}
    whole, part = (drawing_of(each, each.sensors)(reading) for each in (task, task.subtasks()[0]))
    assert whole == part


def test_a_pace_keeps_to_its_speed():
    pace, began = Pace(lambda: True), time.perf_counter()
    pace.choose(10)
    for _ in range(100):
        pace.wait(0.02)
    assert 0.199 < time.perf_counter() - began < 1.5


def test_a_heat_map_weights_hidden_features_by_their_visits():
    task = Experiment.of("classic", {}).task
    grid = task.grid()
    weights, visits = np.zeros((2, *grid.bins, 2))
    weights[0, 0, 1, 0], visits[0, 0, 1, 0] = (0, 4), (1, 2)
    weights[0, 1, 1, 2], visits[0, 1, 1, 2] = (8, 0), (1, 0)
    stage = Stage.everywhere(grid, weights.reshape(-1, 2), task.actions)
    (table,) = heat_maps(task, [stage], visits.reshape(-1, 2))
    observation = grid.axes[0][0] - 1, 0, grid.axes[2][0], 0
    for axes in ((0, 2), (2, 0)):
        shown, (column, row) = table.shown(axes), table.cell(observation, axes)
        assert [shown[key][row][column] for key in ("values", "actions", "shares")] == [5, 1, 0.75]
        assert np.isfinite(shown["values"]).sum() == 1


def test_a_curve_keeps_the_first_episodes_whole_and_stays_small():
    curve, steps = Curve(), np.arange(1.0, 100_001)
    rows = np.column_stack([steps, -steps, steps % 2, 0 * steps])
    for part in np.split(rows, [1, 7, 7, 150, 40_000]):
        curve.add(Episodes(part))
    episodes, means, rewards = map(np.array, curve.shown()["series"])
    assert (curve.episodes, curve.falls) == (100_000, 50_000)
    assert episodes[:100].tolist() == steps[:100].tolist()
    assert means == pytest.approx((np.r_[0, episodes[:-1]] + 1 + episodes) / 2)
    assert rewards == pytest.approx(-means)
    assert len(episodes) < 300
