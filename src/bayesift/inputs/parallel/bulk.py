"""Goes once its callers use `workers`."""

from functools import partial
from typing import Any

from bayesift.inputs.parallel import workers
from bayesift.inputs.parallel.workers import cores as cores
from bayesift.live.lesson import prepare
from bayesift.mail.message import as_extract


def scan(item: Any, label: str, tokenizer: Any) -> Any:
    return tokenizer.scan(as_extract(item))


lesson = prepare


def old_style(work: Any, tokenizer: Any, item: Any, piece: Any) -> Any:
    return work(item, piece.label, tokenizer)


def spread(work: Any, pieces: Any, tokenizer: Any, *more: Any, **named: Any) -> Any:
    return workers.spread(partial(old_style, work, tokenizer), pieces, *more, **named)
