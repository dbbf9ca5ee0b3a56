"""Opens the store that the options name, and judges and learns as they say."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator

from bayesift.errors import InputError, MissingStoreError
from bayesift.frontends.bogofilter import formats
from bayesift.frontends.bogofilter.options import CommandLine
from bayesift.frontends.headers import summary
from bayesift.frontends.opening import open_with_notice
from bayesift.frontends.passing import note
from bayesift.ledger import default_address
from bayesift.mail.message import Message
from bayesift.model.verdict import Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bayesift.live.lesson import Lesson

_WORD_LISTS = ("wordlist.db", "wordlist.tc", "wordlist.kct", "wordlist.qdbm", "wordlist.lmdb")


class Judge:
    def __init__(self, options: CommandLine) -> None:
        if options.mistakes:
            raise InputError(options.mistakes[0])
        self._options = options
        self._address = (
            options.values.get("d")
            or os.environ.get("BAYESIFT_DB")
            or os.environ.get("BOGOFILTER_DIR")
            or default_address()
        )
        self._has_advised = False
        self._words = self._messages = 0
        try:
            self.filter = open_with_notice(
                self._address, create=options.has("snu"), **options.cutoffs
            )
        except MissingStoreError as error:
            # The advice repeats the address, and a URL may hold a password.
            if "://" not in self._address:
                raise MissingStoreError(self._advice()) from error
            raise

    def close(self) -> None:
        self.filter.close()
        if self._options.has("v") and self._options.has("snSNu"):
            counts = ((self._words, "word"), (self._messages, "message"))
            note("# " + ", ".join(f"{n} {noun}{'s' * (n != 1)}" for n, noun in counts))

    def _has_word_list(self) -> bool:
        folder = os.path.expanduser(self._address)
        return any(os.path.exists(os.path.join(folder, name)) for name in _WORD_LISTS)

    def _advice(self) -> str:
        from shlex import quote

        cause = (
            f"bogofilter's word list in {self._address} cannot be used, and is left untouched"
            if self._has_word_list()
            else f"there is no store at {self._address}"
        )
        command = f"bayesift-bogofilter -d {quote(self._address)}"
        return f"{cause}; train with `{command} -s -B SPAM` and `{command} -n -B HAM`, " + (
            "each an mbox, a Maildir or a folder of messages"
        )

    def judge(self, raw: bytes) -> Verdict:
        """Judges one message. -s, -n, -S and -N act before the verdict, and -u acts after it."""
        if not self._options.has("snSNu"):
            return self.adjusted(self.filter.check(raw))
        message = Message.parse(raw)
        lesson = self.filter.internal.preparer().lesson(message, self._options.label or "ham")
        if self._options.has("snSN"):
            self.register([lesson.as_correction()])
        verdict = self.filter.check(message)
        if self._options.has("u"):
            self.learn_verdicts([lesson], [verdict])
        return self.adjusted(verdict)

    def learn_verdicts(self, lessons: Iterable[Lesson], verdicts: Iterable[Verdict]) -> None:
        """Pass verdicts from before `adjusted`: unsure mail that -o calls ham is not learned."""
        sure = [
            lesson._replace(label=verdict.label, by_person=False)
            for lesson, verdict in zip(lessons, verdicts, strict=True)
            if verdict.label != "unsure"
        ]
        self.filter.internal.learn_lessons(self._counted(sure))

    def adjusted(self, verdict: Verdict) -> Verdict:
        if verdict.rule == "untrained" and not self._has_advised:
            self._has_advised = True
            if self._has_word_list():
                formats.complain(self._advice())
        if verdict.reason and self._options.has("v"):
            note(f"# {summary(verdict)}")
        is_ham = self._options.is_two_state and verdict.label == "unsure"
        return verdict._replace(label="ham") if is_ham else verdict

    def register(self, lessons: Iterable[Lesson]) -> None:
        """Learning replaces the other label, so -Sn and -Ns need no forgetting."""
        if self._options.label:
            self.filter.internal.learn_lessons(self._counted(lessons))
            return
        label = "spam" if self._options.has("S") else "ham"
        identities = {lesson.identity for lesson in self._counted(lessons)}
        self.filter.internal.forget_identities(
            [x for x in identities if self.filter.internal.label_of(x) == label]
        )

    def _counted(self, lessons: Iterable[Lesson]) -> Iterator[Lesson]:
        for lesson in lessons:
            self._messages += bool(lesson.extract)
            self._words += len(lesson.tokens) if lesson.extract else 0
            yield lesson
