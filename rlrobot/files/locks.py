"""One writer at a time for a file that grows while a run lasts."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rlrobot.errors import BadInput


@contextmanager
def sole_writer(path: Path) -> Iterator[None]:
    """Lock a hidden file beside `path`. The system frees the lock if this process dies."""
    target = path.resolve()
    marker = target.with_name(f".{target.name}.lock")
    with ExitStack() as held:
        try:
            file = held.enter_context(marker.open("ab"))
        except OSError as error:
            raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another.") from error
        if not _lock(file.fileno(), marker):
            raise BadInput(f"Another run is recording to {path}. Choose another name.")
        try:
            yield
        finally:
            if sys.platform == "win32":  # It deletes no file that is open.
                file.close()
            with suppress(OSError):
                marker.unlink()


def _lock(descriptor: int, marker: Path) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # Its last holder may have deleted it since it was opened.
        return os.path.samestat(os.fstat(descriptor), marker.stat())
    except (BlockingIOError, PermissionError, FileNotFoundError):
        return False
    except OSError:  # Some network folders have no locks.
        return True
