"""Follows jobs for every open stream and waiting request of this process, with one poll for them all."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from fastapi.sse import format_sse_event

from tensorfill.store.errors import BusyError, UnavailableError
from tensorfill.store.records import Event
from tensorfill.store.store import Store

log = logging.getLogger(__name__)

POLL_SECONDS = 0.025
OUTAGE_POLL_SECONDS = 1.0
RECENT_BATCHES = 32


@dataclass(frozen=True)
class Batch:
    """The events numbered above `after`, up to `last`, ready to send."""

    after: int
    last: int
    text: bytes

    @classmethod
    def of(cls, after: int, events: Sequence[Event]) -> Batch:
        parts = (format_sse_event(data_str=e.data, event=e.kind, id=str(e.number)) for e in events)
        return cls(after, events[-1].number if events else after, b"".join(parts))


@dataclass
class Feed:
    """What is known of one job."""

    last_event: int | None = None  # None until the first poll
    finished: bool = False  # or deleted
    recent: deque[Batch] = field(default_factory=lambda: deque(maxlen=RECENT_BATCHES))
    followers: set[asyncio.Event] = field(default_factory=set)


class Watcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._feeds: dict[str, Feed] = {}
        self._poller: asyncio.Task[None] | None = None
        self.followers = Counter[str]()  # by owner
        self.closed = False

    def check_room(self, owner: str) -> None:
        if self.followers[owner] >= self._store.settings.max_streams:
            limit = self._store.settings.stated("max_streams")
            raise BusyError(
                f"This token has reached its limit of open streams, {limit}. Poll the job instead."
            )

    @contextmanager
    def follow(self, owner: str, job_id: str) -> Iterator[tuple[Feed, asyncio.Event]]:
        """The job's feed, and an event that is set whenever it changes."""
        feed, news = self._feeds.setdefault(job_id, Feed()), asyncio.Event()
        feed.followers.add(news)
        self.followers[owner] += 1
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll_while_followed())
        try:
            yield feed, news
        finally:
            self.followers[owner] -= 1
            feed.followers.remove(news)
            if not feed.followers:
                del self._feeds[job_id]

    async def wait_until_finished(self, owner: str, job_id: str) -> None:
        with self.follow(owner, job_id) as (feed, news):
            while not (feed.finished or self.closed):
                await news.wait()
                news.clear()

    async def batch_after(self, job_id: str, feed: Feed, after: int) -> Batch:
        """The next events. They come from memory if the stream keeps up, and from the database if it is behind."""
        for batch in reversed(feed.recent):
            if batch.after == after:
                return batch
        return await asyncio.to_thread(self._read_batch, job_id, after, feed.last_event or 0)

    def close(self) -> None:
        self.closed = True
        for feed in self._feeds.values():
            for news in feed.followers:
                news.set()

    async def _poll_while_followed(self) -> None:
        while self._feeds:
            try:
                await self._poll()
            except Exception as error:
                if not isinstance(error, UnavailableError):
                    log.exception("could not poll for events")
                await asyncio.sleep(OUTAGE_POLL_SECONDS)
            await asyncio.sleep(POLL_SECONDS)

    async def _poll(self) -> None:
        feeds = dict(self._feeds)
        states = await asyncio.to_thread(self._store.jobs.poll, feeds)
        for job_id, feed in feeds.items():
            finished, last = states.get(job_id, (True, feed.last_event or 0))
            if (finished, last) == (feed.finished, feed.last_event):
                continue
            if len(feed.followers) > 1 and feed.last_event is not None and last > feed.last_event:
                feed.recent.append(await asyncio.to_thread(self._read_batch, job_id, feed.last_event, last))
            feed.finished, feed.last_event = finished, last
            for news in list(feed.followers):
                news.set()
                await asyncio.sleep(0)  # one stream a turn, so that queries get theirs in between

    def _read_batch(self, job_id: str, after: int, last: int) -> Batch:
        return Batch.of(after, self._store.jobs.events(job_id, after, last))
