"""Who is asking."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from tensorfill.app.service import CurrentCaller
from tensorfill.core import local

router = APIRouter(tags=["health"])


class Me(BaseModel):
    owner: str = Field(description="The name that your jobs and data sets belong to.")
    token_file: str | None = Field(description="Where the server keeps its token, if it made that itself.")


@router.get("/v1/me")
def read_me(caller: CurrentCaller) -> Me:
    """Whose token this is."""
    settings = caller.settings
    is_own = not (settings.token or settings.tokens)
    return Me(
        owner=caller.owner,
        token_file=str(settings.data_dir.absolute() / local.TOKEN_FILE) if is_own else None,
    )
