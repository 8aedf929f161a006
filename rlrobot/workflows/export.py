"""`export`: write a log as MCAP, for Foxglove."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrobot.errors import BadInput
from rlrobot.files.logs import Columns, read_log
from rlrobot.files.mcaps import write_mcap
from rlrobot.paths import PathLike, check_writable, replacing


@dataclass(frozen=True)
class Exported:
    path: Path
    messages: int

    def as_json(self) -> dict[str, Any]:
        return {"mcap": str(self.path), "messages": self.messages}


def export(
    log: PathLike,
    *,
    out: PathLike | None = None,
    time: str | None = None,
    position: str | None = None,
    angle: str | None = None,
    input: str | None = None,
    force: bool = False,
) -> Exported:
    """An MCAP file beside `log`, or at `out`."""
    source = Path(log)
    path = Path(out) if out is not None else source.parent / f"{source.stem}.mcap"
    if path.suffix.lower() != ".mcap":
        raise BadInput(f"Cannot export to {path}: end its name in .mcap.")
    check_writable(path)
    _check_free(path, force)
    rows = read_log(source, Columns(time, position, angle, input))
    with replacing(path) as draft, draft.open("wb") as file:
        write_mcap(rows, file)
        _check_free(path, force)  # Another export may have ended meanwhile.
    return Exported(path, len(rows.time_s))


def _check_free(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise BadInput(f"{path} exists. Choose another name, or replace it with --force.")
