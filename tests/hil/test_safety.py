"""The firmware's guards, judged at the motor's pins and the cart's true position."""

import math
from itertools import pairwise
from random import Random

import pytest

from rlrobot.emulator.chip import Upset
from rlrobot.errors import DeviceFault
from rlrobot.link.messages import Flag
from rlrobot.robots.pendulum.hardware.faults import BoardFault
from rlrobot.robots.pendulum.hardware.messages import Fault
from tests.hil.bench import balance, drive, emulated, rig_file, scope_on


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with emulated("", rig_file(tmp_path_factory.mktemp("rigs"), travel_m=0.25)) as cart:
        yield cart


@pytest.fixture
def cart(shared):
    """One board for many tests, so each also shows that a reset recovers from the one before."""
    world = shared.port.world
    sound = world.model, world.counts_per_m
    shared.reset()
    yield shared
    world.watch, world.opened, (world.model, world.counts_per_m) = lambda: None, 0, sound
    shared.stop()


def fault_of(cart, duty, seconds=1.0):
    with pytest.raises(BoardFault) as raised:
        drive(cart, duty, seconds)
    return raised.value.fault


def test_a_reversal_has_dead_time(cart):
    scope = scope_on(cart)
    for duty in (0.5, -0.5) * 3:
        cart.step((duty,))
    driven = [(a, b) for a, b in pairwise(scope) if a.duty != b.duty][1:]
    assert len(driven) == 10
    for (_, off), (_, on) in zip(driven[::2], driven[1::2], strict=True):
        assert off.duty == 0
        assert 50e-6 < on.time_s - off.time_s < 200e-6


@pytest.mark.parametrize("contact", [Flag.STOP_BUTTON, Flag.SWITCH_A, Flag.SWITCH_B])
def test_a_contact_ignores_a_glitch_and_latches_a_press(cart, contact):
    world = cart.port.world
    for _ in range(5):
        cart.step((0.15,))
        world.opened = contact
        cart.port.sleep(0.0009)
        world.opened = 0
    assert cart.step((0.15,)).applied == (0.15,)
    scope = scope_on(cart)
    world.opened = contact
    cart.port.sleep(0.005)
    world.opened = 0
    expected = Fault.STOP_BUTTON if contact == Flag.STOP_BUTTON else Fault.END_SWITCH
    assert fault_of(cart, 0.15) == expected
    assert 0 < scope.off_after_s() < 0.004


def test_a_stop_between_episodes_is_not_cleared_unseen(cart):
    cart.stop()
    scope = scope_on(cart)
    scope.world.opened = Flag.STOP_BUTTON
    cart.port.sleep(0.1)
    scope.world.opened = 0
    with pytest.raises(BoardFault, match="stop button"):
        cart.reset()
    assert scope.peak("duty") == 0


def test_a_cart_on_its_switch_only_creeps_away(cart):
    world = cart.port.world
    level = world.model
    world.model = level._replace(bias_m_s2=8.0)
    assert fault_of(cart, 0.0) == Fault.END_SWITCH
    cart.port.sleep(0.3)
    world.model = level
    scope = scope_on(cart)
    assert scope[0].position_m > world.switch_m
    cart.reset()
    assert scope.peak("position_m") == scope[0].position_m
    assert scope.peak("velocity_m_s") < 0.2


def test_an_encoder_that_comes_loose_at_full_duty_is_a_stall_before_the_end(cart):
    scope = scope_on(cart)
    world = scope.world
    world.cart_offset += world.state.position_m * world.counts_per_m
    world.counts_per_m = 0
    assert fault_of(cart, 1.0) == Fault.STALL
    cart.port.sleep(0.2)
    assert scope.peak("position_m") < 0.125


