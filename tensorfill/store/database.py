"""Connections to SQLite or PostgreSQL, and all that differs between the two."""

import logging
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from tensorfill.core.errors import InputError
from tensorfill.store.errors import DiskFullError, UnavailableError
from tensorfill.store.settings import Settings

log = logging.getLogger(__name__)

POSTGRES_DISK_FULL = "53100"


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = (_sqlite_engine if self._is_sqlite else _postgres_engine)(url, settings.lease_seconds)
        self.now = sa.literal_column(
            "((julianday('now') - 2440587.5) * 86400.0)"
            if self._is_sqlite
            else "CAST(EXTRACT(epoch FROM clock_timestamp()) AS double precision)",
            sa.Double[float](),
        )

    def __str__(self) -> str:
        """Its address, with no password."""
        return self.engine.url.set(query={}).render_as_string()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.TimeoutError as error:
            raise UnavailableError("The database is overloaded. Try again shortly.") from error
        except sa.exc.DBAPIError as error:
            if _is_disk_full(error.orig):
                raise DiskFullError from error
            if isinstance(error, sa.exc.OperationalError) or error.connection_invalidated:
                log.warning("database: %s", str(error.orig).partition("\n")[0])
                raise UnavailableError("The database is not answering. Try again shortly.") from error
            raise

    @contextmanager
    def write(self, lock: str | None = None) -> Iterator[sa.Connection]:
        """A transaction. Those that name the same `lock` run one at a time."""
        with self.read() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif lock is not None:
                key = sa.literal(zlib.crc32(lock.encode()), sa.BigInteger)
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))
            yield connection
            connection.commit()

    def upsert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that takes an `on_conflict_...` clause."""
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    def migrate(self) -> None:
        """Bring the tables up to date. Any number of processes may call this at once."""
        from alembic import command, config, util  # slow to import, and a fitting process never needs it

        with self.write(lock="migrate") as connection:
            options = config.Config(attributes={"connection": connection})
            options.set_main_option("script_location", "tensorfill.store:migrations")
            try:
                command.upgrade(options, "head")
            except util.CommandError as error:
                raise InputError("database", f"a newer Tensorfill wrote it; upgrade ({error})") from error

    def check(self) -> None:
        with self.read() as connection:
            connection.execute(sa.text("SELECT version_num FROM alembic_version"))


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir / "tensorfill.db"))
    text = settings.database_url.get_secret_value()
    if not text.startswith(("sqlite:///", "postgres://", "postgresql://", "postgresql+psycopg://")):
        raise InputError("TENSORFILL_DATABASE_URL", "must start with postgresql:// or sqlite:///")
    return sa.make_url(text)


def _sqlite_engine(url: sa.URL, patience: float) -> sa.Engine:
    Path(url.database or "").touch(mode=0o600)
    engine = sa.create_engine(url, connect_args={"timeout": patience}, max_overflow=-1, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
        # SQLite's own knows only ASCII.
        connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)

    return engine


def _postgres_engine(url: sa.URL, patience: float) -> sa.Engine:
    # Without these, a frozen process would hold its row locks, and a dead server its callers, for ever.
    options = f"-c idle_in_transaction_session_timeout={round(1000 * patience)}"
    timeouts = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000, "options": options}
    try:
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={name: value for name, value in timeouts.items() if name not in url.query},
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError as error:
        raise InputError("TENSORFILL_DATABASE_URL", "install Tensorfill's postgres extra") from error


def _is_disk_full(error: BaseException | None) -> bool:
    return (
        getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error, "sqlstate", None) == POSTGRES_DISK_FULL
    )
