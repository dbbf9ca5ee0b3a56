"""Sample mail for the demo, as three mboxes. It is model-written and model-labelled.

`ham.txt` and `spam.txt` are for learning. `new.txt` is for sorting, and names the right label of
each message in an `X-Sample-Label` header.
"""
