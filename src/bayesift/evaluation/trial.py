"""Which cases are learned and which are judged: the same for every method that is compared."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from bayesift.errors import InputError
from bayesift.evaluation import folds, runs
from bayesift.evaluation.cases import Case
from bayesift.evaluation.measures import Scores
from bayesift.model.recipe import Recipe
from bayesift.settings import Settings

MODES = ("k-fold", "split", "online")
MAX_FOLDS = 100
_FEWEST_LEARNED = 20


class Trial:
    """`rounds` has the rows to learn and the rows to judge. Online there are none."""

    def __init__(self, cases: Sequence[Case], mode: str, fold_count: int = 5) -> None:
        self.cases = cases
        self.mode = mode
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
                    "The messages are sorted by label, which no real stream is, so online "
                    "figures say little. Use --mode k-fold."
                )
        elif mode == "split":
            self.description = "split: rows 0, 2, 4, ... are learned, and the others judged"
            if (sides := folds.even_and_odd(cases)) is None:
                self.description = "split: half of each class is learned, as the labels take turns"
                sides = folds.stratified(cases, 2)
            self.rounds = [_round(sides, 1)]
        else:
            self.description = f"{fold_count}-fold: each is judged by a model of the other folds"
            sides = folds.stratified(cases, fold_count)
            self.rounds = [_round(sides, fold) for fold in sorted(set(sides))]
        self.judged = sum(len(score) for _, score in self.rounds) or len(cases)

    def run(self, recipe: Recipe, settings: Settings) -> runs.Judged:
        if self.mode == "online":
            yield from runs.online(self.cases, recipe, settings)
        for learn, score in self.rounds:
            yield from runs.held_out(self.cases, learn, score, recipe, settings)

    def learning_curve(self, recipe: Recipe, settings: Settings) -> list[tuple[int, float]]:
        """(messages learned, 1 - ROC area) on one held-out part, halving what is learned."""
        cases = self.cases
        learn, score = self.rounds[0] if self.rounds else _round(folds.stratified(cases, 2), 1)
        labels = [cases[row].label for row in score]
        # Identities are digests, so this order is a repeatable shuffle.
        learn = sorted(learn, key=lambda row: cases[row].identity)
        points: list[tuple[int, float]] = []
        while len(set(labels)) == 2 and (len(learn) >= _FEWEST_LEARNED or not points):
            judged = runs.held_out(cases, learn, score, recipe, settings)
            scores = Scores((verdict.log_odds for _, verdict in judged), labels)
            points.append((len(learn), scores.roc_error().value))
            learn = learn[: len(learn) // 2]
        return points[::-1]


def _round(sides: list[int], judged: int) -> tuple[list[int], list[int]]:
    return (
        [row for row, side in enumerate(sides) if side != judged],
        [row for row, side in enumerate(sides) if side == judged],
    )
