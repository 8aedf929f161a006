"""A user's own sketch on the emulated board. Safety is judged at the pins."""

import ctypes
import math
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlrobot
from rlrobot import BadInput, Channel, DeviceFault, DeviceSpec
from rlrobot.devices.serial_cart import SerialCart
from rlrobot.devices.serial_sketch import SerialSketch
from rlrobot.emulator.chip import Upset
from rlrobot.link.build import sketch_hex
from rlrobot.usercode import referent
from tests.hil.bench import toolchain

BALL = Path(__file__).parents[1] / "examples" / "ball"
TASK, TUBE = f"{BALL}/ball.py:lift", f"emu://?rig={BALL}/ball.py:tube"
SPEC, FAN = referent(f"{BALL}/ball.py:SPEC"), 9

# On a Mega. Pin 30 is an end switch, and each of 31 to 34 brings out a flaw in the sketch.
WINCH_SKETCH = """
#include "rlrobot.h"
#include "policy.h"

volatile int edges;
float chosen() {
  const float sensors[] = {analogRead(A8) / 1024.0f, -0.3};
  float fan;
  rlrobot_policy(sensors, &fan);
  return fan;
}
void turn(float volts) {
  digitalWrite(22, volts < 0);
  analogWrite(6, fabs(volts) / 12 * 255);
}
rlrobot::Sensor turned("edges", [] { return digitalRead(31) ? NAN : float(edges); });
rlrobot::Sensor clock("uptime_s", [] { return millis() / 1000.0f; });
rlrobot::Sensor policy("chosen", chosen);
rlrobot::Command motor("motor_v", -12, 6, turn);
rlrobot::Command lamp("lamp", 0, 1, [](float on) { digitalWrite(23, on > 0.5); });

void setup() {
  delay(50);
  pinMode(22, OUTPUT), pinMode(23, OUTPUT);
  attachInterrupt(digitalPinToInterrupt(2), [] { edges += digitalRead(3) ? -4 : 4; }, RISING);
  rlrobot::begin(20);
}

void loop() {
  if (digitalRead(30)) rlrobot::trip();
  if (digitalRead(32)) analogWrite(10, 100);
  while (digitalRead(33)) {}
  if (digitalRead(34)) delay(10);
  rlrobot::serve();
}
"""
WINCH_WIRING = """
from pathlib import Path
from rlrobot.emulator.wiring import Wiring

def advance(state, pins, seconds):
    return state | {"edges": state["edges"] + 2000 * pins[6] * (1 - 2 * pins["D22"]) * seconds}

winch = Wiring(
    sketch=Path(__file__).parent, board="mega", start={"edges": 0.0, "volts": 0.0}, advance=advance,
    outputs=[6, "D22", 23],
    analog={"A8": lambda state: state["volts"]},
    digital={pin: lambda state, pin=pin: pin in state for pin in range(30, 35)},
    encoders={(2, 3): lambda state: state["edges"]},
)
"""
WINCH = DeviceSpec(
    "winch",
    tuple(Channel(name, "") for name in ("edges", "uptime_s", "chosen")),
    (Channel("motor_v", "V", -12, 6), Channel("lamp", "", 0, 1)),
    0.02,
)


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    path = tmp_path_factory.mktemp("ball") / "lift.npz"
    rlrobot.train(TASK, algo="q-learning", gamma=0.9, seed=7, out=path)
    return path


@pytest.fixture(scope="module", autouse=True)
def _toolchain():
    with toolchain():
        sketch_hex(BALL)


@pytest.fixture(scope="module")
def winch_port(tmp_path_factory, policy):
    folder = tmp_path_factory.mktemp("winch")
    (folder / "winch.ino").write_text(WINCH_SKETCH)
    (folder / "winch.py").write_text(WINCH_WIRING)
    rlrobot.flash(policy=policy, header=folder / "policy.h")
    return f"emu://?rig={folder}/winch.py:winch"


def driving(port, spec, command):
    device = SerialSketch(port, spec)
    device.reset()
    for _ in range(3):
        device.step(command)
    assert device.port.world.duty > 0
    return device


