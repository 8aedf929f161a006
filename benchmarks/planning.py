"""Planning on 300 x 300 grids, against QuantEcon's DiscreteDP, in CPU time."""

import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks._common import header, row, run_command
from rlrobot.training.experiment import Experiment
from rlrobot.worlds.equations import Equations
from rlrobot.worlds.solvers import policy_iteration, value_iteration

SIDE, GAMMA, TOLERANCE = 300, 0.99, 1e-6


def open_floor():
    cells = np.full((SIDE, SIDE), ".")
    cells[0, 0], cells[-1, -1] = "S", "G"
    return cells


def obstacles():
    """A fifth is wall, a few cells are pits, and the goal is in the middle."""
    cells = np.random.default_rng(0).choice([".", "#", "X"], (SIDE, SIDE), p=[0.799, 0.2, 0.001])
    cells[SIDE // 2, SIDE // 2] = "G"
    return cells


def write_world(path, cells, slip):
    rows = "\n".join(map("".join, cells))
    pit = "cells.X = { exit = true, reward = -100 }"
    path.write_text(f'gamma = {GAMMA}\nslip = {slip}\n{pit}\nmap = """\n{rows}\n"""\n')


def as_discrete_dp(model):
    """In its sparse form, with the states that are live, and one more for the end."""
    from quantecon.markov import DiscreteDP

    pair, chance, target, _, ends = model.outcomes
    number, states = np.cumsum(model.live) - 1, int(model.live.sum())
    rows = np.append(number[pair // 4] * 4 + pair % 4, states * 4)
    columns = np.append(np.where(ends, states, number[target]), states)
    moves = sparse.csr_matrix((np.append(chance, 1.0), (rows, columns)))
    rewards = np.append(Equations(model, GAMMA).rewards[model.live], 0.0)
    return DiscreteDP(rewards, moves, GAMMA, *np.divmod(np.arange(len(rewards)), 4))


def timed(work, repeats):
    """The best time, which leaves out compiling."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        result = work()
        times.append(time.process_time() - started)
    return min(times), result


def iterate(model):
    plan = value_iteration(Equations(model, GAMMA), TOLERANCE)
    return plan, plan.action_values.argmax(axis=1)


def compare(path):
    model = Experiment.of(path, {}).task.model
    ours_s, (plan, _) = timed(partial(iterate, model), 3)
    # Its epsilon bounds the policy's loss, and half of it the values' error.
    peer = as_discrete_dp(model)
    peer.value_iteration(max_iter=2)  # It compiles.
    theirs_s, theirs = timed(partial(peer.value_iteration, None, 2 * TOLERANCE, 10**5), 1)
    exact_s, exact = timed(partial(policy_iteration, Equations(model, GAMMA)), 1)
    errors = (
        np.abs(values - exact.values[model.live]).max()
        for values in (plan.values[model.live], theirs.v[:-1])
    )
    return (
        f"{ours_s:.3f} s",
        f"{theirs_s:.2f} s",
        f"{theirs_s / ours_s:.0f}x",
        ", ".join(f"{error:.0e}" for error in errors),
        f"{exact_s:.1f} s",
    )


def main():
    header(
        *("Grid", "Slip", "Value iteration", "QuantEcon", "Ratio", "Errors: ours, theirs"),
        *("Policy iteration", "`rlrobot solve`"),
    )
    cases = list(product((open_floor, obstacles), (0, 0.1)))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.toml" for number in range(len(cases))]
        for path, (cells, slip) in zip(paths, cases, strict=True):
            write_world(path, cells(), slip)
        # These come first, as a child's peak memory is at least its parent's. One warms the cache.
        commands = [run_command("solve", path, "--json") for path in paths[:1] + paths][1:]
        for (cells, slip), path, command in zip(cases, paths, commands, strict=True):
            whole = f"{command.seconds:.1f} s, {command.megabytes:.0f} MB"
            row(cells.__name__.replace("_", " "), slip, *compare(path), whole)
