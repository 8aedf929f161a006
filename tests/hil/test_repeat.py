"""Going on after a fall or a hot motor, with a host and with none, and never after worse."""

from itertools import pairwise

import numpy as np
import pytest

from benchmarks._emulated import witness
from benchmarks._standalone import Standalone
from rlrobot import BadInput, deploy
from rlrobot.link.build import harness_program
from rlrobot.link.messages import Flag
from rlrobot.rig import load_rig
from rlrobot.robots.pendulum.hardware.c_export import header_of
from rlrobot.robots.pendulum.hardware.flashing import firmware_with
from rlrobot.robots.pendulum.hardware.messages import Fault, Mode
from tests.firmware.policies import balancing_policy
from tests.hil.bench import rig_file, toolchain

KNOCKS = "knock_rad_s=6&knock_s=1"


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    """Its motor overheats within seconds."""
    rig = load_rig(rig_file(tmp_path_factory.mktemp("rig"), max_load=0.08))
    with toolchain():
        harness_program()
        return firmware_with(header_of(balancing_policy(), rig))


def first_pause(scope):
    """The beeps between the controller's first stop and the next motion, and the seconds."""
    began = next(at for at, moment in enumerate(scope) if moment.cue)
    ended = next(at for at in range(began, len(scope)) if not scope[at].cue)
    moved = next(at for at in range(ended + 1, len(scope)) if scope[at].duty)
    beeps = sum(one.cue and not other.cue for one, other in pairwise(scope[ended:moved]))
    return beeps, scope[moved].time_s - scope[ended].time_s


@pytest.mark.parametrize("onboard", [False, True])
def test_deploy_warns_and_goes_on_after_a_fall(onboard, tmp_path):
    with toolchain():
        seen = witness(
            balancing_policy(),
            f"emu://?{KNOCKS}",
            seconds=3,
            repeat=True,
            onboard=onboard,
            record=tmp_path / "run.csv",
        )
    run, times = seen.run, np.loadtxt(tmp_path / "run.csv", delimiter=",", skiprows=1)[:, 0]
    assert (run.outcome, run.falls, run.attempts) == ("completed", 1, 2)
    assert run.seconds == pytest.approx(3, abs=0.03)
    assert np.diff(times).min() > 0
    if not onboard:  # That opens two boards, of which the first is watched.
        assert first_pause(seen.scope)[0] == 4


def test_a_target_outlasts_a_fall_and_one_off_the_rail_moves_nothing():
    with toolchain():
        seen = witness("lqr", f"emu://?{KNOCKS}", seconds=9, repeat=True, target=0.15)
    assert seen.run.falls == 1
    assert seen.scope[-1].position_m == pytest.approx(0.15, abs=0.03)
    with pytest.raises(BadInput, match="on the rail"):
        deploy("lqr", "emu://?dead=motor", target=0.36)


def test_deploy_rests_a_hot_motor_and_resumes(tmp_path):
    rig = rig_file(tmp_path, max_load=0.08)
    with toolchain():
        seen = witness(balancing_policy(), "emu://", rig=rig, seconds=12, repeat=True)
    assert (seen.run.outcome, seen.run.falls) == ("completed", 0)
    assert seen.run.rests > 0
    beeps, seconds = first_pause(seen.scope)
    assert (beeps, seconds > 19) == (4, True)  # From 1.1 of the limit to 0.8, in a 60 s lag.


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("stop_s=0.5", "stop button"),
        ("switch_s=0.5", "end switch"),
        ("pole_jump_s=0.5", "pole's encoder"),
        (f"{KNOCKS}&stop_s=2", "stop button"),
        (f"{KNOCKS}&switch_s=2", "end switch"),
        (f"{KNOCKS}&cart_jump_s=2", "cart's encoder"),
    ],
)
def test_deploy_never_goes_on_after_a_fault(keys, cause):
    with toolchain():
        seen = witness("lqr", f"emu://?{keys}", seconds=5, repeat=True)
    assert cause in seen.run.fault
    assert seen.off_after_s(0) < 1.3


def test_a_board_alone_goes_on_after_a_fall_and_after_a_rest(firmware):
    with Standalone(firmware, f"start_s=0.6&{KNOCKS}") as cart:
        for fault in (Fault.FELL, Fault.HOT):
            cart.await_takeover()
            del cart.scope[:-1]
            cart.run(60, until=lambda: not cart.playing)
            cart.run(0.1)
            assert fault in {status.fault for status in cart.statuses[-5:]}
            cart.run(30, until=lambda: cart.statuses[-1].mode == Mode.CENTRING)
            cart.await_takeover()
            cart.run(0.1)
            beeps, seconds = first_pause(cart.scope)
            assert (beeps, seconds > 19) == (4, fault == Fault.HOT)


@pytest.mark.parametrize("trouble", ["stop", "switch", "jump", "press"])
@pytest.mark.parametrize("after_s", [0.0, 1.0])
def test_a_board_alone_stays_off_after_trouble_that_follows_a_fall(firmware, trouble, after_s):
    with Standalone(firmware, f"start_s=0.6&{KNOCKS}") as cart:
        world = cart.world
        cart.await_takeover()
        cart.run(5, until=lambda: not cart.playing)
        cart.run(after_s)
        if trouble == "jump":
            world.inject("pole_jump")
        world.opened = {"stop": Flag.STOP_BUTTON, "switch": Flag.SWITCH_A}.get(trouble, 0)
        world.start_pressed = trouble == "press"
        cart.run(0.1 if trouble == "press" else 0.01)
        world.opened, world.start_pressed = 0, False
        cart.scope.clear()
        cart.run(4)
        assert cart.scope.peak("duty") == 0
