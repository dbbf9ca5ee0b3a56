"""Teaches the filter the labels that a mailbox gives, each only once."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from bayesift.frontends.imap.connection import Broken
from bayesift.frontends.imap.labels import Follower
from bayesift.frontends.imap.round import Round, parse
from bayesift.frontends.imap.state import DAY, MessagePlace
from bayesift.inputs.mailboxes import labels
from bayesift.inputs.mailboxes.files import Piece
from bayesift.inputs.mailboxes.labels import Label
from bayesift.inputs.parallel.workers import cores, spread
from bayesift.mail.framing import MAX_MESSAGE
from bayesift.system.batches import batches

if TYPE_CHECKING:
    from bayesift.live.lesson import Lesson, Preparer

_MOST_JOBS = 3  # one connection cannot feed more processes than this
_LESSONS_A_STEP = 10_000  # each step may cost a refit, and is held in memory
_LARGE = 1 << 20  # such a message is mostly attachments, which teach little
_USUAL_HEAD = 2000


class Due(NamedTuple):
    label: Label
    place: MessagePlace
    is_old: bool  # it was there at the first look, and no person has moved it since


def teach(this_round: Round) -> None:
    due = _within_budget(this_round, _follow(this_round))
    if this_round.dry_run:
        _mark_taught(this_round, due)
        return
    sent = [each for each in due if each.label == labels.WRITTEN]
    rescues = [each for each in due if each.label == labels.RESCUED]
    others = [each for each in due if each.label not in (labels.WRITTEN, labels.RESCUED)]
    for step, some in ((_learn, rescues), (_note_sent, sent), (_learn, others)):
        for batch in batches(some, _LESSONS_A_STEP):
            step(this_round, batch)


def _follow(this_round: Round) -> list[Due]:
    """Works out the labels of changed messages. Returns those that are not taught yet."""
    state, now = this_round.state, time.time()
    follower = Follower(state.roles())
    due = []
    histories = {history.key: history for history in state.due(now)}
    places = defaultdict(list)
    for place in state.places("key IN (SELECT key FROM messages WHERE due <= ?)", now):
        places[place.key].append(place)
    for key, history in histories.items():
        copies = places[key]
        follower.follow(history, copies)
        this_round.report.saw_half_a_move |= len(copies) > 1 and follower.is_on_both_sides(copies)
        history.due, history.gone = None, None if copies else now
        if found := follower.label(history, copies):
            label, place = found
            if label.name != history.taught or label.by_person > history.taught_by_person:
                history.due = place.read_at + labels.KEPT_FOR if label == labels.KEPT else 0
                if history.due <= now:
                    due.append(Due(label, place, not place.found and not history.said))
    # Spam and ham take turns, newest first, so that the download limit leaves out neither.
    turns: dict[Due, int] = {}
    counts: Counter[tuple[str, bool]] = Counter()
    for each in sorted(due, key=lambda each: each.place.arrived, reverse=True):
        counts[each.label.name, each.is_old] += 1
        turn = counts[each.label.name, each.is_old]
        if each.is_old and turn > this_round.account.history:
            histories[each.place.key].due = None
        else:
            turns[each] = turn
    with state.database:
        state.put_histories(histories.values())
        state.prune(now)
    return sorted(turns, key=lambda each: (each.is_old, each.place.size > _LARGE, turns[each]))


def _within_budget(this_round: Round, due: list[Due]) -> list[Due]:
    """Providers lock accounts that download too much in a day. Corrections ignore the limit."""
    state, now = this_round.state, time.time()
    with state.database:
        if now >= state.note("day_ends"):
            state.put_notes(day_ends=now + DAY, downloaded=0)
        budget = this_round.account.daily_megabytes * 1_000_000
        room = budget - state.note("downloaded") - this_round.connection.downloaded
        chosen, put_off = [], []
        for each in due:
            size = (
                _USUAL_HEAD if each.label == labels.WRITTEN else min(each.place.size, MAX_MESSAGE)
            )
            is_correction = each.label in (labels.RESCUED, labels.JUNKED, labels.MARKED_JUNK)
            is_urgent = is_correction or (each.label == labels.WRITTEN and not each.is_old)
            if is_urgent or size <= room:
                room -= size
                chosen.append(each)
            else:
                put_off.append((state.note("day_ends") if size <= budget else None, each.place.key))
        state.database.executemany("UPDATE messages SET due = ? WHERE key = ?", put_off)
    this_round.report.put_off = sum(until is not None for until, _ in put_off)
    return chosen


def _note_sent(this_round: Round, due: list[Due]) -> None:
    by_place = {each.place: each for each in due}
    heads = dict(this_round.download(by_place, heads=True))
    this_round.filter.senders.note_sent(
        filter(None, map(parse, heads.values())), user=this_round.user
    )
    _mark_taught(this_round, [by_place[place] for place in heads])


def _learn(this_round: Round, due: list[Due]) -> None:
    """Workers parse while this process downloads."""
    by_place = {each.place: each for each in due}
    done: list[Due] = []
    breaks: list[Exception] = []

    def pieces() -> Iterator[Piece]:
        try:
            for place, raw in this_round.download(by_place):
                done.append(by_place[place])
                yield Piece("", by_place[place].label.name, raw, len(raw))
        except Broken as error:  # still learn what has arrived, so a bad network makes progress
            breaks.append(error)

    work = partial(_lesson, this_round.filter.internal.preparer(user=this_round.user))
    results = [x for batch, _ in spread(work, pieces(), min(cores(), _MOST_JOBS)) for x in batch]
    lessons = []
    for each, (_, lesson) in zip(done, results, strict=True):
        if lesson is None:
            this_round.pass_over(each.place)
        else:
            lessons.append(lesson.with_label(each.label))
    if lessons:
        this_round.filter.internal.learn_lessons(lessons)
    _mark_taught(this_round, done)
    if breaks:
        raise breaks[0]


def _lesson(preparer: Preparer, raw: bytes, piece: Piece) -> Lesson | None:
    message = parse(raw)
    return None if message is None else preparer.lesson(message, piece.label)


def _mark_taught(this_round: Round, done: list[Due]) -> None:
    with this_round.state.database as database:
        database.executemany(
            "UPDATE messages SET taught = ?, taught_by_person = ?, due = NULL WHERE key = ?",
            ((label.name, label.by_person, place.key) for label, place, _ in done),
        )
    this_round.report.learned.update((each.label.name, each.label.reason) for each in done)
