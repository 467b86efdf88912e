"""Columns of text with a few levels are evidence, and their gaps are filled. Other text passes through."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tensorfill
from tests.support.tables import read, write

pytestmark = pytest.mark.filterwarnings("ignore::tensorfill.FillWarning")
ROWS = 240
RNG = np.random.default_rng(0)
GROUP, HIDDEN = RNG.integers(3, size=ROWS), RNG.random((3, ROWS)) < 0.15
TRUTH = pd.DataFrame(
    {
        "pain": np.array(["None", "mild", "severe"])[GROUP],
        "size": np.array([0, 10, 5])[GROUP] + RNG.normal(0, 0.5, ROWS),
        "age": RNG.normal(50, 9, ROWS),
        "treated": GROUP == 1,
    }
)
GIVEN = TRUTH.assign(pain=TRUTH.pain.mask(HIDDEN[0]), size=TRUTH["size"].mask(HIDDEN[1] & ~HIDDEN[0]))


def fill(table, **options):
    return tensorfill.impute(table, return_model=True, max_iterations=20, **options)


@pytest.fixture(scope="module")
def fitted():
    return fill(GIVEN, level=0.9, mark=True)


def test_a_category_is_evidence_and_is_filled_with_the_likeliest_level(fitted):
    filled, model = fitted
    assert filled.pain.equals(TRUTH.pain)
    assert (filled["size"] - TRUTH["size"]).abs().max() < 2.5
    assert [name for name in filled if name.startswith("pain_")] == ["pain_filled"]
    assert [(each.name, each.kind, each.levels) for each in model.report.quantities[2:]] == [
        ("pain", "category", ["None", "mild", "severe"]),
        ("treated", "category", ["false", "true"]),
    ]
    assert (model.report.verdict, model.report.holdout.quantities[-1].rival) == (
        "good",
        "the commonest level",
    )


def test_a_query_gives_the_level_s_number_its_label_and_its_chance(fitted):
    fitted[1].save(file := io.BytesIO())
    gap, seen = np.flatnonzero(HIDDEN[0])[0], np.flatnonzero(~HIDDEN[0])[0]
    answer = tensorfill.load(io.BytesIO(file.getvalue())).query([[gap, 2], [seen, 2], [seen, 0]], level=0.9)
    values, observed, lower, upper = answer
    assert values[:2].tolist() == lower[:2].tolist() == upper[:2].tolist() == GROUP[[gap, seen]].tolist()
    assert (answer.labels.tolist(), observed[:2].tolist()) == (
        [*TRUTH.pain[[gap, seen]], None],
        [False, True],
    )
    assert 0.8 < answer.chances[0] < answer.chances[1] == 1
    assert np.isnan(answer.chances[2])


@pytest.mark.parametrize(
    ("column", "dtype"),
    [
        ("pain", "str"),
        ("pain", "object"),
        ("pain", "category"),
        ("treated", "boolean"),
        ("treated", "object"),
    ],
)
def test_a_pandas_column_keeps_its_type(column, dtype):
    truth = TRUTH.astype({column: dtype})
    assert fill(truth.assign(**{column: truth[column].mask(HIDDEN[2])}))[0][column].equals(truth[column])


@pytest.mark.parametrize(
    "dtype", [pl.String, pl.Categorical, pl.Enum(["severe", "mild", "None"]), pl.Boolean]
)
def test_a_polars_column_keeps_its_type(dtype):
    truth = pl.Series("own", TRUTH["treated" if dtype == pl.Boolean else "pain"].tolist()).cast(dtype)
    given = pl.DataFrame([pl.Series("size", TRUTH["size"].to_numpy()), truth.set(pl.Series(HIDDEN[2]), None)])
    filled = fill(given)[0]["own"]
    assert (filled.dtype, filled.to_list()) == (truth.dtype, truth.to_list())


@pytest.mark.parametrize(("gap", "options"), [("", {}), ("NA", {}), ("?", {"missing": "?,0"})])
def test_in_a_file_only_an_empty_cell_na_or_the_user_s_word_is_a_gap(tmp_path, gap, options):
    path = write(tmp_path, GIVEN.assign(pain=GIVEN.pain.fillna(gap)).to_csv(index=False))
    assert read(path, **options).reading.missing == GIVEN.isna().sum().sum()
    tensorfill.impute_file(path, tmp_path / "filled.csv", max_iterations=20, **options)
    assert pl.read_csv(tmp_path / "filled.csv")["pain"].to_list() == TRUTH.pain.tolist()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("story", [f"seen on visit {n // 2}" for n in range(ROWS)]),
        ("clinic_id", np.resize(["c1", "c2", "c3"], ROWS)),
        ("size_qc", np.resize(["A", "A", "E"], ROWS)),
        ("rare", np.resize(["x", "y", None, None, None], ROWS)),
        ("country", ["Peru"] * ROWS),
    ],
)
def test_other_text_passes_through_and_its_gaps_are_reported(name, cells):
    given = GIVEN.assign(**{name: pd.Series(cells, dtype="str").mask(HIDDEN[2])})
    with pytest.warns(tensorfill.FillWarning, match=f"Gaps remain in '{name}'"):
        assert fill(given)[0][name].equals(given[name])


def test_naming_the_numbers_leaves_text_as_it_was():
    filled, model = fill(GIVEN, value=["size", "age"])
    assert (filled.pain.equals(GIVEN.pain), model.shape) == (True, (ROWS, 2))


def test_a_state_along_time_is_filled_from_its_neighbours():
    states = pd.Series(np.array(["on", "off", "idle"])[np.arange(ROWS) // 20 % 3])
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=ROWS, freq="h"), "load": TRUTH.age})
    assert (fill(table.assign(state=states.mask(HIDDEN[0])))[0].state == states)[HIDDEN[0]].mean() > 0.85


def test_a_table_of_nothing_but_categories_is_filled():
    truth = TRUTH[["pain"]].assign(ward=np.array(["a", "b", "c"])[GROUP])
    filled = fill(truth.mask(HIDDEN[:2].T))[0]
    assert filled[~HIDDEN[:2].all(0)].equals(truth[~HIDDEN[:2].all(0)])


@pytest.mark.parametrize(
    "options", [{"method": "cp"}, {"method": "soft-impute", "shrinkage": 1}, {"time_limit": 1e-9}]
)
def test_without_the_specialists_a_gap_gets_the_commonest_level(options):
    filled, model = fill(GIVEN, **options)
    assert set(filled.pain[HIDDEN[0]]) == {GIVEN.pain.mode()[0]}
    assert model.report.quantities[2].verdict == "poor"


def test_numbers_can_be_called_a_category_and_text_cannot_be_called_anything_else():
    codes = pd.Series(np.array([4.0, 8.0, 6.0])[GROUP])
    table = TRUTH[["size", "age"]].assign(cylinders=codes.mask(HIDDEN[0]))
    assert fill(table, kinds={"cylinders": "category"})[0].cylinders.tolist() == codes.tolist()
    with pytest.raises(tensorfill.InputError, match="'pain' holds text, so it is a category"):
        fill(GIVEN, kinds={"pain": "number"})
    with pytest.raises(tensorfill.InputError, match="'age' has 240 different values"):
        fill(GIVEN, kinds={"age": "category"})


def test_a_level_that_the_model_never_saw_comes_back_as_it_was(fitted):
    new = pd.DataFrame(
        {"pain": ["odd", None], "size": [np.nan, 10.1], "age": [50, 40], "treated": [True, True]}
    )
    filled = tensorfill.impute(new, model=fitted[1])
    assert (filled.pain.tolist(), filled["size"][0]) == (["odd", "mild"], pytest.approx(10, abs=2))
