import pytest
from store.postgres_server import PROGRAMS, Postgres
from support import need

from bayesift import Filter


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch, away_from_the_users_store):
    monkeypatch.setenv("BAYESIFT_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def postgres():
    need(PROGRAMS, "PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture(params=["folder", "postgres"])
def new_address(request, tmp_path_factory):
    if request.param == "postgres":
        server = request.getfixturevalue("postgres")
        request.addfinalizer(server.drop_databases)
        return server.new_database
    return lambda: str(tmp_path_factory.mktemp("stores") / "a store?#%")


@pytest.fixture
def address(new_address):
    """An empty store of each kind."""
    return new_address()


@pytest.fixture
def spam_filter(address):
    with Filter(address) as opened:
        yield opened


@pytest.fixture
def node(tmp_path, monkeypatch):
    """Opens a filter as another machine would, with a cache of its own."""
    opened = []

    def open_node(address, name, **options):
        with monkeypatch.context() as patch:
            patch.setenv("BAYESIFT_CACHE", str(tmp_path / f"node-{name}"))
            opened.append(Filter(address, **options))
        return opened[-1]

    yield open_node
    for each in opened:
        each.close()
