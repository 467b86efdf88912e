import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tensorfill.core.errors import InputError
from tensorfill.store.schema import metadata
from tests.support.servers import environment

MIGRATE_ON_CUE = """
import alembic.command
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
store = Store(Settings())
print(flush=True)
input()
store.migrate()
"""


def test_the_migrations_build_the_schema(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_processes_that_start_together_migrate_once(backends):
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "env": environment(**backends),
        "bufsize": 0,
    }
    processes = [subprocess.Popen([sys.executable, "-c", MIGRATE_ON_CUE], **pipes) for _ in range(4)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.write(b"\n")
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0] * 4


def test_a_newer_database_is_refused(store):
    with store.database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Tensorfill"):
        store.migrate()


def test_a_failed_transaction_changes_nothing(store):
    def write_and_fail():
        with store.database.write() as connection:
            connection.execute(sa.text("DELETE FROM alembic_version"))
            raise KeyError

    with pytest.raises(KeyError):
        write_and_fail()
    with store.database.read() as connection:
        assert connection.scalar(sa.text("SELECT count(*) FROM alembic_version")) == 1
