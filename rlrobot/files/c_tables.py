"""A policy's tables as a C header. A robot's template adds its observer and its entry points."""

import math
import textwrap
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from string import Template
from typing import NamedTuple, cast

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.learning.discretizers import Grid
from rlrobot.learning.player import Stage
from rlrobot.link.build import SKETCH
from rlrobot.link.messages import FULL_DUTY
from rlrobot.paths import check_writable, replacing

RUNTIME = SKETCH / "src" / "core" / "table.h"
SIGNATURE = b"written by `rlrobot flash --header`"  # A template has it on its first line.
MAX_STAGES = 4
INT32_MAX = 2**31 - 1


class Header(NamedTuple):
    text: str
    fingerprint: int  # Of the text. The firmware reports it, and 0 for no policy.
    table_bytes: int


def table_header(
    template: str,
    constants: Mapping[str, object],
    stages: Sequence[Stage],
    features: Sequence[str],
    room_bytes: int,
    no_fallbacks: Collection[int] = (),
) -> Header:
    """Fills in the template's `$constants`, and its `$tables` with the runtime and the stages.

    A stage in `no_fallbacks` takes over from a later one only within its `enter`.
    """
    grids = _checked_grids(stages)
    tabled = list(zip(grids, map(_bits, stages), strict=True))
    table_bytes = sum(_table_bytes(grid.bins.tolist(), bits) for grid, bits in tabled)
    if table_bytes > room_bytes:
        raise _too_large(tabled, features, table_bytes, room_bytes)
    tables = f"enum {{ RLROBOT_FEATURES = {len(features)}, RLROBOT_STAGES = {len(stages)} }};\n\n"
    tables += f"{RUNTIME.read_text(encoding='utf-8')}\n{_tables(stages, grids, no_fallbacks)}"
    defines = "".join(c_define(name, value) for name, value in constants.items())
    fingerprint = zlib.crc32((template + defines + tables).encode()) or 1
    defines += f"#define RLROBOT_FINGERPRINT 0x{fingerprint:08X}UL"
    text = Template(template).substitute(constants=defines, tables=tables)
    return Header(text, fingerprint, table_bytes)


def save_header(header: Header, path: Path, force: bool) -> None:
    """Only a header that rlrobot wrote is replaced unasked."""
    check_writable(path)
    if not force and path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if SIGNATURE not in file.readline(200):
                raise BadInput(
                    f"{path} holds something other than a policy's header. "
                    "Choose another name, or replace it with --force."
                )
    with replacing(path) as draft:
        draft.write_text(header.text, encoding="utf-8")


def braced(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def _checked_grids(stages: Sequence[Stage]) -> list[Grid]:
    if not all(isinstance(stage.discretizer, Grid) for stage in stages):
        raise BadInput(
            "The board runs grids of boxes, and this policy is of another kind. "
            "Train one with --set discretizer=grid, or deploy this one without --onboard."
        )
    if len(stages) > MAX_STAGES or not all(
        stage.actions.shape in ((2, 1), (3, 1))
        and all(duty == 0 or 1 <= abs(duty) * FULL_DUTY <= FULL_DUTY for duty in stage.actions.flat)
        and 1 <= stage.ticks <= 255
        for stage in stages
    ):
        raise BadInput(
            f"The board runs up to {MAX_STAGES} stages, each with two or three duties, held for up "
            "to 255 ticks. Deploy this policy without --onboard."
        )
    return [cast(Grid, stage.discretizer) for stage in stages]


def _bits(stage: Stage) -> int:
    """For the action of one box."""
    return (len(stage.actions) - 1).bit_length()


def _table_bytes(bins: list[int], bits: int) -> int:
    """An edge takes four bytes."""
    return math.ceil(math.prod(bins) * bits / 8) + 4 * (sum(bins) - len(bins))


def _too_large(
    tabled: list[tuple[Grid, int]], features: Sequence[str], needed: int, room: int
) -> BadInput:
    largest, bits = max(tabled, key=lambda each: each[0].size * each[1])
    bins = largest.bins.tolist()
    others = needed - _table_bytes(bins, bits)
    while others + _table_bytes(bins, bits) > room and max(bins) > 3:
        bins[bins.index(max(bins))] -= 2
    settings = " ".join(
        f"--set {name}_bins={fewer}"
        for name, fewer, now in zip(features, bins, largest.bins, strict=True)
        if fewer < now
    )
    return BadInput(
        f"This policy's tables take {needed:,} bytes, and the board has room for {room:,}. "
        f"Its largest grid has {largest.size:,} boxes, where {math.prod(bins):,} would fit. "
        f"Train again with {settings}"
    )


def _tables(stages: Sequence[Stage], grids: list[Grid], no_fallbacks: Collection[int]) -> str:
    arrays = rows = ""
    for index, (stage, grid) in enumerate(zip(stages, grids, strict=True)):
        edges = _integers(np.ceil(np.concatenate(grid.axes))) or [0]
        bits = stage.weights.argmax(axis=1)[:, None] >> np.arange(_bits(stage)) & 1
        actions = np.packbits(bits, bitorder="little").tolist()
        arrays += c_array("int32_t", f"rlrobot_edges_{index}", edges)
        arrays += c_array("uint8_t", f"rlrobot_actions_{index}", actions)
        enter, stay = (_bounds(bounds, len(grid.bins)) for bounds in (stage.enter, stage.stay))
        duties = braced(round(duty * FULL_DUTY) for duty in stage.actions[:, 0])
        table = f"{braced(grid.bins)}, rlrobot_edges_{index}, rlrobot_actions_{index}"
        playing = f"{_bits(stage)}, {duties}, {stage.ticks}, {int(index not in no_fallbacks)}"
        rows += f"  {{{enter},\n   {stay},\n   {table}, {playing}}},\n"
    return f"{arrays}static const rlrobot_stage rlrobot_stages[RLROBOT_STAGES] = {{\n{rows}}};"


def _bounds(bounds: Floats, features: int) -> str:
    return braced(_integers(np.floor(bounds)) + [INT32_MAX] * (features - len(bounds)))


def _integers(numbers: Floats) -> list[int]:
    return [int(n) for n in np.nan_to_num(numbers, nan=-1).clip(-INT32_MAX, INT32_MAX)]


def c_define(name: str, value: object) -> str:
    """An AVR's int has 16 bits, so whole numbers are long."""
    return f"#define RLROBOT_{name} {f'({value}L)' if isinstance(value, int) else value}\n"


def c_array(kind: str, name: str, numbers: list[int]) -> str:
    lines = textwrap.indent(textwrap.fill(", ".join(map(str, numbers)), 98), "  ")
    return f"static const {kind} {name}[] RLROBOT_IN_FLASH = {{\n{lines}\n}};\n\n"
