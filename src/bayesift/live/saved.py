"""A filter's model in a file of its own, which holds hashes and sums and nobody's text.

Format 1 is a line of JSON, a Zstandard frame for each layer, and the CRC-32 of all that. A frame
holds entries of a 64-bit key and four 32-bit sums, little-endian and in any order. A key of 0
stands for no entry.
"""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import zstandard

from bayesift.errors import InputError
from bayesift.ledger import Address
from bayesift.live.lesson import each_of
from bayesift.mail.message import Item, as_extract
from bayesift.model.decision import judge
from bayesift.model.layer import Layer, Stack
from bayesift.model.recipe import Recipe
from bayesift.model.table import MAX_SLOTS, SLOT_BYTES, SumTable
from bayesift.model.verdict import Verdict
from bayesift.settings import Settings
from bayesift.system import forks
from bayesift.system.files import saving

if TYPE_CHECKING:
    from bayesift.model.explanation import Explanation

FORMAT = "bayesift filter model"
VERSION = 1
_SETTINGS = ("false_positive_cost", "spam_cutoff", "ham_cutoff", "prior", "min_learned")
_LARGEST_FRAME = 4 * MAX_SLOTS * SLOT_BYTES
_MOST_LAYERS = 4
_CHECKSUM_BYTES = 4


def encode(stack: Stack, recipe: Recipe, settings: Settings) -> bytes:
    compressor = zstandard.ZstdCompressor(1)
    layers, frames = [], []
    for layer in stack.layers:
        layer.load()
        frames.append(compressor.compress(layer.table.memory))
        totals = {"messages": layer.messages, "tokens": layer.tokens}
        layers.append({**totals, "bytes": len(frames[-1])})
    header = {
        "format": FORMAT,
        "version": VERSION,
        "recipe": recipe.choices,
        "settings": {name: value for name, value in vars(settings).items() if name in _SETTINGS},
        "layers": layers,
    }
    data = b"".join([json.dumps(header).encode(), b"\n", *frames])
    return data + _checksum(data)


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(_CHECKSUM_BYTES)


def write(path: Address, data: bytes) -> None:
    with saving(path, keep_access=True) as file:
        file.write(data)


class SavedFilter:
    """Judges as the filter did that saved it, and cannot learn. It can be pickled.

    It knows no users and no senders, so everybody is a stranger to it.
    """

    def __init__(self, data: bytes, name: str, overrides: dict[str, Any]) -> None:
        self._arguments = data, name, overrides
        self._guard = forks.ForkLock(forks.MODEL)  # some methods keep what they work out
        content, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
        line, _, frames = content.partition(b"\n")
        header = _header(line, name)
        if checksum != _checksum(content):
            raise InputError(f"{name} is damaged: its checksum is wrong")
        try:
            self._recipe = Recipe(**header["recipe"])
            self._stack = Stack(_layers(header["layers"], frames))
            saved = vars(Settings(**header["settings"]))
        except (KeyError, TypeError, ValueError, zstandard.ZstdError) as error:
            raise InputError(f"{name} is damaged: {error}") from error
        if "false_positive_cost" in overrides:
            saved.pop("spam_cutoff", None)
        self.settings = Settings(**{**saved, **overrides})

    @classmethod
    def load(cls, path: Address, overrides: dict[str, Any]) -> SavedFilter:
        try:
            with open(path, "rb") as file:
                return cls(file.read(), os.fspath(path), overrides)
        except OSError as error:
            raise InputError(f"cannot read {os.fspath(path)}: {error.strerror}") from error

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def check(self, item: Item) -> Verdict:
        tokens = self._recipe.tokenizer.scan(as_extract(item))
        with self._guard.lock:
            return judge(tokens, self._stack, self._recipe.method, self.settings)

    def check_many(self, items: Iterable[Item]) -> list[Verdict]:
        return list(map(self.check, each_of(items)))

    def explain(self, item: Item) -> Explanation:
        from bayesift.model.explanation import explain

        extract = as_extract(item)
        with self._guard.lock:
            return explain(self._stack, self._recipe, extract, self.settings)


def _header(line: bytes, name: str) -> dict[str, Any]:
    try:
        header: dict[str, Any] = json.loads(line)
        is_ours = header["format"] == FORMAT
    except (ValueError, KeyError, TypeError, RecursionError):
        is_ours = False
    if not is_ours:
        raise InputError(f"{name} was not written by `Filter.save_model`")
    if header.get("version") != VERSION:
        raise InputError(f"{name} has version {header.get('version')}; upgrade bayesift to read it")
    return header


def _layers(described: list[dict[str, Any]], frames: bytes) -> list[Layer]:
    if not 0 < len(described) <= _MOST_LAYERS:
        raise ValueError("it has the wrong number of layers")
    layers = []
    for each in described:
        frame, frames = frames[: each["bytes"]], frames[each["bytes"] :]
        if not 0 < zstandard.frame_content_size(frame) <= _LARGEST_FRAME:
            raise ValueError("a layer has the wrong size")
        entries = zstandard.decompress(frame)
        # Entered anew, so that the file depends on no release's way of placing keys.
        table = SumTable()
        used = len(SumTable(entries, len(entries) // SLOT_BYTES).keys())
        table.absorb(SumTable(entries, used))
        (ham, spam), (in_ham, in_spam) = map(int, each["messages"]), map(int, each["tokens"])
        layers.append(Layer(table, (ham, spam), (in_ham, in_spam)))
    return layers
