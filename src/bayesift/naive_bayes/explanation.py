"""Why a model chose a class, feature by feature."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesift.naive_bayes._arrays.cells import spell
from bayesift.naive_bayes._arrays.rows import Array, Names


class Terms(NamedTuple):
    """One row's log likelihoods (a row a term, a column a class), and what each term is."""

    log_likelihoods: Array
    describe: Callable[[int], tuple[str, Any]]  # a term's feature and value


def cell_terms(scores: Array, row: Array, names: Names, features: list[str]) -> Terms:
    """Gives a term for each of a row's cells, but those whose `scores[cell, class]` are NaN."""
    used = np.flatnonzero(~np.isnan(scores[:, 0]))
    return Terms(scores[used], lambda term: (features[used[term]], spell(row[used[term]], names)))


@dataclass(frozen=True)
class FeatureEvidence:
    """`weight` is the log likelihood ratio of the chosen class to its rival."""

    feature: str
    value: Any
    weight: float
    log_likelihoods: tuple[float, ...]  # in the order of `classes_`


@dataclass(frozen=True)
class Explanation:
    """`prior`, the weights of `evidence` and `rest` add up to the log odds against `rival`."""

    label: Any
    probability: float
    rival: Any
    prior: float
    evidence: list[FeatureEvidence]  # the strongest first
    rest: float

    def __str__(self) -> str:
        lines = [(self.prior, "prior")]
        lines += [(item.weight, f"{item.feature} = {item.value!r}") for item in self.evidence]
        if self.rest:
            lines.append((self.rest, "the rest"))
        head = f"{self.label} ({self.probability:.1%}) rather than {self.rival}"
        return "\n".join([head, *(f"{weight:+8.2f}  {what}" for weight, what in lines)])


@np.errstate(invalid="ignore")
def explain(
    classes: Array, log_prior: Array, terms: Terms, posterior: Array, chosen: int, top: int | None
) -> Explanation:
    """`posterior` is in logs, which still rank classes whose probabilities round to 0."""
    ranking = np.argsort(-posterior, kind="stable")[:2].tolist()
    rival = ranking[-1] if ranking[0] == chosen else ranking[0]
    table = np.concatenate([log_prior[None], terms.log_likelihoods])
    ratios = table[:, chosen] - table[:, rival]
    ratios[np.isnan(ratios)] = 0  # impossible in both classes
    prior, weights = ratios[0], ratios[1:]
    order = np.argsort(-np.abs(weights), kind="stable")
    evidence = [
        FeatureEvidence(
            *terms.describe(term), float(weights[term]), tuple(table[term + 1].tolist())
        )
        for term in order[:top].tolist()
    ]
    return Explanation(
        label=classes.item(chosen),
        probability=float(np.exp(posterior[chosen])),
        rival=classes.item(rival),
        prior=float(prior),
        evidence=evidence,
        rest=float(weights[order[len(evidence) :]].sum()),
    )
