"""Whole commands: start-up, training, the first run, and growth with ten times the work."""

import compileall
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks._common import header, row, run_command
from rlrobot.paths import PACKAGE


def quickest(*arguments, runs=9):
    return min(run_command(*arguments).seconds for _ in range(runs))


def import_seconds():
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import numpy, typer"], check=True)
    return time.perf_counter() - started


def start_up(policy):
    compileall.compile_dir(PACKAGE, quiet=1)  # As pip does, and did for NumPy and Typer.
    floor = min(import_seconds() for _ in range(9))
    header("Start-up, best of 9", "Seconds", "Times the import of NumPy and Typer")
    for name, arguments in {
        "`--help`": ["--help"],
        "`ports`": ["ports"],
        "`deploy`, up to opening the port": ["deploy", policy, "--port", policy.with_name("none")],
    }.items():
        seconds = quickest(*arguments)
        row(name, f"{seconds:.2f}", f"{seconds / floor:.1f}")


def measured(name, *arguments, **environment):
    command = run_command(*arguments, **environment)
    if command.status:
        raise RuntimeError(f"{name} ended with status {command.status}")
    row(name, f"{command.seconds:.1f}", f"{command.megabytes:.0f}")


def training(folder):
    header("Command", "Seconds", "Peak MB")
    for task in ("balance", "walk"):
        arguments = "train", task, "--out", folder / f"{task}.npz"
        cache = {"RLROBOT_CACHE": str(folder / f"cache-{task}")}
        measured(f"`train {task}`, first run", *arguments, **cache)
        measured(f"`train {task}`, compiled", *arguments, **cache)
    policy = folder / "balance.npz"
    run_command("train", "balance", "--steps", 10, "--out", folder / "warm.npz")
    measured("`eval`, 500 episodes", "eval", policy)
    measured("`show` a policy", "show", policy)
    measured("`deploy` on `emu://` for 60 s", "deploy", policy, "--port", "emu://")


def growth(folder):
    header("Ten times the work", "Seconds", "Peak MB")
    for times, bins in ((1, 11), (10, 111)):
        settings = "--steps", 3_000_000, "--set", f"lean_bins={bins}", "--out", folder / "big.npz"
        run_command("train", "balance", *settings[2:], "--steps", 10)
        measured(f"`train balance`, table x{times}", "train", "balance", *settings)
    for seconds in (1080, 10_800):
        recording = folder / f"{seconds}.csv"
        run = "--port", "sim", "--seconds", seconds, "--record", recording
        measured(
            f"`deploy --record` on `sim`, {seconds:,} s", "deploy", folder / "balance.npz", *run
        )
        measured("`show` that recording", "show", recording)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        training(folder)
        print()
        start_up(folder / "balance.npz")
        print()
        growth(folder)
