"""The dispatcher for many machines: rings for Celery workers through Redis."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from celery import Celery
from kombu.exceptions import KombuError
from redis import Redis, RedisError

from tensorfill.core.errors import InputError
from tensorfill.store.errors import UnavailableError
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tensorfill.worker.dispatcher import SWEEP_SECONDS, Dispatcher
from tensorfill.worker.repeater import Repeater

log = logging.getLogger(__name__)

QUEUE = "tensorfill"
TASK = "tensorfill.run_job"
MOST_RINGS = 200
TIMEOUTS = {"socket_connect_timeout": 2, "socket_timeout": 5}


def broker_url(settings: Settings) -> str:
    url = settings.broker_url.get_secret_value() if settings.broker_url else ""
    if not url.startswith(("redis://", "rediss://")):
        raise InputError("TENSORFILL_BROKER_URL", "must be set to a redis:// or rediss:// address")
    return url


def make_celery(settings: Settings) -> Celery:
    app = Celery("tensorfill", broker=broker_url(settings))
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_transport_options=TIMEOUTS,
        broker_connection_max_retries=None,
    )
    return app


class Broker(Dispatcher):
    """Keeps one message in Redis for each queued job, whatever Redis forgets."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.celery = make_celery(store.settings)
        self._redis = Redis.from_url(broker_url(store.settings), **TIMEOUTS)
        self._ringer = Repeater(self.top_up, SWEEP_SECONDS)

    def start(self) -> None:
        self._running.enter_context(self._ringer)
        super().start()

    def ring(self) -> None:
        self._ringer.poke()

    def check(self) -> None:
        with _broker_errors():
            self._redis.ping()

    def top_up(self) -> None:
        # Jobs are counted first: a message that is taken in between then leaves a spare, never a lack.
        if waiting := min(self.store.jobs.count("queued"), MOST_RINGS):
            with _broker_errors():
                for _ in range(waiting - self._redis.llen(QUEUE)):
                    self.celery.send_task(TASK)


@contextmanager
def _broker_errors() -> Iterator[None]:
    try:
        yield
    except (RedisError, KombuError) as error:
        log.warning("broker: %s", error)
        raise UnavailableError("The broker is not answering.") from error
