"""Every error as an RFC 9457 problem document, which names the cause and never echoes the input."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from tensorfill.app.intake.bodies import first_fault
from tensorfill.core.errors import InputError, TensorfillError, TooLargeError
from tensorfill.store.errors import (
    BusyError,
    ConflictError,
    DiskFullError,
    MisconfiguredError,
    NotFoundError,
    UnavailableError,
)

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER = {"Retry-After": "2"}
SUB_PATH = "Every path begins with /v1/. If a proxy serves the API under a sub-path, have it take that off."

STATUSES: dict[type, int] = {
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    TensorfillError: 422,
    BusyError: 429,
    UnavailableError: 503,
    DiskFullError: 507,
}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, and what to do about it.")
    field: str | None = Field(None, description="The part of the request that is at fault.")
    rows: list[int] | None = Field(None, description="The first few rows at fault, counted from 0.")


def problem(
    status: int,
    detail: str,
    headers: Mapping[str, str] | None = None,
    field: str | None = None,
    rows: list[int] | None = None,
) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, field=field, rows=rows)
    return Response(document.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def answer_errors_with_problems(app: FastAPI) -> None:
    for kind in (
        TensorfillError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        MemoryError,
        Exception,
    ):
        app.add_exception_handler(kind, _handle)


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = first_fault([fault | {"loc": fault["loc"][1:]} for fault in error.errors()])
    if isinstance(error, TensorfillError):
        status = next(STATUSES[kind] for kind in type(error).__mro__ if kind in STATUSES)
        if isinstance(error, InputError):
            return problem(status, str(error), field=error.field, rows=error.rows or None)
        return problem(
            status,
            str(error),
            RETRY_AFTER if status in (429, 503) and not isinstance(error, MisconfiguredError) else None,
        )
    if isinstance(error, HTTPException):
        is_below = error.status_code == 404 and request.scope["path"].find("/v1/") > 0
        return problem(error.status_code, SUB_PATH if is_below else error.detail, error.headers)
    if isinstance(error, ClientDisconnect):
        return problem(400, "The request ended before its body did.")
    if isinstance(error, MemoryError):
        return problem(503, "The server is short of memory. Ask for less, or try later.", RETRY_AFTER)
    return problem(500, "Something went wrong in the server. Its log has the details.")
