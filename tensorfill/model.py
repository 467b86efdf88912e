"""A fitted model: its factors, its report, and the answers that it gives."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from tensorfill.archive.container import File
from tensorfill.archive.model_file import StoredModel, read_model, write_factors, write_model
from tensorfill.core.answer import Answer
from tensorfill.core.arrays import Floats, Indices
from tensorfill.core.axes import Axis, locate
from tensorfill.core.checks import check_indices, check_observations
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import MAX_AXIS_LENGTH, Parameters
from tensorfill.core.report import Report
from tensorfill.solver import fit as solver
from tensorfill.solver.algebra.train import BlockTT
from tensorfill.solver.experts.new_slices import slice_size
from tensorfill.solver.predict.correction import Correction
from tensorfill.solver.predict.estimator import Estimator
from tensorfill.solver.prepare.folding import Fold
from tensorfill.solver.prepare.kinds import Kind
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
        """Their names and labels, unless the cells came as bare indices."""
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
        return listed + 2 * self._estimator.train.nbytes + per_cell * len(cells) + 24 * sum(self.shape)

    def query(self, indices: ArrayLike, level: float | None = None, denoise: bool = False) -> Answer:
        """For each cell: its value, whether it was observed and, given a `level`, its interval."""
        if level is not None:
            if not (isinstance(level, Real) and 0 < level < 1):
                raise InputError("level", "must be between 0 and 1, such as 0.9")
            if self._estimator.intervals is None:
                raise InputError(
                    "level", "this model was fitted with holdout=0, so it has no intervals; refit it"
                )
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
        answer, quantities = self.query(indices, level), self._estimator.quantities
        if Kind.binary not in quantities.kinds:
            return answer
        is_binary = quantities.are(Kind.binary, check_indices(indices, self.shape)) & ~answer.observed
        likelier = answer.values > 0.5
        # An end of the interval that is no outcome is the chance itself, which the likelier outcome replaces.
        values, lower, upper = (
            None if each is None else np.where(is_binary & (each == answer.values), likelier, each)
            for each in (answer.values, answer.lower, answer.upper)
        )
        assert values is not None
        filled = Answer(values, answer.observed, lower, upper)
        if answer.labels is None or answer.chances is None:
            return filled
        return filled.with_levels(answer.labels, answer.chances)

    def locate(self, labels: Sequence[Sequence[object]]) -> Indices:
        """The indices of cells given by their labels, for a model that was fitted to a table."""
        return locate(self.axes, self.shape, labels)

    def transform(self, indices: ArrayLike, values: ArrayLike, axis: int = 0) -> "Model":
        """A model of new slices along `axis`, numbered from 0 in `indices`, from a few of their cells."""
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
        new = solver.transform(self._estimator, self.report, cells, int(axis), self.parameters)
        return Model(new.estimator, new.report, self.parameters, new.components)

    def save_factors(self, file: File) -> None:
        """Write U, S and the cores for NumPy alone to open. The file holds no observed cell."""
        write_factors(file, self._estimator, self.components)

    def save(self, file: File) -> None:
        """Write all that `load` needs, the observed cells included. A path is replaced whole or not at all."""
        write_model(file, StoredModel(self._estimator, self.report, self.parameters, self.components))


def load(file: File) -> Model:
    """Open a file that `Model.save` wrote, or that a service's `/model` gave."""
    stored = read_model(file)
    return Model(stored.estimator, stored.report, stored.parameters, stored.components)


def warm_up_queries() -> None:
    """Compile the kernels that queries use, or load them from the cache."""
    cells, fold = check_observations([[0, 0]], [1], (1, 2)), Fold.of((1, 2), None)
    train = BlockTT.from_cores([np.ones((1, 1, 1)), np.ones((1, 2, 1))], (0, 1))
    quantities = Quantities(None, np.zeros(1), np.ones(1), np.zeros((2, 1)), np.zeros(1, np.int8))
    correction = Correction(np.ones((2, 4)), np.zeros(1, np.float32))
    estimator = Estimator(cells, train, fold, quantities, None, correction)
    estimator.query(np.zeros((1, 2), np.int64), None, False)
