"""A report as one HTML page that needs no other file and runs no script."""

from __future__ import annotations

import os
from base64 import b64encode

from bayesift.errors import InputError
from bayesift.system.terminal import printable


def check_path(path: str) -> None:
    # A slip such as `--report data.csv` must not replace the data.
    if not path.lower().endswith((".html", ".htm")) or os.path.isdir(path):
        raise InputError(f"the report is a file whose name ends in .html, unlike {path!r}")
    if not os.access(os.path.dirname(path) or ".", os.W_OK):
        raise InputError(f"cannot write {path}: its folder is missing or read-only")


def render_page(package: str, **values: object) -> bytes:
    """Fills in the `report.html` of a package."""
    import jinja2

    loaders = [jinja2.PackageLoader(name, "") for name in (package, __package__)]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.filters["image"] = _data_url
    return environment.get_template("report.html").render(**values).encode()


def _data_url(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
