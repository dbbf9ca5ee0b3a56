"""Judges new mail in the inbox, and moves the spam so that a crash at any point loses nothing.

1. The intent is stored, so that the move is never taken for a person's.
2. The message is moved, or copied where the server has no MOVE.
3. An original is removed only once its copy has been seen in Junk.
"""

from __future__ import annotations

from collections import Counter

from bayesift.frontends.imap.rescues import is_not_junk_routine, possible_rescues
from bayesift.frontends.imap.round import Round, Spam, parse
from bayesift.frontends.imap.state import WAS_IN_JUNK, WAS_OWN, MessagePlace
from bayesift.inputs.mailboxes import flags as flag
from bayesift.inputs.mailboxes.labels import IN_USE


def sort(this_round: Round) -> None:
    with this_round.despite_refusal(f"cannot move spam to {this_round.layout.junk}"):
        _finish_moves(this_round)
        if spam := _judge(this_round):
            _move(this_round, spam)


def _judge(this_round: Round) -> dict[MessagePlace, Spam]:
    state = this_round.state
    new = state.places("is_new")
    staying = {place for place in new if not _may_move(this_round, place)}
    spam = {}
    try:
        for place, raw in this_round.download(place for place in new if place not in staying):
            if (message := parse(raw)) is None:
                this_round.pass_over(place)
            else:
                verdict = this_round.filter.check(message, user=this_round.user)
                if not place.copy_from:  # a message whose move failed is already counted
                    this_round.record(message, verdict, this_round.user)
                    this_round.report.judged[verdict.label, verdict.reason] += 1
                if verdict.label == "spam":
                    spam[place] = Spam.of(message, verdict)
                    continue
            staying.add(place)
        untouched = {place: spam[place] for place in spam if not place.copy_from}
        for place in possible_rescues(this_round, untouched, len(new)):
            del spam[place]
            staying.add(place)
            this_round.report.left += 1
    finally:
        _mark_done(this_round, list(staying))
    if state.note("missed_junk") != this_round.tracker.missed_after_inbox:
        with state.database:
            state.put_notes(missed_junk=this_round.tracker.missed_after_inbox)
    return spam


def _may_move(this_round: Round, place: MessagePlace) -> bool:
    history = this_round.state.history(place.key)
    if history is None or history.said or history.was_in & (WAS_IN_JUNK | WAS_OWN):
        return False
    if _is_in_use(place, place.flags):
        return False
    return flag.junk_keyword(place.flags) != flag.SAYS_NOT_JUNK or is_not_junk_routine(
        this_round.state
    )


def _is_in_use(place: MessagePlace, flags: int) -> bool:
    """Whether a person has acted on the message. `flags` are its present flags."""
    if flags & ~place.flags & flag.SAYS_NOT_JUNK:
        return True
    # If it has our keyword and we did not move it, another watcher did, and a person moved it back.
    return bool(flags & (IN_USE | flag.DELETED | (0 if place.copy_from else flag.WE_MOVED)))


def _move(this_round: Round, spam: dict[MessagePlace, Spam]) -> None:
    state, junk = this_round.state, this_round.layout.junk
    if this_round.dry_run:
        this_round.report.moved += spam.values()
        _mark_done(this_round, list(spam))
        return
    if not this_round.open("INBOX", writing=True):
        return
    flags = this_round.connection.flags(place.uid for place in spam)
    moving = [x for x in spam if x.uid in flags and not _is_in_use(x, flags[x.uid])]
    query = "SELECT coalesce(max(uid), 0) + 1 FROM places WHERE folder = ?"
    with state.database as database:
        (copy_from,) = state.execute(query, (junk,)).fetchone()
        state.put_places(place._replace(copy_from=copy_from) for place in moving)
        clock = state.tick()
        database.executemany(
            "UPDATE messages SET moved = ? WHERE key = ?", ((clock, x.key) for x in moving)
        )
    this_round.connection.send([place.uid for place in moving], junk)
    this_round.report.moved += (spam[place] for place in moving)
    with state.database:
        state.put_places(place._replace(copy_from=copy_from, is_new=False) for place in moving)
    this_round.look(junk)
    this_round.look("INBOX")
    _finish_moves(this_round)


def _finish_moves(this_round: Round) -> None:
    """Removes the originals whose copies are in Junk. Any other stays where it is."""
    copied, abandoned = [], []
    claimed: Counter[tuple[bytes, int]] = Counter()
    for place in this_round.state.places("copy_from > 0"):
        if _copies(this_round, place) > claimed[place.key, place.size]:
            claimed[place.key, place.size] += 1
            copied.append(place)
        elif not place.is_new:
            abandoned.append(place)
    if copied and not this_round.dry_run:
        if not this_round.open("INBOX", writing=True):
            return
        flags = this_round.connection.flags(place.uid for place in copied)
        uids = [x.uid for x in copied if x.uid in flags and not flags[x.uid] & IN_USE]
        this_round.connection.remove(uids)
    _mark_done(this_round, copied + abandoned)
    if copied:
        this_round.look("INBOX")


def _copies(this_round: Round, original: MessagePlace) -> int:
    return sum(
        place.folder == this_round.layout.junk
        and place.uid >= original.copy_from
        and place.size == original.size
        and not place.flags & flag.DELETED
        for place in this_round.state.places("key = ?", original.key)
    )


def _mark_done(this_round: Round, places: list[MessagePlace]) -> None:
    with this_round.state.database:
        this_round.state.put_places(place._replace(is_new=False, copy_from=0) for place in places)
