"""Adds a model's prediction to every row of a sheet."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayesift.inputs.tables.table import Cell, cell_text, name_key
from bayesift.naive_bayes import MixedNB
from bayesift.table.examples import Features
from bayesift.table.sheet import Array, Block

_N_REASONS = 3


def heading(features: Features, explain: bool) -> list[str]:
    """Names every column of the output. An added one never takes the name of an original."""
    sheet = features.sheet
    names = list(sheet.table.header or sheet.table.names)
    names += [""] * (sheet.width - len(names))
    taken = set(map(name_key, names))
    added = ["prediction", "probability", "why"][: 2 + explain]
    number, suffix = 1, ""
    while any(name_key(name + suffix) in taken for name in added):
        number += 1
        suffix = f" {number}"
    return names + [name + suffix for name in added]


def predicted_rows(features: Features, model: MixedNB, explain: bool) -> Iterator[Sequence[Cell]]:
    sheet = features.sheet
    first_name = (sheet.table.header or [""])[0]
    for block in sheet:
        X = features.read(block)
        probabilities = model.predict_proba(X)
        labels = model.decide(probabilities)
        chosen = probabilities[np.arange(len(labels)), model.classes_.searchsorted(labels)]
        added = [labels.tolist(), chosen.round(6).tolist()]
        if explain:
            added.append(reasons(features, model, block, X))
        for row, cells in enumerate(zip(*block.columns, *added, strict=True)):
            if cells[0] == first_name and sheet.is_header(block, row):
                cells = (*cells[: sheet.width], *[""] * len(added))
            yield cells


def reasons(features: Features, model: MixedNB, block: Block, X: dict[str, Array]) -> list[str]:
    """Gives each row's strongest evidence, with cells as they are written in the sheet."""
    kinds, lines = model.kinds_, []
    for row, explanation in enumerate(model.explain(X, _N_REASONS)):
        parts = []
        for evidence in explanation.evidence:
            name, at = evidence.feature, features.positions[evidence.feature]
            if kinds[name] == "text" or at is None:
                what = f'{name} has "{evidence.value}"'
            else:
                what = f"{name} = {cell_text(block.columns[at][row]).strip()}"
            parts.append(f"{what[:200]} ({evidence.weight:+.2f})")
        lines.append("; ".join(parts) or "nothing known, so the prior decides")
    return lines