@pytest.mark.parametrize(
    ("offset", "fault"), [("cart_offset", Fault.CART_JUMP), ("pole_offset", Fault.POLE_JUMP)]
)
def test_an_encoder_jump_is_a_fault_and_no_reading(cart, offset, fault):
    world = cart.port.world
    cart.step((0.2,))
    setattr(world, offset, getattr(world, offset) + 100)
    assert fault_of(cart, 0.2, 0.02) == fault
    assert world.duty == 0


@pytest.mark.parametrize(
    ("upset", "deadline_s"), [(Upset.HANG, 0.02), (Upset.DEAF_HANG, 0.04), (Upset.RESET, 0.001)]
)
def test_a_hang_or_a_restart_cuts_the_motor_and_is_noticed(cart, upset, deadline_s):
    drive(cart, 0.2, 0.06)
    scope = scope_on(cart)
    assert scope[0].duty > 0
    scope.world.chip.upset = upset
    with pytest.raises(DeviceFault, match="restarted"):
        drive(cart, 0.2, 1.0)
    assert scope.off_after_s() < deadline_s
    cart.reset()
    assert scope.peak("position_m") > scope.world.switch_m, "it must home again"


@pytest.mark.parametrize(
    "figures", [{}, {"drag_per_s": 9.1, "gain_m_s2": 8.5, "friction_m_s2": 0.1}]
)
def test_full_duty_into_the_end_is_an_ordinary_failure(tmp_path, figures):
    with emulated("", rig_file(tmp_path, travel_m=0.4, **figures), 0.05) as cart:
        cart.reset()
        scope = scope_on(cart)
        for duty in (1.0, -1.0):
            assert duty * drive(cart, duty, 1.5).sensors[0] >= 0.2
        assert scope.peak("velocity_m_s") > 0.9 * cart.rig.cart.speed_m_s(1.0)
        assert scope.peak("position_m") < 0.2 + 0.02


@pytest.mark.parametrize("spin_rad_s", [-13.0, 10.0, 16.0])
def test_a_heavy_pole_that_whirls_is_no_stall_and_spares_the_bumper(tmp_path, spin_rad_s):
    with emulated("", rig_file(tmp_path, "ini", travel_m=0.3), start="hanging") as cart:
        cart.reset()
        scope, random = scope_on(cart), Random(0)
        scope.world.state = scope.world.state._replace(rate_rad_s=spin_rad_s)
        try:
            for duty in (1.0, -1.0) * 15:
                drive(cart, duty, random.uniform(0.1, 0.8))
        except BoardFault as error:
            assert error.fault == Fault.END_SWITCH  # noqa: PT017
        cart.port.sleep(2.0)
        assert 0.15 < scope.peak("position_m") < scope.world.model.bumper_m


def test_a_pole_encoder_that_comes_loose_while_the_pole_is_calmed_is_found(tmp_path):
    with emulated("", rig_file(tmp_path, travel_m=0.3), start="hanging") as cart:
        cart.reset()
        cart.stop()
        scope = scope_on(cart)
        scope.world.state = scope.world.state._replace(rate_rad_s=3.0)
        scope.world.later(1.5, lambda: scope.world.inject("pole_loose"))
        with pytest.raises(BoardFault, match="pole's encoder stalled"):
            cart.reset()
        assert 0 < scope.off_after_s(scope[0].time_s + 1.5) < 0.5


def test_a_cart_that_trembles_within_one_count_is_no_stall(tmp_path):
    rig = rig_file(tmp_path, "ini", travel_m=0.25, counts_per_m=2000, coupling_m=0.0)
    with emulated("", rig, start="hanging") as cart:
        cart.reset()
        world = cart.port.world
        world.state = world.state._replace(rate_rad_s=1.0, velocity_m_s=0.0)
        world.cart_offset = 0.2 - world.state.position_m * world.counts_per_m % 1  # off any edge
        tremble = [0.2, -0.2] * 50
        assert [cart.step((duty,)).applied[0] for duty in tremble] != tremble


