"""What an operator can set, each by a `TENSORFILL_*` variable."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    ByteSize,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
)
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from tensorfill.core import local, machine
from tensorfill.core.errors import InputError
from tensorfill.core.parameters import MAX_AXIS_LENGTH, MAX_ORDER
from tensorfill.tables.options import Limits

PREFIX = "TENSORFILL_"
MB, GB = 10**6, 10**9


def _fits_a_header(token: SecretStr) -> SecretStr:
    text = token.get_secret_value()
    if not text or not all("!" <= character <= "~" for character in text):
        raise ValueError("a token is one or more ASCII characters, with no spaces")
    return token


Token = Annotated[SecretStr, AfterValidator(_fits_a_header)]


class Settings(BaseSettings):
    """docs/operations.md describes each of these."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    token: Token | None = None
    tokens: dict[str, Token] = Field(default_factory=dict)

    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = Field(
        default_factory=local.data_dir
    )
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    storage_url: str | None = None
    storage_endpoint: str | None = None
    storage_access_key: SecretStr | None = None
    storage_secret_key: SecretStr | None = None

    workers: NonNegativeInt = 2
    lease_seconds: PositiveFloat = 30
    max_attempts: PositiveInt = 3
    retention_days: PositiveFloat | None = None
    model_cache_bytes: ByteSize = Field(default_factory=lambda: ByteSize(min(2 * GB, machine.memory() // 4)))
    stall_seconds: PositiveFloat = 45

    max_body_bytes: ByteSize = ByteSize(256 * MB)
    max_upload_bytes: ByteSize = ByteSize(4 * GB)
    max_unpacked_bytes: ByteSize = ByteSize(8 * GB)
    max_file_cells: PositiveInt = 400_000_000
    max_added_cells: PositiveInt = 20_000_000
    max_cells: PositiveInt = 200_000_000
    max_order: Annotated[int, Field(ge=2, le=MAX_ORDER)] = MAX_ORDER
    max_axis_length: Annotated[int, Field(ge=1, le=MAX_AXIS_LENGTH)] = MAX_AXIS_LENGTH
    max_spare_slices: PositiveInt = 4_000_000
    max_rank: PositiveInt = 1_000
    max_fit_bytes: ByteSize | None = None
    max_fit_seconds: PositiveFloat = 6 * 3600
    max_task_bytes: ByteSize = Field(default_factory=lambda: ByteSize(max(GB, machine.memory() // 4)))
    max_task_seconds: PositiveFloat = 3600
    max_query_cells: PositiveInt = 10_000_000
    max_slice_cells: PositiveInt = 1_000_000
    max_streams: PositiveInt = 1_000
    max_queued_jobs: PositiveInt = 10_000
    max_stored_bytes: ByteSize = ByteSize(1000 * GB)

    @property
    def scratch_dir(self) -> Path:
        """A folder for files that last one request. The sweeper removes those that a crash leaves."""
        return self.data_dir / "scratch"

    @property
    def file_limits(self) -> Limits:
        names = {
            "unpacked_bytes": "max_unpacked_bytes",
            "cells": "max_file_cells",
            "added_cells": "max_added_cells",
        }
        variables = {limit: PREFIX + name.upper() for limit, name in names.items()}
        return Limits(variables=variables, **{limit: getattr(self, name) for limit, name in names.items()})

    def stated(self, name: str) -> str:
        """A limit, as an error message gives it: its value, and the variable that changes it."""
        return f"{getattr(self, name):,.15g} ({PREFIX}{name.upper()})"


def read_settings(**options: Any) -> Settings:
    """The environment's settings, under those options that are not None."""
    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{PREFIX}{first['loc'][0]}".upper(), first["msg"]) from None
    except SettingsError:
        raise InputError(f"{PREFIX}TOKENS", 'must be JSON, such as {"name": "token"}') from None
