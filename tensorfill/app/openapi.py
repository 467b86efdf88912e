"""Adds to the OpenAPI document what FastAPI cannot see: the token, problems, and bodies read by hand."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from tensorfill.app.access import OPEN_PATHS
from tensorfill.app.intake.bodies import Body
from tensorfill.app.problems import MEDIA_TYPE, Problem

REFERENCE = "#/components/schemas/{model}"
BINARY = {"schema": {"type": "string", "format": "binary"}}


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    return {"schema": {"$ref": REFERENCE.format(model=model.__name__)}}


def json_body(model: type[Body], others: dict[str, Any] | None = None) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads its body with `Parser`."""
    return {
        "requestBody": {"required": True, "content": {"application/json": schema_of(model), **(others or {})}}
    }


def complete_openapi(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        if app.openapi_schema is None:
            _complete(generate())  # which FastAPI keeps in `openapi_schema`
        return generate()

    app.openapi = openapi  # type: ignore[method-assign]


def _kinds_of(model: type[Body]) -> list[type[Body]]:
    return [each for kind in model.__subclasses__() for each in (kind, *_kinds_of(kind))]


def _complete(document: dict[str, Any]) -> None:
    models: list[type[BaseModel]] = [Problem, *_kinds_of(Body)]
    _, found = models_json_schema([(model, "validation") for model in models], ref_template=REFERENCE)
    components = document["components"]
    components["schemas"] |= found["$defs"]
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    problem = {"content": {MEDIA_TYPE: schema_of(Problem)}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            responses = operation["responses"]
            responses.pop("422", None)
            responses["5XX"] = problem | {"description": "The database, storage or broker is away, or full"}
            responses["400"] = {
                "description": "Not valid HTTP",
                "content": {**problem["content"], "text/plain": {}},
            }
            if path not in OPEN_PATHS:
                operation["security"] = [{"token": []}]
                responses["4XX"] = problem | {"description": "Refused: `detail` says why"}
