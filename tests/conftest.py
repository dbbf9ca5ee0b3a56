import os
import subprocess

import pytest
from hypothesis import settings
from support import SHARED, need, train

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60)
settings.register_profile("thorough", deadline=None, max_examples=5000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def away_from_the_users_store(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("BAYESIFT_")]:
        monkeypatch.delenv(name)
    for name in ("LC_ALL", "LC_MESSAGES", "LANGUAGE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.setenv("BAYESIFT_DB", str(tmp_path / "default-store"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A store that has learned the sample mail. Copy it before changing it."""
    return train(tmp_path_factory.mktemp("trained"))


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    """The folder of unpacked public corpora."""
    archives = sorted((SHARED / "corpora").glob("*.tar.xz"))
    need(archives, "the corpora in ../shared")
    folder = tmp_path_factory.mktemp("corpora")
    for archive in archives:
        subprocess.run(["tar", "xf", archive, "-C", folder], check=True)
    return folder
