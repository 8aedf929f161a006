"""A bridge that the firmware was not built for, and one that coasts, judged by the truth."""

import pytest

import rlrobot
from rlrobot.link.messages import Flag
from rlrobot.robots.pendulum.build import Board, Build
from rlrobot.robots.pendulum.hardware.faults import BoardFault
from rlrobot.robots.pendulum.hardware.flashing import firmware_with
from rlrobot.robots.pendulum.hardware.messages import Fault
from rlrobot.robots.pendulum.hardware.step_test import PERIOD_S, run_step_test
from tests.hil.bench import drive, emulated, rig_file, scope_on, toolchain

BRIDGES = ("pwm-dir", "two-pwm")
STICKY = {"drag_per_s": 12.0, "gain_m_s2": 14.0, "friction_m_s2": 2.8, "counts_per_m": 5900}
CARTS = [("reference", STICKY), ("ini", {}), ("labcontrole", {})]


def mismatched(bridge):
    with toolchain():
        other = Build(board=Board(driver=BRIDGES[bridge != "two-pwm"]))
        return f"bridge={bridge}&firmware={firmware_with(None, other)}"


def refusal(cart, run):
    """The fault, once the cart has been seen to keep 5 mm from the bumpers."""
    scope = scope_on(cart)
    with pytest.raises(BoardFault) as raised:
        run()
    cart.port.sleep(2)
    assert scope.peak("position_m") < scope.world.model.bumper_m - 0.005
    return raised.value.fault


@pytest.mark.parametrize("bridge", BRIDGES)
@pytest.mark.parametrize("flip", ["", "motor", "cart,switches", "motor,cart,pole"])
@pytest.mark.parametrize("from_switch_m", [0.005, 0.2])
def test_homing_names_firmware_for_the_other_bridge(bridge, flip, from_switch_m):
    with emulated(f"{mismatched(bridge)}&flip={flip}") as cart:
        world, way = cart.port.world, -1 if "motor" in flip else 1
        slide_m = way * (world.switch_m - from_switch_m) - world.state.position_m
        world.state = world.state._replace(position_m=world.state.position_m + slide_m)
        world.cart_offset -= slide_m * world.counts_per_m
        assert refusal(cart, cart.home) == Fault.WRONG_WAY


def test_a_direction_wire_that_comes_off_at_full_duty_is_stopped_at_once(tmp_path):
    with emulated("", rig_file(tmp_path, travel_m=0.25), 0.05) as cart:
        cart.home()
        cart.reset()
        cart.port.world.inject("one_way")
        assert refusal(cart, lambda: drive(cart, -1.0, 1.0)) == Fault.WRONG_WAY
        assert cart.port.world.state.position_m < 0.03


def test_a_pole_far_heavier_than_its_rig_says_is_calmed_with_no_fault(tmp_path):
    truth, rough = (rig_file(tmp_path, "ini", coupling_m=each) for each in (0.054, 0.005))
    with emulated("", truth, 0.05, believed=rough, start="hanging") as cart:
        cart.reset()
        world = cart.port.world
        world.state = world.state._replace(rate_rad_s=10.0)
        cart.reset()
        assert abs(world.state.rate_rad_s) < 0.1


@pytest.mark.parametrize(("base", "figures"), CARTS)
def test_homing_refuses_a_bridge_that_coasts_and_no_other(tmp_path, base, figures):
    rig = rig_file(tmp_path, base, travel_m=0.25, **figures)
    with emulated("bridge=two-pwm&coasts=true", rig, 0.05) as cart:
        assert refusal(cart, cart.home) == Fault.COASTS
        assert not cart.board.status.flags & Flag.HOMED
    with emulated("backlash_m=0.002&belt_hz=25&pole_deg=14", rig, 0.05) as cart:
        cart.home()


@pytest.mark.parametrize(("base", "figures"), CARTS)
@pytest.mark.parametrize("coasting", [False, True])
def test_rocking_tells_whether_it_coasts_and_leaves_it_at_rest(tmp_path, base, figures, coasting):
    rig = rig_file(tmp_path, base, travel_m=0.25, **figures)
    with emulated(f"bridge=two-pwm&coasts={coasting}", rig, PERIOD_S) as cart:
        scope = scope_on(cart)
        assert run_step_test(cart).coasts() == coasting
        cart.port.sleep(2)
        assert scope.peak("position_m") < scope.world.switch_m


@pytest.mark.parametrize(
    ("bridge", "cause"), [*((bridge, "--bridge") for bridge in BRIDGES), (None, "TB6612")]
)
def test_calibrate_names_the_cause_and_writes_no_rig(tmp_path, bridge, cause):
    keys = mismatched(bridge) if bridge else "coasts=true"
    with pytest.raises(BoardFault, match=cause), toolchain():
        rlrobot.calibrate(f"emu://?{keys}", out=tmp_path / "cart.toml")
    assert not (tmp_path / "cart.toml").exists()
