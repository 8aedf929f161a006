"""What the live page costs a real-time run and a learner, and how promptly it draws.

`python -m benchmarks.live SECONDS` sets the length of each real-time run.
"""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, redirect_stderr, suppress
from io import StringIO
from multiprocessing.connection import Connection
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil

import rlrobot
from benchmarks._browser import chromium
from benchmarks._common import header, row
from benchmarks._real_time import play, pseudo_terminal
from rlrobot.link.board import Board
from rlrobot.link.ports import Port
from rlrobot.live.page import live_page
from rlrobot.live.subject import Subject

SECONDS = 600.0
SETTLED = 0.2  # The share of a run after which its memory is first measured.
LEARNING_STEPS, LEARNING_RUNS = 10_000_000, 3
# At each of the browser's own frames that shows a new row: the time, and that row's clock.
NOTE_FRAMES = """window.drawn = [];
(function note() {
  const clock = signals.columns?.[0].at(-1);
  if (clock !== drawn.at(-1)?.[1]) drawn.push([Date.now() / 1000, clock]);
  requestAnimationFrame(note);
})()"""
TO_FULL_SPEED = "setInterval(() => send('speed', null), 50)"


def main(seconds: float = SECONDS) -> None:
    policy = rlrobot.train("balance").policy
    header(
        f"Browser, for {seconds:g} s", "Missed ticks", "The loop's work a tick", "Memory gained",
        "Frames a second", "Behind: median, 99th percentile",
    )  # fmt: skip
    for browser in ("no --live", "open", "stalled", "killed"):
        row(browser, *real_time(policy, seconds, browser))
    print()
    learning()


def learning() -> None:
    header("Page", "Million steps learned a second", "A second of the trainer's CPU time")
    kinds = "no --live", "unwatched", "open at full speed"
    rates = np.median([[learning_rate(kind) for kind in kinds] for _ in range(LEARNING_RUNS)], 0)
    for kind, rate in zip(kinds, rates, strict=True):
        row(kind, *map("{:.1f} ({:.0%})".format, rate / 1e6, rate / rates[0]))


class Meter(rlrobot.Monitor):
    """Notes the loop's CPU time and the process's memory, early and late in a run."""

    def __init__(self, on_start: Callable[[], None]) -> None:
        self._on_start: Callable[[], None] | None = on_start
        self.early = self.late = (0.0, 0.0, 0.0)

    def instruct(self, message: str) -> None:
        pass

    def progress(self, done: float, total: float, status: str) -> None:
        if self._on_start:
            self._on_start()
            self._on_start = None
        self.late = done, time.thread_time(), psutil.Process().memory_info().rss
        if done <= SETTLED * total:
            self.early = self.late


def real_time(policy: rlrobot.Policy, seconds: float, browser: str) -> list[object]:
    """The firmware runs in a process of its own, behind a pseudo-terminal, as a real board."""
    added, add = np.zeros((round((seconds + 100) / policy.period_s), 2)) + np.nan, Subject.add

    def timed(subject: Subject, *row: Any) -> None:
        added[subject.count % len(added)] = subject.clock, time.time()
        add(subject, *row)

    def upset() -> None:
        for process in viewer:
            with suppress(psutil.NoSuchProcess):
                {"stalled": process.suspend, "killed": process.kill}.get(browser, bool)()

    meter, viewer, drawn = Meter(upset), [], []
    with (
        _child(_board) as (board, _),
        _watched(meter, browser != "no --live", browser != "no --live", NOTE_FRAMES) as watching,
        patch.object(Subject, "add", timed),
        patch.object(Board, "why_held_back", lambda _: None),  # A slow emulator looks like that.
    ):
        monitor, line, viewer = watching
        run = rlrobot.deploy(policy, board.recv(), seconds=seconds, yes=True, monitor=monitor)
        if browser == "open":
            line.send("drawn")
            drawn = line.recv()
    done_s, cpu_s, grown = np.subtract(meter.late, meter.early)
    missed = f"{run.missed_ticks} of {run.seconds / policy.period_s:,.0f}"
    results = [
        missed + ("" if run.outcome == "completed" else f" ({run.fault or run.outcome})"),
        f"{1000 * cpu_s * policy.period_s / done_s:.3f} ms",
        f"{grown / 1e6:.1f} MB",
    ]
    if not drawn:
        return [*results, "", ""]
    at = dict(added.tolist())
    frames = [(now, now - at[clock]) for now, clock in drawn if clock in at]
    times, lags = np.array([frame for frame in frames if frame[0] > frames[-1][0] - run.seconds]).T
    behind = f"{1000 * median(lags):.0f} ms, {1000 * np.percentile(lags, 99):.0f} ms"
    return [*results, f"{(len(times) - 1) / np.ptp(times):.1f}", behind]


def learning_rate(kind: str) -> tuple[float, float]:
    live, opened = kind != "no --live", kind.startswith("open")
    with _watched(rlrobot.Monitor(), live, opened, TO_FULL_SPEED) as (monitor, *_):
        began_s = time.thread_time()
        result = rlrobot.train("balance", actions=2, steps=LEARNING_STEPS, monitor=monitor)
        return result.steps / result.learn_seconds, result.steps / (time.thread_time() - began_s)


@contextmanager
def _watched(monitor: rlrobot.Monitor, live: bool, opened: bool, script: str) -> Iterator[Any]:
    """The monitor to pass on, a line to the browser's driver, and the browser's processes."""
    if not live:
        yield monitor, None, []
        return
    with redirect_stderr(printed := StringIO()), live_page(monitor) as page:
        if not opened:
            yield page, None, []
            return
        with _child(_viewer, printed.getvalue().split()[-1], script) as (line, process):
            line.recv()
            yield page, line, process.children(recursive=True)


@contextmanager
def _child(work: Callable[..., None], *arguments: str) -> Iterator[Any]:
    near, far = multiprocessing.Pipe()
    child = multiprocessing.get_context("spawn").Process(target=work, args=(far, *arguments))
    child.start()
    process = psutil.Process(child.pid)
    try:
        yield near, process
    finally:
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        child.join()


def _board(line: Connection) -> None:
    with closing(Port("emu://?delay_s=0.003")) as board, pseudo_terminal() as (far, name):
        line.send(name)
        play(board, far, lambda: False)


def _viewer(line: Connection, address: str, script: str) -> None:
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.goto(address)
        page.evaluate(script)
        line.send("open")
        line.send(page.evaluate(line.recv()))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
