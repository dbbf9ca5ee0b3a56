"""The digest that finds a text again. Tables hold it, so it is a part of the format."""

from hashlib import blake2b

from bayesift.mail.extract import Extract

_DIGESTED = 500  # characters of a text
_DIGEST_BYTES = 8


def text_digest(extract: Extract) -> bytes:
    """The same for all copies of a message, whichever way each was delivered or learned."""
    start = f"{extract.field('subject')}\n{extract.text[:_DIGESTED].strip()}"
    return blake2b(start.encode(errors="ignore"), digest_size=_DIGEST_BYTES).digest()
