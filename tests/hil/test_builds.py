"""Other builds than the reference, on the real firmware, judged by the emulated world's truth."""

import math
from itertools import combinations, product
from random import Random

import pytest

import rlrobot
from benchmarks._builds import CHOICES, built, pairwise_builds
from benchmarks._emulated import Notes
from rlrobot.emulator.chip import Upset
from rlrobot.link.messages import Flag
from rlrobot.robots.pendulum.build import Build
from rlrobot.robots.pendulum.dynamics import wrap
from rlrobot.robots.pendulum.emulation.bridges import mean_drive
from rlrobot.robots.pendulum.hardware.faults import BoardFault
from rlrobot.robots.pendulum.hardware.messages import Fault
from rlrobot.robots.pendulum.rig_files import save_rig
from tests.hil.bench import balance, drive, emulated, rig_file, scope_on, toolchain

SAMPLE = pairwise_builds()


@pytest.fixture
def rig_with(tmp_path):
    def make(build=None, sensor="quadrature", **board):
        path = rig_file(tmp_path, travel_m=0.25)
        save_rig(built(rlrobot.load_rig(path), build or Build(board=board, sensor=sensor)), path)
        return path

    return make


def test_the_sample_has_every_pair_of_parts():
    chosen = [build.board.model_dump() | {"sensor": build.sensor} for build in SAMPLE]
    for first, second in combinations(CHOICES, 2):
        pairs = {(each[first], each[second]) for each in chosen}
        assert pairs == set(product(CHOICES[first], CHOICES[second]))


@pytest.mark.parametrize("seed", range(len(SAMPLE)))
def test_a_build_homes_balances_and_brakes_when_it_hangs(rig_with, seed):
    build, random = SAMPLE[seed], Random(seed)
    flips = ",".join(
        part for part in ("motor", "cart", "pole", "switches") if random.random() < 0.5
    )
    with emulated(f"seed={seed}&flip={flips}", rig_with(build)) as cart:
        scope, world, sense = scope_on(cart), cart.port.world, -1 if "motor" in flips else 1
        reading = balance(cart, cart.reset(), 0.5)
        assert (cart.build.pins, cart.build.differences(build)) == (build.pins, [])
        tolerance_m = 0.002 if build.board.switches else 0.012
        assert reading.sensors[0] == pytest.approx(sense * world.state.position_m, abs=tolerance_m)
        assert abs(wrap(reading.sensors[1] - sense * world.state.angle_rad)) < math.radians(1.3)
        drive(cart, 0.6, 0.1)
        assert world.duty == pytest.approx(sense * 0.6, abs=0.003)
        world.chip.upset = (Upset.HANG, Upset.DEAF_HANG)[seed % 2]
        cart.port.sleep(0.15)  # Friction alone would leave it 0.15 m/s.
        assert (world.duty, abs(world.state.velocity_m_s) < 0.02) == (0, True)
        assert scope.peak("position_m") < world.model.bumper_m - 0.005
        cart.close()


@pytest.mark.parametrize(
    ("driver", "shares", "duty", "coasting"),
    [
        ("tb6612", {"pwm": 0.25, "in1": 0, "in2": 1}, -0.25, 0),
        ("tb6612", {"pwm": 1, "in1": 0.25, "in2": 0}, 0.25, 0.75),
        ("l298n", {"in1": 1, "in2": 0, "enable": 0.25}, 0.25, 0.75),
        ("drv8871", {"in1": 1, "in2": 0.75}, 0.25, 0),
        ("drv8871", {"in1": 0.25, "in2": 0}, 0.25, 0.75),
    ],
)
def test_a_bridge_brakes_or_coasts_between_pulses_by_its_wiring(driver, shares, duty, coasting):
    assert mean_drive(driver, **shares) == (duty, coasting)


def test_a_rig_that_disagrees_with_the_firmware_is_refused(rig_with):
    for believed, difference in [
        (rig_with(driver="md10c", switches=1), "switches is 1 in the rig and 2 on the board"),
        (rig_with(pins={"dir": 7}), "pins.dir is D7 in the rig and D8 on the board"),
        (rig_with(sensor="as5600"), "sensor is as5600 in the rig and quadrature on the board"),
    ]:
        with pytest.raises(rlrobot.BadInput, match=difference):
            emulated(believed=believed)
    emulated(believed=rig_with(type="nano", driver="md10c")).close()


