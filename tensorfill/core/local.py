"""Where a server on this machine keeps its data, its token and its address, so that clients find them."""

import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_data_path

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
TOKEN_FILE = "token"
_URL_FILE, _SERVER_FILE = "url", "server"  # of the last server to start: its address, and its name
_LOCKS = "running"


def data_dir() -> Path:
    """`TENSORFILL_DATA_DIR`, or else the platform's place for a user's data."""
    chosen = os.environ.get("TENSORFILL_DATA_DIR")
    return Path(chosen).expanduser() if chosen else user_data_path("tensorfill", appauthor=False)


def server_url() -> str:
    """`TENSORFILL_URL`, or else the address of the server that runs on the data folder."""
    return os.environ.get("TENSORFILL_URL") or _own_url() or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def find_token(url: str) -> str | None:
    """`TENSORFILL_TOKEN`, or else the data folder's token, which goes to that folder's own server only."""
    if token := os.environ.get("TENSORFILL_TOKEN"):
        return token
    own = _own_url()
    is_own = url.rstrip("/").replace("//localhost:", f"//{DEFAULT_HOST}:") == own
    return _read(TOKEN_FILE) if is_own else None


def sign_in_link(url: str, token: str) -> str:
    return f"{url}/?token={quote(token)}"


class SignOfLife:
    """A lock that a server holds while it runs. The system lets it go however the process ends."""

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock

        self._folder, self.name = folder, secrets.token_hex(8)
        self._lock = FileLock(folder / _LOCKS / self.name, thread_local=False)
        with suppress(OSError):  # On a full disk it must still start, so that jobs can be deleted.
            self._lock.acquire()

    def announce(self, url: str) -> None:
        (self._folder / _URL_FILE).write_text(url)
        (self._folder / _SERVER_FILE).write_text(self.name)

    def withdraw(self) -> None:
        with suppress(OSError):
            if (self._folder / _SERVER_FILE).read_text() == self.name:
                (self._folder / _URL_FILE).unlink()


def is_running(folder: Path, name: str) -> bool:
    """Whether the `SignOfLife` of that name is held. Another process that asks may hold it for a moment."""
    from filelock import FileLock, Timeout

    try:
        if (path := folder / _LOCKS / name).is_file():
            FileLock(path).acquire(timeout=0.005, poll_interval=0.001).lock.release()
    except Timeout:
        return True
    return False


def forget_the_dead(folder: Path) -> None:
    """A lock that is new may be about to be taken."""
    for path in (folder / _LOCKS).glob("*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > 60 and not is_running(folder, path.name):
                path.unlink()


def _own_url() -> str | None:
    """A killed server leaves its address behind, and whoever has that port now must not get the token."""
    return _read(_URL_FILE) if is_running(data_dir(), _read(_SERVER_FILE) or "") else None


def _read(name: str) -> str | None:
    try:
        return (data_dir() / name).read_text().strip()
    except FileNotFoundError:
        return None
