"""Finds the id under which the provider writes Authentication-Results.

One message cannot show it: if the provider writes no such header, the top one comes from the
sender. But only the provider can put the same id at the top of mail from many senders.
"""

from __future__ import annotations

import time
from collections import Counter

from bayesift.frontends.imap.round import Round, parse
from bayesift.frontends.imap.state import DAY
from bayesift.inputs.mailboxes.flags import READ
from bayesift.inputs.mailboxes.folders import FILED, INBOX
from bayesift.mail.domains import registered_domain
from bayesift.senders.authentication import server_of

_SAMPLE = 60  # messages
_LEAST_DOMAINS = 5
_LEAST_SHARE = 0.9  # of the senders' domains; mail from within a provider may go unchecked


def trust_provider(this_round: Round) -> None:
    state = this_round.state
    if time.time() >= state.note("provider_due"):
        _find_provider(this_round)
    if (provider := state.note("provider", None)) is not None:
        this_round.filter.senders.trust(provider)


def _find_provider(this_round: Round) -> None:
    state = this_round.state
    # Anybody can fill an inbox with unread mail, so new unread mail is not used.
    sample = state.places(
        "folder IN (SELECT name FROM folders WHERE role IN (?, ?)) AND (flags & ? OR found = 0) "
        "ORDER BY arrived DESC LIMIT ?",
        *(INBOX, FILED, READ, _SAMPLE),
    )
    if len(sample) < _LEAST_DOMAINS:
        return
    servers: dict[str, set[str | None]] = {}
    for _, head in this_round.download(sample, heads=True):
        message = parse(head)
        if message and (message.header("received") or message.header("authentication-results")):
            domain = message.extract.field("address").rpartition("@")[2]
            top = next(map(server_of, message.header("authentication-results")), None)
            servers.setdefault(domain, set()).add(top)
    provider = _provider(list(servers.values()))
    with state.database:
        # If recent mail has too few senders, keep the earlier result.
        if len(servers) >= _LEAST_DOMAINS and provider != state.note("provider", None):
            state.put_notes(provider=provider)
            this_round.report.provider = provider
        state.put_notes(provider_due=time.time() + DAY)


def _provider(tops: list[set[str | None]]) -> str | None:
    """For each sender's domain, `tops` has the server ids in the top headers of its mail.

    If the provider has several hosts, the result is a pattern such as `*.example.com`.
    """
    families = [{id and registered_domain(id) for id in ids} for ids in tops]
    votes = Counter(found.pop() for found in families if len(found) == 1)
    least = max(_LEAST_DOMAINS, _LEAST_SHARE * len(tops))
    family = next((each for each, count in votes.items() if count >= least), None)
    if not family:
        return family
    hosts = {id for ids in tops for id in ids if id and registered_domain(id) == family}
    return hosts.pop() if len(hosts) == 1 else f"*.{family}"
