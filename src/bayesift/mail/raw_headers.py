# cython: language_level=3
"""Header values that are needed as they were written, and not as a reader sees them."""

import re

_LAST_REFERENCES = 4
_LONGEST_ITEM = 400
_LONGEST_RESULTS = 1200
_RESULTS_READ = 20_000
_QUOTE_OR_COMMENT = r'"(?:[^"\\]|\\.)*+"|\((?:[^()\\]|\\.|\([^()]*+\))*+\)'


def unfolded(data: bytes) -> str:
    value: str = data.decode("utf-8", "replace").strip()
    return value.replace("\r", "").replace("\n", "") if "\n" in value or "\r" in value else value


def short_references(data: bytes) -> str:
    """The id that began the thread, and the latest ones."""
    ids: list[bytes] = data.replace(b">", b"> ").replace(b",", b" ").split()
    del ids[1:-_LAST_REFERENCES]
    return b" ".join([id[:_LONGEST_ITEM] for id in ids]).decode("utf-8", "replace")


def short_results(data: bytes) -> str:
    """Shortens an Authentication-Results header.

    A sender can make it long with many signatures, so their results are the first to go.
    """
    # Tabs stay, as they tell where the header was folded. A stray CR must not join two words.
    value = data.decode("utf-8", "replace").replace("\r\n", "").replace("\n", "")
    value = value.replace("\r", " ").strip(" \t")
    if len(value) <= _LONGEST_RESULTS:
        return value
    bare = re.sub(_QUOTE_OR_COMMENT, _without_remarks, value[:_RESULTS_READ])
    server, *results = [
        _shortened(re.sub(" +", " ", item).strip(" \t")) for item in bare.split(";")
    ]
    results.sort(key=_is_of_signature)
    return "; ".join([server, *results, ""])[:_LONGEST_RESULTS].rpartition(";")[0]


def _shortened(result: str) -> str:
    """Marks a result that is cut, so that the start of a domain cannot pass for a whole domain."""
    return result if len(result) <= _LONGEST_ITEM else f"{result[:_LONGEST_ITEM]}?"


def _is_of_signature(result: str) -> bool:
    return result.lower().startswith("dkim")


def _without_remarks(quoted: re.Match[str]) -> str:
    """Drops a comment, and what in a quoted string would read as the end of a result."""
    return " " if quoted[0].startswith("(") else quoted[0].replace(";", " ")
