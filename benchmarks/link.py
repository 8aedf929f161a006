"""The board and the host under load: 75 minutes of balance, fast encoders, the host's own work."""

import math
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

import rlrobot
from benchmarks._common import header, row
from benchmarks._emulated import Notes
from rlrobot.devices.serial_cart import SerialCart
from rlrobot.emulator.protocol_emu import Serial
from rlrobot.robots.pendulum.dynamics import wrap
from rlrobot.robots.pendulum.upright import UPRIGHT_RAD

MINUTES = 75


def main() -> None:
    header("Measure", "Result")
    with tempfile.TemporaryDirectory() as folder:
        policy = rlrobot.train("balance", out=Path(folder, "policy.npz")).policy
        median, p99 = np.percentile(host_work_s(policy, Path(folder, "run.csv")), [50, 99]) * 1000
    row(
        "The host's work a tick, recording", f"median {median:.2f} ms, 99th percentile {p99:.2f} ms"
    )
    for cart_rate, pole_rate in [(100_000, 0), (0, 100_000), (50_000, 50_000)]:
        lost = lost_at(cart_rate, pole_rate)
        row(f"Counts lost in 2 s at {cart_rate:,} cart and {pole_rate:,} pole edges a second", lost)
    row(f"{MINUTES} minutes of balance, with 1 bad byte in 1,000", endure(policy))


def host_work_s(policy: rlrobot.Policy, recording: Path) -> list[float]:
    """`deploy`'s CPU time from one wait for the board to the next: all but the emulator."""
    spans, read, woke_s = [], Serial.read, 0.0

    def timed(cable: Serial, size: int = 1) -> bytes:
        nonlocal woke_s
        if cable.in_waiting:
            return read(cable, size)
        if cable.world.cue:
            spans.append(time.thread_time() - woke_s)
        data = read(cable, size)
        woke_s = time.thread_time()
        return data

    with patch.object(Serial, "read", timed):
        rlrobot.deploy(policy, "emu://", seconds=120, record=recording, monitor=Notes())
    return spans


def miscounts(cart: SerialCart) -> np.ndarray:
    """Hold cart and pole still, and give the board's counts less the encoders' true ones."""
    world = cart.port.world
    state, model = world.state._replace(velocity_m_s=0.0, rate_rad_s=0.0), world.model
    world.state, world.model = state, model._replace(frequency_rad_s=0.0, friction_m_s2=1e3)
    cart.board.watch()
    status, world.model = cart.board.watch(), model
    state = world.state
    true = (
        state.position_m * world.counts_per_m + world.cart_offset,
        state.angle_rad * world.counts_per_rad + world.pole_offset,
    )
    return np.array([status.position, status.angle]) - np.floor(true)


def lost_at(cart_rate: int, pole_rate: int) -> int:
    with SerialCart("emu://", rlrobot.load_rig(), 0.02) as cart:
        world, before = cart.port.world, miscounts(cart)
        free = dict.fromkeys(["drag_per_s", "friction_m_s2", "frequency_rad_s", "coupling_m"], 0.0)
        world.model = world.model._replace(**free, damping_per_s=0.0, bumper_m=math.inf)
        world.switch_m = math.inf
        world.state = world.state._replace(
            velocity_m_s=cart_rate / world.counts_per_m, rate_rad_s=pole_rate / world.counts_per_rad
        )
        for _ in range(100):
            cart.board.watch()
        return int(np.abs(miscounts(cart) - before).sum())


def endure(policy: rlrobot.Policy) -> str:
    controller, ticks = policy.controller(), 1
    with SerialCart("emu://?corrupt=0.001", rlrobot.load_rig(), policy.period_s) as cart:
        world, first = cart.port.world, cart.reset()
        before, reading = miscounts(cart), first
        while reading.time_s - first.time_s < MINUTES * 60:
            earlier, reading = reading, cart.step(controller.step(reading.sensors, ticks))
            ticks = cart.spec.ticks_between(earlier, reading)
            if abs(wrap(world.state.angle_rad)) > UPRIGHT_RAD:
                return f"fell after {(reading.time_s - first.time_s) / 60:.1f} minutes"
        cart.stop()
        lost, stats = int(np.abs(miscounts(cart) - before).sum()), cart.stats
    return (
        f"no fall or fault, {lost} counts lost, {stats.bad_frames:,} bad frames, "
        f"{stats.missed_ticks:,} missed ticks, load {stats.motor_load:.3f}"
    )
