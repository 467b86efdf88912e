"""The command line: a module per command, each importing what is slow only once it runs."""

import typer

from tensorfill.app.cli import questions
from tensorfill.app.cli.impute import impute
from tensorfill.app.cli.model_options import CommandWithModelOptions
from tensorfill.app.cli.serve import serve
from tensorfill.app.cli.terminal import printable
from tensorfill.app.cli.token import token
from tensorfill.app.cli.worker import worker
from tensorfill.core.errors import TensorfillError

app = typer.Typer(
    help="Fill the gaps in large, sparsely observed matrices and tensors.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Rich alone would double the time that --help takes
    pretty_exceptions_enable=False,
)
app.command(cls=CommandWithModelOptions)(impute)
for question in (questions.total, questions.top, questions.sample, questions.suspects):
    app.command()(question)
app.command()(serve)
app.command()(worker)
app.command()(token)


def main() -> None:
    try:
        app(prog_name="tensorfill")
    except TensorfillError as error:
        raise SystemExit("\n".join(map(printable, f"Error: {error}".split("\n")))) from None
