import json
import os
import re
import sys
from pathlib import Path

import pytest

from tensorfill.tables.options import FillOptions, ReadOptions
from tests.support.manual import ROOT, examples, run_shell
from tests.support.programs import require


@pytest.fixture
def shell(server, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return lambda page: run_shell(
        "\n".join(examples(page, "sh")), server.env | {"PATH": path}, tmp_path, server.url
    )


def test_the_examples_of_files_run(shell, tmp_path):
    require("curl")
    output = shell("docs/files.md")
    assert re.search(r"^2024-05-13 02:00;\d+,\d+;\d+,\d+$", output, re.MULTILINE)
    assert json.loads(output.splitlines()[-1])["observed"] == [False]
    assert (tmp_path / "filled.xlsx").read_bytes().startswith(b"PK")


def test_the_examples_of_python_and_the_command_line_run(shell, server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENSORFILL_URL", server.url)
    monkeypatch.setenv("TENSORFILL_TOKEN", server.token)
    exec("\n".join(examples("docs/python.md", "python")), {})
    shell("docs/python.md")
    assert float((tmp_path / "later-filled.csv").read_text().split(",")[-2]) == pytest.approx(24, abs=0.2)


def test_every_option_is_in_the_manual():
    rows = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/files.md").read_text(), re.MULTILINE)
    assert set(rows) >= {*ReadOptions.model_fields, *FillOptions.model_fields}


def test_the_recipes_run(shell, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples("docs/recipes.md", "python")), {})
    assert re.search(r"^north,2024-03,[\d.]+,[\d.]+,[\d.]+$", shell("docs/recipes.md"), re.MULTILINE)
