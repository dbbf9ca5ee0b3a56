"""`bayesift prob`: the rules of probability, with the working shown."""

import argparse
import re
from collections.abc import Callable, Generator, Iterator
from fractions import Fraction

from bayesift import probability
from bayesift.errors import InputError
from bayesift.probability.rules import joint_probabilities
from bayesift.probability.survey import planned_rate
from bayesift.probability.values import Number, NumberReader, rounded, written
from bayesift.system.terminal import printable

_Working = Callable[[argparse.Namespace], Iterator[str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Write a probability like 0.25, 25% or 1/4."
    rules = parser.add_subparsers(metavar="RULE", required=True)

    def rule(name: str, working: _Working, summary: str) -> argparse.ArgumentParser:
        command = rules.add_parser(name, help=summary, description=summary, epilog=parser.epilog)
        command.set_defaults(working=working)
        return command

    command = rule("conditional", _conditional, "P(A | B), from P(A and B) and P(B)")
    command.add_argument("--joint", required=True, metavar="P", help="P(A and B)")
    command.add_argument("--given", required=True, metavar="P", help="P(B)")

    command = rule("chain", _chain, "the probability that several events all happen")
    command.add_argument("steps", nargs="+", metavar="P", help="each event, given those before it")

    for command in (
        rule("total", _total, "the probability of the evidence, over all hypotheses"),
        rule("bayes", _bayes, "the probability of each hypothesis, after the evidence"),
    ):
        command.add_argument("--priors", required=True, nargs="+", metavar="P", help="each P(H)")
        command.add_argument(
            "--likelihoods",
            required=True,
            nargs="+",
            action="append",
            metavar="P",
            help="each P(E | H); for bayes, repeat the option with further evidence",
        )
        command.add_argument("--names", nargs="+", metavar="NAME", help="a name for each H")

    command = rule("odds", _odds, "the odds of one hypothesis, by likelihood ratios")
    command.add_argument("--prior", required=True, metavar="P", help="P(H), or odds such as 1:99")
    command.add_argument(
        "--evidence",
        required=True,
        nargs="+",
        action="append",
        metavar="X",
        help="a likelihood ratio, or P(E | H) and P(E | not H); may be repeated",
    )

    survey = rule("survey", _survey, "estimate a share from a randomized-response survey")
    survey.add_argument("--yes", required=True, metavar="COUNT", help="the answers that were yes")
    survey.add_argument("--n", required=True, metavar="COUNT", help="all answers")
    size = rule("sample-size", _sample_size, "the answers that such a survey needs")
    size.add_argument("--margin", required=True, metavar="P", help="the error to stay within")
    size.add_argument("--expected", metavar="P", help="a guess at the share (default: the worst)")
    for command in (survey, size):
        command.add_argument("--p", required=True, help="the chance of the sensitive question")
        command.add_argument("--q", required=True, help="the rate of yes to the harmless question")
        command.add_argument("--confidence", default="95%", metavar="P", help="default: 95%%")


def run(args: argparse.Namespace) -> int:
    # All lines are worked out before any is printed, so an error leaves no partial result.
    print("\n".join(map(printable, args.working(args))))
    return 0


def _conditional(args: argparse.Namespace) -> Iterator[str]:
    answer = probability.conditional(args.joint, args.given)
    yield "P(A | B) = P(A and B) / P(B)"
    yield f"         = {_term(args.joint)} / {_term(args.given)} {_equals(answer)}"


def _chain(args: argparse.Namespace) -> Iterator[str]:
    steps = _values(args.steps)
    answer = probability.chain_rule(steps)
    for count, step in enumerate(steps, 1):
        given = "" if count == 1 else " | A1" if count == 2 else f" | A1 to A{count - 1}"
        yield f"P(A{count}{given}) = {step}"
    yield f"P(all) = {' * '.join(map(_term, steps))} {_equals(answer)}"


def _total(args: argparse.Namespace) -> Iterator[str]:
    if len(args.likelihoods) > 1:
        raise InputError("total takes --likelihoods once; for successive evidence, use bayes")
    priors = _values(args.priors)
    row = _values(args.likelihoods[0])
    probability.total_probability(priors, row)  # refuses a likelihood above 1
    yield from _weigh(_names(args, len(priors)), priors, row, "E", "")


def _bayes(args: argparse.Namespace) -> Iterator[str]:
    priors: list[Number] | list[str] = _values(args.priors)
    names = _names(args, len(priors))
    seen = ""
    for count, row in enumerate(map(_values, args.likelihoods), 1):
        event = f"E{count}" if len(args.likelihoods) > 1 else "E"
        if seen:
            yield ""
        after = probability.posterior(priors, row)
        if any(NumberReader().number(each, "a likelihood") > 1 for each in row):
            yield "A likelihood is above 1, so these are taken as densities."
        evidence = yield from _weigh(names, priors, row, event, seen)
        seen = event if count == 1 else "E1, E2" if count == 2 else f"E1 to {event}"
        for name, share in zip(names, after, strict=True):
            quotient = f"{_term(share * evidence)} / {_term(evidence)}"
            yield f"P({name} | {seen}) = {quotient} {_equals(share)}"
        priors = after


def _weigh(
    names: list[str], priors: list[Number] | list[str], row: list[str], event: str, seen: str
) -> Generator[str, None, Fraction]:
    """Yields the working of total probability, and returns P(E)."""
    given = f" | {seen}" if seen else ""
    joints = joint_probabilities(NumberReader(), [priors, row], allow_densities=True).values()
    for name, prior, likelihood, joint in zip(names, priors, row, joints, strict=True):
        product = f"{_term(prior)} * {_term(likelihood)}"
        yield f"P({name} and {event}{given}) = {product} {_equals(joint)}"
    evidence = sum(joints, Fraction())
    yield f"P({event}{given}) = {' + '.join(map(written, joints))} {_equals(evidence)}"
    return evidence


def _odds(args: argparse.Namespace) -> Iterator[str]:
    if re.search("[:：]", args.prior):
        prior = probability.posterior_odds(args.prior, [])
        yield f"prior odds = {args.prior} {_equals(prior)}"
    else:
        prior = probability.odds(args.prior)
        yield f"prior odds = {_term(args.prior)} / (1 - {args.prior}) {_equals(prior)}"
    ratios: list[Number] = []
    for count, given in enumerate(map(_values, args.evidence), 1):
        if len(given) > 2:
            raise InputError("--evidence takes one ratio or two probabilities; repeat it for more")
        if len(given) == 2:
            ratios.append(probability.likelihood_ratio(*given))
            yield f"ratio {count} = {' / '.join(map(_term, given))} {_equals(ratios[-1])}"
        else:
            ratios.append(probability.posterior_odds(1, given))
            yield f"ratio {count} = {given[0]}"
    after = probability.posterior_odds(prior, ratios)
    yield f"posterior odds = {' * '.join(map(_term, [prior, *ratios]))} {_equals(after)}"
    yield f"P(H | E) = odds / (1 + odds) {_equals(probability.probability_from_odds(after))}"


def _survey(args: argparse.Namespace) -> Iterator[str]:
    result = probability.randomized_response(
        args.yes, args.n, args.p, args.q, confidence=args.confidence
    )
    read = NumberReader()
    rate = read.number(args.yes, "yes") / read.number(args.n, "n")
    r, p, q = _term(rate), _term(args.p), _term(args.q)
    yield f"rate of yes = {args.yes} / {args.n} {_equals(rate)}"
    yield f"estimate = ({r} - (1 - {p}) * {q}) / {p} {_equals(result.estimate)}"
    error = rounded(result.standard_error, 4)
    yield f"standard error = sqrt({r} * (1 - {r}) / {args.n}) / {p} ~ {error}"
    low, high = (rounded(end, 4) for end in result.interval)
    yield f"{args.confidence} interval (Wilson): {low} to {high}"
    if result.out_of_range:
        yield (
            "Warning: the estimate is outside 0 to 1. Either the sample is too small, "
            "p or q is wrong, or people did not follow the rules."
        )


def _sample_size(args: argparse.Namespace) -> Iterator[str]:
    size = probability.sample_size(
        args.margin, args.p, args.q, expected=args.expected, confidence=args.confidence
    )
    rate = planned_rate(args.p, args.q, args.expected)
    r, p = _term(rate), _term(args.p)
    if args.expected is None:
        yield f"rate of yes, at its noisiest {_equals(rate)}"
    else:
        yield f"rate of yes = {p} * {args.expected} + (1 - {p}) * {_term(args.q)} {_equals(rate)}"
    yield f"n = z({args.confidence})^2 * {r} * (1 - {r}) / ({p} * {_term(args.margin)})^2"
    yield f"answers needed: {size}"


def _values(arguments: list[str]) -> list[str]:
    """Spaces or commas separate the values."""
    for argument in arguments:
        if re.fullmatch(r"\d+[,，]\d+[%％]?", argument):
            raise InputError(
                f"{argument} could be one number or two; write a decimal point, or a space"
            )
    return [each.strip() for each in re.split("[,，、]", ",".join(arguments)) if each.strip()]


def _names(args: argparse.Namespace, count: int) -> list[str]:
    names = _values(args.names) if args.names else [f"H{n}" for n in range(1, count + 1)]
    if len(names) != count:
        raise InputError(f"give one name for each of the {count} priors, not {len(names)}")
    return names


def _term(value: Number | str) -> str:
    text = value if isinstance(value, str) else written(value)
    return f"({text})" if "/" in text or " " in text else text


def _equals(number: Number) -> str:
    """`= exact value`, and `~ decimal` where that had to be rounded."""
    text, decimal = written(number), rounded(number)
    if text != decimal:
        return f"= {text} ~ {decimal}"
    exact = isinstance(number, float) or (" " not in text and Fraction(text) == number)
    return f"{'=' if exact else '~'} {text}"
