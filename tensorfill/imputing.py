"""A table or array with gaps in, and the same one out without them."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar, overload

from tensorfill.core.axes import Axis
from tensorfill.core.errors import FillWarning, InputError
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import OnProgress
from tensorfill.fitting import fit_observations
from tensorfill.model import Model
from tensorfill.tables import objects
from tensorfill.tables.account import FillSummary, Reading
from tensorfill.tables.fill.array import filled_array
from tensorfill.tables.fill.new_slices import new_slices
from tensorfill.tables.fill.output import output_format, save
from tensorfill.tables.fill.table import FilledTable, Filler, layer_names
from tensorfill.tables.fill.writers import check_output, filled_file
from tensorfill.tables.options import Limits, split_options
from tensorfill.tables.read.dataset import Dataset
from tensorfill.tables.read.placing import Placed
from tensorfill.tables.read.reader import read_file, read_source
from tensorfill.tables.sources import Dense

Data = TypeVar("Data")
_LIMITS = Limits()


@dataclass(frozen=True)
class Imputed:
    """What `impute_file` read, fitted and wrote."""

    reading: Reading
    model: Model
    summary: FillSummary


@overload
def impute(
    data: Data,
    *,
    return_model: Literal[False] = False,
    model: Model | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> Data: ...


@overload
def impute(
    data: Data,
    *,
    return_model: Literal[True],
    model: Model | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> tuple[Data, Model]: ...


def impute(
    data: Any,
    *,
    return_model: bool = False,
    model: Model | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> Any:
    """A copy of `data` with its gaps filled, and the rest untouched.

    `data` is a NumPy array with NaN or a mask in its gaps, a pandas or Polars frame or series, or an xarray
    array or data set. `options` are the fields of `ReadOptions`, `FillOptions` and `Parameters`.
    Given the `model` of an earlier table, `data` holds new slices of that table, and nothing is fitted.
    It gives a `FillWarning` if gaps remain, or if the fit is poor or untested.
    """
    reading, filling, parameters = split_options(options)
    source, rebuild = objects.adapt(data, reading, _LIMITS)
    if layer_names(filling) and (isinstance(source, Dense) or len(getattr(data, "shape", ())) == 1):
        problem = "adds columns, which only a frame can take; pass return_model=True, and ask the model"
        raise InputError("mark" if filling.mark else "level", problem)
    try:
        parsed = read_source(source, reading, _LIMITS, _check_model(model, parameters))
    except InputError as error:
        raise type(error)(
            "data" if error.field == "file" else error.field, error.problem, error.rows
        ) from None
    filler, model = _fit(parsed.dataset, model, parameters, on_progress)
    if isinstance(parsed.placed, Placed):
        result = rebuild(table := FilledTable(filler, parsed.placed, filling, _LIMITS))
        if remaining := table.remaining_gaps():
            warnings.warn(remaining, FillWarning, stacklevel=2)
    else:
        result = rebuild(filled_array(filler, parsed.placed, filling, _LIMITS).whole())
    # New slices that are too few to test are as good as the model that fills them.
    reports = [model.report] if isinstance(filler, Model) else [filler.model.report, model.report]
    report = next((each for each in reports if each.holdout is not None), reports[0])
    is_in_doubt = report.verdict == "poor" or (report.verdict == "untested" and model.parameters.holdout)
    if is_in_doubt and parsed.dataset.reading.missing:
        warnings.warn(report.summary, FillWarning, stacklevel=2)
    return (result, model) if return_model else result


def impute_file(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    model: Model | None = None,
    on_read: Callable[[Reading], object] | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> Imputed:
    """Write a filled copy of the file at `path`, in the format that the name `output` ends in."""
    path, output = Path(path), Path(output)
    reading, filling, parameters = split_options(options)
    format = output_format(output, path)
    parsed = read_file(path, path.name, reading, _LIMITS, _check_model(model, parameters))
    if on_read is not None:
        on_read(parsed.dataset.reading)
    check_output(parsed.placed, format, filling, _LIMITS)
    filler, model = _fit(parsed.dataset, model, parameters, on_progress)
    filled = filled_file(filler, parsed.placed, format, filling, _LIMITS)
    save(filled.pieces, output)
    return Imputed(parsed.dataset.reading, model, filled.summary)


def _check_model(model: object, parameters: Parameters) -> tuple[Axis, ...] | None:
    """The axes of the model, if one was given."""
    if model is None:
        return None
    if not isinstance(model, Model):
        raise InputError("model", "must be a Model, as impute, fit and load give")
    if given := sorted(parameters.model_fields_set):
        raise InputError(given[0], "has no effect, because with a model nothing is fitted")
    return model.axes


def _fit(
    dataset: Dataset, model: Model | None, parameters: Parameters, on_progress: OnProgress | None
) -> tuple[Filler, Model]:
    """What fills the table, and the model behind it."""
    if model is not None:
        return new_slices(model, dataset), model
    model = fit_observations(dataset.observations, parameters, on_progress)
    return model, model
