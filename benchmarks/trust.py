"""What default verdicts do to good mail: trained well, thinly, lopsidedly and by habit."""

import random
from collections import Counter
from statistics import mean

from bayesift import Filter, Message
from bayesift.evaluation import measures
from bayesift.mail.message import as_message
from benchmarks import disguises
from benchmarks.corpora import MAIL_SETS, SETS, load, print_table

DRAWS = 20
HABITS = ["corrects both mistakes", "reports missed spam", "reports all spam"]


def trained(pairs):
    spam_filter = Filter(":memory:", config="")
    spam_filter.learn_many(pairs)
    return spam_filter


def rates(outcomes):
    """Percentages of ham junked, spam caught and all unsure, from (truth, verdict) pairs."""
    counts = Counter(outcomes)

    def share(truth):
        total = sum(count for (label, _), count in counts.items() if label == truth)
        return 100 * counts[truth, "spam"] / max(1, total)

    unsure = counts["ham", "unsure"] + counts["spam", "unsure"]
    return share("ham"), share("spam"), 100 * unsure / counts.total()


def judged(spam_filter, pairs):
    return rates((label, spam_filter.check(item).label) for item, label in pairs)


def calibration_error(spam_filter, pairs):
    probabilities = [spam_filter.check(item).probability for item, _ in pairs]
    return measures.calibration_error(probabilities, [label == "spam" for _, label in pairs])


def draw(pairs, ham, spam, seed):
    """A random training set of this many of each class, and the shuffled rest."""
    wanted = {"ham": ham, "spam": spam}
    chosen, rest = [], []
    for pair in random.Random(seed).sample(pairs, len(pairs)):
        wanted[pair[1]] -= 1
        (chosen if wanted[pair[1]] >= 0 else rest).append(pair)
    return chosen, random.Random(seed).sample(rest, len(rest))


def mean_of_draws(pairs, ham, spam, draws=DRAWS):
    splits = (draw(pairs, ham, spam, seed) for seed in range(draws))
    found = [judged(trained(chosen), rest[:1000]) for chosen, rest in splits]
    return [mean(column) for column in zip(*found, strict=True)]


def by_habit(pairs, habit, learns_kept, seed=0):
    chosen, rest = draw(pairs, 25, 25, seed)
    spam_filter = trained(chosen)
    outcomes = []
    for item, label in rest:
        verdict = spam_filter.check(item).label
        outcomes.append((label, verdict))
        if label == "spam":
            if verdict != "spam" or habit == "reports all spam":
                spam_filter.learn(item, "spam")
        elif verdict == "spam":
            if habit == "corrects both mistakes":
                spam_filter.learn(item, "ham")
        elif learns_kept:
            spam_filter.learn_kept(item)
    return rates(outcomes)


def caught_in_disguise(spam_filter, test, name):
    good = [Message.parse(raw).text for raw, label in test[:600] if label == "ham"]
    spam = [raw for raw, label in test if label == "spam"]
    rewritten = (
        disguises.disguise(raw, name, disguises.good_words((good * 2)[at % len(good) :][:20]))
        for at, raw in enumerate(spam)
    )
    return judged(spam_filter, ((raw, "spam") for raw in rewritten))[1]


def _pair(found):
    return f"{found[0]:.2f} / {found[1]:.1f}"


def run(corpora):
    raw = {name: load(corpora, name) for name in SETS}
    sets = {name: [(as_message(x), label) for x, label in raw[name]] for name in SETS}
    filters = {name: trained(pairs[::2]) for name, pairs in sets.items()}
    rows = []
    for name, pairs in sets.items():
        junked, caught, unsure = judged(filters[name], pairs[1::2])
        error = calibration_error(filters[name], pairs[1::2])
        rows.append([name, f"{junked:.2f}%", f"{caught:.1f}%", f"{unsure:.1f}%", f"{error:.4f}"])
    print_table(["Split", "Ham junked", "Spam caught", "Unsure", "Calibration error"], rows)

    rows = [
        [f"{ham} ham, {spam} spam", *(_pair(mean_of_draws(sets[x], ham, spam)) for x in SETS)]
        for ham, spam in ((25, 25), (25, 500))
    ]
    rows += [
        [
            habit + ", kept mail learned" * kept,
            *(_pair(by_habit(sets[name], habit, kept)) for name in SETS),
        ]
        for habit in HABITS
        for kept in (False, True)
    ]
    print_table(["Ham junked / spam caught, %", *SETS], rows)

    tests = {name: raw[name][1::2] for name in MAIL_SETS}
    rows = [["none", *(f"{judged(filters[x], tests[x])[1]:.1f}" for x in MAIL_SETS)]]
    rows += [
        [name, *(f"{caught_in_disguise(filters[x], tests[x], name):.1f}" for x in MAIL_SETS)]
        for name in disguises.NAMES
    ]
    ham = [raw for raw, label in tests["ccert-text"] if label == "ham"]
    rewritten = ((disguises.disguise(raw, "traditional characters"), "ham") for raw in ham)
    junked = judged(filters["ccert-text"], rewritten)[0]
    rows.append(["ham junked, in traditional characters", "", f"{junked:.2f}"])
    print_table(["Disguise: spam caught, %", *MAIL_SETS], rows)
