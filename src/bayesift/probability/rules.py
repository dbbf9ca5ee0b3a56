"""Conditional probability, the chain rule, total probability, Bayes' rule and odds."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeVar, overload

from bayesift.errors import InputError
from bayesift.probability.values import Number, NumberReader, Value, written

_Name = TypeVar("_Name", bound=Hashable)
_ROUNDING = Fraction(1, 10**6)  # a sum of float32 priors can differ from 1 by this much


def conditional(joint: Value, given: Value) -> Number:
    """P(A | B), from P(A and B) and P(B).

    >>> conditional("1/10", "2/5")
    Fraction(1, 4)
    """
    read = NumberReader()
    both, condition = (read.probability(joint, "P(A and B)"), read.probability(given, "P(B)"))
    if not condition:
        raise InputError("P(B) is zero, and nothing can be conditional on what never happens")
    if both > condition * (1 if read.exact else 1 + _ROUNDING):
        raise InputError(f"P(A and B) is {joint}, but it cannot be more than P(B), {given}")
    return read.result(min(both / condition, Fraction(1)))


def chain_rule(steps: Iterable[Value]) -> Number:
    """P(A and B and C...), from P(A), P(B | A), P(C | A and B)...

    >>> chain_rule(["2/5", "1/4"])
    Fraction(1, 10)
    """
    read = NumberReader()
    return read.result(read.product(list(_probabilities(read, steps, "step").values())))


def total_probability(priors: Iterable[Any], likelihoods: Iterable[Any]) -> Number:
    """P(E), from P(H) and P(E | H) for hypotheses H of which exactly one is true.

    >>> total_probability([0.25, 0.35, 0.4], [0.05, 0.04, 0.02])
    0.0345
    """
    read = NumberReader()
    joints = joint_probabilities(read, [priors, likelihoods], allow_densities=False)
    return read.result(min(sum(joints.values(), Fraction()), Fraction(1)))


@overload
def posterior(  # type: ignore[overload-overlap]
    priors: Mapping[_Name, Value], likelihoods: Mapping[_Name, Value], *more: Mapping[_Name, Value]
) -> dict[_Name, Number]: ...
@overload
def posterior(
    priors: Iterable[Value], likelihoods: Iterable[Value], *more: Iterable[Value]
) -> list[Number]: ...
def posterior(
    priors: Iterable[Any], likelihoods: Iterable[Any], *more: Iterable[Any]
) -> list[Number] | dict[Any, Number]:
    """P(H | E) for each hypothesis, by Bayes' rule: a dict if the priors have names, else a list.

    `more` holds the likelihoods of further evidence, each given the hypothesis and the evidence
    before it. The likelihood of a measurement is a density, which may be above 1.

    >>> posterior(["1/2", "1/2"], ["5%", "0.1%"])
    [Fraction(50, 51), Fraction(1, 51)]
    """
    read = NumberReader()
    joints = joint_probabilities(read, [priors, likelihoods, *more], allow_densities=True)
    evidence = sum(joints.values(), Fraction())
    if not evidence:
        raise InputError(
            "the evidence has probability zero: every hypothesis has a prior or a likelihood of 0"
        )
    shares = {name: read.result(joint / evidence) for name, joint in joints.items()}
    return shares if _has_names(priors) else list(shares.values())


def odds(probability: Value) -> Number:
    """P / (1 - P). The odds of a certainty are `math.inf`."""
    read = NumberReader()
    chance = read.probability(probability, "the probability")
    return math.inf if chance == 1 else read.result(chance / (1 - chance))


def probability_from_odds(odds: Value) -> Number:
    """The inverse of `odds`."""
    read = NumberReader()
    ratio = _ratio(read, odds, "the odds")
    return Fraction(1) if ratio is None else read.result(ratio / (1 + ratio))


def likelihood_ratio(if_true: Value, if_false: Value) -> Number:
    """P(E | H) / P(E | not H): what the evidence multiplies the odds of H by."""
    read = NumberReader()
    top = read.probability(if_true, "P(E | H)")
    bottom = read.probability(if_false, "P(E | not H)")
    if not top and not bottom:
        raise InputError("the evidence has probability zero, whether the hypothesis holds or not")
    return read.result(top / bottom) if bottom else math.inf


def posterior_odds(prior_odds: Value, ratios: Iterable[Value]) -> Number:
    """The prior odds times the likelihood ratio of each piece of evidence.

    >>> posterior_odds(1, [50, 50, 1])
    Fraction(2500, 1)
    """
    read = NumberReader()
    factors = [_ratio(read, prior_odds, "the prior odds")]
    factors += [_ratio(read, each, f"ratio {key}") for key, each in _keyed(ratios, "ratio").items()]
    finite = [factor for factor in factors if factor is not None]
    if len(finite) == len(factors):
        return read.result(read.product(finite))
    if 0 in finite:
        raise InputError(
            "the evidence has probability zero: the hypothesis is both certain and ruled out"
        )
    return math.inf


def _ratio(read: NumberReader, value: Value, name: str) -> Fraction | None:
    """Reads odds or a likelihood ratio, also as 1:99. None stands for infinity."""
    if value == math.inf:
        return None
    as_fraction = re.sub("[:：]", "/", value) if isinstance(value, str) else value
    ratio = read.number(as_fraction, name)
    if ratio < 0:
        raise InputError(f"{name} cannot be negative, as {value} is")
    return ratio


def _keyed(values: Iterable[Any], name: str) -> Mapping[Any, Value]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"give a list with one value for each {name}, not {values!r}")
    if not hasattr(values, "items"):
        return dict(enumerate(values, 1))
    pairs = list(values.items())  # a pandas Series has these too, and may repeat a name
    if len(named := dict(pairs)) < len(pairs):
        raise InputError(f"each {name} needs a name of its own, unlike {[x for x, _ in pairs]}")
    return named


def _has_names(values: Any) -> bool:
    """A pandas Series that is merely numbered from 0 has none."""
    if isinstance(values, Mapping):
        return True
    return hasattr(values, "items") and list(values.keys()) != list(range(len(values)))


def _probabilities(read: NumberReader, values: Iterable[Any], name: str) -> dict[Any, Fraction]:
    keyed = _keyed(values, name)
    return {key: read.probability(value, f"{name} {key}") for key, value in keyed.items()}


def _densities(read: NumberReader, values: Iterable[Any], name: str) -> dict[Any, Fraction]:
    """If other values are percentages, a number above 1 is a mistake: its % sign is missing."""
    keyed = _keyed(values, name)
    densities = {key: read.number(value, f"{name} {key}") for key, value in keyed.items()}
    has_percentage = any(re.search("[%％‰]", str(value)) for value in keyed.values())
    if has_percentage or min(densities.values(), default=0) < 0:
        return _probabilities(read, keyed, name)
    return densities


def joint_probabilities(
    read: NumberReader, given: list[Iterable[Any]], *, allow_densities: bool
) -> dict[Any, Fraction]:
    """P(H and all the evidence) for each hypothesis, from the priors and then the likelihoods."""
    if not all(hasattr(each, "items") for each in given):
        if any(map(_has_names, given)):
            raise InputError("give the priors and the likelihoods both as lists or both as dicts")
        given = [_keyed(each, "hypothesis").values() for each in given]
    priors, *evidence = given
    shares = _probabilities(read, priors, "prior")
    total = sum(shares.values(), Fraction())
    if abs(total - 1) > (0 if read.exact else _ROUNDING):
        raise InputError(
            f"the priors sum to {written(total)}, not 1; give one for every possibility, "
            "and write a third as 1/3"
        )
    rows = [shares]
    for likelihoods in evidence:
        row = (_densities if allow_densities else _probabilities)(read, likelihoods, "likelihood")
        if len(row) != len(shares):
            raise InputError(
                f"give one likelihood for each of the {len(shares)} priors, not {len(row)}"
            )
        if row.keys() != shares.keys():
            raise InputError(f"the priors are for {[*shares]}, but the likelihoods for {[*row]}")
        rows.append(row)
    return {name: read.product(row[name] for row in rows) for name in shares}
