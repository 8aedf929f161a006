"""What a sound cart does, with no fault injected. `--port` runs these on a real one."""

from dataclasses import replace

import pytest

import rlrobot
from rlrobot.link.messages import FULL_DUTY, Drive
from rlrobot.robots.pendulum.hardware.faults import BoardFault
from rlrobot.robots.pendulum.hardware.limits import span_m
from rlrobot.robots.pendulum.hardware.messages import Fault
from rlrobot.robots.pendulum.hardware.self_test import SelfTest
from tests.hil.bench import drive, scope_on


def slack_s(cart):
    """A real cart's pins are seen once a period, and its host keeps time less well."""
    return 2 * cart.spec.period_s if cart.is_physical else 0.0


def gentle(cart):
    return round(cart.rig.cart.dead_band + 0.15, 2)


def test_the_stop_button_latches(cart, person):
    try:
        SelfTest(cart, person.instruct).stop_button()
    except rlrobot.DeviceFault as fault:
        pytest.exit(f"Nothing may move until the stop button works. {fault}", returncode=1)
    scope = scope_on(cart)
    with pytest.raises(BoardFault, match="stop button"):
        cart.reset()
    assert scope.peak("duty") == 0


def test_the_board_boots_with_the_motor_off_on_a_clean_link(cart):
    scope = scope_on(cart)
    assert cart.measure_delay_s() == pytest.approx(cart.rig.link.delay_s, abs=0.004)
    bad_frames = cart.board.bad_frames
    cart.measure_delay_s()
    assert cart.board.bad_frames == bad_frames
    assert scope.peak("duty") == 0


def test_only_creep_is_allowed_before_homing(cart):
    scope = scope_on(cart)
    for duty in [-800] * 12 + [800] * 12:
        cart.board.send(Drive(cart.board.next_status().sequence, duty))
    assert 0.03 < scope.peak("velocity_m_s") < 0.25


def test_homing_creeps_to_both_switches_and_ends_at_rest_mid_rail(cart):
    scope = scope_on(cart)
    cart.reset()
    found_m = cart.survey().span / cart.rig.cart.counts_per_m
    assert found_m == pytest.approx(span_m(cart.rig), abs=0.01)
    assert scope.peak("velocity_m_s") < 0.22
    assert abs(scope[-1].position_m) < 0.02
    assert abs(scope[-1].angle_rad) > 3.12


def test_a_command_lasts_a_tick_and_silence_is_a_fault(cart):
    cart.reset()
    drive(cart, gentle(cart), 0.1)
    scope = scope_on(cart)
    cart.port.sleep(0.2)
    with pytest.raises(BoardFault) as raised:
        drive(cart, gentle(cart), 1.0)
    assert raised.value.fault == Fault.SILENCE
    assert 0 < scope.off_after_s() < 0.009 + cart.rig.link.delay_s + slack_s(cart)


def test_a_stalled_host_gets_the_newest_reading_and_its_late_command_is_ignored(cart):
    cart.reset()
    before, missed = drive(cart, 0.0, 0.1), cart.stats.missed_ticks
    scope = scope_on(cart)
    cart.port.sleep(0.065)
    ticks = cart.spec.ticks_between(before, cart.step((gentle(cart),)))
    assert ticks in ((2, 3, 4) if cart.is_physical else (3,))
    assert cart.stats.missed_ticks - missed == ticks - 1
    drive(cart, 0.0, 0.06)
    assert scope.peak("duty") == 0


def test_the_firmware_caps_commands_and_still_homes(cart):
    cart.configure(replace(cart.limits, max_command=round(gentle(cart) * FULL_DUTY)))
    cart.reset()
    scope = scope_on(cart)
    for duty in (1.0, -1.0):
        drive(cart, duty, 0.2)
    assert scope.peak("duty") == pytest.approx(gentle(cart), abs=0.001)


def test_full_duty_into_the_end_stops_short_of_the_switch(cart):
    cart.reset()
    scope, rig = scope_on(cart), cart.rig.cart
    assert (
        drive(cart, 1.0, 0.6 + rig.travel_m / 2 / rig.speed_m_s(1.0)).sensors[0] >= rig.travel_m / 2
    )
    assert scope.peak("position_m") < span_m(cart.rig) / 2


def test_a_trained_policy_balances_through_the_wrap_of_clock_and_sequence(
    port, rig, person, tmp_path
):
    policy = rlrobot.train("balance", rig=rig, out=tmp_path / "policy.npz").policy
    # The board's clock wraps 20 s after boot, and its sequence after 1,000 periods.
    run = rlrobot.deploy(policy, port, seconds=25, yes=True, monitor=person)
    assert (run.outcome, run.fault) == ("completed", None)
    assert run.missed_ticks < 10
    assert run.diagnostics["motor_load"] < (policy.rig.cart.max_load or 1.0)
