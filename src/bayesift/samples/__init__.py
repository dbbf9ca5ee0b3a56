"""Sample mail for the demo, as three mboxes. It is model-written and model-labelled.

`ham.txt` and `spam.txt` are for learning. `new.txt` is for sorting, and names the right label of
each message in an `X-Sample-Label` header.
"""

import os

from bayesift.inputs.mailboxes.mbox import split_mbox


def sample_mail(name: str) -> list[bytes]:
    """The messages of "ham", "spam" or "new"."""
    with open(os.path.join(os.path.dirname(__file__), f"{name}.txt"), "rb") as file:
        return [raw for _, raw in split_mbox(file)]
