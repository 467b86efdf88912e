"""Files in S3-compatible storage. They pass through nameless temporary ones, which no crash leaves behind."""

import logging
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO, cast

from obstore.exceptions import BaseError
from obstore.store import S3Store

from tensorfill.store.disk import disk_errors
from tensorfill.store.errors import MisconfiguredError, NotFoundError, UnavailableError, gone
from tensorfill.store.settings import Settings

log = logging.getLogger(__name__)

_CHUNK_BYTES = 2**20
_SILENT_SECONDS = 5  # that the server may keep a request waiting
_SENDING_SECONDS = 300  # the same for a file or a part of one, whose sending counts as waiting
_REST_SECONDS = 1  # after a silence, in which requests are refused at once and so hold no threads
_AWAY = "The storage is not answering. Try again shortly."


class Bucket:
    def __init__(self, url: str, settings: Settings) -> None:
        config, endpoint = _configuration(settings), settings.storage_endpoint or ""

        def connect(silence: float, retries: int) -> S3Store:
            waits = {
                "read_timeout": timedelta(seconds=silence),
                "connect_timeout": timedelta(seconds=_SILENT_SECONDS),
            }
            options: Any = {
                "allow_http": endpoint.startswith("http://"),
                "timeout": timedelta(hours=6),
                **waits,
            }
            retry: Any = {"max_retries": retries, "retry_timeout": timedelta(seconds=silence)}
            return S3Store.from_url(url, config=config, client_options=options, retry_config=retry)

        self._store, self._patient_store = connect(_SILENT_SECONDS, 3), connect(_SENDING_SECONDS, 5)
        self._scratch, self._resting_until = settings.scratch_dir, 0.0

    @contextmanager
    def write(self, key: str) -> Iterator[BinaryIO]:
        with disk_errors(), tempfile.TemporaryFile(dir=self._scratch) as file:
            yield cast(BinaryIO, file)
            self._send(key, cast(BinaryIO, file))

    def put(self, key: str, path: Path) -> None:
        with disk_errors(), path.open("rb") as file:
            self._send(key, file)

    def open(self, key: str) -> BinaryIO:
        file = tempfile.SpooledTemporaryFile(16 * _CHUNK_BYTES, dir=str(self._scratch))  # noqa: SIM115
        self._receive(key, cast(BinaryIO, file))
        file.seek(0)
        return cast(BinaryIO, file)

    def get(self, key: str, path: Path) -> None:
        with disk_errors(), path.open("wb") as file:
            self._receive(key, file)

    def size(self, folder: str) -> int:
        with self._asking():
            return sum(entry["size"] for entry in self._store.list(folder).collect())

    def remove(self, folder: str) -> None:
        with self._asking():
            if keys := [entry["path"] for entry in self._store.list(folder).collect()]:
                self._store.delete(keys)

    def check(self) -> None:
        self.size("probe")

    def _send(self, key: str, file: BinaryIO) -> None:
        """A sound server may be slow to take a file, so a silent one is found out first."""
        self.check()
        file.seek(0)
        with self._asking():
            self._patient_store.put(key, file)

    def _receive(self, key: str, file: BinaryIO) -> None:
        with self._asking():
            for chunk in self._store.get(key).stream(_CHUNK_BYTES):
                with disk_errors():
                    file.write(chunk)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        if (began := time.monotonic()) < self._resting_until:
            raise UnavailableError(_AWAY)
        try:
            yield
        except (OSError, BaseError) as error:
            if time.monotonic() - began >= _SILENT_SECONDS:
                self._resting_until = time.monotonic() + _REST_SECONDS
            raise _explained(error) from error


def _explained(error: Exception) -> UnavailableError | NotFoundError:
    text = str(error)
    if isinstance(error, FileNotFoundError) and "NoSuchBucket" not in text:
        return gone()
    log.warning("storage: %s", text.partition("\n")[0])
    if "NoSuchBucket" in text:
        return MisconfiguredError(
            "The storage has no such bucket. Make it, or correct TENSORFILL_STORAGE_URL."
        )
    if re.search(
        r"40[13] (Forbidden|Unauthorized)|PermissionDenied|Unauthenticated", f"{type(error).__name__} {text}"
    ):
        variables = "TENSORFILL_STORAGE_ACCESS_KEY and TENSORFILL_STORAGE_SECRET_KEY"
        return MisconfiguredError(
            f"The storage denies access (403). Check {variables}, and what they may do."
        )
    return UnavailableError(_AWAY)


def _configuration(settings: Settings) -> Any:
    """The library also reads the environment, so whatever there would overrule or add to a setting is taken out."""
    keys = {"access_key_id": settings.storage_access_key, "secret_access_key": settings.storage_secret_key}
    config = {name: key.get_secret_value() for name, key in keys.items() if key is not None}
    overruled: tuple[str, ...] = ("AWS_SESSION_TOKEN", "AWS_TOKEN", "AWS_SKIP_SIGNATURE") if config else ()
    if settings.storage_endpoint is not None:
        config["endpoint"], overruled = settings.storage_endpoint, (*overruled, "AWS_ENDPOINT")
    for name in [name for name in os.environ if name.startswith(overruled)]:
        del os.environ[name]
    return config
