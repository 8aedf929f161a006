"""A policy built into the firmware, with no host and with one that only watches."""

import numpy as np
import pytest

import rlrobot
from benchmarks._replay import by_the_host
from benchmarks._standalone import Standalone
from rlrobot.devices.serial_cart import SerialCart
from rlrobot.emulator.chip import HZ
from rlrobot.link.build import harness_program, program_bytes
from rlrobot.link.chips import LED_PIN
from rlrobot.link.messages import Flag, Hello
from rlrobot.link.upload import BOARDS
from rlrobot.rig import load_rig
from rlrobot.robot import Connection
from rlrobot.robots.pendulum import connecting
from rlrobot.robots.pendulum.hardware import flashing
from rlrobot.robots.pendulum.hardware.c_export import ROOM_BYTES, header_of
from rlrobot.robots.pendulum.hardware.flashing import firmware_with
from rlrobot.robots.pendulum.hardware.messages import Fault, Mode
from tests.firmware.policies import balancing_policy, random_policy
from tests.hil.bench import rig_file, toolchain


@pytest.fixture(scope="module")
def policy():
    return balancing_policy()


@pytest.fixture(scope="module")
def firmware(policy):
    with toolchain():
        harness_program()
        return firmware_with(header_of(policy))


def click(cart, seconds=0.1):
    cart.world.click_start(seconds)
    cart.run(seconds + 0.1)


def assert_stays_off(cart, seconds=1.5):
    since = len(cart.scope)
    cart.run(seconds)
    assert not any(moment.duty or moment.cue for moment in cart.scope[since:])


def test_a_click_runs_it_as_the_host_would_and_nothing_else_restarts_it(policy, firmware):
    with Standalone(firmware, "start_s=0.6&flip=motor,pole") as cart:
        world = cart.world
        cart.await_takeover()
        cart.run(3)
        assert cart.playing
        assert cart.upright_since_s < world.clock_start_s
        assert max(cart.cycles) < 0.0005 * HZ
        duties = by_the_host(policy, cart.readings)[1]
        assert [status.duty for status in cart.played[1:]] == duties[:-1].tolist()

        # A press stops it, and its release is no click.
        click(cart)
        assert not cart.statuses[-1].fault
        assert_stays_off(cart)

        # So does the stop button, for good.
        click(cart)
        cart.await_takeover()
        world.opened = Flag.STOP_BUTTON
        cart.run(0.004)
        assert_stays_off(cart, 0.6)
        click(cart)
        assert cart.statuses[-1].fault == Fault.STOP_BUTTON
        assert world.outputs.is_high(LED_PIN)
        world.opened = 0
        assert_stays_off(cart)

        # And a reset.
        click(cart)
        cart.await_takeover()
        world.inject("reboot")
        cart.run(0.002)
        assert_stays_off(cart)


def test_only_a_click_starts_it(firmware):
    with Standalone(firmware) as cart:
        click(cart, 1.0)  # held from power-up
        cart.run(0.6)
        click(cart, 0.01)  # noise
        cart.run(0.6)
        click(cart, 2.5)  # a short that comes and goes
        click(cart)  # too soon after it
        cart.run(0.6)
        cart.world.click_start(1.0)
        cart.run(0.2)
        cart.world.inject("reboot")  # in mid-click
        cart.run(2)
        assert not cart.statuses
        click(cart)
        assert cart.statuses[-1].mode == Mode.SETTLING


def test_a_host_stops_a_lone_board_and_then_the_button_does_nothing(firmware):
    with SerialCart(f"emu://?firmware={firmware}", load_rig(), 0.03) as cart:
        world = cart.port.world
        cart.port.sleep(0.6)
        world.click_start()
        cart.port.sleep(2)
        assert world.duty
        cart.configure(cart.limits)
        assert not world.duty
        for _ in range(3):
            world.click_start()
            assert {cart.board.watch().mode for _ in range(30)} == {Mode.IDLE}


