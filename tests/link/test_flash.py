"""avrdude and Arduino's own bootloaders, on a blank emulated board."""

import shutil
import sys

import pytest

import rlrobot
from benchmarks._emulated import Notes
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link import build
from rlrobot.link.messages import VERSION, Hello
from rlrobot.link.upload import upload
from rlrobot.robots.pendulum.build import Board, Build
from rlrobot.robots.pendulum.hardware.flashing import firmware_with
from rlrobot.workflows import flash as flashing
from tests.hil.bench import toolchain

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Debian's toolchain")


@pytest.mark.parametrize(
    ("bootloader", "bridge", "board"),
    [("optiboot", "pwm-dir", "nano"), ("old", "two-pwm", "nano-old")],
)
def test_either_bootloader_is_found_and_the_uploaded_firmware_answers(bootloader, bridge, board):
    with toolchain():
        done = rlrobot.flash(f"emu://?bootloader={bootloader}", bridge=bridge)
    assert (done.board, done.bridge) == (board, bridge)


@pytest.mark.parametrize("version", [VERSION, VERSION + 1])
def test_it_keeps_the_bridge_of_any_version_s_firmware(monkeypatch, version):
    for module in ("messages", "board"):
        monkeypatch.setattr(f"rlrobot.link.{module}.VERSION", version)
    monkeypatch.setattr(flashing, "install", lambda *_: ("uno", Hello(VERSION, 1)))
    with toolchain():
        done = rlrobot.flash("emu://?bridge=two-pwm", monitor=(notes := Notes()))
    assert (done.firmware, notes.said) == (
        firmware_with(None, Build(board=Board(driver="two-pwm"))),
        [],
    )


def test_it_says_what_it_chose_for_a_blank_board():
    with toolchain():
        done = rlrobot.flash("emu://?blank=true&bootloader=old", monitor=(notes := Notes()))
    assert done.bridge == "pwm-dir"
    assert "--bridge two-pwm" in notes.said[0]


def test_an_unfit_policy_needs_its_flag(cli, tmp_path):
    rlrobot.train("balance", steps=1000, out="p.npz")
    for target in (("--header", "p.h"), ("--port", "emu://")):
        done = cli("flash", "--policy", "p.npz", *target, "--force")
        assert (done.status, "--allow-unfit" in done.err) == (2, True)
    assert not (tmp_path / "p.h").exists()
    assert cli("flash", "--policy", "p.npz", "--header", "p.h", "--allow-unfit").status == 0


def test_bad_input_is_refused_before_anything_is_built(cli):
    assert "Did you mean 'two-pwm'" in cli("flash", "--port", "emu://", "--bridge", "2-pwm").err
    assert "no such port" in cli("flash", "--port", "/dev/no-such-board").err
    assert cli("flash", "--port", "sim").status == 2


def test_without_debian_s_packages_it_calls_arduino_cli(tmp_path, monkeypatch):
    """A stand-in notes the calls, and passes on the header that it was given as its product."""
    calls, tool = tmp_path / "calls", tmp_path / "arduino-cli"
    tool.write_text(
        f'#!/bin/sh\necho "$@" >> {calls}\n'
        f'[ $1 = compile ] && exec {shutil.which("cp")} "${{10}}/extra.h" "$5/cart.ino.hex"\n'
        "echo not in sync >&2; exit 1\n"
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("RLROBOT_CACHE", str(tmp_path))
    record = ":10000000" + "00" * 16 + "F0\n"
    firmware = build.firmware_hex(headers={"extra.h": record * 2000})
    with pytest.raises(BadInput, match=r"32,000 bytes.*30,720"):
        upload(firmware, "COM3", "nano-old")
    with pytest.raises(DeviceFault, match=r"not in sync\n.*--board"):
        upload(firmware, "COM3", "uno")
    compiled, uploaded = calls.read_text().splitlines()
    assert "--fqbn arduino:avr:uno" in compiled
    assert uploaded == f"upload --fqbn arduino:avr:uno --port COM3 --input-file {firmware} --verify"
