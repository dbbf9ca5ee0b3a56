"""1 - ROC area of every method, beside bogofilter and three scikit-learn pipelines.

Later: learn the first half and score the second, of the one set that is in order of arrival.
Split: learn rows 0, 2, 4, ... and score the others. Repeats are left where they fall.
Online: from an empty filter, score each message in order and then learn it.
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
from bayesift.mail.extract import FACTS, Extract
from bayesift.mail.message import as_extract
from bayesift.reports.measures import Scores
from benchmarks.corpora import SETS, load, print_table

BOGOFILTER = shutil.which("bogofilter-bdb")
TEXTBOOK = ["top-n", "multinomial", "bernoulli", "fisher"]
RUNS = {"later": ["spamassassin"], "split": SETS, "online": SETS}


def halves(mode, rows):
    """Those to learn and those to score. Online, the former are None."""
    if mode == "online":
        return None, rows
    half = len(rows) // 2
    return (rows[::2], rows[1::2]) if mode == "split" else (rows[:half], rows[half:])


def ours(method, learned, scored):
    scores = []
    with Filter(":memory:", config="") as spam_filter:
        spam_filter.rebuild(method=method)
        spam_filter.learn_many(learned or ())
        for pair in scored:
            scores.append(spam_filter.check(pair[0]).log_odds)
            if learned is None:
                spam_filter.learn_many([pair])
    return scores


def bogofilter(learned, scored):
    pairs = [*(learned or ()), *scored]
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
        if learned is not None:
            for label, flag in flags.items():
                call(flag, [row for row, pair in enumerate(learned) if pair[1] == label])
            return call("-TT", range(len(learned), len(pairs)))
        scores = []
        for row in range(len(pairs)):
            # It refuses to score without a word list. 0.52 is its score for knowing nothing.
            scores += call("-TT", [row]) if row else [0.52]
            call(flags[pairs[row][1]], [row])
        return scores


def _texts_and_labels(learned, scored):
    """scikit-learn gets the same decoded headers and visible text as bayesift, without facts."""

    def text_of(item):
        extract = as_extract(item).kept()
        fields = {name: values for name, values in extract.fields.items() if name != FACTS}
        return f"{Extract(fields, '').head}\n{extract.text}".strip()

    train, test = ([text_of(item) for item, _ in pairs] for pairs in (learned, scored))
    return train, [label == "spam" for _, label in learned], test


def jieba_multinomial(learned, scored):
    import jieba
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    jieba.setLogLevel(logging.ERROR)
    train, labels, test = _texts_and_labels(learned, scored)
    words = CountVectorizer(analyzer=lambda text: [w for w in jieba.cut(text.lower()) if w.strip()])
    model = MultinomialNB().fit(words.fit_transform(train), labels)
    joint = model.predict_joint_log_proba(words.transform(test))
    return list(joint[:, 1] - joint[:, 0])


def tfidf_svm(learned, scored):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    train, labels, test = _texts_and_labels(learned, scored)
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 3))
    model = make_pipeline(grams, LinearSVC(random_state=0)).fit(train, labels)
    return list(model.decision_function(test))


def nbsvm(learned, scored):
    """An SVM on the presence of words and pairs, each scaled by its naive Bayes log ratio."""
    import numpy as np
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize
    from sklearn.svm import LinearSVC

    train, labels, test = _texts_and_labels(learned, scored)
    word = r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+|[^\w\s]"  # a Han character is one
    words = CountVectorizer(token_pattern=word, ngram_range=(1, 2), binary=True)
    present, is_spam = words.fit_transform(train), np.array(labels)
    in_spam, in_ham = (1 + np.ravel(present[rows].sum(axis=0)) for rows in (is_spam, ~is_spam))
    ratios = np.log(in_spam / in_spam.sum()) - np.log(in_ham / in_ham.sum())
    model = LinearSVC(C=10, random_state=0).fit(normalize(present.multiply(ratios)), labels)
    return list(model.decision_function(normalize(words.transform(test).multiply(ratios))))


def entrants(mode):
    """Each takes the pairs to learn and those to score, and gives the scores."""
    found = {"bayesift": partial(ours, "default")}
    if BOGOFILTER:
        found["bogofilter"] = bogofilter
    if mode != "online":
        found |= {"NBSVM": nbsvm, "TF-IDF + SVM": tfidf_svm, "jieba + NB": jieba_multinomial}
        found |= {method: partial(ours, method) for method in TEXTBOOK}
    return found


_load = lru_cache(maxsize=1)(load)


def roc_error(corpora, name, mode, entrant):
    learned, scored = halves(mode, _load(corpora, name))
    scores = entrants(mode)[entrant](learned, scored)
    return Scores(scores, [label == "spam" for _, label in scored]).roc_error()


def run(corpora: Path):
    peers = f"scikit-learn {version('scikit-learn')}, jieba {version('jieba')}"
    if BOGOFILTER:
        about = subprocess.run([BOGOFILTER, "-V"], capture_output=True, text=True).stdout
        peers += f", bogofilter {re.search(r'version ([0-9.]+)', about)[1]}"
    else:
        peers += "; bogofilter-bdb is not installed"
    print(f"1 - ROC area in percent, with bayesift's 95% interval. Peers: {peers}.\n")
    with ProcessPoolExecutor() as pool:
        found = {
            (mode, name, entrant): pool.submit(roc_error, corpora, name, mode, entrant)
            for mode, names in RUNS.items()
            for name in names
            for entrant in entrants(mode)
        }
        for mode, names in RUNS.items():
            rows = []
            for name in names:
                own, *others = (found[mode, name, entrant].result() for entrant in entrants(mode))
                first = "**{:.3f}** ({:.3f} to {:.3f})".format(*(100 * part for part in own))
                rows.append([name, first, *(f"{100 * other.value:.3f}" for other in others)])
            print_table([mode.capitalize(), *entrants(mode)], rows)
