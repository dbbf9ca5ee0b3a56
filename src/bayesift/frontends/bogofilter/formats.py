"""What bogofilter prints and exits with."""

from __future__ import annotations

import os

from bayesift.errors import BayesiftError
from bayesift.system.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bayesift.frontends.bogofilter.options import Options
    from bayesift.model.verdict import Verdict

HEADER = "X-Bogosity"
ERROR = 3
_STATUS = {"spam": 0, "ham": 1, "unsure": 2}


def status(verdict: Verdict, options: Options) -> int:
    return 0 if options.has("e") else _STATUS[verdict.label]


def header_value(verdict: Verdict) -> str:
    # Recipes match on "tests=bogofilter".
    return (
        f"{verdict.label.title()}, tests=bogofilter, "
        f"spamicity={verdict.probability:f}, version={VERSION}"
    )


def line(verdict: Verdict, options: Options) -> str:
    """Empty if no option asks for output."""
    switches, letter = options.switches, verdict.label[0].upper()
    if "T" in switches:
        is_bare = switches.count("T") == 2
        return f"{verdict.probability:.16f}\n" if is_bare else f"{letter} {verdict.probability:g}\n"
    if "t" in switches:
        return f"{letter} {verdict.probability:f}\n"
    return f"{HEADER}: {header_value(verdict)}\n" if "v" in switches else ""


def write(descriptor: int, data: bytes | bytearray) -> None:
    """Unbuffered, so that a full disk shows now and not after the exit status is chosen."""
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]


def note(text: str) -> None:
    try:  # noqa: SIM105
        write(2, f"{text}\n".encode(errors="replace"))
    except OSError:
        pass  # a full log must not stop the mail


def complain(problem: BaseException | str) -> None:
    from bayesift.system.terminal import printable

    is_clear = isinstance(problem, (str, BayesiftError, OSError))
    note(f"bayesift-bogofilter: {printable(str(problem) if is_clear else repr(problem))}")
