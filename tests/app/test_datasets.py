import gzip
import io

import numpy as np
import polars as pl
import pytest

import tensorfill
from tensorfill.store.errors import NotFoundError
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tensorfill.store.sweeper import tidy
from tests.support.servers import Server, planted
from tests.support.tables import LONG, QUICK, WIDE, stations

TABLE = stations()[0].write_csv()
FIRST_HOUR = "2024-05-01T00:00:00.000000"


def upload(http, content, headers=None, **options):
    return http.post("/v1/datasets", content=content, params=options, headers=headers)


def fitted(server, content, **options):
    dataset = upload(server.http, content, **options).raise_for_status().json()
    return server.run({"dataset": dataset["id"], "parameters": QUICK})


@pytest.fixture(scope="module")
def job(server):
    return fitted(server, TABLE, filename='Zürich "May".csv')


def test_a_file_goes_in_and_comes_out_filled(any_server):
    http = any_server.http
    created = upload(http, gzip.compress(LONG.encode()), filename="levels.csv.gz")
    dataset, place = created.json(), created.headers["Location"]
    assert (created.status_code, dataset["shape"], dataset["observed"], dataset["missing"]) == (
        201,
        [3, 2],
        5,
        1,
    )
    assert [axis["name"] for axis in dataset["axes"]] == ["date", "station"]
    assert http.get(place).json() == dataset == http.get("/v1/datasets").json()["datasets"][0]

    links = any_server.run({"dataset": dataset["id"], "parameters": QUICK})["links"]
    entry = http.get(links["entry"], params={"labels": "2024-05-14,South"}).json()
    filled = http.get(links["filled"])
    lines = filled.text.splitlines()
    assert lines[:4] + lines[5:] == LONG.splitlines()
    assert (float(lines[4].removeprefix("2024-05-14,South,")), False) == (
        round(entry["value"], 2),
        entry["observed"],
    )
    assert filled.headers["Content-Disposition"] == 'attachment; filename="levels-filled.csv"'

    assert http.delete(place).status_code == 409
    http.delete(links["self"]).raise_for_status()
    assert (http.delete(place).status_code, http.get(place).status_code) == (204, 404)


def test_a_form_carries_the_file_and_its_options(server):
    file = {"file": ("may.csv", WIDE.replace(",,", ",-9999,"))}
    refusal = server.http.post("/v1/datasets", files=file)
    assert (refusal.status_code, refusal.json()["field"]) == (422, "missing")
    dataset = server.http.post("/v1/datasets", files=file, data={"missing": "-9999"}).json()
    assert (dataset["name"], dataset["missing"], dataset["options"]) == ("may.csv", 2, {"missing": ["-9999"]})


@pytest.mark.parametrize(
    ("request_", "field"),
    [
        ({"content": WIDE, "params": {"axis": "time"}}, "axis"),
        ({"content": WIDE, "params": {"duplicates": "first"}}, "duplicates"),
        ({"content": b""}, "file"),
        ({"files": {"upload": ("a.csv", WIDE)}}, "file"),
        ({"files": {"file": ("a.csv", WIDE)}, "data": {"axis": "time"}}, "axis"),
    ],
)
def test_a_wrong_upload_names_its_field(server, request_, field):
    response = server.http.post("/v1/datasets", **request_)
    assert (response.status_code, response.json()["field"]) == (422, field)


def test_a_retry_under_one_key_makes_one_data_set(server):
    same_length = WIDE[::-1].replace("1", "7", 1)[::-1]
    first, second, *others = (
        upload(server.http, text, {"Idempotency-Key": "k"}) for text in (WIDE, WIDE, LONG, same_length)
    )
    assert first.json() == second.json()
    assert [(other.status_code, other.json()["field"]) for other in others] == [(422, "Idempotency-Key")] * 2


