"""Where a server on this machine keeps its data, its token and its address, so that clients find them."""

import os
from pathlib import Path

from platformdirs import user_data_path

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
TOKEN_FILE = "token"
URL_FILE = "url"


def data_dir() -> Path:
    """`TENSORFILL_DATA_DIR`, or else the platform's place for a user's data."""
    chosen = os.environ.get("TENSORFILL_DATA_DIR")
    return Path(chosen).expanduser() if chosen else user_data_path("tensorfill", appauthor=False)


def server_url() -> str:
    """`TENSORFILL_URL`, or else the address of the last server to use the data folder."""
    return os.environ.get("TENSORFILL_URL") or _read(URL_FILE) or f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"


def find_token(url: str) -> str | None:
    """`TENSORFILL_TOKEN`, or else the data folder's token, which goes to that folder's own server only."""
    if token := os.environ.get("TENSORFILL_TOKEN"):
        return token
    own = _read(URL_FILE)
    is_own = url.rstrip("/").replace("//localhost:", f"//{DEFAULT_HOST}:") == own
    return _read(TOKEN_FILE) if is_own else None


def _read(name: str) -> str | None:
    try:
        return (data_dir() / name).read_text().strip()
    except FileNotFoundError:
        return None
