"""What every suite shares: the row that it yields, its table, and two meters."""

import resource
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import isfinite

_UNITS = ({"s": 1, "ms": 1e-3, "µs": 1e-6}, {"GB": 1e9, "MB": 1e6})


@dataclass(frozen=True)
class Row:
    """One measurement. Lower is better for `ours` and `theirs`, which share a unit."""

    feature: str
    interface: str
    input: str
    ours: float
    against: str
    theirs: float
    target: float | None = None  # the highest acceptable ours / theirs
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.ratio <= self.target


def print_table(title: str, rows: Iterable[Row]) -> int:
    """Print rows as Markdown as they come. Returns how many missed their target."""
    columns = ["what", "through", "input", "Tensorfill", "against", "theirs", "result", "target"]
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|", flush=True)
    missed = 0
    for row in rows:
        target = "" if row.target is None else compared(row.target, row.unit) + " **missed**" * row.missed
        ours, theirs = (readable(figure, row.unit) for figure in (row.ours, row.theirs))
        cells = [
            row.feature,
            row.interface,
            row.input,
            ours,
            row.against,
            theirs,
            compared(row.ratio, row.unit),
            target,
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        missed += row.missed
    return missed


def readable(figure: float, unit: str) -> str:
    """Such as 0.4 ms, or 2.1 GB."""
    if not isfinite(figure):
        return "never"
    for steps in _UNITS:
        if unit in steps:
            figure *= steps[unit]
            unit = next((name for name, size in steps.items() if figure >= size), [*steps][-1])
            figure /= steps[unit]
    return (
        f"{figure:,.0f} {unit}".strip()
        if figure >= 100
        else f"{figure:.3g}{' ' * (unit != '%')}{unit}".strip()
    )


def compared(ratio: float, unit: str) -> str:
    if not isfinite(ratio):
        return "not reached"
    if unit not in _UNITS[0]:
        return f"{ratio:.2f} of it"
    if not ratio:
        return "only Tensorfill reached it"
    times = max(ratio, 1 / ratio)
    size = f"{times:,.0f}" if times >= 10 else f"{times:.2g}"
    return "as quick" if size == "1" else f"{size} times {'quicker' if ratio < 1 else 'as long'}"


def peak_bytes() -> int:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    """What `work` returns, and the seconds that it took."""
    began = time.perf_counter()
    result = work()
    return result, time.perf_counter() - began


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of a few runs, which leaves out compilation and most of the machine's noise."""
    return min(timed(work)[1] for _ in range(repeats))
