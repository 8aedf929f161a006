"""Logs come from the simulator, whose rig is the known answer."""

import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.integrate import solve_ivp

import rlrobot
from benchmarks._common import random_rig
from rlrobot import BadInput
from rlrobot.rig import Link
from rlrobot.robot import Connection
from rlrobot.robots.pendulum.identification.excitation import hanging_cart
from rlrobot.robots.pendulum.identification.fitting import MOTOR, POLE
from rlrobot.robots.pendulum.rig_files import save_rig

RIG = rlrobot.load_rig("ini")
HEADER = "time_s,position_m,angle_rad,duty"


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "run.csv"
    rlrobot.record("sim", rig=RIG, out=path)
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(4))


def saved(path, rows, header=HEADER):
    np.savetxt(path, rows, "%.10g", ",", header=header, comments="")
    return path


def assert_true_of(rig, found, names=(*POLE, *MOTOR), within=2.0):
    """Twice an interval that holds 9 times in 10 holds nearly always."""
    truth = dict(rig.cart) | dict(rig.pole) | dict(rig.link)
    assert found.estimates.keys() == set(names)
    assert found.undetermined.keys() == {*POLE, *MOTOR} - set(names)
    for name, (value, spread) in found.estimates.items():
        assert value == pytest.approx(truth[name], abs=within * spread), name


def test_eight_seconds_through_the_firmware_give_every_parameter(cli):
    truth = rlrobot.load_rig().model_copy(update={"link": Link(delay_s=0.018)})
    save_rig(truth, Path("truth.toml"))
    cli("record", "--port", "emu://?rig=truth.toml&flip=pole,cart", "--out", "run.csv")
    result = cli("identify", "run.csv", "--out", "cart.toml", "--json").json
    rig = rlrobot.load_rig("cart.toml")
    assert result["rig"]["uncertainty"].items() <= dict(rig.uncertainty).items()
    assert result["rig"]["link"]["delay_s"] == pytest.approx(0.018, abs=0.0005)
    fitted, true = (each.cart.model_dump(exclude={"motor"}) for each in (rig, truth))
    assert fitted == pytest.approx(true, rel=0.02, abs=0.005)
    assert dict(rig.pole) == pytest.approx(dict(truth.pole), abs=0.03)
    assert result["holdout_rms_position_m"] < 0.0002
    assert result["holdout_rms_angle_rad"] < math.radians(0.2)
    assert Image.open("cart-fit.png").width > 500
    assert "--force" in cli("identify", "run.csv", "--out", "cart.toml").err


def test_the_uncertainty_is_narrow_and_holds_about_nine_times_in_ten(tmp_path):
    held, widths = [], []
    for seed in range(10):
        rig = random_rig(seed)
        rlrobot.record("sim", rig=rig, out=tmp_path / "run.csv", force=True)
        rows = np.loadtxt(tmp_path / "run.csv", delimiter=",", skiprows=1, usecols=range(4))
        rows[:, 1:3] += np.random.default_rng(seed).normal(0, (0.0005, 0.005), (len(rows), 2))
        found = rlrobot.identify(saved(tmp_path / "noisy.csv", rows))
        truth = dict(rig.cart) | dict(rig.pole) | dict(rig.link)
        held += [abs(at.value - truth[name]) / at.spread for name, at in found.estimates.items()]
        widths += [
            found.estimates[name].spread / truth[name]
            for name in ("drag_per_s", "gain_m_s2", "frequency_rad_s")
        ]
    assert len(held) >= 85
    assert np.mean(np.array(held) <= 1) >= 0.85
    assert np.median(widths) < 0.07


@pytest.mark.parametrize(
    ("cart", "pole", "motor", "zero_deg"), [(1, -1, 1, 0), (-1, 1, 1, 180), (-1, -1, -1, 77)]
)
def test_signs_and_the_zero_are_found(tmp_path, rows, cart, pole, motor, zero_deg):
    time_s, position, angle, duty = rows.T
    degrees = (pole * np.degrees(angle) + zero_deg) % 360
    foreign = np.column_stack(
        [degrees, 1e6 * time_s, cart * 100 * position + 40, motor * 12 * duty]
    )
    path = saved(tmp_path / "log.csv", foreign, header="")
    found = rlrobot.identify(path, time="2:us", position="3:cm", angle="1:deg", input="4:12")
    assert_true_of(RIG, found)
    assert found.rig.cart.max_load is None


def test_each_log_has_its_own_signs_and_zero(tmp_path, rows):
    other = rows[400:] * (1, -1, -1, 1) + (0, 0.1, 1.0, 0)
    paths = [saved(tmp_path / "a.csv", rows[:400]), saved(tmp_path / "b.csv", other)]
    assert_true_of(RIG, rlrobot.identify(paths))


def test_a_stretch_in_which_a_hand_held_the_rig_does_no_harm(tmp_path, rows):
    held = rows.copy()
    held[100:150, 1:3] = held[100, 1:3]
    found = rlrobot.identify(saved(tmp_path / "log.csv", held))
    assert found.rig.pole.frequency_rad_s == pytest.approx(RIG.pole.frequency_rad_s, rel=0.002)
    assert found.rig.cart.gain_m_s2 == pytest.approx(RIG.cart.gain_m_s2, rel=0.01)


