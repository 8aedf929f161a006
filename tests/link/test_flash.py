"""avrdude and Arduino's own bootloaders, on a blank emulated board."""

import shutil
import sys

import pytest

import rlrobot
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.link import build
from rlrobot.link.upload import upload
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


def test_bad_input_is_refused_before_anything_is_built(cli):
    assert "Did you mean 'two-pwm'" in cli("flash", "--port", "emu://", "--bridge", "2-pwm").err
    assert "no such port" in cli("flash", "--port", "/dev/no-such-board").err
    assert cli("flash", "--port", "sim").status == 2


def test_without_debian_s_packages_it_calls_arduino_cli(tmp_path, monkeypatch):
    """A stand-in notes the calls, and passes on the header that it was given as its product."""
    calls, tool = tmp_path / "calls", tmp_path / "arduino-cli"
    tool.write_text(
        f'#!/bin/sh\necho "$@" >> {calls}\n'
        f'[ $1 = compile ] && exec {shutil.which("cp")} "$8/extra.h" "$5/cart.ino.hex"\n'
        "echo not in sync >&2; exit 1\n"
    )
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("RLROBOT_CACHE", str(tmp_path))
    record = ":10000000" + "00" * 16 + "F0\n"
    firmware = build.firmware_hex(defines={"EXTRA": 7}, headers={"extra.h": record * 2000})
    with pytest.raises(BadInput, match=r"32,000 bytes.*30,720"):
        upload(firmware, "COM3", "nano-old")
    with pytest.raises(DeviceFault, match=r"not in sync\n.*--board"):
        upload(firmware, "COM3", "uno")
    compiled, uploaded = calls.read_text().splitlines()
    assert "extra_flags=-DTWO_PWM_INPUTS=0 -DEXTRA=7" in compiled
    assert uploaded == f"upload --fqbn arduino:avr:uno --port COM3 --input-file {firmware} --verify"
