"""A fitted model: its factors, its report, and the answers that it gives."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from numbers import Integral
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from tensorfill.archive.container import File
from tensorfill.archive.model_file import StoredModel, read_model, write_factors, write_model
from tensorfill.core import machine
from tensorfill.core.answer import Answer, Ranking, Suspects, Top, Totals
from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.axes import Axis, fixed_slices, locate, numbered_axes
from tensorfill.core.checks import check_count, check_groups, check_indices, check_level, check_observations
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.core.growth import appended, with_cells
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import MAX_AXIS_LENGTH, MOST_HORIZON, Parameters
from tensorfill.core.report import OnProgress, Report
from tensorfill.solver import fit as solver
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.answers import suspects
from tensorfill.solver.answers.draws import Sampler
from tensorfill.solver.answers.forecast import Forecast
from tensorfill.solver.answers.top import top
from tensorfill.solver.experts.new_slices import slice_size
from tensorfill.solver.memory import Memory
from tensorfill.solver.predict.correction import Correction
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.predict.readout import as_filled
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.kinds import Kind
from tensorfill.solver.prepare.planning import check_job
from tensorfill.solver.prepare.quantities import Quantities

__all__ = ["Answer", "Model", "load", "warm_up_queries"]


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Estimates any cell on demand. It never changes, so threads may share it.

    X[i, j1, ..., jN] = (U[i] * S) @ cores[0][:, j1] @ ... @ cores[N-1][:, jN, 0], in `axis_order`.
    """

    _estimator: Estimator
    report: Report
    parameters: Parameters
    components: Mapping[str, Floats]  # CP's or Tucker's own factors
    _memory: Memory | None = None

    @staticmethod
    def of(result: solver.Result, parameters: Parameters) -> Model:
        return Model(result.estimator, result.report, parameters, result.components, result.memory)

    def __repr__(self) -> str:
        shape = " x ".join(map(str, self.shape))
        return f"<Model {shape}, {self.report.method}, ranks {self.report.ranks}. {self.report.summary}>"

    @property
    def U(self) -> Floats:
        return self._estimator.factors.U

    @property
    def S(self) -> Floats:
        return self._estimator.factors.S

    @property
    def cores(self) -> list[Floats]:
        return list(self._estimator.factors.cores)

    @property
    def axis_order(self) -> tuple[int, ...]:
        return self._estimator.train.axis_order

    @property
    def observations(self) -> Observations:
        return self._estimator.observations

    @property
    def axes(self) -> tuple[Axis, ...] | None:
        """The axes' names and labels, or None if the cells came as bare indices."""
        axes = self.observations.axes
        return axes if any(axis.name or axis.labels for axis in axes) else None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.observations.shape

    @property
    def nbytes(self) -> int:
        """About the memory that it takes, once queries have built their tables."""
        cells, correction = self.observations, self._estimator.correction
        corrected_axes = 0 if correction is None else len(correction.axes)
        per_cell = 48 + 4 * cells.order + 32 * corrected_axes + 64 * (self._estimator.mixture is not None)
        listed = 0 if self._estimator.listing is None else 12 * prod(self.shape)
        listed += sum(axis.nbytes for axis in cells.axes)
        listed += 0 if self._estimator.categories is None else self._estimator.categories.chances.nbytes
        listed += self._memory.chains.nbytes if self._memory and self._memory.chains else 0
        return listed + 2 * self._estimator.train.nbytes + per_cell * len(cells) + 24 * sum(self.shape)

    def query(self, indices: ArrayLike, level: float | None = None, denoise: bool = False) -> Answer:
        """For each cell: its value, whether it was observed and, given a `level`, its interval."""
        if level is not None:
            self._check_level(level)
        if (
            type(indices) is np.ndarray
            and indices.dtype == np.int64
            and indices.shape[1:] == (len(self.shape),)
        ):
            with suppress(IndexError):  # the slower check below says what is wrong
                return self._estimator.query(indices, level, denoise)
        return self._estimator.query(check_indices(indices, self.shape), level, denoise)

    def predict(self, indices: ArrayLike, denoise: bool = False) -> Floats:
        """The observed value where there is one, and else the estimate. With `denoise`, X everywhere."""
        return self.query(indices, denoise=denoise).values

    def interval(self, indices: ArrayLike, level: float = 0.9) -> tuple[Floats, Floats]:
        """The lower and upper end of where a new measurement of each cell would fall."""
        _, _, lower, upper = self.query(indices, level)
        if lower is None or upper is None:
            raise InputError("level", "must be between 0 and 1, such as 0.9")
        return lower, upper

    def fill(self, indices: ArrayLike, level: float | None = None) -> Answer:
        """As `query`, with the values that a filled table gets: for a binary quantity, the likelier of 0 and 1."""
        return as_filled(
            self.query(indices, level), self._estimator.quantities, check_indices(indices, self.shape)
        )

    def locate(self, labels: Sequence[Sequence[object]]) -> Indices:
        """The indices of cells given by their labels, for a model that was fitted to a table."""
        return locate(self.axes, self.shape, labels)

    def transform(
        self, indices: ArrayLike, values: ArrayLike, axis: int = 0, *, alone: bool = False
    ) -> Model:
        """A model of new slices along `axis`, numbered from 0 in `indices`, from a few of their cells.

        With `alone`, each slice's estimates follow from its own cells, whatever other slices are given.
        """
        if not (isinstance(axis, Integral) and 0 <= axis < len(self.shape)):
            raise InputError("axis", f"must be a whole number from 0 to {len(self.shape) - 1}")
        if (self.report.train_rmse if self.report.holdout is None else self.report.holdout.rmse) is None:
            raise InputError(
                "model", "its file does not hold the fit's error, which new slices need; refit it"
            )
        most = max(1, self.parameters.most_numbers // slice_size(self._estimator, axis))
        shape = [*self.shape[:axis], MAX_AXIS_LENGTH, *self.shape[axis + 1 :]]
        cells = check_observations(indices, values, shape)
        shape[axis] = int(cells.indices[:, axis].max()) + 1
        if shape[axis] > most:
            problem = f"at most {most:,} new slices fit in one call, numbered from 0 along axis {axis}"
            raise TooLargeError("indices", problem, [cells.indices[:, axis].argmax()])
        cells = replace(cells, shape=tuple(shape))
        return Model.of(
            solver.transform(self._estimator, self.report, cells, int(axis), self.parameters, alone),
            self.parameters,
        )

    def update(
        self,
        indices: ArrayLike,
        values: ArrayLike,
        shape: Sequence[int] | None = None,
        on_progress: OnProgress | None = None,
    ) -> Model:
        """A new model with these cells too, whose values replace any old ones. Axes grow to `shape`, or as needed."""
        return self.refined(
            with_cells(self.observations, appended(self.observations, indices, values, shape)), on_progress
        )

    def refined(self, cells: Observations, on_progress: OnProgress | None = None) -> Model:
        """As `update`, given all the cells, old and new."""
        parameters = self.parameters_for(cells.shape)
        check_job(cells.shape, len(cells), parameters, machine.memory())
        old = solver.Result(self._estimator, self.report, dict(self.components), self._memory)
        return Model.of(solver.update(old, cells, parameters, on_progress), parameters)

    def parameters_for(self, shape: Sequence[int]) -> Parameters:
        """The model's parameters, with any `fold` made long enough for that larger shape."""
        if not self.parameters.fold:
            return self.parameters
        return self.parameters.model_copy(
            update={"fold": Fold.of(self.shape, self.parameters.fold).covering(shape).splits}
        )

    def sample(self, indices: ArrayLike, draws: int = 20, seed: int = 0, first: int = 0) -> Floats:
        """Draws x cells of what the cells could jointly be. An observed cell is itself.

        The draws are numbered from `first`. With one seed, a cell's draw is the same whatever else is asked for.
        """
        cells, first = check_indices(indices, self.shape), check_count("first", first, 0)
        numbers = range(first, first + check_count("draws", draws))
        if len(numbers) * len(cells) * 8 > machine.memory() / 2:
            raise TooLargeError(
                "draws", "so many draws of so many cells would not fit in memory; ask in batches"
            )
        return self._sampler.sample(cells, numbers, check_count("seed", seed, 0))

    def total(self, indices: ArrayLike, groups: ArrayLike | None = None, level: float = 0.9) -> Totals:
        """The sum of each group of cells, with its interval. `groups` has a number from 0 for each cell."""
        self._check_level(level)
        cells = check_indices(indices, self.shape)
        if self._estimator.quantities.are(Kind.category, cells).any():
            raise InputError("indices", "holds cells of a category, which have no sum; leave them out")
        return self._sampler.total(cells, check_groups(groups, len(cells)), level)

    def top(
        self,
        k: int = 10,
        by: Ranking = "highest",
        fixed: Mapping[Any, Any] | None = None,
        among: ArrayLike | None = None,
        level: float = 0.9,
    ) -> Top:
        """The `k` highest, lowest or most uncertain gaps: of all, or `among` some, with the axes in `fixed` held.

        In `fixed`, an axis is a name or a number, and its slice is an index or, as text, a label.
        """
        if by not in get_args(Ranking):
            raise InputError("by", f"must be one of {', '.join(get_args(Ranking))}")
        if by == "uncertain" or self._estimator.intervals is not None:
            self._check_level(level)
        held = fixed_slices(self.axes or numbered_axes(len(self.shape)), self.shape, fixed or {})
        candidates = None if among is None else check_indices(among, self.shape, "among")
        return top(self._estimator, check_count("k", k), by, held, candidates, level)

    def suspects(self, most: int | None = 100) -> Suspects:
        """The observed cells that the rest contradict, the worst first, with what was expected of each."""
        first = slice(None if most is None else check_count("most", most))
        return Suspects(*(each[first].copy() for each in self._suspects))  # type: ignore[arg-type]

    def forecast(self, horizon: int) -> Forecast:
        """Answers as this model does, and for `horizon` more steps past the end of its axis of times."""
        return Forecast.of(self._estimator, check_count("horizon", horizon, most=MOST_HORIZON))

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self._estimator, self._memory, self.parameters.seed)

    @cached_property
    def _suspects(self) -> Suspects:
        return suspects.find(self._estimator, self._memory, self.parameters.seed)

    def _check_level(self, level: object) -> None:
        check_level(level)
        if self._estimator.intervals is None:
            raise InputError(
                "level", "this model was fitted with holdout=0, so it has no intervals; refit it"
            )

    def save_factors(self, file: File) -> None:
        """Write U, S and the cores for NumPy alone to open. The file holds no observed cell."""
        write_factors(file, self._estimator, self.components)

    def save(self, file: File) -> None:
        """Write all that `load` needs, the observed cells included. A path is replaced whole or not at all."""
        write_model(
            file, StoredModel(self._estimator, self.report, self.parameters, self.components, self._memory)
        )


def load(file: File) -> Model:
    """Open a file that `Model.save` wrote, or that a service's `/model` gave."""
    stored = read_model(file)
    return Model(stored.estimator, stored.report, stored.parameters, stored.components, stored.memory)


def warm_up_queries() -> None:
    """Compile the kernels that queries use, or load them from the cache."""
    cells, fold = check_observations([[0, 0]], [1], (1, 2)), Fold.of((1, 2), None)
    train = BlockTT.from_cores([np.ones((1, 1, 1)), np.ones((1, 2, 1))], (0, 1))
    quantities = Quantities(None, np.zeros(1), np.ones(1), np.zeros((2, 1)), np.zeros(1, np.int8))
    correction = Correction(np.ones((2, 4)), np.zeros(1, np.float32))
    estimator = Estimator(cells, train, fold, quantities, None, correction)
    estimator.query(np.zeros((1, 2), np.int64), None, False)
