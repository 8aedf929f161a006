"""`rlrobot deploy` as a process of its own, on a pseudo-terminal, against the wall clock."""

import subprocess
import sys
from contextlib import closing

import pytest

from benchmarks._emulated import Scope
from benchmarks._real_time import play, pseudo_terminal
from rlrobot.files.logs import read_log
from rlrobot.link.ports import Port
from tests.hil.bench import rig_file, toolchain

# On a busy computer the emulated board's clock lags, which looks like an FTDI bridge's timer.
HOST = """
from rlrobot.cli import main
from rlrobot.link.board import Board
Board.why_held_back = lambda board: None
main()
"""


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
