"""Questions to the filter that the views share."""

from __future__ import annotations

from collections.abc import Sequence

from bayesift.filter import Filter
from bayesift.ledger.rows import Outcome, Row
from bayesift.live.lesson import Lesson, label_number
from bayesift.mail.extract import Extract
from bayesift.model.layer import Layer, Stack
from bayesift.model.recipe import Recipe

BUDGET_SECONDS = 0.08  # for the part of a page whose work grows with the store
_MOST_PARAMETERS = 500
_SCORED_AT_ONCE = 16  # checks wait while the model is held


def message_counts(spam_filter: Filter, user: str | None) -> tuple[int, int]:
    """The ham and spam that a user's verdicts rest on, the site's included."""
    return spam_filter.with_model(lambda stack, _: stack.messages(), user=user)


def own_layers(stack: Stack, user: str | None) -> Stack:
    """The part of `stack` that the user's own rows made, or the site's if there is no user."""
    if user is None:
        return stack
    return Stack([stack.personal] if stack.personal else [])


def held_out_scores(
    spam_filter: Filter, user: str | None, learned: Sequence[tuple[Row, Extract]]
) -> list[float]:
    """The log odds of each learned message, with what it taught the model subtracted.

    The plain score says nothing about a label, as the model was fitted to agree with it.
    """

    def score(stack: Stack, recipe: Recipe) -> list[float]:
        own = own_layers(stack, user)
        scores = []
        for row, extract in batch:
            tokens = recipe.tokenizer.scan(extract)
            steps, copies = own.sums(tokens[:1])[2:]
            minus = Layer()
            if copies > 0:  # a row that waits for a refit is not in the model yet
                minus.add(tokens, row.label, steps // copies, False, sign=-1)
            scores.append(recipe.method.log_odds(Stack([*stack.layers, minus]).sums(tokens), stack))
        return scores

    found: list[float] = []
    for start in range(0, len(learned), _SCORED_AT_ONCE):
        batch = learned[start : start + _SCORED_AT_ONCE]
        found += spam_filter.with_model(score, user=user)
    return found


def labelled_among(spam_filter: Filter, owner: str, identities: Sequence[bytes]) -> set[bytes]:
    """Those that a person has labelled."""
    labelled: set[bytes] = set()
    for start in range(0, len(identities), _MOST_PARAMETERS):
        batch = identities[start : start + _MOST_PARAMETERS]
        with spam_filter.store.ledger.database.reading() as connection:
            found = connection.execute(
                "SELECT identity FROM messages WHERE owner = ? AND by_person = 1 "
                f"AND identity IN ({', '.join('?' * len(batch))})",
                (owner, *batch),
            )
            labelled.update(identity for (identity,) in found)
    return labelled


def teach(
    spam_filter: Filter,
    user: str | None,
    identity: bytes,
    extract: Extract,
    label: str,
    by_person: bool = True,
) -> Outcome:
    """Learns a message of which only the extract is at hand."""
    tokens = spam_filter.recipe.tokenizer.scan(extract)
    lesson = Lesson(label_number(label), identity, None, extract.pack(), tokens)
    return spam_filter.learn_each([lesson], user=user, by_person=by_person)[0]
