"""One open page: the frames that it is sent, and what it may ask for."""

import math
import time
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from rlrobot.control.trace import OBSERVED
from rlrobot.live.heat_maps import Axes, HeatMap
from rlrobot.live.subject import Row, Slider, Subject
from rlrobot.plots.scene import Drawing, Scene, Shape, Signals, Text

if TYPE_CHECKING:
    from rlrobot.live.page import LivePage

UNPLOTTED = ("time_s", "episode", "stage", "target", "asked_", OBSERVED)
MOST_SIGNALS = 16
CURVE_EVERY_S = 0.2
TABLE_SHARE = 0.05  # Of the time, at most, goes on drawing tables.


class Visit:
    """A frame leaves out what the page already has."""

    def __init__(self, page: "LivePage") -> None:
        self._page = page
        self._subject: Subject | None = None
        self._axes: Axes | None = None
        self._curve: tuple[object, int] | None = None
        self._curve_due, self.has_seen_the_end = 0.0, False

    def frame(self) -> dict[str, Any]:
        page = self._page
        frame, subject, curve = page.words(), page.subject, page.curve
        self.has_seen_the_end = is_last = frame["ending"] is not None
        if subject:
            if subject is not self._subject:
                frame["layout"] = self._begin(subject)
            frame |= self._motion(subject, is_last)
        drawn = (curve, curve.episodes) if curve and curve.episodes else None
        if drawn != self._curve and (is_last or time.monotonic() > self._curve_due):
            frame["curve"] = curve.shown() if curve and drawn else None
            self._curve, self._curve_due = drawn, time.monotonic() + CURVE_EVERY_S
        return frame

    def obey(self, command: str, value: Any) -> None:
        """Nothing here starts a robot, and a real one has no pace and takes no poke."""
        subject = self._page.subject
        if command == "stop":
            self._page.stop()
        if not subject or (isinstance(value, float) and not math.isfinite(value)):
            return
        match command, value:
            case "axes", [float(across), float(up)] if 0 <= across < 99 and 0 <= up < 99:
                self._axes, self._table_due = (int(across), int(up)), 0.0
            case "target", float() if subject.target:
                _move(subject.target, value)
            case "seek", float() if subject.position:
                _move(subject.position, value)
            case "poke", float() if subject.can_poke:
                subject.pokes.append(min(max(value, -1.0), 1.0))
            case "speed", float() | None if subject.pace:
                subject.pace.choose(math.inf if value is None else value)
            case "pause", bool() if subject.pace:
                subject.pace.pause(value)
            case "step", _ if subject.pace:
                subject.pace.step()

    def _begin(self, subject: Subject) -> dict[str, Any]:
        self._subject, self._count, self._table_due = subject, 0, 0.0
        self._table: tuple[HeatMap, Axes] | None = None
        self._signals: Signals | None = None
        channels = list(enumerate(subject.channels))
        plotted = [(at, each) for at, each in channels if not each.name.startswith(UNPLOTTED)]
        self._plotted = [at for at, _ in plotted[:MOST_SIGNALS]]
        return {
            "title": subject.title,
            "source": subject.source,
            "signals": [each[:2] for _, each in plotted[:MOST_SIGNALS]],
            "window": subject.window,
            "drawn": subject.drawing is not None,
            "paced": subject.pace is not None,
            "learning": bool(subject.pace and subject.pace.is_for_learning),
            "pokes": subject.can_poke,
            "target": subject.target and (*subject.target[:2], *subject.channels[1][:2]),
            "position": subject.position and subject.position[:2],
        }

    def _motion(self, subject: Subject, is_last: bool) -> dict[str, Any]:
        kept = subject.rows.copy()  # In one step, since the run goes on adding.
        rows: list[Row] = [*takewhile(lambda row: row.number > self._count, reversed(kept))][::-1]
        frame: dict[str, Any] = {"caption": subject.caption}
        if rows:
            frame["follows"], self._count = len(rows) < len(kept), rows[-1].number
            frame["rows"] = [(at.clock, *map(at.values.__getitem__, self._plotted)) for at in rows]
        if posed := next((row for row in reversed(rows) if not math.isnan(row.values[0])), None):
            self._signals = subject.signals(posed)
        if pace := subject.pace:
            frame |= {"speed": pace.speed, "paused": pace.paused, "ramps": pace.ramps}
        for name, slider in ("target", subject.target), ("position", subject.position):
            frame[name] = slider and slider.read()
        if subject.drawing and self._signals:
            frame |= _scenery(subject, subject.drawing, self._signals)
        if subject.stages:
            frame |= self._tabled(subject, is_last)
        return frame

    def _tabled(self, subject: Subject, is_last: bool) -> dict[str, Any]:
        stage, observation = subject.table_in_charge(self._signals or {})
        table, began = subject.stages[stage], time.thread_time()
        frame: dict[str, Any] = {}
        wanted = table, table.axes(self._axes)
        if wanted != self._table and (is_last or time.monotonic() > self._table_due):
            frame["table"] = table.shown(wanted[1]) | {"stage": (stage, len(subject.stages))}
            self._table, self._stage = wanted, stage
            self._table_due = time.monotonic() + (time.thread_time() - began) / TABLE_SHARE
        if observation and self._table and self._stage == stage:
            frame["cell"] = table.cell(observation, self._table[1])
        return frame


def _move(slider: Slider, value: float) -> None:
    slider.move(min(max(value, slider.low), slider.high))


def _scenery(subject: Subject, drawing: Drawing, signals: Signals) -> dict[str, Any]:
    """The robot, and its ghost at the target: the shapes that move with the first sensor."""
    try:
        shapes, view = drawing(signals)
    except Exception as error:  # A user's drawing must not take the stop button with it.
        return {"caption": f"The drawing failed: {error!r}"}
    frame: dict[str, Any] = {"scene": {"shapes": [*map(_tagged, shapes)], "view": view}}
    if target := subject.target:

        def at_rest(place: float) -> Scene:
            return drawing(dict.fromkeys(signals, 0.0) | {subject.channels[1].name: place})

        low, high, ghost = (at_rest(at).shapes for at in (target.low, target.high, target.read()))
        moving = [
            [*map(_tagged, each)]
            for each in zip(low, high, ghost, strict=False)
            if each[0] != each[1] and not isinstance(each[0], Text)
        ]
        frame["scene"]["ghost"] = moving
    return frame


def _tagged(shape: Shape) -> dict[str, Any]:
    return {"kind": type(shape).__name__, **shape._asdict()}
