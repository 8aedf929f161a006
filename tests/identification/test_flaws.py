"""Synthetic logs with the flaws of real ones. Each test states what made its logs."""

from pathlib import Path

import numpy as np
import pytest

import rlrobot
from rlrobot import BadInput
from rlrobot.robots.pendulum.rig_files import save_rig

LOGS = Path(__file__).parent / "logs"
HEADER = "time_s,position_m,angle_rad,duty"


def assert_holds(found, **truth):
    for name, right in truth.items():
        value, spread = found.estimates[name]
        assert abs(value - right) <= spread < 0.5 * right, name


def told(found, words):
    return any(words in note for note in found.notes)


def recorded(path, rig, change=lambda rows: rows, **options):
    rlrobot.record("sim", rig=rig, out=path, **options)
    rows = np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(4))
    np.savetxt(path, change(rows), "%.10g", ",", header=HEADER, comments="")
    return path


def test_short_steps_give_the_motor_and_a_pivot_s_dry_friction():
    found = rlrobot.identify(sorted(LOGS.glob("short_step_*")))
    assert_holds(found, frequency_rad_s=7.67, friction_deg=0.9, damping_per_s=0.06, drag_per_s=25)


def test_steps_that_are_logged_from_the_step_on_give_the_motor():
    found = rlrobot.identify(sorted(LOGS.glob("from_rest_*")))
    assert_holds(found, drag_per_s=30, gain_m_s2=21, friction_m_s2=2)


def test_a_driver_that_overcompensates_its_dead_band_is_named():
    found = rlrobot.identify(LOGS / "deadband_overcompensated.csv")
    assert_holds(found, drag_per_s=20, gain_m_s2=14)
    assert found.rig.pole.coupling_m < 0.001
    assert told(found, "adds an offset")


def test_gravity_gives_the_position_s_scale():
    found = rlrobot.identify(LOGS / "scale_15_percent.csv")
    assert_holds(found, frequency_rad_s=4.5)
    assert found.model_dump()["position_scale"] == pytest.approx(1.15, abs=0.02)


def test_a_recording_with_a_wrong_scale_gives_a_rig_in_true_metres(tmp_path):
    rig = rlrobot.load_rig("ini")
    found = rlrobot.identify(recorded(tmp_path / "a.csv", rig, lambda at: at * (1, 1.25, 1, 1)))
    assert_holds(found, gain_m_s2=rig.cart.gain_m_s2)
    assert found.rig.cart.counts_per_m == pytest.approx(1.25 * rig.cart.counts_per_m, rel=0.02)


@pytest.mark.parametrize("dropped", [0, 6])
def test_a_sensor_that_is_out_of_true_does_not_bend_the_damping(tmp_path, dropped):
    header, *rows = (LOGS / "window_phase_a.csv").read_text().splitlines(keepends=True)
    (tmp_path / "log.csv").write_text("".join([header, *rows[dropped:]]))
    found = rlrobot.identify(tmp_path / "log.csv")
    assert_holds(found, damping_per_s=0.12)
    assert told(found, "out of true")


def test_rounding_widens_the_intervals():
    assert_holds(rlrobot.identify(LOGS / "two_decimals.csv"), frequency_rad_s=5.42, drag_per_s=22)


def test_a_swing_that_grows_has_no_damping_to_report(tmp_path):
    time_s = np.arange(0, 10, 0.02)
    rows = np.column_stack([time_s, 0.05 * np.exp(0.1 * time_s) * np.cos(5 * time_s)])
    np.savetxt(tmp_path / "a.csv", rows, "%.5f", ",", header="time_s,angle_rad", comments="")
    assert (
        "past what is possible"
        in rlrobot.identify(tmp_path / "a.csv").undetermined["damping_per_s"]
    )


def test_a_bad_prediction_is_explained_and_widens_the_intervals(tmp_path):
    def slip(rows):
        rows[400:480, 1] += 0.02
        return rows

    clean = rlrobot.identify(recorded(tmp_path / "a.csv", "ini"))
    found = rlrobot.identify(recorded(tmp_path / "b.csv", "ini", slip))
    assert told(found, "Likely: backlash")
    assert not told(clean, "Likely")
    assert found.estimates["drag_per_s"].spread > 1.2 * clean.estimates["drag_per_s"].spread


def test_one_wild_input_costs_one_row(tmp_path):
    def garble(rows):
        rows[400, 3] = 255
        return rows

    found = rlrobot.identify(recorded(tmp_path / "a.csv", "reference", garble))
    assert_holds(found, drag_per_s=22)
    assert told(found, ": 1 row ")


def test_recordings_of_different_rigs_are_not_blended(tmp_path):
    first = recorded(tmp_path / "a.csv", "ini")
    found = rlrobot.identify(recorded(tmp_path / "b.csv", "israilov", seconds=4), first)
    assert found.estimates == rlrobot.identify(first).estimates
    assert told(found, "b.csv was recorded with a different rig")


def test_a_balancing_log_does_not_spoil_a_step_log(tmp_path):
    steps, balancing = recorded(tmp_path / "a.csv", "reference"), tmp_path / "b.csv"
    loose = "emu://?backlash_m=0.0005&pivot_deg=0.5"
    rlrobot.deploy("lqr", loose, rig="reference", seconds=10, record=balancing)
    assert rlrobot.identify(balancing, steps).estimates == rlrobot.identify(steps).estimates


def test_the_reference_motor_s_load_limit_is_not_lent_to_another(tmp_path):
    log = recorded(tmp_path / "a.csv", "ini")
    assert rlrobot.identify(log, rig="reference").rig.cart.max_load is None


def test_a_log_is_drawn_against_a_rig_with_no_refit(cli):
    recorded(Path("run.csv"), "ini")
    save_rig(rlrobot.load_rig("ini"), Path("right.toml"))
    right = cli("show", "run.csv", "--against", "right.toml", "--json").json
    wrong = cli("show", "run.csv", "--against", "reference", "--json").json
    assert right["rms_position_m"] < 0.0002 < 0.01 < wrong["rms_position_m"]
    assert right["rms_angle_rad"] < 0.003 < 0.03 < wrong["rms_angle_rad"]


def test_logs_are_laid_over_each_other():
    logs = sorted(LOGS.glob("from_rest_*"))
    position, duty = rlrobot.show(*logs).axes
    assert [line.get_ydata()[0] for line in duty.lines] == [0.3, 0.6, 0.9, -0.45]
    assert len(position.lines) == 4
    with pytest.raises(BadInput, match="one log with --against"):
        rlrobot.show(*logs, against="reference")
