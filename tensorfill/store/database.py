"""Connections to SQLite or PostgreSQL, and all that differs between the two."""

import logging
import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from tensorfill.core.errors import InputError
from tensorfill.store.addresses import with_quoted_password
from tensorfill.store.disk import give_up_ballast_if_full
from tensorfill.store.errors import DiskFullError, MisconfiguredError, UnavailableError
from tensorfill.store.schema import metadata
from tensorfill.store.settings import Settings

log = logging.getLogger(__name__)

POSTGRES_DISK_FULL, POSTGRES_NOT_ALLOWED, POSTGRES_NO_SCHEMA = "53100", "42501", "3F000"
VARIABLE = "TENSORFILL_DATABASE_URL"
_REFUSED = re.compile(
    r"authentication failed|no password supplied|does not exist|pg_hba|no such (database|user)"
)


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self._is_sqlite = url.get_backend_name() == "sqlite"
        self._data_dir, self._patience = settings.data_dir, settings.lease_seconds
        self.engine = _sqlite_engine(url, self._patience) if self._is_sqlite else _postgres_engine(url)
        self.now = sa.literal_column(
            "((julianday('now') - 2440587.5) * 86400.0)"
            if self._is_sqlite
            else "CAST(EXTRACT(epoch FROM clock_timestamp()) AS double precision)",
            sa.Double[float](),
        )

    def __str__(self) -> str:
        """The database's address, with no password."""
        return self.engine.url.set(query={}).render_as_string()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        if self._is_sqlite:
            give_up_ballast_if_full(self._data_dir)
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.TimeoutError as error:
            raise UnavailableError("The database is overloaded. Try again shortly.") from error
        except sa.exc.DBAPIError as error:
            if _is_disk_full(error.orig):
                raise DiskFullError from error
            if isinstance(error, sa.exc.OperationalError) or error.connection_invalidated:
                log.warning("database: %s", cause := str(error.orig).partition("\n")[0])
                if _REFUSED.search(cause):
                    raise MisconfiguredError(
                        f"The database refuses this server. Check {VARIABLE}."
                    ) from error
                raise UnavailableError("The database is not answering. Try again shortly.") from error
            raise

    @contextmanager
    def write(self, lock: str | None = None) -> Iterator[sa.Connection]:
        """A transaction. Those that name the same `lock` run one at a time."""
        with self.read() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # A frozen process would hold its locks for ever. PgBouncer passes on only a transaction's own settings.
                steps = [
                    sa.func.set_config(
                        "idle_in_transaction_session_timeout", str(round(1000 * self._patience)), True
                    )
                ]
                if lock is not None:
                    steps.append(
                        sa.func.pg_advisory_xact_lock(sa.literal(zlib.crc32(lock.encode()), sa.BigInteger))
                    )
                connection.execute(sa.select(*steps))
            yield connection
            connection.commit()

    def upsert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that takes an `on_conflict_...` clause."""
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    def migrate(self) -> None:
        """Bring the tables up to date. Any number of processes may call this at once."""
        from alembic import command, config, util  # slow to import, and a fitting process never needs it

        with self.write(lock="migrate") as connection:
            self._check_whose(connection)
            options = config.Config(attributes={"connection": connection})
            options.set_main_option("script_location", "tensorfill.store:migrations")
            try:
                command.upgrade(options, "head")
            except util.CommandError as error:
                raise InputError("database", f"a newer Tensorfill wrote it; upgrade ({error})") from error
            except sa.exc.ProgrammingError as error:
                if getattr(error.orig, "sqlstate", None) not in (POSTGRES_NOT_ALLOWED, POSTGRES_NO_SCHEMA):
                    raise
                remedy = "grant it CREATE on the schema, or start once as a user who has that, and grant it the tables"
                raise InputError(VARIABLE, f"its user may not create or use the tables; {remedy}") from None

    def _check_whose(self, connection: sa.Connection) -> None:
        """Refuse a database that cannot hold the tables, or that has another application's in their place."""
        encoding = "UTF8" if self._is_sqlite else connection.scalar(sa.text("SHOW server_encoding"))
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise InputError(VARIABLE, f"its encoding {encoding} cannot hold every name; make one with UTF8")
        found = set(sa.inspect(connection).get_table_names())
        if not {"jobs", "leftovers"} <= found and (
            taken := sorted(found & {"alembic_version", *metadata.tables})
        ):
            problem = f"another application has the table {taken[0]} there"
            raise InputError(VARIABLE, f"{problem}; give Tensorfill a database or a schema of its own")

    def check(self) -> None:
        with self.read() as connection:
            connection.execute(sa.text("SELECT version_num FROM alembic_version"))


def _url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir / "tensorfill.db"))
    text = settings.database_url.get_secret_value()
    if not text.startswith(("sqlite:///", "postgres://", "postgresql://", "postgresql+psycopg://")):
        raise InputError(VARIABLE, "must start with postgresql:// or sqlite:///")
    try:
        return sa.make_url(with_quoted_password(text))
    except ValueError, sa.exc.ArgumentError:
        raise InputError(VARIABLE, "should look like postgresql://user:password@host:5432/database") from None


def _sqlite_engine(url: sa.URL, patience: float) -> sa.Engine:
    if sqlite3.sqlite_version_info < (3, 35):
        problem = f"this Python has SQLite {sqlite3.sqlite_version}, and Tensorfill needs 3.35 or later"
        raise InputError("database", f"{problem}; use a Python that uv installs, or PostgreSQL")
    Path(url.database or "").touch(mode=0o600)
    engine = sa.create_engine(url, connect_args={"timeout": patience}, max_overflow=-1, hide_parameters=True)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")
        # SQLite's own knows only ASCII.
        connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)

    return engine


def _postgres_engine(url: sa.URL) -> sa.Engine:
    # Without the timeouts, a dead server would hold its callers for ever. Prepared statements do not outlast PgBouncer.
    options = {
        "connect_timeout": 5,
        "keepalives_idle": 10,
        "tcp_user_timeout": 20_000,
        "client_encoding": "utf8",
    }
    try:
        return sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={name: value for name, value in options.items() if name not in url.query}
            | {"prepare_threshold": None},
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError as error:
        raise InputError(VARIABLE, "install Tensorfill's postgres extra") from error


def _is_disk_full(error: BaseException | None) -> bool:
    return (
        getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        or getattr(error, "sqlstate", None) == POSTGRES_DISK_FULL
    )
