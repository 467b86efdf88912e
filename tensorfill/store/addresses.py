"""The addresses of the database and the broker, which hold passwords. No error here repeats any part of one."""

import re
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from tensorfill.core.errors import InputError
from tensorfill.store.settings import Settings

_BROKER = "TENSORFILL_BROKER_URL"
_FILES = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile")


def with_quoted_password(url: str) -> str:
    """People paste passwords as they are, with any / # ? or @ in them."""
    if not (found := re.fullmatch(r"([\w+]+://[^:/?#]*:)(.*)(@[^@]*)", url, re.S)) or re.search(
        r"\?\w+=", found[2]
    ):
        return url
    return found[1] + quote(unquote(found[2]), safe="") + found[3]


def broker_options(settings: Settings) -> dict[str, Any]:
    """The arguments of `redis.Redis`. The URL is read here, as Celery and redis-py would read it differently."""
    text = settings.broker_url.get_secret_value() if settings.broker_url else ""
    if not text.startswith(("redis://", "rediss://")):
        raise InputError(_BROKER, "must be set to a redis:// or rediss:// address")
    try:
        url = urlsplit(with_quoted_password(text))
        query = dict(parse_qsl(url.query))
        options: dict[str, Any] = {
            "host": url.hostname or "localhost",
            "port": url.port or 6379,
            "db": int(query.pop("db", url.path.strip("/") or 0)),
            "username": query.pop("username", unquote(url.username or "")) or None,
            "password": query.pop("password", unquote(url.password or "")) or None,
            "socket_connect_timeout": float(query.pop("socket_connect_timeout", 2)),
            "socket_timeout": float(query.pop("socket_timeout", 5)),
        }
    except ValueError:
        raise InputError(_BROKER, "should look like redis://user:password@host:6379/0") from None
    if url.scheme == "rediss":
        options |= _tls_options(query)
    if query:
        plain, tls = "db, socket_timeout, socket_connect_timeout", "ssl_cert_reqs, ssl_check_hostname"
        raise InputError(_BROKER, f"takes only {plain} and, with rediss://, {tls}, {', '.join(_FILES)}")
    return options


def _tls_options(query: dict[str, str]) -> dict[str, Any]:
    """The server's certificate and name are checked, unless the address says otherwise."""
    import ssl

    needs = query.pop("ssl_cert_reqs", "required").upper().removeprefix("CERT_")
    if needs not in ("REQUIRED", "OPTIONAL", "NONE"):
        raise InputError(_BROKER, "its ssl_cert_reqs should be required or none")
    checks_name = (
        query.pop("ssl_check_hostname", "true").lower() not in ("false", "no", "0") and needs != "NONE"
    )
    files = {name: query.pop(name) for name in _FILES if name in query}
    return {
        "ssl": True,
        "ssl_cert_reqs": ssl.VerifyMode[f"CERT_{needs}"],
        "ssl_check_hostname": checks_name,
        **files,
    }
