"""What bogofilter prints and exits with."""

from __future__ import annotations

from bayesift.frontends import passing
from bayesift.system.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from bayesift.frontends.bogofilter.options import CommandLine
    from bayesift.model.verdict import Verdict

PROGRAM = "bayesift-bogofilter"
VERSION_LINE = f"{PROGRAM} version {VERSION}\n"
HEADER = "X-Bogosity"
ERROR = 3
_STATUS = {"spam": 0, "ham": 1, "unsure": 2}


def status(verdict: Verdict, options: CommandLine) -> int:
    return 0 if options.has("e") else _STATUS[verdict.label]


def header_value(verdict: Verdict) -> str:
    # Recipes match on "tests=bogofilter".
    return (
        f"{verdict.label.title()}, tests=bogofilter, "
        f"spamicity={verdict.probability:f}, version={VERSION}"
    )


def line(verdict: Verdict, options: CommandLine) -> str:
    """Empty if no option asks for output."""
    switches, letter = options.switches, verdict.label[0].upper()
    if "T" in switches:
        is_bare = switches.count("T") == 2
        return f"{verdict.probability:.16f}\n" if is_bare else f"{letter} {verdict.probability:g}\n"
    if "t" in switches:
        return f"{letter} {verdict.probability:f}\n"
    return f"{HEADER}: {header_value(verdict)}\n" if "v" in switches else ""


def complain(problem: BaseException | str) -> None:
    passing.complain(PROGRAM, problem)
