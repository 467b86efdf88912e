"""`tensorfill impute`."""

import atexit
import gc
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tensorfill
from tensorfill.core.errors import InputError, TensorfillError

if TYPE_CHECKING:
    from tensorfill.app.cli.display import Display


def impute(
    context: typer.Context,
    source: Annotated[
        Path, typer.Argument(metavar="IN", exists=True, dir_okay=False, help="A table or an array with gaps.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="The filled copy: .csv, .tsv, .txt, .parquet, .xlsx, .npy or .nc.",
        ),
    ],
    server: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Fit on this service. local is your own tensorfill serve."),
    ] = None,
    save_model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the model, for tensorfill.load.")
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", exists=True, dir_okay=False, help="Fill new rows with a saved model, with no fit."
        ),
    ] = None,
    update: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Add IN's cells to a saved model or, with --server, to a job, and fill IN."
        ),
    ] = None,
    draws: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Write N completed copies, each a joint draw: OUT-0, OUT-1, ..."
        ),
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print only warnings and errors.")] = False,
) -> None:
    """Fill the gaps in one file, and say how far to trust the result."""
    # On a small file, most of the run is importing, and a fifth of that is collecting garbage that is not there.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from tensorfill.app.cli.display import Display
    from tensorfill.tables.fill.output import check_writable, numbered_outputs

    try:
        if not source.is_file():
            raise InputError("IN", "is a pipe or a device; save it to a file first")
        if save_model is not None:
            check_writable(save_model, "save_model", source, output)
        if model is not None:
            if server is not None:
                raise InputError("model", "works locally, so leave out --server")
            check_writable(output, "output", model)
            context.obj["model"] = tensorfill.load(model)
        if update is not None and server is None:
            check_writable(output, "output", Path(update))
        context.obj |= {
            "draws": draws,
            "update": tensorfill.load(update) if update and server is None else update,
        }
        with Display(source, numbered_outputs(output, draws), quiet) as display:
            if server is None:
                _run_locally(source, output, save_model, context.obj, display)
            else:
                _run_on_server(
                    None if server == "local" else server, source, output, save_model, context.obj, display
                )
    except InputError as error:
        raise InputError(error.field, _with_flags(error.problem, context), error.rows) from None
    except OSError as error:
        raise TensorfillError(f"{error.filename or output}: {error.strerror or error}") from None


def _with_flags(problem: str, context: typer.Context) -> str:
    """Remedies are written as `missing=-200`, which here is `--missing=-200`."""
    names = "|".join(str(option.name) for option in context.command.get_params(context))
    return re.sub(rf"(?<= )({names})=", lambda found: f"--{found[1].replace('_', '-')}=", problem)


def _run_locally(
    source: Path, output: Path, model_path: Path | None, options: dict[str, Any], display: Display
) -> None:
    from tensorfill.imputing import impute_file

    result = impute_file(source, output, on_read=display.reading, on_progress=display.progress, **options)
    if model_path is not None:
        result.model.save(model_path)
    display.result(result.model.report, result.summary)


def _run_on_server(
    url: str | None,
    source: Path,
    output: Path,
    model_path: Path | None,
    options: dict[str, Any],
    display: Display,
) -> None:
    from tensorfill.client import Client
    from tensorfill.tables.fill.output import numbered_outputs, output_format
    from tensorfill.tables.options import each_draw, split_options

    draws, update = options.pop("draws"), options.pop("update")
    reading, filling, parameters = split_options(options)
    copies = dict(zip(numbered_outputs(output, draws), each_draw(filling, draws), strict=True))
    for each in copies:
        output_format(each, source)
    if update is not None and parameters.model_fields_set:
        raise InputError(
            min(parameters.model_fields_set), "has no effect, because the earlier job's parameters stand"
        )
    with Client(url) as client:
        dataset = client.upload(source, like=update, **reading.model_dump(exclude_unset=True))
        display.reading(dataset)
        if update is None:
            job = client.submit(dataset, name=dataset.name, **parameters.model_dump(exclude_unset=True))
        else:
            job = client.update(update, dataset)
        display.say(f"Job: {client.url}{job.links['dashboard']}")
        try:
            job = client.wait(job, display.progress)
        except KeyboardInterrupt:
            with suppress(TensorfillError):
                client.cancel(job)
            raise
        for each, own in copies.items():
            summary = client.download(job, each, **own.model_dump(exclude_defaults=True))
        if model_path is not None:
            client.download(job, model_path, "model")
    assert job.report is not None
    assert summary is not None
    display.result(job.report, summary)
