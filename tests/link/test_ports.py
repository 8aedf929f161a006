"""The pyserial port, with the emulated board at the far end of a pseudo-terminal."""

import os
import select
import sys
import threading

import pytest
import serial

from rlrobot.errors import BadInput
from rlrobot.link.board import Board
from rlrobot.link.ports import Port, Unplugged, is_emulated
from rlrobot.rig import load_rig
from rlrobot.robots.pendulum.hardware.limits import limits_of
from rlrobot.robots.pendulum.hardware.messages import Action, Mode, Status
from tests.hil.bench import toolchain


def test_only_emu_addresses_are_emulated():
    assert [is_emulated(port) for port in ("emu://?seed=1", "COM3", "sim")] == [True, False, False]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal at 500,000 baud")
def test_a_serial_port_connects_twice_is_exclusive_and_notices_unplugging():
    with toolchain():
        emulator = Port("emu://")
    far, near = os.openpty()
    port = Port(os.ttyname(near))
    unplugged = threading.Event()

    def cable():
        while not unplugged.is_set():
            os.write(far, emulator.read(wait=True))
            if select.select([far], [], [], 0.02)[0]:
                emulator.write(os.read(far, 1024))
        os.close(far)

    thread = threading.Thread(target=cable)
    thread.start()
    try:
        with pytest.raises(BadInput, match="another program"):
            Port(port.name)
        board = Board(port, Status)
        for period_s in (0.02, 0.03):  # a pseudo-terminal, like some adapters, resets nothing
            board.connect(limits_of(load_rig(), period_s))
            first = board.request(Action.STOP)
            later = board.watch()
            assert first.mode == Mode.IDLE
            assert (
                later.time_ms - first.time_ms == (later.sequence - first.sequence) * period_s * 1e3
            )
    finally:
        unplugged.set()
        thread.join()
        emulator.close()
        os.close(near)
    with pytest.raises(Unplugged):
        [board.watch() for _ in range(10)]
    port.close()


@pytest.mark.parametrize(
    ("cause", "words"),
    [
        ("PermissionError(13, 'Zugriff verweigert', None, 5)", "another program"),
        ("FileNotFoundError(2, 'The system cannot find the file.', None, 2)", "no such port"),
    ],
)
def test_the_cause_is_named_on_windows_where_it_has_no_errno(monkeypatch, cause, words):
    def refuse(name, *_, **__):
        raise serial.SerialException(f"could not open port {name!r}: {cause}")

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with pytest.raises(BadInput, match=words):
        Port("COM3")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal at 500,000 baud")
def test_a_port_is_free_for_the_uploader_and_then_taken_back():
    far, near = os.openpty()
    port = Port(os.ttyname(near))
    with port.uploading() as device:
        Port(device).close()
    with pytest.raises(BadInput, match="another program"):
        Port(device)
    port.write(b"back")
    assert os.read(far, 4) == b"back"
    port.close()
    os.close(far)
    os.close(near)
