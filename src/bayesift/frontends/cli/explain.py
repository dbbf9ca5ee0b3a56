"""bayesift explain"""

from __future__ import annotations

import argparse
import json

from bayesift.errors import InputError
from bayesift.frontends.cli import common
from bayesift.frontends.wording.language import LANGUAGES, terminal_language, texts_in
from bayesift.frontends.wording.reasons import rule_sentence, strongest_reasons, sum_of_terms
from bayesift.inputs.mailboxes.files import read_messages
from bayesift.model.decision import logistic
from bayesift.model.explanation import Explanation
from bayesift.system.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("path", nargs="?", metavar="PATH", help="a message, or - for standard input")
    what.add_argument("--text", help="a plain text")
    parser.add_argument(
        "--top",
        type=common.whole_number(1),
        default=10,
        metavar="N",
        help="how many reasons to show for spam, and how many for ham (default: 10)",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object a message")
    parser.add_argument(
        "--language", choices=LANGUAGES, help="the language of the reasons (default: by $LANG)"
    )
    common.add_store(parser)
    common.add_verdict_settings(parser)


def run(args: argparse.Namespace) -> int:
    items = read_messages(args.path) if args.text is None else [("text", args.text)]
    count = 0
    with common.open_filter(args) as spam_filter:
        for source, item in items:
            explanation = spam_filter.explain(item, user=args.user)
            if args.json:
                print(json.dumps({"source": source, **explanation.as_dict(args.top)}))
            else:
                print("\n" * bool(count) + describe(source, explanation, args.top, args.language))
            count += 1
    if not count:
        raise InputError(f"there is no message in {args.path}")
    return 0


def describe(source: str, explanation: Explanation, top: int, language: str | None = None) -> str:
    texts = texts_in(language or terminal_language())
    verdict = explanation.verdict
    lines = [
        f"{source}: {verdict.label}" + (f" ({verdict.reason})" if verdict.reason else ""),
        f"  probability {verdict.probability:.4f}, log odds {verdict.log_odds:+.2f}; "
        f"spam is above {logistic(verdict.cutoff):.4f}",
    ]
    if verdict.reason and texts.language != "en":
        lines.append(f"  {rule_sentence(verdict, texts)}")
    if terms := sum_of_terms(explanation, texts):
        lines.append(f"  {terms}")
    if passage := explanation.deciding:
        title = texts(f"deciding_{passage.field}")
        lines += [f"  {title}:", f"    {' '.join(passage.text.split())}"]
    both_ways = strongest_reasons(explanation, texts, top)
    for label, reasons in zip(("spam", "ham"), both_ways, strict=True):
        if reasons:
            lines.append(f"  {texts(f'toward_{label}')}:")
        for text, place, is_phrase, weight, share in reasons:
            words = text if is_phrase else f"({text})"
            lines.append(f"    {weight:+6.2f} {share:4.0%}  {words}" + f"  [{place}]" * bool(place))
    if explanation.working:
        lines += ["  Working:", *(f"    {line}" for line in explanation.working)]
    return "\n".join(map(printable, lines))
