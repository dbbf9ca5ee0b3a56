"""What a filter has learned, and what is wrong with it."""

from __future__ import annotations

import os
import stat
from typing import Any, NamedTuple

from bayesift.ledger import Store
from bayesift.ledger.schema import FORMAT, SITE
from bayesift.mail.extract import Extract
from bayesift.model.decision import LEAST_SHARE_IN_SCRIPT, logistic, spam_cutoff
from bayesift.model.layer import LABELS, Stack
from bayesift.model.recipe import Recipe
from bayesift.settings import Settings
from bayesift.tokens import scanner

_LOPSIDED = 3
_SCRIPT_SAMPLES = {"Chinese": "文", "English and other Latin-script": "a"}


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
    problems: list[str]

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()


def report(stack: Stack, recipe: Recipe, store: Store, settings: Settings, owner: str) -> Status:
    for layer in stack.layers:
        layer.load()  # verifies every checksum
    state, site = store.local.state()
    own = site if owner == SITE else store.local.state(owner)[1]
    ham, spam = counts = stack.messages()
    least = settings.min_learned
    problems = []
    if lacking := [
        f"{least - n} more {x}" for x, n in zip(LABELS, counts, strict=True) if n < least
    ]:
        problems.append(
            f"Every verdict is unsure until it learns {' and '.join(lacking)}: "
            "bayesift learn --spam PATH --ham PATH"
        )
    else:
        if spam > _LOPSIDED * ham:
            problems.append(
                f"It knows {spam // max(ham, 1)} times more spam than ham, so it is cautious and "
                "lets more spam through. Teach it good mail: bayesift learn --ham PATH"
            )
        for language, sample in _SCRIPT_SAMPLES.items():
            sums = stack.sums(recipe.tokenizer.scan(Extract("", sample)))
            if sums[5] and sums[4] < LEAST_SHARE_IN_SCRIPT * least:
                problems.append(
                    f"It knows only {sums[4]} good {language} messages, so such mail is at worst "
                    "unsure. Teach it more: bayesift learn --ham PATH"
                )
    lag = round(store.lag_seconds(), 3)
    if store.trouble:
        problems.append(
            f"Learning fails, and verdicts rest on a copy from {lag:,.0f} seconds ago: "
            f"{store.trouble}"
        )
    refit_due = site.boundary != state.boundary
    if refit_due:
        problems.append("A refit is due or running. If this stays, run: bayesift rebuild")
    compiled = not scanner.__file__.endswith(".py")
    if not compiled:
        problems.append(
            "It runs interpreted, many times slower. Install a C compiler, then bayesift again."
        )
    if store.folder and os.name == "posix" and os.stat(store.folder).st_mode & stat.S_IWOTH:
        problems.append(f"Anyone can write in {store.folder}. Run chmod 700 on it.")
    cutoff = spam_cutoff(settings, ham, spam)
    if settings.spam_cutoff is None:
        blank = stack.sums(recipe.tokenizer.scan(Extract("", "")))
        cutoff = recipe.method.cutoff(cutoff, blank, stack)
    return Status(
        store=store.name,
        format=FORMAT,
        user=owner or None,
        ham=own.counts[0],
        spam=own.counts[1],
        users=store.local.users(state.counter)[1],
        method=recipe.choices["method"],
        tokens=recipe.choices["tokens"],
        ready=not lacking,
        spam_cutoff=logistic(cutoff),
        compiled=compiled,
        refit_due=refit_due,
        lag_seconds=lag,
        problems=problems,
    )
