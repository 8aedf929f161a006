import subprocess
import sys

import pytest
from serial.tools.list_ports_common import ListPortInfo

from rlrobot.errors import BadInput
from rlrobot.link.usb import find_board

UNO, CLONE, R4, EVERY = (0x2341, 0x43), (0x1A86, 0x7523), (0x2341, 0x69), (0x2341, 0x58)
MODEM, BUILT_IN = (0x1234, 0x5678), (None, None)


@pytest.fixture
def plug(monkeypatch):
    def plug(*identities):
        ports = [ListPortInfo(f"/nowhere/tty{number}") for number in range(len(identities))]
        for port, identity in zip(ports, identities, strict=True):
            port.vid, port.pid = identity
        monkeypatch.setattr("rlrobot.link.usb.comports", lambda: ports)

    return plug


def test_ports_sorts_boards_from_the_rest(plug, cli):
    plug(BUILT_IN, UNO, CLONE, R4, MODEM)
    fits = [each["fit"] for each in cli("ports", "--json").json["ports"]]
    assert fits == ["likely", "likely", "unsupported", "unknown"]
    assert "Uno R4 Minima: not supported" in cli("ports").out


def test_auto_takes_the_only_likely_board(plug):
    plug(BUILT_IN, MODEM, R4, CLONE)
    assert find_board("AUTO").port == "/nowhere/tty3"


@pytest.mark.parametrize(
    ("plugged", "port", "cause"),
    [
        ((UNO, CLONE), "auto", "tty0, /nowhere/tty1"),
        ((MODEM,), "auto", "No Uno, Nano or Mega"),
        ((EVERY,), "auto", "Nano Every, which is not supported"),
        ((UNO, R4), "/nowhere/tty1", "Uno R4 Minima, which is not supported"),
    ],
)
def test_a_doubtful_or_unsupported_board_is_named(plug, plugged, port, cause):
    plug(*plugged)
    with pytest.raises(BadInput, match=cause):
        find_board(port)


def test_ports_imports_nothing_heavy():
    code = (
        "import sys, rlrobot.cli; rlrobot.ports;"
        "sys.exit(any(name in sys.modules for name in ('numpy', 'pydantic', 'rich')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
