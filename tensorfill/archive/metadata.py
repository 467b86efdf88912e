"""Records that another version wrote, and which may have more fields than this one knows, or fewer."""

from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, TypeAdapter, ValidationError


def recall[Record: BaseModel](kind: type[Record], stored: Any) -> Record:
    """`stored` as a `kind`, for showing. What is to be acted on must be validated instead.

    An unknown field is left out, and an unknown word is kept. A field that was not stored takes its
    default or, with none, is None whatever its type says. A value of the wrong type is a `ValueError`.
    """
    if not isinstance(stored, Mapping):
        return kind.model_validate(stored)
    known = {name: value for name, value in stored.items() if name in kind.model_fields}
    try:
        return kind.model_validate(known)
    except ValidationError:
        lacking = {name: None for name, field in kind.model_fields.items() if field.is_required()}
        values = {name: _value(kind.model_fields[name].annotation, value) for name, value in known.items()}
        return kind.model_construct(set(values), **lacking | values)


def recalled(kind: type[BaseModel]) -> BeforeValidator:
    """Annotates a field that holds a stored `kind`, or None."""
    return BeforeValidator(lambda stored: None if stored is None else recall(kind, stored))


def _value(annotation: Any, stored: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if stored is None or (origin is Literal and isinstance(stored, str)):
        return stored
    if origin is Annotated or (origin in (Union, UnionType) and arguments[1:] == (NoneType,)):
        return _value(arguments[0], stored)
    if origin is list and isinstance(stored, list):
        return [_value(arguments[0], item) for item in stored]
    if origin is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return recall(annotation, stored)
    return _adapter(annotation).validate_python(stored)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
