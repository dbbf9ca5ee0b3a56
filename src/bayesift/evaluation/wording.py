"""The tables and sentences that the terminal and the report both show."""

from __future__ import annotations

from collections.abc import Sequence

from bayesift.evaluation.result import FALSE_POSITIVE_RATES, Result, best
from bayesift.evaluation.trial import Trial
from bayesift.model.verdict import REASONS
from bayesift.settings import Settings

_ENOUGH_HAM = 1000  # fewer cannot show a rate of 0.1%

Rows = list[list[str]]


def percent(share: float) -> str:
    return f"{share:.{3 if 0 < share < 0.001 else 2 if share < 0.1 else 1}%}"


def heading(trial: Trial) -> str:
    spam = sum(case.label for case in trial.cases)
    repeats = f", of which {trial.repeats:,} are repeats" if trial.repeats else ""
    return f"{len(trial.cases) - spam:,} ham and {spam:,} spam{repeats}; {trial.description}"


def notes(trial: Trial, results: Sequence[Result], settings: Settings) -> list[str]:
    found = [_best_method(results, settings)] if len(results) > 1 else []
    found += trial.notes
    if untrained := results[0].unsure["untrained"]:
        found.append(
            f"{untrained:,} verdicts are unsure because fewer than {settings.min_learned} "
            "messages of a class were learned."
        )
    if (ham := len(results[0].scores.ham)) < _ENOUGH_HAM:
        found.append(f"Only {ham:,} ham were judged, too few to measure a rate of 0.1%.")
    return found


def _best_method(results: Sequence[Result], settings: Settings) -> str:
    result = best(results)
    return (
        f"Best: {result.recipe}, which catches {percent(result.spam_caught)} of spam and junks "
        f"{percent(result.ham_junked)} of ham, where junking one ham counts as missing "
        f"{settings.false_positive_cost:g} spam."
    )


def why_unsure(result: Result) -> str:
    causes = [
        f"{count:,} as {'the score is between the cut-offs' if x == 'score' else REASONS[x]}"
        for x, count in result.unsure.most_common()
    ]
    return f"Unsure: {'; '.join(causes) or 'none'}."


def measures_table(results: Sequence[Result]) -> Rows:
    rates = [f"Missed at {rate:.1%} FP".replace(".0%", "%") for rate in FALSE_POSITIVE_RATES]
    return [["Method", "1 - ROC area", "95% interval", *rates, "Calibration error"]] + [
        [
            str(result.recipe),
            percent(result.roc_error.value),
            f"{percent(result.roc_error.low)} to {percent(result.roc_error.high)}",
            *map(percent, result.spam_missed.values()),
            f"{result.calibration.error():.4f}",
        ]
        for result in results
    ]


def confusion_table(result: Result) -> Rows:
    return [["Labelled", "Called ham", "Unsure", "Called spam"]] + [
        [label, *(f"{n:,} ({percent(n / sum(counts.values()))})" for n in counts.values())]
        for label, counts in result.confusion.items()
    ]


def suggestion(result: Result) -> str:
    if result.suggestion is None:
        return "Keep the cut-offs: no other spam cut-off is clearly better on this data."
    cutoff, _, junked, caught, unsure = result.suggestion
    unsure_now = result.unsure.total() / (len(result.scores.ham) + len(result.scores.spam))
    return (
        f"Suggested: put `spam_cutoff = {cutoff}` at the top of the store's settings.toml, and "
        "restart the daemon or the IMAP watcher. Here that changes "
        f"the spam caught from {percent(result.spam_caught)} to {percent(caught)}, "
        f"the ham junked from {percent(result.ham_junked)} to {percent(junked)}, "
        f"and the unsure mail from {percent(unsure_now)} to {percent(unsure)}."
    )
