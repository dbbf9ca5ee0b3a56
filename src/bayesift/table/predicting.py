"""Adds a model's prediction to every row of a sheet."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bayesift.inputs.tables.table import cell_text, name_key
from bayesift.naive_bayes.plain import Distinct
from bayesift.table import folder
from bayesift.table.examples import Columns, Features
from bayesift.table.models import Array, Model, cost_matrix, kinds_of

_N_REASONS = 3
_DECIMALS = 6


class Wishes(NamedTuple):
    """What the user wants of the predictions. `costs` are as `cost_matrix` takes them."""

    costs: list[str]
    each_class: bool
    explain: bool


def heading(features: Features, model: Model, wishes: Wishes) -> list[str]:
    """Names every column of the output. An added one never takes the name of an original."""
    sheet = features.sheet
    names = list(sheet.table.header or sheet.table.names)
    names += [""] * (sheet.width - len(names))
    taken = set(map(name_key, names))
    added = ["prediction", "probability"]
    added += [f"probability of {label}" for label in model.classes_] * wishes.each_class
    added += ["why"] * wishes.explain
    number, suffix = 1, ""
    while any(name_key(name + suffix) in taken for name in added):
        number += 1
        suffix = f" {number}"
    return names + [name + suffix for name in added]


def decisions(model: Model, probabilities: Array, costs: list[str]) -> tuple[Array, Array]:
    """Each row's cheapest class, and that class's probability."""
    labels = model.decide(probabilities, cost_matrix(model, costs))
    return labels, probabilities[np.arange(len(labels)), model.classes_.searchsorted(labels)]


def predicted_blocks(features: Features, model: Model, wishes: Wishes) -> Iterator[list[Distinct]]:
    """Gives the columns of the output, some rows at a time."""
    sheet = features.sheet
    for block in sheet:
        X = features.read(block)
        probabilities = model.predict_proba(X).astype(np.float64).round(_DECIMALS)
        added: list[Any] = [each.tolist() for each in decisions(model, probabilities, wishes.costs)]
        if wishes.each_class:
            added += probabilities.T.tolist()
        if wishes.explain:
            added.append(reasons(features, model, X, wishes.costs))
        for row in np.flatnonzero(~block.is_data).tolist():
            for column in added:
                column[row] = ""
        shown = [x.map(folder.shown) for x in block.columns] if sheet.is_folder else block.columns
        yield [*shown, *map(Distinct.of, added)]


def reasons(features: Features, model: Model, X: Columns, costs: list[str]) -> list[str]:
    """Gives terms that add up to each row's log odds. Cells are as the sheet has them."""
    kinds, lines = kinds_of(model), []
    for row, explanation in enumerate(model.explain(X, _N_REASONS, cost_matrix(model, costs))):
        parts = []
        for evidence in explanation.evidence:
            name = evidence.feature
            if kinds[features.column_of(name)] == "text" and evidence.value is not None:
                what = f'{name} has "{evidence.value}"'
            else:
                cell = cell_text(X[name][row]).strip()
                what = f"{name} = {cell}" if cell else f"{name} is empty"
            parts.append(f"{what[:200]} ({evidence.weight:+.2f})")
        if explanation.rest:
            parts.append(f"the rest ({explanation.rest:+.2f})")
        parts.append(f"prior ({explanation.prior:+.2f})")
        total = explanation.prior + explanation.rest + sum(x.weight for x in explanation.evidence)
        if costs and total < 0:
            parts.append(f"{explanation.rival} is likelier, but the costs decide")
        lines.append("; ".join(parts))
    return lines
