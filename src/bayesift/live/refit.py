"""Fits the site's model from the ledger and publishes it.

Run as a module, it does so in the background for the store that `BAYESIFT_DB` names.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator

from bayesift.ledger import Store, open_store
from bayesift.ledger.rows import State
from bayesift.ledger.schema import SITE
from bayesift.live.scans import Scans
from bayesift.live.scans import stored_extract as stored_extract
from bayesift.model.layer import Layer
from bayesift.model.recipe import Recipe
from bayesift.tokens import Tokens

# Called with the name of a stage, how many messages it has done, and how many it has if known.
Progress = Callable[[str, int, int | None], None]


def fit_site(
    store: Store,
    recipe: Recipe | None = None,
    scans: Scans | None = None,
    progress: Progress | None = None,
) -> tuple[State, Layer]:
    """A new snapshot and the state that describes it."""
    state, plan = store.ledger.state()
    chosen = recipe or Recipe.from_json(state.recipe)
    tokens_of = (scans or Scans()).tokens

    def rows() -> Iterator[tuple[Tokens, int, bool]]:
        fitted = store.ledger.fitted(SITE, plan.boundary)
        for done, (_, label, by_person, packed) in enumerate(fitted):
            if progress and done % 256 == 0:
                progress("fitting", done, plan.fitted)
            yield tokens_of(packed, chosen), label, bool(by_person)

    name = os.urandom(8).hex()
    fitted = State(state.counter, chosen.to_json(), name, plan.boundary, state.counter)
    return fitted, chosen.fit(rows())


def is_due(store: Store) -> bool:
    return store.ledger.head().refit_is_due


def refit_while_due(store: Store) -> None:
    # Asked again after each release, as others leave their work to whoever holds the lock.
    while is_due(store):
        with store.refit_lock(wait=False) as held:
            if not held:
                return
            if is_due(store):
                store.publish(*fit_site(store))


def start_if_needed(store: Store) -> Callable[[], bool] | None:
    """Starts a process that outlives this one, unless a refit runs or none is due.

    Returns a test of whether that process still runs.
    """
    if store.folder is None or not is_due(store):
        return None
    with store.refit_lock(wait=False) as nobody_refits:
        if not nobody_refits:
            return None
    import subprocess
    import sys
    import threading

    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        env={**os.environ, "BAYESIFT_DB": store.address, "BAYESIFT_CACHE": store.folder},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # Out of reach of Ctrl-C. In a session of its own, Linux would ignore its low priority.
        process_group=0 if os.name == "posix" else None,
    )
    reaper = threading.Thread(target=process.wait, daemon=True)
    reaper.start()
    return reaper.is_alive


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(10)
    refit_while_due(open_store(None, create=False))
