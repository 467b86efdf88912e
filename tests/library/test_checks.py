import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tensorfill
from tensorfill.core.checks import check_observations

GOOD = {"indices": [[0, 0], [1, 2], [2, 1]], "values": [1, 2, 3], "shape": (3, 3)}
WRONG = [
    ({"indices": [[0, 0], [1], [2, 1]]}, "indices", [1], "row 1 must be 2 whole numbers"),
    ({"indices": [[0, 0], [1, "a"], [2, 1]]}, "indices", [1], "row 1 must be 2 whole numbers"),
    ({"indices": [[0, 1, 2], [0, 2, 1]]}, "indices", [0], "looks transposed"),
    ({"indices": [[1, 1], [2, 3], [3, 2]]}, "indices", [1, 2], "count from 1"),
    ({"indices": [[0, 0], [1, -1], [2, 1]]}, "indices", [1], "never negative"),
    ({"indices": [[0, 0], [1, 2], [2, 0.5]]}, "indices", [2], "not whole numbers"),
    ({"indices": [[0, 0], [1, 2], [2, 10**30]]}, "indices", [2], "runs from 0 to 2"),
    ({"indices": [[0, 0], [1, 2], [0, 0]]}, "indices", [0, 2], "rows 0 and 2 give different values"),
    ({"values": [1, 2]}, "values", [2], "2 numbers, but indices has 3 rows"),
    ({"values": [1, np.nan, 3]}, "values", [1], "row 1 is NaN"),
    ({"values": [1, 2, -np.inf]}, "values", [2], "row 2 is infinite"),
    ({"values": [1, None, 3]}, "values", [1], "row 1 must be a finite number"),
    ({"values": np.ma.array([1, 2, 3], mask=[0, 1, 0])}, "values", [1], "row 1 is masked"),
    ({"indices": [], "values": []}, "values", [], "no observed cells"),
    ({"shape": (3,)}, "shape", [], "at least 2 axes"),
    ({"shape": (3, 0)}, "shape", [], "axis 1 must have a length"),
    ({"shape": (10**9, 10**9)}, "shape", [], "even at rank 1"),
    ({"rnak": 3}, "rnak", [], "did you mean rank"),
    ({"method": "svd"}, "method", [], "soft-impute"),
    ({"rank": 0}, "rank", [], "greater than or equal to 1"),
    ({"rank": 9000, "method": "cp"}, "rank", [], "9,000 unknowns"),
    ({"shrinkage": 1}, "shrinkage", [], "set method to soft-impute"),
    ({"axis_order": [0, 0]}, "axis_order", [], "each of 0 to 1 once"),
    ({"fold": {0: [5, 2]}}, "fold", [], r"try \[2, 2\]"),
    ({"bounds": [1, 0]}, "bounds", [], "lowest estimate must come first"),
]


@pytest.mark.parametrize(("change", "field", "rows", "message"), WRONG, ids=[case[3] for case in WRONG])
def test_a_wrong_call_names_the_argument_the_row_and_the_cause(change, field, rows, message):
    with pytest.raises(ValueError, match=message) as caught:
        tensorfill.fit(**GOOD | change)
    assert (caught.value.field, caught.value.rows) == (field, rows)


def test_one_bad_row_among_many_is_found():
    indices = np.argwhere(np.ones((40, 50)))
    indices[700, 1] = 50
    with pytest.raises(tensorfill.InputError, match="row 700 has 50 on axis 1"):
        check_observations(indices, np.ones(2000), (40, 50))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.tuples(st.integers(0, 2), st.integers(0, 2)), st.integers(-5, 5)), min_size=1))
@pytest.mark.parametrize(
    ("rule", "merge"), [("mean", np.mean), ("sum", sum), ("last", lambda seen: seen[-1])]
)
def test_repeats_merge_by_the_rule_and_keep_their_first_place(rule, merge, cells):
    groups = {}
    for cell, value in cells:
        groups.setdefault(cell, []).append(value)
    merged = check_observations(*zip(*cells, strict=True), (3, 3), rule)
    assert merged.indices.tolist() == [list(cell) for cell in groups]
    assert merged.values.tolist() == pytest.approx([merge(seen) for seen in groups.values()])


def test_a_model_does_not_share_its_caller_s_arrays():
    indices, values = np.array(GOOD["indices"], np.int32), np.array([1.0, 2, 3])
    model = tensorfill.fit(indices, values, (3, 3))
    indices[:], values[:] = 0, 9
    assert model.predict([[1, 2]]) == [2]
