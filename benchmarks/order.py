"""Labelling a mixed mailbox from an empty store: in the order that Review offers, and at random."""

import random
from collections import defaultdict
from pathlib import Path
from statistics import mean

from bayesift import Filter, Message
from bayesift.review import reading
from benchmarks.corpora import print_table

CORPORA = {"Chinese": "ccert", "English": "spamassassin"}
# How many ham and spam the mailbox has in each language.
MAILBOXES = {
    "even": {"Chinese": (60, 90), "English": (100, 50)},
    "little spam": {"Chinese": (125, 25), "English": (125, 25)},
    "little Chinese": {"Chinese": (25, 35), "English": (160, 80)},
}
STOPS = (50, 70, 100)
JUDGED = 100  # of each class in each language, none of them in the mailbox
SEEDS = 8


def draw(corpora, wanted, chance):
    """The mailbox, and other mail by language and label."""
    mailbox, others = [], {}
    for language, counts in wanted.items():
        corpus = corpora / CORPORA[language]
        index = [line.split() for line in (corpus / "index").read_text().splitlines()]
        for label, count in zip(("ham", "spam"), counts, strict=True):
            paths = chance.sample([path for given, path in index if given == label], count + JUDGED)
            messages = [Message.parse((corpus / path).read_bytes()) for path in paths]
            mailbox += [(message, label) for message in messages[:count]]
            others[language, label] = messages[count:]
    return mailbox, others


def label_in_turn(mailbox, others, chance):
    """Yields the share of each kind of other mail that is junked at each stop."""
    truth = {message.identity: label for message, label in mailbox}
    shuffled = chance and chance.sample(list(truth), len(truth))
    with Filter(":memory:") as spam_filter:
        review, preparer = spam_filter.internal.review(), spam_filter.internal.preparer()
        queue = review.queue(review.load_mailbox(preparer.lesson(x, "ham") for x, _ in mailbox))
        for done in range(1, max(STOPS) + 1):
            identity = shuffled.pop() if shuffled else queue.front(1).items[0].identity
            queue.decide(identity, truth[identity])
            for kind, messages in others.items() if done in STOPS else ():
                yield done, kind, mean(x.label == "spam" for x in spam_filter.check_many(messages))


def run(corpora: Path):
    reading.BUDGET_SECONDS = float("inf")  # or the order would depend on the machine's load
    rows = []
    for name, wanted in MAILBOXES.items():
        junked = defaultdict(list)
        for seed in range(SEEDS):
            chance = random.Random(seed)
            mailbox, others = draw(corpora, wanted, chance)
            for order in ("offered", "random"):
                for done, kind, share in label_in_turn(
                    mailbox, others, order == "random" and chance
                ):
                    junked[done, order, *kind].append(share)
        for done in STOPS:
            for order in ("offered", "random"):
                shares = [mean(junked[done, order, x, y]) for y in ("spam", "ham") for x in CORPORA]
                rows.append([name, done, order, *(f"{share:.1%}" for share in shares)])
    columns = [f"{language} {what}" for what in ("caught", "junked") for language in CORPORA]
    print_table(["Mailbox", "Labels", "Order", *columns], rows)
