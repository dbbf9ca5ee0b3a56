"""Fills the templates. Every value is escaped."""

from __future__ import annotations

import re
import zlib
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from bayesift.frontends.web.evidence import position
from bayesift.frontends.web.links import link
from bayesift.frontends.wording.language import Texts
from bayesift.mail.extract import Extract
from bayesift.model.decision import logistic

ASSETS = Path(__file__).parent / "static"
_LONGEST_TITLE = 120
# Controls, and the characters that could make "fdp.exe" read as "exe.pdf".
_UNSHOWN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _percent(log_odds: float) -> str:
    share = 100 * logistic(log_odds)
    if 0.1 <= share <= 99.9:
        return f"{share:.1f}%"
    return "<0.1%" if share < 50 else ">99.9%"


def title_of(extract: Extract) -> str:
    """The subject, or else the start of the text."""
    return extract.field("subject") or " ".join(extract.text.lstrip()[:_LONGEST_TITLE].split())


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%}" if whole else ""


def _plain(value: object) -> object:
    return _UNSHOWN.sub("\ufffd", value) if type(value) is str else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bayesift.frontends.web"),
        autoescape=True,
        finalize=_plain,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        percent=_percent,
        position=position,
        share=_share,
        title_of=title_of,
        number="{:,}".format,
        signed=lambda value: f"{value:+.2f}".replace("-", "−"),
        local_time=lambda time: datetime.fromtimestamp(int(time)).astimezone(),
    )
    environment.globals["link"] = link
    environment.globals["assets"] = {
        path.name: f"static/{path.name}?{zlib.crc32(path.read_bytes()):08x}"
        for path in ASSETS.iterdir()
    }
    return environment


def render(name: str, texts: Texts, **values: Any) -> str:
    return _environment().get_template(f"{name}.html").render(t=texts, **values)
