"""Which cases are learned and which are judged: the same for every method that is compared."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from bayesift.errors import InputError
from bayesift.evaluation import folds
from bayesift.evaluation.cases import Case
from bayesift.evaluation.runs import Judged, Runner
from bayesift.reports.measures import Scores
from bayesift.settings import Settings

MODES = ("later", "k-fold", "split", "online")
MAX_FOLDS = 100
_FEWEST_LEARNED = 20


class Trial:
    """Each of `rounds` has the rows to learn and the rows to judge. Online mode has no rounds."""

    def __init__(self, cases: Sequence[Case], mode: str | None, fold_count: int = 5) -> None:
        """By default it judges later mail, as a user's filter does, if the cases have times."""
        self.cases = cases
        self.mode = mode = mode or ("later" if folds.are_dated(cases) else "k-fold")
        firsts = set(folds.first_copies(cases))
        self.repeats = len(cases) - len(firsts)
        self.notes: list[str] = []
        self.rounds: list[tuple[list[int], list[int]]] = []
        spam = sum(cases[row].label for row in firsts)
        ham = len(firsts) - spam
        if min(ham, spam) < 2:
            raise InputError(
                f"there are {ham:,} different ham and {spam:,} different spam; "
                "measuring needs at least 2 of each"
            )
        if mode == "online":
            self.description = "online: each is judged and then learned, in order"
            turns = sum(one.label != other.label for one, other in pairwise(cases))
            if 10 * turns < min(ham, spam):
                self.notes.append(
                    "The messages are sorted by label, unlike real mail, so online "
                    "figures say little. Use --mode k-fold."
                )
        elif mode == "later":
            self.description = "later: the earlier half is learned, and the later half judged"
            if not folds.are_dated(cases):
                self.description = "later: the first half is learned, and the second half judged"
                cases = [case._replace(time=None) for case in cases]
            sides = folds.earlier_and_later(cases, by_class=False)
            if not folds.has_both_classes_on_both_sides(cases, sides):
                self.notes.append(
                    "Ham and spam come from different times, so each is split in half by itself."
                )
                sides = folds.earlier_and_later(cases, by_class=True)
            self.rounds = [_round(sides, 1)]
        elif mode == "split":
            self.description = "split: rows 0, 2, 4, ... are learned, and the others judged"
            if not (sides := folds.even_and_odd(cases)):
                self.description = "split: half of each class is learned, as the labels alternate"
                sides = folds.stratified(cases, 2)
            self.rounds = [_round(sides, 1)]
        else:
            self.description = f"{fold_count}-fold: each is judged by a model of the other folds"
            sides = folds.stratified(cases, fold_count)
            self.rounds = [_round(sides, fold) for fold in sorted(set(sides))]
        self.judged = sum(len(score) for _, score in self.rounds) or len(cases)

    def run(self, runner: Runner, settings: Settings) -> Judged:
        if self.mode == "online":
            yield from runner.online(settings)
        for learn, score in self.rounds:
            yield from runner.held_out(learn, score, settings)

    def learning_curve(self, runner: Runner, settings: Settings) -> list[tuple[int, float]]:
        """(messages learned, 1 - ROC area) on one held-out part, halving what is learned."""
        cases = self.cases
        learn, score = self.rounds[0] if self.rounds else _round(folds.stratified(cases, 2), 1)
        labels = [cases[row].label for row in score]
        # Identities are digests, so this order is a repeatable shuffle.
        learn = sorted(learn, key=lambda row: cases[row].identity)
        points: list[tuple[int, float]] = []
        while len(set(labels)) == 2 and (len(learn) >= _FEWEST_LEARNED or not points):
            judged = runner.held_out(learn, score, settings)
            scores = Scores((verdict.log_odds for _, verdict in judged), labels)
            points.append((len(learn), scores.roc_error().value))
            learn = learn[: len(learn) // 2]
        return points[::-1]


def _round(sides: list[int], judged: int) -> tuple[list[int], list[int]]:
    return (
        [row for row, side in enumerate(sides) if side != judged],
        [row for row, side in enumerate(sides) if side == judged],
    )
