"""Poor links: an FTDI bridge is named, and what the motor never got is not logged or learned."""

import numpy as np
import pytest

import rlrobot
from benchmarks._emulated import Notes
from rlrobot.devices.serial_cart import SerialCart
from rlrobot.devices.simulated import DevicePlant
from rlrobot.emulator.ftdi import Ftdi
from rlrobot.files.recordings import Recorder
from rlrobot.link.board import Board
from rlrobot.link.latency import latency_advice
from rlrobot.robots.pendulum.emulation.emulated_rig import EmulatedRig
from rlrobot.robots.pendulum.hardware import self_test
from tests.hil.bench import toolchain

FTDI = "emu://?usb=ftdi"


@pytest.fixture(autouse=True)
def _emulator():
    with toolchain():
        SerialCart("emu://", rlrobot.load_rig(), 0.02).close()


def test_the_bridge_holds_a_full_packet_until_its_timer_sends_a_short_one():
    ftdi = Ftdi(0.016)
    sizes = {
        ms: len(ftdi.carry(bytes(31 * (ms % 10 == 3)), ms / 1000 + 1e-6 * ms)) for ms in range(60)
    }
    assert {ms: size for ms, size in sizes.items() if size} == {29: 93, 59: 93}


@pytest.mark.parametrize(
    "command",
    [
        "record --out run.csv",
        "record --out run.csv --motor-off",
        "calibrate --out cart.toml",
        "deploy lqr --record run.csv",
        "train balance",
    ],
)
def test_the_default_timer_is_named_before_any_motion(cli, tmp_path, monkeypatch, command):
    duties, run = [], EmulatedRig.run
    monkeypatch.setattr(EmulatedRig, "run", lambda w, s: (duties.append(w.duty), run(w, s))[1])
    finished = cli(*command.split(), "--port", FTDI)
    assert finished.status == 2
    assert "FTDI" in finished.err
    assert duties
    assert not any(duties)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("latency_s", [0.016, 0.032])
def test_doctor_blames_the_timer_and_not_the_cable(monkeypatch, latency_s):
    monkeypatch.setattr(self_test, "LINK_TICKS", 50)
    failed = rlrobot.doctor(f"{FTDI}&latency_s={latency_s}", monitor=Notes()).failed
    assert "latency timer" in failed[0].detail
    assert not any("cable" in check.detail for check in failed)


def test_each_system_has_its_own_advice():
    assert "Device Manager" in latency_advice("COM3", "win32")
    assert "CH340" in latency_advice("/dev/cu.usbserial-1", "darwin")
    assert "devices/ttyUSB7/latency_timer" in latency_advice("/dev/ttyUSB7", "linux")


@pytest.mark.parametrize(
    ("keys", "widest"),
    [("usb=ftdi&latency_s=0.001", 0.15), ("corrupt=0.001&jitter_s=0.004", 0.25)],
)
def test_a_usable_link_gives_the_true_motor(tmp_path, keys, widest):
    """On the noisy line, intervals span 11 to 20% from seed to seed, and errors up to 8%."""
    assert not rlrobot.record(f"emu://?{keys}", out=tmp_path / "run.csv").fault
    gain, spread = rlrobot.identify(tmp_path / "run.csv").estimates["gain_m_s2"]
    assert abs(gain - rlrobot.load_rig().cart.gain_m_s2) <= min(spread, 0.1 * gain)
    assert spread < widest * gain


def test_many_missed_ticks_fail_the_recording_and_are_not_fitted(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Board, "why_held_back", lambda _: None)
    finished = cli("record", "--port", FTDI, "--out", "run.csv", "--seconds", 4)
    assert finished.status == 1
    assert "ticks were missed" in finished.err
    assert "of its ticks" in cli("identify", "run.csv").err


@pytest.mark.parametrize("delay_s", [0.006, 0.0198, 0.03])
@pytest.mark.parametrize("lost", [(), (10, 20)])
def test_rows_and_steps_follow_the_pins(tmp_path, delay_s, lost):
    """Each command differs from the last, and is off the board's steps."""
    rig = rlrobot.load_rig()
    rig = rig.model_copy(update={"link": rig.link.model_copy(update={"delay_s": delay_s})})
    asked = [(-1) ** (tick // 3) * (0.2 + tick / 301) for tick in range(40)]
    port, path = f"emu://?delay_s={delay_s}&jitter_s=0.002", tmp_path / "run.csv"
    with (
        SerialCart(port, rig, 0.02, start="hanging") as cart,
        Recorder(path, cart.spec, {}, force=False) as recorder,
    ):
        reading, write, at_pins, obeyed = cart.reset(), cart.port.write, set(), []
        cart.port.world.watch = lambda: at_pins.add(round(cart.port.world.duty * 800))
        for tick, duty in enumerate(asked):
            cart.port.write = (lambda data: write(data[:3] + data[4:])) if tick in lost else write
            earlier, reading = reading, cart.step((duty,))
            recorder.add_step(cart, tick * 0.02, earlier, reading)
            obeyed.append(cart.was_obeyed())
    logged = np.loadtxt(path, delimiter=",", skiprows=1)[:-1, 3]
    wrong = tuple(tick for tick, duty in enumerate(logged) if abs(duty - asked[tick]) > 1e-9)
    assert wrong == lost
    assert [tick for tick in range(39) if round(asked[tick] * 800) not in at_pins] == list(lost)
    assert {round(duty * 800) for duty in logged} <= at_pins
    lag = int(delay_s / 0.02)
    if delay_s != 0.0198:  # There, jitter leaves some steps in doubt, and they count as spoilt.
        assert [tick - lag for tick, sound in enumerate(obeyed) if not sound] == list(lost)
    assert not any(obeyed[tick + lag] and obeyed[tick + lag + 1] for tick in lost)


def test_a_command_that_is_cut_or_braked_at_the_end_of_travel_is_not_obeyed():
    with SerialCart("emu://", rlrobot.load_rig(), 0.02, start="hanging", max_command=0.3) as cart:
        plant = DevicePlant(cart)
        plant.restart()
        plant.advance(np.array([0.5]))
        assert (plant.was_obeyed(), cart.delivered(plant.reading)) == (False, [(0.3,)])
        steps = []
        for _ in range(150):
            (position_m, _), _ = plant.advance(np.array([0.3]))
            steps.append((position_m, plant.was_obeyed()))
    end_m = rlrobot.load_rig().cart.travel_m / 2
    assert all(obeyed for position_m, obeyed in steps if position_m < end_m - 0.03)
    assert not steps[-1][1]
