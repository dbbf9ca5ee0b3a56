"""Opens the parts that hold further parts. Each reader is imported only when it is needed."""

from bayesift.mail.budget import Budget
from bayesift.mail.parts.part import OUTLOOK, SIGNED, TNEF, Part

COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # starts Outlook's .msg, and the older Office formats


def opened(part: Part, budget: Budget) -> bytes:
    """The headers and body of what a container holds, or nothing if that cannot be read."""
    if part.form == SIGNED:
        from bayesift.mail.parts.signed import signed_content

        return signed_content(part.content, budget)
    if part.form == TNEF:
        from bayesift.mail.parts import mapi, tnef

        message = tnef.read(part.content, budget)
        return mapi.as_entity(message, budget) if message else b""
    # Other programs give that ending to ordinary mail.
    if part.form == OUTLOOK and part.content.startswith(COMPOUND_FILE):
        from bayesift.mail.parts import confined

        return confined.run("msg", [part.content]) if budget.spend(confined.COST) else b""
    return part.content
