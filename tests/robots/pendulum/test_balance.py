import math
from dataclasses import replace

import numpy as np
import pytest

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
    [(0.349, 11.9, (0, False)), (0, -12.1, (-1, True)), (-0.35, 0, (-1, True))],
)
def test_only_failure_is_rewarded(position_m, angle_deg, expected):
    assert task().rules().judge((position_m, math.radians(angle_deg)), 1, [0.0]) == expected


def test_a_higher_duty_is_tried_only_after_failure():
    balance = task(rig="ini")
    summary = {"success_rate": 1.0, "highest_motor_load": 0.4}
    assert balance.retry_settings(summary) == {}
    assert balance.retry_settings(summary | {"success_rate": 0.9})["duty"] > balance.options.duty


def test_classic_has_the_162_boxes():
    assert task("classic").grid().size == 162


def test_a_table_stops_chattering_under_a_still_pole_before_the_firmware_would_step_in():
    policy = random_policy("balance")
    task, grid = policy.task(), policy.task().grid()
    against_the_last_push = np.tile([[0.0, 1.0], [0.0, 1.0], [1.0, 0.0]], (grid.size // 3, 1))
    controller = replace(policy, stages=task.stages(grid, against_the_last_push)).controller()
    duties = [controller.step((0.0, 0.0))[0] for _ in range(30)]
    last_reversal_s = (np.flatnonzero(np.diff(duties))[-1] + 1) * policy.period_s
    assert 0.15 < last_reversal_s < 0.2
    assert controller.step((0.0, 0.003))[0] == -duties[-1]
