"""Passes the labels that a mailbox gives to the filter, each once."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Iterator

from bayesift.frontends.imap.connection import Broken
from bayesift.frontends.imap.labels import Label, Rules
from bayesift.frontends.imap.visit import Visit, parse
from bayesift.inputs.mailboxes.files import Piece
from bayesift.inputs.parallel import bulk
from bayesift.live.lesson import Lesson, prepare
from bayesift.tokens import Tokenizer

_MOST_JOBS = 3  # one connection keeps no more busy
_LESSONS_A_STEP = 10_000  # each step may cost a refit, and is held in memory


def teach(visit: Visit) -> None:
    labels = _review(visit)
    if visit.dry_run:
        _mark_taught(visit, labels)
    else:
        for start in range(0, len(labels), _LESSONS_A_STEP):
            _learn(visit, labels[start : start + _LESSONS_A_STEP])


def _review(visit: Visit) -> list[Label]:
    """Follows what has changed, and returns the labels to teach. They stay due until taught."""
    state, now = visit.state, time.time()
    rules = Rules(state.roles())
    labels = []
    histories = {history.key: history for history in state.due(now)}
    places = defaultdict(list)
    for place in state.places("key IN (SELECT key FROM messages WHERE due <= ?)", now):
        places[place.key].append(place)
    for key, history in histories.items():
        rules.follow(history, places[key])
        visit.report.saw_half_a_move |= len(places[key]) > 1 and rules.is_on_both_sides(places[key])
        history.due, history.gone = None, None if places[key] else now
        label = rules.label(history, places[key])
        if label and (label.name != history.taught or label.by_person > history.taught_by_person):
            history.due = label.not_before
            if label.not_before <= now:
                labels.append(label)
    labels.sort(key=lambda label: label.place.arrived, reverse=True)
    old: Counter[str] = Counter()
    for label in labels:
        if not label.place.found and not histories[label.place.key].said:
            old[label.name] += 1
            if old[label.name] > visit.account.history:
                histories[label.place.key].due = None
    with state.database:
        state.put_histories(histories.values())
        state.prune(now)
    return [label for label in labels if histories[label.place.key].due is not None]


def _learn(visit: Visit, labels: list[Label]) -> None:
    """Workers parse while this process downloads."""
    recipe = visit.filter.recipe
    numbers = {label.place: number for number, label in enumerate(labels)}
    breaks: list[Exception] = []

    def pieces() -> Iterator[Piece]:
        try:
            for place, raw in visit.download(numbers):
                yield Piece(str(numbers[place]), labels[numbers[place]].name, raw, len(raw))
        except Broken as error:  # what has come is learned, so a poor line still gets through
            breaks.append(error)

    done: list[Label] = []
    lessons: dict[bool, list[Lesson]] = defaultdict(list)
    jobs = min(bulk.cores(), _MOST_JOBS)
    for results, _ in bulk.spread(_lesson, pieces(), recipe.tokenizer, jobs):
        for number, lesson in results:
            done.append(label := labels[int(number)])
            if lesson is None:
                visit.pass_over(label.place)
            else:
                lessons[label.by_person].append(lesson)
    for by_person, batch in lessons.items():
        visit.filter.learn_prepared(batch, recipe, visit.user, by_person)
    _mark_taught(visit, done)
    if breaks:
        raise breaks[0]


def _lesson(item: bytes | str, label: str, tokenizer: Tokenizer) -> Lesson | None:
    assert isinstance(item, bytes)
    message = parse(item)
    return None if message is None else prepare(message, label, tokenizer)


def _mark_taught(visit: Visit, labels: list[Label]) -> None:
    with visit.state.database as database:
        database.executemany(
            "UPDATE messages SET taught = ?, taught_by_person = ?, due = NULL WHERE key = ?",
            ((label.name, label.by_person, label.place.key) for label in labels),
        )
    visit.report.learned.update((label.name, label.reason) for label in labels)