def test_uploads_obey_limits_quotas_owners_and_retention(tmp_path):
    limits = {
        "max_upload_bytes": 20_000,
        "max_unpacked_bytes": 50_000,
        "max_stored_bytes": 9_000,
        "max_cells": 50,
    }
    with (
        Server(tmp_path, workers=0, tokens={"ann": "a", "bob": "b"}, **limits) as server,
        server.client("b") as bob,
    ):
        bomb = gzip.compress(b"1,2\n" * 1_000_000)
        refusals = [upload(server.http, body) for body in (iter([b"1" * 30_000]), bomb, TABLE, "1" * 10_000)]
        assert [(r.status_code, r.json()["field"]) for r in refusals] == [
            (413, field) for field in ("body", "file", "values", "storage")
        ]
        kept = upload(server.http, WIDE).json()
        assert [upload(server.http, WIDE).status_code for _ in range(9_000 // kept["bytes"])][-1] == 413
        for method in (bob.get, bob.delete):
            assert method(f"/v1/datasets/{kept['id']}").status_code == 404
        assert bob.post("/v1/jobs", json={"dataset": kept["id"]}).status_code == 404
        assert bob.get("/v1/datasets").json()["total"] == 0
        assert not list((server.data_dir / "scratch").iterdir())

        unused = upload(bob, WIDE).json()
        server.submit({"dataset": kept["id"]})
        store = Store(Settings(data_dir=server.data_dir, retention_days=1e-12))
        tidy(store)
        assert len(list((server.data_dir / "files" / "datasets").iterdir())) == 1
        assert store.datasets.get("ann", kept["id"]).observed == 6
        with pytest.raises(NotFoundError):
            store.datasets.get("bob", unused["id"])


def test_filled_says_what_it_holds(server, job):
    response = server.http.get(
        job["links"]["filled"], params={"format": "parquet", "level": 0.9, "mark": True}
    )
    table = pl.read_parquet(response.content)
    assert (
        int(response.headers["Tensorfill-Cells-Filled"]) == table.select("^.*_filled$").to_numpy().sum() > 0
    )
    assert response.headers["Content-Disposition"].endswith("utf-8''Z%C3%BCrich%20%22May%22-filled.parquet")
    assert server.http.head(job["links"]["filled"]).headers["Tensorfill-Gaps-Left-Out"] == "0"


def test_a_job_of_cells_is_filled_as_a_long_table_or_an_array(server):
    link = server.run(planted(**QUICK))["links"]["filled"]
    table = pl.read_csv(server.http.get(link).content)
    array = np.load(io.BytesIO(server.http.get(link, params={"format": "npy"}).content))
    assert table.columns == ["axis_0", "axis_1", "axis_2", "value"]
    np.testing.assert_allclose(table["value"].to_numpy().reshape(12, 10, 8), array)
    assert server.http.get(link, params={"rows": "given"}).headers["Tensorfill-Gaps-Left-Out"] == "460"
    assert server.http.get(link, params={"format": "mtx"}).status_code == 422


def test_query_and_slice_take_labels(server, job):
    def ask(**body):
        return server.http.post(job["links"]["query"], json=body).json()

    expected = ask(indices=[[0, 1], [1, 1], [2, 1]])
    assert (
        ask(labels=[[FIRST_HOUR, "001002"], ["2024-05-01 01:00", 1002], ["2024-05-01T02", "001002"]])
        == expected
    )
    fibre = server.http.get(job["links"]["slice"], params={"labels": ["..2024-05-01 02:00", "001002"]}).json()
    assert (fibre["values"], fibre["labels"][0][0]) == (expected["values"], FIRST_HOUR)
    assert len(server.http.get(job["links"]["slice"], params={"labels": ":,:"}).json()["values"]) == 96


def test_a_label_that_the_data_never_had_is_a_422_that_names_it(server, job):
    for response in (
        server.http.post(job["links"]["query"], json={"labels": [[FIRST_HOUR, "001099"]]}),
        server.http.get(job["links"]["entry"], params={"labels": f"{FIRST_HOUR},001099"}),
        server.http.get(job["links"]["slice"], params={"labels": ":,001099"}),
    ):
        assert response.status_code == 422
        assert "axis 'column' has no label '001099'" in response.json()["detail"]
        assert "transform" in response.json()["detail"]


def test_labels_can_be_paged_and_searched(server, job):
    def page(**options):
        return server.http.get(job["links"]["self"] + "/labels", params=options).json()

    assert page(axis=1, offset=4)["labels"] == ["001005", "001006"]
    found = page(axis="time", search="05-02t", limit=2)
    assert (found["indices"], found["total"]) == ([24, 25], 24)
    assert page(axis="place")["field"] == "axis"


def test_transform_fills_new_slices_by_indices_or_labels_as_python_does(server, job):
    model = tensorfill.load(io.BytesIO(server.http.get(job["links"]["model"]).content))
    indices, values, query = [[0, 0], [0, 1], [1, 2]], [25.0, 24.0, 15.0], [[0, 3], [1, 3], [0, 0]]
    expected = model.transform(indices, values).query(query, level=0.9)

    def labelled(rows):
        return [[["noon", "midnight"][row], model.axes[1].label(column)] for row, column in rows]

    with tensorfill.Client(server.url, server.token) as client:
        np.testing.assert_allclose(client.transform(job["id"], indices, values, query, level=0.9), expected)
        by_label = {"labels": labelled(indices), "query": labelled(query), "axis": "time"}
        np.testing.assert_allclose(
            client.transform(job["id"], values=values, level=0.9, **by_label), expected
        )


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"axis": 2}, "axis"),
        ({"indices": [[0, 6]]}, "indices"),
        ({"indices": [], "values": []}, "values"),
        ({"values": [1, 2]}, "values"),
        ({"query": [[1, 0]]}, "query"),
        ({"query": [["noon", 0]]}, "query"),
        ({"labels": [["noon", "001001"]]}, "body"),
        ({"indices": None, "labels": [["noon", "001099"]]}, "labels"),
        ({"indices": None, "labels": [["noon", "001001"]], "query": [["dusk", "001001"]]}, "query"),
    ],
)
def test_a_wrong_transform_names_its_field(server, job, change, field):
    body = {"axis": 0, "indices": [[0, 0]], "values": [20], "query": [[0, 1]]} | change
    response = server.http.post(job["links"]["self"] + "/transform", json=body)
    assert (response.status_code, response.json()["field"]) == (422, field)


