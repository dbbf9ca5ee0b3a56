"""bayesift imap"""

from __future__ import annotations

import argparse
import signal
import sys
from collections import Counter
from contextlib import ExitStack
from typing import TYPE_CHECKING

from bayesift.errors import InputError
from bayesift.frontends.cli import common
from bayesift.frontends.imap.account import (
    NO_SECRETS,
    PASSWORD_VARIABLE,
    SECURITIES,
    TOKEN_VARIABLE,
    Account,
)
from bayesift.system.terminal import printable

if TYPE_CHECKING:
    from bayesift.frontends.imap.round import RoundReport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.epilog = (
        f"The password or token may also come from ${PASSWORD_VARIABLE} or ${TOKEN_VARIABLE}. "
        "These options can also go in the [imap] table of the settings."
    )
    for flag, metavar, text in (
        ("--host", "NAME", "the IMAP server"),
        ("--login", "NAME", "your login name on that server, usually your address"),
        ("--password-command", "COMMAND", "a shell command that prints the password"),
        ("--token-command", "COMMAND", "a shell command that prints an OAuth 2 access token"),
        ("--ca-file", "FILE", "trust these certificates in place of the system's"),
        ("--junk", "FOLDER", "where spam goes (default: found by its mark or name)"),
        ("--trash", "FOLDER", "where deleted mail goes (default: found by its mark or name)"),
    ):
        parser.add_argument(flag, metavar=metavar, help=text)
    parser.add_argument(
        "--ignore", action="append", metavar="FOLDER", help="learn nothing from it; may be repeated"
    )
    parser.add_argument(
        "--security", choices=SECURITIES, help="how to encrypt the connection (default: tls)"
    )
    for flag, metavar, text in (
        ("--port", "N", "the server's port (default: 993 with tls, else 143)"),
        ("--interval", "SECONDS", "the longest wait between checks for new mail (default: 60)"),
        ("--timeout", "SECONDS", "how long the server may stay silent (default: 60)"),
        ("--history", "N", "learn at most N old spam and N old good messages (default: 10000)"),
        ("--daily-megabytes", "N", "the most to download in a day for learning (default: 250)"),
    ):
        parser.add_argument(flag, type=int, metavar=metavar, help=text)
    for flag, value, text in (
        ("--watch", True, "keep running, and sort mail as it arrives"),
        ("--once", False, "learn and sort once, then stop (the default)"),
    ):
        parser.add_argument(flag, dest="watch", action="store_const", const=value, help=text)
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would be learned and moved, and do neither"
    )
    parser.add_argument("--password", "--token", dest="secret", help=argparse.SUPPRESS)
    common.add_store(parser)
    common.add_verdict_settings(parser)


def run(args: argparse.Namespace) -> int:
    from bayesift.frontends.imap.state import open_state
    from bayesift.frontends.imap.watcher import Watcher

    if args.secret is not None:
        raise InputError(NO_SECRETS)
    problems: list[str] = []
    with ExitStack() as stack:
        spam_filter = stack.enter_context(common.open_filter(args, create=True))
        account = Account.configured(spam_filter.settings.imap, vars(args))
        user = account.user or None
        owner = spam_filter.internal.owner(user)
        state = stack.enter_context(open_state(spam_filter.folder, account, owner, args.dry_run))
        recorder = spam_filter.internal.recorder()
        stack.callback(recorder.close)

        def tell(report: RoundReport) -> None:
            # A problem is reported once, or a message that is always refused would fill the log.
            new_problems = [x for x in dict.fromkeys(report.problems) if x not in problems]
            problems[:] = report.problems
            lines = _lines(report, args.dry_run)
            if report.layout and not account.watch and not lines:
                lines = ["nothing new"]
            if report.layout and report.is_first and not args.dry_run:
                lines += spam_filter.status(user=user).problems
            for line in lines:
                print(printable(line), flush=True)
            for problem in new_problems:
                print(f"bayesift: {printable(problem)}", file=sys.stderr)

        record = (lambda *_: None) if args.dry_run else recorder.record
        watcher = Watcher(spam_filter, account, state, record, tell, args.dry_run)
        if account.watch:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
            watcher.watch()
        watcher.once()
    return 1 if problems else 0


def _lines(report: RoundReport, dry_run: bool) -> list[str]:
    if report.layout is None:
        return []
    lines = []
    if report.is_first:
        for role in dict.fromkeys(report.layout.roles.values()):
            lines.append(f"{role}: {', '.join(report.layout.named(role))}")
        lines.append(
            f"first run: mail that is here stays; new spam will go to {report.layout.junk}"
        )
    if report.provider is not None:
        server = report.provider or "the provider, which gives no id"
        lines.append(f"believing the Authentication-Results of {server}")
    learned, moved = ("would learn", "would move") if dry_run else ("learned", "moved")
    for label in ("spam", "ham"):
        counts = {why: count for (name, why), count in report.learned.items() if name == label}
        if counts:
            reasons = ", ".join(f"{count:,} {why}" for why, count in sorted(counts.items()))
            lines.append(f"{learned} {sum(counts.values()):,} as {label}: {reasons}")
    if sent := sum(count for (name, _), count in report.learned.items() if name == "sent"):
        lines.append(
            f"{'would note' if dry_run else 'noted'} {common.plural(sent, 'sent message')}"
        )
    if report.put_off:
        lines.append(
            f"{report.put_off:,} more will be learned later, as today's download limit is reached"
        )
    if report.judged:
        verdicts = Counter(label for label, _ in report.judged.elements())
        lines.append("new mail: " + ", ".join(f"{n:,} {x}" for x, n in sorted(verdicts.items())))
        lines += (f"  {n:,} {x}: {why}" for (x, why), n in sorted(report.judged.items()) if why)
    if report.left:
        lines.append(
            f"left {report.left:,} spam in the inbox, as you may have moved it out of Junk"
        )
    if report.moved:
        lines.append(f"{moved} {common.plural(len(report.moved))} to {report.layout.junk}")
    if dry_run:  # a real run's output may go to a log, which must hold no mail text
        for verdict, subject, _ in report.moved:
            reason = f" ({verdict.reason})" if verdict.reason else ""
            lines.append(f"  {verdict.probability:.4f}  {subject}{reason}")
    return lines
