"""How long the client keeps trying, against a scripted service."""

import itertools

import httpx
import pytest

from tensorfill import Client, ServiceError
from tensorfill.core.report import Progress
from tests.support.clock import Clock

DONE = b"event: done\ndata: {}\nid: 99\n\n"


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def scripted(answer):
    return Client("http://127.0.0.1:1", "t", patience=60, transport=httpx.MockTransport(answer))


def refuse(_):
    raise httpx.ConnectError("refused")


def progress(number):
    fields = dict.fromkeys(Progress.model_fields, 0.0) | {"iteration": number, "ranks": [1]}
    data = Progress.model_construct(**fields | {"phase": "fit"}).model_dump_json()
    return f"event: progress\ndata: {data}\nid: {number}\n\n".encode()


def test_a_server_that_never_answered_gets_two_seconds(clock):
    with pytest.raises(ServiceError, match=r"does not answer \(refused\)"):
        scripted(refuse).delete("a")
    assert 1 < clock.elapsed <= 2


def test_a_server_that_has_answered_gets_the_whole_patience(clock):
    answers = [httpx.Response(204)]
    client = scripted(lambda request: answers.pop() if answers else refuse(request))
    client.delete("a")
    with pytest.raises(ServiceError, match="does not answer"):
        client.delete("a")
    assert 55 < clock.elapsed <= 60


@pytest.mark.parametrize(("status", "is_repeated"), [(429, True), (503, True), (409, False), (500, False)])
def test_only_a_refusal_that_may_pass_is_repeated(clock, status, is_repeated):
    with pytest.raises(ServiceError, match="not now") as refusal:
        scripted(lambda _: httpx.Response(status, json={"detail": "not now"})).delete("a")
    assert (refusal.value.status, clock.elapsed > 0) == (status, is_repeated)


def test_patience_counts_from_the_first_failure(clock):
    def fail_late_once(request):
        if clock.elapsed:
            return httpx.Response(204)
        clock.advance(300)
        return refuse(request)

    scripted(fail_late_once).delete("a")


def test_a_stream_resumes_after_its_last_whole_event_for_as_long_as_it_advances(clock):
    def one_and_a_half_events(request):
        clock.advance(50)
        number = int(request.headers["Last-Event-ID"]) + 1
        rest = DONE if number == 5 else progress(number + 1)[:-1]
        return httpx.Response(200, content=progress(number) + rest)

    assert [step.iteration for step in scripted(one_and_a_half_events).watch("a")] == [1, 2, 3, 4, 5]


def test_a_keep_alive_renews_the_patience(clock):
    def queued_for_long(_):
        clock.advance(50)
        return httpx.Response(200, content=DONE if clock.elapsed > 300 else b": ping\n\n")

    assert list(scripted(queued_for_long).watch("a")) == []


def test_streams_that_bring_nothing_use_the_patience_up(clock):
    with pytest.raises(ServiceError, match="ended early"):
        list(scripted(lambda _: httpx.Response(200)).watch("a"))
    assert 55 < clock.elapsed <= 60


def test_a_watcher_may_leave_early(clock):
    steps = scripted(lambda _: httpx.Response(200, content=map(progress, itertools.count(1)))).watch("a")
    assert next(steps).iteration == 1
    steps.close()
    assert clock.elapsed == 0
