"""Guards against writing over a file, or over another run's."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rlrobot.errors import BadInput
from rlrobot.paths import check_writable


def check_output(path: Path, force: bool) -> None:
    check_writable(path)
    if path.exists() and path.stat().st_size and not force:
        raise BadInput(f"{path} exists. Choose another name, or replace it with --force.")


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Lock a hidden file beside `path`. The system frees the lock if this process dies."""
    from filelock import FileLock, Timeout

    marker = path.resolve().with_name(f".{path.resolve().name}.lock")
    try:
        held = FileLock(marker).acquire(blocking=False)
    except Timeout:
        raise BadInput(f"Another run is recording to {path}. Choose another name.") from None
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another.") from error
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows deletes no open file. There, filelock does it.
                marker.unlink()
