"""What the user is told when a library cannot read a file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tensorfill.core.axes import quote
from tensorfill.core.errors import InputError, TensorfillError

# Libraries have no common exception for a broken file, so it is known by their words.
_DAMAGE = re.compile(
    r"BadZipFile|EOF|truncat|corrupt|checksum|CRC|signature|magic|end with PAR1|end of (file|data|stream)"
    r"|could not read bytes|failed to read all|cannot reshape|buffer size|decompress|out of specification",
    re.I,
)
_PATH = re.compile(r"(?<![\w/])(/|[A-Za-z]:\\)[^\s'\"]*[/\\][^\s'\"]*")


def unreadable(kind: str, error: BaseException) -> InputError:
    """Only a file that shows damage is called damaged. A sound one may hold what the library cannot read."""
    words = _PATH.sub("…", str(error).strip().partition("\n")[0])
    if _DAMAGE.search(f"{type(error).__name__} {words}"):
        return InputError("file", f"is damaged, cut short, or not {kind}")
    problem = f"could not be read as {kind}; the library that reads it said {quote(words or type(error).__name__, 200)}"
    return InputError("file", problem)


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Libraries that parse binary formats raise every kind of exception, and some panic."""
    try:
        yield
    except BaseException as error:
        is_failure = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not is_failure or isinstance(error, TensorfillError | MemoryError | ImportError):
            raise
        raise unreadable(kind, error) from error
