"""Default verdicts on recent mail, beside bogofilter and NBSVM.

A run that mixes collections keeps only the headers that a sender writes, as the route would give
the label away.
"""

import csv
import re
import runpy
import tempfile
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from bayesift import Filter, Message
from bayesift.mail.extract import FACTS, Extract
from bayesift.mail.facts import facts_of
from bayesift.model import background
from bayesift.reports.measures import Scores
from benchmarks import accuracy
from benchmarks.corpora import load, print_table
from benchmarks.trust import in_a_new_language, in_language, rates, trained

WRITTEN_BY_SENDER = re.compile(
    rb"(?i)(?:from|reply-to|subject|date|message-id|dkim-signature|list-unsubscribe|mime-version"
    rb"|content-[\w-]+):"
)
BOGOFILTER_CUTOFF = 0.99  # its default
ONLINE_FROM = 100
BRANDS = ("north", "bright", "river", "stone", "clear", "maple", "swift", "harbor", "field", "peak")
OF_THE_SENDER = (FACTS, "link-name", "link-text", "reply-to", "authentication-results")


def as_written(pairs):
    def rewrite(raw):
        head, *body = re.split(rb"\r?\n\r?\n", raw, maxsplit=1)
        kept = filter(WRITTEN_BY_SENDER.match, re.split(rb"\r?\n(?![ \t])", head))
        return b"\n".join([*kept, b"To: reader@example.org", b"", *body])

    return [(rewrite(raw), label) for raw, label in pairs]


def only(label, pairs):
    return [pair for pair in pairs if pair[1] == label]


def halves(pairs):
    return accuracy.halves("later", pairs)


def runs(corpora: Path, office: Path):
    """Each run's name, and the pairs that it learns and judges."""
    whole = {name: load(corpora, name) for name in ("mailbox", "list", "spamassassin")}
    mailbox, posts = as_written(whole["mailbox"]), as_written(whole["list"])
    with open(corpora / "notices/sources.tsv", encoding="utf-8") as file:
        kinds = [row["kind"] for row in csv.DictReader(file, delimiter="\t")]
    strangers = zip(as_written(load(corpora, "notices")), kinds, strict=True)
    notices = [pair for pair, kind in strangers if kind != "person"]
    honest = as_written((path.read_bytes(), "ham") for path in sorted(office.glob("*.eml")))
    early_spam, late_spam = (only("spam", half) for half in halves(mailbox))
    chinese = as_written(only("ham", load(corpora, "ccert-text"))[:500])
    return {
        **{f"{name}, later": halves(pairs) for name, pairs in whole.items()},
        "Strangers: notices": (mailbox + posts, notices),
        **({"Strangers: office mail": (mailbox + posts, honest)} if honest else {}),
        "No such good mail": (early_spam + only("ham", posts)[:400], notices + late_spam),
        "Chinese": (posts[:1200], chinese + in_language(only("spam", posts[1200:]), "Chinese")),
    }


def verdicts(learned, judged):
    return trained(learned).check_many(item for item, _ in judged)


def online(pairs):
    """Each message is judged and then learned, as one of many examples."""
    found = []
    with Filter(":memory:", config="") as spam_filter:
        for pair in pairs:
            found.append(spam_filter.check(pair[0]))
            spam_filter.learn_many([pair])
    return found[ONLINE_FROM:]


def dressed_up(raw, number):
    """The same spam with a new domain of its own in its name, text, links and signature."""
    brand = f"{BRANDS[number % len(BRANDS)]}{BRANDS[number // len(BRANDS) % len(BRANDS)]}"
    message = Message.parse(raw)
    fields = {name: x for name, x in message.extract.fields.items() if name not in OF_THE_SENDER}
    fields |= {"from": [f"{brand} <news@{brand}.com>"], "address": [f"news@{brand}.com"]}
    fields |= {"link": [f"{brand}.com"], "domain": [f"{brand}.com"]}
    text = f"{message.text}\n{brand}"
    own = [f"{brand}.com"]
    facts = " ".join(facts_of(fields, text, own, own, own))
    return Extract(fields, text), Extract({**fields, FACTS: [facts]}, text)


