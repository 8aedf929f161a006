import math
import os

import pytest

import rlrobot
from benchmarks._traces import TRACES


@pytest.mark.parametrize("name", TRACES)
def test_a_real_log_gives_its_authors_values(name):
    trace = TRACES[name]
    if not os.environ.get("RLROBOT_TRACES"):
        pytest.skip("RLROBOT_TRACES names no folder of real logs")
    assert trace.path.is_file(), "RLROBOT_TRACES names a folder without this log"
    found = rlrobot.identify(trace.path, **trace.columns)
    cart, pole = found.rig.cart, found.rig.pole
    assert ("frequency_rad_s" in found.estimates) == bool(trace.frequency_rad_s)
    if trace.frequency_rad_s:
        assert pole.frequency_rad_s == pytest.approx(trace.frequency_rad_s, rel=0.015)
    if trace.time_constant_s:
        assert 1 / cart.drag_per_s == pytest.approx(trace.time_constant_s, rel=0.1)
        assert cart.speed_m_s(1.0) == pytest.approx(trace.top_speed_m_s, rel=0.1)
    if name == "steps":
        assert found.holdout_rms["position_m"] <= 0.002
        assert found.holdout_rms["angle_rad"] <= math.radians(0.5)
    if name in ("joystick", "step and swing"):
        assert "the input is 0 throughout" in found.undetermined["gain_m_s2"]
