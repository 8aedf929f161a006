"""Writing rig files. `rlrobot.rig.load_rig` reads them."""

from collections.abc import Mapping
from pathlib import Path

import tomlkit

from rlrobot.errors import BadInput
from rlrobot.paths import check_writable, replacing
from rlrobot.rig import Rig


def check_rig_output(path: Path, force: bool) -> None:
    check_writable(path)
    if path.exists() and path.stat().st_size and not force:
        raise BadInput(f"{path} exists. Choose another name, or replace it with --force.")


def save_rig(rig: Rig, path: Path, notes: Mapping[str, str] = {}) -> None:
    """Write `rig` whole or not at all. A note keyed by a parameter's name becomes its comment."""
    tables = rig.model_dump(exclude_none=True)
    document = tomlkit.document().add("name", tables.pop("name"))
    spreads = {name: spread for name, spread in tables.pop("uncertainty").items() if spread}
    for title, values in tables.items():
        document.add(title, _table(values, notes))
    if spreads:
        table = _table(spreads, {})
        table.comment("how far the truth may lie from each parameter, either way")
        document.add("uncertainty", table)
    with replacing(path) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")


def _table(values: Mapping[str, float], notes: Mapping[str, str]) -> tomlkit.items.Table:
    table = tomlkit.table()
    for name, value in values.items():
        item = tomlkit.item(value)
        if name in notes:
            # TOML allows no line end or other control character in a comment.
            item.comment("".join(each if each.isprintable() else " " for each in notes[name]))
        table.add(name, item)
    return table
