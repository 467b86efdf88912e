"""`tensorfill serve`."""

from pathlib import Path
from typing import Annotated

import typer

from tensorfill.core.local import DEFAULT_HOST, DEFAULT_PORT


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = DEFAULT_HOST,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    data_dir: Annotated[Path | None, typer.Option(help="Where jobs, models and the token are kept.")] = None,
    workers: Annotated[int | None, typer.Option(min=0, help="Jobs to run at once, without a broker.")] = None,
) -> None:
    """Run the API, the dashboard and the workers."""
    from tensorfill.app.server import run_server
    from tensorfill.store.settings import read_settings

    run_server(read_settings(data_dir=data_dir, workers=workers), host, port)
