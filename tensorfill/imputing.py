"""A table or array with gaps in, and the same one out without them."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, overload

from tensorfill.core.axes import Axis
from tensorfill.core.errors import FillWarning, InputError
from tensorfill.core.growth import with_features
from tensorfill.core.parameters import Parameters
from tensorfill.core.report import OnProgress
from tensorfill.fitting import fit_observations
from tensorfill.model import Model
from tensorfill.tables import objects
from tensorfill.tables.account import FillSummary, Reading
from tensorfill.tables.fill.array import filled_array
from tensorfill.tables.fill.matching import Match, as_it_is, merged, new_slices, with_its_future
from tensorfill.tables.fill.output import numbered_outputs, output_format, save
from tensorfill.tables.fill.table import FilledTable, layer_names
from tensorfill.tables.fill.writers import check_output, filled_file
from tensorfill.tables.filling import prepare
from tensorfill.tables.options import FillOptions, Limits, each_draw, split_options
from tensorfill.tables.read.dataset import Dataset
from tensorfill.tables.read.placing import Placed
from tensorfill.tables.read.reader import read_file, read_source
from tensorfill.tables.sources import Dense

_LIMITS = Limits()


@dataclass(frozen=True)
class Imputed:
    """What `impute_file` read, fitted and wrote."""

    reading: Reading
    model: Model
    summary: FillSummary


@overload
def impute[Data](
    data: Data, *, return_model: Literal[False] = False, draws: None = None, **options: Any
) -> Data: ...


@overload
def impute[Data](
    data: Data, *, return_model: Literal[True], draws: None = None, **options: Any
) -> tuple[Data, Model]: ...


@overload
def impute[Data](
    data: Data, *, return_model: Literal[False] = False, draws: int, **options: Any
) -> list[Data]: ...


@overload
def impute[Data](
    data: Data, *, return_model: Literal[True], draws: int, **options: Any
) -> tuple[list[Data], Model]: ...


def impute(
    data: Any,
    *,
    return_model: bool = False,
    draws: int | None = None,
    model: Model | None = None,
    update: Model | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> Any:
    """A copy of `data` with its gaps filled, and the rest untouched. With `draws`, a list of so many, each drawn anew.

    `data` is a NumPy array with NaN or a mask in its gaps, a pandas or Polars frame or series, or an xarray
    array or data set. `options` are the fields of `ReadOptions`, `FillOptions` and `Parameters`.
    Given the `model` of an earlier table, `data` holds new slices of that table, and nothing is fitted.
    Given it as `update`, the cells of `data` join that table's in a new model.
    It gives a `FillWarning` if gaps remain, or if the fit is poor or untested.
    """
    reading, filling, parameters = split_options(options)
    variants = each_draw(filling, draws)
    source, rebuild = objects.adapt(data, reading, _LIMITS)
    if layer_names(filling) and (isinstance(source, Dense) or len(getattr(data, "shape", ())) == 1):
        problem = "adds columns, which only a frame can take; pass return_model=True, and ask the model"
        raise InputError("mark" if filling.mark else "level", problem)
    if filling.horizon and source.format == "xarray":
        raise InputError(
            "horizon", "cannot lengthen an xarray object; pass its to_dataframe(), or use Model.forecast"
        )
    try:
        parsed = read_source(source, reading, _LIMITS, _check_models(model, update, parameters))
    except InputError as error:
        raise type(error)(
            "data" if error.field == "file" else error.field, error.problem, error.rows
        ) from None
    fitted, match = _fit(parsed.dataset, model, update, variants[0], parameters, on_progress)
    results = []
    for own in variants:
        filler, placed = prepare(match or fitted, parsed.placed, own)
        if isinstance(placed, Placed):
            results.append(rebuild(table := FilledTable(filler, placed, own, _LIMITS)))
            if own is variants[0] and (remaining := table.remaining_gaps()):
                warnings.warn(remaining, FillWarning, stacklevel=2)
        elif placed is not None:
            results.append(rebuild(filled_array(filler, placed, own, _LIMITS).whole()))
    # New slices that are too few to test are as good as the model that fills them.
    reports = [fitted.report] if match is None else [match.model.report, fitted.report]
    report = next((each for each in reports if each.holdout is not None), reports[0])
    is_in_doubt = report.verdict == "poor" or (report.verdict == "untested" and fitted.parameters.holdout)
    if is_in_doubt and parsed.dataset.reading.missing:
        warnings.warn(report.summary, FillWarning, stacklevel=2)
    result = results[0] if draws is None else results
    return (result, fitted) if return_model else result


def impute_file(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    draws: int | None = None,
    model: Model | None = None,
    update: Model | None = None,
    on_read: Callable[[Reading], object] | None = None,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> Imputed:
    """Write a filled copy of the file at `path`, in the format that the name `output` ends in.

    With `draws`, it writes so many copies, with -0, -1 and so on added to that name.
    """
    path, (reading, filling, parameters) = Path(path), split_options(options)
    variants, outputs = each_draw(filling, draws), numbered_outputs(Path(output), draws)
    (format,) = {output_format(each, path) for each in outputs}
    parsed = read_file(path, path.name, reading, _LIMITS, _check_models(model, update, parameters))
    if on_read is not None:
        on_read(parsed.dataset.reading)
    check_output(parsed.placed, format, filling, _LIMITS)
    fitted, match = _fit(parsed.dataset, model, update, variants[0], parameters, on_progress)
    for own, target in zip(variants, outputs, strict=True):
        filled = filled_file(*prepare(match or fitted, parsed.placed, own), format, own, _LIMITS)
        save(filled.pieces, target)
    return Imputed(parsed.dataset.reading, fitted, filled.summary)


def _check_models(model: object, update: object, parameters: Parameters) -> tuple[Axis, ...] | None:
    """The axes of the model, if one was given."""
    if model is not None and update is not None:
        raise InputError("update", "takes the place of model; give one or the other")
    field, given = ("model", model) if update is None else ("update", update)
    if given is None:
        return None
    if not isinstance(given, Model):
        raise InputError(field, "must be a Model, as impute, fit and load give")
    if names := sorted(parameters.model_fields_set - ({"features"} if update else set())):
        raise InputError(names[0], f"has no effect, because with {field} the earlier fit's parameters stand")
    return given.axes


def _fit(
    dataset: Dataset,
    model: Model | None,
    update: Model | None,
    filling: FillOptions,
    parameters: Parameters,
    on_progress: OnProgress | None,
) -> tuple[Model, Match | None]:
    """The model and, unless it was fitted to this very table, how the table matches it."""
    cells, by_index = dataset.observations, dataset.reading.layout == "coordinates"
    if update is not None:
        every = merged(update.observations, cells, by_index)
        model = update.refined(
            with_features(every, parameters.features) if parameters.features else every, on_progress
        )
        return model, as_it_is(model, cells, by_index)
    if model is None:
        return fit_observations(cells, parameters, on_progress), None
    if filling.horizon or filling.refill_suspects or filling.draw is not None:
        return model, as_it_is(model, cells, by_index)
    return model, with_its_future(model, cells) or new_slices(model, cells)
