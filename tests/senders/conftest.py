import shutil

import pytest

from bayesift import Filter


@pytest.fixture
def site(trained, tmp_path):
    """A trained filter that trusts its own mail server."""
    folder = shutil.copytree(trained, tmp_path / "site")
    with Filter(folder, trusted_servers=["mx.example.org"], local_domains=["example.org"]) as found:
        yield found
