"""Each workflow runs on the main thread, as the page needs, and its viewer on another."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, suppress
from io import StringIO

import numpy as np
import pytest
from websockets.sync.client import connect

import rlrobot
from rlrobot.live import page

PATIENCE_S = 60
HOSTILE = "<img src=x onerror=alert(1)>"


def eventually(found):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


class Viewer:
    """What the page's script does, without a browser. `state` has the latest of everything."""

    def __init__(self, address):
        origin, key = address.split("/?")
        self.link = connect(f"ws{origin[4:]}/frames?{key}", origin=origin, proxy=None).__enter__()
        self.state, self.rows = {}, []

    def send(self, command, value=None):
        self.link.send(json.dumps([command, value]))

    def frames(self, count=1):
        for _ in range(count):
            self.send("next")
            frame = json.loads(self.link.recv(PATIENCE_S))
            self.state |= frame
            self.rows += frame.get("rows", [])
        return self.state

    def until(self, holds):
        eventually(lambda: holds(self.frames()))


@pytest.fixture
def watch(monkeypatch, tmp_path):
    """`watch(workflow, look)` gives what both return. The run waits for the page to be opened."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(page.webbrowser, "open", lambda address: None)
    monkeypatch.setattr(page, "OPENING_S", PATIENCE_S)

    def run(workflow, look):
        printed = StringIO()
        printed.isatty = lambda: True

        def looking():
            address = eventually(lambda: re.search(r"http\S+", printed.getvalue()))[0]
            try:
                return look(address)
            except BaseException:
                with suppress(OSError):
                    Viewer(address).send("stop")
                raise

        with ThreadPoolExecutor(1) as pool, redirect_stderr(printed):
            seen = pool.submit(looking)
            return workflow(), seen.result()

    return run


def ball(is_physical=False):
    spec = rlrobot.DeviceSpec(
        HOSTILE, (rlrobot.Channel("height_m", "m"),), (rlrobot.Channel("fan", "", -1, 1),), 0.02
    )
    device = rlrobot.ModelledDevice(
        spec, lambda random: (0.0,), lambda state, fan, random: (state[0] + 0.01 * fan[0],)
    )
    device.is_physical = is_physical
    return device


def hovering(simulator=ball):
    return rlrobot.DeviceTask(
        "hover",
        simulator=simulator,
        robot=lambda port: ball(is_physical=True),
        actions=[(-1.0,), (1.0,)],
        edges={"height_m": np.linspace(-0.04, 0.04, 5)},
        failed=lambda sensors: abs(sensors.height_m) > 0.09,
        episode_s=0.4,
    )


class Idle:
    """Leaves the ball where it is."""

    period_s = 0.02

    def reset(self):
        pass

    def step(self, sensors, ticks=1):
        return (0.0,)
