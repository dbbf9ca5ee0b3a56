"""What one user's junking of a list or sender does to the rest of it, and to other good mail."""

import random
from collections import defaultdict

from bayesift import Filter, Message
from bayesift.senders.writer import writer_of
from benchmarks import corpora as public

JUNKED = 10
LEAST_MESSAGES = 40


def run(corpora):
    mail = [(Message.parse(raw), label) for raw, label in public.load(corpora, "spamassassin")]
    unseen = defaultdict(list)
    for message, label in mail[1::2]:
        writer = writer_of(message.extract)
        unseen[label, writer.list_id or writer.address].append(message)
    good = {who: messages for (label, who), messages in unseen.items() if label == "ham"}

    print(f"One user junks {JUNKED} messages, on a site that learned half of spamassassin")
    print(f"{'Junked':50} {'Rest junked':>12} {'Other ham junked, before and after':>36}")
    with Filter(":memory:") as site:
        site.learn_many(mail[::2])

        def junked(messages, user=None):
            return sum(x.label == "spam" for x in site.check_many(messages, user=user)) / len(
                messages
            )

        for (label, who), messages in unseen.items():
            is_spam_through_a_list = label == "spam" and who in good and len(messages) >= JUNKED
            if not (is_spam_through_a_list or (label == "ham" and len(messages) >= LEAST_MESSAGES)):
                continue
            user = f"{label} {who}".replace("@", " ")
            messages = random.Random(1).sample(messages, len(messages))
            for message in messages[:JUNKED]:
                site.learn(message, "spam", user=user)
            rest = messages[JUNKED:] if label == "ham" else good[who]
            others = [x for other, its in good.items() if other != who for x in its]
            name = who if label == "ham" else f"spam through {who}"
            print(
                f"{name[:50]:50} {junked(rest, user):12.1%} "
                f"{junked(others):27.2%} {junked(others, user):8.2%}"
            )
