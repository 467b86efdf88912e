import pytest

import tensorfill
from tensorfill.core.checks import check_observations
from tensorfill.core.parameters import Parameters
from tensorfill.store.jobs import Submission
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tests.support.servers import planted


@pytest.fixture(params=["sqlite-folder", "postgres-s3"])
def backends(request, tmp_path):
    """The settings of an empty database and storage."""
    if request.param == "sqlite-folder":
        return {"data_dir": tmp_path}
    postgres, s3 = request.getfixturevalue("postgres"), request.getfixturevalue("s3")
    return {"data_dir": tmp_path, "database_url": postgres.new_database(), **s3.new_storage()}


@pytest.fixture
def open_store(backends):
    """Each call gives another process's view of the same data, with its own settings."""
    stores = []

    def open_store(**settings):
        stores.append(store := Store(Settings(**backends, **settings)))
        store.migrate()
        return store

    yield open_store
    for store in stores:
        store.database.engine.dispose()


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture(scope="session")
def cells():
    body = planted()
    return check_observations(body["indices"], body["values"], body["shape"])


@pytest.fixture(scope="session")
def submission(cells):
    return Submission(cells, Parameters())


@pytest.fixture(scope="session")
def fitted(cells):
    """A model, and the progress that led to it."""
    steps = []
    return tensorfill.fit(cells.indices, cells.values, cells.shape, on_progress=steps.append), steps
