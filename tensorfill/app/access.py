"""Who may ask. Every path needs a token, or the cookie that a browser swaps one for, unless listed here."""

import hashlib
from collections.abc import Mapping
from html import escape
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tensorfill.app.dashboard.pages import render
from tensorfill.app.dashboard.policy import page_headers
from tensorfill.app.problems import problem

OPEN_PATHS = frozenset({"/healthz", "/readyz", "/docs", "/openapi.json"})
OPEN_PREFIX = "/static/"
API_PREFIXES = ("/v1/", "/metrics")
SIGN_OUT = ("POST", "/sign-out")
COOKIE_SECONDS = 30 * 86_400
CHALLENGE = {"WWW-Authenticate": "Bearer"}


class Access:
    """Middleware that refuses strangers, and sets `scope["owner"]` for everyone else."""

    def __init__(self, app: ASGIApp, tokens: Mapping[str, str]) -> None:
        self._app = app
        # Looked up by digest, so that the time a lookup takes says nothing about a token.
        self._by_token = {_digest(token.encode()): owner for token, owner in tokens.items()}
        self._by_cookie = {_digest(_cookie_value(token).encode()): owner for token, owner in tokens.items()}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["path"] in OPEN_PATHS or scope["path"].startswith(OPEN_PREFIX)
        answer = None if is_open else self._admit(scope)
        await (answer or self._app)(scope, receive, send)

    def _admit(self, scope: Scope) -> Response | None:
        for name, value in scope["headers"]:
            if name == b"authorization" and value[:7].lower() == b"bearer ":
                scope["owner"] = self._by_token.get(_digest(value[7:].strip()))
                return None if scope["owner"] is not None else problem(401, "The token is wrong.", CHALLENGE)
        request = Request(scope)
        is_page = request.method == "GET" and not scope["path"].startswith(API_PREFIXES)
        if is_page and request.headers.get("x-forwarded-prefix", "").strip("/"):
            return problem(
                404, "The dashboard does not work under a sub-path. Give it a host name or a port of its own."
            )
        if is_page and "token" in request.query_params:
            return self._sign_in(request)
        scope["owner"] = self._by_cookie.get(_digest(request.cookies.get(_cookie_name(request), "").encode()))
        if scope["owner"] is not None:
            if not _is_own_origin(request):
                return problem(403, "The cookie works only from this site.")
            return _sign_out(request) if (request.method, scope["path"]) == SIGN_OUT else None
        if is_page and "text/html" in request.headers.get("accept", ""):
            return _sign_in_page(request, "Open the link that the server printed, or enter your token.")
        return problem(401, "Send the server's token as 'Authorization: Bearer TOKEN'.", CHALLENGE)

    def _sign_in(self, request: Request) -> Response:
        """Swap the token in a link for a cookie, and take it out of the address bar."""
        token = request.query_params["token"].strip()
        if _digest(token.encode()) not in self._by_token:
            return _sign_in_page(request, "That token is wrong. Try again.")
        rest = urlencode(_rest_of_query(request))
        path = "/" + quote(request.scope["path"].lstrip("/"))  # two slashes would name another host
        response = RedirectResponse(f"{path}?{rest}" if rest else path, 303, {"Cache-Control": "no-store"})
        secure = request.scope["scheme"] == "https"
        response.set_cookie(
            _cookie_name(request), _cookie_value(token), COOKIE_SECONDS, secure=secure, httponly=True
        )
        return response


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


def _cookie_value(token: str) -> str:
    return _digest(f"cookie:{token}".encode()).hex()


def _cookie_name(request: Request) -> str:
    """Browsers share cookies among a host's ports, so each port has its own name."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"tensorfill-{port}" if port.isascii() and port.isdigit() else "tensorfill"


def _is_own_origin(request: Request) -> bool:
    """SameSite does not tell ports apart. Browsers send Origin with every request that can change things."""
    origin = request.headers.get("origin")
    if origin is None:
        return request.method in ("GET", "HEAD")
    return origin.partition("://")[2] == request.headers.get("host")


def _rest_of_query(request: Request) -> list[tuple[str, str]]:
    return [pair for pair in request.query_params.multi_items() if pair[0] != "token"]


def _sign_in_page(request: Request, message: str) -> Response:
    """The sign-in page. Its form carries the link's query on, so that a shared cell or comparison is not lost."""
    kept = "".join(
        f'<input type="hidden" name="{escape(name)}" value="{escape(value)}">'
        for name, value in _rest_of_query(request)
    )
    return HTMLResponse(render("sign-in.html", message=message, kept=kept), 401, CHALLENGE | page_headers())


def _sign_out(request: Request) -> Response:
    response = Response(status_code=204)
    response.delete_cookie(_cookie_name(request), secure=request.scope["scheme"] == "https", httponly=True)
    return response
