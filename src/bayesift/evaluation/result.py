"""One method's verdicts in a trial, summed up."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, log10
from typing import Any, NamedTuple

from bayesift.evaluation import measures
from bayesift.evaluation.cases import Case
from bayesift.evaluation.runs import Judged
from bayesift.model.decision import LABELLED, UNTRAINED, logistic
from bayesift.model.layer import HAM, LABELS, SPAM
from bayesift.model.recipe import Recipe
from bayesift.model.verdict import Verdict

VERDICTS = ("ham", "unsure", "spam")
FALSE_POSITIVE_RATES = (0.001, 0.01)
ENOUGH_HAM = 1000  # to see the lower of those rates
_SPAM_PASSED = 0.01  # the share of spam that a suggested ham cut-off may call ham
_MOST_DECIMALS = 12


class Mistake(NamedTuple):
    source: str
    label: str
    verdict: str
    probability: float
    log_odds: float
    text: str


class Suggestion(NamedTuple):
    """A cut-off is None where it would be too near 0 or 1 to write as a probability."""

    spam_cutoff: float | None
    ham_cutoff: float | None
    ham_junked: float | None
    spam_caught: float | None


class Result:
    def __init__(
        self,
        recipe: Recipe,
        cases: Sequence[Case],
        sources: Sequence[str],
        judged: Judged,
        most_mistakes: int = 10,
    ) -> None:
        self.recipe = recipe
        self.name = recipe.choices["method"]
        verdicts = dict(judged)
        labelled = [(cases[row].label, verdict) for row, verdict in verdicts.items()]
        labels = [label for label, _ in labelled]
        probabilities = [verdict.probability for _, verdict in labelled]
        self.scores = measures.Scores((verdict.log_odds for _, verdict in labelled), labels)
        self.roc_error = self.scores.roc_error()
        self.spam_missed = {rate: self.scores.spam_missed_at(rate) for rate in FALSE_POSITIVE_RATES}
        self.reliability = measures.reliability(probabilities, labels)
        self.calibration_error = measures.calibration_error(probabilities, labels)
        self.confusion = {label: dict.fromkeys(VERDICTS, 0) for label in LABELS}
        for label, verdict in labelled:
            self.confusion[LABELS[label]][verdict.label] += 1
        self.untrained = sum(verdict.reason == UNTRAINED for _, verdict in labelled)
        self.suggestion = _suggestion(labelled)
        self.mistakes = _mistakes(cases, sources, verdicts, most_mistakes)
        self.learning_curve: list[tuple[int, float]] = []

    def as_dict(self) -> dict[str, Any]:
        choices = self.recipe.choices.items()
        return {
            **{name: len(value) if isinstance(value, list) else value for name, value in choices},
            "one_minus_auc": self.roc_error.value,
            "one_minus_auc_interval": list(self.roc_error[1:]),
            "spam_missed_at": {str(rate): share for rate, share in self.spam_missed.items()},
            "calibration_error": self.calibration_error,
            "confusion": self.confusion,
            "suggested": self.suggestion and self.suggestion._asdict(),
            "mistakes": [mistake._asdict() for mistake in self.mistakes],
        }


def _mistakes(
    cases: Sequence[Case], sources: Sequence[str], verdicts: dict[int, Verdict], most: int
) -> list[Mistake]:
    """Those whose log odds are furthest on the wrong side, and of repeats only one."""
    wrong = [
        (abs(verdict.log_odds), row)
        for row, verdict in verdicts.items()
        if verdict.log_odds * (1 - 2 * cases[row].label) > 0
        and verdict.label != LABELS[cases[row].label]
        and verdict.reason != UNTRAINED
    ]
    found: dict[tuple[bytes, int], Mistake] = {}
    for _, row in sorted(wrong, reverse=True):
        if len(found) == most:
            break
        case = cases[row]
        mistake = Mistake(sources[row], LABELS[case.label], *verdicts[row][:3], case.preview)
        found.setdefault((case.wording, case.label), mistake)
    return list(found.values())


def _suggestion(labelled: list[tuple[int, Verdict]]) -> Suggestion | None:
    """Cut-offs that junk at most 0.1% of this ham, and pass at most 1% of this spam as ham."""
    scored = [pair for pair in labelled if pair[1].reason not in (UNTRAINED, LABELLED)]
    if len({label for label, _ in scored}) < 2:
        return None
    scores = measures.Scores((v.log_odds for _, v in scored), (label for label, _ in scored))
    # A small sample can show that a cut-off is too low, but not that a lower one is safe.
    least = 0.0 if len(scores.ham) >= ENOUGH_HAM else max(0.0, min(v.cutoff for _, v in scored))
    upper = _rounded_above(max(least, scores.cutoff_for(FALSE_POSITIVE_RATES[0])))
    lowest_kept = scores.spam[int(_SPAM_PASSED * len(scores.spam))]
    mirrored = _rounded_above(max(0.0, -lowest_kept))
    lower = mirrored and round(1 - mirrored, _MOST_DECIMALS)
    if upper is None:
        return Suggestion(None, lower, None, None)
    junked = [0, 0]
    for label, verdict in scored:
        junked[label] += verdict.probability > upper and not verdict.reason
    return Suggestion(upper, lower, junked[HAM] / len(scores.ham), junked[SPAM] / len(scores.spam))


def _rounded_above(log_odds: float) -> float | None:
    """A probability just above these log odds, with two figures of its distance from 1."""
    rest = logistic(-log_odds)
    if rest < 10.0 ** (1 - _MOST_DECIMALS):
        return None
    decimals = min(1 + ceil(-log10(rest)), _MOST_DECIMALS)
    scale = 10.0**decimals
    return round(1 - (ceil(rest * scale) - 1) / scale, decimals)
