"""Notes on an unclear From header and on bounces, as lines for the extract."""

import re

from bayesift.mail.fields import Head, header_values

_BOUNCERS = ("mailer-daemon@", "postmaster@")
_MOST_ITEMS = 20
_LONGEST_ADDRESS = 254
_SEARCHED = 500_000  # bytes of the headers, and of a bounce


def sender_lines(head: Head, body: bytes) -> list[str]:
    """`claims` has the addresses of an unclear From, and `returns` the ids in a bounce."""
    lines = []
    is_report = head.whole.get("content-type", "").lower().startswith("multipart/report")
    is_bounce = is_report or head.address.startswith(_BOUNCERS)
    if not head.address:
        written = ",".join(header_values(head.raw[:_SEARCHED], "from")).lower()
        is_bounce |= written.lstrip("<").startswith("mailer-daemon")
        if claimed := _anything_like_an_address(written):
            lines.append(f"claims:{' '.join(claimed)}")
    if is_bounce:
        returned = re.findall(rb"(?im)^message-id:\s*(<[!-;=?-~]{1,250}>)", body[:_SEARCHED])
        lines.append(f"returns:{b' '.join(returned[:_MOST_ITEMS]).decode()}")
    return lines


def _anything_like_an_address(value: str) -> list[str]:
    """Of very many addresses, only the first and last are kept, as mail programs show those."""
    words = re.split(r"[\s<>,;:()]+", re.sub(r'["\\]', "", value))
    found = [word for word in words if "@" in word and len(word) <= _LONGEST_ADDRESS]
    del found[_MOST_ITEMS // 2 : -_MOST_ITEMS // 2]
    return found
