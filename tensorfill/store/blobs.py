"""Files by key, in a folder or an S3 bucket. A reader sees a whole file or none."""

import errno
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO, Protocol, cast

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tensorfill.core.atomic import write_atomically
from tensorfill.core.errors import InputError
from tensorfill.store.errors import DiskFullError, NotFoundError, UnavailableError
from tensorfill.store.settings import Settings

log = logging.getLogger(__name__)

CHUNK_BYTES = 2**20
# Left free for SQLite, which needs room even to record a failure, or the deletion that would make room.
RESERVE_BYTES = 32 * 2**20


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
        return Bucket(url, settings)
    if "://" in url.removeprefix("file://"):
        raise InputError("TENSORFILL_STORAGE_URL", "must be a folder, or start with s3://")
    return Folder(Path(url.removeprefix("file://")))


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turn what a disk or a bucket raises into the store's own errors, which name no path."""
    try:
        yield
    except (OSError, BaseError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise DiskFullError from error
        log.warning("storage: %s", str(error).partition("\n")[0])
        raise UnavailableError("The storage is not answering. Try again shortly.") from error


@contextmanager
def _read_errors() -> Iterator[None]:
    with storage_errors():
        try:
            yield
        except FileNotFoundError as error:
            raise NotFoundError("A file of this job or data set is no longer in the storage.") from error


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
        with storage_errors():
            for folder in reversed(folders[:-1]):
                folder.mkdir(mode=0o700, exist_ok=True)
            yield path
            if shutil.disk_usage(self._root).free < RESERVE_BYTES:
                path.unlink()
                raise DiskFullError
            for folder in folders:
                flush(folder)

    def get(self, key: str, path: Path) -> None:
        with storage_errors():
            _link_or_copy(self._root / key, path)

    def open(self, key: str) -> BinaryIO:
        with _read_errors():
            return (self._root / key).open("rb")

    def size(self, folder: str) -> int:
        with storage_errors():
            return sum(path.stat().st_size for path in (self._root / folder).rglob("*") if path.is_file())

    def remove(self, folder: str) -> None:
        with storage_errors(), suppress(FileNotFoundError):
            shutil.rmtree(self._root / folder)

    def check(self) -> None:
        if not os.access(self._root, os.W_OK):
            raise UnavailableError("The storage folder is missing or read-only.")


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


class Bucket:
    """S3-compatible storage. Files pass through nameless temporary ones, which no crash leaves behind."""

    def __init__(self, url: str, settings: Settings) -> None:
        endpoint = settings.storage_endpoint
        keys = {
            "access_key_id": settings.storage_access_key,
            "secret_access_key": settings.storage_secret_key,
        }
        config: Any = {name: key.get_secret_value() for name, key in keys.items() if key is not None}
        if endpoint is not None:
            config["endpoint"] = endpoint

        def connect(timeout: timedelta, retries: int) -> S3Store:
            return S3Store.from_url(
                url,
                config=config,
                client_options={"allow_http": str(endpoint).startswith("http://"), "timeout": timeout},
                retry_config={"max_retries": retries, "retry_timeout": timedelta(seconds=30)},
            )

        self._store = connect(timedelta(minutes=30), retries=5)
        self._impatient_store = connect(timedelta(seconds=3), retries=0)
        self._scratch = settings.scratch_dir

    @contextmanager
    def write(self, key: str) -> Iterator[BinaryIO]:
        with storage_errors(), tempfile.TemporaryFile(dir=self._scratch) as file:
            yield cast(BinaryIO, file)
            file.seek(0)
            self._store.put(key, file)

    def open(self, key: str) -> BinaryIO:
        with _read_errors(), tempfile.TemporaryFile(dir=self._scratch) as file:
            file.writelines(self._store.get(key).stream(CHUNK_BYTES))
            file.seek(0)
            return open(os.dup(file.fileno()), "rb")

    def put(self, key: str, path: Path) -> None:
        with storage_errors():
            self._store.put(key, path)

    def get(self, key: str, path: Path) -> None:
        with storage_errors(), path.open("wb") as file:
            file.writelines(self._store.get(key).stream(CHUNK_BYTES))

    def size(self, folder: str) -> int:
        with storage_errors():
            return sum(entry["size"] for entry in self._store.list(folder).collect())

    def remove(self, folder: str) -> None:
        with storage_errors():
            if keys := [entry["path"] for entry in self._store.list(folder).collect()]:
                self._store.delete(keys)

    def check(self) -> None:
        with storage_errors():
            self._impatient_store.list("probe").collect()
