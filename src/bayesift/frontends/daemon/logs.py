"""The daemon's log, which holds no message text."""

from __future__ import annotations

import logging
import os
import traceback
from collections.abc import Sequence
from typing import Any

from bayesift.frontends.headers import summary
from bayesift.mail.message import Message
from bayesift.model.verdict import Verdict
from bayesift.system.terminal import printable

log = logging.getLogger("bayesift")

_LONGEST_ID = 250
_MOST_READERS = 10


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))

    def formatException(self, ei: Any) -> str:
        """The traceback without the error's text, which may quote a message."""
        kind, _, trace = ei
        return "".join(traceback.format_tb(trace)) + f"  {getattr(kind, '__name__', kind)}"


def start_logging() -> None:
    handler = logging.StreamHandler()
    prefix = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s bayesift[%(process)d]: "
    handler.setFormatter(_Formatter(prefix + "%(message)s", "%Y-%m-%dT%H:%M:%S"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(logging.INFO)
    # Its warnings quote what clients sent.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)


def log_verdict(
    protocol: str, queue_id: str, message: Message, verdict: Verdict, readers: Sequence[str]
) -> None:
    place = f"{protocol}: {queue_id}" if queue_id else protocol
    ids = "".join(f"; message-id={x[:_LONGEST_ID]}" for x in message.header("message-id")[:1])
    whom = ", ".join(readers[:_MOST_READERS]) or "the site"
    log.info("%s: %s%s; for %s", place, summary(verdict), ids, whom)
