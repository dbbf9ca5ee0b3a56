"""What `status` finds wrong, in the visitor's language."""

from __future__ import annotations

from bayesift.frontends.web.request import PageRequest
from bayesift.frontends.wording.language import Texts
from bayesift.live.status import Problem


def on_learning(request: PageRequest) -> list[str]:
    """The problems that the visitor can fix by labelling mail."""
    return [_sentence(problem, request.texts) for problem in request.review.advice()]


def on_everything(request: PageRequest) -> list[str]:
    """All problems. Only the administrator gets details of the store's, as they name its paths."""
    lacking = request.review.advice()
    sentences = [_sentence(problem, request.texts) for problem in lacking]
    if sentences:
        sentences[-1] += f" {request.texts('how_to_teach')}"
    findings = request.filter.status(user=request.user, quick=True).findings
    faults = [_sentence(problem, request.texts) for problem in findings if problem not in lacking]
    if faults and request.user is not None:
        faults = [request.texts("status_for_administrator")]
    return sentences + faults


def _sentence(problem: Problem, texts: Texts) -> str:
    key, values = f"status_{problem.key}", dict(problem.values)
    if problem.key == "untrained" and not (values["ham"] and values["spam"]):
        key += "_ham" if values["ham"] else "_spam"
    if language := values.get("language"):
        values["language"] = texts(f"language_{language}".replace(" ", "-"))
    return texts(key, **values)
