import os
import pty
import subprocess
from contextlib import suppress

import pytest
import xarray
from typer.testing import CliRunner

import tensorfill
from tensorfill.app.cli import app
from tests.support.servers import TENSORFILL
from tests.support.tables import LONG, WIDE, stations, write

QUICK = ["--method", "block-tt", "--max-iterations", "12"]


def run(*arguments):
    return CliRunner().invoke(app, ["impute", *map(str, arguments)], catch_exceptions=False)


def test_a_service_gives_the_same_file_and_summary_as_a_local_run(server, tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORFILL_TOKEN", server.token)
    source, output = write(tmp_path, stations()[0].write_csv()), tmp_path / "filled.csv"
    arguments = [
        source,
        "-o",
        output,
        "--level",
        0.9,
        "--mark",
        "--save-model",
        tmp_path / "model.npz",
        *QUICK,
    ]
    local, expected = run(*arguments), output.read_text()
    output.unlink()
    remote = run(*arguments, "--server", server.url)
    assert output.read_text() == expected
    assert [line for line in remote.stdout.splitlines() if "/jobs/" not in line] == local.stdout.splitlines()
    assert "96 time x 6 column" in local.stdout
    assert tensorfill.load(tmp_path / "model.npz").report.summary in local.stdout


def test_lists_are_spelled_with_commas(tmp_path):
    options = ["--axes", "station,date", "--bounds", "none,3", "--axis-order", "1,0", "--rank", "1", "-q"]
    result = run(
        write(tmp_path, LONG), "-o", tmp_path / "a.npy", "--save-model", tmp_path / "m", *options, *QUICK
    )
    model = tensorfill.load(tmp_path / "m")
    assert (result.stdout, model.shape, model.parameters.axis_order) == ("", (2, 3), [1, 0])
    assert (model.parameters.bounds, model.parameters.rank) == ((None, 3), 1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "b.csv"], "Pass --missing=-9999 to fill"),
        (["-o", "b.json"], "should end in"),
        (["-o", "data.csv"], "never overwritten"),
        (["-o", "data.csv", "--server", "local"], "never overwritten"),
        (["-o", "b.csv", "--save-model", "data.csv"], "never overwritten"),
        (["-o", "absent/b.csv"], "does not exist"),
        (["-o", "b.csv", "--fold", "24"], "AXIS:NxN"),
        (["-o", "b.csv", "--level", "0.9", "--holdout", "0"], "holdout"),
    ],
)
def test_a_refusal_comes_before_any_file_is_touched(tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    content = WIDE.replace(",,", ",-9999,")
    with pytest.raises(tensorfill.InputError, match=words):
        run(write(tmp_path, content), *options)
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


def test_a_terminal_shows_a_bar_with_the_ratio_and_the_holdout_error(tmp_path):
    source, (screen, terminal) = write(tmp_path, stations()[0].write_csv()), pty.openpty()
    command = [*TENSORFILL, "impute", source, "-o", tmp_path / "b.csv", *QUICK]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "TTY_INTERACTIVE": "1"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), open(screen, "rb", buffering=0) as output:
            while chunk := output.read(4096):
                shown += chunk
    assert process.returncode == 0
    assert all(words in shown.decode() for words in ("━", "ratio", "holdout error", "cells filled"))


def test_a_saved_model_fills_a_new_day(tmp_path):
    run(write(tmp_path, LONG), "-o", tmp_path / "a.csv", "--save-model", tmp_path / "m", *QUICK)
    new = write(tmp_path, "date,station,level\n2024-05-16,North,3\n2024-05-16,South,\n")
    result = run(new, "-o", tmp_path / "b.csv", "--model", tmp_path / "m")
    assert "1 cell filled" in result.stdout
    assert 0 < float((tmp_path / "b.csv").read_text().split(",")[-1]) < 10


def test_kinds_bounds_and_order_are_spelled_by_name(tmp_path):
    source, model = write(tmp_path, stations()[0].write_csv()), tmp_path / "model.npz"
    options = ["--kinds", "001001=positive", "--bounds", "001002=0:none", "--ordered", "none"]
    result = run(source, "-o", tmp_path / "filled.csv", "--save-model", model, *options, *QUICK)
    report = tensorfill.load(model).report
    assert (report.quantities[0].kind, report.quantities[1].bounds, report.ordered_axes) == (
        "positive",
        (0, None),
        [],
    )
    assert "001001  positive" in result.stdout


def test_a_file_s_control_characters_never_reach_the_terminal(tmp_path):
    source = write(tmp_path, "k,v\na,1\nb,\x1b[2J\nc,3\n")
    command = [*TENSORFILL, "impute", source, "-o", tmp_path / "b.csv"]
    refusal = subprocess.run(command, capture_output=True, text=True).stderr
    assert ("\x1b" in refusal, "--missing=\\x1b[2J" in refusal) == (False, True)


def test_a_service_gives_back_the_encoding_the_guards_and_netcdf(server, tmp_path, monkeypatch):
    monkeypatch.setenv("TENSORFILL_TOKEN", server.token)
    source = write(tmp_path, "k,°C\n=a,1\nZürich,\nc,3\n".encode("cp1252"))
    assert "before 1 cell" in run(source, "-o", tmp_path / "b.csv", "--server", server.url, *QUICK).stdout
    assert (tmp_path / "b.csv").read_bytes().startswith("k,°C\n'=a,1\nZürich,".encode("cp1252"))
    xarray.DataArray([[1, 2], [2, None]], name="v").astype(float).to_netcdf(
        tmp_path / "a.nc", engine="h5netcdf"
    )
    run(tmp_path / "a.nc", "-o", tmp_path / "b.nc", "--server", server.url, *QUICK)
    assert xarray.load_dataarray(tmp_path / "b.nc").notnull().all()
