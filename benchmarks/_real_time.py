"""The emulated board behind a pseudo-terminal, against the wall clock. The tests use it too."""

import os
import select
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rlrobot.link.ports import Port

SLICE_S = 0.002


@contextmanager
def pseudo_terminal() -> Iterator[tuple[int, str]]:
    import tty

    far, near = os.openpty()
    tty.setraw(near)
    os.set_blocking(far, False)
    try:
        yield far, os.ttyname(near)
    finally:
        os.close(far)
        os.close(near)


def play(board: Port, far: int, until: Callable[[], bool]) -> None:
    """Run the board in real time. If this process falls behind, it does not rush to catch up."""
    while not until():
        began_s = time.perf_counter()
        board.sleep(SLICE_S)
        if sent := board.read(wait=False):
            os.write(far, sent)
        time.sleep(max(began_s + SLICE_S - time.perf_counter(), 0.0))
        if select.select([far], [], [], 0)[0]:
            board.write(os.read(far, 1024))
