"""Draws, totals, rankings, suspects, updates and horizons give the same over HTTP as in Python."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import tensorfill
from tensorfill.app.cli import app
from tests.support.servers import planted, small_job
from tests.support.tables import meters

TRUTH, GIVEN = (each.round(2) for each in meters(12))
GIVEN.iloc[50, 0] = 200
CELLS = np.argwhere(GIVEN[:-24].isna())


@pytest.fixture(scope="module")
def client(server):
    with tensorfill.Client(server.url, server.token) as client:
        yield client


@pytest.fixture(scope="module")
def job(client):
    return client.wait(client.submit(GIVEN[:-24], max_iterations=20))


@pytest.fixture(scope="module")
def saved(client, job, tmp_path_factory):
    client.download(job, path := tmp_path_factory.mktemp("questions") / "model.npz", "model")
    return path


def table(server, job, **options):
    response = server.http.get(job.links["filled"], params=options).raise_for_status()
    return pd.read_csv(io.BytesIO(response.content), index_col=0, parse_dates=True)


def test_the_client_answers_as_the_model_does(client, job, saved):
    model, labels = tensorfill.load(saved), [[GIVEN.index[row], f"m{column}"] for row, column in CELLS]
    np.testing.assert_allclose(client.sample(job, labels=labels, draws=3, seed=2), model.sample(CELLS, 3, 2))
    np.testing.assert_allclose(client.total(job, CELLS, CELLS[:, 1]), model.total(CELLS, CELLS[:, 1]))
    for ours, theirs in [
        (client.top(job, 3, "lowest", {"column": "m1"}), model.top(3, "lowest", {1: 1})),
        (client.top(job, 2, among=labels[:9]), model.top(2, among=CELLS[:9])),
        (client.suspects(job), model.suspects()),
    ]:
        for own, other in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(own, other)


def test_cells_can_be_selected_and_grouped_by_their_labels(server, job):
    body = {"where": {"column": "m1..m2"}, "by": ["column", "time:day"]}
    answer = server.http.post(job.links["total"], json=body).json()
    assert answer["labels"][:2] == [["m1", "2024-03-01"], ["m1", "2024-03-02"]]
    days = table(server, job)[["m1", "m2"]].resample("D").sum()
    assert answer["values"] == pytest.approx(days.to_numpy().T.ravel(), abs=0.05)


def test_the_filled_copy_takes_a_draw_a_horizon_and_refills(server, job, saved):
    drawn = table(server, job, draw=2)
    assert drawn.equals(table(server, job, draw=2))
    np.testing.assert_allclose(
        drawn.to_numpy()[tuple(CELLS.T)], tensorfill.load(saved).sample(CELLS, 3)[2], atol=0.01
    )
    assert table(server, job, horizon=24).index.equals(TRUTH.index)
    assert table(server, job, refill_suspects=True).iloc[50, 0] == pytest.approx(TRUTH.iloc[50, 0], abs=3)
    assert server.http.get(job.links["filled"], params={"draw": 0, "horizon": 1}).json()["field"] == "horizon"


@pytest.mark.parametrize(
    ("route", "body", "status", "field"),
    [
        ("sample", {"draws": 100_000}, 413, "body"),
        ("sample", {"indices": [[0, 0]], "index": "0,0"}, 422, "index"),
        ("total", {"by": ["column:month"]}, 422, "by"),
        ("total", {"where": {"column": "m9"}}, 422, "labels"),
        ("top", {"k": 0}, 422, "k"),
        ("top", {"fixed": {"depth": 1}}, 422, "fixed"),
    ],
)
def test_a_wrong_question_names_its_field(server, job, route, body, status, field):
    response = server.http.post(job.links[route], json=body)
    assert (response.status_code, response.json()["field"]) == (status, field)


def test_a_file_is_appended_as_a_new_job_that_outlives_the_old(server, client):
    old = client.wait(client.submit(GIVEN[:-24], max_iterations=20))
    new = client.update(old, GIVEN[-24:])
    client.delete(old)
    new = client.wait(new)
    assert (new.updates, new.shape, new.report.tested) == (old.id, list(GIVEN.shape), old.report.observed)
    assert table(server, new, horizon=1).index[:-1].equals(GIVEN.index[-24:])
    again = server.run({"job": new.id})
    assert (again["shape"], again["report"]["tested"]) == (new.shape, new.report.observed)


def test_cells_are_appended_by_index_or_by_label(any_server, client, job):
    old = any_server.run(small_job())
    new = any_server.run({"job": old["id"], "append": {"indices": [[12, 0, 0]], "values": [7.0]}})
    assert (new["shape"], any_server.job(old["id"])["shape"]) == ([13, 10, 8], [12, 10, 8])
    assert any_server.http.get(new["links"]["entry"], params={"index": "12,0,0"}).json()["value"] == 7
    refusal = any_server.http.post("/v1/jobs", json={"job": old["id"], "append": {"values": [1]}})
    assert refusal.json()["field"] == "append"
    labels = [["2024-03-12T02:00", "m0"], ["2024-03-01 00:00", "m1"]]
    later = client.wait(client.update(job, labels=labels, values=[21.5, 22.5]))
    assert (later.shape[0] - job.shape[0], client.query(later, labels=labels).values.tolist()) == (
        3,
        [21.5, 22.5],
    )


def test_features_go_with_the_cells_and_stay_for_a_rerun(server):
    body = planted((60, 10), 300)
    means = np.bincount(np.array(body["indices"])[:, 0], body["values"], 60) / np.bincount(
        np.array(body["indices"])[:, 0]
    ).clip(1)
    job = server.run(
        body | {"parameters": {"features": {"0": [[None], *means[1:, None].tolist()]}, "method": "cp"}}
    )
    assert job["parameters"] == {"method": "cp"}
    assert server.run({"job": job["id"]})["report"]["featured_axes"] == [0]


@pytest.mark.parametrize(
    "command",
    ["total --by column", "top -k 2 --fixed column=m3", "suspects", "sample --draws 2 --cells cells.csv"],
)
def test_the_commands_print_the_same_for_a_file_and_for_a_job(server, job, saved, command, monkeypatch):
    monkeypatch.setenv("TENSORFILL_TOKEN", server.token)
    monkeypatch.chdir(saved.parent)
    saved.with_name("cells.csv").write_text(f"column,time\nm{CELLS[0, 1]},{GIVEN.index[CELLS[0, 0]]}\n")
    local, remote = (
        CliRunner().invoke(app, [*command.split(), *source], catch_exceptions=False).stdout
        for source in ([str(saved)], [job.id, "--server", server.url])
    )
    assert local == remote
    assert pd.read_csv(io.StringIO(local)).notna().all(axis=None)
    assert len(local.splitlines()) > 1
