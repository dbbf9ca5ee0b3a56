import shutil
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent))

from serving import Daemon


@pytest.fixture
def store(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "store")


@pytest.fixture
def start(store):
    """Starts daemons on the test's own store."""
    started = []

    def start(*arguments, **options):
        started.append(Daemon.on(store, *arguments, **options))
        return started[-1]

    yield start
    for daemon in started:
        daemon.stop()


@pytest.fixture(scope="module")
def daemon(trained, tmp_path_factory):
    """Shared by a module, so its tests leave the site's model as it is."""
    store = shutil.copytree(trained, tmp_path_factory.mktemp("daemon") / "store")
    with Daemon.on(store, "--workers", 2, "--allow-tell") as running:
        yield running


@pytest.fixture
def logs_on_failure(site):
    """For a module that has a `site`. pytest shows what is printed only if the test failed."""
    yield
    print(site.logs(), site.daemon.log)
