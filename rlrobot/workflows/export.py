"""`export`: write a log as MCAP, for Foxglove."""

from pathlib import Path

from pydantic import Field

from rlrobot.errors import BadInput
from rlrobot.files.logs import Columns, read_log
from rlrobot.files.mcaps import write_mcap
from rlrobot.files.outputs import check_output
from rlrobot.paths import PathLike, replacing
from rlrobot.results import Result


class Exported(Result):
    path: Path = Field(serialization_alias="mcap")
    messages: int


def export(
    log: PathLike,
    *,
    out: PathLike | None = None,
    time: str | None = None,
    position: str | None = None,
    angle: str | None = None,
    input: str | None = None,
    period: float | None = None,
    force: bool = False,
) -> Exported:
    """An MCAP file beside `log`, or at `out`."""
    source = Path(log)
    path = Path(out) if out is not None else source.parent / f"{source.stem}.mcap"
    if path.suffix.lower() != ".mcap":
        raise BadInput(f"Cannot export to {path}: end its name in .mcap.")
    check_output(path, force)
    rows = read_log(source, Columns(time, position, angle, input), period)
    with replacing(path) as draft, draft.open("wb") as file:
        write_mcap(rows, file)
        check_output(path, force)  # Another export may have ended meanwhile.
    return Exported(path=path, messages=len(rows.time_s))
