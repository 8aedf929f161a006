from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import rlrobot
from rlrobot.plots.scene import Line

LOG = "time_s,position_m,angle_rad\n0,0,0\n0.05,0.1,0.2\n"


@pytest.fixture(autouse=True)
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("one.csv").write_text(LOG)
    Path("other.csv").write_text(LOG.replace("0.2", "0.4"))


@pytest.mark.parametrize("out", ["a.png", "a.svg", "a.pdf", "a.GIF"])
def test_only_a_picture_of_the_same_source_is_replaced_without_a_copy(out):
    assert [rlrobot.show("one.csv", out=out).backup for _ in range(2)] == [None, None]
    first = Path(out).read_bytes()
    assert rlrobot.show("other.csv", out=out).backup.read_bytes() == first


def test_a_users_picture_is_kept_and_the_command_says_where(cli):
    Image.new("RGB", (9, 9)).save("one.png")
    photo = Path("one.png").read_bytes()
    assert "one.backup-1.png" in cli("show", "one.csv").out
    assert Path("one.backup-1.png").read_bytes() == photo
    assert (
        cli("show", "other.csv", "--out", "one.png", "--json").json["backup"] == "one.backup-2.png"
    )
    with Image.open("one.png") as picture:
        assert picture.text["Comment"].startswith("Drawn by rlrobot")


def test_a_picture_of_ours_that_was_edited_is_kept():
    path = rlrobot.show("one.csv", out="a.svg").path
    ElementTree.parse(path)
    edited = path.read_bytes().replace(b"<defs>", b"<text>Look</text><defs>", 1)
    path.write_bytes(edited)
    assert rlrobot.show("one.csv", out=path).backup.read_bytes() == edited


def test_python_gets_the_figure_and_writes_no_file_unless_asked():
    from matplotlib.figure import Figure

    run = rlrobot.deploy("lqr", "sim", seconds=0.1, record="run.csv")
    before = set(Path().iterdir())
    sweeps = [rlrobot.compare("grid4x3", "sarsa", episodes=n, seeds=1) for n in (2, 3)]
    for source in (
        "one.csv",
        run,
        rlrobot.solve("cliff"),
        rlrobot.train("cliff", steps=9),
        *sweeps,
    ):
        assert isinstance(rlrobot.show(source), Figure)
    assert set(Path().iterdir()) == before

    first, second = (rlrobot.show(sweep, out="sweep.png") for sweep in sweeps)
    assert (first.backup, second.backup.exists()) == (None, True)
    assert "data:image/png" in second._repr_html_()
    with pytest.raises(rlrobot.BadInput, match="nothing to draw"):
        rlrobot.show(rlrobot.deploy("lqr", "sim", seconds=0.1))


def test_a_source_is_never_drawn_over():
    Path("log.png").write_text(LOG)
    for out in ("log.png", Path("log.png").resolve()):
        with pytest.raises(rlrobot.BadInput, match="itself"):
            rlrobot.show("log.png", out=out)
    assert Path("log.png").read_text() == LOG


def test_a_foreign_pole_is_animated_hanging_down(monkeypatch):
    time_s = np.arange(300) / 100
    angle_deg = 15 * np.sin(5 * time_s)
    np.savetxt("log.txt", np.column_stack([time_s, 20 + 0 * time_s, angle_deg % 360]), "%.2f", ";")
    drawn = []
    monkeypatch.setattr("rlrobot.workflows.show.save_picture", lambda all, *_: drawn.extend(all))
    rlrobot.show("log.txt", out="log.gif", time="1:s", position="2:cm", angle="3:deg")
    poles = [[each for each in scene.shapes if isinstance(each, Line)][-1] for scene in drawn]
    across, up = np.array([np.subtract(tip, pivot) for (pivot, tip), *_ in poles]).T
    assert up / np.hypot(across, up) == pytest.approx(-np.cos(np.radians(angle_deg[::4])), abs=0.01)
