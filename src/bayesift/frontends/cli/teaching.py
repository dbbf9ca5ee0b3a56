"""The work of `bayesift learn`: workers label and prepare messages, and a `Teacher` learns them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesift.frontends.cli.common import plural
from bayesift.inputs.mailboxes.examples import Example, read_examples
from bayesift.inputs.mailboxes.files import Piece
from bayesift.inputs.mailboxes.forwards import ENCLOSED, NO_REPORT
from bayesift.inputs.mailboxes.stored import head_of
from bayesift.mail.message import Message, as_message

if TYPE_CHECKING:
    from bayesift.filter import Filter
    from bayesift.inputs.parallel.workers import Batch
    from bayesift.ledger.rows import Progress
    from bayesift.live.lesson import Lesson, Preparer

_SENT_HELD = 5000
_CONFLICTS_NAMED = 10
_SAYINGS = {
    "learned": "learned",
    "moved": "moved from the other label",
    "updated": "updated",
    "known": "already learned",
    "replaced": "learned in place of the same text without id or fields",
    "outranked": "not changed, as the label that they have counts for more",
    "doubted": "left out as they may be spam that nobody reported",
    "empty": "skipped as empty",
    "conflict": "given both labels, and so not changed",
    "unneeded": "taught nothing new",
    "noted": "noted",
    "automatic": "left out as a program wrote them",
}


class Prepared(NamedTuple):
    """A message with neither a `lesson` nor a `sent_head` is left out, for that `reason`."""

    source: str
    user: str | None
    reason: str
    lesson: Lesson | None = None
    sent_head: bytes | None = None
    text_identity: bytes | None = None  # what a table's row would have without id and fields


def prepare_batch(preparer: Preparer, is_automatic: bool, pieces: list[Piece]) -> Batch[Prepared]:
    problems: list[str] = []
    # Running each step on all messages saves a quarter of the time, as its code stays in cache.
    examples = list(read_examples(pieces, is_automatic, problems))
    messages = [as_message(x.item) if x.label.name in ("spam", "ham") else None for x in examples]
    pairs = zip(examples, messages, strict=True)
    return [(each.source, _prepared(preparer, each, message)) for each, message in pairs], problems


def _prepared(preparer: Preparer, example: Example, message: Message | None) -> Prepared:
    source, piece, _, label, item = example
    if message is None:
        head = head_of(item) if label.name and isinstance(item, bytes) else None
        return Prepared(source, piece.user, label.reason, sent_head=head)
    lesson = preparer.lesson(message, label.name, piece.id).with_label(label)
    if lesson.user != piece.user:
        lesson = lesson._replace(user=piece.user)
    text = item["text"] if isinstance(item, dict) else item if piece.id else None
    identity = Message.from_text(text).identity if isinstance(text, str) else None
    return Prepared(source, piece.user, label.reason, lesson, None, identity)


def list_batch(is_automatic: bool, pieces: list[Piece]) -> Batch[tuple[str, str]]:
    """Each message's folder, and what it would teach."""
    problems: list[str] = []
    listed = []
    for source, piece, folder, label, _ in read_examples(pieces, is_automatic, problems):
        why = "" if label.reason in ("", label.name) else f" ({label.reason})"
        title = f"{piece.user}: {folder}" if piece.user else folder
        listed.append((source, (title, (label.name or "left out") + why)))
    return listed, problems


