"""Starts the service under uvicorn, tells the user how to reach it, and stops it in order."""

import asyncio
import gc
import shlex
import socket
import sys
import tempfile
from contextlib import suppress
from functools import partial

import uvicorn
from anyio.to_thread import current_default_thread_limiter

from tensorfill.app.api import create_app
from tensorfill.app.protocol import Protocol
from tensorfill.app.service import Service
from tensorfill.app.tokens import read_tokens
from tensorfill.core import local
from tensorfill.core.errors import InputError
from tensorfill.store.settings import Settings
from tensorfill.worker.process import start_logging

GRACE_SECONDS = 5
OPEN_FILES = 65_536
THREADS = 256  # so that requests which wait for a silent storage leave enough for the others
# How long a thread may keep the event loop waiting for the GIL. Python's own 5 ms is many queries long.
SWITCH_SECONDS = 0.0002


def run_server(settings: Settings, host: str, port: int) -> None:
    start_logging()
    sys.setswitchinterval(SWITCH_SECONDS)
    _allow_many_connections()
    with _listen(host, port) as listener:
        service = Service(settings)
        tempfile.tempdir = str(settings.scratch_dir)  # for forms: the system's may be small, or in memory
        service.store.migrate()
        tokens = read_tokens(settings)
        config = uvicorn.Config(
            create_app(service, tokens),
            log_config=None,
            access_log=False,  # the sign-in link holds the token
            http=partial(Protocol, settings.stall_seconds),  # type: ignore[arg-type]
            lifespan="off",
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        own_token = None if settings.token or settings.tokens else next(iter(tokens))
        _Server(config, service, _url(host, listener.getsockname()[1]), own_token).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service, url: str, own_token: str | None) -> None:
        super().__init__(config)
        self._service, self._url, self._own_token = service, url, own_token

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        with suppress(OSError):  # on a full disk it must still start, so that jobs can be deleted
            self._service.sign_of_life.announce(self._url)
        current_default_thread_limiter().total_tokens = THREADS
        self._service.start()
        await super().startup(sockets)
        gc.freeze()  # a full collection would otherwise walk every imported module, and stall requests
        print(_welcome(self._service.store.settings, self._url, self._own_token), flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Jobs are handed back and streams are ended first, because uvicorn waits for open requests."""
        self._service.sign_of_life.withdraw()
        self._service.watcher.close()
        await asyncio.to_thread(self._service.dispatcher.stop)
        await super().shutdown(sockets)
        self._service.parser.close()
        self._service.tasks.close()


def _allow_many_connections() -> None:
    """The usual soft limit on open files, 256 or 1,024, is below the limit on streams."""
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError("--port", f"cannot listen on {host}:{port}: {error.strerror}") from None


def _url(host: str, port: int) -> str:
    host = {"0.0.0.0": local.DEFAULT_HOST, "localhost": local.DEFAULT_HOST, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _welcome(settings: Settings, url: str, own_token: str | None) -> str:
    """Shows a token only if the server made it, and only on a terminal. A log must not hold one."""
    if own_token is None:
        link, header = f"{url}/", '"Authorization: Bearer $TENSORFILL_TOKEN"'
    elif sys.stdout.isatty():
        link, header = local.sign_in_link(url, own_token), shlex.quote(f"Authorization: Bearer {own_token}")
    else:
        link = f"{url}/  (`tensorfill token --link` prints a link that signs you in)"
        header = f'"Authorization: Bearer $(cat {shlex.quote(str(settings.data_dir / local.TOKEN_FILE))})"'
    return (
        f"Tensorfill is running, with its data in {settings.data_dir}\n"
        f"  Dashboard:  {link}\n"
        f"  API:        curl -H {header} {url}/v1/jobs\n"
        f"  Reference:  {url}/docs"
    )