def test_a_mega_is_flashed_and_keeps_its_build_with_no_rig(rig_with):
    rig = rig_with(type="mega", driver="tb6612", switches=0, pins={"pwm": 44})
    with toolchain():
        done = rlrobot.flash(f"emu://?rig={rig}")
    assert done.board == "mega"
    assert done.build == "Mega 2560, tb6612 bridge, pole encoder, no end switch"


def test_with_no_switch_only_a_parked_cart_is_trusted_after_a_reset(rig_with):
    def asks_after_a_reset():
        cart.port.world.inject("reboot")
        cart.port.sleep(0.1)
        cart.configure(cart.limits)
        return not cart.board.watch().flags & Flag.LOCATED

    said = []
    with emulated("", rig_with(switches=0), 0.05, notify=said.append) as cart:
        assert len(said) == 1
        assert "no end switches" in said[0]
        cart.reset()
        middle_m = cart.port.world.state.position_m
        drive(cart, 0.5, 0.3)
        cart.park()
        assert cart.port.world.state.position_m == pytest.approx(middle_m, abs=0.012)
        assert not asks_after_a_reset()
        cart.reset()
        drive(cart, 0.5, 0.3)
        cart.stop()
        cart.port.sleep(0.5)
        assert asks_after_a_reset()
    assert sum("Slide it to mid-rail" in each for each in said) == 1


def test_one_switch_that_never_answers_stops_homing_short_of_the_bumper(rig_with):
    with emulated("", rig_with(switches=1), 0.05) as cart:
        cart.locate()
        scope = scope_on(cart)
        scope.world.switch_m = math.inf
        with pytest.raises(BoardFault) as raised:
            cart.home()
        cart.port.sleep(0.3)
        assert raised.value.fault == Fault.NO_SWITCH
        assert scope.peak("position_m") < scope.world.model.bumper_m - 0.005


@pytest.mark.parametrize(
    ("sensor", "trouble", "fault"),
    [
        ("as5600", "magnet", Fault.NO_MAGNET),
        ("as5600", "bus", Fault.NO_ANSWER),
        ("potentiometer", "wiper", Fault.NO_WIPER),
    ],
)
def test_a_sensor_that_loses_the_pole_stops_the_motor(rig_with, sensor, trouble, fault):
    with emulated("", rig_with(sensor=sensor)) as cart:
        cart.reset()
        drive(cart, 0.2, 0.04)
        scope = scope_on(cart)
        scope.world.inject(trouble)
        with pytest.raises(BoardFault) as raised:
            drive(cart, 0.2, 0.1)
    assert (raised.value.fault, 0 < scope.off_after_s() < 0.005) == (fault, True)


def test_a_potentiometer_is_followed_through_its_gap_which_must_lie_aside(rig_with):
    rig = rig_with(sensor="potentiometer")
    with emulated("gap_deg=170", rig) as cart, pytest.raises(BoardFault, match="gap lies within"):
        cart.home()
    with emulated("gap_deg=-90", rig, start="hanging") as cart:
        cart.reset()
        world = cart.port.world
        world.state = world.state._replace(rate_rad_s=14.0)
        for _ in range(100):
            error_rad = wrap(cart.step((0.0,)).sensors[1] - world.state.angle_rad)
            assert abs(error_rad) < math.radians(5)
        assert world.state.angle_rad > 3 * math.tau


def test_doctor_and_calibrate_take_a_parts_file(rig_with, tmp_path):
    port = f"emu://?rig={rig_with(sensor='as5600', switches=0)}"
    parts = tmp_path / "parts.toml"
    parts.write_text(
        '[cart]\ncounts_per_m = 15000\n[pole]\nsensor = "as5600"\n[board]\nswitches = 0'
    )
    with toolchain():
        checks = rlrobot.doctor(port, rig=parts, monitor=Notes()).checks
    assert [each.name for each in checks if each.result != "ok"] == [
        "first switch",
        "second switch",
    ]
    with pytest.raises(rlrobot.BadInput, match="give travel_m"):
        rlrobot.calibrate(port, rig=parts, out=tmp_path / "cart.toml")
    rlrobot.calibrate(port, rig=parts, travel_m=0.35, out=tmp_path / "cart.toml")
    rig = rlrobot.load_rig(tmp_path / "cart.toml")
    assert (rig.cart.travel_m, rig.board.switches, rig.pole.sensor) == (0.25, 0, "as5600")
    assert rig.cart.gain_m_s2 == pytest.approx(15.5, rel=0.2)
