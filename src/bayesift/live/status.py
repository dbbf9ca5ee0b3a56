"""What a filter has learned, and what is wrong with it."""

from __future__ import annotations

import os
import stat
from collections import Counter, deque
from collections.abc import Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesift.errors import StoreError
from bayesift.ledger import Store, tallies
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import FORMAT
from bayesift.ledger.survey import LedgerSurvey
from bayesift.model.decision import logistic, usual_cutoff
from bayesift.model.layer import LABELS, Stack
from bayesift.model.recipe import Recipe
from bayesift.tokens import scanner
from bayesift.tokens.languages import all_languages

if TYPE_CHECKING:
    from bayesift.live.model import LiveModel

_LOPSIDED = 3
_RECENT_DAYS = 7
_OFTEN_UNSURE = 10  # verdicts in those days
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
    "unsure_in_language": (
        "It was unsure of {count} {language} messages this week, and knows only {ham} good ones "
        "and {spam} spam in that language. Teach it both: bayesift learn --spam PATH --ham PATH"
    ),
    "unreachable": (
        "Learning fails, and verdicts rest on a copy from {seconds:,.0f} seconds ago: {cause}"
    ),
    "refit_due": "A refit is due or running. If this stays, run: bayesift rebuild",
    "refit_failed": "The last refit failed: {cause}. Mend that, and run: bayesift rebuild",
    "damaged": (
        "Damaged messages are left out ({count:,}): {names}. Import a backup, or learn or forget "
        "each again. To drop them: bayesift export NEW_FILE; bayesift import --replace NEW_FILE"
    ),
    "broken": (
        "The ledger is damaged: {cause}. Export what is left to a new file. Then move the ledger "
        "away, and import your backup and that file."
    ),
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
    """`ham` and `spam` count the site's messages with those that users share, or a user's own."""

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


def advice(model: LiveModel, user: str | None) -> list[Problem]:
    """What more learning would mend. It is cheap enough for every page."""
    owner, first_day = model.owner(user), date.today() - timedelta(days=_RECENT_DAYS - 1)
    try:
        unsure = tallies.unsure_by_language(model.store.ledger.database, owner, first_day)
    except StoreError:
        unsure = Counter()  # `report` says what is wrong with the store
    found: list[Problem] = model.read(user, _advice, model.settings.min_learned, unsure)
    return found


def _advice(stack: Stack, recipe: Recipe, enough: int, unsure: Counter[str]) -> list[Problem]:
    ham, spam = counts = stack.messages()
    needed = {x: max(0, enough - n) for x, n in zip(LABELS, counts, strict=True)}
    if any(needed.values()):
        lacking = " and ".join(f"{count} more {label}" for label, count in needed.items() if count)
        return [Problem("untrained", {**needed, "lacking": lacking})]
    problems = []
    if spam > _LOPSIDED * ham:
        problems.append(Problem("lopsided", {"times": spam // max(ham, 1)}))
    for language in all_languages():
        good, bad = stack.learned_in(language)
        values = {"language": language, "ham": good, "spam": bad}
        if unsure[language] >= _OFTEN_UNSURE and min(good, bad) < enough:
            problems.append(Problem("unsure_in_language", {**values, "count": unsure[language]}))
        elif 2 * bad >= enough > good and 2 * good < ham:
            problems.append(Problem("few_good_in_language", values))
    return problems


def report(model: LiveModel, user: str | None, quick: bool) -> Status:
    """Unless `quick`, it reads every stored message."""
    store, settings, owner = model.store, model.settings, model.owner(user)

    def examine(stack: Stack, recipe: Recipe) -> tuple[Recipe, float]:
        for layer in stack.layers:
            layer.load()  # verifies every checksum
        return recipe, usual_cutoff(stack, recipe.method, settings)

    # Asked first, so that a refit which is no longer due is in the model that is read next.
    refit_due = bool(store.local.head().refit_is_due)
    recipe, cutoff = model.read(user, examine)
    findings = [*advice(model, user), *_faults(store, refit_due)]
    if not (quick or store.trouble):
        findings += _damage(store)
    keys = {problem.key for problem in findings}
    state, plan = store.local.state(owner)
    ham, spam = model.counts(None) if user is None and store.local.shares() else plan.counts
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
    survey = LedgerSurvey(store.ledger.database)
    try:
        deque(survey.pages(), maxlen=0)
    except StoreError as error:
        survey.fault = str(error)
    if survey.fault:
        yield Problem("broken", {"cause": survey.fault})
    elif names := list(map(_named, survey.damaged)):
        yield Problem("damaged", {"count": len(names), "names": ", ".join(names[:_MOST_NAMED])})


def _named(row: Row) -> str:
    identity = row.identity.hex() if isinstance(row.identity, bytes) else f"number {row.seq}"
    name = f"id {row.id!r}" if row.id else identity
    return f"{name} of {row.owner!r}" if row.owner else name
