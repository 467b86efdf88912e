"""The local disk: its errors, the room that is kept free on it, and the scratch folders of running processes."""

import errno
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tensorfill.core import local
from tensorfill.store.errors import DiskFullError, UnavailableError
from tensorfill.store.settings import Settings

log = logging.getLogger(__name__)

# Nothing new is taken in with less free than this, since SQLite needs room even to record a failure.
RESERVE_BYTES = 32 * 2**20
# Something else may still fill the disk. A file of this size is then given up, so that jobs can be read and deleted.
_BALLAST_BYTES = 8 * 2**20


@contextmanager
def disk_errors() -> Iterator[None]:
    """Turn what a disk raises into the store's own errors, which name no path."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DiskFullError from error
        log.warning("storage: %s", str(error).partition("\n")[0])
        raise UnavailableError("The storage is not answering. Try again shortly.") from error


def has_room(folder: Path, wanted: int = 0) -> bool:
    return shutil.disk_usage(folder).free >= RESERVE_BYTES + wanted


def give_up_ballast_if_full(data_dir: Path) -> None:
    with suppress(OSError):
        if shutil.disk_usage(data_dir).free < _BALLAST_BYTES / 2:
            (data_dir / "ballast").unlink()


def tidy_disk(settings: Settings) -> None:
    """Remove what dead processes left in the scratch folder, and take on ballast if there is room."""
    for folder in settings.scratch_dir.iterdir():
        if not local.is_running(settings.data_dir, folder.name.partition("-")[0]):
            shutil.rmtree(folder, ignore_errors=True)
    local.forget_the_dead(settings.data_dir)
    with suppress(OSError):
        if not (ballast := settings.data_dir / "ballast").exists() and has_room(
            ballast.parent, _BALLAST_BYTES
        ):
            ballast.write_bytes(os.urandom(_BALLAST_BYTES))  # Zeros could be stored as nothing.
