"""Files by key, in a folder or an S3 bucket. A reader sees a whole file or none."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Protocol

from tensorfill.core.atomic import write_atomically
from tensorfill.core.errors import InputError
from tensorfill.store.disk import disk_errors, has_room
from tensorfill.store.errors import DiskFullError, UnavailableError, gone
from tensorfill.store.settings import Settings

CHUNK_BYTES = 2**20


class Blobs(Protocol):
    def write(self, key: str) -> AbstractContextManager[BinaryIO]:
        """A seekable file, durably in place once the block ends without an error."""

    def open(self, key: str) -> BinaryIO:
        """A seekable file, which stays readable if its key is removed."""

    def put(self, key: str, path: Path) -> None:
        """As `write`, for a file that is already on this machine's disk, and will not change."""

    def get(self, key: str, path: Path) -> None:
        """Make `path` a copy, which must not be changed."""

    def size(self, folder: str) -> int:
        """The bytes of all files below a folder."""

    def remove(self, folder: str) -> None:
        """Remove a folder, if it exists, with all below it."""

    def check(self) -> None:
        """Raise `UnavailableError` unless the storage answers."""


def open_blobs(settings: Settings) -> Blobs:
    url = settings.storage_url or str(settings.data_dir / "files")
    if url.startswith("s3://"):
        from tensorfill.store.bucket import Bucket

        return Bucket(url, settings)
    if "://" in url.removeprefix("file://"):
        raise InputError("TENSORFILL_STORAGE_URL", "must be a folder, or start with s3://")
    return Folder(Path(url.removeprefix("file://")))


class Folder:
    """Plain files. obstore's local store would do, except that it never syncs to the disk."""

    def __init__(self, root: Path) -> None:
        self._root = root
        root.mkdir(mode=0o700, parents=True, exist_ok=True)

    @contextmanager
    def write(self, key: str) -> Iterator[BinaryIO]:
        with self._adding(key) as path, write_atomically(path) as file:
            yield file

    def put(self, key: str, path: Path) -> None:
        with self._adding(key) as target:
            _link_or_copy(path, target)
            flush(target)

    @contextmanager
    def _adding(self, key: str) -> Iterator[Path]:
        path, folders = self._root / key, [self._root / part for part in Path(key).parents]
        with disk_errors():
            for folder in reversed(folders[:-1]):
                folder.mkdir(mode=0o700, exist_ok=True)
            yield path
            if not has_room(self._root):
                path.unlink()
                raise DiskFullError
            for folder in folders:
                flush(folder)

    def get(self, key: str, path: Path) -> None:
        with disk_errors():
            _link_or_copy(self._root / key, path)

    def open(self, key: str) -> BinaryIO:
        with disk_errors():
            try:
                return (self._root / key).open("rb")
            except FileNotFoundError:
                raise gone() from None

    def size(self, folder: str) -> int:
        with disk_errors():
            return sum(path.stat().st_size for path in (self._root / folder).rglob("*") if path.is_file())

    def remove(self, folder: str) -> None:
        with disk_errors(), suppress(FileNotFoundError):
            shutil.rmtree(self._root / folder)

    def check(self) -> None:
        if not os.access(self._root, os.W_OK):
            raise UnavailableError("The storage folder is missing or read-only.")
        if not has_room(self._root):
            raise DiskFullError


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # They are on different disks, or on one that has no links.
        shutil.copyfile(source, target)


def flush(path: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
