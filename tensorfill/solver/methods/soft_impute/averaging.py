"""Averages another solution with the paths that penalise every edge, where the holdout allows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from tensorfill.core.arrays import Floats
from tensorfill.core.observations import Observations
from tensorfill.solver.algebra.ranks import feasible_ranks, ranks_within
from tensorfill.solver.algebra.rounding import MOST_EDGE_RANK, Term, round_sum
from tensorfill.solver.algebra.train import BlockTT, truncated
from tensorfill.solver.holdout.cross_fit import cross_fit
from tensorfill.solver.holdout.weights import best_weights, tamed
from tensorfill.solver.measures import CLEAR, ENOUGH, NEGLIGIBLE, advantage, rms
from tensorfill.solver.methods.soft_impute import edges
from tensorfill.solver.methods.soft_impute.problem import Iterate, Problem
from tensorfill.solver.monitor import HOLDOUT_END
from tensorfill.solver.predict.intervals import slice_noise
from tensorfill.solver.sampler import policy
from tensorfill.solver.sampler.effort import Effort
from tensorfill.solver.task import Resume, Solution, Task

_MATRIX_RANK, _TRAIN_RANK, _HELPER_RANK = 64, 16, 12  # the last is for a train beside a sampled one
_NOISE_TRUST = 0.6  # noisy cells count for less, but not fully so: squared error is the aim
_HOPELESS = 1.1  # If the first path has this many times the sampler's error, the others are not tried.
_ROUNDING = 0.03  # of the quieter cells' error


def with_every_edge(task: Task, first: Solution, resume: Resume, is_sampled: bool) -> tuple[Solution, Resume]:
    """Given ranks, or an exact fit, are left alone.

    A path's solution gives way only to a clearly better average. A sampled one is averaged as far as that seems safe,
    and keeps half the weight or more: the holdout sees only its first draws, whose mean is still rough.
    """
    if first.cross_fitted is None or task.parameters.has_ranks or task.monitor.limit_reached(HOLDOUT_END):
        return first, resume
    if rms(own := first.cross_fitted - task.held.values) < NEGLIGIBLE:
        return first, resume
    logs = slice_noise(task.kept, task.kept.values - first.train.at(task.kept.indices))
    problem, rng = _problem(task, first, logs), np.random.default_rng(task.parameters.seed)
    of_a_train = _HELPER_RANK if is_sampled else _TRAIN_RANK
    limits = [_MATRIX_RANK if task.kept.order == 2 else of_a_train] * (task.kept.order - 1)
    ranks = Effort(problem.shape, len(problem), task.parameters.most_numbers).train_ranks(2, limits)
    states: dict[edges.Penalty, Iterate] = {}
    for penalty in edges.PENALTIES:
        if task.monitor.limit_reached(HOLDOUT_END):
            break
        states[penalty] = edges.search(problem, penalty, ranks, rng, HOLDOUT_END)
        if is_sampled and min(rms(each.held_errors) for each in states.values()) > _HOPELESS * rms(own):
            break
    errors = np.array([own, *(state.held_errors for state in states.values())])

    def weights(rows: Floats) -> Floats:
        merit = (np.sum(rows**2, 1) + 1e-100) ** -1
        prior = (merit / merit.max()) ** 4 * np.append(len(edges.PENALTIES), np.ones(len(states)))
        found: Floats = best_weights(tamed(rows), prior / prior.sum(), ENOUGH / (task.gap_count + ENOUGH))
        found += is_sampled / 2 * (np.eye(len(found))[0] - found)
        found *= found >= policy.LEAST_WEIGHT
        found /= found.sum()
        return found

    mixed = cross_fit(task.parts, lambda others, rows: weights(errors[:, others]) @ errors[:, rows])
    sizes = _noise(logs, task.held)  # over which the quiet cells count as much as the loud
    leads = advantage(mixed, own), advantage(np.abs(mixed / sizes) ** 0.5, np.abs(own / sizes) ** 0.5)
    belief = NormalDist().cdf(min(leads[0] + 1, leads[1])) if is_sampled else float(max(leads) > CLEAR)
    shares, mixed = (belief * weights(errors)[1:]).tolist(), own + belief * (mixed - own)
    if (share := round(1 - sum(shares), 12)) > 1 - policy.LEAST_WEIGHT:
        return first, resume
    paths = [_Path(*pair, weight) for pair, weight in zip(states.items(), shares, strict=True) if weight]
    average = _Average(
        first, resume, logs, share, paths, _ROUNDING * float(np.quantile(np.abs(mixed), 1 / 3))
    )
    trial = average.solution(task, first, [problem.estimate(path.state.train) for path in paths])
    return replace(trial, cross_fitted=task.held.values + mixed), average.resumed


def _noise(logs: list[Floats], cells: Observations) -> Floats:
    total: Floats = np.sum([own[column] for own, column in zip(logs, cells.indices.T, strict=True)], 0)
    return np.exp(total)


def _problem(task: Task, first: Solution, logs: list[Floats]) -> Problem:
    (problem := Problem(task, first.train.axis_order)).weigh(_noise(logs, task.kept) ** _NOISE_TRUST)
    return problem


@dataclass(frozen=True)
class _Path:
    penalty: edges.Penalty
    state: Iterate
    weight: float


@dataclass(frozen=True)
class _Average:
    first: Solution
    resume: Resume
    noise: list[Floats]  # the log of each slice's
    weight: float  # of the first
    paths: list[_Path]
    tolerance: float

    def resumed(self, task: Task) -> Solution:
        trains = self._settled(_problem(task, self.first, self.noise))
        return self.solution(task, self.resume(task) if self.weight else self.first, trains)

    def solution(self, task: Task, first: Solution, trains: Sequence[BlockTT]) -> Solution:
        weights, order = [self.weight, *(path.weight for path in self.paths)], first.train.axis_order
        terms = [
            Term([core.swapaxes(0, 1) for core in train.all_cores], weight)
            for train, weight in zip([first.train, *trains], weights, strict=True)
            if weight
        ]
        shape = [len(array) for array in terms[0].arrays]
        ranks = feasible_ranks(
            shape, np.sum([term.ranks for term in terms], 0).clip(max=MOST_EDGE_RANK).tolist()
        )
        whole = round_sum(terms, ranks, np.random.default_rng(task.parameters.seed))
        cores = truncated(whole, self.tolerance, ranks_within(shape, ranks, task.parameters.most_numbers))
        members = {
            name: self.weight * share
            for name, share in (first.members or {"first edge": 1}).items()
            if self.weight
        }
        members |= {path.penalty.name: path.weight for path in self.paths}
        return replace(first, train=BlockTT.from_cores(cores, order), members=members, cross_fitted=None)

    def _settled(self, problem: Problem) -> list[BlockTT]:
        return [problem.estimate(edges.settle(problem, path.state, path.penalty)) for path in self.paths]
