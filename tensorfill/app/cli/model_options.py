"""Command-line options made from the models that Python and HTTP use, so that the three cannot drift apart."""

import json
from functools import cache
from inspect import Parameter, Signature
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from typer.core import TyperCommand

from tensorfill.core.errors import InputError

# How the parameters that are no plain word or number are spelled.
_SPELLINGS = {
    "rank": "N[,N...]",
    "tt_rank": "N[,N...]",
    "axis_order": "N,N...",
    "kinds": "KIND|NAME=KIND[,...]",
    "bounds": "LOW,HIGH|NAME=LOW:HIGH[,...]",
    "ordered": "AXIS[,...]|none",
    "fold": "AXIS:NxN[,...]",
}
_EXAMPLES = {
    '{"0": [365, 24]}': "0:365x24",
    '{"rain": "amount"}': "rain=amount",
    '{"humidity": [0, 100]}': "humidity=0:100",
}


class CommandWithModelOptions(TyperCommand):
    """Puts those that were given in `context.obj`. The models load only when this command is chosen."""

    def get_params(self, ctx: Any) -> list[Any]:
        own = super().get_params(ctx)
        return [*own[:-1], *_model_options(), own[-1]]

    def invoke(self, ctx: Any) -> Any:
        given = {option.name: ctx.params.pop(option.name) for option in _model_options()}
        ctx.obj = {name: _decode(name, value) for name, value in given.items() if value not in (None, (), [])}
        return super().invoke(ctx)


@cache
def _model_options() -> list[Any]:
    from tensorfill.core.parameters import Parameters
    from tensorfill.tables.options import FillOptions, ReadOptions

    def carrier() -> None: ...

    parameters = []
    for name, field in (
        ReadOptions.model_fields | FillOptions.model_fields | Parameters.model_fields
    ).items():
        if name == "features":  # Arrays are for Python and JSON.
            continue
        kinds = (field.annotation, *get_args(field.annotation))
        choices = [choice for kind in kinds if get_origin(kind) is Literal for choice in get_args(kind)]
        metavar = _SPELLINGS.get(name) or "|".join(choices) or "VALUE"
        kind: Any = bool if field.annotation is bool else list[str] if field.default == [] else str
        text = field.description or ""
        for example, spelled in _EXAMPLES.items():
            text = text.replace(example, spelled)
        option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
        option = typer.Option(help=text) if kind is bool else option
        parameters.append(
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option])
        )
    carrier.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    carrier.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    holder = typer.Typer(add_completion=False, rich_markup_mode=None)
    holder.command()(carrier)
    return list(typer.main.get_command(holder).params)


def _decode(name: str, text: Any) -> Any:
    """Pydantic reads numbers from text itself, so only lists are taken apart here."""
    if name not in _SPELLINGS:
        return list(text) if isinstance(text, tuple) else text
    try:
        if text.startswith(("[", "{")):
            return json.loads(text)
        parts = [part.strip() for part in text.split(",")]
        if name == "fold":
            return {
                axis: sizes.split("x")
                for axis, sizes in (part.split(":") for part in parts if part != "none")
            }
        if name in ("kinds", "bounds") and "=" in text:
            pairs = (part.rsplit("=", 1) for part in parts)
            return {quantity: own if name == "kinds" else _ends(own.split(":")) for quantity, own in pairs}
    except ValueError:
        raise InputError(name, f"should be written as {_SPELLINGS[name]}") from None
    if name == "bounds":
        return _ends(parts if text != "none" else ["", ""])
    return parts if len(parts) > 1 else text


def _ends(parts: list[str]) -> list[str | None]:
    return [None if part in ("", "none") else part for part in parts]
