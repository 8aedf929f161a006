"""`live=True`: a workflow that is also shown on a page."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from rlrobot.monitor import Monitor

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")


def watchable(workflow: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """Acts on the workflow's keyword `live`, by giving it the page as its `monitor`."""

    @wraps(workflow)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Outcome:
        if not keywords.get("live"):
            return workflow(*arguments, **keywords)
        from rlrobot.live.page import live_page

        monitor: Any = keywords.get("monitor") or Monitor()
        with live_page(monitor) as page:
            keywords["monitor"] = page
            result = workflow(*arguments, **keywords)
            page.conclude(getattr(result, "deployment", result))
        return result

    return run
