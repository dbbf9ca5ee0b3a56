"""Judges new mail in the inbox, and moves the spam so that a crash at any point loses nothing.

1. The intent is stored, so that the move is never taken for a person's.
2. The message is moved, or copied where the server has no MOVE.
3. An original is removed only once its copy has been seen in Junk.
"""

from __future__ import annotations

from collections import Counter

from bayesift.frontends.imap.connection import Broken, Refused
from bayesift.frontends.imap.flags import HANDS_OFF, IS_DELETED, WAS_MOVED
from bayesift.frontends.imap.folders import INBOX, JUNK
from bayesift.frontends.imap.state import WAS_IN_JUNK, WAS_OWN, Place
from bayesift.frontends.imap.visit import Visit, parse
from bayesift.model.verdict import Verdict


def sort(visit: Visit) -> None:
    try:
        _finish_moves(visit)
        if spam := _judge(visit):
            _move(visit, spam)
    except Broken:
        raise
    except Refused as error:
        visit.report.problems.append(f"cannot move spam to {visit.layout.junk}: {error}")


def _judge(visit: Visit) -> dict[Place, tuple[Verdict, str]]:
    new = visit.state.places("is_new")
    settled = {place for place in new if not _may_move(visit, place)}
    spam = {}
    try:
        for place, raw in visit.download(place for place in new if place not in settled):
            if (message := parse(raw)) is None:
                visit.pass_over(place)
            else:
                verdict = visit.filter.check(message, user=visit.user)
                if not place.copy_from:  # or it was counted before its move failed
                    visit.record(message, verdict, visit.user)
                    visit.report.judged[verdict.label] += 1
                if verdict.label == "spam":
                    spam[place] = verdict, message.subject[:200]
                    continue
            settled.add(place)
    finally:
        _settle(visit, list(settled))
    return spam


def _may_move(visit: Visit, place: Place) -> bool:
    history = visit.state.history(place.key)
    if history is None or history.said or history.was_in & (WAS_IN_JUNK | WAS_OWN):
        return False
    return not _is_spoken_for(place, place.flags)


def _is_spoken_for(place: Place, flags: int) -> bool:
    # The keyword on a message that this watcher never set out to move shows a rescue.
    return bool(flags & (HANDS_OFF | IS_DELETED | (0 if place.copy_from else WAS_MOVED)))


def _move(visit: Visit, spam: dict[Place, tuple[Verdict, str]]) -> None:
    state, junk = visit.state, visit.layout.junk
    if visit.dry_run:
        visit.report.moved += spam.values()
        _settle(visit, list(spam))
        return
    if not visit.open("INBOX", writing=True):
        return
    flags = visit.connection.flags(place.uid for place in spam)
    moving = [x for x in spam if x.uid in flags and not _is_spoken_for(x, flags[x.uid])]
    query = "SELECT coalesce(max(uid), 0) + 1 FROM places WHERE folder = ?"
    with state.database as database:
        (copy_from,) = state.execute(query, (junk,)).fetchone()
        state.put_places(place._replace(copy_from=copy_from) for place in moving)
        clock = state.tick()
        database.executemany(
            "UPDATE messages SET moved = ? WHERE key = ?", ((clock, x.key) for x in moving)
        )
    visit.connection.send([place.uid for place in moving], junk)
    visit.report.moved += (spam[place] for place in moving)
    with state.database:
        state.put_places(place._replace(copy_from=copy_from, is_new=False) for place in moving)
    visit.survey.look(junk, JUNK)
    visit.survey.look("INBOX", INBOX)
    _finish_moves(visit)


def _finish_moves(visit: Visit) -> None:
    """Removes the originals whose copies are in Junk. Any other stays where it is."""
    copied, abandoned = [], []
    claimed: Counter[tuple[bytes, int]] = Counter()
    for place in visit.state.places("copy_from > 0"):
        if _copies(visit, place) > claimed[place.key, place.size]:
            claimed[place.key, place.size] += 1
            copied.append(place)
        elif not place.is_new:
            abandoned.append(place)
    if copied and not visit.dry_run:
        if not visit.open("INBOX", writing=True):
            return
        flags = visit.connection.flags(place.uid for place in copied)
        uids = [x.uid for x in copied if x.uid in flags and not flags[x.uid] & HANDS_OFF]
        visit.connection.remove(uids)
    _settle(visit, copied + abandoned)
    if copied:
        visit.survey.look("INBOX", INBOX)


def _copies(visit: Visit, original: Place) -> int:
    return sum(
        place.folder == visit.layout.junk
        and place.uid >= original.copy_from
        and place.size == original.size
        and not place.flags & IS_DELETED
        for place in visit.state.places("key = ?", original.key)
    )


def _settle(visit: Visit, places: list[Place]) -> None:
    with visit.state.database:
        visit.state.put_places(place._replace(is_new=False, copy_from=0) for place in places)
