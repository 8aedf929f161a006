"""A blank emulated board behind a pseudo-terminal, for an uploader that opens a real device."""

import os
import select
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rlrobot.emulator.board import EmulatedBoard
from rlrobot.emulator.chip import Upset
from rlrobot.link.upload import BAUDS

PATIENCE_S = 1.0  # for a bootloader's first byte
PAUSE_S = 0.001  # after its last


@contextmanager
def bootloader_port(world: EmulatedBoard) -> Iterator[str]:
    """The name of a device that leads to the board's bootloader.

    The board runs only while it owes an answer, so a busy computer cannot time it out.
    """
    import termios
    import tty

    far, near = os.openpty()
    tty.setraw(near)
    heard_speed = getattr(termios, f"B{BAUDS[str(world.options.bootloader)]}")
    done = threading.Event()

    def serve() -> None:
        while not done.is_set():
            if select.select([far], [], [], 0.05)[0]:
                data = os.read(far, 4096)
                if termios.tcgetattr(near)[5] == heard_speed:  # any other rate is noise to it
                    os.write(far, _answer(world, data))

    world.chip.upset = Upset.RESET  # as DTR would, which a pseudo-terminal lacks
    world.run(0.01)
    server = threading.Thread(target=serve)
    server.start()
    try:
        yield os.ttyname(near)
    finally:
        done.set()
        server.join()
        os.close(far)
        os.close(near)


def _answer(world: EmulatedBoard, data: bytes) -> bytes:
    world.chip.send(data, 0.0)
    answer, until_s = b"", world.time_s + PATIENCE_S
    while world.time_s < until_s:
        if sent := world.run(0.002):
            answer += sent
            until_s = world.time_s + (PAUSE_S if answer.endswith(b"\x10") else 0.05)
    return answer
