"""The tokens that the server accepts, and whose they are."""

import secrets

from filelock import FileLock

from tensorfill.core import local
from tensorfill.core.errors import InputError
from tensorfill.store.settings import Settings

DEFAULT_OWNER = "default"


def read_tokens(settings: Settings) -> dict[str, str]:
    """Each token's owner. Jobs belong to the owner's name, so they outlive a change of token."""
    named = [*settings.tokens.items(), *([(DEFAULT_OWNER, settings.token)] if settings.token else [])]
    owners = {token.get_secret_value(): owner for owner, token in named}
    if len(owners) < len(named):
        raise InputError("TENSORFILL_TOKENS", "two names have the same token")
    return owners or {_own_token(settings): DEFAULT_OWNER}


def _own_token(settings: Settings) -> str:
    path = settings.data_dir / local.TOKEN_FILE
    with FileLock(settings.data_dir / "token.lock"):
        path.touch(mode=0o600)
        if not path.read_text().strip():
            path.write_text(secrets.token_hex(24))
        return path.read_text().strip()
