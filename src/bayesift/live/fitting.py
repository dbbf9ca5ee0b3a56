"""Fits the site's model from the ledger."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import tee
from typing import NamedTuple

from bayesift.ledger.ledger import Ledger
from bayesift.ledger.records import stored_recipe
from bayesift.ledger.rows import Progress, Row, State
from bayesift.ledger.schema import SITE
from bayesift.live.scans import Scans, pins
from bayesift.model.layer import HAM
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import SiteLayer
from bayesift.system.batches import batches
from bayesift.tokens import Tokens

GOOD_SAMPLE = 200
_REPORTED_EVERY = 256
_ROWS_IN_BATCH = 200
# Each step of a fit rests on the one before, so only the scanning is shared out. That is half of
# the work, and more workers would only wait.
_WORKERS = 2


class Fit(NamedTuple):
    state: State  # which describes the layer
    layer: SiteLayer
    replaces: State


def fit_site(
    ledger: Ledger, recipe: Recipe | None, scans: Scans, progress: Progress, jobs: int = 1
) -> Fit:
    """Fits by `recipe`, or by the stored one. With several `jobs`, other processes may help."""
    old, plan = ledger.state()
    chosen = recipe or stored_recipe(old.recipe)
    good: list[Tokens] = []

    def scan(row: Row) -> Tokens:
        return scans.tokens(row.extract, chosen)

    rows = ledger.rows(SITE, plan.boundary)
    if shared := ledger.shared_labels(plan.boundary):
        from bayesift.live import sharing

        rows = sharing.with_shared(ledger, plan.boundary, shared, scan, progress)

    # Rows that were just learned are scanned already.
    needs_help = jobs > 1 and plan.fitted > 2 * len(scans)
    scanned = _scanned_by_workers(rows, chosen) if needs_help else ((x, scan(x)) for x in rows)

    def examples() -> Iterator[tuple[Tokens, int, bool]]:
        for done, (row, tokens) in enumerate(scanned):
            if done % _REPORTED_EVERY == 0:
                progress("fitting", done, plan.fitted)
            if row.label == HAM and len(good) < GOOD_SAMPLE:
                good.append(tokens)
            # A user's label decides no verdict for others.
            yield tokens, row.label, row.owner == SITE and pins(row)

    fitted = chosen.fit(examples())
    new = old._replace(
        recipe=chosen.to_json(),
        snapshot=os.urandom(8).hex(),
        boundary=plan.boundary,
        seen=old.counter,
    )
    return Fit(new, SiteLayer(fitted.table, fitted.messages, fitted.tokens, good), old)


def _scanned_by_workers(rows: Iterable[Row], recipe: Recipe) -> Iterator[tuple[Row, Tokens]]:
    from bayesift.inputs.parallel.workers import map_in_order

    kept, sent = tee(batches(rows, _ROWS_IN_BATCH))
    extracts = ([row.extract for row in batch] for batch in sent)
    results = map_in_order(partial(_packed_tokens, recipe), extracts, _WORKERS)
    for packed, batch in zip(results, kept, strict=True):
        yield from zip(batch, map(Tokens.from_bytes, packed), strict=True)


def _packed_tokens(recipe: Recipe, extracts: list[bytes]) -> list[bytes]:
    return [Scans().tokens(extract, recipe).to_bytes() for extract in extracts]
