"""Sums over some messages, and stacks of such layers that are read as one."""

# No postponed annotations: `NamedTuple` would compile each, which slows every start.
from array import array
from collections.abc import Sequence
from typing import Any, NamedTuple

from bayesift.model.languages import counted_under, language_key
from bayesift.model.sums import Sums, counts
from bayesift.model.table import SumTable, gather
from bayesift.tokens import Tokens

HAM, SPAM = 0, 1
LABELS = ("ham", "spam")
_LONGEST_JOURNAL = 64


class MessageRecord(NamedTuple):
    """What is learned of one message: people's labels, the sum of its steps, and its rows."""

    ham: int
    spam: int
    steps: int
    rows: int


class Layer:
    """`messages` and `tokens` are the totals of each class, ham first."""

    def __init__(
        self,
        table: SumTable | None = None,
        messages: Sequence[int] = (0, 0),
        tokens: Sequence[int] = (0, 0),
    ) -> None:
        self.table = table or SumTable()
        self.messages = list(messages)
        self.tokens = list(tokens)
        # What a method has worked out from the layer, and the (tokens, label, sign) added since.
        self.derived: Any = None
        self.journal: list[tuple[Tokens, int, int]] = []
        self.is_whole = True  # else `load` must come before a look-up

    def add(self, tokens: Tokens, label: int, step: int, by_person: bool, sign: int = 1) -> None:
        """Adds a message, or with `sign` -1 takes it away. A person's label decides its verdict."""
        table = self.table
        ham, spam = (0, sign) if label == SPAM else (sign, 0)
        table.add(tokens.learned, label, step, sign)
        table.add_record(tokens.fingerprint, ham * by_person, spam * by_person, sign * step, sign)
        for key in counted_under(tokens.language):
            table.add_record(key, ham, spam)
        self.messages[label] += sign
        self.tokens[label] += sign * tokens.learned_count
        if self.derived is not None:
            self.journal.append((tokens, label, sign))
            if len(self.journal) > _LONGEST_JOURNAL:
                self.keep_derived(None)

    def absorb(self, other: "Layer") -> None:
        other.load()
        self.table.absorb(other.table)
        for label in (HAM, SPAM):
            self.messages[label] += other.messages[label]
            self.tokens[label] += other.tokens[label]
        self.keep_derived(None)

    def keep_derived(self, derived: Any) -> None:
        self.derived = derived
        self.journal = []

    def load(self, keys: "array[int] | None" = None) -> None:
        """Brings the slots of `keys`, or all slots, into the table."""


class Stack:
    """Layers whose sums add up: the site's snapshot, what came after it, and a user's own."""

    def __init__(self, layers: list[Layer], personal: Sequence[Layer] = ()) -> None:
        self.layers = layers
        self.personal = personal  # the user's own among them, whose labels outrank the others'

    def sums(self, keys: "array[int]") -> Sums:
        tables = []
        for layer in self.layers:
            if not layer.is_whole:
                layer.load(keys)
            tables.append(layer.table)
        return gather(tables, keys)

    def record(self, tokens: Tokens) -> MessageRecord:
        return MessageRecord(*self.sums(array("Q", (tokens.fingerprint,))))

    def learned_in(self, language: str) -> tuple[int, int]:
        """How many ham and how many spam are learned in a language."""
        return self.counts(array("Q", (language_key(language),)))[0]

    def counts(self, hashes: "array[int]") -> list[tuple[int, int]]:
        """In how many ham and how many spam each of these tokens was."""
        return counts(self.sums(hashes))

    def messages(self) -> tuple[int, int]:
        ham = spam = 0
        for layer in self.layers:
            ham += layer.messages[HAM]
            spam += layer.messages[SPAM]
        return ham, spam
