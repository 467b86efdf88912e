"""How 0.1.0 took a source's text to the labels that it recorded."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import accumulate, pairwise, product

import polars as pl

from tensorfill.core.axes import Axis
from tensorfill.tables.plan import AxisPlan
from tensorfill.tables.read.spellings import as_text, joined

_EPOCH, _SERIAL_EPOCH = datetime(1970, 1, 1), 25_569
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = re.compile(
    r"t?(\d\d?):(\d\d?)(?::(\d\d?(?:\.\d+)?))? ?([ap]m)? ?(?:z|utc|gmt|([+-])(\d\d):?(\d\d)?)?$"
)


def recorded_axis(axis: Axis, columns: pl.DataFrame) -> AxisPlan:
    """`columns` are the axis's own, in which a row may be blank."""
    texts = pl.DataFrame([as_text(cells).str.strip_chars() for cells in columns])
    texts = texts.filter(pl.all_horizontal(pl.all() != "")).unique(maintain_order=True)
    spelled, labels = joined(texts.get_columns()), pl.Series(axis.labels, dtype=pl.String)
    is_label = spelled.is_in(labels.implode())
    if texts.width > 1 and not is_label.any():
        return AxisPlan(is_calendar=True)
    aliases: dict[str, int] = {}
    if not is_label.all():
        index_of = dict(zip(_tidy(labels), range(len(labels)), strict=True))
        others = spelled.filter(~is_label)
        aliases = {
            text: index_of[tidy] for text, tidy in zip(others, _tidy(others), strict=True) if tidy in index_of
        }
        if len(aliases) < others.n_unique():
            aliases |= _same_times(axis, texts.filter(is_label).rows(), texts.filter(~is_label).rows())
    skipped = labels.filter(~labels.is_in(spelled.implode()))
    added = _split(skipped.to_list(), texts.rows()) if texts.width > 1 and len(skipped) else []
    return AxisPlan(aliases=aliases, added=added)


def _tidy(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFC").str.replace_all(r"\s+", " ")


def _split(labels: list[str], given: Sequence[Sequence[str]]) -> list[list[str]]:
    """Each column's part of labels that no row has, with as many words as that column has in the given rows."""
    shapes = Counter(tuple(len(text.split(" ")) for text in row) for row in given).most_common()
    rows = []
    for words in (label.split(" ") for label in labels):
        counts = next((shape for shape, _ in shapes if sum(shape) == len(words)), shapes[0][0])
        cuts = [0, *accumulate(counts[:-1]), len(words)]
        rows.append([" ".join(words[start:end]) for start, end in pairwise(cuts)])
    return [list(column) for column in zip(*rows, strict=True)]


def _same_times(
    axis: Axis, labelled: Sequence[Sequence[str]], others: Sequence[Sequence[str]]
) -> dict[str, int]:
    """The index of each other spelling of a time. The recorded instants show how the parts are ordered."""
    index_of = {label: index for index, label in enumerate(axis.labels or ())}
    indices = [index_of[" ".join(row)] for row in labelled]
    recorded = None if axis.instants is None else axis.instants[indices].tolist()
    for is_day_first, dotted in product((True, False), (None, *range(len(labelled[0])))):
        instants = list(_instants(labelled, is_day_first, dotted))
        if None not in instants and recorded in (None, instants):
            known = dict(zip(instants, indices, strict=True))
            found = zip(others, _instants(others, is_day_first, dotted), strict=True)
            return {" ".join(row): known[instant] for row, instant in found if instant in known}
    return {}


def _instants(rows: Sequence[Sequence[str]], is_day_first: bool, dotted: int | None) -> Iterator[int | None]:
    """Microseconds since 1970. The column `dotted` has a clock with points in it, such as 18.00.00."""
    for row in rows:
        instant = None
        with suppress(ValueError, OverflowError):
            texts = (text.replace(".", ":") if n == dotted else text.lower() for n, text in enumerate(row))
            instant = sum((_time(text, is_day_first) for text in texts), timedelta()) // timedelta(
                microseconds=1
            )
        yield instant


def _time(text: str, is_day_first: bool) -> timedelta:
    if not (clock := _CLOCK.search(text)):
        return _date(text, is_day_first)
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "pm")
    zone = timedelta(hours=int(zone_hours), minutes=int(zone_minutes)) * (-1 if sign == "-" else 1)
    date = text[: clock.start()].strip(", ")
    moment = timedelta(hours=hour, minutes=int(minutes), seconds=float(seconds)) - zone
    return moment + _date(date, is_day_first) if date else moment


def _date(text: str, is_day_first: bool) -> timedelta:
    if re.fullmatch(r"[34]\d{4}(\.\d+)?", text):
        return timedelta(seconds=round((float(text) - _SERIAL_EPOCH) * 86_400))
    if re.fullmatch(r"\+?\d{9,}", text):
        return timedelta(seconds=int(text))
    parts = [text[:4], text[4:6], text[6:]] if re.fullmatch(r"\d{8}", text) else re.findall(r"\d+", text)
    if name := re.search(r"[a-z]{3}", text):
        year, day = [*reversed(parts), "1"][:2]
        month = str(_MONTHS.index(name[0]) + 1)
    elif parts and len(parts[0]) == 4:
        year, month, day = [*parts, "1", "1"][:3]
    else:
        day, month, year = parts
        if not (is_day_first or "." in text):
            day, month = month, day
    century = 0 if len(year) > 2 else 2000 if int(year) < 70 else 1900
    return datetime(century + int(year), int(month), int(day)) - _EPOCH
