"""What default verdicts do to good mail: trained well, thinly, lopsidedly and by habit."""

import random
import textwrap
from collections import Counter
from itertools import repeat
from statistics import mean

from bayesift import Filter
from bayesift.mail.extract import Extract
from bayesift.mail.message import as_message
from bayesift.reports import measures
from bayesift.tokens import Tokenizer
from benchmarks import disguises
from benchmarks.corpora import MAIL_SETS, SETS, load, print_table

DRAWS = 20
ORDERS = 4  # in which each habit is tried
DISGUISED = 500
HARMLESS = {
    "spamassassin": "Hi, I hope that you are well. Please see the message below.\n",
    "ccert-text": "你好，最近还好吗？请看下面的内容，谢谢。\n",
}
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


def _good_texts(test):
    """Endless runs of good mail's text, another for each message."""
    texts = [as_message(raw).text[:3000] for raw, label in test[:600] if label == "ham"]
    chance = random.Random(0)
    while True:
        yield chance.sample(texts, 40)


def caught_in_disguise(spam_filter, test, name, most=DISGUISED):
    spam = [raw for raw, label in test if label == "spam"][:most]
    if name != "none":
        spam = map(disguises.disguise, spam, repeat(name), _good_texts(test))
    return judged(spam_filter, ((raw, "spam") for raw in spam))[1]


def junked_when_quoting(spam_filter, test, most=DISGUISED):
    """Good mail with a spam quoted at its end."""
    ham = [as_message(raw).extract for raw, label in test if label == "ham"]
    spam = [as_message(raw).text[:1500] for raw, label in test if label == "spam"]
    quoting = [
        Extract(good.head, good.text + "\n" + textwrap.indent(text, "> "))
        for good, text in zip(ham[:most], spam, strict=False)
    ]
    return judged(spam_filter, ((extract, "ham") for extract in quoting))[0]


def junked_when_forwarding(spam_filter, test, most=DISGUISED):
    """Spam that the writers of good mail forward inline, under a few of their own words."""
    ham = [as_message(raw).extract for raw, label in test if label == "ham"]
    spam = [as_message(raw).extract for raw, label in test if label == "spam"]
    forwards = []
    for good, bad in zip(ham[:most], spam, strict=False):
        subject = bad.field("subject")
        head = [line for line in good.head.split("\n") if not line.startswith("subject:")]
        copied = f"From: {bad.field('from') or 'a stranger'}\nSubject: {subject}"
        note = textwrap.shorten(good.text, 200, placeholder="")[:40]
        text = f"{note}\n\n----- Forwarded message -----\n{copied}\n\n{bad.text}"
        forwards.append(Extract("\n".join([*head, f"subject:Fwd: {subject}"]), text))
    return judged(spam_filter, ((extract, "ham") for extract in forwards))[0]


def caught_when_quoted(spam_filter, test, name, most=DISGUISED):
    """Spam that quotes all of its own text, under one harmless sentence."""
    spam = [as_message(raw).extract for raw, label in test if label == "spam"][:most]
    quoted = (Extract(x.fields, HARMLESS[name] + textwrap.indent(x.text, "> ")) for x in spam)
    return judged(spam_filter, ((extract, "spam") for extract in quoted))[1]


def junked_with_new_fields(texts, seed=0):
    """Comments were learned as plain texts, and then ten spam with their author and so on."""
    chance = random.Random(seed)

    def with_fields(text):
        browser = f"Mozilla/5.0 (Windows NT 10.0) Chrome/{chance.randrange(100, 130)}.0"
        ip = ".".join(str(chance.randrange(256)) for _ in range(4))
        return {"text": text, "author": f"user{chance.random()}", "ip": ip, "user_agent": browser}

    spam_filter, rest = trained(texts[:600]), texts[600:1600]
    for text in [text for text, label in rest if label == "spam"][:10]:
        spam_filter.learn(with_fields(text), "spam")
    return judged(spam_filter, ((with_fields(x), "ham") for x, label in rest if label == "ham"))[0]


def with_missed_spam(pairs, learns_kept, reported, seed=0):
    """After 400 lessons, only this share of the missed spam is reported, and the rest is kept."""
    chance, spam_filter, outcomes = random.Random(seed), trained(pairs[:400]), []
    for item, label in pairs[400:]:
        outcomes.append((label, verdict := spam_filter.check(item).label))
        if verdict != "spam" and label == "spam" and chance.random() < reported:
            spam_filter.learn(item, "spam")
        elif verdict != "spam" and learns_kept:
            spam_filter.learn_kept(item)
    return rates(outcomes)


