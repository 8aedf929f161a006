"""Identification of a plant that is no pendulum: a motor's speed, which has one state."""

import numpy as np
import pytest

from rlrobot.files.logs import Log
from rlrobot.identification.holdout import STRETCH_S, split
from rlrobot.identification.runs import Batch, cut, runs_of
from rlrobot.identification.shooting import Shooting, Unknown, fit


def test_a_first_order_lag_is_fitted_from_its_log():
    time_s = np.arange(0, 10, 0.01)
    speed = 3 * -np.expm1(-time_s / 2.5) + np.random.default_rng(0).normal(0, 0.002, len(time_s))
    (run,) = runs_of(Log(time_s, {"speed_m_s": speed}, {}), ["speed_m_s"], [])
    fitted, held_out = split([cut([run.whole()], STRETCH_S)])
    batch = Batch(fitted)
    rows, first = np.diff(batch.edges), batch.edges[:-1]
    elapsed_s = batch.time_s - np.repeat(batch.time_s[first], rows)

    def simulate(values, starts):
        gap = np.repeat(starts[:, 0], rows) - values["top"]
        return values["top"] + gap * np.exp(-elapsed_s / values["lag"])

    measured = batch.signal("speed_m_s")
    unknowns = {name: Unknown(1.0, 0.1, 10.0, 0.5) for name in ("top", "lag")}
    found = fit(Shooting(simulate, measured, batch.edges, measured[first, None]), unknowns)
    assert len(held_out) == 1
    assert found.values == pytest.approx({"top": 3.0, "lag": 2.5}, rel=0.01)
