"""Learns from an IMAP mailbox, and moves its new spam to Junk.

A round has four steps: `tracking` brings `state` up to date with the server, `labels` reads what
people did from it, `teaching` passes that to the filter, and `sorting` moves new spam.
"""
