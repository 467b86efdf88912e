"""The dispatcher for many machines: rings for Celery workers through Redis."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from celery import Celery
from kombu.exceptions import KombuError
from redis import AuthenticationError, Redis, RedisError

from tensorfill.store.addresses import broker_options
from tensorfill.store.errors import MisconfiguredError, UnavailableError
from tensorfill.store.store import Store
from tensorfill.worker.dispatcher import SWEEP_SECONDS, Dispatcher
from tensorfill.worker.repeater import Repeater

log = logging.getLogger(__name__)

QUEUE = "tensorfill"
TASK = "tensorfill.run_job"
MOST_RINGS = 200


def make_celery(options: Mapping[str, Any]) -> Celery:
    """`options` are those of `redis.Redis`."""
    for name in [name for name in os.environ if name.startswith("CELERY_")]:  # They would overrule these.
        del os.environ[name]
    user, password = (quote(options[name] or "", safe="") for name in ("username", "password"))
    host = f"[{options['host']}]" if ":" in options["host"] else options["host"]
    app = Celery("tensorfill", broker=f"redis://{user}:{password}@{host}:{options['port']}/{options['db']}")
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_use_ssl={name: value for name, value in options.items() if name.startswith("ssl_")} or False,
        broker_transport_options={
            name: value for name, value in options.items() if name.startswith("socket_")
        },
        broker_connection_max_retries=None,
    )
    return app


class Broker(Dispatcher):
    """Keeps one message in Redis for each queued job, whatever Redis forgets."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        options = broker_options(store.settings)
        self.celery, self._redis = make_celery(options), Redis(**options)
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
        if isinstance(error, AuthenticationError) or "CERTIFICATE_VERIFY_FAILED" in str(error):
            problem = (
                "refuses the password"
                if isinstance(error, AuthenticationError)
                else "has a certificate that is not trusted"
            )
            raise MisconfiguredError(f"The broker {problem}. Check TENSORFILL_BROKER_URL.") from error
        raise UnavailableError("The broker is not answering.") from error
