"""A cart's policy as a C header: firmware/policy/template.h, filled in. See docs/on-board.md."""

import math
import textwrap
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterable
from pathlib import Path
from string import Template
from typing import Any, NamedTuple, cast

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.kernels import Floats
from rlrobot.learning.discretizers import Grid
from rlrobot.link.messages import FULL_DUTY, VERSION
from rlrobot.paths import FIRMWARE, check_writable, replacing
from rlrobot.policy import Policy
from rlrobot.rig import Rig
from rlrobot.robots.pendulum import observer as cart_estimator
from rlrobot.robots.pendulum.hardware.limits import limits_of
from rlrobot.robots.pendulum.hardware.takeover import Takeover
from rlrobot.robots.pendulum.observer import FEATURES, ONE, TURN, CartObserver
from rlrobot.robots.pendulum.stage import CartStage
from rlrobot.robots.pendulum.swing_rules import STANDING_S, SWING_LIMIT_S
from rlrobot.robots.pendulum.task import CartTask

TEMPLATE = FIRMWARE / "policy" / "template.h"
SIGNATURE = b"written by `rlrobot flash --header`"  # On its first line.
ROOM_BYTES = 10_000  # What the firmware leaves of a Nano's 30,720 bytes, less a margin.
MAX_STAGES = 4
PATIENCE_S = 2 * SWING_LIMIT_S  # For the pole to stand, which is to be upright for STANDING_S.
INT32_MAX = 2**31 - 1

_CONSTANTS = ("TURN", "VELOCITY_SCALE", "UPRIGHT", "STEADY", "MAX_TRIM", "MAX_BRIDGED_TICKS")


class Header(NamedTuple):
    text: str
    fingerprint: int  # Of the text. The firmware reports it, and 0 for no policy.
    table_bytes: int


def task_on_board(policy: Policy, rig: Rig | None = None) -> CartTask[Any]:
    """`rig` is the cart that the policy is to run on, if not the one that it was trained for."""
    task = policy.task()
    if not isinstance(task, CartTask) or not isinstance(policy.observer, CartObserver):
        raise BadInput(
            f"This policy is for '{policy.task_name}', and only a cart's policy runs on the board. "
            "Train one with `rlrobot train balance` or `rlrobot train swing-up`."
        )
    return task.changed({"rig": rig} if rig else {})


def header_of(policy: Policy, rig: Rig | None = None) -> Header:
    task, estimator = task_on_board(policy, rig), cast(CartObserver, policy.observer)
    stages = cast(tuple[CartStage, ...], policy.stages)
    grids = _grids(stages)
    table_bytes = _check_room(grids)
    constants: dict[str, dict[str, object]] = {
        "For your sketch.": {
            "PERIOD_MS": round(task.period_s * 1000),
            "FULL_DUTY": FULL_DUTY,
            "COUNTS_PER_M": task.rig.cart.counts_per_m,
            "COUNTS_PER_REV": task.rig.pole.counts_per_rev,
            "SWINGS_UP": int(task.start == "hanging"),
        },
        "Where a run ends.": _ending(task),
        "The estimator. A gain of 1 is 65536.": _estimating(estimator, task.rig),
        "For rlrobot's own firmware.": _firmware(task, float(np.abs(policy.commands).max())),
    }
    defines = "\n\n".join(
        "\n".join([f"// {title}", *(_define(name, value) for name, value in group.items())])
        for title, group in constants.items()
    )
    template = Template(TEMPLATE.read_text(encoding="utf-8"))
    parts = {"task": task.name, "tables": _tables(stages, grids)}
    fingerprint = zlib.crc32(template.substitute(parts, constants=defines).encode()) or 1
    defines += f"\n#define RLROBOT_FINGERPRINT 0x{fingerprint:08X}UL"
    return Header(template.substitute(parts, constants=defines), fingerprint, table_bytes)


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


def _grids(stages: tuple[CartStage, ...]) -> list[Grid]:
    grids = [stage.discretizer for stage in stages if isinstance(stage.discretizer, Grid)]
    if len(grids) < len(stages):
        raise BadInput(
            "The board runs grids of boxes, and this policy is of another kind. "
            "Train one with --set discretizer=grid, or deploy this one without --onboard."
        )
    if len(stages) > MAX_STAGES or not all(
        stage.actions.shape == (2, 1)
        and -1 <= stage.actions[0, 0] < 0 < stage.actions[1, 0] <= 1
        and 1 <= stage.ticks <= 255
        and 0 <= stage.patience <= 255
        for stage in stages
    ):
        raise BadInput(
            f"The board runs up to {MAX_STAGES} stages, each of which pushes left or right for up "
            "to 255 ticks. Deploy this policy without --onboard."
        )
    return grids


