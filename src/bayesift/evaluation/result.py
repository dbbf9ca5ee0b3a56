"""One method's verdicts in a trial, summed up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple

from bayesift.evaluation import cutoffs
from bayesift.evaluation.cases import Case
from bayesift.evaluation.runs import Judged
from bayesift.model.decision import logit
from bayesift.model.layer import LABELS
from bayesift.model.recipe import Recipe
from bayesift.model.verdict import Verdict
from bayesift.reports import measures
from bayesift.settings import Settings

VERDICTS = ("ham", "unsure", "spam")
FALSE_POSITIVE_RATES = (0.001, 0.01)


class Mistake(NamedTuple):
    source: str
    label: str
    verdict: str
    probability: float
    log_odds: float
    text: str


class Result:
    def __init__(
        self,
        recipe: Recipe,
        cases: Sequence[Case],
        sources: Sequence[str],
        settings: Settings,
        run: Callable[[Settings], Judged],
        most_mistakes: int = 10,
    ) -> None:
        self.recipe = recipe
        self.name = recipe.choices["method"]
        verdicts = dict(run(settings))
        labelled = [(cases[row].label, verdict) for row, verdict in verdicts.items()]
        labels = [label for label, _ in labelled]
        probabilities = [verdict.probability for _, verdict in labelled]
        self.scores = measures.Scores((verdict.log_odds for _, verdict in labelled), labels)
        self.roc_error = self.scores.roc_error()
        self.spam_missed = {rate: self.scores.spam_missed_at(rate) for rate in FALSE_POSITIVE_RATES}
        self.calibration = measures.Calibration().add(probabilities, labels)
        self.confusion = {label: dict.fromkeys(VERDICTS, 0) for label in LABELS}
        for label, verdict in labelled:
            self.confusion[LABELS[label]][verdict.label] += 1
        self.unsure = Counter(x.rule for x in verdicts.values() if x.label == "unsure")
        ham, spam = (self.confusion[label] for label in LABELS)
        self.ham_junked = ham["spam"] / sum(ham.values())
        self.spam_caught = spam["spam"] / sum(spam.values())
        self.cost = settings.false_positive_cost * ham["spam"] + spam["ham"] + spam["unsure"]
        # These are in log odds. The spam cut-off differs a little from message to message.
        self.spam_cutoff = median(verdict.cutoff for verdict in verdicts.values())
        self.ham_cutoff = min(self.spam_cutoff, logit(settings.ham_cutoff))
        self.suggestion = cutoffs.suggest(
            labelled, settings, lambda other: [(cases[row].label, x) for row, x in run(other)]
        )
        self.mistakes = _mistakes(cases, sources, verdicts, most_mistakes)
        self.learning_curve: list[tuple[int, float]] = []

    def as_dict(self) -> dict[str, Any]:
        choices = self.recipe.choices.items()
        return {
            **{name: len(value) if isinstance(value, list) else value for name, value in choices},
            "one_minus_auc": self.roc_error.value,
            "one_minus_auc_interval": list(self.roc_error[1:]),
            "spam_missed_at": {str(rate): share for rate, share in self.spam_missed.items()},
            "calibration_error": self.calibration.error(),
            "confusion": self.confusion,
            "unsure": dict(self.unsure.most_common()),
            "suggested": self.suggestion and self.suggestion._asdict(),
            "mistakes": [mistake._asdict() for mistake in self.mistakes],
        }


def best(results: Sequence[Result]) -> Result:
    """The method whose verdicts cost least. If several tie, the one with the best ROC area."""
    return min(results, key=lambda result: (result.cost, result.roc_error.value))


def _mistakes(
    cases: Sequence[Case], sources: Sequence[str], verdicts: dict[int, Verdict], most: int
) -> list[Mistake]:
    """The mistakes whose scores disagree most with their labels. Repeats are listed once."""
    wrong = [
        (abs(verdict.log_odds), row)
        for row, verdict in verdicts.items()
        if verdict.log_odds * (1 - 2 * cases[row].label) > 0
        and verdict.label != LABELS[cases[row].label]
        and verdict.rule != "untrained"
    ]
    found: dict[tuple[bytes, int], Mistake] = {}
    for _, row in sorted(wrong, reverse=True):
        if len(found) == most:
            break
        case, verdict = cases[row], verdicts[row]
        said = verdict.label, verdict.probability, verdict.log_odds
        mistake = Mistake(sources[row], LABELS[case.label], *said, case.preview)
        found.setdefault((case.wording, case.label), mistake)
    return list(found.values())
