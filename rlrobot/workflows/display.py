"""How a notebook displays a result that has a policy."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from rlrobot.errors import BadInput
from rlrobot.notebooks import picture_html, table_html
from rlrobot.policy import Policy


def notebook_html(entries: Mapping[str, Any], policy: Policy) -> str:
    """A table of results, and the policy's picture if it has one."""
    from rlrobot.drawing import draw_policy
    from rlrobot.plots.canvas import encoded
    from rlrobot.plots.scene import Request

    html = table_html(entries)
    with suppress(BadInput):
        figure: Any = draw_policy(policy, Request())[0]
        html += picture_html(encoded(figure, "png"))
    return html