def seconds_until_off(device):
    """With a host that says nothing more. The outputs must then stay off."""
    world, last_on_s = device.port.world, []
    began_s, was_on = world.time_s, True

    def watch():
        nonlocal was_on
        if was_on:
            last_on_s.append(world.time_s)
        was_on = any(world.outputs.shares.values())

    world.watch = watch
    device.port.sleep(0.5)
    assert not was_on
    return last_on_s[-1] - began_s


def test_the_ball_is_trained_deployed_through_its_sketch_and_recorded(cli, policy):
    arguments = ("--task", TASK, "--port", TUBE, "--seconds", 8, "--record", "lift.csv", "--json")
    run = cli("deploy", policy, *arguments).json
    assert (run["outcome"], run["missed_ticks"], run["bad_frames"]) == ("completed", 0, 0)
    rows = pd.read_csv("lift.csv")
    assert (len(rows), rows.height_m[0]) == (161, 0)
    assert rows.query("time_s > 3").height_m.between(0.4, 0.6).all()
    assert rows.fan.tolist() == pytest.approx(rows.asked_fan.tolist())


def test_it_learns_on_the_board_over_a_noisy_cable(cli, policy):
    learned = rlrobot.train(TASK, port=f"{TUBE}&corrupt=0.001", steps=200, algo="q-learning")
    assert learned.policy.stages[0].weights.any()
    assert "--onboard" in cli("deploy", policy, "--task", TASK, "--port", TUBE, "--onboard").err


def test_the_sensors_read_the_true_state_and_the_sketch_s_guard_ends_a_run():
    with driving(TUBE, SPEC, (1.0,)) as ball:
        world = ball.port.world
        while world.state[0] < 0.8:
            assert ball.step((1.0,)).sensors[0] == pytest.approx(world.state[0], abs=0.01)
        with pytest.raises(DeviceFault, match="trip"):
            list(map(ball.step, [(1.0,)] * 5))
        assert not world.outputs.is_high(FAN)


def test_it_keeps_the_contract_of_a_device():
    rlrobot.testing.check_device(SerialSketch(TUBE, SPEC))


def test_nothing_is_driven_before_the_first_command():
    with SerialSketch(TUBE, SPEC) as ball:
        ball.port.sleep(0.3)  # The person is slow to press Enter.
        ball.reset()
        assert ball.port.world.clock_start_s == math.inf
        assert ball.step((0.5,)).applied == (0.5,)
        assert ball.port.world.outputs.shares[FAN] == pytest.approx(0.5, abs=0.005)


def test_the_fan_stops_when_the_host_dies_and_stays_off_when_it_returns():
    with driving(TUBE, SPEC, (0.5,)) as ball:
        assert seconds_until_off(ball) < 0.012  # after the reading that got no answer
        with pytest.raises(DeviceFault, match="heard nothing"):
            ball.step((0.5,))
        assert not ball.port.world.duty


@pytest.mark.parametrize(("hang", "limit_s"), [(Upset.HANG, 0.017), (Upset.DEAF_HANG, 0.034)])
def test_the_fan_stops_when_the_chip_hangs(hang, limit_s):
    with driving(TUBE, SPEC, (0.5,)) as ball:
        ball.step((0.5,))
        ball.port.world.chip.upset = hang
        assert 0.012 < seconds_until_off(ball) < limit_s
        with pytest.raises(DeviceFault, match="watchdog"):
            ball.step((0.5,))


@pytest.mark.parametrize(
    "changes",
    [
        {"sensors": SPEC.sensors[::-1]},
        {"sensors": SPEC.sensors[:1]},
        {"commands": (Channel("fan", "", 0, 2),)},
        {"commands": (Channel("fan", ""),)},
        {"period_s": 0.02},
    ],
)
def test_a_sketch_that_is_unlike_the_simulator_is_refused(changes):
    found = r"\(height_m, speed_m_s\), commands \(fan from 0 to 1\) and a period of 0.05 s, but"
    with pytest.raises(BadInput, match=found):
        SerialSketch(TUBE, replace(SPEC, **changes))


def test_neither_a_cart_nor_a_sketch_is_taken_for_the_other():
    with pytest.raises(BadInput, match="another robot's firmware"):
        SerialSketch("emu://", SPEC)
    with pytest.raises(rlrobot.RlrobotError, match="rlrobot flash"):
        SerialCart(TUBE, rlrobot.load_rig("reference"), 0.02)