class Teacher:
    """Learns what was prepared, and counts what became of it.

    A message whose file is in `singled_out` is learned as a correction.
    """

    def __init__(self, spam_filter: Filter, singled_out: Iterable[str]) -> None:
        self._singled_out = set(singled_out)
        self._filter = spam_filter
        self._counts: dict[str, Counter[str]] = defaultdict(Counter)
        self._left_out: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._sent: dict[str | None, list[bytes]] = defaultdict(list)
        # In the lists and tables below, a lesson is known by its place in the order of learning.
        self._labels: list[str] = []
        self._sources: list[str] = []
        self._numbers: dict[tuple[str | None, bytes], int] = {}
        self._contradictions: dict[int, tuple[str, Lesson]] = {}  # with their sources
        self._texts: dict[int, tuple[str | None, bytes]] = {}

    def teach(self, prepared: Iterable[Prepared], progress: Progress) -> None:
        lessons = self._lessons(prepared)
        outcomes: list[str] = [*self._filter.internal.learn_lessons(lessons, progress=progress)]
        self._note_sent()
        self._take_back_contradicted(outcomes)
        self._forget_bare_texts(outcomes)
        for (label, outcome), count in Counter(zip(self._labels, outcomes, strict=True)).items():
            self._counts[label][outcome] += count

    def teach_kept(self, examples: Iterable[Example]) -> None:
        for _, piece, _, label, item in examples:
            if label.name:
                outcome = self._filter.learn_kept(item, user=piece.user)
                self._counts["kept"][outcome or "unneeded"] += 1
            else:
                self._left_out[label.reason] += 1

    def _lessons(self, prepared: Iterable[Prepared]) -> Iterator[Lesson]:
        labels, sent = self._labels, 0
        for source, user, reason, lesson, sent_head, text_identity in prepared:
            if lesson:
                first = self._numbers.setdefault((user, lesson.identity), len(labels))
                if first < len(labels) and labels[first] != lesson.label and lesson.extract:
                    self._contradictions[first] = source, lesson
                    self._counts[lesson.label]["conflict"] += 1
                    continue
                if text_identity:
                    self._texts[len(labels)] = user, text_identity
                if reason:
                    self._reasons[reason] += 1
                labels.append(lesson.label)
                self._sources.append(source)
                yield lesson.as_correction() if source in self._singled_out else lesson
            elif sent_head is not None:
                self._sent[user].append(sent_head)
                if (sent := sent + 1) % _SENT_HELD == 0:
                    self._note_sent()
            else:
                self._left_out[reason] += 1

    def _note_sent(self) -> None:
        while self._sent:
            user, heads = self._sent.popitem()
            noted = self._filter.senders.note_sent(heads, user=user)
            self._counts["sent"].update(noted=noted, automatic=len(heads) - noted)

    def _take_back_contradicted(self, outcomes: list[str]) -> None:
        """Undoes the first of two labels. It is already learned, as lessons are not held back."""
        second = {number: lesson for number, (_, lesson) in self._contradictions.items()}
        self._forget((x.user, x.identity) for n, x in second.items() if outcomes[n] == "learned")
        if moved := [lesson for number, lesson in second.items() if outcomes[number] == "moved"]:
            self._filter.internal.learn_lessons(moved)
        for number in second:
            outcomes[number] = "conflict"

    def _forget_bare_texts(self, outcomes: list[str]) -> None:
        """A table that was once learned without its ids or fields must not count twice."""
        replaced = {
            number: (user, identity)
            for number, (user, identity) in self._texts.items()
            if outcomes[number] == "learned"
            and (user, identity) not in self._numbers
            and self._filter.internal.label_of(identity, user=user) == self._labels[number]
        }
        self._forget(replaced.values())
        for number in replaced:
            outcomes[number] = "replaced"

    def _forget(self, lessons: Iterable[tuple[str | None, bytes]]) -> None:
        by_user: dict[str | None, set[bytes]] = defaultdict(set)
        for user, identity in lessons:
            by_user[user].add(identity)
        for user, identities in by_user.items():
            self._filter.internal.forget_identities(identities, user=user)

    def report(self, asked: list[str]) -> Iterator[str]:
        for label in ("spam", "ham", "kept", "sent"):
            if label in asked or self._counts[label]:
                is_all_left_out = self._left_out and not self._counts[label]
                yield f"{label}: {'none' if is_all_left_out else describe(self._counts[label])}"
        if count := self._reasons[ENCLOSED]:
            yield f"took {plural(count)} {ENCLOSED}, in place of the forward itself"
        if count := self._reasons[NO_REPORT]:
            yield f"took {plural(count)} {NO_REPORT} as spam, and not as a report of spam"
        if self._left_out:
            yield f"left out: {tally(self._left_out)}"

    def conflicts(self) -> Iterator[str]:
        for number, (source, lesson) in list(self._contradictions.items())[:_CONFLICTS_NAMED]:
            yield (
                f"one message is given as both spam and ham: {self._labels[number]} in "
                f"{self._sources[number]}, and {lesson.label} in {source}"
            )
        if len(self._contradictions) > _CONFLICTS_NAMED:
            yield f"and so are {len(self._contradictions) - _CONFLICTS_NAMED:,} more"


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.most_common())


def describe(outcomes: Counter[Any]) -> str:
    said = (f"{outcomes[key]:,} {text}" for key, text in _SAYINGS.items() if outcomes[key])
    return ", ".join(said) or "no messages found"
