"""What the scores mean: a word for each quantity, and one sentence on how far to trust the fit."""

from collections.abc import Sequence

import numpy as np

from tensorfill.core.arrays import Floats, Indices, Integers, Mask
from tensorfill.core.axes import quote
from tensorfill.core.report import Holdout, Scores, Verdict
from tensorfill.solver.holdout.cross_fit import PARTS
from tensorfill.solver.holdout.scores import Contest
from tensorfill.solver.measures import CLEAR, EXACT, NEGLIGIBLE, shrunk

FROM_THE_WORST: tuple[Verdict, ...] = ("poor", "untested", "fair", "good")
NO_BETTER = 0.97  # the relative error from which a fit is as good as the mean
_BETTER, _WORSE = 0.9, 1.25  # the shares of another's error that count as a real difference


def verdicts(contest: Contest, count: int) -> list[Verdict]:
    """One for each quantity. They lend each other evidence, so that the worst of many is not just the unluckiest."""
    column, errors = contest.column, contest.errors
    cells = np.bincount(column, minlength=count)
    tested = cells >= PARTS
    words: list[Verdict] = ["untested"] * count
    is_exact = (np.bincount(column, errors[0] ** 2, count) < (10 * EXACT) ** 2 * cells)[tested]
    against_rival, against_mean = (
        [each[tested] for each in _log_ratios(errors[0], other, column, count, contest.groups)]
        for other in errors[1:]
    )
    beats_rival, beats_mean, to_rival = (
        _beats(*against_rival),
        _beats(*against_mean),
        shrunk(*against_rival)[0],
    )
    is_sound = beats_mean & (to_rival < np.log(_WORSE))
    for index, exact, sound, best in zip(
        np.flatnonzero(tested), is_exact, is_sound, beats_rival, strict=True
    ):
        words[index] = "good" if exact or (sound and best) else "fair" if sound else "poor"
    return words


def _beats(logs: Floats, variances: Floats) -> Mask:
    """Whether each quantity clearly wins, alone or with the others' evidence. That evidence cannot undo a loss."""
    alone, together = (
        (each < np.log(_BETTER)) & (each + CLEAR * np.sqrt(doubt) < 0)
        for each, doubt in ((logs, variances), shrunk(logs, variances))
    )
    return np.asarray(alone | (together & (logs < 0)))


def _log_ratios(
    errors: Floats, others: Floats, column: Indices, count: int, gaps: Integers
) -> tuple[Floats, Floats]:
    """For each quantity, the log of one RMS error over the other, and its variance. A gap's cells count as one."""
    pairs, groups = np.unique(gaps.astype(np.int64) * count + column, return_inverse=True)
    owner = pairs % count
    losses = [np.bincount(groups, each**2) + 1e-30 for each in (errors, others)]
    ours, theirs = (np.bincount(owner, each, count) + 1e-30 for each in losses)
    number = np.bincount(owner, minlength=count)
    spread = np.bincount(owner, (losses[0] / ours[owner] - losses[1] / theirs[owner]) ** 2, count) / 4
    return np.log(ours / theirs) / 2, (spread * number + 1 / np.maximum(number, 1) ** 2) / np.maximum(
        number - 1, 1
    )


def summary(holdout: Holdout, words: Sequence[Verdict], names: Sequence[str], scores: Scores | None) -> str:
    """`words` and `names` are of the quantities that have gaps, worst first. `scores` are the first one's."""
    if scores is None:
        return (
            f"The fit is untested for {quote(names[0])}, since too few of its cells could be held out.{_rest(words)} "
            f"On all {holdout.cells:,} held-out cells its error was {holdout.over_rival:.2g} times "
            "the best simple rule's."
        )
    if holdout.wild_values and len(words) == 1:
        return "Most held-out cells are fitted well, but a few wild values make up nearly all of the error."
    if holdout.relative_error >= NO_BETTER and words[-1] == "poor":
        return (
            "The fit is no better than the mean: on held-out cells it found no pattern, so do not rely on it."
        )
    if holdout.relative_error < NEGLIGIBLE and words[0] == "good":
        size = (
            f"under {NEGLIGIBLE:.1%} of the mean's error"
            if holdout.quantities
            else f"{holdout.rmse:.2g} (RMS)"
        )
        return f"The fit is all but exact: it missed {holdout.cells:,} held-out cells by {size}."
    subject = f" for {quote(names[0])}" if holdout.quantities else ""
    subject += f", the worst of {len(words):,} quantities with gaps" if len(words) > 1 else ""
    return (
        f"The fit is {words[0]}{subject}: on {scores.cells:,} held-out cells its error was {scores.rmse:.3g} (RMS), "
        f"against {scores.rival_rmse:.3g} for {scores.rival}, the best simple rule.{_rest(words)}"
    )


def _rest(words: Sequence[Verdict]) -> str:
    counts = [f"{words[1:].count(word):,} {word}" for word in reversed(FROM_THE_WORST) if word in words[1:]]
    return f" The others: {', '.join(counts)}." if counts and words[0] != "good" else ""