def test_several_commands_an_encoder_and_arduino_s_clock(winch_port):
    with SerialSketch(winch_port, WINCH) as winch:
        first, world = winch.reset(), winch.port.world
        for _ in range(25):
            last = winch.step((-3, 1))
        assert last.applied == (-3, 1)
        assert world.outputs.shares == pytest.approx({6: 0.25, 22: 1, 23: 1}, abs=0.005)
        assert last.sensors[0] == pytest.approx(-250, abs=8)
        assert last.sensors[1] - first.sensors[1] == pytest.approx(0.5, abs=0.003)
        assert winch.step((99, 0)).applied == (6, 0)


@pytest.mark.parametrize(
    ("pin", "cause"), [(30, "trip"), (31, "no finite"), (32, "timer 2"), (33, "watchdog")]
)
def test_a_fault_in_the_sketch_turns_every_command_off(winch_port, pin, cause):
    with driving(winch_port, WINCH, (-3, 1)) as winch:
        world = winch.port.world
        world.state = world.state | {pin: True}
        with pytest.raises(DeviceFault, match=cause):
            list(map(winch.step, [(-3, 1)] * 2))
        assert not any(world.outputs.shares.values())
        del world.state[pin]
        winch.reset()
        assert winch.step((-3, 1)).applied == (-3, 1)


def test_a_slow_loop_does_not_stretch_the_deadline(winch_port):
    with driving(winch_port, WINCH, (-3, 1)) as winch:
        winch.port.world.state |= {34: True}
        assert seconds_until_off(winch) < 0.025


def test_the_header_matches_the_host_s_controller(policy, winch_port, tmp_path):
    controller = rlrobot.load_policy(policy).controller()
    with SerialSketch(winch_port, WINCH) as winch:
        winch.reset()
        for count in range(0, 1024, 50):
            winch.port.world.state |= {"volts": (count + 0.5) * 5 / 1024}
            on_board = winch.step((0, 0)).sensors[2]
            assert (on_board,) == pytest.approx(controller.step((count / 1024, -0.3)))

    rlrobot.flash(policy=policy, header=tmp_path / "policy.h")
    source = '#include "policy.h"\nvoid play(float* in, float* out) { rlrobot_policy(in, out); }'
    flags = "-std=c99 -Wall -Wextra -Werror -shared -fPIC -o play.so -x c -"
    subprocess.run(["gcc", *flags.split()], input=source.encode(), cwd=tmp_path, check=True)
    play, fan, seen = ctypes.CDLL(tmp_path / "play.so").play, ctypes.c_float(), set()
    heights, speeds = (
        [0.0, -0.0, *(at + np.spacing(at) * step for at in np.float32(axis) for step in (-1, 0, 1))]
        for axis in rlrobot.load_policy(policy).stages[0].discretizer.axes
    )
    for sensors in ((height, speed) for height in heights for speed in speeds):
        play((ctypes.c_float * 2)(*sensors), ctypes.byref(fan))
        assert (fan.value,) == pytest.approx(controller.step(sensors))
        seen.add(fan.value)
    assert len(seen) == 3


def test_flash_uploads_it_and_hears_it(cli):
    done = cli("flash", "--port", TUBE, "--sketch", BALL)
    assert "answers: 2 sensors and 1 command, every 50 ms" in done.out


def test_flash_names_the_line_that_does_not_build(cli, tmp_path):
    sketch = shutil.copytree(BALL, tmp_path / "my ball") / "ball.ino"
    sketch.write_text(sketch.read_text().replace("pinMode(kFan, OUTPUT)", "Serial.begin(9600)"))
    done = cli("flash", "--port", TUBE, "--sketch", "my ball")
    assert done.status == 2
    assert f"{sketch}:28:" in done.err
    assert "rlrobot_needs_the_serial_port_for_itself" in done.err
    assert "is no sketch" in cli("flash", "--port", TUBE, "--sketch", "nowhere").err


@pytest.mark.parametrize("changes", [{"outputs": [1]}, {"outputs": ["A0"]}, {"analog": {8: abs}}])
def test_a_wiring_is_refused_a_pin_that_cannot_serve(changes):
    with pytest.raises(BadInput, match="These are free"):
        replace(referent(f"{BALL}/ball.py:tube"), **changes).pinout()
