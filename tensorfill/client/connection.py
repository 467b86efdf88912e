"""Requests to a service, tried again through what passes: a restart, a dropped connection, a full queue."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import httpx
from tenacity import AttemptManager, RetryCallState, Retrying, retry_if_exception, wait_exponential

from tensorfill.core import local
from tensorfill.core.errors import InputError, ServiceError, TooLargeError

_PASSING = (429, 502, 503, 504)
_FIRST_CONTACT_SECONDS = 2  # A server that has never answered is more likely absent than restarting.


class Connection:
    def __init__(
        self, url: str, token: str | None, patience: float, transport: httpx.BaseTransport | None
    ) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError("url", f"should look like http://{local.DEFAULT_HOST}:{local.DEFAULT_PORT}")
        self.url, self._patience, self._has_answered = url.rstrip("/"), patience, False
        # Certificates are slow to load, and plain HTTP has no use for them.
        is_secure = address.scheme == "https"
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(600, connect=10),
            transport=transport,
            verify=is_secure,
            trust_env=address.host not in ("localhost", "127.0.0.1", "::1"),  # No proxy sees a local token.
        )

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **request: Any) -> httpx.Response:
        """Only for requests that are safe to repeat."""
        for attempt in self.retrying():
            with attempt, self.stream(method, path, **request) as response:
                response.read()
        return response

    @contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        """One try, for use within an attempt. A file as `content` is sent from its start."""
        if hasattr(request.get("content"), "seek"):
            request["content"].seek(0)
        with self._http.stream(method, path, **request) as response:
            self._has_answered = True
            if not response.is_success:
                raise _refusal(response)
            yield response

    def retrying(self) -> Retrying:
        """`for attempt in retrying(): with attempt: ...` repeats a block until it succeeds or fails for good."""
        return Retrying(
            retry=retry_if_exception(_may_pass),
            wait=wait_exponential(0.1, max=5),
            stop=self._is_out_of_patience,
            retry_error_callback=self._give_up,
        )

    def _is_out_of_patience(self, state: RetryCallState) -> bool:
        if state.attempt_number == 1:  # It counts from the first failure, which may end a long transfer.
            state.start_time = time.monotonic()
        patience = self._patience if self._has_answered else min(self._patience, _FIRST_CONTACT_SECONDS)
        return time.monotonic() + state.upcoming_sleep > state.start_time + patience

    def _give_up(self, state: RetryCallState) -> NoReturn:
        error = state.outcome.exception() if state.outcome else None
        if isinstance(error, ServiceError):
            raise error
        raise ServiceError(f"The service at {self.url} does not answer ({error}). Is it running?") from error


def renew_patience(attempt: AttemptManager) -> None:
    """The attempt has made progress, so its failure will count as the first."""
    attempt.retry_state.attempt_number = 1


def _may_pass(error: BaseException) -> bool:
    is_lost = isinstance(error, httpx.TransportError)
    return is_lost or (isinstance(error, ServiceError) and error.status in _PASSING)


def _refusal(response: httpx.Response) -> Exception:
    """The error that the same call would raise locally, where there is one."""
    response.read()
    problem: dict[str, Any] = {}
    with suppress(ValueError, TypeError):
        problem = dict(response.json())
    detail = str(
        problem.get("detail") or f"The service answered {response.status_code} {response.reason_phrase}."
    )
    if field := problem.get("field"):
        kind = TooLargeError if response.status_code == 413 else InputError
        return kind(field, detail.removeprefix(f"{field}: "), problem.get("rows", ()))
    hint = " Pass a token, or set TENSORFILL_TOKEN." * (response.status_code == 401)
    return ServiceError(detail + hint, response.status_code)
