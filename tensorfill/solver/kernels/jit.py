"""The compiler options that every kernel shares."""

import hashlib
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from platformdirs import user_cache_path

from tensorfill.core import observations

_KEPT_SECONDS = 30 * 86_400  # for the compiled kernels of another version, since their last use
# Sums may be reordered and fused, but NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


@cache
def _cache_folder() -> Path | None:
    """A folder for this very source. Numba notices a change to a kernel's file, but not to what it inlines."""
    own = Path(__file__).parent
    # The kernels also use constants from `observations`.
    sources = [
        *sorted(own.glob("*.py")),
        Path(observations.__file__),
    ]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]
    for root in filter(
        None, (numba.config.CACHE_DIR, own / "__pycache__", user_cache_path("tensorfill", False))
    ):
        with suppress(OSError):
            (folder := Path(root, f"kernels-{digest}")).mkdir(parents=True, exist_ok=True)
            (folder / "used").touch()
            for used in Path(root).glob("kernels-*/used"):
                if time.time() - used.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(used.parent, ignore_errors=True)
            return folder
    return None


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    folder = _cache_folder()
    before = numba.config.CACHE_DIR  # The user's own functions keep theirs.
    numba.config.CACHE_DIR = str(folder)
    try:
        return cast(Function, numba.njit(**_OPTIONS | {"cache": folder is not None})(function))
    finally:
        numba.config.CACHE_DIR = before


def subkernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so counts no references."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False, no_cpython_wrapper=True)(function))
