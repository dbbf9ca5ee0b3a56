"""1 - ROC area of every method, beside bogofilter and two scikit-learn pipelines.

Online: from an empty filter, score each message in order and then learn it.
Split: learn rows 0, 2, 4, ... and score the others. Repeats are left where they fall.
"""

import logging
import os
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path

from bayesift import Filter
from bayesift.evaluation import runs
from bayesift.evaluation.cases import read_case
from bayesift.mail.message import as_extract
from bayesift.model.recipe import Recipe
from bayesift.reports.measures import Scores
from bayesift.settings import Settings
from benchmarks.corpora import SETS, load, print_table

BOGOFILTER = shutil.which("bogofilter-bdb")
TEXTBOOK = ["top-n", "multinomial", "bernoulli", "fisher"]


def default_online(pairs):
    scores = []
    with Filter(":memory:", config="") as spam_filter:
        for item, label in pairs:
            scores.append(spam_filter.check(item).log_odds)
            spam_filter.learn(item, label)
    return scores


def default_split(pairs):
    with Filter(":memory:", config="") as spam_filter:
        spam_filter.learn_many(pairs[::2])
        return [spam_filter.check(item).log_odds for item, _ in pairs[1::2]]


def textbook(method, mode, pairs):
    recipe = Recipe(method)
    cases = [read_case([recipe.tokenizer], item, label) for item, label in pairs]
    rows = range(len(cases))
    if mode == "online":
        judged = runs.online(cases, recipe, Settings())
    else:
        judged = runs.held_out(cases, rows[::2], rows[1::2], recipe, Settings())
    return [verdict.log_odds for _, verdict in judged]


def bogofilter(mode, pairs):
    has_room = os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 200 << 20
    with tempfile.TemporaryDirectory(dir="/dev/shm" if has_room else None) as folder:
        paths = [f"{folder}/{row}.eml" for row in range(len(pairs))]
        for path, (item, _) in zip(paths, pairs, strict=True):
            if isinstance(item, str):
                item = f"Content-Type: text/plain; charset=utf-8\n\n{item}\n".encode()
            Path(path).write_bytes(item)

        def call(flag, rows):
            command = [BOGOFILTER, "-C", "-e", "-b", "-d", folder, "--db-transaction=no", flag]
            names = "".join(f"{paths[row]}\n" for row in rows).encode()
            output = subprocess.run(command, input=names, capture_output=True, check=True).stdout
            return [float(line.split()[-1]) for line in output.splitlines()]

        flags = {"ham": "-n", "spam": "-s"}
        rows = range(len(pairs))
        if mode == "split":
            for label, flag in flags.items():
                call(flag, [row for row in rows[::2] if pairs[row][1] == label])
            return call("-TT", rows[1::2])
        scores = []
        for row in rows:
            # It refuses to score without a word list. 0.52 is its score for knowing nothing.
            scores += call("-TT", [row]) if row else [0.52]
            call(flags[pairs[row][1]], [row])
        return scores


def _texts_and_labels(pairs):
    """scikit-learn gets the same decoded headers and visible text as bayesift."""
    extracts = (as_extract(item) for item, _ in pairs)
    texts = [f"{extract.head}\n{extract.text}".strip() for extract in extracts]
    return texts[::2], [label == "spam" for _, label in pairs[::2]], texts[1::2]


def jieba_multinomial(pairs):
    import jieba
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    jieba.setLogLevel(logging.ERROR)
    train, labels, test = _texts_and_labels(pairs)
    words = CountVectorizer(analyzer=lambda text: [w for w in jieba.cut(text.lower()) if w.strip()])
    model = MultinomialNB().fit(words.fit_transform(train), labels)
    joint = model.predict_joint_log_proba(words.transform(test))
    return list(joint[:, 1] - joint[:, 0])


def tfidf_svm(pairs):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    train, labels, test = _texts_and_labels(pairs)
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 3))
    model = make_pipeline(grams, LinearSVC(random_state=0)).fit(train, labels)
    return list(model.decision_function(test))


def entrants(mode):
    found = {"bayesift": default_online if mode == "online" else default_split}
    found |= {method: partial(textbook, method, mode) for method in TEXTBOOK}
    if BOGOFILTER:
        found["bogofilter"] = partial(bogofilter, mode)
    if mode == "split":
        found |= {"jieba + MultinomialNB": jieba_multinomial, "TF-IDF + LinearSVC": tfidf_svm}
    return found


_load = lru_cache(maxsize=1)(load)


def roc_error(corpora, name, mode, entrant):
    pairs = _load(corpora, name)
    scored = pairs if mode == "online" else pairs[1::2]
    scores = entrants(mode)[entrant](pairs)
    return Scores(scores, [label == "spam" for _, label in scored]).roc_error()


def run(corpora: Path):
    peers = f"scikit-learn {version('scikit-learn')}, jieba {version('jieba')}"
    if BOGOFILTER:
        about = subprocess.run([BOGOFILTER, "-V"], capture_output=True, text=True).stdout
        peers += f", bogofilter {re.search(r'version ([0-9.]+)', about)[1]}"
    else:
        peers += "; bogofilter-bdb is not installed"
    print(f"1 - ROC area in percent, with bayesift's 95% interval. Peers: {peers}.\n")
    modes = ("online", "split")
    with ProcessPoolExecutor() as pool:
        found = {
            (mode, name, entrant): pool.submit(roc_error, corpora, name, mode, entrant)
            for mode in modes
            for name in SETS
            for entrant in entrants(mode)
        }
        for mode in modes:
            rows = []
            for name in SETS:
                ours, *others = (found[mode, name, entrant].result() for entrant in entrants(mode))
                first = "**{:.3f}** ({:.3f} to {:.3f})".format(*(100 * part for part in ours))
                rows.append([name, first, *(f"{100 * other.value:.3f}" for other in others)])
            print_table([mode.capitalize(), *entrants(mode)], rows)
