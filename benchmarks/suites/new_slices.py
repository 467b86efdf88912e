"""`transform` and `update` beside a refit, on real tensors whose longest axis gains its last tenth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import Row
from benchmarks.sparse import Problem
from benchmarks.suites.accuracy import problems


def run() -> Iterator[Row]:
    for name, problem in problems():
        yield from _compare(name, problem)


def _compare(name: str, problem: Problem) -> Iterator[Row]:
    axis = int(np.argmax(problem.shape))
    first = problem.shape[axis] * 9 // 10
    shift = np.eye(len(problem.shape), dtype=int)[axis] * first  # `transform` numbers the new slices from 0.
    is_new, is_asked = (each[:, axis] >= first for each in (problem.indices, problem.hidden_indices))
    indices, values, asked = problem.indices[is_new], problem.values[is_new], problem.hidden_indices[is_asked]
    shape = (*problem.shape[:axis], first, *problem.shape[axis + 1 :])
    old = replace(
        problem, shape=shape, indices=problem.indices[~is_new], values=problem.values[~is_new]
    ).fit()

    rmse = replace(problem, hidden_values=problem.hidden_values[is_asked]).rmse
    refit = rmse(problem.fit().predict(asked))
    transformed = old.transform(indices - shift, values, axis).predict(asked - shift)
    yield Row("transform: RMSE", "Python", name, rmse(transformed), "a refit", refit, 1.15, "")
    updated = old.update(indices, values, problem.shape).predict(asked)
    yield Row("update: RMSE", "Python", name, rmse(updated), "a refit", refit, 1.05, "")
