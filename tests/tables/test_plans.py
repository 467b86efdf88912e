"""A stored data set is read again by its plan, whatever has become of the guessers."""

import inspect
import io
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pkgutil import iter_modules

import numpy as np
import pytest

import tensorfill
from tensorfill.archive.dataset_file import read_dataset
from tensorfill.core.errors import InputError
from tensorfill.tables.fill.writers import filled_file
from tensorfill.tables.filling import prepare
from tensorfill.tables.options import FillOptions, Limits
from tensorfill.tables.plan import Dialect, Margins, Plan, Roles, SourcePlan, dump_plan, load_plan
from tensorfill.tables.read import guess, reader
from tensorfill.tables.read.rereading import read_again
from tests.released.uploads import uploads
from tests.support.released import assert_same_download, released_answers, released_files, unpack_data_folder
from tests.support.tables import LONG, read, stored, write

UPLOADS, JOBS = uploads(), released_answers("0.1.0")["succeeded"]
GUESSERS = [reader.__name__, *(each.name for each in iter_modules(guess.__path__, f"{guess.__name__}."))]


def break_the_guessers(monkeypatch):
    """Replaces their code, so that it makes no difference who has imported them."""

    def fail(*_, **__):
        raise AssertionError("guessed again")

    for module in map(import_module, GUESSERS):
        own = [each for each in vars(module).values() if getattr(each, "__module__", "") == module.__name__]
        methods = [method for each in own if inspect.isclass(each) for method in vars(each).values()]
        for function in filter(inspect.isfunction, own + methods):
            if not function.__closure__ and function.__module__ == module.__name__:
                monkeypatch.setattr(function, "__code__", fail.__code__)


@pytest.fixture(scope="module")
def released_uploads(tmp_path_factory):
    """{name: (its folder, its options)}"""
    unpack_data_folder("0.1.0", folder := tmp_path_factory.mktemp("released"))
    with closing(sqlite3.connect(folder / "data/tensorfill.db")) as database:
        rows = [json.loads(details) for (details,) in database.execute("SELECT details FROM datasets")]
    return {row["name"]: (folder / "data/files" / row["folder"], row["options"]) for row in rows}


@pytest.mark.parametrize("name", [name for name, job in JOBS.items() if "whole.csv" in job["filled"]])
def test_an_upload_with_no_plan_is_filled_as_it_was_read_then(name, released_uploads, monkeypatch):
    (folder, options), files = released_uploads[name], released_files("0.1.0")
    break_the_guessers(monkeypatch)
    with pytest.raises(AssertionError, match="guessed again"):
        read(folder / "source")
    dataset = read_dataset(folder / "cells.npz")
    assert dataset.plan is None
    placed = read_again(folder / "source", dataset, options, Limits())
    model = tensorfill.load(io.BytesIO(files[f"downloads/{name}/model.npz"]))
    for file, download in JOBS[name]["filled"].items():
        options = dict(download["options"])
        format, options = options.pop("format", "csv"), FillOptions(**options)
        filled = filled_file(*prepare(model, placed, options), format, options, Limits())
        assert_same_download(b"".join(filled.pieces), files[f"downloads/{name}/{file}"], filled.encoding)


@pytest.mark.parametrize("name", UPLOADS)
def test_an_upload_with_a_plan_needs_neither_guessers_nor_options(name, tmp_path, monkeypatch):
    content, options = UPLOADS[name]
    dataset = read(path := write(tmp_path, content, name), **options)
    break_the_guessers(monkeypatch)
    placed = read_again(path, stored(dataset), {}, Limits())
    assert tuple(axis.axis for axis in placed.axes) == dataset.axes
    np.testing.assert_array_equal(
        np.sort(placed.values[~np.isnan(placed.values)]), np.sort(dataset.cells.values)
    )


def test_a_plan_is_followed_even_where_no_guess_would_lead(tmp_path):
    dataset = stored(read(write(tmp_path, "name,x\na,1.5\nb,2.5\n")))
    path = write(tmp_path, "0!1\n" * 500 + "x!name\n1,5!a\n2,5!b\n" + "9!z\n" * 300_000)
    margins = Margins(width=2, titles=500, footers=300_000)
    plan = Plan(
        source=SourcePlan(format="csv", dialect=Dialect(separator="!"), margins=margins),
        roles=Roles(axes=[(1,)], values=[0], layout="wide"),
        decimal=",",
        axes=load_plan(dataset.plan).axes,
    )
    placed = read_again(path, replace(dataset, plan=dump_plan(plan)), {}, Limits())
    assert (placed.values.tolist(), placed.row_axes[0].codes.tolist()) == ([[1.5], [2.5]], [0, 1])


def test_a_plan_of_version_1_keeps_its_meaning(tmp_path):
    """Its defaults are not stored, so none of them may change."""
    path = write(tmp_path, LONG)
    plan = {
        "version": 1,
        "source": {"format": "csv", "dialect": {"separator": ","}, "margins": {"width": 3}},
        "roles": {"axes": [[0], [1]], "values": [2], "layout": "long"},
        "axes": [{}, {}],
    }
    placed = read_again(path, replace(stored(read(path)), plan=plan), {}, Limits())
    assert placed.values[:, 0].tolist() == [1.5, 2.5, 0, 4.5, 5.5]
    assert [axis.codes.tolist() for axis in placed.axes] == [[0, 0, 1, 2, 2], [0, 1, 0, 0, 1]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "needs a newer"),
        ({"masks": ["land"]}, "needs a newer"),
        ({"source": {"format": "zarr"}}, "needs a newer"),
        ({"source": {"format": "csv"}}, "damaged"),
        ({"axes": 3}, "damaged"),
    ],
)
def test_a_plan_that_cannot_be_followed_whole_is_refused(tmp_path, change, cause):
    dataset = stored(read(path := write(tmp_path, LONG)))
    with pytest.raises(InputError, match=cause):
        read_again(path, replace(dataset, plan=dataset.plan | change), {}, Limits())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("South,5.5", "South,", "no longer gives the cells"), ("South", "West", "no label")],
)
def test_a_file_that_no_longer_matches_its_data_set_is_refused(tmp_path, old, new, cause):
    dataset = stored(read(write(tmp_path, LONG)))
    with pytest.raises(InputError, match=cause):
        read_again(write(tmp_path, LONG.replace(old, new)), dataset, {}, Limits())


def test_a_blank_header_is_refused_with_a_remedy(tmp_path):
    with pytest.raises(InputError, match="row 1 is blank, so it names no column; pass"):
        read(write(tmp_path, "\n1,2\n3,4\n"), header=1)
