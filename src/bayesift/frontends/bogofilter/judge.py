"""Opens the store that the options name, and judges and learns as they say."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from bayesift.errors import InputError, MissingStoreError
from bayesift.filter import Filter
from bayesift.frontends.bogofilter import formats
from bayesift.frontends.bogofilter.options import Options
from bayesift.ledger import default_address
from bayesift.live.lesson import Lesson, label_number, prepare
from bayesift.model.decision import UNTRAINED
from bayesift.model.verdict import Verdict

_WORD_LISTS = ("wordlist.db", "wordlist.tc", "wordlist.kct", "wordlist.qdbm", "wordlist.lmdb")


class Judge:
    def __init__(self, options: Options) -> None:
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
            self.filter = Filter(self._address, create=options.has("snu"), **options.cutoffs)  # type: ignore[arg-type]
        except MissingStoreError as error:
            # The advice repeats the address, and a URL may hold a password.
            if "://" not in self._address:
                raise MissingStoreError(self._advice()) from error
            raise

    def close(self) -> None:
        self.filter.close()
        if self._options.has("v") and self._options.has("snSNu"):
            counts = ((self._words, "word"), (self._messages, "message"))
            formats.note("# " + ", ".join(f"{n} {noun}{'s' * (n != 1)}" for n, noun in counts))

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
        """The verdict on one message, after -s, -n, -S or -N and before -u."""
        if not self._options.has("snSNu"):
            return self.adjusted(self.filter.check(raw))
        lesson = prepare(raw, self._options.label or "ham", self.filter.recipe.tokenizer)
        if self._options.has("snSN"):
            self.register([lesson])
        return self.judge_lessons([lesson])[0]

    def judge_lessons(self, lessons: Sequence[Lesson]) -> list[Verdict]:
        recipe = self.filter.recipe
        verdicts = self.filter.check_scanned([lesson.tokens for lesson in lessons], recipe)
        # From before `adjusted`, since a doubt that -o turns into ham is no label.
        sure = [
            lesson._replace(label=label_number(verdict.label))
            for lesson, verdict in zip(lessons, verdicts, strict=True)
            if verdict.label != "unsure" and self._options.has("u")
        ]
        if sure:
            self.filter.learn_prepared(self._counted(sure), recipe, by_person=False)
        return list(map(self.adjusted, verdicts))

    def adjusted(self, verdict: Verdict) -> Verdict:
        if verdict.reason == UNTRAINED and not self._has_advised:
            self._has_advised = True
            if self._has_word_list():
                formats.complain(self._advice())
        is_ham = self._options.is_two_state and verdict.label == "unsure"
        return verdict._replace(label="ham") if is_ham else verdict

    def register(self, lessons: Iterable[Lesson]) -> None:
        """Learning replaces the other label, so -Sn and -Ns need no forgetting."""
        spam_filter = self.filter
        if self._options.label:
            spam_filter.learn_prepared(self._counted(lessons), spam_filter.recipe)
            return
        label = label_number("spam" if self._options.has("S") else "ham")
        find, owner = spam_filter.store.ledger.find, spam_filter.owner(None)
        rows = (find(owner, lesson.identity) for lesson in self._counted(lessons))
        spam_filter.forget_identities({row.identity for row in rows if row and row.label == label})

    def _counted(self, lessons: Iterable[Lesson]) -> Iterator[Lesson]:
        for lesson in lessons:
            self._messages += bool(lesson.extract)
            self._words += len(lesson.tokens) if lesson.extract else 0
            yield lesson
