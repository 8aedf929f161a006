"""Other builds: the edges a second that each wiring counts, and the room left for a policy."""

import math
import tempfile
from itertools import product
from pathlib import Path
from random import Random

import rlrobot
from benchmarks._builds import CHOICES, built, random_build
from benchmarks._common import header, row
from rlrobot.devices.serial_cart import SerialCart
from rlrobot.link.build import program_bytes
from rlrobot.link.upload import BOARDS
from rlrobot.robots.pendulum.build import Build
from rlrobot.robots.pendulum.hardware.c_export import header_of
from rlrobot.robots.pendulum.hardware.flashing import firmware_with
from rlrobot.robots.pendulum.hardware.limits import max_edges_per_s
from rlrobot.robots.pendulum.rig_files import save_rig

TASKS = ("balance", "swing-up")
RATES = range(160_000, 0, -20_000)
WIRINGS = {
    "Reference": ({}, "quadrature"),
    "Uno, lines on different ports": ({"pins": {"cart_b": "A5", "pole_b": 11}}, "quadrature"),
    "Uno, one interrupt for both": ({"pins": {"cart_a": 7, "cart_b": 6}}, "quadrature"),
    "Mega": ({"type": "mega", "pins": {"cart_a": 14, "pole_a": "A8"}}, "quadrature"),
    "Mega, one interrupt for both": (
        {"type": "mega", "pins": {"cart_a": "A8", "cart_b": 14, "pole_a": "A9", "pole_b": 15}},
        "quadrature",
    ),
    "Mega, AS5600": ({"type": "mega", "pins": {"cart_a": 50, "cart_b": "A15"}}, "as5600"),
    "Mega, potentiometer": ({"type": "mega", "pins": {"cart_a": 14}}, "potentiometer"),
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        edges(Path(folder))
        print()
        room(Path(folder))


def edges(folder: Path) -> None:
    header("Wiring", "Edges a second with none lost", "Allowed")
    for name, (board, sensor) in WIRINGS.items():
        build = Build(board=board, sensor=sensor)
        save_rig(built(rlrobot.load_rig(), build), path := folder / "rig.toml")
        shares = (0.0, 0.5) if sensor == "quadrature" else (0.0,)
        most = next(at for at in RATES if all(keeps_up(path, at, share) for share in shares))
        row(name, f"{most:,}", f"{max_edges_per_s(build):,}")


def keeps_up(rig: Path, edges_per_s: float, pole_share: float) -> bool:
    """Whether no count, status or frame is lost in half a second at the shortest period."""
    with SerialCart(f"emu://?rig={rig}", rlrobot.load_rig(rig), 0.01, driver="none") as cart:
        world, board = cart.port.world, cart.board
        world.switch_m = math.inf
        world.model = world.model._replace(
            drag_per_s=0, friction_m_s2=0, bumper_m=math.inf, coupling_m=0, damping_per_s=0
        )._replace(frequency_rad_s=0.0)
        before, start = board.watch(), world.state
        world.state = start._replace(
            velocity_m_s=edges_per_s * (1 - pole_share) / world.counts_per_m,
            rate_rad_s=edges_per_s * pole_share / world.counts_per_rad,
        )
        try:
            began_s = world.time_s
            delay_s = board.delays_s(50)[-1]
            on_time = world.time_s - began_s < 0.52 and delay_s < 0.01
            world.state = world.state._replace(velocity_m_s=0.0, rate_rad_s=0.0)
            after = [board.watch() for _ in range(3)][-1]
        except rlrobot.DeviceFault:
            return False
        moved = (world.state.position_m - start.position_m) * world.counts_per_m
        turned = (world.state.angle_rad - start.angle_rad) * world.counts_per_rad
        lost = abs(after.position - before.position - moved)
        lost = max(lost, abs(after.angle - before.angle - turned) if pole_share else 0)
        return on_time and lost <= 1 and not board.bad_frames and not after.fault


def room(folder: Path) -> None:
    """Every combination of parts, each on random pins, with the larger default policy."""
    headers = {}
    for sensor in CHOICES["sensor"]:
        rig = built(rlrobot.load_rig(), Build(sensor=sensor))
        runs = (rlrobot.train(task, rig=rig, out=folder / f"{sensor}-{task}.npz") for task in TASKS)
        headers[sensor] = max(
            (header_of(run.policy) for run in runs), key=lambda at: at.table_bytes
        )
    random, sizes = Random(0), {name: [] for name in CHOICES["type"]}
    for choice in product(*CHOICES.values()):
        build = random_build(random, **dict(zip(CHOICES, choice, strict=True)))
        firmware = firmware_with(headers[build.sensor], build)
        sizes[build.board.type].append(program_bytes(firmware))
    header("Board", "Builds", "Largest", "Room")
    for name, found in sizes.items():
        row(name, len(found), f"{max(found):,}", f"{BOARDS[name][2]:,}")
