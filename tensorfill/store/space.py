"""Keeps the rows and the files in step, and each owner within the cap on stored bytes.

No transaction spans both. So a folder is listed as a leftover before it is written, and again
as its row goes: whatever dies in between, the sweeper removes it. The storage itself is never
searched for strays, because with a wrong or restored database everything would look like one.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from tensorfill.core.errors import TensorfillError, TooLargeError
from tensorfill.store.blobs import Blobs
from tensorfill.store.database import Database
from tensorfill.store.disk import has_room
from tensorfill.store.errors import DiskFullError, UnavailableError
from tensorfill.store.schema import datasets, jobs, leftovers
from tensorfill.store.settings import Settings

LONGEST_WRITE_SECONDS = 6 * 3600


class Space:
    def __init__(self, settings: Settings, database: Database, blobs: Blobs) -> None:
        self._settings, self._database, self._blobs = settings, database, blobs

    @contextmanager
    def staging(self, folder: str) -> Iterator[None]:
        """Around writing a new folder and then calling `keep`. After an error, the folder goes."""
        with self._database.write() as connection:
            self.discard(connection, folder, after=LONGEST_WRITE_SECONDS)
        try:
            yield
        except BaseException:
            with suppress(TensorfillError):
                self.clear(folder)
            raise

    def keep(self, connection: sa.Connection, folder: str) -> None:
        """Call in the transaction that adds the folder's row."""
        connection.execute(sa.delete(leftovers).where(leftovers.c.folder == folder))

    def discard(self, connection: sa.Connection, folder: str, after: float = 0) -> None:
        """Call in the transaction that removes the folder's row, and then call `clear`."""
        row = self._database.upsert(leftovers).values(folder=folder, due_at=self._database.now + after)
        connection.execute(row.on_conflict_do_nothing())

    def clear(self, folder: str) -> None:
        """Remove a leftover's files now. If that fails, the sweeper will."""
        with suppress(UnavailableError):
            with self._database.read() as connection:
                listed = connection.scalar(sa.select(leftovers.c.folder).where(leftovers.c.folder == folder))
            if listed:
                self._blobs.remove(folder)

    def clear_due(self) -> None:
        with self._database.read() as connection:
            due = sa.select(leftovers.c.folder).where(leftovers.c.due_at <= self._database.now)
            folders = connection.scalars(due.limit(100)).all()
        for folder in folders:
            self._blobs.remove(folder)
            with self._database.write() as connection:
                self.keep(connection, folder)

    def check(self) -> None:
        """Uploads pass through the local disk, wherever they are stored."""
        if not has_room(self._settings.scratch_dir):
            raise DiskFullError

    def check_room(self, connection: sa.Connection, owner: str, size: int) -> None:
        """Refuse `size` more bytes that would pass the cap. Exact within `write(lock=owner)`."""
        used = sum(
            int(connection.scalar(sa.select(sa.func.sum(table.c.bytes)).where(table.c.owner == owner)) or 0)
            for table in (jobs, datasets)
        )
        if used + size > self._settings.max_stored_bytes:
            raise TooLargeError(
                "storage",
                f"this token has {used:,} bytes stored, and {size:,} more would pass its cap of "
                f"{self._settings.stated('max_stored_bytes')}. Delete jobs or data sets first",
            )
