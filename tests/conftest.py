import json
import signal
import sys
from typing import NamedTuple

import pytest

import rlrobot
from rlrobot.cli import main
from rlrobot.monitor import handle_interrupts

pytest_plugins = ["rlrobot.hil"]


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell starts a background job with SIGINT ignored."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def policy_file(tmp_path_factory):
    """A policy for the reference rig, trained with default settings."""
    path = tmp_path_factory.mktemp("trained") / "policy.npz"
    rlrobot.train("balance", out=path)
    return path


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    handlers = handle_interrupts(signal.default_int_handler)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rlrobot", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return Finished(ending.value.code or 0, *capsys.readouterr())

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)
