"""The columns of a recording that explain a run."""

import math

import numpy as np
import pandas as pd
import pytest

import rlrobot
from rlrobot.files.logs import read_log
from tests.hil.bench import toolchain


def test_the_details_agree_with_the_controller_that_ran(policy_file, tmp_path):
    policy = rlrobot.load_policy(policy_file)
    task, law = policy.task(), policy.law()
    task.aim(law, 0.1)
    rlrobot.deploy(policy, "sim", seconds=4, target=0.1, record=tmp_path / "run.csv")
    rows = pd.read_csv(tmp_path / "run.csv")
    assert list(rows)[:4] == ["time_s", "position_m", "angle_rad", "duty"]
    assert (set(rows.target), set(rows.episode), set(rows.missed_ticks)) == ({0.1}, {1}, {0})
    assert set(rows.delay_s) == {task.rig.link.delay_s}
    assert rows.stage.nunique() > 1
    for row in rows[:-1].itertuples():
        law.step((row.position_m, row.angle_rad), 1)
        assert (row.asked_duty, row.stage) == (law.command[0], law.player.memory[0])
    assert rows.observed_angle_rad.tolist() == pytest.approx(rows.angle_rad.tolist(), abs=1e-5)
    velocity = np.diff(rows.position_m) / policy.period_s
    assert rows.observed_velocity_m_s[1:].tolist() == pytest.approx(velocity, abs=1e-6)


def test_a_board_gives_the_load_and_the_delay_and_may_miss_a_command(tmp_path):
    with toolchain():
        run = rlrobot.deploy("lqr", "emu://?corrupt=0.003", seconds=3, record=tmp_path / "run.csv")
    rows = pd.read_csv(tmp_path / "run.csv")[:-1]
    assert math.sqrt((rows.load**2).mean()) == pytest.approx(run.motor_load)
    assert rows.delay_s.max() == run.diagnostics["delay_max_s"]
    assert rows.missed_ticks.sum() == run.missed_ticks > 0
    assert 0 < (abs(rows.asked_duty - rows.duty) > 0.01).mean() < 0.2


def test_learning_on_a_port_records_every_episode(tmp_path):
    path = tmp_path / "run.csv"
    result = rlrobot.train("classic", port="sim", episodes=4, record=path)
    episodes = pd.read_csv(result.recording).groupby("episode")
    assert (episodes.size() - 1).tolist() == result.episodes["steps"].tolist()
    assert episodes.reward.sum().tolist() == result.episodes["reward"].tolist()
    assert len(read_log(path).runs()) == 4
    with pytest.raises(rlrobot.BadInput, match="exists"):
        rlrobot.train("classic", port="sim", episodes=4, record=path)


def test_a_recording_needs_a_port_and_a_name_of_its_own(tmp_path):
    with pytest.raises(rlrobot.BadInput, match="Give a --port"):
        rlrobot.train("classic", record=tmp_path / "run.csv")
    with pytest.raises(rlrobot.BadInput, match="both"):
        rlrobot.train("classic", port="sim", record=tmp_path / "run", out=tmp_path / "run")
