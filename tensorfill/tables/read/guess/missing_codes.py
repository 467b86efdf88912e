"""Numbers that stand for a gap, such as -200, -9999 and 1e20: those that the user names, and likely ones."""

import re
from dataclasses import dataclass

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.tables.account import counted
from tensorfill.tables.read.numbers import HUGE, blank_codes
from tensorfill.tables.read.questions import about_missing

_NINES = re.compile(r"-9(\.9+)?|-?9{2,}(\.9+)?|-?(7{4,}|8{4,})")
_LARGEST_INTEGERS = {
    sign * 2.0**bits - less for bits in (15, 16, 31, 32) for sign in (1, -1) for less in (0, 1)
}
_FEW = 3  # a number with no other mark of a code must occur this often
_VARIED = 5  # with fewer distinct values than this, nothing stands out
_GLANCE = 4096
_MOST_CODES = 8


@dataclass(frozen=True)
class MissingCodes:
    """The `missing` option."""

    numbers: tuple[float, ...]
    words: frozenset[str]
    trusted: bool  # every other number is data

    @classmethod
    def parse(cls, option: list[str], decimal: str = ".") -> MissingCodes:
        """Where numbers have a decimal comma, a comma between two digits is one."""
        numbers, words = [], set()
        for word in option:
            for code in re.split(r"(?<!\d),|,(?!\d)" if decimal == "," else ",", word):
                try:
                    numbers += [float(part) for part in _split_if_several(code)]
                except ValueError:
                    words.add(code.strip().lower())
        return cls(tuple(numbers), frozenset(words - {""}), "none" in words)

    @property
    def texts(self) -> frozenset[str]:
        """What stands for a gap in a column of text."""
        return self.words - {"none"} | {_spell(number) for number in self.numbers if abs(number) > 9}

    def blank(self, values: Floats) -> tuple[Floats, list[str]]:
        """`values` (rows x quantities) with NaN for each code, and a note for each."""
        values, counts = blank_codes(values, self.numbers)
        found = zip(self.numbers, counts, strict=True)
        return values, [f"Read {_spell(code)} as missing, in {counted(n, 'cell')}." for code, n in found]

    def refuse_likely(self, values: Floats, lows: Floats, highs: Floats) -> None:
        """Ask about all the likely codes among `values`, whose columns have these least and greatest values."""
        found: dict[str, int] = {}
        while (
            not self.trusted
            and len(found) < _MOST_CODES
            and (code := _find_code(values, lows, highs)) is not None
        ):
            found[_spell(code)], values = (
                int((values == code).sum()),
                np.where(values == code, np.nan, values),
            )
            lows, highs = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        if found:
            first, *others = (
                f"{code} is likely a code for missing (in {counted(n, 'cell')})" for code, n in found.items()
            )
            finding = ", and ".join([f"{first}, as it stands apart from the other values", *others])
            raise about_missing(finding, list(found))


def _split_if_several(code: str) -> list[str]:
    """One comma is a decimal comma. More can only be a list."""
    return code.split(",") if code.count(",") > 1 else [code.replace(",", ".")]


def _spell(code: float) -> str:
    return f"{code:.0f}" if code.is_integer() and abs(code) < 1e15 else f"{code:.7g}".replace("e+", "e")


def _is_customary(code: float) -> bool:
    return abs(code) >= HUGE or code in _LARGEST_INTEGERS or _NINES.fullmatch(_spell(code)) is not None


def _find_code(values: Floats, lows: Floats, highs: Floats) -> float | None:
    """A code is the least or greatest value of a column. Unless it is a customary one, of the table too."""
    if np.isnan(lows).all():
        return None
    for ends, outermost in ((lows, np.nanmin(lows)), (highs, np.nanmax(highs))):
        for code in np.unique(ends[np.isfinite(ends) & (ends != 0)]).tolist():
            if _is_customary(code) or (code == outermost and code.is_integer()):
                columns = np.flatnonzero(ends == code)
                # A column of large positive numbers is only in other units.
                is_odd_anywhere = code < 0 or _is_customary(code) or values.shape[1] == 1
                pooled = values.ravel(order="K") if code == outermost and is_odd_anywhere else None
                alone = [values[:, column] for column in columns[:50]] if values.shape[1] > 1 else []
                votes = sum(_stands_apart(column, code) for column in alone)
                # Among many short columns, one will look odd by chance.
                if 3 * votes > len(alone) or (pooled is not None and _stands_apart(pooled, code)):
                    return float(code)
    return _piled_up(values)


def _piled_up(values: Floats) -> float | None:
    """A customary negative code among values that hardly repeat, wherever in their range it lies."""
    glance = values[:: max(1, values.size // (4 * _GLANCE)) | 1]
    numbers, counts = np.unique(glance[glance <= -99], return_counts=True)
    if len(counts) < _VARIED or not _is_customary(code := float(numbers[counts.argmax()])):
        return None
    return code if counts.max() >= _VARIED * np.sort(counts)[-2] else None


def _stands_apart(values: Floats, code: float) -> bool:
    glance = values[:: max(1, len(values) // _GLANCE) | 1]
    rest = _others(glance, code)
    if len(rest) and not _is_far(rest, code):
        return False  # More values could only narrow the distance.
    rest, count = _others(values, code), np.count_nonzero(values == code)
    if not len(rest) or not _is_far(rest, code):
        return False
    distance, span = np.abs(rest - code).min(), np.ptp(rest)
    varied = len(np.unique(rest[:_GLANCE])) >= _VARIED or len(np.unique(rest)) >= _VARIED
    if abs(code) >= HUGE:
        return bool(np.abs(rest).max() < 1e-6 * abs(code))
    if _is_customary(code) and abs(code) >= 99 and (code < 0 or count >= _FEW or distance > 3 * span):
        return bool(varied or abs(code) >= 999)
    if count < _FEW or not varied:
        return False
    if code == -1 and rest.min() == 0 and (rest == np.round(rest)).all():
        return bool(count > np.count_nonzero(rest == 0))  # Otherwise it may be the tail of whole numbers.
    return bool(code < 0 or (distance > 3 * span and code % 10 in (0, 9)))


def _others(values: Floats, code: float) -> Floats:
    """Leaves out NaN, the code, and any sister codes, such as -98 beside -99. Varied values near it are data."""
    distances = np.abs(values - code)
    is_near = (distances > 0) & (distances <= 0.03 * abs(code))
    has_sisters = _is_customary(code) and len(np.unique(values[is_near])) < _VARIED
    return values[(distances > 0) & ~(is_near & has_sisters)]


def _is_far(rest: Floats, code: float) -> bool:
    """Further from the rest than they span, or by far the most negative. A customary code need not be as far."""
    low, high = rest.min(), rest.max()
    if _is_customary(code) and code <= -99 and code < 2 * min(low, 0):
        return True
    return bool(max(low - code, code - high) > high - low or code < 10 * min(low, 0))
