"""Spam from a sender whom the user knows: a stolen account, or a contact form.

No public set has such mail. So a real spam's subject and body are put under the other headers of a
real good message. Only spam that is junked as it really came is used.
"""

import random
import re
from collections import Counter, defaultdict

from bayesift import Filter, Message
from benchmarks.corpora import load, print_table
from benchmarks.recent import halves

OF_THE_BODY = re.compile(rb"(?i)(subject|content-[\w-]+|mime-version):")
SENDERS = 25
TRIED = 20  # messages of each class, for each sender
REPORTS = 3
KEPT_FROM_FORM, JUNKED_FROM_FORM = 30, 5


def sent_by(good, other):
    """The subject and body of `other`, under the remaining headers of `good`."""
    (head, _), (other_head, body) = _split(good), _split(other)
    lines = [line for line in head if not OF_THE_BODY.match(line)]
    return b"\n".join([*lines, *filter(OF_THE_BODY.match, other_head), b"", body])


def _split(raw):
    head, _, body = raw.replace(b"\r\n", b"\n").partition(b"\n\n")
    return re.split(rb"\n(?![ \t])", head), body


def outcomes(pairs, seed=0):
    """For each case, how many messages of each class got each label."""
    learned, later = halves(pairs)
    chance, found = random.Random(seed), defaultdict(Counter)
    with Filter(":memory:") as site:
        site.learn_many(learned)
        good = [raw for raw, label in later if label == "ham"]
        spam = [raw for raw, label in later if label == "spam" == site.check(raw).label]
        by_address = defaultdict(list)
        for raw in good:
            by_address[Message.parse(raw).extract.field("address")].append(raw)
        by_address.pop("", None)

        def judge(case, user, own, bad):
            for label, mail in (("ham", own), ("spam", bad)):
                found[case].update((label, x.label) for x in site.check_many(mail, user=user))

        for number, address in enumerate(chance.sample(sorted(by_address), SENDERS)):
            own = by_address[address][:TRIED]
            bad = [sent_by(own[0], raw) for raw in chance.sample(spam, JUNKED_FROM_FORM + TRIED)]
            reported, bad = bad[:JUNKED_FROM_FORM], bad[JUNKED_FROM_FORM:]

            user = f"writer{number}"
            site.learn_sent(f"From: li@example.org\nTo: {address}\n\nHello".encode(), user=user)
            judge("A correspondent", user, own, bad)
            for raw in reported[:REPORTS]:
                site.learn(raw, "spam", user=user)
            judge(f"The same after {REPORTS} reports", user, own, bad)

            user = f"form{number}"
            enquiries = [sent_by(own[0], x) for x in chance.sample(good, KEPT_FROM_FORM + TRIED)]
            for raw in enquiries[:KEPT_FROM_FORM]:
                site.learn_kept(raw, user=user)
            for raw in reported:
                site.learn(raw, "spam", user=user)
            judge("A contact form", user, enquiries[KEPT_FROM_FORM:], bad)
    return found


def shares(counts, truth):
    """The percentages that were judged ham, unsure and spam."""
    judged = [counts[truth, label] for label in ("ham", "unsure", "spam")]
    return [100 * count / sum(judged) for count in judged]


def run(corpora):
    rows = [
        [name, case, *(" / ".join(f"{x:.1f}" for x in shares(counts, t)) for t in ("spam", "ham"))]
        for name in ("mailbox", "list", "spamassassin")
        for case, counts in outcomes(load(corpora, name)).items()
    ]
    print_table(["Mail", "Sender", "Its spam: ham / unsure / junked, %", "Its good mail"], rows)
