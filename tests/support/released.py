"""The archives of what earlier releases stored, and how answers are held to theirs."""

import io
import json
import re
import tarfile
from functools import cache

import numpy as np
import pytest

from tests.support.manual import ROOT

ARCHIVES = ROOT / "tests/released"
VERSIONS = sorted(path.name.removesuffix(".tar.xz") for path in ARCHIVES.glob("*.tar.xz"))
# Processors differ in the last digits of a sum.
ROUNDING = 1e-6
_ESTIMATE = re.compile(rb"(-?\d+[.,]\d{7,}(?:e-?\d+)?)")


@cache
def released_files(version):
    """{path: content}"""
    with tarfile.open(ARCHIVES / f"{version}.tar.xz") as archive:
        return {m.name.removeprefix("./"): archive.extractfile(m).read() for m in archive if m.isfile()}


def released_answers(version):
    return json.loads(released_files(version)["answers.json"])


def unpack_data_folder(version, folder):
    for name, content in released_files(version).items():
        if name.startswith("data/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def assert_holds(answer, old, tolerance=ROUNDING):
    """An answer may have gained fields since."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert_holds(answer[name], value, tolerance)
    elif isinstance(old, list):
        for pair in zip(answer, old, strict=True):
            assert_holds(*pair, tolerance)
    else:
        assert answer == (pytest.approx(old, rel=tolerance) if isinstance(old, float) else old)


def assert_same_download(content, old, encoding=None):
    """Byte for byte, but for the last digits of the estimates, and for the `encoding` of a text."""
    if old.startswith(b"\x93NUMPY"):
        array, old_array = np.load(io.BytesIO(content)), np.load(io.BytesIO(old))
        np.testing.assert_allclose(array, old_array, rtol=ROUNDING, strict=True)
        return
    content = content.decode(encoding or "utf-8").encode()
    pieces, old_pieces = _ESTIMATE.split(content), _ESTIMATE.split(old)
    assert pieces[::2] == old_pieces[::2]
    numbers = ([float(piece.replace(b",", b".")) for piece in each[1::2]] for each in (pieces, old_pieces))
    np.testing.assert_allclose(*numbers, rtol=ROUNDING)


def assert_same_cells(content, old):
    """For a job of cells, whose estimates may now be written with fewer digits."""
    for line, old_line in zip(content.splitlines(), old.splitlines(), strict=True):
        (cell, _, value), (old_cell, _, old_value) = line.rpartition(b","), old_line.rpartition(b",")
        last_digit = 10.0 ** -len(value.partition(b".")[2])
        assert cell == old_cell
        assert value == old_value or float(value) == pytest.approx(float(old_value), ROUNDING, last_digit / 2)