def caught_dressed_up(learned, judged):
    """The percentages caught without the facts and with them."""
    spam_filter = trained(learned)
    both = [dressed_up(raw, number) for number, (raw, _) in enumerate(only("spam", judged))]
    return [
        100 * mean(spam_filter.check(extract).label == "spam" for extract in extracts)
        for extracts in zip(*both, strict=True)
    ]


@contextmanager
def background_without(*prefixes):
    """As if the background had no mail in the languages whose files' names start so."""
    tool = runpy.run_path(str(Path(__file__).parents[1] / "tools/background_counts.py"))
    paths = [path for path in tool["MAIL"].glob("*.txt") if not path.name.startswith(prefixes)]
    with tempfile.NamedTemporaryFile() as file, patch.object(background, "COUNTS_FILE", file.name):
        file.write(tool["build"](paths))
        file.flush()
        background.counts_table.cache_clear()
        try:
            yield
        finally:
            background.counts_table.cache_clear()


def in_an_unknown_language(corpora, spam):
    """Good mail junked and spam caught of Chinese mail, which neither ham nor background has."""
    english = in_language(as_written(load(corpora, "list")), "English")
    with background_without("zh", "ja"):
        return in_a_new_language(english, as_written(load(corpora, "ccert")), 0, spam, 2)[:2]


def caught_and_junked(judged, labels):
    junked, caught, _ = rates(zip((label for _, label in judged), labels, strict=True))
    if not only("spam", judged):
        return f"{round(junked * len(judged) / 100)} of {len(judged)} junked"
    return f"{caught:.1f} / {junked:.2f}"


def ranking_error(judged, scores):
    return 100 * Scores(scores, [label == "spam" for _, label in judged]).roc_error().value


def _row(name, judged, ours, by_bogofilter, by_nbsvm):
    labels = ["spam" if score >= BOGOFILTER_CUTOFF else "ham" for score in by_bogofilter]
    errors = [
        f"{ranking_error(judged, scores):.2f}" if scores and only("spam", judged) else ""
        for scores in ([verdict.log_odds for verdict in ours], by_bogofilter, by_nbsvm)
    ]
    own = caught_and_junked(judged, [verdict.label for verdict in ours])
    return [name, own, caught_and_junked(judged, labels) if labels else "", *errors]


def run(corpora: Path):
    peer = accuracy.bogofilter if accuracy.BOGOFILTER else lambda learned, judged: []
    office = Path(__file__).parents[2] / "shared/office-mail/honest"
    all_runs = runs(corpora, office)
    rows = [
        _row(name, pairs[1], verdicts(*pairs), peer(*pairs), accuracy.nbsvm(*pairs))
        for name, pairs in all_runs.items()
    ]
    mailbox = load(corpora, "mailbox")
    by_peer = peer(None, mailbox)[ONLINE_FROM:]
    rows.insert(1, _row("mailbox, online", mailbox[ONLINE_FROM:], online(mailbox), by_peer, []))
    print("Spam caught / good mail junked, and then 1 - ROC area, all in percent.\n")
    print_table(["Run", "bayesift", "bogofilter", "bayesift", "bogofilter", "NBSVM"], rows)
    rows = [
        [name, *(f"{caught:.1f}" for caught in caught_dressed_up(*pairs))]
        for name, pairs in all_runs.items()
        if name.endswith("later")
    ]
    print_table(["Spam from a new domain of its own, % caught", "No facts", "Facts"], rows)
    found = {spam: in_an_unknown_language(corpora, spam) for spam in (10, 100)}
    rows = [[f"{n} spam", f"{caught:.1f} / {junked:.2f}"] for n, (junked, caught) in found.items()]
    print_table(["Learned in a language that the background lacks", "bayesift"], rows)
