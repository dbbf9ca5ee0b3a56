"""bayesift-bogofilter: bogofilter's options, output and exit codes, over a bayesift store."""

from __future__ import annotations

import os
import sys

from bayesift.frontends.bogofilter import formats
from bayesift.frontends.bogofilter.options import USAGE, CommandLine, parse


def main() -> None:
    # Nothing is buffered, so skip Python's shutdown, which would add a fifth to the time.
    os._exit(_run(parse(sys.argv[1:])))


def _run(options: CommandLine) -> int:
    try:
        if options.has("p"):
            from bayesift.frontends.bogofilter.passing import pass_on

            return pass_on(options)
        if options.has("hV"):
            print(USAGE if options.has("h") else formats.VERSION_LINE, end="", flush=True)
            return 0
        from bayesift.frontends.bogofilter.work import run

        return run(options)
    except BaseException as error:  # Python's own status of 1 would say "ham"
        formats.complain(error)
        return formats.ERROR
