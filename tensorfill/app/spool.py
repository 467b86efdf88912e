"""Passes a download from the process that makes it to the one that sends it, as numbered files in a folder.

The maker is then free long before a slow client has read it all, and neither side holds it in memory.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tensorfill.store.disk import has_room

_PIECE_BYTES = 2**20
_MOST_WAITING = 256  # pieces; or only one, on a disk that is nearly full
_POLL_SECONDS = 0.005


@dataclass(frozen=True)
class Spool:
    folder: Path

    def write(self, blocks: Iterable[bytes]) -> None:
        pieces = (
            block[at : at + _PIECE_BYTES] for block in blocks for at in range(0, len(block), _PIECE_BYTES)
        )
        for number, piece in enumerate(pieces):
            while self._path(number - (_MOST_WAITING if has_room(self.folder) else 1)).exists():
                time.sleep(_POLL_SECONDS)
            (partial := self.folder / "partial").write_bytes(piece)
            partial.replace(self._path(number))

    async def read(self, making: asyncio.Future[None]) -> AsyncIterator[bytes]:
        """Raises what the maker did."""
        for path in map(self._path, count()):
            while not (is_done := making.done()) and not path.exists():
                await asyncio.wait([making], timeout=_POLL_SECONDS)
            if is_done:
                making.result()
                if not path.exists():
                    return
            yield await asyncio.to_thread(_take, path)

    def _path(self, number: int) -> Path:
        return self.folder / f"piece{number}"


def _take(path: Path) -> bytes:
    piece = path.read_bytes()
    path.unlink()
    return piece
