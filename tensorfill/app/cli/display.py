"""What `tensorfill impute` shows: how the file was read, the fit's progress, and how far to trust it."""

import sys
from math import log
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tensorfill.app.cli.terminal import printable
from tensorfill.core.report import Progress, Report
from tensorfill.tables.account import FillSummary, Reading, counted

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LINES = 5
_LEAST_SHOWN = 0.05  # of an expert's weight
_MOST_QUANTITIES = 20


class Display:
    """Progress goes to standard error: as a bar on a terminal, and elsewhere as a line now and then."""

    def __init__(self, source: Path, outputs: list[Path], quiet: bool) -> None:
        self._source, self._quiet = source, quiet
        self._output = " to ".join(dict.fromkeys([str(outputs[0]), str(outputs[-1])]))
        self._bar = _new_bar() if sys.stderr.isatty() and not quiet else None
        self._holdout_rmse: float | None = None
        self._line_due = 0.0

    def __enter__(self) -> Self:
        if self._bar is not None:
            self._task = self._bar.add_task("reading", total=None, figures="")
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def say(self, line: str) -> None:
        if not self._quiet:
            print(printable(line), flush=True)

    def reading(self, reading: Reading) -> None:
        self.say(f"Read {self._source.name} ({reading.describe()}).")
        for note in reading.notes:
            self.say(f"  {note}")
        if self._bar is not None:
            self._bar.update(self._task, description="starting")

    def progress(self, progress: Progress) -> None:
        if progress.holdout_rmse is not None:
            self._holdout_rmse = progress.holdout_rmse
        figures = f"iteration {progress.iteration}, ratio {progress.ratio:.1e}"
        if self._holdout_rmse is not None:
            figures += f", holdout error {self._holdout_rmse:.4g}"
        if self._bar is not None:
            self._bar.update(
                self._task, description=progress.phase, total=1, completed=_settled(progress), figures=figures
            )
        elif not self._quiet and progress.elapsed >= self._line_due:
            self._line_due = progress.elapsed + _SECONDS_BETWEEN_LINES
            print(f"{progress.phase}: {figures}", file=sys.stderr, flush=True)

    def result(self, report: Report, summary: FillSummary) -> None:
        self.__exit__()
        added = f", with {counted(summary.rows_added, 'row')} added" if summary.rows_added else ""
        self.say(f"Wrote {self._output}: {counted(summary.cells_filled, 'cell')} filled{added}.")
        if summary.gaps_left_out:
            remedy = "--rows=all adds their rows, within a limit; --save-model lets you query any"
            self.say(f"  Left out {counted(summary.gaps_left_out, 'gap')} that no row holds: {remedy}.")
        if summary.cells_refilled:
            self.say(
                f"  Replaced {counted(summary.cells_refilled, 'suspect reading')}, which --mark shows as filled."
            )
        if summary.cells_masked:
            self.say(f"  Left {counted(summary.cells_masked, 'cell')} empty, which the file's mask excludes.")
        if summary.cells_guarded:
            guarded = counted(summary.cells_guarded, "cell")
            self.say(f"  Put an apostrophe before {guarded} that a spreadsheet would take for a formula.")
        self.say(report.summary)
        for line in _scores(report):
            self.say(f"  {line}")
        if len(experts := report.experts or {}) > 1:
            named = [f"{name} {weight:.0%}" for name, weight in experts.items() if weight >= _LEAST_SHOWN]
            self.say(f"  Answered by: {'; '.join(named)}.")
        for warning in report.warnings:
            print(printable(f"Warning: {warning}"), file=sys.stderr)


def _new_bar() -> rich.progress.Progress:
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TextColumn("{task.fields[figures]}"),
        progress.TimeElapsedColumn(),
    )
    terminal = console.Console(stderr=True)
    return progress.Progress(*columns, console=terminal, transient=True, redirect_stdout=sys.stdout.isatty())


def _settled(progress: Progress) -> float:
    """How far the ratio has come from 1 to its tolerance, in digits. It stays short of 1, which stops the clock."""
    if not 0 < progress.tolerance < 1 or progress.ratio <= 0:
        return 0.99 * (progress.ratio <= 0)
    return min(max(log(progress.ratio) / log(progress.tolerance), 0), 0.99)


def _scores(report: Report) -> list[str]:
    """A line for each quantity that has gaps. Where units differ, one error for all would mean nothing."""
    if report.holdout is None or report.quantity_axis is None:
        return []
    scores = {each.index: each for each in report.holdout.quantities}
    shown = [each for each in report.quantities or () if each.gaps][:_MOST_QUANTITIES]
    width, lines = max((len(each.name) for each in shown), default=0), []
    for each in shown:
        own = scores.get(each.index)
        errors = f"error {own.rmse:<9.4g} against {own.rival_rmse:.4g} for {own.rival}" if own else ""
        lines.append(f"{each.name:{width}}  {each.kind:8}  {each.verdict:8}  {errors}".rstrip())
    return lines
