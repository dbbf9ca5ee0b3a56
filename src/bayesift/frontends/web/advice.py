"""What `status` finds wrong, in the visitor's language."""

from __future__ import annotations

from bayesift.frontends.web.visit import Visit
from bayesift.frontends.wording.language import Texts
from bayesift.live.status import Problem


def on_learning(visit: Visit) -> list[str]:
    """What the visitor can mend by labelling mail."""
    return [_sentence(problem, visit.texts) for problem in visit.review.advice()]


def on_everything(visit: Visit) -> list[str]:
    """The store's faults name its paths and addresses, so a user is told no details."""
    lacking = visit.review.advice()
    sentences = [_sentence(problem, visit.texts) for problem in lacking]
    if sentences:
        sentences[-1] += f" {visit.texts('how_to_teach')}"
    findings = visit.filter.status(user=visit.user, quick=True).findings
    faults = [_sentence(problem, visit.texts) for problem in findings if problem not in lacking]
    if faults and visit.user is not None:
        faults = [visit.texts("status_for_administrator")]
    return sentences + faults


def _sentence(problem: Problem, texts: Texts) -> str:
    key, values = f"status_{problem.key}", dict(problem.values)
    if problem.key == "untrained" and not (values["ham"] and values["spam"]):
        key += "_ham" if values["ham"] else "_spam"
    if language := values.get("language"):
        values["language"] = texts.table.get(f"language_{language}".replace(" ", "-"), language)
    return texts(key, **values) if key in texts.table else problem.sentence
