"""A PostgreSQL URL, and what of it may be shown."""

from __future__ import annotations

import os
from hashlib import sha256

from bayesift.errors import StoreError

_NAMING = ("host", "hostaddr", "port", "dbname", "user", "service")
_NAMING_VARIABLES = ("PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE")


def malformed() -> StoreError:
    """Quotes nothing, as any part of a malformed URL may be a part of its password."""
    return StoreError(
        "the PostgreSQL URL is malformed; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with %40 for @, %2F for /, %25 for % and %26 for & in a name or password"
    )


def without_secrets(url: str) -> str:
    """Splits as libpq does: the credentials end at an @ that comes before the first /."""
    rest = url.partition("://")[2]
    credentials, at, place = rest.rpartition("@")
    user = credentials.partition(":")[0]
    if "@" in credentials or "/" in credentials or "?" in user or "password=" in credentials:
        raise malformed()
    place, _, query = place.partition("?")
    hosts = place.partition("/")[0].split(",")
    ports = (host.rpartition("]")[2].partition(":")[2] for host in hosts)
    if any(port and not port.isdecimal() for port in ports):
        raise malformed()
    naming = [pair for pair in query.split("&") if pair.partition("=")[0] in _NAMING]
    return f"postgresql://{user}{at}{place}{'?' * bool(naming)}{'&'.join(naming)}"


def database_key(name: str) -> str:
    """Tells one database's files from another's, and outlasts a change of password."""
    parts = [name, *(os.environ.get(variable, "") for variable in _NAMING_VARIABLES)]
    return sha256(os.fsencode("\n".join(parts))).hexdigest()[:16]
