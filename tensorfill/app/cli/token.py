"""`tensorfill token`."""

from typing import Annotated

import typer

from tensorfill.core import local
from tensorfill.core.errors import TensorfillError


def token(link: Annotated[bool, typer.Option("--link", help="As a link that signs you in.")] = False) -> None:
    """Print the token of the server on this machine."""
    found = local.find_token(url := local.server_url())
    if found is None:
        raise TensorfillError(
            f"no server that made its own token is running on {local.data_dir()}. "
            "Run `tensorfill serve`, or set TENSORFILL_DATA_DIR to the folder that it uses"
        )
    print(local.sign_in_link(url, found) if link else found)
