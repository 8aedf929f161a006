"""HTML for a notebook to display. Whatever a user has named stays text."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any

MAX_LISTED = 8
KINDS = {".png": "png", ".gif": "gif", ".svg": "svg+xml"}
LEFT = 'style="text-align: left"'


def table_html(entries: Mapping[str, Any]) -> str:
    """A row for each entry. Those within others get dotted names, and long lists are cut short."""
    rows = (
        f"<tr><th {LEFT}>{escape(name)}</th><td {LEFT}>{escape(text)}</td></tr>"
        for name, text in _flat(entries)
    )
    return f"<table>{''.join(rows)}</table>"


def picture_html(data: bytes, kind: str = "png") -> str:
    return f'<img src="data:image/{kind};base64,{b64encode(data).decode()}">'


def file_html(name: str | None) -> str:
    """A picture file, if it is still there and a browser can show it."""
    path = Path(name or "")
    kind = KINDS.get(path.suffix.lower())
    return picture_html(path.read_bytes(), kind) if kind and path.is_file() else ""


def _flat(entries: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in entries.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        elif text := _text(value):
            yield f"{prefix}{name}", text


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"({', '.join(map(' '.join, _flat(value)))})"
    if isinstance(value, list | tuple):
        more = [f"... ({len(value):,} in all)"] * (len(value) > MAX_LISTED)
        return ", ".join([*map(_text, value[:MAX_LISTED]), *more])
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
