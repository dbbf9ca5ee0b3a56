"""What one user's junking of a list or sender does to the rest of it, and to other good mail."""

import random
from collections import defaultdict

from bayesift import Filter, Message
from bayesift.senders.sender import sender_of
from benchmarks.corpora import load, print_table

JUNKED = 10
LEAST_MESSAGES = 40


def run(corpora):
    mail = [(Message.parse(raw), label) for raw, label in load(corpora, "spamassassin")]
    unseen = defaultdict(list)
    for message, label in mail[1::2]:
        sender = sender_of(message.extract)
        unseen[label, sender.list_id or sender.address].append(message)
    good = {who: messages for (label, who), messages in unseen.items() if label == "ham"}

    rows = []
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
            shares = junked(rest, user), junked(others), junked(others, user)
            rows.append([name, *(f"{share:.2%}" for share in shares)])
    header = ["The rest of its good mail junked", "Other good mail junked before", "After"]
    print_table([f"{JUNKED} messages junked of", *header], rows)
