"""`rlrobot deploy` as a process of its own, on a pseudo-terminal, against the wall clock."""

import os
import select
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from benchmarks._emulated import Scope
from rlrobot.files.logs import read_log
from rlrobot.link.ports import Port
from tests.hil.bench import rig_file, toolchain

SLICE_S = 0.002
# On a busy computer the emulated board's clock lags, which looks like an FTDI bridge's timer.
HOST = """
from rlrobot.cli import main
from rlrobot.link.board import Board
Board.why_held_back = lambda board: None
main()
"""


@contextmanager
def pseudo_terminal():
    far, near = os.openpty()
    pytest.importorskip("tty").setraw(near)
    os.set_blocking(far, False)
    try:
        yield far, os.ttyname(near)
    finally:
        os.close(far)
        os.close(near)


def play(board, far, until):
    """Run the board in real time. If this process falls behind, it does not rush to catch up."""
    while not until():
        began_s = time.perf_counter()
        board.sleep(SLICE_S)
        if sent := board.read(wait=False):
            os.write(far, sent)
        time.sleep(max(began_s + SLICE_S - time.perf_counter(), 0.0))
        if select.select([far], [], [], 0)[0]:
            board.write(os.read(far, 1024))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal at 500,000 baud")
def test_a_host_killed_while_it_records_leaves_the_motor_off_and_its_rows(policy_file, tmp_path):
    rig, recording = rig_file(tmp_path, travel_m=0.25), tmp_path / "run.csv"
    command = [sys.executable, "-c", HOST, "deploy", policy_file, "--yes", "--rig", rig]
    with toolchain():
        board = Port(f"emu://?rig={rig}&delay_s=0.003")
    world = board.world
    with closing(board), pseudo_terminal() as (far, name):
        host = subprocess.Popen([*command, "--port", name, "--record", recording])
        try:
            play(
                board,
                far,
                lambda: world.time_s > world.clock_start_s + 2 or host.poll() is not None,
            )
            assert host.poll() is None
        finally:
            host.kill()
            host.wait()
        scope = Scope(world)
        play(board, far, lambda: world.time_s > scope[0].time_s + 0.3)
    assert abs(scope[0].angle_rad) < 0.1
    assert scope.off_after_s() < 0.1
    log = read_log(recording)
    assert log.time_s[-1] > 1.5
    assert abs(log.signals["duty"]).max() > 0.2
