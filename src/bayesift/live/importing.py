"""Brings an export into a store: in place of all that it holds, or beside that."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager

from bayesift.ledger import Address
from bayesift.ledger.change import Change
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.records import write_state
from bayesift.ledger.rows import Outcome, Progress, Row
from bayesift.ledger.schema import SITE, Transaction
from bayesift.ledger.transfer import Export, open_export
from bayesift.live.fitting import fit_site
from bayesift.live.model import LiveModel
from bayesift.live.scans import Scans
from bayesift.settings import TABLES, Settings, Values, adopt_draft, draft_own, read_own
from bayesift.system.batches import batches

_BATCH = 2000  # lessons and facts
_REPLACED = ("messages", "layers", "confirmed", "senders", "senders_dropped")

_LoadSettings = Callable[[Values], Settings]
_log = logging.getLogger(__name__)


def import_file(
    live: LiveModel, path: Address, replace: bool, load: _LoadSettings, progress: Progress
) -> Counter[Outcome]:
    """`load` gives the settings that the filter would have with these values in its own file."""
    ledger = live.store.ledger
    with open_export(path) as export:
        live.store.start_anew()
        if replace or not (any(ledger.state()[1].counts) or ledger.users()[1]):
            outcomes = _restore(live, export, replace, load, progress)
        else:
            with live.bulk(progress) as transaction:
                outcomes = _add(export, transaction, live.settings, progress)
                with transaction() as change:
                    change.refit_all()  # as the export's steps were worked out for another model
    if export.settings not in (None, live.settings.for_export()):
        _log.warning("the settings here stay, and differ from the export's: %s", export.settings)
    return outcomes


def _restore(
    live: LiveModel, export: Export, replace: bool, load: _LoadSettings, progress: Progress
) -> Counter[Outcome]:
    """The lessons, the method, the model and the settings come all at once, or not at all."""
    store, settings = live.store, live.settings
    old = new = read_own(store.folder) or {}
    tables = {name: old[name] for name in TABLES if name in old}
    if export.settings is not None and (replace or old == tables):
        new = {**export.settings, **tables}
        settings = load(new)
    with store.ledger.database.writing() as connection:
        for table in _REPLACED if replace else ():
            connection.execute(f"DELETE FROM {table}")
        # The ledger gets a new origin, so every reader starts afresh.
        connection.execute("DELETE FROM revisions")
        ledger = Ledger(Transaction(connection))
        with ledger.change() as change:
            change.plan(SITE).shares = settings.share_lessons
            change.refit_all()
        outcomes = _add(export, ledger.change, settings, progress)
        fit = fit_site(ledger, export.recipe, Scans(), progress)
        store.keep_snapshot(connection, fit.state.snapshot, fit.layer)
        write_state(connection, fit.state)
        is_changed = Settings(**new).for_export() != Settings(**old).for_export()
        if store.folder and is_changed:
            draft_own(store.folder, new, ledger.origin())
    if store.folder and is_changed:
        adopt_draft(store.folder, store.ledger.origin)
        _log.warning("the export's settings are now in %s; reload any daemon", store.folder)
    live.scans.clear()
    store.drop_unused_snapshots()
    store.ledger.database.erase(compact=replace)
    store.sync()
    live.use_settings(settings)
    return outcomes


def _add(
    export: Export,
    transaction: Callable[[], AbstractContextManager[Change]],
    settings: Settings,
    progress: Progress,
) -> Counter[Outcome]:
    outcomes: Counter[Outcome] = Counter()
    for batch in batches(export.entries(settings.local_domains), _BATCH):
        with transaction() as change:
            outcomes.update(change.add([x for x in batch if isinstance(x, Row)], keep_newer=True))
            change.add_facts([x for x in batch if not isinstance(x, Row)])
        progress("importing", outcomes.total(), export.messages)
    return outcomes
