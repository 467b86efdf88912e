"""Uploaded files: each is kept as it came, for its filled copy, and as the cells that a job fits."""

import hashlib
import logging
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, cast

import sqlalchemy as sa
from pydantic import Field

from tensorfill.archive.dataset_file import StoredDataset, read_dataset
from tensorfill.archive.metadata import recall
from tensorfill.core.errors import InputError
from tensorfill.store import records
from tensorfill.store.admission import admit_size
from tensorfill.store.blobs import Blobs
from tensorfill.store.database import Database
from tensorfill.store.errors import ConflictError, NotFoundError
from tensorfill.store.schema import datasets, jobs
from tensorfill.store.settings import Settings
from tensorfill.store.space import Space
from tensorfill.tables.account import Reading
from tensorfill.tables.options import ReadOptions

log = logging.getLogger(__name__)


class DatasetRecord(Reading):
    """An uploaded file, and how it was read."""

    id: str
    name: str | None = Field(description="The file's name.")
    options: dict[str, Any] = Field(description="The options for reading that were given.")
    bytes: int = Field(description="What it takes of the token's storage.")
    created_at: datetime


@dataclass(frozen=True)
class Upload:
    source: Path
    name: str | None
    options: ReadOptions
    idempotency_key: str | None = None

    @cached_property
    def details(self) -> dict[str, Any]:
        """Tells a retry from another upload under the same key."""
        options = self.options.model_dump(mode="json", exclude_defaults=True)
        details = {"name": self.name, "options": options, "source_bytes": self.source.stat().st_size}
        if self.idempotency_key is None:
            return details
        with self.source.open("rb") as file:
            return details | {"source_digest": _digest(file)}


class Datasets:
    def __init__(self, settings: Settings, database: Database, blobs: Blobs, space: Space) -> None:
        self._settings, self._database, self._blobs, self._space = settings, database, blobs, space

    def check_room(self, owner: str, size: int) -> None:
        with self._database.read() as connection:
            self._space.check_room(connection, owner, size)

    def earlier(self, owner: str, upload: Upload) -> DatasetRecord | None:
        """The data set that this upload's idempotency key has already made."""
        details = upload.details
        with self._database.read() as connection:
            row = _earlier(connection, owner, upload)
        if row is not None and "source_digest" not in row.details:  # Version 0.1.0 stored none.
            with self._blobs.open(f"{row.details['folder']}/source") as file:
                if _digest(file) != details["source_digest"]:
                    raise _another_upload()
        return None if row is None else _record(row)

    def add(self, owner: str, upload: Upload, reading: Reading, cells: Path) -> DatasetRecord:
        """`cells` is the file that `Dataset.save` wrote."""
        admit_size(self._settings, reading.shape, reading.observed)
        size = upload.source.stat().st_size + cells.stat().st_size
        self.check_room(owner, size)
        folder = f"datasets/{records.new_id()}"  # not named for the id, which racing retries share
        values = {
            "id": _keyed_id(owner, upload.idempotency_key or folder),
            "owner": owner,
            "name": upload.name,
            "shape": reading.shape,
            "observed": reading.observed,
            "details": upload.details | {"folder": folder, "reading": reading.model_dump(mode="json")},
            "bytes": size,
        }
        with self._space.staging(folder):
            self._blobs.put(f"{folder}/source", upload.source)
            self._blobs.put(f"{folder}/cells.npz", cells)
            with self._database.write(lock=owner) as connection:
                if (row := _earlier(connection, owner, upload)) is None:
                    self._space.check_room(connection, owner, size)
                    insert = sa.insert(datasets).values(created_at=self._database.now).returning(datasets)
                    row = connection.execute(insert, values).one()
                    self._space.keep(connection, folder)
        self._space.clear(folder)  # if a retry came first
        log.info("dataset=%s added", row.id)
        return _record(row)

    def get(self, owner: str, dataset_id: str) -> DatasetRecord:
        with self._database.read() as connection:
            return _record(_owned(connection, owner, dataset_id))

    def page(self, owner: str, offset: int, limit: int) -> tuple[list[DatasetRecord], int]:
        """Some of the owner's data sets, newest first, and their number in all."""
        owned = datasets.c.owner == owner
        query = sa.select(datasets).where(owned).order_by(datasets.c.created_at.desc(), datasets.c.id)
        with self._database.read() as connection:
            rows = connection.execute(query.offset(offset).limit(limit)).all()
            total = connection.execute(
                sa.select(sa.func.count()).select_from(datasets).where(owned)
            ).scalar_one()
        return [_record(row) for row in rows], total

    def delete(self, owner: str, dataset_id: str) -> None:
        with self._database.write(lock=owner) as connection:
            folder = _owned(connection, owner, dataset_id).details["folder"]
            if job_id := connection.scalar(sa.select(jobs.c.id).where(jobs.c.dataset == dataset_id).limit(1)):
                raise ConflictError(f"Job {job_id} uses this data set. Delete every job that does, first.")
            connection.execute(sa.delete(datasets).where(datasets.c.id == dataset_id))
            self._space.discard(connection, folder)
        self._space.clear(folder)
        log.info("dataset=%s deleted", dataset_id)

    def load(self, dataset_id: str) -> StoredDataset:
        with self._blobs.open(f"{self._folder(dataset_id)}/cells.npz") as file:
            return read_dataset(file)

    def fetch_source(self, dataset_id: str, target: Path) -> None:
        self._blobs.get(f"{self._folder(dataset_id)}/source", target)

    def _folder(self, dataset_id: str) -> str:
        with self._database.read() as connection:
            details = connection.scalar(sa.select(datasets.c.details).where(datasets.c.id == dataset_id))
        if details is None:
            raise NotFoundError("There is no such data set.")
        return str(details["folder"])


def _keyed_id(owner: str, key: str) -> str:
    return hashlib.sha256(f"{owner}\0{key}".encode()).hexdigest()[:20]


def _earlier(connection: sa.Connection, owner: str, upload: Upload) -> Any:
    if upload.idempotency_key is None:
        return None
    query = sa.select(datasets).where(datasets.c.id == _keyed_id(owner, upload.idempotency_key))
    row = connection.execute(query).first()
    if row and any(row.details.get(name, value) != value for name, value in upload.details.items()):
        raise _another_upload()
    return row


def _another_upload() -> InputError:
    return InputError("Idempotency-Key", "was used for a different upload; send a new key")


def _digest(file: BinaryIO) -> str:
    return hashlib.file_digest(cast(Any, file), "sha256").hexdigest()


def _owned(connection: sa.Connection, owner: str, dataset_id: str) -> Any:
    query = sa.select(datasets).where(datasets.c.id == dataset_id, datasets.c.owner == owner)
    if dataset_id.isalnum() and (row := connection.execute(query).first()):  # PostgreSQL refuses a NUL
        return row
    raise NotFoundError("There is no such data set.")


def _record(row: Any) -> DatasetRecord:
    own = {"id": row.id, "name": row.name, "bytes": row.bytes, "created_at": row.created_at}
    return recall(DatasetRecord, row.details["reading"] | own | {"options": row.details["options"]})
