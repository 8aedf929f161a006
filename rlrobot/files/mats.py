"""MATLAB's .mat files as tables."""

import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rlrobot.errors import BadInput
from rlrobot.files.cells import MAX_COLUMNS, Column, Sheet
from rlrobot.kernels import Floats

MAX_NUMBERS = 25_000_000


def open_mat(path: Path) -> Sheet:
    """Its vectors and its matrices' columns, in structs too, that have the commonest length."""
    from scipy.io import loadmat, whosmat

    try:
        is_large = sum(math.prod(shape) for _, shape, _ in whosmat(path)) > MAX_NUMBERS
        found = [] if is_large else [*_vectors("", loadmat(path, simplify_cells=True))]
    except NotImplementedError:
        raise BadInput(
            f"{path} is a MAT-file of version 7.3, which cannot be read. "
            "Save it again with save(..., '-v7')."
        ) from None
    except Exception as error:  # Damage raises errors of many kinds.
        raise BadInput(f"Cannot read {path} as a MAT-file: {error}.") from error
    if is_large:
        raise BadInput(f"{path} has over {MAX_NUMBERS:,} numbers. Keep those that matter.")
    if not found:
        raise BadInput(
            f"{path} has no vector of numbers. Only MATLAB can read a table or a timeseries: "
            "save its columns as plain arrays."
        )
    lengths = Counter(len(values) for _, values in found)
    rows = max(lengths, key=lambda length: length * lengths[length])
    kept = [(name, values) for name, values in found if len(values) == rows]
    if len(kept) > MAX_COLUMNS:
        raise BadInput(f"{path} has over {MAX_COLUMNS} columns. Keep those that matter.")
    leaves = [name.rpartition(".")[2] for name, _ in kept]
    names = leaves if len(set(leaves)) == len(leaves) else [name for name, _ in kept]
    return Sheet(names, lambda wanted: {at: Column(kept[at][1]) for at in wanted})


def _vectors(name: str, value: Any) -> Iterator[tuple[str, Floats]]:
    if isinstance(value, dict):
        for key, each in value.items():
            if not key.startswith("__"):
                yield from _vectors(f"{name}.{key}".lstrip("."), each)
    elif isinstance(value, list):
        for at, each in enumerate(value, 1):
            yield from _vectors(f"{name}_{at}", each)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "iuf" and value.size > 1:
        if value.ndim == 1:
            yield name, np.where(np.isfinite(value), value, np.nan).astype(float)
        elif value.ndim == 2:
            yield from _vectors(name, [*(value.T if len(value) > len(value.T) else value)])