def in_a_new_language(known, new, ham, spam, draws=4):
    """500 ham and 400 spam are learned in one language, and a few messages in another."""
    found = []
    for seed in range(draws):
        chosen, rest = draw(new, ham, spam, seed)
        found.append(judged(trained(draw(known, 500, 400, seed)[0] + chosen), rest[:1000]))
    return [mean(column) for column in zip(*found, strict=True)]


def in_language(pairs, language):
    scan = Tokenizer().scan
    return [pair for pair in pairs if scan(as_message(pair[0]).extract).language == language]


def mean_of_habit(pairs, habit, learns_kept):
    found = [by_habit(pairs, habit, learns_kept, seed) for seed in range(ORDERS)]
    return [mean(column) for column in zip(*found, strict=True)]


def _pair(found):
    return f"{found[1]:.1f} / {found[0]:.2f}"


def _trained_well(sets):
    runs = {f"{name}, split": (pairs[::2], pairs[1::2]) for name, pairs in sets.items()}
    dated = sets["spamassassin"]
    half = len(dated) // 2
    rows = []
    for name, (learned, test) in {
        "spamassassin, later": (dated[:half], dated[half:]),
        **runs,
    }.items():
        spam_filter = trained(learned)
        junked, caught, unsure = judged(spam_filter, test)
        error = calibration_error(spam_filter, test)
        rows.append([name, f"{caught:.1f}%", f"{junked:.2f}%", f"{unsure:.1f}%", f"{error:.4f}"])
    print_table(["Run", "Spam caught", "Ham junked", "Unsure", "Calibration error"], rows)


def _trained_thinly(sets):
    rows = [
        [f"{ham} ham, {spam} spam", *(_pair(mean_of_draws(sets[x], ham, spam)) for x in SETS)]
        for ham, spam in ((200, 200), (25, 25), (25, 500))
    ]
    rows += [
        [
            habit + ", kept mail learned" * kept,
            *(_pair(mean_of_habit(sets[name], habit, kept)) for name in SETS),
        ]
        for habit, kept in [*zip(HABITS, repeat(False)), (HABITS[0], True)]
    ]
    for reported in (0, 0.5):
        for kept in (False, True):
            title = f"400, then {reported:.0%} of missed spam" + ", kept mail learned" * kept
            streams = (random.Random(0).sample(sets[name], 2400) for name in SETS)
            rows.append([title, *(_pair(with_missed_spam(x, kept, reported)) for x in streams)])
    print_table(["Spam caught / ham junked, %", *SETS], rows)


def _languages(sets):
    english = in_language(sets["spamassassin"], "English")
    chinese = in_language(sets["ccert-text"], "Chinese")
    rows = [
        [
            f"{ham} ham, {spam} spam",
            _pair(in_a_new_language(english, chinese, ham, spam)),
            _pair(in_a_new_language(chinese, english, ham, spam)),
        ]
        for ham, spam in ((0, 10), (0, 100), (30, 100))
    ]
    print_table(["Learned in it", "Chinese beside English", "English beside Chinese"], rows)


def _disguises(raw):
    filters = {name: trained(raw[name][::2]) for name in MAIL_SETS}
    tests = {name: raw[name][1::2] for name in MAIL_SETS}
    rows = [
        [name, *(f"{caught_in_disguise(filters[x], tests[x], name):.1f}" for x in MAIL_SETS)]
        for name in ("none", *disguises.NAMES)
    ]
    quoted = (caught_when_quoted(filters[x], tests[x], x) for x in MAIL_SETS)
    rows.append(["quoted under a harmless sentence", *(f"{caught:.1f}" for caught in quoted)])
    quoting = (junked_when_quoting(filters[x], tests[x]) for x in MAIL_SETS)
    rows.append(["ham junked that quotes a spam", *(f"{junked:.2f}" for junked in quoting)])
    forwarding = (junked_when_forwarding(filters[x], tests[x]) for x in MAIL_SETS)
    rows.append(["ham junked that forwards a spam", *(f"{junked:.2f}" for junked in forwarding)])
    print_table(["Disguise: spam caught, %", *MAIL_SETS], rows)


def run(corpora):
    raw = {name: load(corpora, name) for name in SETS}
    sets = {name: [(as_message(x), label) for x, label in raw[name]] for name in SETS}
    _trained_well(sets)
    _trained_thinly(sets)
    _languages(sets)
    _disguises(raw)
