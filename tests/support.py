"""What many tests share."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bayesift import Filter
from bayesift.samples import sample_mail

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
BIN = Path(sys.executable).parent


def need(present, what):
    """Skips a test that lacks something from outside. CI has everything, so there it fails."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def run(*arguments, stdin=b"", status=0, program="bayesift", **options):
    """Runs an installed command as a user would, and checks its exit status."""
    result = subprocess.run(
        [BIN / program, *map(str, arguments)], input=stdin, capture_output=True, **options
    )
    assert result.returncode == status, result.stderr.decode(errors="replace")
    return result


def train(store=None):
    """Teaches a store, or the test's default one, the sample mail. Returns `store`."""
    with Filter(store) as spam_filter:
        spam_filter.learn_many((raw, x) for x in ("ham", "spam") for raw in sample_mail(x))
    return store
