"""Celery and redis-py must read the broker's address alike."""

import traceback

import pytest
from kombu.exceptions import OperationalError
from redis import Redis as Client

from tensorfill.core.errors import InputError
from tensorfill.store.errors import MisconfiguredError
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tensorfill.worker.broker import QUEUE, TASK, Broker
from tests.support.backends import Redis, new_certificate


def broker(folder, url):
    return Broker(Store(Settings(data_dir=folder, broker_url=url)))


def test_both_clients_use_the_database_and_the_password_of_the_address(tmp_path, monkeypatch):
    password = "a/b#c?d@e"
    with Redis(tmp_path, "--requirepass", password) as redis:
        monkeypatch.setenv("CELERY_BROKER_URL", f"{redis.url}/9")
        ours = broker(tmp_path, f"redis://:{password}@127.0.0.1:{redis.port}?db=3")
        ours.check()
        ours.celery.send_task(TASK)
        assert Client("127.0.0.1", redis.port, 3, password).llen(QUEUE) == 1
        with pytest.raises(MisconfiguredError, match="refuses the password"):
            broker(tmp_path, f"redis://:wrong@127.0.0.1:{redis.port}").check()


def test_both_clients_verify_the_certificate(tmp_path):
    certificate = new_certificate(tmp_path)
    with Redis(tmp_path, certificate=certificate) as redis:
        trusting = broker(tmp_path, f"{redis.url}?ssl_cert_reqs=CERT_REQUIRED&ssl_ca_certs={certificate}")
        trusting.check()
        trusting.celery.send_task(TASK)
        doubting = broker(tmp_path, redis.url)
        with pytest.raises(MisconfiguredError, match="not trusted"):
            doubting.check()
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            doubting.celery.connection().ensure_connection(max_retries=0)


@pytest.mark.parametrize("ending", ["127.0.0.1:port", "127.0.0.1/first", "127.0.0.1?colour=red"])
def test_a_wrong_address_is_refused_without_any_of_its_password(tmp_path, ending):
    url = f"redis://:hush/hush#hush@{ending}"
    with pytest.raises(InputError, match="TENSORFILL_BROKER_URL") as refusal:
        broker(tmp_path, url)
    assert "hush" not in "".join(traceback.format_exception(refusal.value))
