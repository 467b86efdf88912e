"""What Prometheus sees. Figures about jobs are the whole deployment's; the others are this process's."""

from collections.abc import Iterator
from contextlib import suppress

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from tensorfill.app.watcher import Watcher
from tensorfill.store import outcomes
from tensorfill.store.errors import UnavailableError
from tensorfill.store.store import Store

QUERY_BUCKETS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)


class Metrics:
    def __init__(self, store: Store, watcher: Watcher) -> None:
        self.registry = registry = CollectorRegistry()
        registry.register(_JobCollector(store))
        ProcessCollector(registry=registry)
        streams = Gauge("tensorfill_open_streams", "Event streams and waiting requests.", registry=registry)
        streams.set_function(lambda: sum(list(watcher.followers.values())))
        seconds = Histogram(
            "tensorfill_query_seconds", "Time to answer.", ["route"], registry=registry, buckets=QUERY_BUCKETS
        )
        self.query_seconds = {route: seconds.labels(route) for route in ("entry", "query", "slice")}


class _JobCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        with suppress(UnavailableError):  # the process's own figures matter most in an outage
            yield from self._collect()

    def _collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "tensorfill_jobs_queued", "The queue's depth.", self._store.jobs.count("queued")
        )
        yield GaugeMetricFamily("tensorfill_jobs_running", "Jobs at work.", self._store.jobs.count("running"))
        ended = CounterMetricFamily("tensorfill_jobs_finished", "Jobs by how they ended.", labels=["status"])
        durations = HistogramMetricFamily(
            "tensorfill_job_seconds", "Last attempts' times.", labels=["status"]
        )
        for status in ("succeeded", "failed", "cancelled"):
            counts, seconds = outcomes.durations(self._store.database, status)
            ended.add_metric([status], counts[-1])
            bounds = map(floatToGoString, outcomes.BUCKET_SECONDS)
            durations.add_metric([status], list(zip(bounds, counts, strict=True)), seconds)
        yield from (ended, durations)