def test_categories_kinds_and_bounds_work_over_http(server):
    rows = [
        f"{'ab'[n % 2] if n % 7 else ''},{10 * (n % 2) + n / 100 + 1},{n * 37 % 11 / 2}" for n in range(90)
    ]
    dataset = (
        upload(server.http, "\n".join(["kind,size,other", *rows]), layout="wide").raise_for_status().json()
    )
    parameters = {
        "kinds": {"size": "positive"},
        "bounds": {"other": [0, 5]},
        "ordered": [],
        "max_iterations": 20,
    }
    job = server.run({"dataset": dataset["id"], "parameters": parameters})
    assert [each["kind"] for each in job["report"]["quantities"]] == ["positive", "number", "category"]
    assert job["report"]["quantities"][1]["bounds"] == [0, 5]
    entry = server.http.get(job["links"]["entry"], params={"labels": "7,kind"}).json()
    assert (entry["value"], entry["label"], entry["chance"] > 0.8) == (1, "b", True)
    with tensorfill.Client(server.url, server.token) as client:
        answer = client.query(job["id"], labels=[[14, "kind"], [14, "size"]])
    assert (answer.labels.tolist(), np.isnan(answer.chances).tolist()) == (["a", None], [False, True])
    assert [line[0] for line in server.http.get(job["links"]["filled"]).text.splitlines()[1:]] == [*"ab"] * 45
