"""Fits the site's model from the ledger."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from bayesift.ledger.ledger import Ledger
from bayesift.ledger.records import stored_recipe
from bayesift.ledger.rows import Progress, Row, State
from bayesift.ledger.schema import SITE
from bayesift.live.scans import Scans, pins
from bayesift.model.layer import HAM
from bayesift.model.recipe import Recipe
from bayesift.model.snapshot import SiteLayer
from bayesift.tokens import Tokens

GOOD_SAMPLE = 200
_REPORTED_EVERY = 256


class Fit(NamedTuple):
    state: State  # which describes the layer
    layer: SiteLayer
    replaces: State


def fit_site(ledger: Ledger, recipe: Recipe | None, scans: Scans, progress: Progress) -> Fit:
    """Fits by `recipe`, or by the stored one."""
    old, plan = ledger.state()
    chosen = recipe or stored_recipe(old.recipe)
    good: list[Tokens] = []

    def scan(row: Row) -> Tokens:
        return scans.tokens(row.extract, chosen)

    rows = ledger.rows(SITE, plan.boundary)
    if shared := ledger.shared_labels(plan.boundary):
        from bayesift.live import sharing

        rows = sharing.with_shared(ledger, plan.boundary, shared, scan, progress)

    def examples() -> Iterator[tuple[Tokens, int, bool]]:
        for done, row in enumerate(rows):
            if done % _REPORTED_EVERY == 0:
                progress("fitting", done, plan.fitted)
            tokens = scan(row)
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
