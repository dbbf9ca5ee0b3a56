"""Fits the site's model from the ledger and publishes it.

Run as a module, it does so in the background for the store that `BAYESIFT_DB` names.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping

from bayesift.errors import InputError, StoreError
from bayesift.mail.extract import Extract
from bayesift.model.layer import Layer
from bayesift.model.recipe import Recipe
from bayesift.store import Store, open_store
from bayesift.store.rows import Row, State
from bayesift.store.schema import SITE
from bayesift.tokens import Tokens

# Called with the name of a stage, how many messages it has done, and how many it has if known.
Progress = Callable[[str, int, int | None], None]


def stored_extract(packed: bytes) -> Extract:
    try:
        return Extract.unpack(packed)
    except InputError as error:
        raise StoreError(f"the ledger is damaged: {error}") from error


def tokens_of(row: Row, recipe: Recipe) -> Tokens:
    return recipe.tokenizer.scan(stored_extract(row.extract))


def fit_site(
    store: Store,
    recipe: Recipe | None = None,
    scanned: tuple[Recipe, Mapping[bytes, Tokens]] | None = None,
    progress: Progress | None = None,
) -> tuple[State, Layer]:
    """A new snapshot and the state that describes it.

    `scanned` has tokens that are at hand already, by packed extract, and the recipe they are for.
    """
    state, plan = store.ledger.state()
    chosen = recipe or Recipe.from_json(state.recipe)
    at_hand = scanned[1] if scanned and scanned[0].to_json() == chosen.to_json() else {}

    def rows() -> Iterator[tuple[Tokens, int, bool]]:
        for done, row in enumerate(store.ledger.rows(SITE, plan.boundary)):
            if progress and done % 256 == 0:
                progress("fitting", done, plan.fitted)
            tokens = at_hand.get(row.extract) or tokens_of(row, chosen)
            yield tokens, row.label, bool(row.by_person)

    name = os.urandom(8).hex()
    fitted = State(state.counter, chosen.to_json(), name, plan.boundary, state.counter)
    return fitted, chosen.fit(rows())


def publish(store: Store, state: State, layer: Layer) -> None:
    """The caller holds the refit lock."""
    store.save_snapshot(state.snapshot, layer, {})
    store.ledger.publish(state)
    store.drop_snapshots(but=state.snapshot)


def is_due(store: Store) -> bool:
    state, plan = store.ledger.state()
    return plan.boundary != state.boundary


def refit_while_due(store: Store) -> None:
    # Asked again after each release, as others leave their work to whoever holds the lock.
    while is_due(store):
        with store.refit_lock(wait=False) as held:
            if not held:
                return
            if is_due(store):
                publish(store, *fit_site(store))


def start_in_background(store: Store) -> Callable[[], bool]:
    """Starts a process that outlives this one. Returns a test of whether it still runs."""
    import subprocess
    import sys
    import threading

    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env={**os.environ, "BAYESIFT_DB": store.address},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    reaper = threading.Thread(target=process.wait, daemon=True)
    reaper.start()
    return reaper.is_alive


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    refit_while_due(open_store(None, create=False))