def _check_room(grids: list[Grid]) -> int:
    """The bytes that the tables take: a bit for a box, and four bytes for an edge."""
    needed = sum(math.ceil(grid.size / 8) + 4 * sum(map(len, grid.axes)) for grid in grids)
    if needed <= ROOM_BYTES:
        return needed
    largest = max(grids, key=lambda grid: grid.size)
    bins = largest.bins.tolist()

    def shrunk_bytes() -> int:
        saved_edges = int(largest.bins.sum()) - sum(bins)
        saved_bytes = math.ceil(largest.size / 8) - math.ceil(math.prod(bins) / 8)
        return needed - saved_bytes - 4 * saved_edges

    while shrunk_bytes() > ROOM_BYTES and max(bins) > 3:
        bins[bins.index(max(bins))] -= 2
    settings = " ".join(
        f"--set {name}_bins={fewer}"
        for name, fewer, now in zip(FEATURES, bins, largest.bins, strict=True)
        if fewer < now
    )
    raise BadInput(
        f"This policy's tables take {needed:,} bytes, and the board has room for {ROOM_BYTES:,}. "
        f"Its largest grid has {largest.size:,} boxes, where {math.prod(bins):,} would fit. "
        f"Train again with {settings}"
    )


def _ending(task: CartTask[Any]) -> dict[str, object]:
    """The task's own rules are asked, so that the board stops at the very count that they do."""
    rig, rules = task.rig, task.rules()

    def first(fails: Callable[[int], bool]) -> int:
        return bisect_left(range(INT32_MAX), True, key=fails)

    return {
        "END_COUNTS": first(
            lambda n: rules.judge((n / rig.cart.counts_per_m, 0.0), 1, np.zeros(1))[1]
        ),
        "FALLEN_COUNTS": first(
            lambda n: (
                rules.judge((0.0, n / rig.pole.counts_per_rev * math.tau), 1, np.zeros(1))[0] < 0
            )
        ),
        "STANDING_TICKS": round(STANDING_S / task.period_s),
        "PATIENCE_TICKS": round(PATIENCE_S / task.period_s),
    }


def _estimating(estimator: CartObserver, rig: Rig) -> dict[str, object]:
    gains = {name.upper(): getattr(estimator, name) for name in CartObserver._fields[2:-1]}
    # The lean, if in one tick the pole turned over and the cart crossed the whole rail.
    carried = rig.cart.travel_m * estimator.counts_per_m * estimator.angle_per_cart_count / ONE
    lean = (TURN + carried) * (1 + estimator.fall_ticks / ONE)
    if not all(abs(number) < INT32_MAX for number in (lean, *gains.values())):
        raise BadInput(
            "This rig's figures overflow the board's 32-bit arithmetic. Check its counts_per_rev, "
            "counts_per_m and frequency_rad_s, or deploy the policy without --onboard."
        )
    ratios = {
        "CART_RATIO": estimator.counts_per_m / rig.cart.counts_per_m,
        "POLE_RATIO": estimator.counts_per_rad / (rig.pole.counts_per_rev / math.tau),
    }
    return (
        {name: getattr(cart_estimator, name) for name in _CONSTANTS}
        | {name: int(gain) for name, gain in gains.items()}
        | {name: f"{round(ratio * 2**32)}LL" for name, ratio in ratios.items()}
    )


def _firmware(task: CartTask[Any], hardest: float) -> dict[str, object]:
    return {
        "PROTOCOL": VERSION,
        "LIMITS": _braced(limits_of(task.rig, task.period_s, max_command=hardest)),
        "TAKEOVER": _braced(Takeover.of(task.rig, task.period_s)),
    }


def _tables(stages: tuple[CartStage, ...], grids: list[Grid]) -> str:
    arrays, rows = [], []
    for index, (stage, grid) in enumerate(zip(stages, grids, strict=True)):
        edges = _integers(np.ceil(np.concatenate(grid.axes))) or [0]
        actions = np.packbits(stage.weights.argmax(axis=1), bitorder="little").tolist()
        arrays += [
            _array("int32_t", f"rlrobot_edges_{index}", edges),
            _array("uint8_t", f"rlrobot_actions_{index}", actions),
        ]
        fields = [
            _braced(_bounds(stage.enter)),
            _braced(_bounds(stage.stay)),
            f"{_braced(grid.bins)}, rlrobot_edges_{index}, rlrobot_actions_{index}",
            _braced(round(duty * FULL_DUTY) for duty in stage.actions[:, 0]),
            f"{stage.ticks}, {stage.watched}, {stage.patience}",
        ]
        rows.append("  {" + ",\n   ".join(fields) + "},")
    table = ["static const rlrobot_stage rlrobot_stages[RLROBOT_STAGES] = {", *rows, "};"]
    return "\n".join([*arrays, f"enum {{ RLROBOT_STAGES = {len(stages)} }};", *table])


def _bounds(bounds: Floats) -> list[int]:
    return _integers(np.floor(bounds)) + [INT32_MAX] * (len(FEATURES) - len(bounds))


def _integers(numbers: Floats) -> list[int]:
    return [int(n) for n in np.nan_to_num(numbers, nan=-1).clip(-INT32_MAX, INT32_MAX)]


def _define(name: str, value: object) -> str:
    """An AVR's int has 16 bits, so whole numbers are long."""
    return f"#define RLROBOT_{name} {f'({value}L)' if isinstance(value, int) else value}"


def _braced(numbers: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, numbers)) + "}"


def _array(kind: str, name: str, numbers: list[int]) -> str:
    lines = textwrap.indent(textwrap.fill(", ".join(map(str, numbers)), 98), "  ")
    return f"static const {kind} {name}[] RLROBOT_IN_FLASH = {{\n{lines}\n}};\n"
