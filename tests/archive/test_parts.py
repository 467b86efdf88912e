"""A file gives all that was written to it, or says why it cannot."""

import io
import json

import numpy as np
import pytest

import tensorfill
from tensorfill.archive.cells import read_cells, write_cells
from tensorfill.archive.container import as_json, from_json
from tensorfill.archive.dataset_file import read_dataset, write_dataset
from tensorfill.core.axes import Axis
from tensorfill.core.errors import InputError
from tensorfill.core.observations import Observations
from tests.support.released import released_answers, released_files

FILES, ANSWERS = released_files("0.1.0"), released_answers("0.1.0")
KINDS = {
    **{
        f"model {name}": (FILES[f"downloads/{name}/model.npz"], tensorfill.load, lambda file, m: m.save(file))
        for name in ("walks", "cp", "tucker", "margins.csv")
    },
    "cells": (FILES[f"data/files/jobs/{ANSWERS['cancelled']}/cells.npz"], read_cells, write_cells),
    "data set": (
        next(v for k, v in FILES.items() if "/datasets/" in k and b"axis_label_instants_0" in v),
        read_dataset,
        write_dataset,
    ),
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def released(kind):
    return dict(np.load(io.BytesIO(KINDS[kind][0])))


def current(kind):
    content, read, write = KINDS[kind]
    write(file := io.BytesIO(), read(io.BytesIO(content)))
    return dict(np.load(io.BytesIO(file.getvalue())))


def read(kind, arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return KINDS[kind][1](io.BytesIO(file.getvalue()))


def without(arrays, *names):
    return {name: array for name, array in arrays.items() if not name.startswith(names)}


def listing(arrays, part, name):
    contents = from_json(arrays["contents"])
    contents["needs"].setdefault(part, []).append(name)
    return arrays | {"contents": as_json(contents), name: np.zeros(3)}


@each_kind
@pytest.mark.parametrize("version", [released, current])
def test_no_renamed_array_goes_unnoticed(kind, version):
    arrays = version(kind)
    for name in arrays:
        renamed = {("renamed" if each == name else each): array for each, array in arrays.items()}
        with pytest.raises(InputError, match=r"damaged|no format_version"):
            read(kind, renamed)


@each_kind
def test_a_missing_array_is_named(kind):
    arrays = current(kind)
    for name in arrays.keys() - {"format_version", "contents"}:
        with pytest.raises(InputError, match=f"lacks {name}$"):
            read(kind, {each: array for each, array in arrays.items() if each != name})


@pytest.mark.parametrize(
    ("prefix", "part"), [("correction_", "correction"), ("spread_", "intervals"), ("fold", "fold")]
)
def test_a_model_with_no_list_needs_what_its_report_and_parameters_show(prefix, part):
    with pytest.raises(InputError, match=f"its part '{part}' lacks {prefix}"):
        read("model walks", without(released("model walks"), prefix))


@each_kind
def test_a_part_or_a_format_from_the_future_asks_for_a_newer_version(kind):
    arrays = current(kind)
    for newer in (
        listing(arrays, "draws", "draws_0"),
        listing(arrays, "cells", "cells_weights"),
        arrays | {"format_version": arrays["format_version"] + 1},
    ):
        with pytest.raises(InputError, match="needs a newer Tensorfill"):
            read(kind, newer)


def test_an_array_that_is_not_listed_is_not_needed():
    model = read("model cp", current("model cp") | {"hint": np.zeros(3)})
    assert sorted(model.components) == ["factor_0", "factor_1", "factor_2", "weights"]


def test_a_file_of_another_kind_says_what_it_is():
    with pytest.raises(InputError, match="not a model file, but a 'data set file'"):
        read("model cp", current("data set"))


@each_kind
@pytest.mark.parametrize("change", [lambda indices: indices + 250.0, lambda indices: indices[1:], np.invert])
def test_cells_that_do_not_fit_their_shape_never_reach_a_kernel(kind, change):
    arrays = current(kind)
    with pytest.raises(InputError, match="do not fit together"):
        read(kind, arrays | {"cells_indices_0": change(arrays["cells_indices_0"])})


def test_cells_keep_their_facts_and_their_largest_indices():
    shape = (256, 257, 2**31 - 1)
    indices = np.array([[0, 0, 0], [size - 1 for size in shape]], np.int32)
    axes = (Axis(cycles=(24, 168)), Axis(quantities=True), Axis())
    write_cells(file := io.BytesIO(), Observations(indices, np.array([0.1, -2.0]), shape, axes))
    cells = read_cells(io.BytesIO(file.getvalue()))
    np.testing.assert_array_equal(cells.indices, indices, strict=True)
    assert (cells.values.tolist(), cells.shape) == ([0.1, -2.0], shape)
    assert cells.axes == axes


def test_a_model_is_written_under_the_names_of_its_format():
    """A failure here means that the format has changed, and needs a version and a migration."""
    arrays = current("model walks")
    spread = [f"spread_{name}" for name in ("starts", "noise", "sparsity", "unknown", "weights", "ratios")]
    assert int(arrays["format_version"]) == 2
    assert json.loads(arrays["contents"].tobytes())["needs"] == {
        "train": ["U", "S", "axis_order", "core_0", "core_1"],
        "fold": ["fold"],
        "cells": ["cells_shape", "cells_values", "cells_indices_0", "cells_indices_1"],
        "axes": ["axis_labels"],
        "units": ["units_axis", "offsets", "scales"],
        "bounds": ["bounds"],
        "intervals": spread,
        "limits": ["spread_limits"],
        "correction": ["correction_weights", "correction_residuals"],
        "report": ["report"],
        "parameters": ["parameters"],
    }
