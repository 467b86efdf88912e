"""What repeats: the course of a day or a week, or the path that all the units of a panel share."""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats

_FEWEST_REPEATS = 3
_LEAST_RISE = 0.1  # of the autocorrelation, from a trough to the next peak


def profile(table: Floats, cycles: Sequence[int]) -> Floats:
    """Steps x series, for a whole table of sequences x steps x series."""
    sequences, length, width = table.shape
    steps, total = np.diff(table, axis=1), np.zeros((length - 1, width))  # steps are nearly independent
    for cycle in cycles:
        if (count := (length - 1) // cycle) * sequences >= _FEWEST_REPEATS:
            repeats = (steps - total)[:, : count * cycle].reshape(-1, cycle, width)
            course = _shared(repeats)
            total += (course - course.mean(0))[np.arange(length - 1) % cycle]
    if sequences >= _FEWEST_REPEATS:
        total += _shared(steps - total)
    return np.vstack([np.zeros(width), total.cumsum(0)])


def _shared(repeats: Floats) -> Floats:
    """The mean of the repeats. Each frequency is kept as far as it stands out from their differences."""
    spectra = np.fft.rfft(repeats, axis=1)
    mean, noise = spectra.mean(0), spectra.var(0, ddof=1) / len(spectra)
    kept = 1 - np.log(spectra.shape[1] + 1) * (1 + 2 / len(spectra)) * noise / (np.abs(mean) ** 2 + 1e-300)
    return np.fft.irfft(mean * kept.clip(0), repeats.shape[1], axis=0)


def likely_cycle(table: Floats) -> tuple[int, ...]:
    """The lag at which the series are most like themselves again, if any. It serves an axis with no known cycle."""
    length, is_seen = table.shape[1], ~np.isnan(table)
    products, pairs = (
        np.fft.irfft(np.sum(np.abs(np.fft.rfft(each, 2 * length, axis=1)) ** 2, (0, 2)))[
            : length // _FEWEST_REPEATS
        ]
        for each in (np.nan_to_num(table), 1.0 * is_seen)
    )
    likeness = products / np.maximum(pairs, 1)
    rise = likeness - np.minimum.accumulate(likeness)
    if not len(rise) or rise.max() < _LEAST_RISE:
        return ()
    first = int(np.argmax(rise > 0.75 * rise.max()))  # multiples of the cycle rise about as far
    return (first + int(likeness[first : first * 3 // 2 + 1].argmax()),)
