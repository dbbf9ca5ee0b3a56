"""Finds a model's columns in a table that has others too, or has them in another order."""

from collections.abc import Collection, Mapping
from typing import Any

from bayesift.errors import InputError
from bayesift.inputs.tables.table import name_key
from bayesift.naive_bayes._arrays import cells


def pick_columns(X: Any, names: list[str] | None, unused: Collection[str] = ()) -> Any:
    """Gives the columns `names` of a frame or a list of records, matched as `bayesift table` does.

    The `unused` ones may be absent. A table without names, or with just these, stays as it is.
    """
    if names is None:
        return X
    if isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
        keys = dict.fromkeys(key for row in X for key in row)
        X = {key: [row.get(key) for row in X] for key in keys}
    if not cells.is_frame(X) or (present := cells.column_names(X)) == names:
        return X
    alike: dict[str, list[str]] = {}
    for name in present:
        if isinstance(name, str):
            alike.setdefault(name_key(name), []).append(name)
    if not alike:
        return X
    picked = {}
    for name in names:
        candidates = alike.get(name_key(name), [])
        candidates = [each for each in candidates if each == name] or candidates
        if len(candidates) == 1:
            picked[name] = cells.column_of(X, candidates[0])
        elif name not in unused:
            raise InputError(
                f"X has {len(candidates) or 'no'} columns called {name!r}, and the model needs "
                f"one; it has {', '.join(map(str, present[:50]))}"
            )
    blank = [None] * len(cells.column_of(X, present[0]))
    return {name: picked.get(name, blank) for name in names}
