"""The long-lived parts of an API process, and a request's view of them."""

import asyncio
import threading
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool

from tensorfill.app import tasks
from tensorfill.app.intake.pool import Pool
from tensorfill.app.intake.receiving import Parser, Scratch
from tensorfill.app.metrics import Metrics
from tensorfill.app.watcher import Watcher
from tensorfill.core.local import SignOfLife
from tensorfill.store.disk import tidy_disk
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tensorfill.worker.dispatcher import Dispatcher
from tensorfill.worker.local_pool import LocalPool
from tensorfill.worker.process import compile_kernels

if TYPE_CHECKING:
    from tensorfill.model import Model


class Service:
    def __init__(self, settings: Settings) -> None:
        self.store = Store(settings)
        self.dispatcher = _dispatcher(self.store)
        self.watcher = Watcher(self.store)
        self.sign_of_life = SignOfLife(settings.data_dir)
        tidy_disk(settings)
        self.scratch = Scratch(settings, self.sign_of_life.name)
        self.parser = Parser(settings, self.scratch)
        self.tasks = Pool(settings, partial(tasks.prepare, settings))
        self.metrics = Metrics(self.store, self.watcher)
        self.probe: asyncio.Future[list[BaseException | None]] | None = None

    def start(self) -> None:
        self.dispatcher.start()
        self.parser.start()
        self.tasks.start()
        threading.Thread(
            target=partial(compile_kernels, self.store.settings, queries_only=True), daemon=True
        ).start()


def _dispatcher(store: Store) -> Dispatcher:
    if store.settings.broker_url is None:
        return LocalPool(store)
    from tensorfill.worker.broker import Broker  # Celery is slow to import

    return Broker(store)


@dataclass(frozen=True, slots=True)
class Caller:
    """Who is asking, and of which service."""

    owner: str
    service: Service

    @classmethod
    def of(cls, request: Request) -> Caller:
        return cls(request.scope["owner"], request.app.state.service)

    @property
    def store(self) -> Store:
        return self.service.store

    @property
    def settings(self) -> Settings:
        return self.service.store.settings

    async def model(self, job_id: str) -> Model:
        """The model of one of the caller's jobs, or else the error that says why there is none."""
        models = self.store.models
        return models.peek(self.owner, job_id) or await run_in_threadpool(models.get, self.owner, job_id)


async def _caller(request: Request) -> Caller:
    return Caller.of(request)


CurrentCaller = Annotated[Caller, Depends(_caller)]
