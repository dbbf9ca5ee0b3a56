"""Chooses the kind of model that suits a column."""

import math
import re

from bayesift.naive_bayes.categories import Categories
from bayesift.naive_bayes.columns import UNUSED, Column, Traits

_FEW_VALUES = 8  # of whole numbers, such as a rating or a code for a region
_FEW_ROWS = 10  # below this, all-different values may be chance
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|no\.?|nr\.?|number|index|serial|phone|mobile|e-?mail)$)"
    r"|[a-z](Id|ID)$|(?i:^id[\W_])|^#$|^Unnamed: 0$|[^\x00-\x7f](?i:id)$"
    r"|[编編序学學工单單账帳賬卡证證机機水][号號][码碼]?$|[号號][码碼]$|身份[证證]$|[电電][话話]$|手[机機]$"
)
_CODE_NAME = re.compile(r"(?i:id|key)$|[号號码碼]$")


def choose(column: Column, name: str) -> str:
    """Gives one of `KINDS`, or "empty"."""
    traits = column.traits()
    if column.kind and column.kind in UNUSED:
        return column.kind
    if not traits.numbers and (not traits.strings or column.kind in ("number", "count")):
        return "empty"
    if column.kind:
        return column.kind
    content = column.content
    n_values = len(content.values) if isinstance(content, Categories) else math.inf
    variety = n_values / max(column.filled, 1)
    if _ID_NAME.search(name) and not traits.fractions and not traits.wordy:
        if variety > 0.9 and n_values > 2:
            return "identifier"
        if _CODE_NAME.search(name) and n_values > 2:
            return "category"  # such as the number of a shop, which has no size
    # A few words among numbers, such as "unknown", are missing values.
    if traits.numbers >= 4 * traits.strings and (not traits.codes or n_values > _FEW_VALUES):
        return _for_numbers(column, traits, n_values)
    if traits.fractions > traits.strings / 4 and n_values > _FEW_VALUES:
        return "number"
    return _for_strings(column, traits, n_values, variety)


def _for_numbers(column: Column, traits: Traits, n_values: float) -> str:
    mean, variance = (moment.item() for moment in column.moments().pooled())
    if traits.fractions:
        return "number"
    content = column.content
    if isinstance(content, Categories) and n_values <= _FEW_VALUES:
        if set(content.values.tolist()) <= {0, 1}:
            return "flag"
        if column.filled >= 4 * n_values:
            return "category"
    rows = column.filled
    if n_values >= rows >= _FEW_ROWS and math.isclose(variance, (rows**2 - 1) / 12, rel_tol=1e-9):
        return "identifier"  # it numbers the rows
    # A normal curve would put much of its weight below 0.
    return "count" if not traits.negatives and mean**2 < 6 * variance else "number"


def _for_strings(column: Column, traits: Traits, n_values: float, variety: float) -> str:
    total = traits.numbers + traits.strings
    if traits.wordy > 0.3 * total and variety > 0.2:
        return "text"
    if variety > 0.9 and column.filled >= _FEW_ROWS:
        return "identifier" if traits.codes + traits.numbers > 0.8 * total else "text"
    return "flag" if n_values <= 2 else "category"