def test_a_pole_that_rests_off_its_zero_is_still_calmed_at_mid_rail(tmp_path):
    with emulated("", rig_file(tmp_path, travel_m=0.3), start="hanging") as cart:
        cart.reset()
        drive(cart, 0.4, 0.3)
        world = cart.port.world
        world.pole_offset += math.radians(2) * world.counts_per_rad
        cart.reset()
        assert abs(world.state.position_m) < 0.021
        assert abs(world.state.rate_rad_s) < 0.1


def test_the_duty_is_capped_and_an_overloaded_motor_is_rested(tmp_path):
    rig = rig_file(tmp_path, travel_m=0.25, max_load=0.1)
    with emulated("", rig, max_duty=0.7) as cart:
        scope = scope_on(cart)
        cart.reset()
        with pytest.raises(BoardFault, match="max_load"):
            [cart.step((duty,)) for duty in (1.0, -1.0) * 100]
        assert scope.peak("duty") == pytest.approx(0.7)
        assert scope.world.duty == 0
        # A load L from cold reaches 1.1 max_load^2 after about 60 s x 1.1 max_load^2 / L^2.
        expected_s = 60 * 1.1 * 0.1**2 / cart.stats.motor_load**2
        assert 0.5 * expected_s < cart.stats.steps * 0.02 < 1.15 * expected_s


def test_a_rubbing_rail_overloads_the_motor_and_a_reset_does_not_cool_it(tmp_path):
    rig = rig_file(tmp_path, travel_m=0.25, max_load=0.1)
    with emulated("rub_m_s2=0.5", rig, 0.05) as cart:
        cart.reset()
        with pytest.raises(BoardFault, match="max_load"):
            [drive(cart, duty, 0.5) for duty in (0.25, -0.25) * 60]
        cart.port.world.chip.upset = Upset.RESET
        cart.configure(cart.limits)
        scope = scope_on(cart)
        with pytest.raises(BoardFault, match="max_load"):
            cart.home()
        assert scope.peak("duty") == 0
        while cart.board.watch().flags & Flag.HOT:
            pass
        # From 1.1 to 0.8 of the bearable heat, with a time constant of 60 s.
        assert scope[-1].time_s - scope[0].time_s == pytest.approx(60 * math.log(1.1 / 0.8), abs=1)


@pytest.mark.parametrize("loose_at_m", [0.08, 0.095, 0.105])
def test_an_encoder_that_comes_loose_near_the_end_spares_the_bumper(cart, loose_at_m):
    scope = scope_on(cart)
    world = scope.world

    def loosen():
        scope.note()
        if world.counts_per_m and world.state.position_m > loose_at_m:
            world.inject("cart_loose")

    world.watch = loosen
    assert fault_of(cart, 1.0) == Fault.STALL
    cart.port.sleep(0.2)
    assert scope.peak("position_m") < world.model.bumper_m - 0.005


def test_100_000_edges_a_second_lose_no_count():
    with emulated() as cart:
        world, before = cart.port.world, cart.board.next_status()
        world.model = world.model._replace(
            drag_per_s=0, friction_m_s2=0, bumper_m=math.inf, coupling_m=0
        )
        world.switch_m, start_m = math.inf, world.state.position_m
        world.state = world.state._replace(velocity_m_s=100_000 / world.counts_per_m)
        for _ in range(35):
            cart.board.watch()
        world.state = world.state._replace(velocity_m_s=0.0)
        cart.board.watch()
        counted = cart.board.watch().position - before.position
        assert counted > 2**16
        assert counted == pytest.approx(
            (world.state.position_m - start_m) * world.counts_per_m, abs=1
        )


def test_it_balances_through_noise_and_the_clock_s_wrap():
    with emulated("corrupt=0.001&seed=3") as cart:
        first = cart.reset()
        began_ms = cart.board.status.time_ms
        last = balance(cart, first, 10)
        assert cart.board.status.time_ms < began_ms
        assert last.time_s == pytest.approx(cart.port.world.time_s, abs=0.1)
        assert cart.stats.bad_frames >= cart.stats.missed_ticks > 0
