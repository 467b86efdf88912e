"""A short way to one entry of a loaded model.

Routing and dependencies cost FastAPI several times what the answer does. Whatever is at all
unusual, every error included, goes on to the entry route, which remains the definition.
"""

import re
import time
from typing import TYPE_CHECKING
from urllib.parse import parse_qs

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tensorfill.app.answers import entry_response
from tensorfill.app.selection import one_cell, select
from tensorfill.app.service import Service

if TYPE_CHECKING:
    from tensorfill.model import Model

_PATH = re.compile(r"/v1/jobs/(\w+)/entry")
_FLAGS = {"true": True, "false": False}


class EntryShortcut:
    """Middleware, which must come after `Access`."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._models = app, service.store.models
        self._seconds = service.metrics.query_seconds["entry"]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()
        path = scope["method"] == "GET" and _PATH.fullmatch(scope["path"])
        model = path and self._models.peek(scope["owner"], path[1])
        response = _answer(model, scope["query_string"]) if model else None
        if response is not None:
            self._seconds.observe(time.perf_counter() - began)
        await (response or self._app)(scope, receive, send)


def _answer(model: Model, query: bytes) -> Response | None:
    try:
        given = parse_qs(query.decode("ascii"), keep_blank_values=True)
        cell = one_cell(select(model, given["index"][-1] if "index" in given else None, given.get("labels")))
        level = float(given["level"][-1]) if "level" in given else None
        return entry_response(model.query(cell, level, "denoise" in given and _FLAGS[given["denoise"][-1]]))
    except KeyError, ValueError:
        return None
