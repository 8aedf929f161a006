"""Keeps Python's own pauses out of a control loop."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def short_garbage_collections() -> Iterator[None]:
    """Collect only what is made from here on: with Numba loaded, all of it takes several ticks."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
