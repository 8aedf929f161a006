import pytest

import rlrobot
from rlrobot import BadInput
from rlrobot.devices.simulated import SimulatedDevice
from rlrobot.files.recordings import Recorder
from rlrobot.robots.pendulum.spec import cart_spec

SPEC = cart_spec(rlrobot.load_rig(), 0.01)


@pytest.mark.parametrize("command", ["record --out", "deploy lqr --force --record"])
def test_a_second_run_is_refused_before_it_moves(cli, tmp_path, monkeypatch, command):
    monkeypatch.setattr(SimulatedDevice, "reset", lambda _: pytest.fail("it moved"))
    with Recorder(tmp_path / "run.csv", SPEC, {}, force=False):
        finished = cli(*command.split(), "run.csv", "--port", "sim")
    assert finished.status == 2
    assert "Another run" in finished.err
    assert not list(tmp_path.iterdir())


def test_a_recording_that_appears_while_the_port_opens_is_kept(tmp_path):
    recorder = Recorder(tmp_path / "run.csv", SPEC, {}, force=False)
    rlrobot.record("sim", out=tmp_path / "run.csv", seconds=0.1)
    with pytest.raises(BadInput, match="exists"), recorder:
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run.csv", "run.csv.json"]


@pytest.mark.parametrize("text", ['{"mine": 1}', "notes"])
def test_another_file_at_the_sidecars_name_survives(tmp_path, text):
    (tmp_path / "run.csv.json").write_text(text)
    with pytest.raises(BadInput, match="another file"):
        rlrobot.record("sim", out=tmp_path / "run.csv", seconds=0.1)
    for _ in range(2):
        rlrobot.record("sim", out=tmp_path / "run.csv", seconds=0.1, force=True)
    assert [path.read_text() for path in tmp_path.glob("run.csv.backup-*.json")] == [text]
