"""The work of `bayesift learn`: workers label and prepare messages, and a `Teacher` learns them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesift.errors import InputError
from bayesift.frontends.cli.common import plural
from bayesift.inputs.mailboxes import folders
from bayesift.inputs.mailboxes.files import Held, Piece, read_piece
from bayesift.inputs.mailboxes.forwards import reported
from bayesift.inputs.mailboxes.labelling import label_of
from bayesift.inputs.mailboxes.labels import OUR_OWN, Label
from bayesift.inputs.mailboxes.stored import head_of
from bayesift.mail.message import as_message

if TYPE_CHECKING:
    from bayesift.filter import Filter
    from bayesift.inputs.parallel.workers import Batch
    from bayesift.ledger.rows import Progress
    from bayesift.live.lesson import Lesson, Preparer

_ENCLOSED = "enclosed in a forward"
_SENT_HELD = 5000
_CONFLICTS_NAMED = 10
_SAYINGS = {
    "learned": "learned",
    "moved": "moved from the other label",
    "updated": "updated",
    "known": "already learned",
    "outranked": "left with the label that outranks this one",
    "empty": "skipped as empty",
    "conflict": "given both labels, and so left as before",
    "unneeded": "taught nothing new",
    "noted": "noted",
    "automatic": "left out as automatic",
}


class Found(NamedTuple):
    source: str
    user: str | None
    folder: str
    label: Label
    id: str | None = None
    item: Held | None = None
    lesson: Lesson | None = None


def _labelled(is_automatic: bool, pieces: list[Piece], problems: list[str]) -> Iterator[Found]:
    for piece in pieces:
        try:
            for source, item in read_piece(piece):
                if not piece.role or not isinstance(item, bytes):  # from a table or an index
                    label = Label(piece.label, not is_automatic, "")
                    yield Found(source, piece.user, "labelled", label, piece.id, item)
                    continue
                folder, label = label_of(item, piece)
                if is_automatic:
                    name = piece.label if label == OUR_OWN else ""
                    label = Label(name, False, "") if name else label._replace(by_person=False)
                found = Found(source, piece.user, folder or piece.source, label, piece.id, item)
                # In a mailbox, what was junked is the message itself.
                may_be_report = piece.label == label.name == "spam"
                in_junk = piece.role == folders.JUNK
                if may_be_report and (enclosed := reported(item, in_junk=in_junk)):
                    if piece.id and len(enclosed) > 1:
                        raise InputError(f"--id names one message, and {source} encloses several")
                    label = label._replace(reason=_ENCLOSED)
                    yield from (found._replace(label=label, item=raw) for raw in enclosed)
                else:
                    yield found
        except InputError as error:
            problems.append(str(error))


def labelled_mail(is_automatic: bool, pieces: list[Piece]) -> Batch[Found]:
    problems: list[str] = []
    found = _labelled(is_automatic, pieces, problems)
    return [(each.source, each._replace(item=None)) for each in found], problems


def prepare_batch(preparer: Preparer, is_automatic: bool, pieces: list[Piece]) -> Batch[Found]:
    problems: list[str] = []
    # Stage by stage, each stage's code stays in the processor's cache: a quarter less time.
    found = list(_labelled(is_automatic, pieces, problems))
    messages = [
        as_message(each.item)
        if each.item is not None and each.label.name in ("spam", "ham")
        else None
        for each in found
    ]
    results = []
    for (source, user, folder, label, id, item, _), message in zip(found, messages, strict=True):
        lesson = head = None
        if message:
            lesson = preparer.lesson(message, label.name, id)
            if (lesson.user, lesson.by_person) != (user, label.by_person):
                lesson = lesson._replace(user=user, by_person=label.by_person)
        elif label.name and isinstance(item, bytes):
            head = head_of(item)
        results.append((source, Found(source, user, folder, label, id, head, lesson)))
    return results, problems


class Teacher:
    """Learns what was found, and counts what became of it."""

    def __init__(self, spam_filter: Filter) -> None:
        self._filter = spam_filter
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._left_out: Counter[str] = Counter()
        self._enclosed = 0
        self._labels: list[str] = []  # of each lesson passed on
        self._sources: list[str] = []
        self._numbers: dict[tuple[str | None, bytes], int] = {}  # of each message's first lesson
        self._contrary: dict[int, Found] = {}  # by the number of the lesson that each contradicts
        self._sent: dict[str | None, list[Held]] = defaultdict(list)

    def teach(self, found: Iterable[Found], progress: Progress) -> None:
        outcomes: list[str] = [*self._filter.learn_lessons(self._lessons(found), progress=progress)]
        self._note_sent()
        self._take_back_contradicted(outcomes)
        for (label, outcome), count in Counter(zip(self._labels, outcomes, strict=True)).items():
            self._counts[label][outcome] += count

    def _lessons(self, found: Iterable[Found]) -> Iterator[Lesson]:
        labels, held = self._labels, 0
        for each in found:
            if lesson := each.lesson:
                first = self._numbers.setdefault((each.user, lesson.identity), len(labels))
                if first < len(labels) and labels[first] != lesson.label and lesson.extract:
                    self._contrary[first] = each
                    self._counts[lesson.label]["conflict"] += 1
                    continue
                labels.append(lesson.label)
                self._sources.append(each.source)
                self._enclosed += each.label.reason == _ENCLOSED
                yield lesson
            elif each.item is not None:
                self._sent[each.user].append(each.item)
                if (held := held + 1) % _SENT_HELD == 0:
                    self._note_sent()
            else:
                self._left_out[each.label.reason] += 1

    def _note_sent(self) -> None:
        while self._sent:
            user, heads = self._sent.popitem()
            noted = self._filter.senders.note_sent(heads, user=user)
            self._counts["sent"].update(noted=noted, automatic=len(heads) - noted)

    def _take_back_contradicted(self, outcomes: list[str]) -> None:
        """The first label was learned before the second came, as holding all would take memory."""
        new: dict[str | None, list[bytes]] = defaultdict(list)
        moved = []
        for number, contrary in self._contrary.items():
            assert contrary.lesson
            if outcomes[number] == "learned":
                new[contrary.user].append(contrary.lesson.identity)
            elif outcomes[number] == "moved":
                moved.append(contrary.lesson)
            outcomes[number] = "conflict"
        for user, identities in new.items():
            self._filter.forget_identities(identities, user=user)
        if moved:
            self._filter.learn_lessons(moved)

    def report(self, asked: list[str]) -> Iterator[str]:
        for label in ("spam", "ham", "sent"):
            if label in asked or self._counts[label]:
                yield f"{label}: {describe(self._counts[label], bool(self._left_out))}"
        if self._enclosed:
            yield f"took {plural(self._enclosed)} {_ENCLOSED}, in place of the forward itself"
        if self._left_out:
            reasons = (f"{count:,} {reason}" for reason, count in self._left_out.most_common())
            yield f"left out: {', '.join(reasons)}"

    def conflicts(self) -> Iterator[str]:
        for number, contrary in list(self._contrary.items())[:_CONFLICTS_NAMED]:
            yield (
                f"one message is given as both spam and ham: {self._labels[number]} in "
                f"{self._sources[number]}, and {contrary.label.name} in {contrary.source}"
            )
        if len(self._contrary) > _CONFLICTS_NAMED:
            yield f"and so are {len(self._contrary) - _CONFLICTS_NAMED:,} more"


def describe(outcomes: Counter[Any], some_left_out: bool = False) -> str:
    said = [f"{outcomes[key]:,} {text}" for key, text in _SAYINGS.items() if outcomes[key]]
    return ", ".join(said) or ("none" if some_left_out else "no messages found")
