"""The domain that somebody registered, by the Public Suffix List."""

from functools import cache


def registered_domain(host: str) -> str:
    """`shop.example.co.uk` gives `example.co.uk`. An IP address or a bare suffix gives itself."""
    labels = host.split(".")
    if labels[-1].isdigit():
        return host
    rules = _rules()
    suffix = (in_unicode(host) if "xn--" in host else host).encode()
    for start in range(len(labels) - 1):
        parent = suffix.partition(b".")[2]
        if b"!" + suffix in rules:
            return ".".join(labels[start:])
        if suffix in rules or b"*." + parent in rules:
            return ".".join(labels[max(start - 1, 0) :])
        suffix = parent
    return ".".join(labels[-2:])


def has_known_ending(host: str) -> bool:
    return host.rpartition(".")[2].encode(errors="replace") in _rules()


def in_ascii(host: str) -> str:
    try:
        return host if host.isascii() else host.encode("idna").decode()
    except UnicodeError:
        return host


def in_unicode(host: str) -> str:
    return ".".join(map(_in_unicode, host.split(".")))


def _in_unicode(label: str) -> str:
    from can_ada import idna_decode

    if not label.startswith("xn--"):
        return label
    return idna_decode(label.encode())  # type: ignore[arg-type]  # its stub is wrong


@cache
def _rules() -> frozenset[bytes]:
    # The library's own index takes 20 ms to build, which is half of a one-message run.
    from publicsuffixlist import PSLFILE

    with open(PSLFILE, "rb") as file:
        return frozenset(file.read().splitlines())
