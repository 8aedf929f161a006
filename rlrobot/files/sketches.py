"""What `flash` makes for a user's own robot: its sketch as firmware, and its policy as C."""

import zlib
from pathlib import Path
from string import Template

import numpy as np

from rlrobot.devices.serial_sketch import Outline
from rlrobot.errors import BadInput
from rlrobot.files.c_tables import RUNTIME, Header, c_array, c_define, save_header
from rlrobot.kernels import Floats
from rlrobot.learning.discretizers import Grid
from rlrobot.link.build import OWN_SKETCH, sketch_hex
from rlrobot.link.chips import BoardName
from rlrobot.link.messages import Hello
from rlrobot.link.ports import Port
from rlrobot.link.sketch_messages import Constant
from rlrobot.monitor import Monitor
from rlrobot.policy import Policy

ROOM_BYTES = 20_000  # beside a small sketch, on an Uno
MAX_ACTIONS = 256


class OwnFirmware:
    def __init__(self, sketch: Path | None, policy: Policy | None) -> None:
        self._sketch, self._header = sketch, header_of(policy) if policy else None
        self.table_bytes = self._header.table_bytes if self._header else None

    def save_header(self, path: Path, force: bool) -> None:
        assert self._header
        save_header(self._header, path, force)

    def build(self, port: Port, monitor: Monitor, known: BoardName | None) -> tuple[Path, str]:
        assert self._sketch
        monitor.note(f"Building the sketch {self._sketch.resolve().name}.")
        return sketch_hex(self._sketch, known or "uno"), known or "uno"

    def describe(self, hello: Hello) -> tuple[None, str]:
        if hello.bridge != Constant.BRIDGE:
            raise BadInput(f"{self._sketch} is uploaded, but it is not built on rlrobot.h.")
        return None, str(Outline.of(hello))


def header_of(policy: Policy) -> Header:
    """For a `DeviceTask`'s policy, whose features are its sensors. A box takes a byte."""
    stage = policy.stages[0]
    if not isinstance(grid := stage.discretizer, Grid):
        raise BadInput("A header holds a grid of boxes. Train with --set discretizer=grid.")
    edges = _ordered(np.concatenate(grid.axes))
    table_bytes = grid.size + 4 * (len(edges) + len(grid.bins) + stage.actions.size)
    if table_bytes > ROOM_BYTES or len(stage.actions) > MAX_ACTIONS:
        raise BadInput(
            f"This policy takes {table_bytes:,} bytes, with {len(stage.actions)} actions. A header "
            f"holds {ROOM_BYTES:,}, with {MAX_ACTIONS}. Give the task fewer edges or actions."
        )
    constants = {
        "SENSORS": len(policy.sensors),
        "COMMANDS": stage.actions.shape[1],
        "PERIOD_MS": f"{policy.period_s * 1000:g}",
    }
    commands = stage.actions.astype(np.float32).view(np.int32)
    text = Template((OWN_SKETCH / "policy_template.h").read_text(encoding="utf-8")).substitute(
        constants="".join(map(c_define, constants, constants.values())),
        runtime=RUNTIME.read_text(encoding="utf-8"),
        tables=c_array("int32_t", "rlrobot_bins", grid.bins.tolist())
        + c_array("int32_t", "rlrobot_edges", edges or [0])
        + c_array("int32_t", "rlrobot_commands", commands.ravel().tolist())
        + c_array("uint8_t", "rlrobot_actions", stage.weights.argmax(axis=1).tolist()),
        sensors=", ".join(name if name.isidentifier() else "?" for name in policy.sensors),
    )
    return Header(text, zlib.crc32(text.encode()), table_bytes)


def _ordered(edges: Floats) -> list[int]:
    """The first float at or above each edge, as `rlrobot_ordered` gives it."""
    with np.errstate(over="ignore"):
        nearest = edges.astype(np.float32)
    bits = nearest.view(np.int32).astype(np.int64)
    ordered: list[int] = (
        np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) + (nearest < edges)
    ).tolist()
    return ordered
