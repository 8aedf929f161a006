"""Files that the first release wrote. They are never written anew: every release must open them."""

from pathlib import Path

import numpy as np
import pytest

import rlrobot
from rlrobot.files.logs import read_log

STORED = Path(__file__).with_name("version-1")


@pytest.mark.parametrize("name", ["balance", "swing-up", "on-cart", "walk"])
def test_a_policy_still_answers_its_recording_as_it_did(name):
    policy, log = rlrobot.load_policy(STORED / f"{name}.npz"), read_log(STORED / f"{name}.csv")
    rows = np.column_stack(list(log.signals.values()))[:-1]
    readings, commands = np.hsplit(rows, [len(policy.sensors)])
    controller = policy.controller()
    assert [list(controller.step(reading)) for reading in readings] == commands.tolist()
    assert log.about["period_s"] == policy.task().period_s


def test_a_policy_still_resumes():
    stored = rlrobot.load_policy(STORED / "grid4x3.npz")
    resumed = rlrobot.train("grid4x3", resume=stored, steps=100).policy
    assert resumed.training.steps == stored.training.steps + 100


def test_a_rig_still_opens():
    rig = rlrobot.load_rig(STORED / "calibrated.toml")
    assert (rig.cart.travel_m, rig.pole.counts_per_rev, rig.link.delay_s) == (0.7008, 2400, 0.00608)


def test_an_lqr_baseline_that_was_stored_as_a_table_still_answers_as_it_did():
    controller = rlrobot.load_policy(STORED.with_name("version-1-lqr") / "lqr.npz").controller()
    duties = [controller.step((0.01 * tick, 0.004 * tick))[0] for tick in range(4)]
    assert duties == [0.0, 0.18, 0.73, 1.0]
