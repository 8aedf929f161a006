"""Recordings: a CSV, flushed row by row, after a JSON sidecar. See docs/files.md."""

import json
import threading
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self

from rlrobot.devices.protocol import DeviceSpec
from rlrobot.errors import BadInput, DeviceFault
from rlrobot.paths import check_writable, replacing

FORMAT = "rlrobot recording"
VERSION = 1
MAX_WAITING_ROWS = 500_000
MAX_SIDECAR_BYTES = 4_000_000


def sidecar_of(path: Path) -> Path:
    return path.parent / f"{path.name}.json"


def read_sidecar(path: Path) -> dict[str, Any]:
    """What is known about the recording at `path`. Other people's logs have nothing."""
    sidecar = sidecar_of(path)
    try:
        if not sidecar.is_file() or sidecar.stat().st_size > MAX_SIDECAR_BYTES:
            return {}
        about = json.loads(sidecar.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"Cannot read {sidecar}: {error}. Mend it, or move it away.") from error
    if not isinstance(about, dict) or about.get("format") != FORMAT:
        return {}
    if about.get("version") != VERSION:
        raise BadInput(f"{path} was recorded by another version of rlrobot. Use that version.")
    return about


def check_recording_output(path: Path, force: bool) -> None:
    for file in (path, sidecar_of(path)):
        check_writable(file)
    if path.exists() and path.stat().st_size and not force:
        raise BadInput(f"{path} exists. Choose another name, or replace it with --force.")


class Recorder:
    """Writes on a thread of its own, so that a slow disk never holds up the control loop.

    The files are made with the first row: a run that never starts replaces nothing.
    """

    def __init__(self, path: Path, spec: DeviceSpec, about: Mapping[str, Any]) -> None:
        self.path = path
        channels = spec.sensors + spec.commands
        self._units = {"time_s": "s"} | {channel.name: channel.unit for channel in channels}
        self._about = {"robot": spec.robot, "period_s": spec.period_s, **about}
        self._rows: SimpleQueue[Sequence[float] | None] = SimpleQueue()
        self._failure: str | None = None
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    def add(self, time_s: float, sensors: Sequence[float], command: Sequence[float]) -> None:
        """A reading, and the command that answered it."""
        if self._rows.qsize() > MAX_WAITING_ROWS:
            self._failure = "the disk does not keep up"
        self._raise_failure()
        self._rows.put((time_s, *sensors, *command))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        self._rows.put(None)
        self._writer.join()
        if kind is None:
            self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            raise DeviceFault(
                f"Cannot go on recording to {self.path}: {self._failure}. "
                "The rows written so far are kept."
            )

    def _write(self) -> None:
        if (row := self._rows.get()) is None:
            return
        started = datetime.now(UTC).isoformat(timespec="seconds")
        sidecar = {"format": FORMAT, "version": VERSION, "started": started, "units": self._units}
        line = ",".join(["%.10g"] * len(self._units)) + "\n"
        try:
            with replacing(sidecar_of(self.path)) as draft:
                draft.write_text(json.dumps(sidecar | self._about, indent=2) + "\n")
            with self.path.open("w", encoding="utf-8", newline="") as file:
                file.write(",".join(self._units) + "\n")
                while row is not None:
                    file.write(line % tuple(row))
                    if self._rows.empty():
                        file.flush()
                    row = self._rows.get()
        except (OSError, BadInput) as error:
            self._failure = getattr(error.__cause__ or error, "strerror", None) or str(error)