def test_the_largest_swing_up_policy_fits_a_nano_and_starts_from_hanging(tmp_path):
    policy = random_policy("swing-up", sway_bins=61)
    header = header_of(
        policy, load_rig(rig_file(tmp_path, counts_per_m=15012, counts_per_rev=2399))
    )
    with toolchain():
        firmware = firmware_with(header)
    assert program_bytes(firmware) - header.table_bytes + ROOM_BYTES <= BOARDS["nano-old"][2]

    with Standalone(firmware, "start_s=0.6") as cart:
        cart.await_takeover()
        cart.run(40, until=lambda: not cart.playing)
        cart.run(0.1)
        assert abs(cart.played[0].angle) < 10
        # Random pushes reach the end of travel.
        assert Fault.FELL in {status.fault for status in cart.statuses}
        driven = [abs(moment.position_m) for moment in cart.scope if moment.cue]
        assert max(driven) == pytest.approx(0.35, abs=0.01)
        cart.await_takeover()  # It calms the pole, and swings again.


def test_deploy_flashes_the_board_starts_it_and_records(cli, policy, firmware):
    rlrobot.save_policy(policy, "p.npz")
    options = "--onboard", "--seconds", 2, "--record", "r.csv", "--json"
    done = cli("deploy", "p.npz", "--port", "emu://?delay_s=0.03", *options)
    assert done.status == 0, done.err
    assert done.json["balanced_seconds"] >= 2
    assert 0 < done.json["delay_max_s"] < 0.0005
    controller, rows = policy.controller(), np.loadtxt("r.csv", delimiter=",", skiprows=1)[:-1]
    assert [controller.step(row[1:3])[0] for row in rows] == rows[:, 3].tolist()


def test_deploy_reports_a_fall(policy, firmware):
    run = rlrobot.deploy(policy, f"emu://?firmware={firmware}&knock_s=3.5", onboard=True)
    assert (run.outcome, run.fault) == ("fell", None)
    assert 3.5 < run.balanced_seconds < 4.5


def test_a_run_that_a_host_began_ends_with_the_host(policy, firmware):
    run = rlrobot.deploy(policy, f"emu://?firmware={firmware}&freeze_s=0.3", onboard=True)
    assert "heard nothing" in run.fault


def test_a_real_board_keeps_its_bridge_and_is_flashed_only_once(policy, firmware, monkeypatch):
    """emu:// stands in for a real port, and keeps what it is given."""
    port, bridges = "emu://?bridge=two-pwm", []

    def install(built, port, built_for):
        monkeypatch.setattr(
            "rlrobot.robots.pendulum.emulation.emulated_rig.firmware_with", lambda *_: built
        )

    monkeypatch.setattr(connecting, "is_emulated", lambda port: False)
    for module in (flashing, connecting):
        monkeypatch.setattr(
            module, "firmware_with", lambda _, b: bridges.append(b.board.driver) or firmware
        )
    monkeypatch.setattr("rlrobot.workflows.flash.install", lambda *_: ("uno", Hello(1, 1)))
    rlrobot.flash(port, policy=policy)
    monkeypatch.setattr(connecting, "install", install)
    connection = Connection(port, rlrobot.Monitor(), policy.commands, policy, onboard=True)
    for _ in range(2):
        connecting.connect(policy.task(), connection).close()
    assert bridges == ["two-pwm", "two-pwm"]  # by flash, and by the first opening


def test_a_header_needs_no_board_and_replaces_only_a_header(cli, policy, tmp_path):
    rlrobot.save_policy(policy, "p.npz")
    for _ in range(2):
        assert cli("flash", "--policy", "p.npz", "--header", "p.h").status == 0
    assert (tmp_path / "p.h").read_text() == header_of(policy).text
    for options, cause in [
        (("--policy", "p.npz", "--header", "p.npz"), "--force"),
        (("--policy", "p.npz"), "--port"),
        (("--header", "p.h"), "--policy"),
    ]:
        done = cli("flash", *options)
        assert (done.status, cause in done.err) == (2, True)
    rlrobot.load_policy("p.npz")
