"""What a filter has learned, and what is wrong with it."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesift.ledger import Store
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import FORMAT
from bayesift.model.decision import logistic, unlearned_languages, usual_cutoff
from bayesift.model.layer import LABELS, Stack
from bayesift.model.recipe import Recipe
from bayesift.settings import Settings
from bayesift.tokens import scanner

if TYPE_CHECKING:
    from bayesift.live.model import LiveModel

_LOPSIDED = 3
_MOST_NAMED = 5

SENTENCES = {
    "untrained": (
        "Every verdict is unsure until it learns {lacking}: bayesift learn --spam PATH --ham PATH"
    ),
    "lopsided": (
        "It knows {times} times more spam than ham, so it is cautious and lets more spam through. "
        "Teach it good mail: bayesift learn --ham PATH"
    ),
    "few_good_in_language": (
        "It knows only {ham} good {language} messages, so it may misjudge such mail. "
        "Teach it more: bayesift learn --ham PATH"
    ),
    "unreachable": (
        "Learning fails, and verdicts rest on a copy from {seconds:,.0f} seconds ago: {cause}"
    ),
    "refit_due": "A refit is due or running. If this stays, run: bayesift rebuild",
    "refit_failed": "The last refit failed: {cause}. Mend that, and run: bayesift rebuild",
    "damaged": (
        "Damaged messages are left out ({count:,}): {names}. Import a backup, or learn or forget "
        "each again. To drop them: bayesift export FILE; bayesift import --replace FILE"
    ),
    "broken": "The ledger is damaged: {cause}. Export what is left, and import it elsewhere.",
    "interpreted": (
        "It runs interpreted, many times slower. Install a C compiler, then bayesift again."
    ),
    "open_folder": "Anyone can write in {folder}. Run chmod 700 on it.",
}


class Problem(NamedTuple):
    """`key` is stable, so that a page can put `values` into a sentence of its own language."""

    key: str
    values: dict[str, Any]

    @property
    def sentence(self) -> str:
        return SENTENCES[self.key].format_map(self.values)


class Status(NamedTuple):
    """`ham` and `spam` count the site's messages, or a user's own if one was asked for."""

    store: str
    format: int
    user: str | None
    ham: int
    spam: int
    users: int
    method: str
    tokens: str
    ready: bool
    spam_cutoff: float
    compiled: bool
    refit_due: bool
    lag_seconds: float  # since this node last heard from a shared database; 0 for a folder
    problems: list[str]  # the sentences of `findings`
    reachable: bool
    findings: list[Problem]

    def as_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "findings": [problem._asdict() for problem in self.findings]}


def advice(stack: Stack, recipe: Recipe, settings: Settings) -> list[Problem]:
    """What more learning would mend. It is cheap enough for every page."""
    ham, spam = counts = stack.messages()
    needed = {x: max(0, settings.min_learned - n) for x, n in zip(LABELS, counts, strict=True)}
    if any(needed.values()):
        lacking = " and ".join(f"{count} more {label}" for label, count in needed.items() if count)
        return [Problem("untrained", {**needed, "lacking": lacking})]
    problems = [
        Problem("few_good_in_language", {"language": language, "ham": good})
        for language, good in unlearned_languages(stack, settings).items()
    ]
    if spam > _LOPSIDED * ham:
        problems.insert(0, Problem("lopsided", {"times": spam // max(ham, 1)}))
    return problems


def report(model: LiveModel, user: str | None, quick: bool) -> Status:
    """Unless `quick`, it reads every stored message."""
    store, settings, owner = model.store, model.settings, model.owner(user)

    def examine(stack: Stack, recipe: Recipe) -> tuple[Recipe, float, list[Problem]]:
        for layer in stack.layers:
            layer.load()  # verifies every checksum
        cutoff = usual_cutoff(stack, recipe.method, settings)
        return recipe, cutoff, advice(stack, recipe, settings)

    # Asked first, so that a refit which is no longer due is in the model that is read next.
    refit_due = bool(store.local.head().refit_is_due)
    recipe, cutoff, findings = model.read(user, examine)
    findings += _faults(store, refit_due)
    if not (quick or store.trouble):
        findings += _damage(store)
    keys = {problem.key for problem in findings}
    state, plan = store.local.state(owner)
    ham, spam = plan.counts
    return Status(
        store=store.name,
        format=FORMAT,
        user=owner or None,
        ham=ham,
        spam=spam,
        users=store.local.users(state.counter)[1],
        method=recipe.choices["method"],
        tokens=recipe.choices["tokens"],
        ready="untrained" not in keys,
        spam_cutoff=logistic(cutoff),
        compiled="interpreted" not in keys,
        refit_due=refit_due,
        lag_seconds=round(store.lag_seconds(), 3),
        problems=[problem.sentence for problem in findings],
        reachable="unreachable" not in keys,
        findings=findings,
    )


def _faults(store: Store, refit_due: bool) -> Iterator[Problem]:
    if store.trouble:
        yield Problem(
            "unreachable", {"seconds": round(store.lag_seconds()), "cause": store.trouble}
        )
    if cause := store.local.failure():
        yield Problem("refit_failed", {"cause": cause})
    elif refit_due:
        yield Problem("refit_due", {})
    if scanner.__file__.endswith(".py"):
        yield Problem("interpreted", {})
    if store.folder and os.name == "posix" and os.stat(store.folder).st_mode & stat.S_IWOTH:
        yield Problem("open_folder", {"folder": store.folder})


def _damage(store: Store) -> Iterator[Problem]:
    if cause := store.ledger.database.verify():
        yield Problem("broken", {"cause": cause})
    elif names := list(map(_named, store.ledger.damaged())):
        yield Problem("damaged", {"count": len(names), "names": ", ".join(names[:_MOST_NAMED])})


def _named(row: Row) -> str:
    identity = row.identity.hex() if isinstance(row.identity, bytes) else f"number {row.seq}"
    name = f"id {row.id!r}" if row.id else identity
    return f"{name} of {row.owner!r}" if row.owner else name
