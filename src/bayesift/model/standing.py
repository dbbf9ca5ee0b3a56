"""What is known of a message's writer, as the decision needs it."""

# No postponed annotations: `NamedTuple` would compile each, which slows every start.
from typing import NamedTuple


class Standing(NamedTuple):
    """`senders` works it out. Where the writer may be forged, it has set nothing that protects."""

    is_allowed: bool = False
    is_blocked: bool = False
    is_reply: bool = False  # to a message that the user sent
    is_correspondent: bool = False  # written to, answered or rescued
    is_junked: bool = False  # a sender or list that the user keeps junking
    # Signs of forgery, which are evidence.
    failed_authentication: bool = False
    lacks_usual_pass: bool = False
    borrows_name: bool = False  # a correspondent's, on another address


STRANGER = Standing()
