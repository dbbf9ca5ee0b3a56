"""Passes the labels that a mailbox gives to the filter, each once."""

from __future__ import annotations

import time
from collections import Counter, defaultdict

from bayesift.engine.lesson import Lesson, prepare
from bayesift.imap.labels import Label, Rules
from bayesift.imap.visit import Visit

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
    recipe = visit.filter.recipe
    wanted = {label.place: label for label in labels}
    done: list[Label] = []
    lessons: dict[bool, list[Lesson]] = {False: [], True: []}
    try:
        for place, message in visit.read(wanted):
            label = wanted[place]
            if message:
                lessons[label.by_person].append(prepare(message, label.name, recipe.tokenizer))
            done.append(label)
    finally:  # a connection that keeps breaking must still get through a large mailbox
        for by_person, batch in lessons.items():
            if batch:
                visit.filter.learn_prepared(batch, recipe, visit.user, by_person)
        _mark_taught(visit, done)


def _mark_taught(visit: Visit, labels: list[Label]) -> None:
    with visit.state.database as database:
        database.executemany(
            "UPDATE messages SET taught = ?, taught_by_person = ?, due = NULL WHERE key = ?",
            ((label.name, label.by_person, label.place.key) for label in labels),
        )
    visit.report.learned.update((label.name, label.reason) for label in labels)
