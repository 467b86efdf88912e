"""What a process waits for when the database or the storage is away, and for how long."""

from unittest.mock import Mock

import pytest

from tensorfill.store.errors import DiskFullError, UnavailableError
from tensorfill.store.settings import Settings
from tensorfill.store.store import STARTUP_PATIENCE_SECONDS, Store
from tensorfill.worker.heartbeat import AttemptOverError
from tensorfill.worker.run import OUTAGE_SECONDS, _outlast_outage
from tests.support.clock import Clock


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def test_a_worker_outlasts_an_outage(clock):
    assert _outlast_outage(Mock(side_effect=[UnavailableError, UnavailableError, "saved"])) == "saved"


@pytest.mark.parametrize(
    ("error", "seconds"), [(UnavailableError, OUTAGE_SECONDS), (DiskFullError, 0), (ValueError, 0)]
)
def test_a_worker_gives_up_with_the_cause(clock, error, seconds):
    with pytest.raises(error):
        _outlast_outage(Mock(side_effect=error))
    assert seconds <= clock.elapsed <= 1.01 * seconds


def test_a_worker_stops_waiting_once_its_attempt_is_over(clock):
    call = Mock(side_effect=UnavailableError)
    with pytest.raises(AttemptOverError):
        _outlast_outage(call, check=Mock(side_effect=[None, None, AttemptOverError]))
    assert call.call_count == 2


def test_a_start_waits_for_the_database_but_not_for_ever(clock, tmp_path):
    store = Store(Settings(data_dir=tmp_path))
    store.database.migrate = Mock(side_effect=UnavailableError)
    with pytest.raises(UnavailableError):
        store.migrate()
    assert clock.elapsed == pytest.approx(STARTUP_PATIENCE_SECONDS, abs=1.5)
