import math
import os
import select
import subprocess
import sys
import threading
from itertools import pairwise

import pytest

from rlrobot.devices.serial_cart import SerialCart
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link import board
from rlrobot.link.frames import frame
from rlrobot.rig import load_rig
from rlrobot.robots.pendulum.dynamics import motor_load, wrap
from rlrobot.robots.pendulum.spec import TAKEOVER_ANGLE_RAD, TAKEOVER_RATE_RAD_S
from tests.hil.bench import balance, drive, emulated, rig_file, scope_on


def test_it_takes_over_balances_falls_and_starts_again():
    notes = []
    with emulated("flip=cart", "israilov", notify=notes.append) as cart:
        world = cart.port.world
        for _ in range(2):
            first = cart.reset()
            assert abs(wrap(world.state.angle_rad)) <= TAKEOVER_ANGLE_RAD
            assert abs(world.state.rate_rad_s) <= TAKEOVER_RATE_RAD_S
            assert abs(world.state.position_m) < 0.01
            balance(cart, first, 2)
            drive(cart, 0.4, 0.5)
            assert abs(drive(cart, 0.0, 0.2).sensors[1]) > 0.21
        assert cart.stats.missed_ticks == cart.diagnostics()["bad_frames"] == 0
        assert not cart.is_physical
    assert [note.split()[0] for note in notes] == ["Homing:", "Lift", "Let", "Lift", "Let"]


@pytest.mark.parametrize(("period_s", "delay_s"), [(0.02, 0.006), (0.01, 0.02), (0.05, 0.002)])
def test_the_delay_is_the_rig_s_and_commands_join_up(tmp_path, period_s, delay_s):
    with emulated("", rig_file(tmp_path, travel_m=0.25, delay_s=delay_s), period_s) as cart:
        first = cart.reset()
        scope = scope_on(cart)
        last = drive(cart, 0.25, 0.3)
        start = next(index for index, moment in enumerate(scope) if moment.duty)
        # The first reading took its frame's 0.9 ms to arrive.
        assert scope[start].time_s - scope[0].time_s + 0.0009 == pytest.approx(delay_s, abs=5e-4)
        assert {moment.duty for moment in scope[start:]} == {0.25}
        assert cart.stats.delay_s(50) == pytest.approx(delay_s, abs=5e-4)
        assert last.time_s - first.time_s == pytest.approx(0.3)
        assert last.applied == (0.25,)
    assert scope.world.duty == 0


def test_a_slow_notify_delays_nothing_and_the_load_is_the_true_one(tmp_path):
    release = threading.Event()
    with emulated("", rig_file(tmp_path, travel_m=0.25), notify=lambda _: release.wait(60)) as cart:
        first = cart.reset()
        scope = scope_on(cart)
        balance(cart, first, 2)
        release.set()
    heat = sum(
        motor_load(scope.world.model, a.duty, (a.velocity_m_s + b.velocity_m_s) / 2) ** 2
        * (b.time_s - a.time_s)
        for a, b in pairwise(scope)
    )
    assert cart.stats.motor_load == pytest.approx(math.sqrt(heat / 2), rel=0.05)


def test_a_bad_command_or_a_link_too_slow_stops_the_motor(tmp_path):
    with emulated("", rig_file(tmp_path, travel_m=0.25)) as cart:
        with pytest.raises(DeviceFault, match="reset"):
            cart.step((0.0,))
        cart.reset()
        cart.step((0.2,))
        with pytest.raises(BadInput, match="finite"):
            cart.step((math.nan,))
        assert cart.port.world.duty == 0
        cart.reset()
        scope, cart.port.serial.usb_delay_s = scope_on(cart), 0.06
        with pytest.raises(DeviceFault, match=r"61 ms.*delay_s"):
            drive(cart, 0.2, 1.0)
        assert scope.peak("duty") == 0
    cart.close()
    cart.stop()


@pytest.mark.parametrize(
    ("port", "options", "cause"),
    [
        ("/dev/no-such-board", {}, "no such port"),
        ("emu://?rigg=ini", {}, "Did you mean 'rig'"),
        ("emu://?rig=nowhere", {}, "no bundled rig"),
        ("emu://?flip=wheel", {}, "wheel"),
        ("emu://?corrupt=2", {}, "corrupt"),
        ("emu://?seed=1&seed=2", {}, "twice"),
        ("emu://ini", {}, "key=value"),
        ("emu://", {"period_s": 0.0125}, "whole milliseconds"),
        ("emu://", {"max_duty": 0.05}, "sticks"),
    ],
)
def test_bad_input_names_its_cause(port, options, cause):
    with pytest.raises(BadInput, match=cause):
        SerialCart(port, load_rig(), **{"period_s": 0.02} | options)


def test_encoders_too_fine_for_the_board_are_refused(tmp_path):
    with pytest.raises(BadInput, match="edges a second"):
        emulated("", rig_file(tmp_path, counts_per_m=200_000))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal at 500,000 baud")
@pytest.mark.parametrize(
    ("said", "cause"), [(b"junk\n", "No rlrobot firmware"), (frame(b"\1\x63more"), "version 99")]
)
def test_a_port_without_this_firmware_is_named_and_never_written_to(monkeypatch, said, cause):
    monkeypatch.setattr(board, "BOOT_S", 0.3 if cause.startswith("No") else 30)
    far, near = os.openpty()
    pytest.importorskip("tty").setraw(near)
    done = threading.Event()

    def talk():
        while not done.wait(0.01):
            os.write(far, said)

    talker = threading.Thread(target=talk)
    talker.start()
    try:
        with pytest.raises(DeviceFault, match=cause):
            SerialCart(os.ttyname(near), load_rig(), 0.02)
        assert not select.select([far], [], [], 0)[0]
    finally:
        done.set()
        talker.join()
        os.close(far)
        os.close(near)


def test_importing_it_is_light():
    code = (
        "import sys, rlrobot.devices.serial_cart, rlrobot.emulator.protocol_emu;"
        "sys.exit(any(name in sys.modules for name in ('numba', 'scipy', 'matplotlib')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
