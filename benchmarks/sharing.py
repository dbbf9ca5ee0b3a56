"""What users' lessons do to their own verdicts, and with `share_lessons` to everybody else's."""

import random
from statistics import mean

from bayesift import Filter, Message
from benchmarks.corpora import MAIL_SETS, load, print_table

DRAWS = 3
MOST_MESSAGES = 6000  # of each set
# Of 50 users. All but the idle also leave their good mail in the Inbox, which teaches.
HABITS = ["sorts all"] * 5 + ["corrects"] * 20 + ["reports spam"] * 15 + ["idle"] * 10
CHECKPOINTS = (250, 500, 1000, 2000, 4000)


def shuffled(mail, seed):
    return random.Random(seed).sample(mail, len(mail))


def rates(spam_filter, mail, user=None):
    """Spam caught and ham junked, in percent."""
    junked = {"spam": [], "ham": []}
    for message, label in mail:
        junked[label].append(spam_filter.check(message, user=user).label == "spam")
    return 100 * mean(junked["spam"]), 100 * mean(junked["ham"])


def cell(draws):
    return "{:.1f} / {:.2f}".format(*map(mean, zip(*draws, strict=True)))


def own_reports(name, site_mail, own_mail):
    """A user reports 30 spam, and the site has learned 1,000 messages."""
    before, any_spam, missed_spam = [], [], []
    for seed in range(DRAWS):
        taught = shuffled(site_mail, seed)[:1000]
        known = {message.identity for message, _ in taught}
        later = [pair for pair in shuffled(own_mail, -seed - 1) if pair[0].identity not in known]
        received, probes = later[: len(later) // 2], later[len(later) // 2 :]
        with Filter(":memory:") as site:
            site.learn_many(taught)
            spam = [message for message, label in received if label == "spam"]
            missed = [message for message in spam if site.check(message).label != "spam"]
            before.append(rates(site, probes))
            for user, reports, found in (("a", spam, any_spam), ("b", missed, missed_spam)):
                for message in reports[:30]:
                    site.learn(message, "spam", user=user)
                found.append(rates(site, probes, user))
    return name, cell(before), cell(any_spam), cell(missed_spam)


def one_among_ten(name, mail):
    """Ten users label 150 messages each, and the first of them does so badly."""
    ways = {
        "none": lambda label: None,
        "junks all": lambda label: "spam",
        "rescues all": lambda label: "ham",
    }
    found = {way: [] for way in ("site", "honest", *ways)}
    for seed in range(DRAWS):
        order = shuffled(mail, seed)
        taught, probes = order[:1500], order[1500:]
        with Filter(":memory:") as site:
            site.learn_many(taught)
            found["site"].append(rates(site, probes))
        for way, spoil in {"honest": lambda label: label, **ways}.items():
            with Filter(":memory:", share_lessons=True) as site:
                preparer = site.internal.preparer()
                site.internal.learn_lessons(
                    preparer.lesson(message, given)._replace(user=f"user{number % 10}")
                    for number, (message, label) in enumerate(taught)
                    if (given := label if number % 10 else spoil(label))
                )
                found[way].append(rates(site, probes, "newcomer"))
    return name, *map(cell, found.values())


def react(site, user, habit, message, label):
    """Returns whether the message was learned."""
    is_junked = site.check(message, user=user).label == "spam"
    is_wrong = is_junked != (label == "spam")
    if habit == "sorts all" or (is_wrong and (habit == "corrects" or label == "spam")):
        return site.learn(message, label, user=user)
    return label == "ham" and not is_junked and site.learn_kept(message, user=user)


def fifty_users(name, mail):
    order = shuffled(mail, 0)
    probes, stream = order[:1500], order[1500:]
    chance = random.Random(0)
    taught = []
    with Filter(":memory:", share_lessons=True) as site:
        for received, (message, label) in enumerate(stream[: CHECKPOINTS[-1]], 1):
            user = chance.randrange(len(HABITS))
            if HABITS[user] != "idle" and react(site, f"user{user}", HABITS[user], message, label):
                taught.append((message, label))
            if received in CHECKPOINTS:
                with Filter(":memory:") as alone:
                    alone.learn_many(taught)
                    itself = cell([rates(alone, probes)])
                yield name, received, len(taught), cell([rates(site, probes, "newcomer")]), itself


def run(corpora, parts=("reports", "bad user", "fifty")):
    sets = {
        name: [
            (Message.parse(raw), label)
            for raw, label in shuffled(load(corpora, name), 0)[:MOST_MESSAGES]
        ]
        for name in MAIL_SETS
    }
    mixed = [pair for mail in sets.values() for pair in mail]
    print("Each cell is spam caught / ham junked, in percent.\n")
    if "reports" in parts:
        print_table(
            ["A user's mail, the site's", "Before", "After 30 reports", "After 30 of missed spam"],
            [
                *(own_reports(f"{name}, same", mail, mail) for name, mail in sets.items()),
                *(own_reports(f"{name}, both sets", mixed, mail) for name, mail in sets.items()),
            ],
        )
    if "bad user" in parts:
        print_table(
            [
                "Newcomer",
                "Site learns",
                "Ten honest",
                "Nine",
                "One junks all",
                "One rescues all",
            ],
            [one_among_ten(name, mail) for name, mail in sets.items()],
        )
    if "fifty" in parts:
        print_table(
            ["50 users", "Received", "Lessons", "Newcomer", "A site that learned them itself"],
            [row for name, mail in sets.items() for row in fifty_users(name, mail)],
        )