def test_garbled_lines_do_no_harm(tmp_path, rows):
    garbled = rows.copy()
    garbled[[50, 300, 620], 1], garbled[[100, 200, 700], 2] = 9.0, 0.0
    assert_true_of(RIG, rlrobot.identify(saved(tmp_path / "log.csv", garbled)))


def test_an_input_that_is_logged_after_it_acted_hides_only_the_delay(tmp_path, rows):
    late = np.column_stack([rows[1:, :3], rows[:-1, 3]])
    found = rlrobot.identify(saved(tmp_path / "log.csv", late))
    assert_true_of(RIG, found, {*POLE, *MOTOR} - {"delay_s"})


def test_what_is_kept_out_has_no_say_in_the_fit(tmp_path, rows):
    spoilt = rows.copy()
    spoilt[400:480, 1] += 0.01
    clean = rlrobot.identify(saved(tmp_path / "a.csv", rows))
    found = rlrobot.identify(saved(tmp_path / "b.csv", spoilt))
    assert found.rig.cart.drag_per_s == pytest.approx(clean.rig.cart.drag_per_s, rel=1e-3)
    assert found.holdout_rms["position_m"] == pytest.approx(0.01 * math.sqrt(80 / 150), rel=0.05)


def test_a_wide_free_swing_gives_the_pole_alone(tmp_path):
    time_s = np.arange(0, 10, 0.01)
    swing = solve_ivp(
        lambda _, at: (at[1], -16 * np.sin(at[0]) - 0.2 * at[1]),
        (0, 10),
        (2.5, 0),
        t_eval=time_s,
        rtol=1e-9,
    ).y[0]
    counts = np.round(swing / math.tau * 4000) + 4000
    path = saved(tmp_path / "log.csv", np.column_stack([time_s, counts]), "time_s,counts")
    found = rlrobot.identify(path, angle=f"counts:{math.tau / 4000}", rig="ini", out=tmp_path / "a")
    assert found.model_dump()["rig"].keys() == {"pole", "uncertainty"}
    assert found.model_dump()["rig"]["pole"] == pytest.approx(
        {"frequency_rad_s": 4.0, "damping_per_s": 0.2, "friction_deg": 0}, abs=0.005
    )
    assert found.rig.cart == RIG.cart
    assert "gain_m_s2 = 5.6 # not fitted" in (tmp_path / "a").read_text()


def test_without_an_input_the_pole_is_fitted_and_the_motor_named(tmp_path, rows):
    found = rlrobot.identify(saved(tmp_path / "log.csv", rows * (1, 1, 1, 0)))
    assert_true_of(RIG, found, POLE)
    assert "motor cannot be fitted: the input is 0 throughout" in found.notes[0]


def test_without_an_angle_the_cart_is_fitted(tmp_path):
    rlrobot.record("sim", out=tmp_path / "run.csv")
    rows = np.loadtxt(tmp_path / "run.csv", delimiter=",", skiprows=1, usecols=range(4))
    found = rlrobot.identify(
        saved(tmp_path / "log.csv", rows[:, [0, 1, 3]], "time_s,position_m,duty")
    )
    assert_true_of(rlrobot.load_rig(), found, set(MOTOR) - {"coupling_m"})
    assert found.holdout_rms["angle_rad"] is None


def test_one_level_of_input_cannot_tell_friction_from_gain(tmp_path):
    device, rows = hanging_cart(RIG, Connection("sim", rlrobot.Monitor())), []
    for run, duty in enumerate([0.3, -0.3] * 3):
        reading = device.reset()
        for tick in range(120):
            rows.append((2 * run + tick / 100, *reading.sensors, duty))
            reading = device.step((duty,))
    guide = RIG.model_copy(update={"cart": RIG.cart.model_copy(update={"friction_m_s2": 0.2})})
    found = rlrobot.identify(saved(tmp_path / "log.csv", rows), rig=guide)
    assert "several levels" in found.undetermined["friction_m_s2"]
    assert found.rig.cart.friction_m_s2 == 0.2
    gain = found.estimates["gain_m_s2"]
    assert 0.5 < abs(gain.value - RIG.cart.gain_m_s2) < gain.spread


@pytest.mark.parametrize(
    ("factors", "message"),
    [
        ((1000, 1, 1, 1), "unit of --time"),
        ((1, 1000, 1, 1), "unit of --position"),
        ((1, 1, 1, 255), "full scale"),
        ((1, 2, 1, 1), "swings 0.50?.? times as far"),
        ((1, 0, 0, 1), "hardly moves"),
    ],
)
def test_wrong_units_and_a_still_rig_are_refused(tmp_path, rows, factors, message):
    with pytest.raises(BadInput, match=message):
        rlrobot.identify(saved(tmp_path / "log.csv", rows * factors), out=tmp_path / "rig.toml")
    assert not (tmp_path / "rig.toml").exists()


def test_noise_is_no_rig(tmp_path, rows):
    noise = np.random.default_rng(0).normal(0, 0.1, rows.shape)
    noise[:, 0] = rows[:, 0]
    with pytest.raises(BadInput, match="Nothing can be fitted"):
        rlrobot.identify(saved(tmp_path / "log.csv", noise))
