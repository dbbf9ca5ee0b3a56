"""The model file: data only, so opening a stranger's runs none of their code.

    MAGIC, version (4 bytes), header length (8 bytes), JSON header, arrays, SHA-256 of all before

Numbers are little-endian. The header describes each array, in the order of their bytes.
"""

import hashlib
import json
import math
import os
import struct
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from bayesift.errors import InputError
from bayesift.naive_bayes._arrays.rows import Array
from bayesift.naive_bayes._core.learned import Learned
from bayesift.naive_bayes._tallies.tally import require
from bayesift.system.files import saving

Makers = Mapping[str, Callable[..., Any]]  # of models or of their parts, by name

MAGIC = b"bayesift model\n\0"
VERSION = 3
_PREFIX = struct.Struct("<16sIQ")
_DIGEST_SIZE = 32
_ARRAY_TYPES = ("<f4", "<f8", "<i4", "<i8", "<u8")


def write(
    path: str | os.PathLike[str], model: str, settings: dict[str, Any], learned: Learned[Any]
) -> None:
    arrays: list[Array] = []

    def pack(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays.append(np.ascontiguousarray(value, value.dtype.newbyteorder("<")))
            return {"array": arrays[-1].dtype.str, "shape": value.shape}
        if is_dataclass(value):
            parts = {field.name: pack(getattr(value, field.name)) for field in fields(value)}
            return {"tally": type(value).__name__, "parts": parts}
        return [pack(item) for item in value] if isinstance(value, list) else value

    if learned.classes.dtype.kind not in "Ufiub":
        raise InputError("only a model whose labels are strings, numbers or booleans can be saved")
    header = {
        "model": model,
        "settings": {name: _setting(value) for name, value in settings.items()},
        "classes": learned.classes.tolist(),
        "n_features": learned.n_features,
        "feature_names": learned.feature_names,
        "class_count": pack(learned.class_count),
        "tally": pack(learned.tally),
    }
    text = json.dumps(header).encode()
    digest = hashlib.sha256()
    with saving(path, keep_access=True) as file:
        chunks: list[Any] = [_PREFIX.pack(MAGIC, VERSION, len(text)), text, *arrays]
        for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
        file.write(digest.digest())


def _setting(value: Any) -> Any:
    if isinstance(value, Mapping):  # as pairs, since JSON would turn a position into a string
        return {"pairs": [[_setting(key), item] for key, item in value.items()]}
    return np.asarray(value).tolist()


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Tells whether a file starts as a saved model does."""
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read(path: str | os.PathLike[str], models: Makers, parts: Makers) -> Any:
    """Builds one of `models` from `parts`, checking every one."""
    with open(path, "rb") as file:
        prefix = file.read(_PREFIX.size)
        if not prefix.startswith(MAGIC):
            raise InputError(f"{path} is not a bayesift model file")
        body = memoryview(file.read())
    try:
        _, version, length = _PREFIX.unpack(prefix)
        if not 1 <= version <= VERSION:
            raise InputError(
                f"it has format version {version}, and this bayesift reads up to {VERSION}; upgrade"
            )
        digest = hashlib.sha256(prefix)
        digest.update(body[:-_DIGEST_SIZE])
        if digest.digest() != body[-_DIGEST_SIZE:]:
            raise ValueError("its checksum is wrong")
        header = json.loads(bytes(body[:length]))
        unpack = _Unpacker(body[length:-_DIGEST_SIZE], parts)
        settings = {
            name: dict(value["pairs"]) if isinstance(value, dict) else value
            for name, value in header["settings"].items()
        }
        if header["model"] not in models:
            raise InputError(f"it is a {header['model']:.40}, and not one of {', '.join(models)}")
        model = models[header["model"]](**settings)
        model._check_settings()
        class_count = unpack(header["class_count"])
        learned = Learned(
            _classes(header["classes"], len(body)),
            class_count,
            header["n_features"],
            header["feature_names"],
            unpack(header["tally"]).completed(class_count),
        )
        # Nothing in the file need stand behind a categorical model's number of columns.
        require(learned.n_features <= (10**6 + len(body)) / len(learned.classes))
        learned.check(model._tally_type)
        with np.errstate(over="raise", invalid="raise"):
            require(model._adopt(learned)._likelihood)
        return model
    except InputError as error:
        raise InputError(f"cannot use the model in {path}: {error}") from None
    except (
        *(ValueError, TypeError, LookupError, AttributeError),
        *(ArithmeticError, RecursionError, struct.error),
    ) as error:
        raise InputError(
            f"the model file {path} is damaged ({str(error)[:200]}); restore it or fit again"
        ) from None


def _classes(labels: list[Any], file_size: int) -> Array:
    require({type(label) for label in labels} in ({str}, {int}, {float}, {bool}))
    # An array of strings is as wide as the longest.
    require(len(labels) * max(len(str(label)) for label in labels) <= 10**7 + file_size)
    return np.array(labels)


class _Unpacker:
    def __init__(self, data: memoryview, parts: Makers) -> None:
        self._data = data
        self._parts = parts

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "tally" in value:
            parts = {name: self(part) for name, part in value["parts"].items()}
            return self._parts[value["tally"]](**parts)
        kind, shape = value["array"], value["shape"]
        require(kind in _ARRAY_TYPES and len(shape) <= 2)
        require(all(type(length) is int and length >= 0 for length in shape))
        size = np.dtype(kind).itemsize * math.prod(shape)
        array = np.frombuffer(self._data[:size], kind).reshape(shape)
        self._data = self._data[size:]
        return array.astype(array.dtype.newbyteorder("="))
