"""`calibrate` against the emulated world's truth, which the host is never shown."""

import pytest

import rlrobot
from rlrobot import BadInput, DeviceFault
from rlrobot.paths import SIM
from tests.hil.bench import drive, emulated, rig_file, scope_on, toolchain

SLOW = {"drag_per_s": 9.1, "gain_m_s2": 8.0, "friction_m_s2": 0.2, "frequency_rad_s": 7.0}
STICKY = {"drag_per_s": 40.0, "gain_m_s2": 24.0, "friction_m_s2": 6.0, "frequency_rad_s": 4.5}


def calibrated(truth, keys="", **options):
    with toolchain():
        return rlrobot.calibrate(f"emu://?rig={truth}&{keys}", out=truth.with_stem("a"), **options)


@pytest.mark.parametrize(("figures", "delay_s"), [(SLOW, 0.02), (STICKY, 0.004)])
def test_an_unknown_cart_is_measured_well_enough_to_guard_it(tmp_path, figures, delay_s):
    path = rig_file(tmp_path, travel_m=0.25, delay_s=delay_s, **figures)
    written = calibrated(path, "flip=cart").path
    truth, found = rlrobot.load_rig(path), rlrobot.load_rig(written)
    assert found.cart.travel_m == pytest.approx(0.25, abs=0.002)
    assert found.cart.dead_band == pytest.approx(truth.cart.dead_band, abs=0.015)
    assert found.link.delay_s == pytest.approx(delay_s, abs=0.0005)
    assert found.pole.frequency_rad_s == pytest.approx(truth.pole.frequency_rad_s, rel=0.01)
    with emulated("", path, 0.05, believed=written) as cart:
        scope = scope_on(cart)
        cart.reset()
        drive(cart, 1.0, 1.0)
        assert scope.peak("position_m") < 0.125 + 0.04


def test_a_tape_sets_a_scale_that_is_otherwise_refused(tmp_path, cli):
    truth = rig_file(tmp_path, travel_m=0.25, counts_per_m=5000)
    with pytest.raises(BadInput, match=r"counts_per_m.*--travel-m"):
        calibrated(truth)
    arguments = "calibrate", "--port", f"emu://?rig={truth}", "--out", "mine.toml", "--json"
    cart = cli(*arguments, "--travel-m", 0.31).json["rig"]["cart"]
    assert cart["counts_per_m"] == pytest.approx(5000, rel=0.005)
    assert cart["gain_m_s2"] / cart["drag_per_s"] == pytest.approx(15.5 / 22, rel=0.05)
    assert "--force" in cli(*arguments).err
    assert "in metres" in cli(*arguments, "--travel-m", 76).err


def test_a_cart_that_cannot_move_writes_no_rig(tmp_path):
    with pytest.raises(DeviceFault, match="belt"):
        calibrated(rig_file(tmp_path, friction_m_s2=15.0))
    assert not (tmp_path / "a.toml").exists()


def test_only_a_limit_that_the_user_chose_is_kept(tmp_path):
    truth, start = rig_file(tmp_path, travel_m=0.1), SIM / "start.toml"
    chosen = tmp_path / "mine.toml"
    chosen.write_text(start.read_text().replace("# max_load", "max_load"))
    for rig, max_load in {None: None, start: None, truth: None, chosen: 0.25}.items():
        assert calibrated(truth, rig=rig, force=True).rig.cart.max_load == max_load
    assert rlrobot.load_rig("reference").cart.max_load == 0.25
