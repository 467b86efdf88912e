"""Records from another version may have more fields, or fewer."""

import io

import numpy as np
import pytest

import tensorfill
from tensorfill.archive.container import as_json, from_json
from tensorfill.archive.metadata import recall
from tensorfill.core.report import Report
from tests.support.released import released_files

ARRAYS = dict(np.load(io.BytesIO(released_files("0.1.0")["downloads/walks/model.npz"])))
REPORT, PARAMETERS = from_json(ARRAYS["report"]), from_json(ARRAYS["parameters"])
CELLS = np.argwhere(np.ones((48, 12)))
pytestmark = pytest.mark.filterwarnings("error")


def load(report=REPORT, parameters=PARAMETERS):
    np.savez(file := io.BytesIO(), **ARRAYS | {"report": as_json(report), "parameters": as_json(parameters)})
    return tensorfill.load(io.BytesIO(file.getvalue()))


def without(record, field):
    return {name: value for name, value in record.items() if name != field}


@pytest.mark.parametrize("field", REPORT)
def test_a_field_that_a_report_lacks_is_none_and_the_model_answers_alike(field):
    model, whole = load(without(REPORT, field)), load()
    model.save(file := io.BytesIO())
    for each in (model, tensorfill.load(io.BytesIO(file.getvalue()))):
        assert each.report.model_dump() == whole.report.model_dump() | {field: None}
        np.testing.assert_array_equal(each.query(CELLS, 0.9), whole.query(CELLS, 0.9))
        assert each.nbytes == whole.nbytes


def test_an_inner_record_may_lack_a_field_too():
    holdout = without(REPORT["holdout"], "rmse")
    holdout["quantities"] = [without(scores, "mean_rmse") for scores in holdout["quantities"]]
    model = load(REPORT | {"holdout": holdout})
    first = model.report.holdout.quantities[0]
    assert (model.report.holdout.rmse, first.mean_rmse) == (None, None)
    assert (first.rmse, model.report.fold) == (holdout["quantities"][0]["rmse"], {0: [6, 8]})
    with pytest.raises(tensorfill.InputError, match="does not hold the fit's error"):
        model.transform([[0, 0]], [1.0])


def test_unknown_fields_are_passed_over_and_unknown_words_kept():
    model = load(REPORT | {"mood": "calm", "stop_reason": "bored"}, PARAMETERS | {"patience": 3})
    assert model.report.model_dump() == load().report.model_dump() | {"stop_reason": "bored"}
    assert model.parameters == load().parameters


def test_a_value_of_the_wrong_type_is_damage():
    with pytest.raises(tensorfill.InputError, match="damaged"):
        load(REPORT | {"ranks": "many"})


def test_only_what_was_stored_is_forgiven():
    assert recall(Report, without(REPORT, "seconds")).seconds is None
    with pytest.raises(ValueError, match="seconds"):
        Report(**without(REPORT, "seconds"))
    with pytest.raises(tensorfill.InputError, match="no such parameter"):
        tensorfill.fit([[0, 0]], [1.0], (1, 2), patience=3)
