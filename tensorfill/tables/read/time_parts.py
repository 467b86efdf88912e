"""A time that a table keeps in columns of years, months, days and so on. Hours may run from 1 to 24."""

from collections.abc import Sequence

import polars as pl

CALENDAR = ("year", "month", "day", "hour", "minute", "second")  # the parts, in this order


def join_parts(texts: Sequence[pl.Series]) -> pl.Series:
    """Dates or times, with null where the parts make none."""
    numbers = [pl.lit(_numbers(text)) for text in texts]
    year, month, day = [*numbers, pl.lit(1)][:3]
    dates = pl.concat_str(year, month, day, separator="-").str.to_date("%Y-%m-%d", strict=False)
    if len(texts) <= 3:
        return pl.select(dates).to_series()
    hours, minutes, seconds = [*numbers[3:], pl.lit(0), pl.lit(0)][:3]
    clock = pl.duration(hours=hours, minutes=minutes, seconds=seconds)
    return pl.select(dates.cast(pl.Datetime("us")) + clock).to_series()


def split_parts(times: pl.Series, like: pl.DataFrame, texts: Sequence[pl.Series]) -> pl.DataFrame:
    """Undoes `join_parts`, in the types of the columns `like`, and with the padding of their `texts`."""
    counts_from_one = len(texts) > 3 and _numbers(texts[3]).max() == 24
    times = times.dt.offset_by("-1h") if counts_from_one else times
    columns = []
    for part, old, text in zip(CALENDAR, like, texts, strict=False):
        new = getattr(times.dt, part)() + int(counts_from_one and part == "hour")
        if old.dtype == pl.String:
            new = new.cast(pl.String).str.zfill(2 if text.str.len_bytes().min() == 2 else 1)
        columns.append(new.cast(old.dtype).alias(old.name))
    return pl.DataFrame(columns)


def _numbers(text: pl.Series) -> pl.Series:
    return text.str.strip_suffix(".0").cast(pl.Int16, strict=False).cast(pl.Int64)
