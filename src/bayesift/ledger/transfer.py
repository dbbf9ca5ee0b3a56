"""The export file: JSON Lines, with a header, a line for each message, and a closing count."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from bayesift.errors import InputError
from bayesift.ledger import Address
from bayesift.ledger.ledger import Ledger
from bayesift.ledger.rows import Row
from bayesift.ledger.schema import SITE
from bayesift.ledger.users import normalise_user
from bayesift.live.lesson import identify, label_number
from bayesift.live.refit import Progress, stored_extract
from bayesift.mail.extract import HEAD_LIMIT, TEXT_LIMIT, Extract
from bayesift.model.layer import LABELS
from bayesift.model.recipe import Recipe
from bayesift.system.files import saving

FORMAT = "bayesift export"
VERSION = 1
_LONGEST_LINE = 64 << 20  # the header may hold a user's dictionary


def write_export(ledger: Ledger, path: Address, progress: Progress | None) -> int:
    path = os.fspath(path)
    if os.path.isfile(path) and os.path.getsize(path):
        with open(path, "rb") as old:
            if FORMAT.encode() not in old.read(40):
                raise InputError(f"{path} exists and is no export; choose another name")
    count = 0
    with saving(path) as file:
        recipe = json.loads(ledger.state()[0].recipe)
        _write(file, {"format": FORMAT, "version": VERSION, "recipe": recipe})
        for owner in (SITE, *ledger.users()[0]):
            for row in ledger.rows(owner):
                extract = stored_extract(row.extract)
                record = {
                    "user": owner or None,
                    "identity": row.identity.hex(),
                    "id": row.id,
                    "label": LABELS[row.label],
                    "by_person": bool(row.by_person),
                    "time": row.time,
                    "head": extract.head,
                    "text": extract.text,
                }
                _write(file, record)
                count += 1
                if progress and count % 256 == 0:
                    progress("exporting", count, None)
        _write(file, {"messages": count})
    return count


def _write(file: BinaryIO, record: dict[str, Any]) -> None:
    file.write(json.dumps(record, ensure_ascii=False).encode() + b"\n")


@contextmanager
def open_export(path: Address) -> Iterator[tuple[Recipe, Iterator[Row], int]]:
    """Checks the whole file, and then yields its recipe, its rows and their number."""
    name = os.fspath(path)
    with open(name, "rb") as file:
        if not file.seekable():
            raise InputError(f"{name} is a pipe; an export is read twice, so save it to a file")
        recipe = _recipe(file, name)
        start = file.tell()
        total = sum(1 for _ in _rows(file, name))
        file.seek(start)
        yield recipe, _rows(file, name), total


def _recipe(file: BinaryIO, name: str) -> Recipe:
    try:
        header = json.loads(file.readline(_LONGEST_LINE))
        is_ours = header["format"] == FORMAT
    except (ValueError, KeyError, TypeError, RecursionError):
        is_ours = False
    if not is_ours:
        raise InputError(
            f"{name} was not written by `bayesift export`; for mail or tables use `bayesift learn`"
        )
    if header.get("version") != VERSION:
        raise InputError(f"{name} has version {header.get('version')}; upgrade bayesift to read it")
    try:
        return Recipe(**header["recipe"])
    except (KeyError, TypeError, InputError) as error:
        raise InputError(f"{name}:1: the recipe is damaged: {error}") from error


def _rows(file: BinaryIO, name: str) -> Iterator[Row]:
    count = 0
    promised = None
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 2):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if "messages" in record:
                promised = record["messages"]
                continue
            row = _row(record)
        except (ValueError, KeyError, TypeError, RecursionError, OverflowError) as error:
            raise InputError(f"{name}:{number}: a damaged record ({error!r:.100})") from error
        count += 1
        yield row
    if promised != count:
        raise InputError(f"{name} is incomplete: its closing count is missing or is not {count}")


def _row(record: dict[str, Any]) -> Row:
    user, id, head, text = record["user"], record["id"], record["head"], record["text"]
    identity = bytes.fromhex(record["identity"])
    if not (isinstance(head, str) and isinstance(text, str) and math.isfinite(record["time"])):
        raise TypeError("head, text or time")
    if len(head) > HEAD_LIMIT or len(text) > TEXT_LIMIT or "\n\n" in f"{head}\n"[1:]:
        raise ValueError("head or text")
    if len(identity) != 16 or (id is not None and identity != identify(None, id)):
        raise ValueError("identity")
    if user is not None:
        normalise_user(user)
    label, by_person = label_number(record["label"]), int(record["by_person"] is True)
    packed = Extract(head, text).pack()
    return Row(0, user or SITE, identity, id, label, by_person, float(record["time"]), None, packed)
