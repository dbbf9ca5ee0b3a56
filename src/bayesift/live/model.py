"""The model of a store, kept current while this and other processes learn."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from bayesift.errors import InputError
from bayesift.ledger import Store
from bayesift.ledger.rows import Outcome, Row
from bayesift.ledger.schema import SITE
from bayesift.live.keeper import Keeper
from bayesift.live.refit import Progress
from bayesift.mail.extract import Extract
from bayesift.model.decision import judge
from bayesift.model.layer import Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.model.standing import STRANGER, Standing
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings

if TYPE_CHECKING:
    from bayesift.live.lesson import Lesson, Preparer
    from bayesift.model.explanation import Explanation
    from bayesift.senders.directory import Senders

_Result = TypeVar("_Result")


class LiveModel:
    def __init__(self, store: Store, settings: Settings, inline_limit: int) -> None:
        self.store = store
        self.settings = settings
        self.keeper = Keeper(store, inline_limit, self.owner)

    def owner(self, user: str | None) -> str:
        """The name that a user's rows are kept under."""
        if user is None:
            return SITE
        from bayesift.ledger.users import normalise_user

        return normalise_user(user, self.settings.local_domains)

    def read(self, user: str | None, function: Callable[..., _Result], *arguments: Any) -> _Result:
        """Calls `function(stack, recipe, *arguments)`. Checks wait meanwhile, so keep it short."""
        return self.keeper.read(self.owner(user), function, *arguments)

    @cached_property
    def senders(self) -> Senders:
        from bayesift.senders.directory import Senders

        return Senders(self.store, self.settings, self.owner)

    def check(self, extract: Extract, user: str | None, recipients: Sequence[str] = ()) -> Verdict:
        return self.read(user, self._judge, extract, user, recipients)

    def _judge(self, stack: Stack, recipe: Recipe, extract: Extract, *readers: Any) -> Verdict:
        standing = self._standing(extract, *readers)
        return judge(recipe.tokenizer.scan(extract), stack, recipe.method, self.settings, standing)

    def _standing(self, extract: Extract, user: str | None, recipients: Sequence[str]) -> Standing:
        if not extract.is_mail:
            return STRANGER
        owners = [] if user is None else [self.owner(user)]
        for recipient in recipients:
            with suppress(InputError):
                owners.append(self.owner(recipient))
        return self.senders.standing(extract, owners or [SITE], self.keeper._replica._counter)

    def explain(self, extract: Extract, user: str | None) -> Explanation:
        from bayesift.model.explanation import explain

        def work(stack: Stack, recipe: Recipe) -> Explanation:
            return explain(stack, recipe, extract, self.settings, self._standing(extract, user, ()))

        return self.read(user, work)

    def counts(self, user: str | None) -> tuple[int, int]:
        """The ham and spam that a user's verdicts rest on, the site's included."""
        return self.read(user, lambda stack, _: stack.messages())

    def held_out_score(self, user: str | None, row: Row, extract: Extract) -> float:
        """The log odds of a learned message, with what it taught the model subtracted."""

        def score(stack: Stack, recipe: Recipe) -> float:
            own = stack if user is None else Stack([stack.personal] if stack.personal else [])
            tokens = recipe.tokenizer.scan(extract)
            steps, copies = own.sums(tokens[:1])[2:]
            minus = Layer()
            if copies > 0:  # a row that waits for a refit is not in the model yet
                minus.add(tokens, row.label, steps // copies, False, sign=-1)
            return recipe.method.log_odds(Stack([*stack.layers, minus]).sums(tokens), stack)

        return self.read(user, score)

    def preparer(self, user: str | None = None, by_person: bool = True) -> Preparer:
        from bayesift.live.lesson import Preparer

        self.owner(user)  # a bad name is one error, and not one for each message
        return Preparer(self.keeper.recipe(), user, by_person)

    def learn(self, lessons: Iterable[Lesson], progress: Progress | None = None) -> list[Outcome]:
        from bayesift.live import learning

        return learning.learn(self.keeper, lessons, progress)

    def forget(self, user: str | None, identities: Iterable[bytes]) -> int:
        from bayesift.live import removal

        return removal.remove(self.keeper, {self.owner(user): list(identities)})
