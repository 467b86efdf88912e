"""`tensorfill sample`, `total`, `top` and `suspects`. Each asks a saved model or a job, and prints CSV."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tensorfill.core.errors import InputError

Source = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file from --save-model or, with --server, a job's id.")
]
Server = Annotated[
    str | None, typer.Option(metavar="URL", help="Ask this service. local is your own tensorfill serve.")
]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="AXIS=LABEL", help="Only this label, or FIRST..LAST. May be repeated."),
]
CellsFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="Only these cells: CSV with a column of labels for each axis, under its name.",
    ),
]
Level = Annotated[float, typer.Option(help="The chance of the interval.")]


def sample(
    source: Source,
    where: Where = None,
    cells: CellsFile = None,
    draws: int = 20,
    seed: int = 0,
    server: Server = None,
) -> None:
    """Draw what some cells could jointly be."""
    selection = _selection(where, cells)
    answer = _ask(source, server, "sample", selection | {"draws": draws, "seed": seed})
    if cells is not None:
        answer["axes"], answer["labels"] = selection["columns"], selection["labels"]
    _print(answer, {f"draw_{number}": values for number, values in enumerate(answer["values"])})


def total(
    source: Source,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="AXIS", help="A total for each label, or for each of time:month and the like."),
    ] = None,
    where: Where = None,
    cells: CellsFile = None,
    level: Level = 0.9,
    server: Server = None,
) -> None:
    """Add up observed and filled cells, with an interval."""
    answer = _ask(source, server, "total", _selection(where, cells) | {"by": by or [], "level": level})
    _print(answer, {"total": answer["values"], "lower": answer["lower"], "upper": answer["upper"]})


def top(
    source: Source,
    k: Annotated[int, typer.Option("-k", "--k", help="How many.")] = 10,
    by: Annotated[str, typer.Option(metavar="highest|lowest|uncertain")] = "highest",
    fixed: Annotated[
        list[str] | None, typer.Option(metavar="AXIS=LABEL", help="Hold this axis. May be repeated.")
    ] = None,
    among: CellsFile = None,
    level: Level = 0.9,
    server: Server = None,
) -> None:
    """List the highest, lowest or most uncertain gaps."""
    body = {"k": k, "by": by, "fixed": _pairs(fixed, "fixed"), "level": level} | _listed(among, "among")
    answer = _ask(source, server, "top", body)
    _print(answer, {"value": answer["values"], "lower": answer["lower"], "upper": answer["upper"]})


def suspects(source: Source, most: int = 100, server: Server = None) -> None:
    """List the observed cells that the rest contradict."""
    answer = _ask(source, server, "suspects", {"most": most})
    _print(answer, {"value": answer["values"], "expected": answer["expected"]})


def _pairs(texts: list[str] | None, field: str) -> dict[str, str]:
    if any("=" not in text for text in texts or ()):
        raise InputError(field, "should be written as AXIS=LABEL")
    return dict(text.split("=", 1) for text in texts or ())


def _selection(where: list[str] | None, cells: Path | None) -> dict[str, Any]:
    return {"where": _pairs(where, "where") or None} | _listed(cells, "labels")


def _listed(path: Path | None, field: str) -> dict[str, Any]:
    """A file of labels, as a request's `columns` and its `field` of rows."""
    if path is None:
        return {}
    from tensorfill.tables.formats import open_source
    from tensorfill.tables.options import Limits, ReadOptions
    from tensorfill.tables.read.guess.choosing import Guesser
    from tensorfill.tables.read.spellings import as_text
    from tensorfill.tables.sources import Table

    with open_source(path, Guesser(ReadOptions.model_validate({"header": 1}), path.name), Limits()) as table:
        if not isinstance(table, Table):
            raise InputError("cells", "should be a table, with a column of labels for each axis")
        columns = [as_text(each).str.strip_chars().fill_null("") for each in table.collect(table.frame)]
    rows = [list(row) for row in zip(*columns, strict=True) if any(row)]
    return {"columns": [header.strip() for header in table.headers], field: rows}


def _ask(source: str, server: str | None, route: str, body: dict[str, Any]) -> dict[str, Any]:
    import json

    import tensorfill

    if server is not None:
        with tensorfill.Client(None if server == "local" else server) as client:
            return client.ask(source, route, body)
    from tensorfill.app import questions
    from tensorfill.app.intake.bodies import parse
    from tensorfill.store.settings import read_settings

    if not Path(source).is_file():
        raise InputError("MODEL", "is no file; for a job's id, add --server")
    question = parse(getattr(questions, f"{route.title()}Request"), json.dumps(body).encode())
    answer: dict[str, Any] = question.answer(tensorfill.load(source), read_settings())
    return answer


def _print(answer: dict[str, Any], numbers: dict[str, Any]) -> None:
    """Labels stay text, in a terminal and in a spreadsheet."""
    import csv

    from tensorfill.app.cli.terminal import printable
    from tensorfill.tables import formulas

    numbers = {name: list(map(float, column)) for name, column in numbers.items() if column is not None}
    writer, rows = csv.writer(sys.stdout, lineterminator="\n"), list(zip(*numbers.values(), strict=True))
    labels = [[*(answer.get("axes") or ()), *numbers], *(answer.get("labels") or [[]] * len(rows))]
    for texts, row in zip(labels, [(), *rows], strict=True):
        writer.writerow(
            [*map(printable, formulas.in_row(formulas.guarded, texts)), *(f"{number:.10g}" for number in row)]
        )
