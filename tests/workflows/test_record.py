import json
import math

import numpy as np
import pytest
from mcap.reader import make_reader
from PIL import Image

import rlrobot
from benchmarks._common import random_rig
from rlrobot.files.logs import read_log
from rlrobot.robot import Connection
from rlrobot.robots.pendulum.dynamics import wrap
from rlrobot.robots.pendulum.emulation.emulated_rig import EmulatedRig
from rlrobot.robots.pendulum.identification.excitation import Excitation, hanging_cart, swing_of


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("swing_deg", [10, 35])
def test_the_limits_hold_on_a_cart_of_which_only_the_travel_is_known(seed, swing_deg):
    truth, guide = random_rig(seed), rlrobot.load_rig()
    cart = guide.cart.model_copy(update={"travel_m": truth.cart.travel_m})
    excitation = Excitation(guide.model_copy(update={"cart": cart}), 0.6, math.radians(swing_deg))
    device = hanging_cart(truth, Connection("sim", rlrobot.Monitor()))
    reading, levels = device.reset(), set()
    for _ in range(1000):
        (duty,) = excitation.step(reading.sensors)
        reading = device.step((duty,))
        levels.add(abs(duty))
        assert abs(reading.sensors[0]) < 0.45 * truth.cart.travel_m
        assert abs(swing_of(reading.sensors[1])) < math.radians(swing_deg)
    assert len(levels) == 5
    assert max(levels) <= 0.6


def test_a_knocked_pole_ends_the_recording_and_keeps_it(cli, monkeypatch):
    duties = iter([1.0] * 50)
    monkeypatch.setattr(Excitation, "step", lambda *_: (next(duties, -1.0),))
    finished = cli("record", "--port", "sim", "--out", "run.csv", "--swing-deg", 10, "--json")
    assert (finished.status, finished.json["outcome"]) == (1, "fault")
    assert "beyond 10 degrees" in finished.err
    assert np.loadtxt("run.csv", delimiter=",", skiprows=1)[-1, 3] == 0


@pytest.mark.parametrize(("seconds", "status"), [("5", 130), ("inf", 0)])
def test_ctrl_c_keeps_the_rows_and_fails_only_a_timed_recording(cli, monkeypatch, seconds, status):
    steps = iter(range(21))

    def step(*_):
        if next(steps) == 20:
            raise KeyboardInterrupt
        return (0.2,)

    monkeypatch.setattr(Excitation, "step", step)
    finished = cli("record", "--port", "sim", "--out", "run.csv", "--seconds", seconds, "--json")
    assert (finished.status, finished.json["interrupted"]) == (status, True)
    assert (finished.json["recording"], finished.json["seconds"]) == ("run.csv", 0.2)
    assert len(np.loadtxt("run.csv", delimiter=",", skiprows=1)) == finished.json["rows"] == 20


def test_with_the_motor_off_nothing_drives_and_the_sensors_are_logged(tmp_path, monkeypatch):
    duties, take = [], EmulatedRig.respond

    def watched(world, outputs):
        take(world, outputs)
        duties.append(world.duty)

    class Nudge(rlrobot.Monitor):
        def progress(self, *_):
            self.angle_rad = worlds[0].state.angle_rad  # Last at the last reading.
            worlds[0].state = worlds[0].state._replace(rate_rad_s=0.5)

    worlds, run = [], EmulatedRig.run
    monkeypatch.setattr(EmulatedRig, "respond", watched)
    monkeypatch.setattr(
        EmulatedRig, "run", lambda world, at: worlds.append(world) or run(world, at)
    )
    nudge = Nudge()
    rlrobot.record("emu://", out=tmp_path / "run.csv", seconds=1, motor_off=True, monitor=nudge)
    log = read_log(tmp_path / "run.csv")
    assert not any(duties)
    assert len(log.time_s) == 101
    assert wrap(log.signals["angle_rad"][-1] - nudge.angle_rad) == pytest.approx(0, abs=0.01)
    assert np.ptp(np.unwrap(log.signals["angle_rad"])) > 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("record --port sim --out kept.csv", "--force"),
        ("record --port sim --out new.csv --seconds 0", "--seconds"),
        ("record --port sim --out new.csv --duty 0.05", "sticks"),
        ("record --port sim --out new.csv --swing-deg 90", "--swing-deg"),
        ("export kept.csv --out kept.csv", ".mcap"),
        ("export missing.csv", "No such file"),
        ("identify kept.csv --out kept.csv --force", "one of the logs"),
        ("identify kept.csv", "--position"),
    ],
)
def test_bad_input_is_named_and_harms_nothing(cli, tmp_path, arguments, message):
    (tmp_path / "kept.csv").write_text("time_s,duty\n0,1\n")
    finished = cli(*arguments.split())
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["time_s,duty\n0,1\n"]


def test_an_export_has_every_row_at_its_time(cli, tmp_path):
    cli("record", "--port", "sim", "--out", "run.csv", "--seconds", 1)
    assert cli("export", "run.csv", "--json").json == {"mcap": "run.mcap", "messages": 101}
    log = read_log(tmp_path / "run.csv")
    with (tmp_path / "run.mcap").open("rb") as file:
        schemas, channels, messages = zip(*make_reader(file).iter_messages(), strict=True)
    assert (channels[0].topic, channels[0].message_encoding) == ("/cart", "json")
    assert json.loads(schemas[0].data)["properties"].keys() == {"time_s", *log.signals}
    assert [json.loads(each.data)["duty"] for each in messages] == log.signals["duty"].tolist()
    assert set(np.diff([each.log_time for each in messages])) == {10_000_000}
    assert "--force" in cli("export", "run.csv").err


def test_show_draws_a_foreign_log(cli):
    time_s = np.arange(300) / 100
    rows = np.column_stack([1000 * time_s, 20 + 0 * time_s, 15 * np.sin(5 * time_s) % 360])
    np.savetxt("log.txt", rows, "%.2f", ";")
    columns = ("--time", "1:ms", "--position", "2:cm", "--angle", "3:deg")
    assert cli("show", "log.txt", *columns).status == 0
    assert len(Image.open("log.png").getcolors(1 << 20)) > 100
