"""The evaluation as one HTML page that needs no other file and runs no script."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from importlib.resources import files

from bayesift.evaluation import plots, wording
from bayesift.evaluation.result import Result
from bayesift.evaluation.trial import Trial
from bayesift.system.terminal import printable


def render(source: str, trial: Trial, results: Sequence[Result], notes: list[str]) -> bytes:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["printable"] = printable
    environment.filters["image"] = _data_url
    template = environment.from_string((files(__package__) / "report.html").read_text("utf-8"))
    return template.render(
        source=source, trial=trial, results=results, notes=notes, plots=plots, wording=wording
    ).encode()


def _data_url(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
