"""The defaults on real data, beside peers whose settings are picked on the hidden cells.

As a suite it reads the data sets that ship in TensorLy. For any folder of `.npz` files that hold `indices`,
`values` and `shape`: python -m benchmarks.suites.accuracy FOLDER [--hide 0.7] [--fibres]
"""

import argparse
from collections.abc import Iterator
from math import prod
from pathlib import Path

import numpy as np
from tensorly import datasets

from benchmarks import peers
from benchmarks.harness import Row, print_table, timed
from benchmarks.sparse import Problem
from tensorfill.core.arrays import Floats, Integers

_MOST_SCORED, _MOST_DENSE = 100_000, 5_000_000


def run() -> Iterator[Row]:
    for name, problem in problems():
        yield from _compare(name, problem)


def problems() -> Iterator[tuple[str, Problem]]:
    kinetic = datasets.load_kinetic()
    for name, tensor, share in [
        ("COVID-19 serology", datasets.load_covid19_serology().tensor, 0.5),
        ("IL-2 response", datasets.load_IL2data().tensor, 0.7),
        ("fluorescence kinetics", np.where(kinetic.missing_values_position, np.nan, kinetic.tensor), 0.95),
        ("Indian Pines, a corner", datasets.load_indian_pines().tensor[:50, :50, ::2], 0.95),
    ]:
        seen = ~np.isnan(tensor)
        yield f"{name}, {share:.0%} hidden", _hide(tensor.shape, np.argwhere(seen), tensor[seen], share)


def _hide(
    shape: tuple[int, ...], indices: Integers, values: Floats, share: float, fibres: bool = False
) -> Problem:
    rng = np.random.default_rng(0)
    groups = np.unique(indices[:, :-1], axis=0, return_inverse=True)[1] if fibres else np.arange(len(values))
    hidden = (rng.random(groups.max() + 1) < share)[groups]
    scored = rng.permutation(np.flatnonzero(hidden))[:_MOST_SCORED]
    return Problem(shape, indices[~hidden], values[~hidden], indices[scored], values[scored])


def _compare(name: str, problem: Problem) -> Iterator[Row]:
    model, ours = timed(problem.fit)
    of_smurff, theirs = timed(lambda: peers.smurff_estimates(problem, 60, 400))
    estimates = {"SMURFF, rank 60": of_smurff}
    for rank in (3, 6, 10):
        estimates[f"teneva, rank {rank}"] = peers.teneva_estimates(problem, rank, 20, 1.0, None)
    if prod(problem.shape) <= _MOST_DENSE:
        estimates |= {
            f"TensorLy CP, rank {rank}": peers.tensorly_estimates(problem, rank) for rank in (3, 6, 12)
        }
        estimates |= {
            f"interpolation, axis {axis}": peers.interpolated(problem, axis)
            for axis in range(len(problem.shape))
        }
    errors = {peer: np.nan_to_num(problem.rmse(each), nan=np.inf) for peer, each in estimates.items()}
    best = min(errors, key=errors.get)
    lower, upper = model.interval(problem.hidden_indices, 0.9)
    missed = np.mean((problem.hidden_values < lower) | (problem.hidden_values > upper))
    yield Row(
        "auto: RMSE",
        "Python",
        name,
        problem.rmse(model.predict(problem.hidden_indices)),
        best,
        errors[best],
        1.02,
        "",
    )
    yield Row("auto: outside the 90% interval", "Python", name, 100 * missed, "nominal", 10, 1.5, "%")
    yield Row("auto: the fit", "Python", name, ours, "SMURFF, rank 60, 400 sweeps", theirs, 1)


def _from_folder(folder: Path, share: float, fibres: bool) -> Iterator[Row]:
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as file:
            cells = tuple(file["shape"].tolist()), file["indices"].astype(int), file["values"].astype(float)
        yield from _compare(path.stem, _hide(*cells, share, fibres))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--hide", type=float, default=0.7, help="the share to hide")
    parser.add_argument("--fibres", action="store_true", help="hide whole fibres along the last axis")
    given = parser.parse_args()
    print_table(given.folder.name, _from_folder(given.folder, given.hide, given.fibres))
