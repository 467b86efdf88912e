"""The files that the page loads: ours from `static`, and Plotly's script from its installed package."""

import gzip
import hashlib
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

PLOTLY = "plotly.js"
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@cache
def assets() -> dict[str, bytes]:
    folder = Path(__file__).with_name("static")
    ours = sorted(path for path in folder.rglob("*") if path.suffix in MEDIA_TYPES)
    plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in ours} | {
        PLOTLY: plotly.read_bytes()
    }


@cache
def compressed(name: str) -> bytes:
    return gzip.compress(assets()[name], compresslevel=3)


@cache
def assets_url() -> str:
    """An address that changes with any file, so browsers may cache the files for ever and never mix two versions."""
    return f"/static/dashboard/{hashlib.sha256(b''.join(assets().values())).hexdigest()[:12]}"
