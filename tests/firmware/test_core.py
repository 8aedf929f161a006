"""The firmware's portable core, compiled for the host under AddressSanitizer and UBSan."""

import os
import runpy
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest

from rlrobot.link.build import SKETCH
from rlrobot.link.frames import FrameReader, frame
from rlrobot.link.messages import Drive, Request, pack, unpack
from rlrobot.paths import FIRMWARE
from rlrobot.rig import load_rig
from rlrobot.robots.pendulum.hardware.limits import limits_of
from rlrobot.robots.pendulum.hardware.messages import Action, Status


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    if not shutil.which("g++") and not os.environ.get("CI"):
        pytest.skip("needs g++")
    program = tmp_path_factory.mktemp("core") / "echo"
    flags = "-std=c++11 -Wall -Wextra -Werror -fsanitize=address,undefined -fno-sanitize-recover"
    source = Path(__file__).with_name("echo.cpp")
    subprocess.run(["g++", *flags.split(), "-I", SKETCH / "src", source, "-o", program], check=True)

    def run(line):
        environment = os.environ | {"ASAN_OPTIONS": "detect_leaks=0"}
        done = subprocess.run([program], input=line, capture_output=True, env=environment)
        assert done.returncode == 0, done.stderr.decode()
        reader = FrameReader()
        replies = [unpack(payload, [Status, Drive]) for payload in reader.feed(done.stdout)]
        assert reader.bad_frames == 0
        return replies

    return run


def test_the_parser_takes_every_sound_frame_and_no_damaged_one(echo):
    random = Random(0)
    line, sound = [frame(pack(limits_of(load_rig(), 0.02, max_duty=0.5)))], []
    for number in range(5000):
        drive = Drive((64_536 + number) % 2**16, random.choice([0, -(2**15), 800, number]))
        whole = frame(pack(drive))
        at = random.randrange(1, len(whole) - 1)
        flipped = bytes([whole[at] ^ 1 << random.randrange(8)])
        line += [
            whole[:at] + random.choice([b"", flipped, whole[at : at + 1] * 2]) + whole[at + 1 :],
            random.randbytes(random.choice([0, 0, 0, 5, 300])),
            frame(pack(drive) + b"longer"),
            whole,
            frame(pack(Request(number % 256, random.randrange(Action.STOP, 10)))),
        ]
        sound.append(drive)
    replies = echo(b"".join(line))
    assert [reply for reply in replies if isinstance(reply, Drive)] == sound
    assert len({reply.mode for reply in replies if isinstance(reply, Status)}) > 1


def test_the_largest_command_is_capped(echo):
    line = frame(pack(limits_of(load_rig(), 0.02, max_duty=0.5)))
    first = next(reply for reply in echo(line + bytes(50)) if isinstance(reply, Status))
    line += bytes(25) + frame(pack(Drive(first.sequence, -(2**15)))) + bytes(50)
    assert -400 <= min(reply.duty for reply in echo(line) if isinstance(reply, Status)) < 0


def test_the_generated_headers_are_up_to_date():
    for path, text in runpy.run_path(str(FIRMWARE / "generate.py"))["headers"]().items():
        assert path.read_text() == text, "run `python firmware/generate.py`"


@pytest.mark.parametrize("folder", ["core", "boards", "drivers"])
def test_general_firmware_names_no_robot(folder):
    sources = [path.read_text().lower() for path in (SKETCH / "src" / folder).iterdir()]
    assert sources
    assert not [word for word in ("pendulum", "cart", "pole") if word in "".join(sources)]
